#include "decoder/reader/dumps/clock_map.h"

#include <stdlib.h>

enum {
    WALL_STEP_MIN_NS = 1000 * 1000,
    RATE_BASELINE_NS = 1000 * 1000 * 1000,
};

static int by_number(const void *left, const void *right)
{
    return COMPARE(((const struct ut_anchor *)left)->number, ((const struct ut_anchor *)right)->number);
}

static bool is_plausible(const struct ut_anchor *anchor)
{
    return anchor->boot_ns == clock_clamp(anchor->boot_ns) &&
           anchor->real_ns == clock_clamp(anchor->real_ns) &&
           anchor->monotonic_ns == clock_clamp(anchor->monotonic_ns);
}

void clock_map_compact(struct clock_map *map)
{
    ARRAY_SORT(&map->anchors, by_number);
    struct ut_anchor *anchors = map->anchors.items;
    size_t kept = 0;
    for (size_t i = 0; i < map->anchors.count; i++) {
        if (is_plausible(&anchors[i]) && (kept == 0 || anchors[kept - 1].number != anchors[i].number))
            anchors[kept++] = anchors[i];
    }
    map->anchors.count = kept;
}

bool clock_map_add(struct clock_map *map, const struct ut_anchor *anchor)
{
    if (map->anchors.count == map->anchors.capacity) {
        clock_map_compact(map);
        /* Room for half as many again, so that sorting is rare. */
        if (!ARRAY_RESERVE(&map->anchors, map->anchors.count + map->anchors.count / 2))
            return false;
    }
    return ARRAY_PUSH(&map->anchors, *anchor);
}

/* Keeps the newest anchor, and the older ones that lead up to it. */
static void drop_contradictions(struct clock_map *map)
{
    struct ut_anchor *anchors = map->anchors.items;
    size_t first = map->anchors.count - 1;
    for (size_t i = first; i-- > 0;) {
        if (anchors[i].counter < anchors[first].counter && anchors[i].boot_ns <= anchors[first].boot_ns)
            anchors[--first] = anchors[i];
        else
            map->contradicted |= llabs(anchors[i].boot_ns - anchors[first].boot_ns) >= WALL_STEP_MIN_NS;
    }
    map->anchors.count -= first;
    memmove(anchors, anchors + first, map->anchors.count * sizeof *anchors);
}

static int64_t real_offset(const struct ut_anchor *anchor)
{
    return anchor->real_ns - anchor->boot_ns;
}

static int64_t rate_between(const struct ut_anchor *older, const struct ut_anchor *newer)
{
    if (older == newer)
        return INT64_C(1) << CLOCK_RATE_SHIFT;
    return clock_clamp(((__int128)(newer->boot_ns - older->boot_ns) << CLOCK_RATE_SHIFT) /
                       (newer->counter - older->counter));
}

static int64_t find_last_rate(const struct clock_map *map)
{
    const struct ut_anchor *last = &map->anchors.items[map->anchors.count - 1], *base = last;
    while (base > map->anchors.items && last->boot_ns - base->boot_ns < RATE_BASELINE_NS)
        base--;
    return rate_between(base, last);
}

bool clock_map_finish(struct clock_map *map)
{
    clock_map_compact(map);
    if (map->anchors.count == 0)
        return false;
    drop_contradictions(map);
    map->last_rate = find_last_rate(map);
    const struct ut_anchor *anchor = map->anchors.items;
    const int64_t newest = real_offset(&anchor[map->anchors.count - 1]);
    const int64_t step = newest - real_offset(anchor);
    map->wall_step_ns = llabs(step) >= WALL_STEP_MIN_NS ? step : 0;
    /* The oldest that agrees with the newest, so that all dumps of a process share it. */
    while (llabs(real_offset(anchor) - newest) > CLOCK_SAME_OFFSET_NS)
        anchor++;
    map->real_offset_ns = real_offset(anchor);
    return true;
}

void clock_map_set_back(struct clock_map *map, __int128 boot_ns, __int128 monotonic_ns)
{
    struct ut_anchor *anchors = map->anchors.items;
    const struct ut_anchor *last = &anchors[map->anchors.count - 1];
    const __int128 results[] = {anchors->boot_ns - boot_ns, last->boot_ns - boot_ns,
                                last->monotonic_ns - monotonic_ns, map->real_offset_ns + boot_ns};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (results[i] != clock_clamp(results[i]))
            return;
    }
    for (size_t i = 0; i < map->anchors.count; i++) {
        anchors[i].boot_ns -= (int64_t)boot_ns;
        anchors[i].monotonic_ns = clock_clamp(anchors[i].monotonic_ns - monotonic_ns);
    }
    map->real_offset_ns += (int64_t)boot_ns;
    map->boot_ahead_ns += (int64_t)boot_ns;
    map->monotonic_ahead_ns += (int64_t)monotonic_ns;
}

struct clock_span clock_map_span(const struct clock_map *map, uint64_t counter)
{
    const struct ut_anchor *first = map->anchors.items;
    const struct ut_anchor *last = first + map->anchors.count - 1;
    if (counter < first->counter)
        return (struct clock_span){0, first->counter - 1, first->counter, first->boot_ns,
                                   rate_between(first, last)};
    if (counter >= last->counter)
        return (struct clock_span){last->counter, UINT64_MAX, last->counter, last->boot_ns, map->last_rate};
    last = first + BISECT(map->anchors.count, at, first[at].counter <= counter);
    first = last - 1;
    return (struct clock_span){first->counter, last->counter - 1, first->counter, first->boot_ns,
                               rate_between(first, last)};
}

int64_t clock_map_boot_ns(const struct clock_map *map, uint64_t counter)
{
    const struct clock_span span = clock_map_span(map, counter);
    return clock_clamp(clock_span_boot_ns(&span, counter));
}

int64_t clock_map_real_ns(const struct clock_map *map, uint64_t counter)
{
    return clock_clamp(clock_map_boot_ns(map, counter) + map->real_offset_ns);
}

int64_t clock_map_suspended_ns(const struct clock_map *map, int64_t boot_ns)
{
    const struct ut_anchor *anchor = map->anchors.items;
    for (size_t left = map->anchors.count; left > 1;) {
        const size_t half = left / 2;
        if (anchor[half].boot_ns <= boot_ns)
            anchor += half;
        left -= half;
    }
    const int64_t suspended = anchor->boot_ns - anchor->monotonic_ns;
    return llabs(suspended) > CLOCK_SAME_OFFSET_NS ? suspended : 0;
}
