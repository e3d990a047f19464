#include "decoder/reader/dumps/ring_rescue.h"

#include <inttypes.h>
#include <sys/param.h>

#include "runtime/snapshot/lane_slots.h"

enum {
    /* How many submits can have claimed slots and not yet marked them: signal handlers, or threads. */
    OWN_WRITERS_MAX = 8,
    SHARED_WRITERS_MAX = 1024,
    RUN_SIZE_MAX = 32 * 1024,
};

struct rescue {
    const struct rescued_ring *ring;
    struct ut_batch *batch;
    struct ut_dump_writer *writer;
    struct ut_dump_end *end;
    /* The lane at hand. */
    const struct ut_lane *lane;
    struct ut_lane_info info;
    struct ut_slots slots;
};

/* Null if it is out of reach. */
static const struct ut_slot *slot_at(struct rescue *rescue, uint32_t index)
{
    return ut_slots_at(&rescue->slots, index, &(uint32_t){0});
}

static uint64_t state_at(struct rescue *rescue, uint32_t index)
{
    const struct ut_slot *slot = slot_at(rescue, index);
    /* Pairs with the writer's store of ut_slot_done, should the owner live on where its lock does not show.
     */
    return slot ? __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE) : 0;
}

static uint64_t load_claimed(const struct rescue *rescue)
{
    return __atomic_load_n(&rescue->lane->claimed, __ATOMIC_RELAXED);
}

static uint64_t sequence_of(uint64_t state)
{
    return (state - 1) / 2;
}

static uint64_t unmarked_max(const struct rescue *rescue)
{
    const struct ut_object_info *object = &rescue->info.object;
    const uint64_t span =
        object->encoding == UT_ENCODING_STRUCT ? 1 : UT_SPANNING_MAX / MAX(object->payload_size, 1U) + 1;
    return rescue->lane->skipped +
           span * (rescue->info.flags & UT_LANE_SHARED ? SHARED_WRITERS_MAX : OWN_WRITERS_MAX);
}

/* Whether the slots' states are such as the count of claimed numbers leads to. */
static bool is_sound(struct rescue *rescue)
{
    const struct ut_slots *slots = &rescue->slots;
    /* A lane that has changed its shape has leftovers in slots that are not in use. */
    const bool was_reshaped = rescue->lane->oldest != 0 && rescue->lane->oldest <= slots->claimed;
    uint64_t marked = 0, marked_end = 0;
    bool in_place = true;
    for (uint32_t index = 0; index < slots->reachable; index++) {
        const uint64_t state = state_at(rescue, index), sequence = sequence_of(state);
        if (state == 0)
            continue;
        const bool is_home = ut_slots_index(slots, sequence) == index;
        in_place &= sequence < slots->claimed && (is_home || was_reshaped);
        marked += is_home && sequence >= slots->oldest;
        marked_end = MAX(marked_end, sequence + 1);
    }
    if (load_claimed(rescue) != slots->claimed)
        return true; /* Someone is writing after all. */
    if (slots->reachable < slots->count)
        return in_place && (rescue->info.flags & UT_LANE_VOLATILE);
    return in_place && rescue->lane->skipped <= slots->claimed &&
           MAX(slots->claimed - slots->oldest - marked, slots->claimed - marked_end) <= unmarked_max(rescue);
}

/* A whole record in its place: one of the first lap, or one that the lane's count or a neighbour vouches for.
 */
static bool is_credible(struct rescue *rescue, uint32_t index, uint64_t state)
{
    const uint64_t claimed = load_claimed(rescue), sequence = sequence_of(state);
    const uint32_t count = rescue->slots.count;
    return state != 0 && state == ut_slot_done(sequence) &&
           ut_slots_index(&rescue->slots, sequence) == index &&
           (sequence == index || (sequence < claimed && claimed - sequence <= count) ||
            state_at(rescue, (index ? index : count) - 1) == state - 2 ||
            state_at(rescue, (index + 1) % count) == state + 2);
}

static void end_run(const struct rescue *rescue, struct ut_run *run)
{
    if (run->count > 0)
        ut_dump_writer_records(rescue->writer, rescue->info.id, run->first_sequence, run->count,
                               rescue->batch->bytes, run->size);
    *run = (struct ut_run){0};
}

static struct ut_lane_counts copy_credible_slots(struct rescue *rescue)
{
    struct ut_lane_counts counts = {0};
    struct ut_run run = {0};
    uint64_t oldest = UINT64_MAX;
    for (uint32_t index = 0; index < rescue->slots.reachable && !rescue->writer->failed; index++) {
        const uint64_t state = state_at(rescue, index), sequence = sequence_of(state);
        if (!is_credible(rescue, index, state))
            continue;
        if (sequence != run.first_sequence + run.count || run.size >= RUN_SIZE_MAX)
            end_run(rescue, &run);
        const struct ut_slot *slot = slot_at(rescue, index);
        const struct ut_record_header record = slot->record;
        const uint32_t size = ut_payload_bytes(record.length, rescue->info.object.payload_size);
        memcpy(mempcpy(rescue->batch->bytes + run.size, &record, sizeof record), slot->payload, size);
        /* Pairs with the writer's fence after it marks the slot busy: any newer byte comes with a newer
         * state. */
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (state_at(rescue, index) != state)
            continue;
        run = (struct ut_run){sequence - run.count, run.count + 1, 0,
                              run.size + (uint32_t)sizeof record + size};
        counts.kept++;
        if (sequence < oldest) {
            oldest = sequence;
            counts.oldest_counter = record.counter;
        }
        if (sequence >= counts.written) {
            counts.written = sequence + 1;
            counts.newest_counter = record.counter;
        }
    }
    end_run(rescue, &run);
    counts.overwritten = counts.written - counts.kept;
    return counts;
}

static void rescue_lane(struct rescue *rescue, const char *fault)
{
    struct {
        struct ut_lane_info info;
        struct ut_lane_counts counts;
    } end = {.info = rescue->info};
    end.info.slot_count = rescue->slots.count;
    ut_dump_writer_entry(rescue->writer, UT_ENTRY_LANE, 0, &end.info, sizeof end.info);
    end.counts = copy_credible_slots(rescue);
    ut_dump_writer_entry(rescue->writer, UT_ENTRY_LANE_END, 0, &end, sizeof end);
    const struct rescued_ring *ring = rescue->ring;
    if (ring->diag)
        diag_damage(ring->diag,
                    "%s: offset %td: a lane of '%s' (thread %" PRIu32 ") %s; saved %" PRIu64
                    " records from its %" PRIu32 " slots",
                    ring->name, (const uint8_t *)rescue->lane - ring->view->base, end.info.object.name,
                    end.info.tid, fault, end.counts.kept, end.info.slot_count);
}

static uint32_t head_units(const struct rescue *rescue)
{
    const uint64_t size = sizeof(struct ut_lane) + (uint64_t)rescue->info.slot_count * rescue->info.slot_size;
    return (uint32_t)howmany(size, rescue->ring->view->geometry.unit_size);
}

/* Takes the lane at `unit` by its own description, if there is one, whatever the extent table says. */
static bool find_lane(struct rescue *rescue, uint32_t unit)
{
    const struct ut_ring_view *view = rescue->ring->view;
    const uint64_t unit_size = view->geometry.unit_size, offset = unit * unit_size;
    if (offset + sizeof(struct ut_lane) > view->size)
        return false;
    rescue->lane = (const struct ut_lane *)(view->base + offset);
    rescue->info = rescue->lane->info;
    if (!ut_lane_fits(&rescue->info, view->geometry.unit_count * unit_size - offset))
        return false;
    ut_lane_terminate_strings(&rescue->info);
    ut_slots_open(&rescue->slots, view, rescue->lane, &rescue->info);
    return true;
}

/* These return the number of units that they have dealt with. */

static uint32_t take_listed_lane(struct rescue *rescue, const struct ut_extent *extent)
{
    const struct ut_ring_view *view = rescue->ring->view;
    if (ut_ring_view_lane(view, extent, &rescue->info) != UT_LANE_READ) {
        rescue->end->damaged_extents++;
        return 1;
    }
    rescue->lane = (const struct ut_lane *)extent->bytes;
    ut_slots_open(&rescue->slots, view, rescue->lane, &rescue->info);
    if (is_sound(rescue)) {
        ut_lane_copy(view, extent, &rescue->info, 0, rescue->batch, rescue->writer);
    } else {
        rescue->end->damaged_extents++;
        const bool is_cut = rescue->slots.reachable < rescue->slots.count &&
                            view->size < (uint64_t)view->geometry.unit_count * view->geometry.unit_size;
        rescue_lane(rescue, is_cut ? "is cut off" : "is damaged, or was copied while it was written");
    }
    return head_units(rescue);
}

/* Free memory never starts like a lane with records, since a lane's first unit is the first to be reused. */
static uint32_t take_unlisted_lane(struct rescue *rescue, const struct ut_extent *extent, bool is_listed)
{
    const bool found = find_lane(rescue, extent->unit) && load_claimed(rescue) > 0 &&
                       (is_listed || sequence_of(state_at(rescue, 0)) < load_claimed(rescue));
    rescue->end->damaged_extents += found || is_listed;
    if (!found)
        return 1;
    rescue_lane(rescue, ut_extent_is_lane(extent->word) && ut_extent_units(extent->word) == head_units(rescue)
                            ? "is cut off"
                            : "has lost its place in the extent table");
    return head_units(rescue);
}

void ring_rescue_lanes(void *ring, struct ut_batch *batch, struct ut_dump_writer *writer,
                       struct ut_dump_end *end)
{
    struct rescue rescue = {.ring = ring, .batch = batch, .writer = writer, .end = end};
    const struct ut_ring_view *view = rescue.ring->view;
    const struct ut_ring_header *header = ut_ring_view_header(view);
    /* Reading a hole would allocate it, and a ring that has spilled has holes among its used units. */
    const uint32_t search_end = header->spill_fd < 0 ? header->top_unit : 0;
    uint32_t search_start = 0;
    for (uint32_t unit = view->geometry.first_unit, step; unit < view->geometry.unit_count && !writer->failed;
         unit += step) {
        const struct ut_extent extent = ut_ring_view_extent(view, unit);
        const enum ut_extent_state state = ut_extent_state(extent.word);
        const bool is_listed = extent.word != 0 && state != UT_EXTENT_FREE && state != UT_EXTENT_CLAIMED;
        end->lost_extents += is_listed && extent.reach == UT_EXTENT_LOST;
        if (extent.reach != UT_EXTENT_DAMAGED && state != UT_EXTENT_FREE)
            search_start = unit + ut_extent_units(extent.word);
        step = 1;
        if (extent.reach == UT_EXTENT_READABLE && ut_extent_is_lane(extent.word))
            step = take_listed_lane(&rescue, &extent);
        else if (is_listed ? extent.reach == UT_EXTENT_DAMAGED : unit >= search_start && unit < search_end)
            step = take_unlisted_lane(&rescue, &extent, is_listed);
    }
}
