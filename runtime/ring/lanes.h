/* Makes lanes and binds them to threads. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_LANES_H
#define UTRACE_RUNTIME_LANES_H

#include "runtime/process/thread.h"
#include "runtime/ring/ring.h"

/* Makes the object's shared lane and notes it in ring->shared_units. False for want of memory. */
bool ut_lanes_make_shared(struct ut_ring *ring, const struct ut_object_info *object);

/* The calling thread's lane for the object, which it has pinned, made if need be. Null if it must share. */
struct ut_lane *ut_lanes_own(struct ut_ring *ring, const struct ut_object_info *object);

/* Marks the lanes of the calling thread, which is exiting. */
void ut_lanes_close(const struct ut_writer *writer);

/* Tells threads that were denied a lane that some memory may have become free. */
void ut_lanes_note_release(void);

#endif
