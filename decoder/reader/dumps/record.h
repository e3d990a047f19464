/* One record of a trace. */
#ifndef UTRACE_READER_DUMPS_RECORD_H
#define UTRACE_READER_DUMPS_RECORD_H

#include "decoder/reader/dumps/trace.h"

struct record {
    const struct trace_lane *lane;
    int64_t time_ns; /* Unix time. Neither time ever goes back within a lane. */
    int64_t boot_ns; /* CLOCK_BOOTTIME of the record's host. */
    uint64_t counter;
    uint64_t sequence;
    uint64_t missed; /* Slots of this lane that are absent just before it: overwritten, torn or damaged. */
    uint64_t caller; /* A return address, or the key of a kind. */
    const struct trace_kind *kind;  /* Null unless it was described at run time. */
    const struct ut_layout *layout; /* Or null. ut_layout_reading says which offsets apply. */
    uint32_t lane_number; /* This and is_track_event repeat the lane's, which is seldom in the cache. */
    uint32_t tid;
    uint8_t buffer_type;
    bool is_track_event;
    bool is_kept;           /* By UtraceKeep, and not released. */
    uint32_t length;        /* As submitted. The record was cut if this exceeds `size`. */
    uint32_t size;          /* Of `payload`. */
    const uint8_t *payload; /* Unaligned. Records that span slots are joined. */
};

#endif
