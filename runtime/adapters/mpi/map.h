/* A hash table from MPI's handles, or other numbers, to pointers. Zero-initialise it; free `slots`. */
#ifndef UTRACE_ADAPTERS_MPI_MAP_H
#define UTRACE_ADAPTERS_MPI_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A handle is an int in one MPI, and a pointer in another. */
#define KEY_OF(handle) ((uint64_t)(uintptr_t)(handle))

struct map_slot {
    uint64_t key;
    void *value; /* Null in a free slot. */
};

struct map {
    struct map_slot *slots;
    size_t size; /* 0, or a power of two. */
    size_t count;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (map->size - 1);
}

/* The key's slot, or the free one where it would go. The map has slots. */
static inline struct map_slot *map_slot(const struct map *map, uint64_t key)
{
    size_t index = map_home(map, key);
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & (map->size - 1);
    return &map->slots[index];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
    return map->size ? map_slot(map, key)->value : NULL;
}

/* Replaces any earlier value. False for want of memory. */
bool map_put(struct map *map, uint64_t key, void *value);

/* Does nothing unless the key has that value. */
void map_remove(struct map *map, uint64_t key, const void *value);

#endif
