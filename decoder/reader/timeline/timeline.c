/*
 * Edges are paired in the order of recording. Most slices can be delivered as they are paired. Where that
 * order is not the order of time, an earlier pass pairs them and puts them in a sorter, from which they are
 * merged in.
 */
#include "decoder/reader/timeline/timeline.h"

#include <stdlib.h>

#include "decoder/reader/timeline/edges.h"
#include "decoder/support/progress.h"

enum {
    PROGRESS_INTERVAL = 1 << 14,
};

static bool take_record(struct timeline_state *t, const struct record *record)
{
    struct lane_state *lane = &t->lanes[record->lane_number];
    if ((!t->is_sorting && t->sorter.keys.count + t->ends.count > 0 &&
         !steps_catch_up(t, (uint64_t)record->time_ns + 1)) ||
        (record->missed > 0 && lane->last_ns != 0 && !edges_follow_gap(t, record)))
        return false;
    if (record->missed > 0 || lane->last_ns == 0)
        lane->unbroken_since_ns = record->time_ns;
    /* A kept record may stand long before the rest of its lane. */
    if (!record->is_kept || lane->last_ns != 0)
        lane->last_ns = record->time_ns;

    const struct track_event *event = NULL;
    if (record->is_track_event && !(event = track_event_parse(t->timeline->parser, record)))
        return false;
    if (event && (event->type == UT_EVENT_BEGIN || event->type == UT_EVENT_END))
        return edges_take(t, record, event);
    const int64_t time_ns = event                    ? event->time_ns
                            : lane->has_device_times ? device_time(&t->clocks, record)
                                                     : record->time_ns;
    const bool has_own_time = event ? event->stamp == TRACK_STAMP_CONVERTED : time_ns != record->time_ns;
    if (has_own_time != t->is_sorting)
        return true;
    return t->is_sorting
               ? steps_defer(t, &(struct sorted_item){.pair = {.begin_ns = time_ns, .begin = *record}})
               : steps_record(t, record, event, time_ns);
}

static bool has_device_times(const struct trace_lane *lane)
{
    for (size_t type = 0; type < UT_BUFFER_TYPES; type++)
        if (layout_has_device_time(lane->layouts[type]))
            return true;
    for (size_t i = 0; i < lane->process->kinds.count; i++)
        if (layout_has_device_time(lane->process->kinds.items[i].layout))
            return true;
    return false;
}

static bool run_pass(struct timeline_state *t, struct trace_lane *const *all, size_t count)
{
    ARRAY_OF(struct trace_lane *) lanes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct lane_state *lane = &t->lanes[all[i]->number];
        *lane = (struct lane_state){.has_device_times =
                                        !t->timeline->trusts_call_order && has_device_times(all[i])};
        const bool is_of_events = all[i]->info.object.encoding == UT_ENCODING_TRACK_EVENT;
        if (!t->is_sorting ||
            (is_of_events ? t->survey.has_own_times || t->is_windowed : lane->has_device_times))
            ok = ARRAY_PUSH(&lanes, all[i]);
    }
    struct merge *merge =
        ok && lanes.count > 0 ? merge_open(t->timeline->trace, lanes.items, lanes.count) : NULL;
    ok = ok && (merge || lanes.count == 0);
    merge_prefetch(merge, t->lanes, sizeof *t->lanes);
    merge_prefetch(merge, t->timeline->by_lane, t->timeline->by_lane_size);
    selection_prefetch(t->timeline->selection, merge);
    for (const struct record *record; ok && merge && (record = merge_next(merge));) {
        ok = take_record(t, record);
        if (++t->records % PROGRESS_INTERVAL == 0)
            progress_show("reading records", t->records, 0);
    }
    merge_close(merge);
    free(lanes.items);
    ok = ok && (t->is_sorting || steps_catch_up(t, UINT64_MAX));
    for (size_t i = 0; i < count; i++) {
        const track_state_list *states = &t->survey.by_lane[all[i]->number];
        for (size_t j = 0; ok && j < states->count; j++)
            ok = edges_finish(t, states->items[j]) &&
                 (!states->items[j]->state || steps_end_state(t, states->items[j], NULL, INT64_MAX));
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
    return item.track && item.state && steps_defer(t, &item);
}

static bool run_processes(struct timeline_state *t, struct trace_process *const *processes, size_t count)
{
    const struct trace *trace = t->timeline->trace;
    struct trace_lane *const *lanes = count == 1 ? processes[0]->lanes.items : trace->lanes.items;
    const size_t lane_count = count == 1 ? processes[0]->lanes.count : trace->lanes.count;
    t->sorter = (struct sorter){.diag = trace->diag};
    t->is_sorting = true;
    bool ok = run_pass(t, lanes, lane_count);
    for (size_t i = 0; ok && t->timeline->spans && i < count; i++)
        ok = spans_read(t->timeline->spans, processes[i], sort_span, t);
    t->is_sorting = false;
    ok = ok && sorter_finish(&t->sorter) && run_pass(t, lanes, lane_count);
    sorter_release(&t->sorter);
    return ok;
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
                               .clocks.trace = trace};
    timeline->state = &t;
    bool ok = t.lanes && survey_run(&t.survey, trace, timeline->parser);
    for (uint32_t i = 0; timeline->trusts_call_order && i < table_count(&t.survey.states); i++) {
        struct track_state *state = table_value(&t.survey.states, i);
        state->has_own_times &= state->is_out_of_order;
    }
    const size_t together = timeline->needs_one_order || t.survey.shares_tracks ? trace->processes.count : 1;
    for (size_t i = 0; ok && i < trace->processes.count; i += together)
        ok = run_processes(&t, trace->processes.items + i, together);
    progress_clear();
    if (!ok && !t.has_stopped && trace->diag->errors == errors)
        diag_no_memory(trace->diag);

    for (size_t i = 0; i < t.ends.count; i++)
        free(t.begun.items[(uint32_t)t.ends.items[i]]);
    free(t.ends.items);
    free(t.begun.items);
    free(t.free_places.items);
    free(t.lanes);
    device_clocks_release(&t.clocks);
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
    if (!event && record->is_track_event && !(event = track_event_parse(timeline->parser, record)))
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
    if ((timeline->selection = selection_open(trace, filter))) {
        timeline->parser = selection_parser(timeline->selection);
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
    free(timeline);
}
