/* The reader's half of the lane protocol: copies a lane's records into a dump while its writers go on. */
#ifndef UTRACE_RUNTIME_LANE_COPY_H
#define UTRACE_RUNTIME_LANE_COPY_H

#include "runtime/snapshot/dump_writer.h"
#include "runtime/snapshot/ring_view.h"

enum {
    UT_BATCH_SIZE = 384 * 1024,
    UT_BATCH_RUNS = 256,
};

/* Records with consecutive sequence numbers: one block of the dump. */
struct ut_run {
    uint64_t first_sequence;
    uint32_t count;
    uint32_t offset;
    uint32_t size;
};

/* Scratch: what one pass copies before it stops to compress. */
struct ut_batch {
    uint32_t run_count;
    struct ut_run runs[UT_BATCH_RUNS];
    uint8_t bytes[UT_BATCH_SIZE];
};

/* Writes the lane's description, its records from `first_sequence` on, and its counts. */
void ut_lane_copy(const struct ut_ring_view *view, const struct ut_extent *extent,
                  const struct ut_lane_info *info, uint64_t first_sequence, struct ut_batch *batch,
                  struct ut_dump_writer *writer);

/* The same for a lane that has been copied out of its ring: see stage.h. */
void ut_lane_copy_image(const struct ut_lane *image, struct ut_batch *batch, struct ut_dump_writer *writer);

#endif
