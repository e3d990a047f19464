/*
 * The records of a trace in the order in which things happened, with begins and ends paired into nested
 * slices. A record that carries a time of its own stands at that time.
 */
#ifndef UTRACE_READER_TIMELINE_TIMELINE_H
#define UTRACE_READER_TIMELINE_TIMELINE_H

#include "decoder/reader/query/record_view.h"
#include "decoder/reader/query/selection.h"
#include "decoder/reader/timeline/slices.h"

/* Follows the name of a counter whose step `is_partial_sum`. */
#define PARTIAL_SUM_SUFFIX " (partial sum)"

enum step_kind {
    STEP_RECORD, /* It neither begins nor ends a slice. */
    /* Each slice has both steps, even if a record is absent or it stayed open. Inner slices end first. */
    STEP_BEGIN,
    STEP_END,
    STEP_GAP, /* The lane lacks `record->missed` slots between two that it has. */
};

struct step {
    enum step_kind kind;
    int64_t time_ns;                 /* Unix time. It goes back only for an edge whose record is lost. */
    const struct record *record;     /* Null for such an edge. */
    const struct track_event *event; /* The record parsed, or null. */
    struct slice *slice;
    struct value counter; /* A counter's value: for one given as increments, their sum so far. */
    bool is_partial_sum;  /* Increments may be lost. */
};

/* False stops the timeline. Parsing another record spoils `event`. */
typedef bool step_visitor(void *context, const struct step *step);

struct timeline {
    struct trace *trace;
    struct track_event_parser *parser;
    struct tracks *tracks;
    struct selection *selection;
    struct record_types types;
    struct record_view view;
    /* Set these before it runs, if need be. */
    struct spans *spans;  /* Also give these as slices. The timeline frees them. */
    bool shows_all;       /* The visitor asks the selection itself. */
    bool needs_one_order; /* Else it may give one process after the other, which is quicker. */
    /* Slices whose own times are in order stand where they were recorded, around the records made in them. */
    bool trusts_call_order;
    const void *by_lane; /* The visitor's array for merge_prefetch, and the size of its items. */
    size_t by_lane_size;

    struct timeline_state *state; /* Private. */
};

/* The filter chooses what is shown; pairing sees every record. Null after an error. */
struct timeline *timeline_open(struct trace *trace, const struct filter *filter);
void timeline_close(struct timeline *timeline);

/* It can run again. False after an error, which has been reported, or if the visitor is. */
bool timeline_run(struct timeline *timeline, step_visitor *visit, void *context);

/* For the visitor: the newest slice that is open on the track, or null. */
const struct slice *timeline_innermost(const struct timeline *timeline, const struct track *track);

/* Opens `view` on the record, with `event` if it is parsed. Gives its type, or null for want of memory. */
const struct record_type *timeline_view(struct timeline *timeline, const struct record *record,
                                        const struct track_event *event);

#endif
