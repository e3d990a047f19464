/* Writes track events as the tracing_mark_write lines from which viewers draw slices and counters. */
#ifndef UTRACE_EXPORT_FTRACE_MARKERS_H
#define UTRACE_EXPORT_FTRACE_MARKERS_H

#include "decoder/export/ftrace/origins.h"
#include "decoder/reader/dumps/track_event.h"

/* What ftrace text can say of a track event. Its name, recorded text of `name_size` bytes, is kept apart. */
struct marker {
    uint64_t time_ns;
    const struct trace_lane *lane;
    const struct track *track;
    union {
        int64_t as_int;
        double as_double;
    } value;
    uint32_t tid;
    uint32_t name_size;
    enum ut_event_type type;
    enum track_value_type value_type;
};

struct marker marker_of(const struct record *record, const struct track_event *event, uint64_t time_ns);

struct markers;

/* Here and below, null or false is for want of memory, which the caller reports. */
struct markers *markers_create(struct origins *origins, const struct trace *trace, struct tracks *tracks);
void markers_free(struct markers *markers);

/* Announces each counter before any is written, so that those of one name can be told apart. */
bool markers_expect_counter(struct markers *markers, const struct track *track);

/* In the order of time. */
bool markers_write(struct markers *markers, const struct marker *marker, const char *name);

/* Records of the lane are missing here. Ends the slices that it began, since their own ends may be lost. */
void markers_note_gap(struct markers *markers, const struct trace_lane *lane, uint32_t tid, uint64_t time_ns);

#endif
