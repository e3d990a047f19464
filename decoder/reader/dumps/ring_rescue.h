/*
 * A ring file has no checksums, but once its owner is dead its parts must agree with each other. This finds
 * the lanes where they do not, or where the file ends, and saves the slots that can still be trusted.
 */
#ifndef UTRACE_READER_DUMPS_RING_RESCUE_H
#define UTRACE_READER_DUMPS_RING_RESCUE_H

#include "decoder/reader/dumps/ring_file.h"

/* A snapshot's `write_lanes`, for a struct ring_file that has been entered. */
void ring_rescue_lanes(void *ring, struct ut_batch *batch, struct ut_dump_writer *writer,
                       struct ut_dump_end *end);

#endif
