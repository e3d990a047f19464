/* Makes lanes and binds them to threads. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_LANES_H
#define UTRACE_RUNTIME_LANES_H

#include "runtime/process/thread.h"
#include "runtime/ring/ring.h"

/* Makes the object's shared lane and notes it in ring->shared_units. False for want of memory. */
bool ut_lanes_make_shared(struct ut_ring *ring, const struct ut_object_info *object);

/* The calling thread's lane for the object, which it has pinned, made if need be. Null if it must share. */
struct ut_lane *ut_lanes_own(struct ut_ring *ring, const struct ut_object_info *object);

/* Brings the calling thread's lanes up to date if it has a new name. Keeps errno. */
void ut_lanes_check_name(struct ut_writer *writer);

/* Gives the calling thread's lanes its name, and marks them if it is exiting. Signals are blocked. */
void ut_lanes_describe_thread(const struct ut_writer *writer);

/* Refunds the lanes of a thread that is gone. They stay in the ring until their memory is needed. */
void ut_lanes_give_up(const struct ut_writer *writer);

/* Tells threads that were denied memory that some may have become free, by changing this count. */
void ut_lanes_note_release(void);
uint64_t ut_lanes_releases(void);

#endif
