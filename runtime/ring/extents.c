#include "runtime/ring/extents.h"

#include "runtime/ring/backing.h"
#include "runtime/ring/numa.h"
#include "runtime/ring/reclaim.h"

enum {
    RESERVED_SHARE =
        4, /* A quarter of the budget: 4,096 objects by default, however many threads there are. */
    TRIES_WHEN_BUSY = 16,
};

static uint32_t make_word(enum ut_extent_state state, uint32_t units, uint32_t like)
{
    return state | (like & UT_EXTENT_VOLATILE) | units << UT_EXTENT_UNITS_SHIFT;
}

static uint32_t with_state(uint32_t word, enum ut_extent_state state)
{
    return make_word(state, ut_extent_units(word), word);
}

static uint32_t load_word(const struct ut_ring *ring, uint32_t unit)
{
    /* Pairs with store_word: a lane's description is written. */
    return __atomic_load_n(&ring->extents[unit], __ATOMIC_ACQUIRE);
}

static void store_word(struct ut_ring *ring, uint32_t unit, uint32_t word)
{
    /* Pairs with load_word, with hold_extent and with readers (ring_view.c); publishes the extent's content.
     */
    __atomic_store_n(&ring->extents[unit], word, __ATOMIC_RELEASE);
}

static uint32_t thread_limit(const struct ut_ring *ring)
{
    return ring->view.geometry.unit_count - ring->view.geometry.unit_count / RESERVED_SHARE;
}

bool ut_extents_are_scarce(const struct ut_ring *ring)
{
    return __atomic_load_n(&ring->header->top_unit, __ATOMIC_RELAXED) >= ring->view.geometry.unit_count / 2;
}

static void place(const struct ut_ring *ring, struct ut_extent_request *request)
{
    if (!request->for_thread)
        return;
    request->placement =
        ut_numa_place(ut_ring_unit(ring, request->unit),
                      (size_t)request->units * ring->view.geometry.unit_size, &request->node);
}

static bool take_fresh(struct ut_ring *ring, struct ut_extent_request *request, uint32_t limit)
{
    uint32_t top = __atomic_load_n(&ring->header->top_unit, __ATOMIC_RELAXED);
    do {
        if (top + request->units > limit)
            return false;
    } while (!__atomic_compare_exchange_n(&ring->header->top_unit, &top, top + request->units, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));

    uint8_t *start = ut_ring_unit(ring, top);
    const size_t size = (size_t)request->units * ring->view.geometry.unit_size;
    request->unit = top;
    request->word = make_word(UT_EXTENT_CLAIMED, request->units, 0);
    place(ring, request);
    if (ut_backing_populate(start, size))
        return true;
    request->word |= UT_EXTENT_VOLATILE;
    if (!ut_backing_spill(ring, start, size))
        return false;
    place(ring, request);
    /* On failure the units are lost: what is mapped there is no longer known. */
    return ut_backing_populate(start, size);
}

struct window {
    uint32_t unit;
    uint32_t end;
    uint64_t last_used; /* The newest record that taking it would cost. */
    bool saw_busy;
};

/* Whether the extent could be taken, and at what cost. Unless it is held, the answer is only a hint. */
static bool appraise(const struct ut_ring *ring, uint32_t unit, uint32_t word, uint64_t *last_used,
                     bool *busy)
{
    const struct ut_lane *lane = (const struct ut_lane *)ut_ring_unit(ring, unit);
    const enum ut_extent_state state = ut_extent_state(word);
    *last_used = 0;
    *busy |= state == UT_EXTENT_CLAIMED || state == UT_EXTENT_LANE_HELD;
    if (state != UT_EXTENT_LANE || !ut_reclaim_looks_possible(lane, busy))
        return state == UT_EXTENT_FREE;
    *last_used = ut_reclaim_last_used(lane, (size_t)ut_extent_units(word) * ring->view.geometry.unit_size);
    return true;
}

/* The neighbouring extents, enough for `units`, whose newest record is the oldest. */
static struct window find_window(const struct ut_ring *ring, uint32_t units, uint32_t limit)
{
    struct window best = {.last_used = UINT64_MAX};
    for (uint32_t start = ring->view.geometry.first_unit; start + units <= limit && best.last_used > 0;) {
        const uint32_t first_word = load_word(ring, start);
        uint32_t end = start, word = first_word;
        uint64_t newest = 0, last_used;
        while (word != 0 && ((word ^ first_word) & UT_EXTENT_VOLATILE) == 0 &&
               appraise(ring, end, word, &last_used, &best.saw_busy) && last_used < best.last_used) {
            newest = last_used > newest ? last_used : newest;
            end += ut_extent_units(word);
            if (end - start >= units)
                break;
            word = load_word(ring, end);
        }
        if (end - start >= units)
            best = (struct window){start, end, newest, best.saw_busy};
        /* No window that holds the extent which stopped this one can do better. */
        const uint32_t step = ut_extent_units(first_word);
        start = end > start && end - start < units ? end : start + (step ? step : 1);
    }
    return best;
}

/*
 * A held lane can still be read, and cannot change hands while its description is checked. It is refused if
 * it has records after `last_used`: since it was appraised, another thread has taken it, written and exited.
 */
static bool hold_extent(struct ut_ring *ring, uint32_t unit, uint32_t word, uint64_t last_used)
{
    const enum ut_extent_state state = ut_extent_state(word);
    const uint32_t held = with_state(word, state == UT_EXTENT_LANE ? UT_EXTENT_LANE_HELD : UT_EXTENT_CLAIMED);
    /* Pairs with store_word, and protects the lane's description. */
    if ((state != UT_EXTENT_LANE && state != UT_EXTENT_FREE) ||
        !__atomic_compare_exchange_n(&ring->extents[unit], &word, held, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
        return false;
    const struct ut_lane *lane = (const struct ut_lane *)ut_ring_unit(ring, unit);
    const size_t size = (size_t)ut_extent_units(word) * ring->view.geometry.unit_size;
    if (state == UT_EXTENT_FREE ||
        (ut_reclaim_is_safe(lane) && ut_reclaim_last_used(lane, size) <= last_used))
        return true;
    store_word(ring, unit, word);
    return false;
}

static void let_go(struct ut_ring *ring, uint32_t start, uint32_t end)
{
    for (uint32_t unit = start, word; unit < end; unit += ut_extent_units(word)) {
        word = load_word(ring, unit);
        store_word(ring, unit, with_state(word, ut_extent_is_lane(word) ? UT_EXTENT_LANE : UT_EXTENT_FREE));
    }
}

static bool take_window(struct ut_ring *ring, struct ut_extent_request *request, const struct window *window)
{
    const uint32_t start = window->unit;
    const uint32_t first_word = load_word(ring, start);
    const uint32_t wanted_end = start + request->units;
    uint32_t end = start;
    for (uint32_t word; end < wanted_end; end += ut_extent_units(word)) {
        word = load_word(ring, end);
        if (((word ^ first_word) & UT_EXTENT_VOLATILE) != 0 ||
            !hold_extent(ring, end, word, window->last_used)) {
            let_go(ring, start, end);
            return false;
        }
    }
    request->unit = start;
    request->word = make_word(UT_EXTENT_CLAIMED, request->units, first_word);
    for (uint32_t unit = start, word; unit < end; unit += ut_extent_units(word)) {
        word = load_word(ring, unit);
        if (ut_extent_is_lane(word))
            ut_reclaim_note_loss(ring, (const struct ut_lane *)ut_ring_unit(ring, unit),
                                 (size_t)ut_extent_units(word) * ring->view.geometry.unit_size);
        store_word(ring, unit, unit == start ? request->word : 0);
    }
    if (end > wanted_end)
        store_word(ring, wanted_end, make_word(UT_EXTENT_FREE, end - wanted_end, first_word));
    /* Pairs with the fence in ut_ring_view_still_lane: a reader of the new content sees that the lanes are
     * gone. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    place(ring, request);
    memset(ut_ring_unit(ring, start), 0, (size_t)request->units * ring->view.geometry.unit_size);
    return true;
}

static enum ut_extent_outcome take_used(struct ut_ring *ring, struct ut_extent_request *request,
                                        uint32_t limit)
{
    for (int tries = 0; tries < TRIES_WHEN_BUSY; tries++) {
        const struct window window = find_window(ring, request->units, limit);
        if (window.end == 0)
            return window.saw_busy ? UT_EXTENT_BUSY : UT_EXTENT_EXHAUSTED;
        if (take_window(ring, request, &window))
            return UT_EXTENT_TAKEN;
    }
    return UT_EXTENT_BUSY;
}

enum ut_extent_outcome ut_extent_take(struct ut_ring *ring, struct ut_extent_request *request)
{
    const uint32_t limit = request->for_thread ? thread_limit(ring) : ring->view.geometry.unit_count;
    if (request->units > limit)
        return UT_EXTENT_EXHAUSTED;
    /* Docker's /dev/shm has 64 MB, which the lanes of exited threads must not take from the host. */
    if (request->for_thread && ut_backing_is_crowded(ring) &&
        take_used(ring, request, limit) == UT_EXTENT_TAKEN)
        return UT_EXTENT_TAKEN;
    return take_fresh(ring, request, limit) ? UT_EXTENT_TAKEN : take_used(ring, request, limit);
}

void ut_extent_publish(struct ut_ring *ring, const struct ut_extent_request *request,
                       enum ut_extent_state state)
{
    store_word(ring, request->unit, with_state(request->word, state));
}
