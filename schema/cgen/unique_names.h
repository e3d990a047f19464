/* Hands out names that differ from each other, by appending _2, _3 and so on. */
#ifndef UTRACE_SCHEMA_CGEN_UNIQUE_NAMES_H
#define UTRACE_SCHEMA_CGEN_UNIQUE_NAMES_H

#include <string.h>

#include "decoder/support/table.h"

/* Initialise with UNIQUE_NAMES, and release with table_release, which ends the life of the names. */
#define UNIQUE_NAMES ((struct table){.value_size = sizeof(uint32_t)})

/* `wanted` if it is free, else a name like it. Null for want of memory. */
const char *unique_name(struct table *names, const char *wanted);

static inline bool name_is_taken(const struct table *names, const char *name)
{
    return table_find(names, name, strlen(name)) != TABLE_NONE;
}

#endif
