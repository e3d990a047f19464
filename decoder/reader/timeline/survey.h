/* What must be known of each track before its first slice is paired. For timeline.c. */
#ifndef UTRACE_READER_TIMELINE_SURVEY_H
#define UTRACE_READER_TIMELINE_SURVEY_H

#include "decoder/reader/dumps/track_event.h"
#include "decoder/reader/timeline/slices.h"

enum {
    ENCLOSING_MAX = 64 /* More ends than this with no begin are stray ends rather than a call stack. */
};

/* The processes of a host share that of a track which belongs to none of them. */
struct track_state {
    /* From the survey. */
    bool has_own_times;
    bool is_out_of_order; /* Its edges were not recorded in the order of their times. */
    bool has_ends;
    bool is_partial_sum;
    loss_set lost_ends; /* Of the lanes that end what others begin. */
    const struct trace_lane *surveyed;
    uint64_t begins;
    uint64_t ends;
    int64_t surveyed_ns;
    /* Kept by the timeline. */
    pair_stack open;
    pair_stack early_ends; /* Each is held as a begin, at the negative of its time. */
    int64_t first_ns;      /* Of the stretch with no known loss; 0 before its first edge. */
    int64_t last_ns;
    const struct trace_lane *beginner; /* Of the newest slice. */
    uint32_t deepest;
    uint32_t enclosing;
    struct nesting nesting;
    struct slice *state;
    struct value sum;
};

typedef ARRAY_OF(struct track_state *) track_state_list;

/* Zero-initialise it. */
struct survey {
    struct table states;
    track_state_list by_track;
    track_state_list *by_lane; /* The tracks that each lane begins or ends slices on. */
    loss_set *lane_losses;
    loss_set *process_losses; /* Of all its lanes of track events. */
    bool has_own_times;
    bool shares_tracks; /* Between processes. */
};

/* False for want of memory, or after an error. */
bool survey_run(struct survey *survey, struct trace *trace, struct track_event_parser *parser);
void survey_release(struct survey *survey, const struct trace *trace);

/* Both are null for want of memory. */
struct track_state *survey_add_track(struct survey *survey, struct tracks *tracks, const struct track *track);
struct track_state *survey_span_track(struct survey *survey, const struct span *span);

static inline struct track_state *survey_track(struct survey *survey, struct tracks *tracks,
                                               const struct track *track)
{
    struct track_state *known =
        track->number < survey->by_track.count ? survey->by_track.items[track->number] : NULL;
    return known ? known : survey_add_track(survey, tracks, track);
}

#endif
