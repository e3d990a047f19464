/* Hands steps to a timeline's visitor, at once or by way of the sorter. Private to this folder. */
#ifndef UTRACE_READER_TIMELINE_STEPS_H
#define UTRACE_READER_TIMELINE_STEPS_H

#include "decoder/reader/timeline/device_clocks.h"
#include "decoder/reader/timeline/sorter.h"
#include "decoder/reader/timeline/survey.h"
#include "decoder/reader/timeline/timeline.h"

struct lane_state {
    int64_t unbroken_since_ns;
    int64_t last_ns; /* 0 before its first record. */
    bool has_device_times;
};

struct timeline_state {
    struct timeline *timeline;
    step_visitor *visit;
    void *context;
    struct survey survey;
    struct lane_state *lanes;
    bool is_windowed; /* Whether a slice is shown depends on its end, so all are sorted. */
    bool is_sorting;  /* In the earlier pass. */
    bool has_stopped; /* By the visitor. */
    struct device_clocks clocks;
    struct sorter sorter;
    uint64_t records;
    uint64_t lone_records;
    /* The sorted slices that have begun, by their ends. A key's low bits are a place in `begun`. */
    key_heap ends;
    ARRAY_OF(struct slice *) begun;
    ARRAY_OF(uint32_t) free_places;
};

/* Its records' payloads follow it. One with no `state` is a lone record, in `pair.begin`. */
struct sorted_item {
    struct pair pair;
    const struct track *track;
    const struct span_kind *span;
    struct track_state *state;
};

bool steps_show(const struct timeline_state *t, const struct record *record, int64_t from_ns, int64_t to_ns);

/* Parses the record, unless that was done. */
bool steps_visit(struct timeline_state *t, struct step *step);

bool steps_begin(struct timeline_state *t, struct slice *slice, const struct track_event *event);

int64_t steps_last_moment(const struct slice *slice);

/* Frees the slice. */
bool steps_end(struct timeline_state *t, struct slice *slice, const struct track_event *event);

/* Puts it in the sorter, if it is shown. */
bool steps_defer(struct timeline_state *t, const struct sorted_item *item);

struct slice *steps_create_slice(struct timeline_state *t, struct track_state *state,
                                 const struct track *track, const struct record *begin, int64_t begin_ns);

bool steps_end_state(struct timeline_state *t, struct track_state *state, const struct step *idle,
                     int64_t time_ns);

bool steps_record(struct timeline_state *t, const struct record *record, const struct track_event *event,
                  int64_t time_ns);

/* Visits what the sorter holds before that time. */
bool steps_catch_up(struct timeline_state *t, uint64_t time_ns);

#endif
