#include "decoder/reader/timeline/survey.h"

#include <stdlib.h>

#include "decoder/support/progress.h"
#include "schema/checksum.h"

enum {
    ANCESTORS_MAX = 80
};

static bool is_global(struct tracks *tracks, const struct track *track)
{
    for (unsigned depth = 0; track && depth < ANCESTORS_MAX; depth++, track = tracks_parent(tracks, track))
        if (track->kind == TRACK_THREAD || track->kind == TRACK_PROCESS)
            return false;
    return true;
}

struct track_state *survey_add_track(struct survey *survey, struct tracks *tracks, const struct track *track)
{
    while (survey->by_track.count <= track->number)
        if (!ARRAY_PUSH(&survey->by_track, NULL))
            return NULL;
    const struct ut_process *identity = &track->process->identity;
    const uint64_t shared[] = {ut_hash(identity->boot_id, strlen(identity->boot_id)),
                               ut_hash(identity->host, strlen(identity->host)), track->kind, track->uuid,
                               track->parent_uuid};
    const uint32_t known = table_count(&survey->states);
    struct track_state *state = is_global(tracks, track)
                                    ? table_put(&survey->states, shared, sizeof shared)
                                    : table_put(&survey->states, &track->number, sizeof track->number);
    survey->shares_tracks |= table_count(&survey->states) == known;
    return survey->by_track.items[track->number] = state;
}

struct track_state *survey_span_track(struct survey *survey, const struct span *span)
{
    const uint32_t key[] = {span->process->number, span->kind->number};
    return table_put(&survey->states, key, sizeof key);
}

static bool survey_event(struct survey *survey, struct tracks *tracks, const struct trace_lane *lane,
                         const struct track_event *event)
{
    const bool has_own_time = event->stamp == TRACK_STAMP_CONVERTED;
    survey->has_own_times |= has_own_time;
    struct track_state *state = survey_track(survey, tracks, event->track);
    if (state && event->track->is_incremental)
        state->is_partial_sum |= survey->process_losses[lane->process->number].count > 0;
    if (!state ||
        (event->type != UT_EVENT_BEGIN && event->type != UT_EVENT_END && event->type != UT_EVENT_STATE))
        return state != NULL;
    if (state->surveyed != lane) {
        state->surveyed = lane;
        state->begins = state->ends = 0;
        state->surveyed_ns = 0;
        if (!ARRAY_PUSH(&survey->by_lane[lane->number], state))
            return false;
    }
    state->has_own_times |= has_own_time;
    state->is_out_of_order |= event->time_ns < state->surveyed_ns;
    state->surveyed_ns = event->time_ns;
    ++*(event->type == UT_EVENT_BEGIN ? &state->begins : &state->ends);
    return true;
}

static bool survey_lane(struct survey *survey, struct trace *trace, struct track_event_parser *parser,
                        struct trace_lane *lane)
{
    struct merge *merge = merge_open(trace, &lane, 1);
    struct tracks *tracks = track_event_parser_tracks(parser);
    bool ok = merge != NULL;
    for (const struct record *record; ok && (record = merge_next(merge));) {
        const struct track_event *event = track_event_parse(parser, record);
        ok = event && survey_event(survey, tracks, lane, event);
    }
    merge_close(merge);
    const track_state_list *states = &survey->by_lane[lane->number];
    for (size_t i = 0; ok && i < states->count; i++) {
        struct track_state *state = states->items[i];
        state->has_ends |= state->ends > 0;
        if (state->begins == 0 || state->ends > state->begins + ENCLOSING_MAX)
            ok = losses_add(&state->lost_ends, &survey->lane_losses[lane->number]);
    }
    return ok;
}

bool survey_run(struct survey *survey, struct trace *trace, struct track_event_parser *parser)
{
    survey->states.value_size = sizeof(struct track_state);
    survey->by_lane = calloc(trace->lanes.count + 1, sizeof *survey->by_lane);
    survey->process_losses = calloc(trace->processes.count + 1, sizeof *survey->process_losses);
    survey->lane_losses = lane_losses_create(trace);
    bool ok = survey->by_lane && survey->process_losses && survey->lane_losses;
    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        const struct trace_lane *lane = trace->lanes.items[i];
        if (lane->info.object.encoding == UT_ENCODING_TRACK_EVENT)
            ok = losses_add(&survey->process_losses[lane->process->number], &survey->lane_losses[i]);
    }
    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        if (trace->lanes.items[i]->info.object.encoding != UT_ENCODING_TRACK_EVENT)
            continue;
        ok = survey_lane(survey, trace, parser, trace->lanes.items[i]);
        progress_show("pairing slices", i, trace->lanes.count);
    }
    return ok;
}

static void free_pairs(pair_stack *pairs)
{
    while (pairs->count > 0)
        free(pairs->items[--pairs->count]);
    free(pairs->items);
}

void survey_release(struct survey *survey, const struct trace *trace)
{
    for (uint32_t i = 0; i < table_count(&survey->states); i++) {
        struct track_state *state = table_value(&survey->states, i);
        free_pairs(&state->open);
        free_pairs(&state->early_ends);
        free(state->lost_ends.items);
        free(state->nesting.free_siblings.items);
        free(state->state);
    }
    for (size_t i = 0; survey->by_lane && i < trace->lanes.count; i++)
        free(survey->by_lane[i].items);
    for (size_t i = 0; survey->process_losses && i < trace->processes.count; i++)
        free(survey->process_losses[i].items);
    lane_losses_free(survey->lane_losses, trace);
    table_release(&survey->states);
    free(survey->by_track.items);
    free(survey->by_lane);
    free(survey->process_losses);
}
