#include "decoder/reader/perf/address_space.h"

#include <stdlib.h>

enum {
    ANCESTORS_MAX = 256
};

static int compare_words(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static size_t count_below(const uint64_t *words, size_t count, uint64_t limit)
{
    return BISECT(count, at, words[at] < limit);
}

static uint64_t cover(size_t node, size_t map)
{
    return (uint64_t)node << 32 | map;
}

bool address_space_index(struct address_space *space)
{
    for (size_t i = 0; i < space->maps.count; i++) {
        const struct perf_map *map = &space->maps.items[i];
        if (!ARRAY_PUSH(&space->bounds, map->start) || !ARRAY_PUSH(&space->bounds, map->end))
            return false;
    }
    ARRAY_SORT(&space->bounds, compare_words);
    size_t leaves = 0;
    for (size_t i = 0; i < space->bounds.count; i++) {
        if (leaves == 0 || space->bounds.items[i] != space->bounds.items[leaves - 1])
            space->bounds.items[leaves++] = space->bounds.items[i];
    }
    space->bounds.count = leaves;
    for (size_t i = 0; i < space->maps.count; i++) {
        size_t low = leaves + count_below(space->bounds.items, leaves, space->maps.items[i].start);
        size_t high = leaves + count_below(space->bounds.items, leaves, space->maps.items[i].end);
        for (; low < high; low = (low + 1) / 2, high /= 2) {
            if ((low % 2 == 1 && !ARRAY_PUSH(&space->covers, cover(low, i))) ||
                (high % 2 == 1 && !ARRAY_PUSH(&space->covers, cover(high - 1, i))))
                return false;
        }
    }
    ARRAY_SORT(&space->covers, compare_words);
    return true;
}

void address_space_release(struct address_space *space)
{
    free(space->maps.items);
    free(space->bounds.items);
    free(space->covers.items);
}

static const struct perf_map *find_own(struct space_state state, uint64_t address)
{
    const struct address_space *space = state.space;
    const size_t leaves = space->bounds.count, passed = count_below(space->bounds.items, leaves, address + 1);
    const struct perf_map *newest = NULL;
    for (size_t node = passed > 0 ? leaves + passed - 1 : 0; node > 0; node /= 2) {
        const size_t below = count_below(space->covers.items, space->covers.count, cover(node, state.maps));
        if (below == 0 || space->covers.items[below - 1] >> 32 != node)
            continue;
        const struct perf_map *map = &space->maps.items[(uint32_t)space->covers.items[below - 1]];
        newest = !newest || map > newest ? map : newest;
    }
    return newest;
}

const struct perf_map *address_space_find(struct space_state state, uint64_t address)
{
    const struct perf_map *map = NULL;
    for (int i = 0; i <= ANCESTORS_MAX && state.space && !map; i++, state = state.space->inherited)
        map = find_own(state, address);
    return map;
}
