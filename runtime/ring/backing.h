/* The memory behind a ring: a file if possible, else a memfd, else anonymous. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_BACKING_H
#define UTRACE_RUNTIME_BACKING_H

#include "runtime/ring/ring.h"

/* The budget, or less if that is what it takes to have a ring file under a limit on the size of files. */
uint64_t ut_backing_budget(uint64_t budget);

/* Maps ring->view.size guarded bytes at ring->header, with the header and tables backed. False after ut_fail.
 */
bool ut_backing_create(struct ut_ring *ring, uint64_t ring_id, enum ut_backing *backing);

/* Claims pages now, so that a full file system is a refusal here and not a SIGBUS later.
 * Only claimed pages go into a core dump, which would otherwise allocate the whole budget.
 */
bool ut_backing_populate(void *start, size_t size);

/* Whether the ring has grown large on a file system that is half full, and which the host may need. */
bool ut_backing_is_crowded(const struct ut_ring *ring);

/* Maps volatile memory over a part of the ring that its file cannot hold. */
bool ut_backing_spill(struct ut_ring *ring, void *start, size_t size);

/*
 * If the host has no free descriptor, closes the ring's own, so that a dump can have it. A ring that has no
 * name cannot be opened again, and gives it up only `at_any_cost`.
 */
bool ut_backing_lend_descriptor(struct ut_ring *ring, bool at_any_cost);
void ut_backing_regain_descriptor(struct ut_ring *ring, char scratch[UT_FILE_PATH_SIZE]);

/* Closes the ring's descriptors, if they are still ours. */
void ut_backing_close(struct ut_ring *ring);

#endif
