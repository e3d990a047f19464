#include "runtime/adapters/nvtx/registry.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "schema/checksum.h"

enum {
    BUCKET_BITS = 14,
    REGISTRY_SIZE_MAX = 64 << 20, /* docs/nvtx.md states it. */
};

struct entry {
    const struct entry *next;
    struct registry_key key;
    const void *value;
};

static const struct entry *buckets[1 << BUCKET_BITS];

static const struct entry **bucket_of(struct registry_key key)
{
    return &buckets[(key.id ^ (uintptr_t)key.domain) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

void *registry_allocate(size_t size)
{
    static size_t used;
    if (size > REGISTRY_SIZE_MAX || __atomic_add_fetch(&used, size, __ATOMIC_RELAXED) > REGISTRY_SIZE_MAX)
        return NULL;
    return calloc(1, size);
}

const void *registry_find(struct registry_key key)
{
    /* Pairs with the exchange in registry_put: the entries and their values are filled in. */
    for (const struct entry *entry = __atomic_load_n(bucket_of(key), __ATOMIC_ACQUIRE); entry;
         entry = entry->next)
        if (entry->key.id == key.id && entry->key.domain == key.domain && entry->key.kind == key.kind)
            return entry->value;
    return NULL;
}

void registry_put(struct registry_key key, const void *value)
{
    struct entry *entry = registry_find(key) != value ? registry_allocate(sizeof *entry) : NULL;
    if (!entry)
        return;
    *entry = (struct entry){.key = key, .value = value};
    /* Pairs with the load in registry_find, and publishes the entry and its value. */
    while (!__atomic_compare_exchange_n(bucket_of(key), &entry->next, entry, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
}

const char *registry_string(const char *string)
{
    if (!string)
        return NULL;
    const size_t size = strlen(string) + 1;
    const struct registry_key key = {REGISTRY_STRING, NULL, ut_hash(string, size)};
    const char *known = registry_find(key);
    if (known && strcmp(known, string) == 0)
        return known;
    char *copy = registry_allocate(size);
    if (!copy)
        return "(too many registered strings)";
    registry_put(key, memcpy(copy, string, size));
    return copy;
}
