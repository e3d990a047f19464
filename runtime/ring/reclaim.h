/* When a lane's memory may change hands: once its old writer cannot be writing to it. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_RECLAIM_H
#define UTRACE_RUNTIME_RECLAIM_H

#include "runtime/ring/ring.h"

/* A hint, safe to ask of memory that is changing hands. Sets `*busy` for a lane that is only just in use. */
bool ut_reclaim_looks_possible(const struct ut_lane *lane, bool *busy);

/* The counter of the lane's newest record, or 0. Equally safe. */
uint64_t ut_reclaim_last_used(const struct ut_lane *lane, size_t size);

/* The answer for certain, for a lane that the caller holds. */
bool ut_reclaim_is_safe(const struct ut_lane *lane);

/* Leaves word of how recent the records were that go with this lane. */
void ut_reclaim_note_loss(struct ut_ring *ring, const struct ut_lane *lane, size_t size);

/* Registers for membarrier, which can take milliseconds, so that no writer has to. */
void ut_reclaim_prepare(void);

#endif
