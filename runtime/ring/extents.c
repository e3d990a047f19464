#include "runtime/ring/extents.h"

#include <sys/param.h>

#include "runtime/ring/backing.h"
#include "runtime/ring/numa.h"
#include "runtime/ring/reclaim.h"

enum {
    SMALL_AT_ONCE =
        4, /* Extents that are smaller than any page are made so many at a time, which fill whole ones. */
    CRUMB =
        8, /* Fragments of less than this part of a request waste much of their room, and are taken last. */
    TRIES_WHEN_BUSY = 16,
};

static uint32_t make_word(uint32_t units, uint32_t like)
{
    return (like & UT_EXTENT_VOLATILE) | units << UT_EXTENT_UNITS_SHIFT;
}

static uint32_t load_top(const struct ut_ring *ring)
{
    return __atomic_load_n(&ring->header->top_unit, __ATOMIC_RELAXED);
}

bool ut_extent_swap(struct ut_ring *ring, uint32_t unit, uint32_t word, enum ut_extent_state state)
{
    /* Pairs with ut_extent_set: its last holder is done with the extent. */
    return __atomic_compare_exchange_n(&ring->extents[unit], &word,
                                       (word & ~(uint32_t)UT_EXTENT_STATE_MASK) | state, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

bool ut_extents_are_scarce(const struct ut_ring *ring)
{
    return load_top(ring) >= ring->view.geometry.unit_count / 2;
}

static void set_free(struct ut_ring *ring, uint32_t unit, uint32_t word)
{
    ut_extent_set(ring, unit, word, UT_EXTENT_FREE);
    const uint32_t earlier = __atomic_exchange_n(&ring->last_freed, unit, __ATOMIC_RELAXED);
    const uint32_t earlier_word = ut_extent_word(ring, earlier);
    if (ut_extent_state(earlier_word) == UT_EXTENT_FREE &&
        ut_extent_units(earlier_word) > __atomic_load_n(&ring->longest_run, __ATOMIC_RELAXED))
        __atomic_store_n(&ring->longest_run, ut_extent_units(earlier_word), __ATOMIC_RELAXED);
}

void ut_extent_free(struct ut_ring *ring, uint32_t unit)
{
    const uint32_t word = ut_extent_word(ring, unit);
    set_free(ring, unit, make_word(ut_extent_units(word), word));
    __atomic_store_n(&ring->longest_run, UINT32_MAX, __ATOMIC_RELAXED); /* It may have free neighbours. */
}

/* Takes the request's units from the start of those that the caller holds, and frees the rest. */
static void split(struct ut_ring *ring, struct ut_extent_request *request, uint32_t start, uint32_t held,
                  uint32_t like)
{
    request->unit = start;
    request->units = MIN(request->units, held);
    request->word = make_word(request->units, like);
    ut_extent_publish(ring, request, UT_EXTENT_CLAIMED);
    if (held > request->units)
        set_free(ring, start + request->units, make_word(held - request->units, like));
}

static void place(const struct ut_ring *ring, struct ut_extent_request *request, uint32_t start,
                  uint32_t units)
{
    if (request->for_thread)
        request->placement =
            ut_numa_place(ut_ring_unit(ring, start), ut_units_size(ring, units), &request->node);
}

/* The top moves by whole pages, since a page lies either in the file or in volatile memory. */
static bool take_fresh(struct ut_ring *ring, struct ut_extent_request *request, uint32_t least)
{
    const uint32_t page = ut_units_for(ring, ring->page_size);
    const uint32_t wanted =
        roundup(ut_units_size(ring, request->units) < UT_PAGE_SIZE_MIN ? SMALL_AT_ONCE * request->units
                                                                       : request->units,
                page);
    uint32_t top = load_top(ring), units;
    do {
        units = MIN(wanted, ring->view.geometry.unit_count - MIN(top, ring->view.geometry.unit_count));
        if (units < least)
            return false;
    } while (!__atomic_compare_exchange_n(&ring->header->top_unit, &top, top + units, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));

    uint8_t *start = ut_ring_unit(ring, top);
    const size_t size = ut_units_size(ring, units);
    place(ring, request, top, units);
    const bool is_in_file = ut_backing_populate(start, size);
    if (!is_in_file) {
        /* On failure the units are lost: what is mapped there is no longer known. */
        if (!ut_backing_spill(ring, start, size))
            return false;
        place(ring, request, top, units);
        if (!ut_backing_populate(start, size))
            return false;
    }
    split(ring, request, top, units, is_in_file ? 0 : UT_EXTENT_VOLATILE);
    return true;
}

static bool is_free_like(uint32_t word, uint32_t like)
{
    return ut_extent_state(word) == UT_EXTENT_FREE && ((word ^ like) & UT_EXTENT_VOLATILE) == 0;
}

struct run {
    uint32_t start;
    uint32_t units;
};

/* Neighbouring free extents from `unit` on, as far as they are wanted. */
static struct run free_run(const struct ut_ring *ring, uint32_t unit, uint32_t wanted)
{
    struct run run = {unit, 0};
    const uint32_t first = ut_extent_word(ring, unit), end = ring->view.geometry.unit_count;
    for (uint32_t word = first;
         run.units < wanted && is_free_like(word, first) && ut_extent_units(word) != 0;) {
        run.units += ut_extent_units(word);
        word = unit + run.units < end ? ut_extent_word(ring, unit + run.units) : 0;
    }
    return run;
}

/* A run of all that is wanted, else the longest. With no `busy` to set, it gives up if the hints say so. */
static struct run find_run(struct ut_ring *ring, uint32_t wanted, bool *busy)
{
    struct run best = free_run(ring, __atomic_load_n(&ring->last_freed, __ATOMIC_RELAXED), wanted);
    const uint32_t top = MIN(load_top(ring), ring->view.geometry.unit_count);
    if (!busy && __atomic_load_n(&ring->longest_run, __ATOMIC_RELAXED) < wanted)
        return best;
    for (uint32_t unit = ring->view.geometry.first_unit; unit < top && best.units < wanted;) {
        const uint32_t word = ut_extent_word(ring, unit);
        const struct run run =
            ut_extent_state(word) == UT_EXTENT_FREE ? free_run(ring, unit, wanted) : (struct run){0};
        best = run.units > best.units ? run : best;
        if (busy && ut_extent_state(word) == UT_EXTENT_CLAIMED)
            *busy = true;
        unit += MAX(MAX(run.units, ut_extent_units(word)), 1);
    }
    if (best.units < wanted)
        __atomic_store_n(&ring->longest_run, best.units, __ATOMIC_RELAXED);
    return best;
}

/* Joins the run's extents for as long as other threads have not taken them. */
static bool take_run(struct ut_ring *ring, struct ut_extent_request *request, struct run run, uint32_t least)
{
    const uint32_t first = ut_extent_word(ring, run.start);
    uint32_t held = 0;
    while (held < run.units) {
        const uint32_t word = ut_extent_word(ring, run.start + held);
        if (!is_free_like(word, first) || !ut_extent_swap(ring, run.start + held, word, UT_EXTENT_CLAIMED))
            break;
        if (held > 0)
            ut_extent_set(ring, run.start + held, 0, UT_EXTENT_NONE);
        held += ut_extent_units(word);
    }
    if (held < least) {
        if (held > 0)
            set_free(ring, run.start, make_word(held, first));
        return false;
    }
    split(ring, request, run.start, held, first);
    /* Pairs with the fence in ut_ring_view_still_lane: a reader of the new content sees that the lane is
     * gone. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    place(ring, request, request->unit, request->units);
    memset(ut_ring_unit(ring, request->unit), 0, ut_units_size(ring, request->units));
    return true;
}

static bool take_free(struct ut_ring *ring, struct ut_extent_request *request, uint32_t least, bool *busy)
{
    for (int tries = 0; tries < TRIES_WHEN_BUSY; tries++) {
        const struct run run = find_run(ring, request->units, busy);
        if (run.units < least)
            return false;
        if (take_run(ring, request, run, least))
            return true;
    }
    if (busy)
        *busy = true;
    return false;
}

static bool take_reclaimed(struct ut_ring *ring, struct ut_extent_request *request, uint32_t least,
                           bool at_any_cost, bool *busy)
{
    do {
        if (take_free(ring, request, least, busy))
            return true;
    } while (ut_reclaim(ring, at_any_cost, busy));
    return false;
}

/* In this order, so that old records are given up only when nothing else will do. */
enum ut_extent_outcome ut_extent_take(struct ut_ring *ring, struct ut_extent_request *request)
{
    const uint32_t least = request->least ? MIN(request->least, request->units) : request->units;
    bool busy = false;
    if ((request->starts_page && take_fresh(ring, request, least)) ||
        take_free(ring, request, request->units, NULL))
        return UT_EXTENT_TAKEN;
    /* Docker's /dev/shm has 64 MB, which the lanes of exited threads must not take from the host. */
    const bool spares_fresh = request->for_thread && ut_backing_is_crowded(ring);
    if (!spares_fresh && take_fresh(ring, request, least))
        return UT_EXTENT_TAKEN;
    if (take_reclaimed(ring, request, MAX(least, request->units / CRUMB), false, &busy) ||
        take_reclaimed(ring, request, least, !spares_fresh, &busy) ||
        (spares_fresh &&
         (take_fresh(ring, request, least) || take_reclaimed(ring, request, least, true, &busy))))
        return UT_EXTENT_TAKEN;
    return busy ? UT_EXTENT_BUSY : UT_EXTENT_EXHAUSTED;
}
