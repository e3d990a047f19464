/* The runtime's start, its one mutex, and the making of its ring. */
#ifndef UTRACE_RUNTIME_PROCESS_LIFECYCLE_H
#define UTRACE_RUNTIME_PROCESS_LIFECYCLE_H

#include "runtime/ring/ring.h"

/* For calls that change tables; submits and reports never take it. The first starts the runtime. */
void ut_lock(void);
void ut_unlock(void);

/* The same mutex, without starting: declaring a struct, perhaps in a constructor, does not fix the settings.
 */
void ut_lock_tables(void);

/* Reads the settings and starts the clock, if that has not been done. Then it takes no lock. */
void ut_start(void);

/* The ring, made now if there is none; or null after ut_fail. Async-signal-safe once the runtime has started.
 */
struct ut_ring *ut_ring_ensure(void);

/* Counts a record that found no room: in the ring, or in the one that may yet be made. */
void ut_count_drop(void);

/* Sleeps for a moment. Async-signal-safe, no cancellation point, and keeps errno. */
void ut_pause(void);

void ut_lifecycle_after_fork(void);

#endif
