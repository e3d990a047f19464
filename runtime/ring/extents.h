/*
 * The allocator of a ring's memory. A thread's first submit calls it, perhaps in a signal handler, so it
 * takes no lock: fresh units come from moving the top, and used ones change hands by a swap in the extent
 * table.
 */
#ifndef UTRACE_RUNTIME_EXTENTS_H
#define UTRACE_RUNTIME_EXTENTS_H

#include "runtime/ring/ring.h"

enum ut_extent_outcome {
    UT_EXTENT_TAKEN,
    UT_EXTENT_BUSY,      /* Other threads were in the way; worth another try. */
    UT_EXTENT_EXHAUSTED, /* Nothing will change until a thread exits or an object is destroyed. */
};

struct ut_extent_request {
    uint32_t units;
    bool for_thread; /* Placed on the caller's node, and kept out of the memory that is reserved for objects.
                      */

    /* Results. */
    uint32_t unit;
    uint32_t word;
    int16_t node;
    enum ut_placement placement;
};

static inline uint32_t ut_units_for(const struct ut_ring *ring, uint64_t size)
{
    return (uint32_t)((size + ring->view.geometry.unit_size - 1) / ring->view.geometry.unit_size);
}

/* Whether half of the budget is used. */
bool ut_extents_are_scarce(const struct ut_ring *ring);

/* On success the memory is backed and zeroed, and invisible to readers until it is published. */
enum ut_extent_outcome ut_extent_take(struct ut_ring *ring, struct ut_extent_request *request);
void ut_extent_publish(struct ut_ring *ring, const struct ut_extent_request *request,
                       enum ut_extent_state state);

#endif
