/*
 * Keeps slices nested rightly where records are missing. Perfetto pairs an end with the newest open begin of
 * its track, whatever was lost between them, so this supplies marked begins and ends for the lost ones.
 *
 * It needs two passes over the same events: a survey, then the export. All times are the timeline's.
 */
#ifndef UTRACE_EXPORT_PERFETTO_NESTING_H
#define UTRACE_EXPORT_PERFETTO_NESTING_H

#include "decoder/export/perfetto/rows.h"

/* Set `packets` and zero the rest. Functions that return bool are false for want of memory. */
struct nesting {
    struct packets *packets;
    ARRAY_OF(struct lane_history) lanes;
    ARRAY_OF(struct slice_stack) stacks; /* By row. */
    uint64_t too_deep;                   /* Slices left out. */
};

bool nesting_start(struct nesting *nesting, const struct trace *trace);
void nesting_release(struct nesting *nesting);

/* `recorded_ns` is the record's time, which an event's own timestamp does not change. */
bool nesting_survey(struct nesting *nesting, const struct record *record, int64_t recorded_ns,
                    const struct track_event *event, const struct row *row);

/* Call for each record before its event. If records are missing before it, ends what its lane left open. */
void nesting_follow_lane(struct nesting *nesting, const struct record *record, int64_t recorded_ns);

/* Call before writing a begin or an end on a described row. False if it must be left out. */
bool nesting_begin(struct nesting *nesting, const struct record *record, const struct row *row,
                   int64_t time_ns);
bool nesting_end(struct nesting *nesting, const struct record *record, const struct row *row,
                 int64_t time_ns);

/* Ends the slice that stands for the row's last state, if there is one. */
void nesting_end_state(struct nesting *nesting, const struct row *row, int64_t time_ns);

#endif
