#include "decoder/reader/timeline/edges.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* Of slices with times of their own that wait for their end, or for their begin, on one track. */
    WAITING_MAX = 1 << 16
};

/* Takes a slice whose fate is known. */
static bool settle(struct timeline_state *t, struct slice *slice, const struct track_event *end)
{
    if (slice->pair.end_ns != INT64_MAX)
        slice->state->last_ns = MAX(slice->state->last_ns, slice->pair.end_ns);
    if (!t->is_sorting)
        return steps_end(t, slice, end);
    const bool ok = steps_defer(t, &(struct sorted_item){slice->pair, slice->track, NULL, slice->state});
    free(slice);
    return ok;
}

/* Gives up the open slices above `kept`. Nothing is known of how long one with a time of its own lasted. */
static bool cut(struct timeline_state *t, struct track_state *state, size_t kept, int64_t time_ns)
{
    bool ok = true;
    while (ok && state->open.count > kept) {
        struct slice *slice = (struct slice *)state->open.items[--state->open.count];
        slice->pair.state = PAIR_UNKNOWN;
        slice->pair.end_ns = slice->pair.begin_ns != slice->pair.begin.time_ns ? slice->pair.begin_ns
                                                                               : MAX(time_ns, state->last_ns);
        ok = settle(t, slice, NULL);
    }
    return ok;
}

/* An end with no begin closes a slice that enclosed all before it, unless slices pass between threads. */
static bool settle_lone_end(struct timeline_state *t, struct track_state *state, const struct track *track,
                            const struct record *end, int64_t end_ns)
{
    const bool encloses = (!state->beginner || state->beginner == end->lane) &&
                          state->enclosing < ENCLOSING_MAX && state->deepest < SLICE_DEPTH_MAX &&
                          end_ns == end->time_ns;
    state->enclosing += encloses;
    state->deepest += encloses;
    const int64_t begin_ns = encloses ? state->first_ns : end_ns == end->time_ns ? state->last_ns : end_ns;
    struct slice *slice = steps_create_slice(t, state, track, NULL, MIN(begin_ns, end_ns));
    if (!slice)
        return false;
    pair_close(&slice->pair, end, end_ns);
    slice->is_hidden = !t->is_sorting && !steps_show(t, end, end_ns, end_ns);
    const bool has_begun = t->is_sorting || steps_begin(t, slice, NULL);
    return settle(t, slice, NULL) && has_begun;
}

static bool pair_begin(struct timeline_state *t, struct track_state *state, const struct record *record,
                       const struct track_event *event, int64_t time_ns)
{
    /* The thread that ends these slices has lost records that this one still has. */
    const bool is_stale = state->has_own_times ? state->open.count == WAITING_MAX
                                               : state->open.count > 0 &&
                                                     pair_may_have_ended(state->open.items[0],
                                                                         &state->lost_ends, record->time_ns);
    if (is_stale &&
        !(cut(t, state, 0, record->time_ns) && (event = track_event_parse(t->timeline->parser, record))))
        return false;
    struct slice *slice = steps_create_slice(t, state, event->track, record, time_ns);
    struct pair *end = slice && state->early_ends.count > 0 ? pairs_take(&state->early_ends, -time_ns) : NULL;
    if (end) {
        pair_close(&slice->pair, &end->begin, -end->begin_ns);
        const bool ok = settle(t, slice, NULL);
        free(end);
        return ok;
    }
    if (!slice || !pairs_add(&state->open, &slice->pair)) {
        free(slice);
        return false;
    }
    state->beginner = record->lane;
    state->deepest = MAX(state->deepest, (uint32_t)state->open.count);
    state->last_ns = MAX(state->last_ns, time_ns);
    return t->is_sorting || steps_begin(t, slice, event);
}

static bool pair_end(struct timeline_state *t, struct track_state *state, const struct record *record,
                     const struct track_event *event, int64_t time_ns)
{
    struct slice *slice = (struct slice *)pairs_take(&state->open, time_ns);
    if (slice) {
        pair_close(&slice->pair, record, time_ns);
        return settle(t, slice, event);
    }
    const loss_set *losses = &t->survey.process_losses[record->lane->process->number];
    if (time_ns == record->time_ns || losses->count > 0 || state->early_ends.count == WAITING_MAX)
        return settle_lone_end(t, state, event->track, record, time_ns);
    slice = steps_create_slice(t, state, event->track, record, -time_ns);
    if (slice && pairs_add(&state->early_ends, &slice->pair))
        return true;
    free(slice);
    return false;
}

static bool is_due(const struct timeline_state *t, const struct track_state *state)
{
    return (state->has_own_times || t->is_windowed) == t->is_sorting;
}

/* A thread that is not seen to end slices on a track may leave that to any other. */
static bool may_have_ended(const struct timeline_state *t, const struct slice *slice)
{
    const struct trace_lane *lane = slice->pair.begin.lane;
    const bool is_any = !slice->state->has_ends && slice->track->kind != TRACK_THREAD;
    return pair_may_have_ended(&slice->pair, &slice->state->lost_ends, INT64_MAX) ||
           pair_may_have_ended(&slice->pair,
                               is_any ? &t->survey.process_losses[lane->process->number]
                                      : &t->survey.lane_losses[lane->number],
                               INT64_MAX);
}

bool edges_finish(struct timeline_state *t, struct track_state *state)
{
    bool ok = true;
    while (ok && state->early_ends.count > 0) {
        struct slice *end = (struct slice *)state->early_ends.items[--state->early_ends.count];
        ok = settle_lone_end(t, state, end->track, &end->pair.begin, -end->pair.begin_ns);
        free(end);
    }
    /* What lies inside a slice that is cut must end with it, unless the sorter nests them anew. */
    size_t sure = 0;
    while (sure < state->open.count && !may_have_ended(t, (struct slice *)state->open.items[sure]))
        sure++;
    while (ok && state->open.count > 0) {
        struct slice *slice = (struct slice *)state->open.items[state->open.count - 1];
        if (t->is_sorting ? may_have_ended(t, slice) : state->open.count > sure) {
            ok = cut(t, state, state->open.count - 1, steps_last_moment(slice));
        } else {
            state->open.count--;
            ok = settle(t, slice, NULL);
        }
    }
    return ok;
}

bool edges_follow_gap(struct timeline_state *t, const struct record *record)
{
    const track_state_list *states = &t->survey.by_lane[record->lane_number];
    for (size_t i = 0; i < states->count; i++) {
        struct track_state *state = states->items[i];
        size_t kept = 0;
        while (kept < state->open.count && state->open.items[kept]->begin.lane != record->lane)
            kept++;
        if (!is_due(t, state) || (kept > 0 && kept == state->open.count))
            continue;
        if (!cut(t, state, kept, t->lanes[record->lane_number].last_ns))
            return false;
        state->first_ns = 0;
    }
    return t->is_sorting || !steps_show(t, record, record->time_ns, record->time_ns) ||
           steps_visit(t, &(struct step){STEP_GAP, record->time_ns, .record = record});
}

bool edges_take(struct timeline_state *t, const struct record *record, const struct track_event *event)
{
    struct track_state *state = survey_track(&t->survey, t->timeline->tracks, event->track);
    if (!state || !is_due(t, state))
        return state != NULL;
    /* A nanosecond early, because of two begins at one time Perfetto takes the first written as outer. */
    if (state->first_ns == 0) {
        state->first_ns = state->last_ns =
            MAX(t->lanes[record->lane_number].unbroken_since_ns - 1, state->last_ns);
        state->deepest = state->enclosing = 0;
    }
    return (event->type == UT_EVENT_BEGIN ? pair_begin : pair_end)(
        t, state, record, event, state->has_own_times ? event->time_ns : record->time_ns);
}
