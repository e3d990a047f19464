/*
 * A ring file has no checksums, but once its owner is dead its parts must agree with each other. This finds
 * the lanes where they do not, or where the file ends, and saves the slots that can still be trusted.
 */
#ifndef UTRACE_READER_DUMPS_RING_RESCUE_H
#define UTRACE_READER_DUMPS_RING_RESCUE_H

#include "decoder/support/diag.h"
#include "runtime/snapshot/snapshot.h"

struct rescued_ring {
    const struct ut_ring_view *view;
    struct diag *diag; /* Optional: where to name the damaged lanes, */
    const char *name;  /* and what to call the file. */
};

/* A snapshot's `write_lanes`, for a struct rescued_ring. */
void ring_rescue_lanes(void *ring, struct ut_batch *batch, struct ut_dump_writer *writer,
                       struct ut_dump_end *end);

#endif
