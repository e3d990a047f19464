#include "runtime/adapters/mpi/map.h"

#include <stdlib.h>

static bool grow(struct map *map)
{
    struct map larger = {.size = map->size ? 2 * map->size : 16, .count = map->count};
    larger.slots = calloc(larger.size, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->size; i++) {
        if (map->slots[i].value)
            *map_slot(&larger, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    *map = larger;
    return true;
}

bool map_put(struct map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->size && !grow(map))
        return false;
    struct map_slot *slot = map_slot(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
    return true;
}

/* Later slots move up into the hole, unless that would put them before their home. */
void map_remove(struct map *map, uint64_t key, const void *value)
{
    struct map_slot *slot = map->size ? map_slot(map, key) : NULL;
    if (!slot || !value || slot->value != value)
        return;
    const size_t mask = map->size - 1;
    size_t hole = (size_t)(slot - map->slots);
    for (size_t index = (hole + 1) & mask; map->slots[index].value; index = (index + 1) & mask) {
        if (((index - map_home(map, map->slots[index].key)) & mask) >= ((index - hole) & mask)) {
            map->slots[hole] = map->slots[index];
            hole = index;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
}
