/*
 * Track events with a timestamp of their own, such as a device's, are recorded out of order. This sorts them
 * in bounded memory: each few megabytes become one sorted stream in a temporary store.
 */
#ifndef UTRACE_EXPORT_FTRACE_OWN_TIME_EVENTS_H
#define UTRACE_EXPORT_FTRACE_OWN_TIME_EVENTS_H

#include "decoder/export/ftrace/markers.h"
#include "decoder/export/ftrace/streams.h"

struct stamped_key {
    uint64_t time_ns;
    size_t offset;
};

/* Set the first three members, and zero the rest. */
struct stamped {
    struct ftrace_job *job;
    struct stores *stores;
    struct markers *markers;
    ARRAY_OF(uint8_t) pending; /* Markers, each followed by its name. */
    ARRAY_OF(struct stamped_key) keys;
    ARRAY_OF(struct stamped_run *) runs;
};

/* Both are false after an error. Flush after the last marker: that adds its stream to the job. */
bool stamped_add(struct stamped *stamped, const struct marker *marker, const char *name);
bool stamped_flush(struct stamped *stamped);

void stamped_release(struct stamped *stamped);

#endif
