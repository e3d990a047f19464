#include "schema/cgen/unique_names.h"

#include <stdio.h>

enum {
    STEM_MAX = 1000
};

const char *unique_name(struct table *names, const char *wanted)
{
    char numbered[STEM_MAX + 16];
    uint32_t *repeats = table_get(names, wanted, strlen(wanted));
    const char *name = wanted;
    while (repeats && name_is_taken(names, name)) {
        snprintf(numbered, sizeof numbered, "%.*s_%u", STEM_MAX, wanted, ++*repeats + 1);
        name = numbered;
    }
    const uint32_t number = table_add(names, name, strlen(name));
    return number == TABLE_NONE ? NULL : table_key(names, number, NULL);
}
