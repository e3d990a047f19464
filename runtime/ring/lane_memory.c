#include "runtime/ring/lane_memory.h"

#include <sys/param.h>

#include "runtime/process/errors.h"
#include "runtime/process/objects.h"
#include "runtime/process/signals.h"
#include "runtime/ring/budget.h"
#include "runtime/ring/extents.h"
#include "runtime/ring/lane_write.h"
#include "runtime/ring/lanes.h"

enum {
    GROWTH_FACTOR = 8,
    SEGMENT_SIZE_MAX = 1 << 20, /* Bounds the time that one submit spends on claiming pages. */
    LEFT_FOR_OTHERS = 16,       /* A lane that has no promise leaves this part of its size free. */
};

static struct ut_segment *segment_at(const struct ut_ring *ring, uint32_t unit)
{
    return (struct ut_segment *)ut_ring_unit(ring, unit);
}

struct ut_piece ut_lane_piece(const struct ut_ring *ring, struct ut_lane *lane, uint32_t index, uint32_t hint)
{
    if (index < lane->info.slot_count)
        return (struct ut_piece){(uint8_t *)(lane + 1), 0, lane->info.slot_count, 0};
    uint32_t unit = hint != 0 && segment_at(ring, hint)->first_slot <= index ? hint : lane->first_segment;
    struct ut_segment *segment = segment_at(ring, unit);
    while (index - segment->first_slot >= segment->slot_count && segment->next != 0)
        segment = segment_at(ring, unit = segment->next);
    return (struct ut_piece){(uint8_t *)(segment + 1), segment->first_slot, segment->slot_count, unit};
}

static uint32_t units_for_segment(const struct ut_ring *ring, const struct ut_lane *lane, uint32_t slots)
{
    return ut_units_for(ring, sizeof(struct ut_segment) + (uint64_t)slots * lane->info.slot_size);
}

void ut_lane_promise(struct ut_ring *ring, struct ut_lane *lane)
{
    const uint32_t wanted = ut_slots_wanted(&lane->info.object), had = lane->info.slot_count;
    const uint32_t units = had < wanted ? units_for_segment(ring, lane, wanted - had) + 1 : 0;
    if (units > 0 && ut_budget_promise(ring, lane->info.object.handle, units)) {
        ut_lane_state(lane)->charged = units;
        ut_lane_notes(lane)->is_promised = true;
    }
}

/* How many slots the lap of the newest claim has used. */
static uint32_t used_in_lap(const struct ut_lane *lane, struct ut_lane_shape shape)
{
    const uint64_t claimed = __atomic_load_n(&lane->claimed, __ATOMIC_RELAXED);
    return claimed == 0 ? 0 : (uint32_t)((claimed - 1 + shape.shift) % shape.slot_count) + 1;
}

/* Gives the lane `slot_count` slots, of which the first is that of record `lap_start`. */
static void set_shape(struct ut_lane *lane, uint32_t slot_count, uint64_t lap_start)
{
    struct ut_lane_shape shape = {slot_count, (uint32_t)((slot_count - lap_start % slot_count) % slot_count)};
    /* Pairs with ut_slots_open (lane_slots.c), and publishes the segments and `oldest`. */
    __atomic_store(&lane->shape, &shape, __ATOMIC_RELEASE);
}

static void add_segment(struct ut_ring *ring, struct ut_lane *lane, const struct ut_extent_request *extent)
{
    const uint32_t count = lane->shape.slot_count, last = ut_lane_piece(ring, lane, count - 1, 0).unit;
    const size_t size = ut_units_size(ring, extent->units);
    struct ut_segment *segment = segment_at(ring, extent->unit);
    *segment = (struct ut_segment){.lane_id = lane->info.id,
                                   .lane_unit = ut_ring_unit_of(ring, lane),
                                   .first_slot = count,
                                   .slot_count = (uint32_t)((size - sizeof *segment) / lane->info.slot_size),
                                   .previous = last};
    ut_extent_publish(ring, extent, UT_EXTENT_SEGMENT);
    *(last ? &segment_at(ring, last)->next : &lane->first_segment) = extent->unit;
    if (extent->word & UT_EXTENT_VOLATILE)
        lane->info.flags |= UT_LANE_VOLATILE;
    ut_numa_note_growth(&lane->info, segment, size, extent->placement, extent->node);

    /* The few records that are left of an earlier lap lose their places. */
    const uint64_t lap_start = lane->claimed - used_in_lap(lane, lane->shape);
    __atomic_store_n(&lane->oldest, lap_start, __ATOMIC_RELAXED);
    set_shape(lane, count + segment->slot_count, lap_start);
    /* Pairs with the first load of ut_slots_open: later claims come with this shape. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

/* What a lane that has no promise may take now. */
static uint32_t allowance(const struct ut_ring *ring, const struct ut_lane *lane)
{
    const uint32_t room = ut_budget_room(ring, UT_ACCOUNT_GROWTH);
    return room - MIN(room, ut_lane_state(lane)->held / LEFT_FOR_OTHERS);
}

static bool grow(struct ut_ring *ring, struct ut_lane *lane)
{
    struct ut_lane_state *state = ut_lane_state(lane);
    const uint64_t handle = lane->info.object.handle;
    const uint32_t count = lane->shape.slot_count;
    const uint32_t slots = MIN(ut_slots_wanted(&lane->info.object) - count, (GROWTH_FACTOR - 1) * count);
    struct ut_extent_request extent = {
        .units = MIN(units_for_segment(ring, lane, slots), ut_units_for(ring, SEGMENT_SIZE_MAX)),
        .least = units_for_segment(ring, lane, 1),
        .for_thread = true};
    const bool is_promised = ut_lane_notes(lane)->is_promised;
    if (!is_promised) {
        extent.units = ut_budget_charge(ring, handle, UT_ACCOUNT_GROWTH,
                                        MIN(extent.units, allowance(ring, lane)), extent.least);
        state->charged += extent.units;
    }
    const uint64_t releases = ut_lanes_releases();
    const enum ut_extent_outcome outcome = extent.units > 0 ? ut_extent_take(ring, &extent) : UT_EXTENT_BUSY;
    if (outcome == UT_EXTENT_TAKEN) {
        state->held += extent.units;
        add_segment(ring, lane, &extent);
    } else if (outcome == UT_EXTENT_EXHAUSTED) {
        __atomic_store_n(&ring->exhausted_after, releases + 1, __ATOMIC_RELAXED);
    }
    if (state->held > state->charged)
        ut_budget_overdraw(ring, handle, state->held - state->charged);
    else if (!is_promised)
        ut_budget_refund(ring, handle, UT_ACCOUNT_GROWTH, state->charged - state->held);
    state->charged = is_promised ? MAX(state->charged, state->held) : state->held;
    return outcome == UT_EXTENT_TAKEN;
}

static bool lacks_room(const struct ut_lane *lane, uint32_t slots)
{
    const struct ut_lane_shape shape = ut_lane_shape(lane);
    return shape.slot_count - 1 < lane->info.object.min_records &&
           shape.slot_count - used_in_lap(lane, shape) <= slots;
}

/* Without a system call, since a cramped lane asks at every wrap. */
static bool is_worth_asking(const struct ut_ring *ring, const struct ut_lane *lane)
{
    return __atomic_load_n(&ring->exhausted_after, __ATOMIC_RELAXED) != ut_lanes_releases() + 1 &&
           (ut_lane_notes(lane)->is_promised || allowance(ring, lane) >= units_for_segment(ring, lane, 1));
}

void ut_lane_make_room(struct ut_lane *lane, uint32_t slots)
{
    struct ut_ring *ring = lacks_room(lane, slots) ? ut_ring_of(lane) : NULL;
    if (!ring || ((lane->info.flags & UT_LANE_CRAMPED) && !is_worth_asking(ring, lane)))
        return;
    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    ut_threads_reap();
    struct ut_object *object = ut_object_pin(lane->info.object.handle);
    if (object) {
        while (lacks_room(lane, slots) && grow(ring, lane))
            continue;
        if (!lacks_room(lane, slots)) {
            lane->info.flags &= ~(uint32_t)UT_LANE_CRAMPED;
        } else if (!(lane->info.flags & UT_LANE_CRAMPED)) {
            lane->info.flags |= UT_LANE_CRAMPED;
            ut_log(0, "thread %u keeps %u records of '%s', not %u: UTRACE_BUDGET has no room for more",
                   lane->info.tid, lane->shape.slot_count, lane->info.object.name,
                   lane->info.object.min_records);
        }
        ut_object_unpin(object);
    }
    ut_undisturbed_end(&before);
}

static void free_segments(struct ut_ring *ring, uint32_t unit)
{
    for (uint32_t next; unit != 0; unit = next) {
        next = segment_at(ring, unit)->next;
        ut_extent_free(ring, unit);
    }
}

static void move_slot(const struct ut_slot *from, struct ut_slot *to, uint64_t sequence, uint32_t size)
{
    if (from == to)
        return;
    ut_slot_open(to, sequence);
    memcpy(&to->record, &from->record, size - offsetof(struct ut_slot, record));
    if (from->state == ut_slot_done(sequence))
        ut_slot_close(to, sequence);
}

/*
 * The head's slots keep the numbers that they have in the present lap. So those of the newest records that
 * lie in the head stay, and a kill or a reader finds every one of them, whether in the old shape or the new.
 */
void ut_lane_trim(struct ut_ring *ring, struct ut_lane *lane)
{
    const struct ut_lane_shape shape = lane->shape;
    const uint32_t count = lane->info.slot_count, size = lane->info.slot_size,
                   unit = ut_ring_unit_of(ring, lane);
    const uint64_t lap_start = lane->claimed - used_in_lap(lane, shape);
    const uint64_t oldest = MAX(lane->oldest, lane->claimed - MIN(lane->claimed, count));
    __atomic_store_n(&lane->oldest, oldest, __ATOMIC_RELAXED);
    struct ut_piece piece = {0};
    for (uint64_t sequence = oldest; sequence < lane->claimed; sequence++) {
        const uint32_t index = (uint32_t)((sequence + shape.shift) % shape.slot_count);
        piece = ut_lane_piece(ring, lane, index, piece.unit);
        move_slot((const struct ut_slot *)(piece.slots + (size_t)(index - piece.first) * size),
                  (struct ut_slot *)((uint8_t *)(lane + 1) + (sequence + count - lap_start) % count * size),
                  sequence, size);
    }
    set_shape(lane, count, lap_start);
    const uint32_t segments = lane->first_segment;
    lane->first_segment = 0;
    lane->info.flags &= ~(uint32_t)UT_LANE_VOLATILE;
    /* A reader that began before this drops its copy. */
    ut_extent_set(ring, unit, ut_extent_word(ring, unit) | UT_EXTENT_TRIMMED, UT_EXTENT_LANE);
    free_segments(ring, segments);
}

void ut_lane_free(struct ut_ring *ring, struct ut_lane *lane)
{
    const uint32_t unit = ut_ring_unit_of(ring, lane), word = ut_extent_word(ring, unit);
    const uint32_t segments = lane->first_segment;
    if (!(lane->info.flags & UT_LANE_SHARED))
        __atomic_sub_fetch(&ring->head_units, ut_extent_units(word), __ATOMIC_RELAXED);
    ut_extent_set(ring, unit, word, UT_EXTENT_CLAIMED);
    /* Free memory must not look like a lane to whoever salvages a damaged ring. Pairs with ut_ring_view_lane.
     */
    __atomic_store_n(&lane->info.id, 0, __ATOMIC_RELEASE);
    free_segments(ring, segments);
    ut_extent_free(ring, unit);
}
