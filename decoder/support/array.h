/* Growable arrays, kept by their owner as a pointer, a count and a capacity. */
#ifndef UTRACE_SUPPORT_ARRAY_H
#define UTRACE_SUPPORT_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Zero-initialise it; free `items`. */
#define ARRAY_OF(type)                                                                                       \
    struct {                                                                                                 \
        __typeof__(type) *items;                                                                             \
        size_t count;                                                                                        \
        size_t capacity;                                                                                     \
    }

/* It does not own the words. */
typedef ARRAY_OF(char *) word_list;

/* Both are false for want of memory, and leave the array as it was. */
#define ARRAY_RESERVE(array, wanted)                                                                         \
    ((wanted) <= (array)->capacity ||                                                                        \
     array_grow(&(array)->items, &(array)->capacity, (wanted), sizeof *(array)->items))
#define ARRAY_PUSH(array, ...)                                                                               \
    (((array)->count < (array)->capacity || ARRAY_RESERVE(array, (array)->count + 1)) && (array)->items &&   \
     ((array)->items[(array)->count] = (__VA_ARGS__), ++(array)->count))

#define ARRAY_SORT(array, compare) array_sort((array)->items, (array)->count, sizeof *(array)->items, compare)

/* How many of `count` items meet the condition on `index`. Those that do must all come first. */
#define BISECT(count, index, condition)                                                                      \
    ({                                                                                                       \
        size_t met_ = 0;                                                                                     \
        for (size_t unmet_ = (count); met_ < unmet_;) {                                                      \
            const size_t index = met_ + (unmet_ - met_) / 2;                                                 \
            if (condition)                                                                                   \
                met_ = (index) + 1;                                                                          \
            else                                                                                             \
                unmet_ = (index);                                                                            \
        }                                                                                                    \
        met_;                                                                                                \
    })

/* For comparison functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* `items` is the address of the array's pointer. */
bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

typedef ARRAY_OF(uint8_t) byte_buffer;

/* Grows it to fit, rather than doubling. False for want of memory. */
static inline bool byte_buffer_fit(byte_buffer *array, size_t size)
{
    if (size > array->capacity)
        array->capacity = 0;
    return ARRAY_RESERVE(array, size);
}

/* qsort, which unlike this does not take a null pointer with a count of 0. */
void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));

#endif
