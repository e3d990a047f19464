#include "runtime/ring/lane_write.h"

#include <errno.h>

struct ut_slot *ut_lane_wrap(struct ut_lane *lane, uint64_t sequence)
{
    struct ut_lane_state *state = ut_lane_state(lane);
    /* The count is 0 only in a child that a signal handler forked in the middle of this submit. */
    const uint64_t index = state->slot_count ? sequence % state->slot_count : 0;
    state->lap_start = sequence - index;
    if (ut_numa_matters) {
        const int saved_errno = errno;
        ut_numa_follow(lane, &state->numa);
        errno = saved_errno;
    }
    return ut_lane_slot(lane, index);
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

void ut_lane_write_own(struct ut_lane *lane, struct ut_record_header record, const void *payload)
{
    const struct ut_lane_state *state = ut_lane_state(lane);
    const uint8_t *rest = payload;
    const uint32_t count = slots_for(lane, &record);
    const uint64_t first = ut_lane_claim_own(lane, count);
    for (uint64_t sequence = first; sequence < first + count; sequence++) {
        const uint64_t index = sequence - state->lap_start;
        struct ut_slot *slot =
            index < state->slot_count ? ut_lane_slot(lane, index) : ut_lane_wrap(lane, sequence);
        ut_slot_open(slot, sequence);
        fill_slot(slot, lane->info.object.payload_size, &record, &rest);
        ut_slot_close(slot, sequence);
    }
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

static bool try_write(struct ut_lane *lane, uint32_t count, struct ut_record_header record,
                      const uint8_t *payload)
{
    const struct ut_lane_state *state = ut_lane_state(lane);
    const uint64_t first = __atomic_fetch_add(&lane->claimed, count, __ATOMIC_RELAXED);
    for (uint64_t sequence = first; sequence < first + count; sequence++) {
        struct ut_slot *slot = ut_lane_slot(lane, state->slot_count ? sequence % state->slot_count : 0);
        if (!take_slot(slot, sequence)) {
            __atomic_add_fetch(&lane->skipped, first + count - sequence, __ATOMIC_RELAXED);
            return false;
        }
        fill_slot(slot, lane->info.object.payload_size, &record, &payload);
        ut_slot_close(slot, sequence);
    }
    return true;
}

bool ut_lane_write_contended(struct ut_lane *lane, struct ut_record_header record, const void *payload)
{
    const uint32_t count = slots_for(lane, &record);
    /* Once round the lane. A record that is longer than the lane would only erase it. */
    for (uint64_t tries = ut_lane_state(lane)->slot_count / count; tries > 0; tries--) {
        if (try_write(lane, count, record, payload))
            return true;
    }
    return false;
}
