/* A hash table that numbers distinct byte strings 0, 1, 2... and keeps a fixed-size value with each. */
#ifndef UTRACE_SUPPORT_TABLE_H
#define UTRACE_SUPPORT_TABLE_H

#include <stdint.h>

#include "decoder/support/array.h"

#define TABLE_NONE UINT32_MAX

/* Initialise with `{.value_size = N}`, where N may be 0. The other members are private. */
struct table {
    size_t value_size;
    struct table_bucket *buckets;
    size_t bucket_count;
    ARRAY_OF(struct table_item *) items;
    struct table_slab *slab;
};

void table_release(struct table *table);

/* The key's number, or TABLE_NONE. */
uint32_t table_find(const struct table *table, const void *key, size_t size);

/* The key's number; a new key is copied and gets a zeroed value. TABLE_NONE for want of memory. */
uint32_t table_add(struct table *table, const void *key, size_t size);

/* Keys and values never move, and are aligned to 8 bytes. A NUL follows each key. `size` may be null. */
const void *table_key(const struct table *table, uint32_t number, size_t *size);
void *table_value(const struct table *table, uint32_t number);

/* The value after table_find and table_add, or null where they give TABLE_NONE. */
void *table_get(const struct table *table, const void *key, size_t size);
void *table_put(struct table *table, const void *key, size_t size);

static inline uint32_t table_count(const struct table *table)
{
    return (uint32_t)table->items.count;
}

#endif
