#include "decoder/support/table.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_BUCKETS = 8,
    FIRST_SLAB_SIZE = 256,
    LAST_SLAB_SIZE = 256 * 1024,
};

struct table_bucket {
    uint32_t hash;
    uint32_t number_plus_one; /* 0 while empty. */
};

struct table_item {
    size_t key_size;
    uint8_t bytes[]; /* The value, then the key. */
};

struct table_slab {
    struct table_slab *older;
    size_t size;
    size_t used;
    uint8_t bytes[];
};

static size_t aligned(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

void table_release(struct table *table)
{
    while (table->slab) {
        struct table_slab *older = table->slab->older;
        free(table->slab);
        table->slab = older;
    }
    free(table->buckets);
    free(table->items.items);
    *table = (struct table){.value_size = table->value_size};
}

static struct table_bucket *probe(const struct table *table, uint32_t hash, const void *key, size_t size)
{
    for (size_t index = hash;; index++) {
        struct table_bucket *bucket = &table->buckets[index & (table->bucket_count - 1)];
        if (bucket->number_plus_one == 0)
            return bucket;
        if (bucket->hash != hash)
            continue;
        const struct table_item *item = table->items.items[bucket->number_plus_one - 1];
        if (item->key_size == size &&
            (size == 0 || memcmp(item->bytes + aligned(table->value_size), key, size) == 0))
            return bucket;
    }
}

uint32_t table_find(const struct table *table, const void *key, size_t size)
{
    if (table->bucket_count == 0)
        return TABLE_NONE;
    return probe(table, (uint32_t)XXH3_64bits(key, size), key, size)->number_plus_one - 1;
}

static bool grow_buckets(struct table *table)
{
    const size_t count = table->bucket_count ? 2 * table->bucket_count : FIRST_BUCKETS;
    struct table_bucket *buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    for (size_t old = 0; old < table->bucket_count; old++) {
        if (table->buckets[old].number_plus_one == 0)
            continue;
        size_t index = table->buckets[old].hash & (count - 1);
        while (buckets[index].number_plus_one != 0)
            index = (index + 1) & (count - 1);
        buckets[index] = table->buckets[old];
    }
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = count;
    return true;
}

static void *allocate_zeroed(struct table *table, size_t size)
{
    struct table_slab *slab = table->slab;
    if (!slab || slab->size - slab->used < size) {
        size_t slab_size = slab ? 2 * slab->size : FIRST_SLAB_SIZE;
        slab_size = slab_size > LAST_SLAB_SIZE ? LAST_SLAB_SIZE : slab_size;
        slab_size = slab_size < size ? size : slab_size;
        slab = calloc(1, sizeof *slab + slab_size);
        if (!slab)
            return NULL;
        slab->older = table->slab;
        slab->size = slab_size;
        table->slab = slab;
    }
    slab->used += size;
    return slab->bytes + slab->used - size;
}

uint32_t table_add(struct table *table, const void *key, size_t size)
{
    if (2 * table->items.count >= table->bucket_count && !grow_buckets(table))
        return TABLE_NONE;
    const uint32_t hash = (uint32_t)XXH3_64bits(key, size);
    struct table_bucket *bucket = probe(table, hash, key, size);
    if (bucket->number_plus_one == 0) {
        const size_t key_offset = aligned(table->value_size);
        struct table_item *item = allocate_zeroed(table, sizeof *item + key_offset + aligned(size + 1));
        if (!item || table->items.count == TABLE_NONE - 1 || !ARRAY_PUSH(&table->items, item))
            return TABLE_NONE;
        item->key_size = size;
        if (size > 0)
            memcpy(item->bytes + key_offset, key, size);
        *bucket = (struct table_bucket){hash, table_count(table)};
    }
    return bucket->number_plus_one - 1;
}

const void *table_key(const struct table *table, uint32_t number, size_t *size)
{
    const struct table_item *item = table->items.items[number];
    if (size)
        *size = item->key_size;
    return item->bytes + aligned(table->value_size);
}

void *table_value(const struct table *table, uint32_t number)
{
    return table->items.items[number]->bytes;
}

void *table_get(const struct table *table, const void *key, size_t size)
{
    const uint32_t number = table_find(table, key, size);
    return number == TABLE_NONE ? NULL : table_value(table, number);
}

void *table_put(struct table *table, const void *key, size_t size)
{
    const uint32_t number = table_add(table, key, size);
    return number == TABLE_NONE ? NULL : table_value(table, number);
}
