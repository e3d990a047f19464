#include "decoder/support/array.h"

#include <stdlib.h>
#include <string.h>

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    const size_t doubled = *capacity * 2;
    const size_t new_capacity = doubled > wanted ? doubled : wanted;
    void *old;
    memcpy(&old, items, sizeof old);
    void *grown = reallocarray(old, new_capacity, item_size);
    if (!grown)
        return false;
    memcpy(items, &grown, sizeof grown);
    *capacity = new_capacity;
    return true;
}

void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}
