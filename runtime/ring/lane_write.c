#include "runtime/ring/lane_write.h"

#include <errno.h>

#include "runtime/process/objects.h"
#include "runtime/ring/lane_memory.h"
#include "runtime/ring/lanes.h"

enum {
    /* In the 50 ms between two rounds of chores, so that a writer at full speed spends no time on them. */
    NAME_CHECKS_MAX = 256,
};

static void note_wrap(struct ut_lane *lane)
{
    struct ut_writer *writer = ut_thread.writer;
    if (writer->name_checks < NAME_CHECKS_MAX) {
        writer->name_checks++;
        ut_lanes_check_name(writer);
    }
    if (ut_numa_matters) {
        const int saved_errno = errno;
        ut_numa_follow(lane, &ut_lane_notes(lane)->numa);
        errno = saved_errno;
    }
}

/* The slots from that of `sequence` to the end of its piece. None if it has no slot. */
static struct ut_piece slots_from(struct ut_lane *lane, uint64_t sequence, uint32_t hint)
{
    const struct ut_ring *ring = ut_ring_of(lane);
    const struct ut_lane_shape shape = ut_lane_shape(lane);
    if (!ring || shape.slot_count == 0 || sequence < lane->oldest)
        return (struct ut_piece){0};
    const uint32_t index = (uint32_t)((sequence + shape.shift) % shape.slot_count);
    const struct ut_piece piece = ut_lane_piece(ring, lane, index, hint);
    const uint32_t before = index - piece.first;
    return before < piece.count ? (struct ut_piece){piece.slots + (size_t)before * lane->info.slot_size,
                                                    index, piece.count - before, piece.unit}
                                : (struct ut_piece){0};
}

struct ut_slot *ut_lane_advance(struct ut_lane *lane, uint64_t sequence)
{
    struct ut_lane_state *state = ut_lane_state(lane);
    const bool may_grow = ut_lane_shape(lane).slot_count < ut_slots_wanted(&lane->info.object);
    if (may_grow)
        ut_lane_make_room(lane, 0);
    struct ut_piece piece = slots_from(lane, sequence, state->segment);
    /* A lane grows as its last slot is claimed, so that no kill finds it with more claims than slots. */
    if (may_grow && piece.first + piece.count == ut_lane_shape(lane).slot_count && piece.count > 0)
        piece.count--;

    /* These pair with the submits that follow a signal handler's jump out of here. */
    __atomic_store_n(&state->count, 0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    state->slots = piece.slots;
    state->first = (uint32_t)sequence;
    state->segment = piece.unit;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&state->count, piece.count, __ATOMIC_RELAXED);
    if (piece.slots && piece.first == 0 && sequence > 0)
        note_wrap(lane);
    return (struct ut_slot *)piece.slots;
}

static uint32_t slots_for(const struct ut_lane *lane, const struct ut_record_header *record)
{
    const uint32_t length = record->length, payload_size = lane->info.object.payload_size;
    if (length <= payload_size || length > UT_SPANNING_MAX ||
        (lane->info.object.encoding != UT_ENCODING_TRACK_EVENT && !ut_record_has_kind(record)))
        return 1;
    return (length + payload_size - 1) / payload_size;
}

/* Fills one slot, and leaves `record` and `payload` describing the rest. */
static inline void fill_slot(struct ut_slot *slot, uint32_t payload_size, struct ut_record_header *record,
                             const uint8_t **payload)
{
    const uint32_t size = ut_payload_bytes(record->length, payload_size);
    slot->record = *record;
    memcpy(slot->payload, *payload, size);
    record->origin |= UT_ORIGIN_CONTINUATION;
    record->length -= size;
    *payload += size;
}

struct ut_place ut_lane_write_own(struct ut_lane *lane, struct ut_record_header record, const void *payload)
{
    const uint8_t *rest = payload;
    const uint32_t count = slots_for(lane, &record);
    if (count > 1) {
        ut_lane_make_room(lane, count);
        if (count > ut_lane_shape(lane).slot_count) /* It would only erase the lane. */
            return (struct ut_place){0};
    }
    const uint64_t first = ut_lane_claim_own(lane, count);
    for (uint64_t sequence = first; sequence < first + count; sequence++) {
        struct ut_slot *slot;
        if (!ut_lane_slot_at_hand(lane, sequence, &slot) && !(slot = ut_lane_advance(lane, sequence)))
            return (struct ut_place){0};
        ut_slot_open(slot, sequence);
        fill_slot(slot, lane->info.object.payload_size, &record, &rest);
        ut_slot_close(slot, sequence);
    }
    return (struct ut_place){lane->info.id, first};
}

/* Fails if a preempted writer still has the slot, or if we were preempted and it holds a newer record. */
static bool take_slot(struct ut_slot *slot, uint64_t sequence)
{
    uint64_t state = __atomic_load_n(&slot->state, __ATOMIC_RELAXED);
    do {
        if (state % 2 == 1 || state > ut_slot_busy(sequence))
            return false;
        /* Pairs with W2 of the slot's last writer, whose stores must not land on top of ours. */
    } while (!__atomic_compare_exchange_n(&slot->state, &state, ut_slot_busy(sequence), false,
                                          __ATOMIC_ACQUIRE, __ATOMIC_RELAXED));
    /* W1, as in ut_slot_open. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return true;
}

static bool try_write(struct ut_lane *lane, uint64_t first, uint32_t count, struct ut_record_header record,
                      const uint8_t *payload, struct ut_writer *noter)
{
    for (uint64_t sequence = first; sequence < first + count; sequence++) {
        struct ut_slot *slot = (struct ut_slot *)slots_from(lane, sequence, 0).slots;
        if (noter) {
            noter->contended_state = ut_slot_busy(sequence);
            noter->contended_slot = slot;
            /* Pairs with ut_writer_recover, after a signal handler's jump. */
            __atomic_signal_fence(__ATOMIC_SEQ_CST);
        }
        if (!slot || !take_slot(slot, sequence)) {
            __atomic_add_fetch(&lane->skipped, first + count - sequence, __ATOMIC_RELAXED);
            return false;
        }
        fill_slot(slot, lane->info.object.payload_size, &record, &payload);
        ut_slot_close(slot, sequence);
        if (noter)
            __atomic_store_n(&noter->contended_slot, NULL, __ATOMIC_RELAXED);
    }
    return true;
}

struct ut_place ut_lane_write_contended(struct ut_lane *lane, struct ut_record_header record,
                                        const void *payload, struct ut_writer *noter)
{
    const uint32_t count = slots_for(lane, &record);
    /* Once round the lane. A record that is longer than the lane would only erase it. */
    for (uint32_t tried = 0;; tried += count) {
        if (!(lane->info.flags & UT_LANE_SHARED))
            ut_lane_make_room(lane, count);
        if (tried + count > ut_lane_shape(lane).slot_count)
            break;
        const uint64_t first = __atomic_fetch_add(&lane->claimed, count, __ATOMIC_RELAXED);
        if (try_write(lane, first, count, record, payload, noter))
            return (struct ut_place){lane->info.id, first};
    }
    if (noter)
        noter->contended_slot = NULL;
    return (struct ut_place){0};
}

/* In the thread's own lane nothing is to be done: the next lap writes over the slot, busy or not. */
void ut_writer_recover(struct ut_writer *writer)
{
    struct ut_object *object = writer->contended_slot ? ut_object_pin(writer->handle) : NULL;
    if (object) {
        /* Pairs with take_slot: our part of the record lands before the next writer's. */
        __atomic_compare_exchange_n(&writer->contended_slot->state, &writer->contended_state, 0, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
        ut_object_unpin(object);
    }
    writer->contended_slot = NULL;
    ut_writer_leave(writer);
}
