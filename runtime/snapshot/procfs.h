/* What /proc tells of a process: its modules and thread names. Async-signal-safe. A pid of 0 is the caller.
 */
#ifndef UTRACE_RUNTIME_SNAPSHOT_PROCFS_H
#define UTRACE_RUNTIME_SNAPSHOT_PROCFS_H

#include "runtime/snapshot/snapshot.h"

extern const struct ut_live_hooks ut_procfs_hooks;

/*
 * Calls `add` with the entry body of each loaded module that the ring's catalog lacks, stamped with
 * `counter`. `scratch` is UT_LIVE_SCRATCH_SIZE bytes, aligned to 8.
 */
void ut_procfs_new_modules(int32_t pid, const struct ut_ring_view *view, uint64_t counter, void *scratch,
                           void (*add)(void *context, const void *body, uint32_t size), void *context);

#endif
