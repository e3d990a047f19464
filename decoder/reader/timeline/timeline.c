/*
 * Edges are paired in the order of recording. Most slices can be delivered as they are paired. Where that
 * order is not the order of time, an earlier pass pairs them and puts them in a sorter, from which they are
 * merged in.
 */
#include "decoder/reader/timeline/timeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/timeline/sorter.h"
#include "decoder/reader/timeline/survey.h"
#include "decoder/support/progress.h"

enum {
    PROGRESS_INTERVAL = 1 << 14,
    /* Of slices with times of their own that wait for their end, or for their begin, on one track. */
    WAITING_MAX = 1 << 16,
};

struct lane_state {
    int64_t unbroken_since_ns;
    int64_t last_ns; /* 0 before its first record. */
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
    struct sorter sorter;
    uint64_t lone_records;
    /* The sorted slices that have begun, by their ends. A key's low bits are a place in `begun`. */
    merge_heap ends;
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

static bool is_shown(const struct timeline_state *t, const struct record *record, int64_t from_ns,
                     int64_t to_ns)
{
    return t->timeline->shows_all || selection_takes_during(t->timeline->selection, record, from_ns, to_ns);
}

static const struct record *present(const struct record *record)
{
    return record->lane ? record : NULL;
}

/* Parses the record, unless that was done. */
static bool visit(struct timeline_state *t, struct step *step)
{
    if (!step->event && step->record && record_is_track_event(step->record) &&
        !(step->event = track_event_parse(t->timeline->parser, step->record)))
        return false;
    t->has_stopped = t->has_stopped || !t->visit(t->context, step);
    return !t->has_stopped;
}

static bool visit_begin(struct timeline_state *t, struct slice *slice, const struct track_event *event)
{
    nesting_enter(&slice->state->nesting, slice);
    return slice->is_hidden || visit(t, &(struct step){STEP_BEGIN, slice->pair.begin_ns,
                                                       present(&slice->pair.begin), event, .slice = slice});
}

static int64_t last_moment(const struct slice *slice)
{
    return MAX(slice->track->process->fault_ns, MAX(slice->pair.begin_ns, slice->state->last_ns));
}

/* Frees the slice. */
static bool visit_end(struct timeline_state *t, struct slice *slice, const struct track_event *event)
{
    if (slice->pair.end_ns == INT64_MAX)
        slice->pair.end_ns = last_moment(slice);
    bool ok = slice->is_hidden || visit(t, &(struct step){STEP_END, slice->pair.end_ns,
                                                          present(&slice->pair.end), event, .slice = slice});
    ok &= nesting_leave(&slice->state->nesting, slice);
    free(slice);
    return ok;
}

static bool sort(struct timeline_state *t, const struct sorted_item *item)
{
    const struct pair *pair = &item->pair;
    if (item->state &&
        !is_shown(t, pair->begin.lane ? &pair->begin : &pair->end, pair->begin_ns, pair->end_ns))
        return true;
    /* At one time: the longer slice first, and then lone records as they were recorded. */
    const uint64_t half = SORTER_RANK_MAX / 2;
    const uint64_t rank =
        item->state ? half - MIN((uint64_t)(pair->end_ns - pair->begin_ns), half) : half + ++t->lone_records;
    uint8_t *to = sorter_add(&t->sorter, pair->begin_ns, rank,
                             (uint32_t)sizeof *item + pair->begin.size + pair->end.size);
    if (to)
        to = mempcpy(to, item, sizeof *item);
    if (to && pair->begin.lane)
        to = mempcpy(to, pair->begin.payload, pair->begin.size);
    if (to && pair->end.lane)
        memcpy(to, pair->end.payload, pair->end.size);
    return to != NULL;
}

static struct slice *create_slice(struct timeline_state *t, struct track_state *state,
                                  const struct track *track, const struct record *begin, int64_t begin_ns)
{
    struct slice *slice = pair_create(sizeof *slice, begin, begin_ns);
    if (slice) {
        slice->track = track;
        slice->state = state;
        slice->is_hidden = begin && !t->is_sorting && !is_shown(t, begin, begin_ns, INT64_MAX);
    }
    return slice;
}

/* Takes a slice whose fate is known. */
static bool settle(struct timeline_state *t, struct slice *slice, const struct track_event *end)
{
    if (slice->pair.end_ns != INT64_MAX)
        slice->state->last_ns = MAX(slice->state->last_ns, slice->pair.end_ns);
    if (!t->is_sorting)
        return visit_end(t, slice, end);
    const bool ok = sort(t, &(struct sorted_item){slice->pair, slice->track, NULL, slice->state});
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
    struct slice *slice = create_slice(t, state, track, NULL, MIN(begin_ns, end_ns));
    if (!slice)
        return false;
    pair_close(&slice->pair, end, end_ns);
    slice->is_hidden = !t->is_sorting && !is_shown(t, end, end_ns, end_ns);
    const bool has_begun = t->is_sorting || visit_begin(t, slice, NULL);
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
    struct slice *slice = create_slice(t, state, event->track, record, time_ns);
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
    return t->is_sorting || visit_begin(t, slice, event);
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
    slice = create_slice(t, state, event->track, record, -time_ns);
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

static bool finish_track(struct timeline_state *t, struct track_state *state)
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
            ok = cut(t, state, state->open.count - 1, last_moment(slice));
        } else {
            state->open.count--;
            ok = settle(t, slice, NULL);
        }
    }
    return ok;
}

static bool end_state(struct timeline_state *t, struct track_state *state, const struct step *idle,
                      int64_t time_ns)
{
    struct slice *slice = state->state;
    state->state = NULL;
    slice->pair.state = pair_may_have_ended(&slice->pair, &state->lost_ends, time_ns) ? PAIR_UNKNOWN
                        : time_ns != INT64_MAX                                        ? PAIR_CLOSED
                                                                                      : PAIR_OPEN;
    slice->pair.end_ns = time_ns;
    if (idle)
        slice->pair.end = *idle->record;
    return visit_end(t, slice, idle ? idle->event : NULL);
}

/* A state with no name is idle. */
static bool change_state(struct timeline_state *t, struct track_state *state, const struct step *step)
{
    const struct track *track = step->event->track;
    if (step->event->name.size == 0)
        return end_state(t, state, step, step->time_ns);
    if ((state->state && !end_state(t, state, NULL, step->time_ns)) ||
        !(state->state = create_slice(t, state, track, step->record, step->time_ns)))
        return false;
    state->state->kind = SLICE_STATE;
    return visit_begin(t, state->state, NULL);
}

static void add_increment(struct track_state *state, struct step *step)
{
    const struct value *more = &step->event->value;
    if (state->sum.type == VALUE_DOUBLE || more->type == VALUE_DOUBLE)
        state->sum = (struct value){VALUE_DOUBLE,
                                    .as_double = (double)(value_number(&state->sum) + value_number(more))};
    else
        state->sum = value_from_bits(VALUE_INT, state->sum.as_uint + more->as_uint);
    step->counter = state->sum;
    step->is_partial_sum = state->is_partial_sum;
}

static bool visit_record(struct timeline_state *t, const struct record *record,
                         const struct track_event *event, int64_t time_ns)
{
    struct step step = {STEP_RECORD, time_ns, record, .event = event};
    if (event && (event->type == UT_EVENT_STATE || event->type == UT_EVENT_COUNTER)) {
        struct track_state *state = survey_track(&t->survey, t->timeline->tracks, event->track);
        if (!state)
            return false;
        if (event->type == UT_EVENT_STATE && (state->state || event->name.size > 0))
            return change_state(t, state, &step);
        step.counter = event->value;
        if (event->track->is_incremental && event->value.type != VALUE_NONE)
            add_increment(state, &step);
    }
    return !is_shown(t, record, time_ns, time_ns) || visit(t, &step);
}

static bool schedule_end(struct timeline_state *t, struct slice *slice)
{
    const size_t place =
        t->free_places.count > 0 ? t->free_places.items[--t->free_places.count] : t->begun.count;
    if ((place == t->begun.count && !ARRAY_PUSH(&t->begun, NULL)) ||
        !heap_push(&t->ends, heap_key((uint64_t)slice->pair.end_ns, (size_t)~slice->depth << 32 | place)))
        return false;
    t->begun.items[place] = slice;
    return true;
}

static bool visit_sorted_item(struct timeline_state *t)
{
    struct sorted_item item;
    const uint8_t *bytes = sorter_take(&t->sorter);
    if (!bytes)
        return false;
    memcpy(&item, bytes, sizeof item);
    struct record *first = &item.pair.begin;
    first->payload = bytes + sizeof item;
    if (!item.state) {
        const struct track_event *event =
            record_is_track_event(first) ? track_event_parse(t->timeline->parser, first) : NULL;
        return (event || !record_is_track_event(first)) && visit_record(t, first, event, item.pair.begin_ns);
    }
    struct slice *slice = malloc(sizeof *slice + first->size + item.pair.end.size);
    if (!slice)
        return false;
    *slice = (struct slice){item.pair, item.span ? SLICE_SPAN : SLICE_NESTING, item.track, item.span,
                            .state = item.state};
    slice->pair.begin.payload = memcpy(slice + 1, first->payload, first->size + item.pair.end.size);
    slice->pair.end.payload = slice->pair.begin.payload + first->size;
    if (visit_begin(t, slice, NULL) && schedule_end(t, slice))
        return true;
    free(slice);
    return false;
}

/* Visits what the sorter holds before that time. */
static bool catch_up(struct timeline_state *t, uint64_t time_ns)
{
    for (bool ok = true; ok;) {
        const uint64_t next_ns = t->sorter.keys.count > 0 ? (uint64_t)sorter_time(&t->sorter) : UINT64_MAX;
        const uint64_t end_ns = t->ends.count > 0 ? (uint64_t)(t->ends.items[0] >> 64) : UINT64_MAX;
        if (MIN(next_ns, end_ns) >= time_ns)
            return true;
        if (next_ns < end_ns) {
            ok = visit_sorted_item(t);
            continue;
        }
        const uint32_t place = (uint32_t)heap_first(&t->ends);
        heap_drop_first(&t->ends);
        ok = visit_end(t, t->begun.items[place], NULL) && ARRAY_PUSH(&t->free_places, place);
    }
    return false;
}

/* Where records are missing, so may be the ends of what the lane left open. */
static bool follow_gap(struct timeline_state *t, const struct record *record)
{
    const track_state_list *states = &t->survey.by_lane[record->lane->number];
    for (size_t i = 0; i < states->count; i++) {
        struct track_state *state = states->items[i];
        size_t kept = 0;
        while (kept < state->open.count && state->open.items[kept]->begin.lane != record->lane)
            kept++;
        if (!is_due(t, state) || (kept > 0 && kept == state->open.count))
            continue;
        if (!cut(t, state, kept, t->lanes[record->lane->number].last_ns))
            return false;
        state->first_ns = 0;
    }
    return t->is_sorting || !is_shown(t, record, record->time_ns, record->time_ns) ||
           visit(t, &(struct step){STEP_GAP, record->time_ns, .record = record});
}

static bool take_record(struct timeline_state *t, const struct record *record)
{
    struct lane_state *lane = &t->lanes[record->lane->number];
    if ((!t->is_sorting && !catch_up(t, (uint64_t)record->time_ns + 1)) ||
        (record->missed > 0 && lane->last_ns != 0 && !follow_gap(t, record)))
        return false;
    if (record->missed > 0 || lane->last_ns == 0)
        lane->unbroken_since_ns = record->time_ns;
    lane->last_ns = record->time_ns;

    const struct track_event *event = NULL;
    if (record_is_track_event(record) && !(event = track_event_parse(t->timeline->parser, record)))
        return false;
    if (event && (event->type == UT_EVENT_BEGIN || event->type == UT_EVENT_END)) {
        struct track_state *state = survey_track(&t->survey, t->timeline->tracks, event->track);
        if (!state || !is_due(t, state))
            return state != NULL;
        /* A nanosecond early, because of two begins at one time Perfetto takes the first written as outer. */
        if (state->first_ns == 0) {
            state->first_ns = state->last_ns = MAX(lane->unbroken_since_ns - 1, state->last_ns);
            state->deepest = state->enclosing = 0;
        }
        return (event->type == UT_EVENT_BEGIN ? pair_begin : pair_end)(
            t, state, record, event, state->has_own_times ? event->time_ns : record->time_ns);
    }
    const int64_t time_ns = event ? event->time_ns : record->time_ns;
    const bool has_own_time = event && event->stamp == TRACK_STAMP_CONVERTED;
    if (has_own_time != t->is_sorting)
        return true;
    return t->is_sorting ? sort(t, &(struct sorted_item){.pair = {.begin_ns = time_ns, .begin = *record}})
                         : visit_record(t, record, event, time_ns);
}

static bool run_pass(struct timeline_state *t)
{
    struct trace *trace = t->timeline->trace;
    ARRAY_OF(struct trace_lane *) lanes = {0};
    bool ok = true;
    uint64_t slots = 0;
    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        struct trace_lane *lane = trace->lanes.items[i];
        t->lanes[i] = (struct lane_state){0};
        const bool is_of_events = lane->info.object.encoding == UT_ENCODING_TRACK_EVENT;
        if (t->is_sorting && !(is_of_events && (t->survey.has_own_times || t->is_windowed)))
            continue;
        slots += lane->counts.kept;
        ok = ARRAY_PUSH(&lanes, lane);
    }
    struct merge *merge = ok ? merge_open(trace, lanes.items, lanes.count) : NULL;
    const struct record *record;
    for (uint64_t done = 1; ok && merge && (record = merge_next(merge)); done++) {
        ok = take_record(t, record);
        if (done % PROGRESS_INTERVAL == 0)
            progress_show(t->is_sorting ? "sorting" : "reading records", done, slots);
    }
    ok = ok && merge && (t->is_sorting || catch_up(t, UINT64_MAX));
    merge_close(merge);
    free(lanes.items);
    for (uint32_t i = 0; ok && i < table_count(&t->survey.states); i++) {
        struct track_state *state = table_value(&t->survey.states, i);
        ok = finish_track(t, state) && (!state->state || end_state(t, state, NULL, INT64_MAX));
    }
    return ok;
}

static bool sort_span(void *context, const struct span *span)
{
    struct timeline_state *t = context;
    struct sorted_item item = {span->pair, tracks_process(t->timeline->tracks, span->process), span->kind,
                               survey_span_track(&t->survey, span)};
    if (item.pair.state == PAIR_UNKNOWN) {
        item.pair.end_ns = item.pair.begin_ns;
        item.pair.end = (struct record){0};
    }
    return item.track && item.state && sort(t, &item);
}

bool timeline_run(struct timeline *timeline, step_visitor *visitor, void *context)
{
    struct trace *trace = timeline->trace;
    const uint64_t errors = trace->diag->errors;
    struct timeline_state t = {.timeline = timeline,
                               .visit = visitor,
                               .context = context,
                               .lanes = calloc(trace->lanes.count + 1, sizeof *t.lanes),
                               .is_windowed =
                                   !timeline->shows_all && selection_is_windowed(timeline->selection),
                               .is_sorting = true,
                               .sorter.diag = trace->diag};
    timeline->state = &t;
    bool ok = t.lanes && survey_run(&t.survey, trace, timeline->parser);
    for (uint32_t i = 0; timeline->trusts_call_order && i < table_count(&t.survey.states); i++) {
        struct track_state *state = table_value(&t.survey.states, i);
        state->has_own_times &= state->is_out_of_order;
    }
    ok = ok && run_pass(&t);
    for (size_t i = 0; ok && timeline->spans && i < trace->processes.count; i++)
        ok = spans_read(timeline->spans, trace->processes.items[i], sort_span, &t);
    t.is_sorting = false;
    ok = ok && sorter_finish(&t.sorter) && run_pass(&t);
    progress_clear();
    if (!ok && !t.has_stopped && trace->diag->errors == errors)
        diag_no_memory(trace->diag);

    for (size_t i = 0; i < t.ends.count; i++)
        free(t.begun.items[(uint32_t)t.ends.items[i]]);
    free(t.ends.items);
    free(t.begun.items);
    free(t.free_places.items);
    free(t.lanes);
    sorter_release(&t.sorter);
    survey_release(&t.survey, trace);
    timeline->state = NULL;
    return ok;
}

const struct slice *timeline_innermost(const struct timeline *timeline, const struct track *track)
{
    struct timeline_state *t = timeline->state;
    const struct track_state *state = survey_track(&t->survey, t->timeline->tracks, track);
    return state ? state->nesting.newest : NULL;
}

const struct record_type *timeline_view(struct timeline *timeline, const struct record *record,
                                        const struct track_event *event)
{
    if (!event && record_is_track_event(record) && !(event = track_event_parse(timeline->parser, record)))
        return NULL;
    record_view_open(&timeline->view, record, event);
    return record_type_of(&timeline->types, record);
}

struct timeline *timeline_open(struct trace *trace, const struct filter *filter)
{
    struct timeline *timeline = calloc(1, sizeof *timeline);
    if (!timeline) {
        diag_no_memory(trace->diag);
        return NULL;
    }
    timeline->trace = trace;
    timeline->types.as_shown = true;
    if ((timeline->parser = track_event_parser_create(trace->diag)) &&
        (timeline->selection = selection_create(trace, filter, timeline->parser)) &&
        selection_bind(timeline->selection)) {
        timeline->tracks = track_event_parser_tracks(timeline->parser);
        return timeline;
    }
    timeline_close(timeline);
    return NULL;
}

void timeline_close(struct timeline *timeline)
{
    if (!timeline)
        return;
    spans_free(timeline->spans);
    record_types_release(&timeline->types);
    selection_free(timeline->selection);
    track_event_parser_free(timeline->parser);
    free(timeline);
}
