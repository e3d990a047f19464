/*
 * The allocator of a ring's memory. A submit calls it, perhaps in a signal handler, so it takes no lock:
 * fresh units come from moving the top, and used ones change hands by a swap in the extent table.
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
    uint32_t units;   /* Wanted; afterwards, what was taken. */
    uint32_t least;   /* Optional: what will do if the free memory is in fragments. */
    bool for_thread;  /* Placed on the caller's node. */
    bool starts_page; /* If it can, so that it shares none with an extent before it. */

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

static inline size_t ut_units_size(const struct ut_ring *ring, uint32_t units)
{
    return (size_t)units * ring->view.geometry.unit_size;
}

static inline uint32_t ut_extent_word(const struct ut_ring *ring, uint32_t unit)
{
    /* Pairs with ut_extent_set: the extent's description is written. */
    return __atomic_load_n(&ring->extents[unit], __ATOMIC_ACQUIRE);
}

static inline void ut_extent_set(struct ut_ring *ring, uint32_t unit, uint32_t word,
                                 enum ut_extent_state state)
{
    /* Pairs with ut_extent_word, ut_extent_swap and readers (ring_view.c); publishes the extent's content. */
    __atomic_store_n(&ring->extents[unit], (word & ~(uint32_t)UT_EXTENT_STATE_MASK) | state,
                     __ATOMIC_RELEASE);
}

/* Changes the state, unless the word has changed. */
bool ut_extent_swap(struct ut_ring *ring, uint32_t unit, uint32_t word, enum ut_extent_state state);

/* Whether half of the budget is used. */
bool ut_extents_are_scarce(const struct ut_ring *ring);

/* On success the memory is backed and zeroed, and invisible to readers until it is published. */
enum ut_extent_outcome ut_extent_take(struct ut_ring *ring, struct ut_extent_request *request);

static inline void ut_extent_publish(struct ut_ring *ring, const struct ut_extent_request *request,
                                     enum ut_extent_state state)
{
    ut_extent_set(ring, request->unit, request->word, state);
}

/* For an extent that no writer will touch again. */
void ut_extent_free(struct ut_ring *ring, uint32_t unit);

#endif
