/* Turns the fields that hold a device's time into Unix time, by the pairs that UtraceClockSync has recorded.
 */
#ifndef UTRACE_READER_TIMELINE_DEVICE_CLOCKS_H
#define UTRACE_READER_TIMELINE_DEVICE_CLOCKS_H

#include "decoder/reader/query/record_view.h"

enum {
    CACHED_CLOCKS = 16
};

/* Set `trace`, and zero the rest. */
struct device_clocks {
    const struct trace *trace;
    struct record_types types;
    struct table clocks; /* By process and name. */
    struct clock_use {
        const struct ut_layout *layout;
        const struct trace_process *process;
        const struct column *column; /* Null if the layout has no such field. */
        struct device_clock *clock;
    } cache[CACHED_CLOCKS];
    struct record_view view;
};

void device_clocks_release(struct device_clocks *clocks);

bool layout_has_device_time(const struct ut_layout *layout);

/*
 * By the record's first field that has a clock. Gives `record->time_ns` if there is none, or if it cannot be
 * converted; of that it warns once.
 */
int64_t device_time(struct device_clocks *clocks, const struct record *record);

#endif
