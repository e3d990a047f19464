/* Takes back the memory of exited threads and destroyed objects, the longest idle first. Async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_RECLAIM_H
#define UTRACE_RUNTIME_RECLAIM_H

#include "runtime/ring/ring.h"

/*
 * Frees some, or returns false. Unless there are very many, the heads of exited threads' lanes go only
 * `at_any_cost`. Sets `*busy` for a lane that is only just in use.
 */
bool ut_reclaim(struct ut_ring *ring, bool at_any_cost, bool *busy);

/* Registers for membarrier, which can take milliseconds, so that no writer has to. */
void ut_reclaim_prepare(void);

#endif
