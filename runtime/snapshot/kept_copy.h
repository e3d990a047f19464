/* Copies a ring's kept records into a dump while they are added and released. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_SNAPSHOT_KEPT_COPY_H
#define UTRACE_RUNTIME_SNAPSHOT_KEPT_COPY_H

#include "runtime/snapshot/snapshot.h"

/* Those of the objects whose shared lanes the request selects whole. Returns how many extents were malformed.
 */
uint32_t ut_kept_copy(const struct ut_ring_view *view, const struct ut_snapshot_request *request,
                      struct ut_batch *batch, struct ut_dump_writer *writer);

#endif
