/*
 * The first step of a snapshot of a live ring: its lanes are copied to private memory, the busiest first.
 * Opening a file and compressing take long enough for writers to erase the records from before a fault.
 */
#ifndef UTRACE_RUNTIME_SNAPSHOT_STAGE_H
#define UTRACE_RUNTIME_SNAPSHOT_STAGE_H

#include "runtime/snapshot/ring_view.h"

struct ut_staged_lane {
    uint64_t urgency; /* The counter half a lap ago: the higher, the sooner the lane wraps. */
    uint32_t unit;
};

struct ut_stage {
    void *memory; /* Zeroed, and touched only as far as it is needed; or null. */
    size_t size;

    /* Results, within `memory`. */
    struct ut_staged_lane *lanes;
    uint32_t lane_count;
    struct ut_lane **images; /* By unit; null where a lane is still to be read from the ring. */
};

/* The memory to give it. Lanes beyond the busiest 64 MiB are left in the ring. */
size_t ut_stage_size(const struct ut_ring_view *view);

/* Copies the lanes that `is_wanted` and that can still be written. */
void ut_stage_fill(struct ut_stage *stage, const struct ut_ring_view *view,
                   bool (*is_wanted)(void *context, const struct ut_lane_info *lane), void *context);

#endif
