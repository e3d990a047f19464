#include "runtime/ring/reclaim.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/process/errors.h"
#include "runtime/process/objects.h"
#include "runtime/process/thread.h"
#include "runtime/ring/extents.h"
#include "runtime/ring/lane_memory.h"
#include "runtime/ring/lane_write.h"
#include "runtime/snapshot/lane_slots.h"

enum {
    /* While heads take at most this many 64ths of the budget, exited threads keep theirs: 4,096 by default.
     */
    HEADS_SHARE = 12,
    /* A search reads every lane, so it takes several: this part of those that it could, up to the limit. */
    BATCH_SHARE = 16,
    BATCH_MAX = 32,
};

static bool barrier_registered;
static bool barrier_refused;

void ut_reclaim_prepare(void)
{
    if (!__atomic_load_n(&barrier_registered, __ATOMIC_RELAXED)) {
        syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
        __atomic_store_n(&barrier_registered, true, __ATOMIC_RELAXED);
    }
}

/*
 * A writer sets its in-flight mark and then reads the gate, with no fence between. This puts one into every
 * running thread: afterwards either its mark is visible, or it will see that the gate is closed.
 */
static bool fence_all_threads(void)
{
    ut_reclaim_prepare();
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0)
        return true;
    if (!__atomic_test_and_set(&barrier_refused, __ATOMIC_RELAXED))
        ut_log(errno, "lanes of destroyed objects are kept until their threads exit: membarrier is refused");
    return false;
}

static bool thread_has_exited(const struct ut_writer *writer, const struct ut_lane *lane)
{
    /* Pairs with the increment in free_writer (thread.c): its last record is written. */
    return __atomic_load_n(&writer->incarnation, __ATOMIC_ACQUIRE) != ut_lane_state(lane)->incarnation;
}

static bool is_in_flight(const struct ut_writer *writer, uint64_t handle)
{
    /* Pair with ut_writer_leave and ut_writer_enter (lane_write.h): its record in this lane is done. */
    return __atomic_load_n(&writer->in_flight, __ATOMIC_ACQUIRE) != 0 &&
           __atomic_load_n(&writer->handle, __ATOMIC_ACQUIRE) == handle;
}

static bool can_reclaim(const struct ut_lane *lane, bool for_certain, bool *busy)
{
    const bool is_shared = lane->info.flags & UT_LANE_SHARED;
    const struct ut_writer *writer = is_shared ? NULL : ut_writer_at(ut_lane_state(lane)->writer);
    if (writer && thread_has_exited(writer, lane))
        return true;
    const uint64_t handle = lane->info.object.handle;
    if (ut_object_is_live(handle))
        return false;
    if (writer && writer != ut_thread.writer &&
        (__atomic_load_n(&barrier_refused, __ATOMIC_RELAXED) || (for_certain && !fence_all_threads())))
        return false;
    const bool in_use = ut_object_is_pinned(handle) || (writer && is_in_flight(writer, handle));
    *busy |= in_use;
    return !in_use;
}

/* The counter of the lane's newest record, or 0. Safe to ask of memory that is changing hands. */
static uint64_t last_used(const struct ut_ring *ring, const struct ut_lane *lane)
{
    const struct ut_lane_info info = {.id = lane->info.id,
                                      .slot_size = __atomic_load_n(&lane->info.slot_size, __ATOMIC_RELAXED)};
    if (info.slot_size < sizeof(struct ut_slot) || info.slot_size % 8 != 0)
        return 0;
    struct ut_slots slots;
    ut_slots_open(&slots, &ring->view, lane, &info);
    const struct ut_slot *slot =
        slots.claimed ? ut_slots_find(&slots, slots.claimed - 1, &(uint32_t){0}) : NULL;
    return slot ? slot->record.counter : 0;
}

static void raise_to(uint64_t *word, uint64_t value)
{
    uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (seen < value &&
           !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

/* Leaves word of how recent the records were that go with this lane. */
static void note_loss(struct ut_ring *ring, const struct ut_lane *lane)
{
    const uint64_t counter = last_used(ring, lane);
    struct ut_object *object = ut_object_pin(lane->info.object.handle);
    if (object) {
        raise_to(&ut_object_shared_lane(ring, lane->info.object.handle)->info.reclaimed_counter, counter);
        ut_object_unpin(object);
    } else {
        raise_to(&ring->header->status.reclaimed_counter, counter);
        raise_to(&ring->header->status.reclaimed_counter, lane->info.reclaimed_counter);
    }
}

struct candidate {
    uint64_t last_used;
    uint32_t unit;
};

struct search {
    bool spares_heads; /* Of live objects, whose lanes are then only trimmed. */
    uint32_t found;
    struct candidate oldest[BATCH_MAX + 1]; /* In order. */
};

static bool is_spared(const struct search *search, const struct ut_lane *lane)
{
    return search->spares_heads && ut_object_is_live(lane->info.object.handle);
}

static void find_candidates(const struct ut_ring *ring, struct search *search, bool *busy)
{
    const uint32_t top =
        MIN(__atomic_load_n(&ring->header->top_unit, __ATOMIC_RELAXED), ring->view.geometry.unit_count);
    for (uint32_t unit = ring->view.geometry.first_unit, word; unit < top;
         unit += MAX(ut_extent_units(word), 1)) {
        word = ut_extent_word(ring, unit);
        const struct ut_lane *lane = (const struct ut_lane *)ut_ring_unit(ring, unit);
        *busy |= ut_extent_state(word) == UT_EXTENT_LANE_HELD;
        if (ut_extent_state(word) != UT_EXTENT_LANE ||
            (lane->first_segment == 0 && is_spared(search, lane)) || !can_reclaim(lane, false, busy))
            continue;
        const struct candidate candidate = {last_used(ring, lane), unit};
        uint32_t place = MIN(search->found, BATCH_MAX);
        for (; place > 0 && search->oldest[place - 1].last_used > candidate.last_used; place--)
            search->oldest[place] = search->oldest[place - 1];
        search->oldest[place] = candidate;
        search->found++;
    }
}

/*
 * A held lane can still be read, and cannot change hands while its description is checked. It is left if it
 * has newer records than it had: another thread has since taken the memory, written and exited.
 */
static bool take_back(struct ut_ring *ring, const struct search *search, struct candidate candidate)
{
    const uint32_t word = ut_extent_word(ring, candidate.unit);
    struct ut_lane *lane = (struct ut_lane *)ut_ring_unit(ring, candidate.unit);
    if (ut_extent_state(word) != UT_EXTENT_LANE ||
        !ut_extent_swap(ring, candidate.unit, word, UT_EXTENT_LANE_HELD))
        return false;
    const bool spared = is_spared(search, lane);
    if (!can_reclaim(lane, true, &(bool){false}) || last_used(ring, lane) > candidate.last_used ||
        (spared && lane->first_segment == 0)) {
        ut_extent_set(ring, candidate.unit, word, UT_EXTENT_LANE);
        return false;
    }
    if (spared) {
        ut_lane_trim(ring, lane);
    } else {
        note_loss(ring, lane);
        ut_lane_free(ring, lane);
    }
    return true;
}

bool ut_reclaim(struct ut_ring *ring, bool at_any_cost, bool *busy)
{
    const uint32_t head_units = __atomic_load_n(&ring->head_units, __ATOMIC_RELAXED);
    struct search search = {.spares_heads = !at_any_cost &&
                                            head_units <= ring->view.geometry.unit_count * HEADS_SHARE / 64};
    find_candidates(ring, &search, busy);
    const uint32_t wanted = MIN(search.found / BATCH_SHARE + 1, BATCH_MAX);
    uint32_t taken = 0;
    for (uint32_t i = 0; i < MIN(search.found, BATCH_MAX) && taken < wanted; i++)
        taken += take_back(ring, &search, search.oldest[i]);
    *busy |= search.found > 0 && taken == 0;
    return taken > 0;
}
