#include "decoder/reader/timeline/steps.h"

#include <stdlib.h>
#include <sys/param.h>

bool steps_show(const struct timeline_state *t, const struct record *record, int64_t from_ns, int64_t to_ns)
{
    return t->timeline->shows_all || selection_takes_during(t->timeline->selection, record, from_ns, to_ns);
}

static const struct record *present(const struct record *record)
{
    return record->lane ? record : NULL;
}

bool steps_visit(struct timeline_state *t, struct step *step)
{
    if (!step->event && step->record && step->record->is_track_event &&
        !(step->event = track_event_parse(t->timeline->parser, step->record)))
        return false;
    t->has_stopped = t->has_stopped || !t->visit(t->context, step);
    return !t->has_stopped;
}

bool steps_begin(struct timeline_state *t, struct slice *slice, const struct track_event *event)
{
    nesting_enter(&slice->state->nesting, slice);
    return slice->is_hidden ||
           steps_visit(t, &(struct step){STEP_BEGIN, slice->pair.begin_ns, present(&slice->pair.begin), event,
                                         .slice = slice});
}

int64_t steps_last_moment(const struct slice *slice)
{
    return MAX(slice->track->process->fault_ns, MAX(slice->pair.begin_ns, slice->state->last_ns));
}

bool steps_end(struct timeline_state *t, struct slice *slice, const struct track_event *event)
{
    if (slice->pair.end_ns == INT64_MAX)
        slice->pair.end_ns = steps_last_moment(slice);
    bool ok =
        slice->is_hidden || steps_visit(t, &(struct step){STEP_END, slice->pair.end_ns,
                                                          present(&slice->pair.end), event, .slice = slice});
    ok &= nesting_leave(&slice->state->nesting, slice);
    free(slice);
    return ok;
}

bool steps_defer(struct timeline_state *t, const struct sorted_item *item)
{
    const struct pair *pair = &item->pair;
    if (item->state &&
        !steps_show(t, pair->begin.lane ? &pair->begin : &pair->end, pair->begin_ns, pair->end_ns))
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

struct slice *steps_create_slice(struct timeline_state *t, struct track_state *state,
                                 const struct track *track, const struct record *begin, int64_t begin_ns)
{
    struct slice *slice = pair_create(sizeof *slice, begin, begin_ns);
    if (slice) {
        slice->track = track;
        slice->state = state;
        slice->is_hidden = begin && !t->is_sorting && !steps_show(t, begin, begin_ns, INT64_MAX);
    }
    return slice;
}

bool steps_end_state(struct timeline_state *t, struct track_state *state, const struct step *idle,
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
    return steps_end(t, slice, idle ? idle->event : NULL);
}

/* A state with no name is idle. */
static bool change_state(struct timeline_state *t, struct track_state *state, const struct step *step)
{
    const struct track *track = step->event->track;
    if (step->event->name.size == 0)
        return steps_end_state(t, state, step, step->time_ns);
    if ((state->state && !steps_end_state(t, state, NULL, step->time_ns)) ||
        !(state->state = steps_create_slice(t, state, track, step->record, step->time_ns)))
        return false;
    state->state->kind = SLICE_STATE;
    return steps_begin(t, state->state, NULL);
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

bool steps_record(struct timeline_state *t, const struct record *record, const struct track_event *event,
                  int64_t time_ns)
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
    return !steps_show(t, record, time_ns, time_ns) || steps_visit(t, &step);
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
            first->is_track_event ? track_event_parse(t->timeline->parser, first) : NULL;
        return (event || !first->is_track_event) && steps_record(t, first, event, item.pair.begin_ns);
    }
    struct slice *slice = malloc(sizeof *slice + first->size + item.pair.end.size);
    if (!slice)
        return false;
    *slice = (struct slice){item.pair, item.span ? SLICE_SPAN : SLICE_NESTING, item.track, item.span,
                            .state = item.state};
    slice->pair.begin.payload = memcpy(slice + 1, first->payload, first->size + item.pair.end.size);
    slice->pair.end.payload = slice->pair.begin.payload + first->size;
    if (steps_begin(t, slice, NULL) && schedule_end(t, slice))
        return true;
    free(slice);
    return false;
}

bool steps_catch_up(struct timeline_state *t, uint64_t time_ns)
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
        ok = steps_end(t, t->begun.items[place], NULL) && ARRAY_PUSH(&t->free_places, place);
    }
    return false;
}
