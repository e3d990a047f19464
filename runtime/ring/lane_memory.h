/*
 * The memory of a thread's lane: a small head, and the segments that it grows by while its first lap nears
 * its end. Segments can have any size and lie anywhere, so fragments of the budget serve as well as whole
 * stretches. Async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_RING_LANE_MEMORY_H
#define UTRACE_RUNTIME_RING_LANE_MEMORY_H

#include "runtime/ring/ring.h"

/* One slot more than asked, for the record that a kill catches half written. */
static inline uint32_t ut_slots_wanted(const struct ut_object_info *object)
{
    return object->min_records + 1U;
}

/* Slots that lie one after another: those of the head, whose unit is 0 here, or of a segment. */
struct ut_piece {
    uint8_t *slots;
    uint32_t first;
    uint32_t count;
    uint32_t unit;
};

/* The piece that holds a slot of the lane. The search starts at the segment `hint` if it can. */
struct ut_piece ut_lane_piece(const struct ut_ring *ring, struct ut_lane *lane, uint32_t index,
                              uint32_t hint);

/* Sets aside all that a new lane may grow by, if the budget allows. */
void ut_lane_promise(struct ut_ring *ring, struct ut_lane *lane);

/* Grows the caller's own lane if it may, so that `slots` more numbers and a spare do not end its lap. */
void ut_lane_make_room(struct ut_lane *lane, uint32_t slots);

/* These two are for a lane that has no writer any more, and whose extent the caller holds. */

/* Moves the newest records to the head, frees the segments, and lets go of the lane. */
void ut_lane_trim(struct ut_ring *ring, struct ut_lane *lane);
void ut_lane_free(struct ut_ring *ring, struct ut_lane *lane);

#endif
