/* Finds a lane's slots in its head and segments. It trusts nothing in the ring, and is async-signal-safe. */
#ifndef UTRACE_RUNTIME_SNAPSHOT_LANE_SLOTS_H
#define UTRACE_RUNTIME_SNAPSHOT_LANE_SLOTS_H

#include "runtime/snapshot/ring_view.h"

/* Slots that lie one after another: those of the head or of one segment. */
struct ut_slot_piece {
    const uint8_t *bytes;
    uint32_t first;
    uint32_t count;
    uint32_t unit; /* 0 for the head. */
    uint32_t previous;
    uint32_t next;
};

struct ut_slots {
    /* The lane held the records from `oldest` to before `claimed` when it was opened. */
    uint64_t oldest;
    uint64_t claimed;
    uint32_t count;
    uint32_t reachable; /* The slots from this one on are cut off, damaged, or in volatile memory. */
    uint32_t size;      /* Of each. */
    uint32_t shift;

    const struct ut_ring_view *view;
    const struct ut_lane *lane;
    uint64_t lane_id;
    struct ut_slot_piece head;
    struct ut_slot_piece piece; /* The last that was found. */
};

/*
 * `lane` starts a unit and lies within the view, and `info` is a checked copy of its description. A lane that
 * is being written may grow: if `claimed` has moved on, what was opened earlier finds only older records.
 */
void ut_slots_open(struct ut_slots *slots, const struct ut_ring_view *view, const struct ut_lane *lane,
                   const struct ut_lane_info *info);

static inline uint32_t ut_slots_index(const struct ut_slots *slots, uint64_t sequence)
{
    return (uint32_t)((sequence + slots->shift) % slots->count);
}

/*
 * The slot of an index below `count`, or null if it is out of reach. `*run` is how many slots lie one after
 * another from it on, or are out of reach like it. Going to a neighbouring index takes constant time.
 */
const struct ut_slot *ut_slots_at(struct ut_slots *slots, uint32_t index, uint32_t *run);

/* The same for loops over neighbouring indices. */
static inline const struct ut_slot *ut_slots_step(struct ut_slots *slots, uint32_t index)
{
    const struct ut_slot_piece *piece = &slots->piece;
    uint32_t run;
    return index - piece->first < piece->count
               ? (const struct ut_slot *)(piece->bytes + (size_t)(index - piece->first) * slots->size)
               : ut_slots_at(slots, index, &run);
}

static inline const struct ut_slot *ut_slots_find(struct ut_slots *slots, uint64_t sequence, uint32_t *run)
{
    return ut_slots_at(slots, ut_slots_index(slots, sequence), run);
}

#endif
