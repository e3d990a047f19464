/* Turns a process's counter values into times, by interpolating between its anchors. */
#ifndef UTRACE_READER_DUMPS_CLOCK_MAP_H
#define UTRACE_READER_DUMPS_CLOCK_MAP_H

#include "decoder/support/array.h"
#include "schema/catalog_format.h"

enum {
    CLOCK_RATE_SHIFT = 40,
    /* A counter that is out by less may just belong to a submit that was interrupted. */
    CLOCK_JUMP_MIN_NS = 1000 * 1000 * 1000,
    /* Offsets closer than this differ only by the time that reading two clocks takes. */
    CLOCK_SAME_OFFSET_NS = 10 * 1000,
};

/* A straight piece of the map, for counters from `from` to `to`, both included. */
struct clock_span {
    uint64_t from;
    uint64_t to;
    uint64_t base_counter;
    int64_t base_ns;
    int64_t rate; /* Nanoseconds per count, times 2^CLOCK_RATE_SHIFT. */
};

struct clock_map {
    ARRAY_OF(struct ut_anchor) anchors;
    /*
     * Unix time minus boot time. One value, the newest, serves the whole process, so that a step of the wall
     * clock cannot reorder its records.
     */
    int64_t real_offset_ns;
    int64_t wall_step_ns; /* How far the wall clock was stepped while it recorded; usually 0. */
    int64_t last_rate;    /* Beyond the newest anchor. */
    bool contradicted;    /* Anchors were dropped because the counter went back between them. */
    /* How far the clocks that the process itself read were ahead of these, as in a time namespace. */
    int64_t boot_ahead_ns;
    int64_t monotonic_ahead_ns;
    int64_t real_ahead_ns;
};

/* Dumps of one process repeat many anchors. Repeats are dropped whenever the array is full, and on demand. */
bool clock_map_add(struct clock_map *map, const struct ut_anchor *anchor);
void clock_map_compact(struct clock_map *map);

/* Call once all anchors are added. False if none is usable. */
bool clock_map_finish(struct clock_map *map);

/* Sets two clocks of a finished map back, unless that would put them out of range. Unix times stay as they
 * are. */
void clock_map_set_back(struct clock_map *map, __int128 boot_ns, __int128 monotonic_ns);

struct clock_span clock_map_span(const struct clock_map *map, uint64_t counter);

/* Times are kept within 0 to 2^62, whatever a file claims, so that sums and differences cannot overflow. */
static inline int64_t clock_clamp(__int128 ns)
{
    const int64_t limit = INT64_C(1) << 62;
    return ns < 0 ? 0 : ns >= limit ? limit - 1 : (int64_t)ns;
}

/* Not yet clamped. */
static inline __int128 clock_span_boot_ns(const struct clock_span *span, uint64_t counter)
{
    return span->base_ns +
           ((__int128)(int64_t)(counter - span->base_counter) * span->rate >> CLOCK_RATE_SHIFT);
}

int64_t clock_map_boot_ns(const struct clock_map *map, uint64_t counter);
int64_t clock_map_real_ns(const struct clock_map *map, uint64_t counter);

/* CLOCK_BOOTTIME minus CLOCK_MONOTONIC at that boot time: how long the machine had been suspended. */
int64_t clock_map_suspended_ns(const struct clock_map *map, int64_t boot_ns);

#endif
