/* Whether the owner of a ring is dead, where its lock cannot say. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_SNAPSHOT_RING_LIFE_H
#define UTRACE_RUNTIME_SNAPSHOT_RING_LIFE_H

#include "schema/ring_format.h"

/* The Unix time of the newest anchor, which is within 50 ms of the newest record. */
int64_t ut_ring_last_active_ns(const struct ut_ring_header *header);

/*
 * For a ring on which we see no lock. A kernel other than ours, such as gVisor's or another machine's, keeps
 * its locks to itself. So a ring of another boot id is dead only if it says so, or has been silent for a
 * week. `boot_id` is ours, or empty if that is unknown.
 */
enum ut_liveness ut_ring_unlocked_liveness(const struct ut_ring_header *header, const char *boot_id,
                                           int64_t now_ns);

#endif
