/* Writes track events as the tracing_mark_write lines from which viewers draw slices and counters. */
#ifndef UTRACE_EXPORT_FTRACE_MARKERS_H
#define UTRACE_EXPORT_FTRACE_MARKERS_H

#include "decoder/export/ftrace/lines.h"
#include "decoder/reader/timeline/timeline.h"

/* Set the first two members, and zero the rest. */
struct markers {
    struct ftrace_lines *lines;
    struct timeline *timeline;
    uint64_t cookies;
    uint64_t unknown_ends;
    ARRAY_OF(const char *) labels; /* Of counters, by track number. */
    struct table namesakes;        /* How many counters of a process have each name. */
    struct table taken_labels;
};

/* False for want of memory. */
bool markers_write(struct markers *markers, const struct step *step, const struct ftrace_origin *origin);
void markers_release(struct markers *markers);

#endif
