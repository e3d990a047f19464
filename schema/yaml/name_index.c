#include "schema/yaml/name_index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct named {
    const char *name;
    void *value;
};

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct named *)a)->name, ((const struct named *)b)->name);
}

void **ut_name_index_slot(struct ut_name_index *index, const char *name)
{
    const size_t size = strlen(name) + 1;
    struct named *entry = malloc(sizeof *entry + size);
    if (!entry)
        return NULL;
    *entry = (struct named){.name = memcpy(entry + 1, name, size)};
    struct named **found = tsearch(entry, &index->root, compare_entries);
    if (!found || *found != entry)
        free(entry);
    return found ? &(*found)->value : NULL;
}

void *ut_name_index_find(const struct ut_name_index *index, const char *name)
{
    struct named **found = tfind(&(struct named){.name = name}, &index->root, compare_entries);
    return found ? (*found)->value : NULL;
}

void ut_name_index_release(struct ut_name_index *index)
{
    while (index->root) {
        struct named *entry = *(struct named **)index->root;
        tdelete(entry, &index->root, compare_entries);
        free(entry);
    }
}
