/*
 * One pass over a process's records, with a table of the spans that wait for an end. Lanes wrap at different
 * rates, so a span with no end is open only if no lane that could hold its end has lost anything since it
 * began.
 */
#include "decoder/reader/timeline/spans.h"

#include <stdlib.h>

#include "decoder/reader/timeline/span_kinds.h"
#include "decoder/reader/timeline/waiting_spans.h"
#include "schema/checksum.h"

enum {
    FIRST_BUCKET_BITS = 6,
    CACHED_LAYOUTS = 16,
    SAMPLED_KEY_BITS = 12,
    /* Of spans in doubt, and of ends that wait for a begin. Past it they are taken as they seem. */
    HELD_MAX = 1 << 16,
    /* How much later than its end another thread may record a begin. */
    LATE_BEGIN_NS = 1000 * 1000 * 1000,
    CLOCK_ERROR_NS = 20 * 1000, /* Between the time of a record and that of a dump. */
};

/* A kind in the process that is being read. */
struct kind_state {
    loss_set lost_begins;
    loss_set lost_ends;
    bool may_end; /* Some lane has the struct. */
    bool reuses_keys;
    uint64_t *sampled_keys; /* The first to fall on each place, plus one. */
};

struct spans {
    struct trace *trace;
    uint64_t damages;
    struct span_kinds kinds;
    loss_set *lane_losses;
    struct {
        const struct ut_layout *layout;
        const span_part_list *parts;
    } cache[CACHED_LAYOUTS];
    const struct record *record; /* The one that is being taken. */
    struct record_view view;
    struct device_clocks clocks;

    const struct trace_process *process;
    span_visitor *visit;
    void *context;
    bool has_stopped; /* By the visitor. */
    bool *holds;
    struct kind_state *states;
    struct waiting_table waiting;
    struct waiting *superseded; /* Their keys have begun anew. */
    ARRAY_OF(struct span *) in_doubt;
};

struct spans *spans_create(struct trace *trace, bool is_strict)
{
    struct spans *spans = calloc(1, sizeof *spans);
    if (spans && span_kinds_gather(&spans->kinds, trace, is_strict)) {
        spans->clocks.trace = spans->trace = trace;
        spans->damages = trace->diag->damages;
        spans->holds = calloc(spans->kinds.fit.count + 1, sizeof *spans->holds);
        spans->states = calloc(spans->kinds.fit.count + 1, sizeof *spans->states);
        if (spans->holds && spans->states &&
            (spans->kinds.fit.count == 0 || (spans->lane_losses = lane_losses_create(trace))))
            return spans;
    }
    spans_free(spans);
    diag_no_memory(trace->diag);
    return NULL;
}

void spans_free(struct spans *spans)
{
    if (!spans)
        return;
    lane_losses_free(spans->lane_losses, spans->trace);
    device_clocks_release(&spans->clocks);
    span_kinds_release(&spans->kinds);
    free(spans->holds);
    free(spans->states);
    free(spans->in_doubt.items);
    free(spans);
}

size_t spans_kind_count(const struct spans *spans)
{
    return spans->kinds.fit.count;
}

const struct span_kind *spans_kind(const struct spans *spans, size_t number)
{
    return &spans->kinds.fit.items[number]->kind;
}

struct span *span_copy(const struct span *span)
{
    const struct pair *pair = &span->pair;
    struct span *copy = malloc(sizeof *copy + pair->begin.size + pair->end.size);
    if (!copy)
        return NULL;
    *copy = *span;
    uint8_t *bytes = (uint8_t *)(copy + 1);
    if (pair->begin.lane)
        copy->pair.begin.payload = memcpy(bytes, pair->begin.payload, pair->begin.size);
    if (pair->end.lane)
        copy->pair.end.payload = memcpy(bytes + pair->begin.size, pair->end.payload, pair->end.size);
    return copy;
}

static bool deliver(struct spans *spans, const struct span *span)
{
    spans->has_stopped = spans->has_stopped || !spans->visit(spans->context, span);
    return !spans->has_stopped;
}

/* Keys other than numbers are compared by a 64-bit hash. */
static uint64_t key_of(struct value value)
{
    if (value.type == VALUE_STRING)
        return ut_hash(value.as_string.bytes, value.as_string.size);
    if (value.type != VALUE_LIST && value.type != VALUE_GROUP)
        return value.as_uint;
    uint64_t chain[2] = {0};
    for (struct value_item item; value_next(&value, &item); chain[0] = ut_hash(chain, sizeof chain))
        chain[1] = key_of(item.value);
    return chain[0];
}

static void describe(struct spans *spans, const struct span_part *part, struct span *span)
{
    span->kind = &part->kind->kind;
    span->process = spans->process;
    span->key = &part->key;
    if (!part->address.name)
        return;
    record_view_open(&spans->view, spans->record, NULL);
    const struct value address = column_value(&part->address, &spans->view);
    const struct value size = part->size.name ? column_value(&part->size, &spans->view) : (struct value){0};
    span->has_range = address.type != VALUE_NONE;
    span->address = span->has_range ? address.as_uint & column_mask(&part->address) : 0;
    span->size = size.type == VALUE_UINT || (size.type == VALUE_INT && size.as_int > 0) ? size.as_uint : 0;
}

/* A kept record that was not released stands for a span that has not ended, whatever has wrapped. */
static bool may_have_ended(const struct spans *spans, const struct span *span, int64_t until_ns)
{
    return !span->pair.begin.is_kept &&
           pair_may_have_ended(&span->pair, &spans->states[span->kind->number].lost_ends, until_ns);
}

/* Delivers and frees what has got no end since it was put in the table. */
static bool give_up(struct spans *spans, struct waiting *waiting, bool is_unknown)
{
    struct pair *pair = &waiting->span.pair;
    if (waiting->early_end) {
        const struct kind_state *state = &spans->states[waiting->span.kind->number];
        pair_close(pair, &waiting->early_end->pair.end, waiting->early_end->pair.end_ns);
        /* The end may as well be that of an earlier span with this key. */
        if (state->reuses_keys && losses_between(&state->lost_begins, 0, pair->end.time_ns))
            pair->state = PAIR_UNKNOWN;
    } else if (pair->state == PAIR_OPEN && is_unknown) {
        pair->state = PAIR_UNKNOWN;
    }
    const bool ok = deliver(spans, &waiting->span);
    free(waiting->early_end);
    free(waiting);
    return ok;
}

static bool notice_reuse(struct kind_state *state, uint64_t key)
{
    if (state->reuses_keys || state->lost_begins.count == 0)
        return true;
    if (!state->sampled_keys && !(state->sampled_keys = calloc(1 << SAMPLED_KEY_BITS, sizeof key)))
        return false;
    uint64_t *sampled = &state->sampled_keys[scatter(key, SAMPLED_KEY_BITS)];
    state->reuses_keys = *sampled == key + 1;
    *sampled = *sampled ? *sampled : key + 1;
    return true;
}

/* A thread that records a launch after making it can be overtaken by the one that records its completion. */
static bool is_overtaken(const struct kind_state *state, const struct record *end, const struct record *begin)
{
    const int64_t lead_ns = begin->time_ns - end->time_ns;
    return end->tid != begin->tid && lead_ns < LATE_BEGIN_NS &&
           !losses_between(&state->lost_begins, end->time_ns - lead_ns, end->time_ns);
}

static bool begin_span(struct spans *spans, const struct span_part *part, uint64_t key, int64_t time_ns)
{
    const struct record *record = spans->record;
    struct kind_state *state = &spans->states[part->kind->kind.number];
    struct waiting *waiting = pair_create(sizeof *waiting, record, time_ns);
    if (!waiting)
        return false;
    describe(spans, part, &waiting->span);
    waiting->key = key;
    struct waiting *older = waiting_take(&spans->waiting, waiting->span.kind, key);
    waiting_put(&spans->waiting, waiting);
    if (!older)
        return notice_reuse(state, key);
    if (older->span.pair.state == PAIR_BEGIN_LOST && is_overtaken(state, &older->span.pair.end, record)) {
        waiting->early_end = &older->span;
        return true;
    }
    state->reuses_keys = true;
    if (older->span.pair.state != PAIR_OPEN || older->early_end ||
        may_have_ended(spans, &older->span, record->time_ns))
        return give_up(spans, older, true);
    older->next = spans->superseded;
    spans->superseded = older;
    return true;
}

static bool take_lone_end(struct spans *spans, const struct span_part *part, uint64_t key, int64_t time_ns)
{
    const struct record *record = spans->record;
    struct kind_state *state = &spans->states[part->kind->kind.number];
    struct waiting *waiting = notice_reuse(state, key) ? pair_create(sizeof *waiting, record, time_ns) : NULL;
    if (!waiting)
        return false;
    const struct record copy = waiting->span.pair.begin;
    waiting->span.pair.begin = (struct record){0};
    pair_close(&waiting->span.pair, &copy, time_ns);
    describe(spans, part, &waiting->span);
    waiting->key = key;
    if (spans->waiting.lone_ends == HELD_MAX ||
        losses_between(&state->lost_begins, record->time_ns, record->time_ns + 1))
        return give_up(spans, waiting, false);
    waiting_put(&spans->waiting, waiting);
    return true;
}

/* If keys are reused, the end may be that of a lost begin, and this span's own be lost or never have come. */
static bool is_in_doubt(const struct spans *spans, const struct span *span)
{
    const loss_set *lost_begins = &spans->states[span->kind->number].lost_begins;
    return !span->pair.begin.is_kept && lost_begins->count > 0 &&
           losses_between(lost_begins, span->pair.begin.time_ns, span->pair.end.time_ns);
}

static bool hold_in_doubt(struct spans *spans, const struct span *span)
{
    struct span *copy = span_copy(span);
    if (copy && ARRAY_PUSH(&spans->in_doubt, copy))
        return true;
    free(copy);
    return false;
}

static bool end_span(struct spans *spans, const struct span_part *part, uint64_t key, int64_t time_ns)
{
    struct waiting *waiting = waiting_take(&spans->waiting, &part->kind->kind, key);
    if (!waiting || waiting->span.pair.state == PAIR_BEGIN_LOST)
        return (!waiting || give_up(spans, waiting, false)) && take_lone_end(spans, part, key, time_ns);
    struct span *span = &waiting->span;
    pair_close(&span->pair, spans->record, time_ns);
    bool ok = !waiting->early_end || deliver(spans, waiting->early_end);
    const bool has_doubt = is_in_doubt(spans, span);
    if (has_doubt && spans->states[span->kind->number].reuses_keys)
        span->pair.state = PAIR_UNKNOWN;
    if (!has_doubt || span->pair.state == PAIR_UNKNOWN || spans->in_doubt.count == HELD_MAX)
        ok = ok && deliver(spans, span);
    else
        ok = ok && hold_in_doubt(spans, span);
    free(waiting->early_end);
    free(waiting);
    return ok;
}

static const span_part_list *parts_of(struct spans *spans, const struct ut_layout *layout)
{
    const size_t place = scatter((uintptr_t)layout, 16) % CACHED_LAYOUTS;
    if (spans->cache[place].layout != layout) {
        spans->cache[place].layout = layout;
        spans->cache[place].parts = span_parts_of(&spans->kinds, layout);
    }
    return spans->cache[place].parts;
}

static bool take_record(struct spans *spans, const struct record *record)
{
    const span_part_list *parts = parts_of(spans, record->layout);
    if (!parts)
        return true;
    spans->record = record;
    for (const struct span_part *part = parts->items; part < parts->items + parts->count; part++) {
        if (!part->kind->is_fit || !spans->holds[part->kind->kind.number])
            continue;
        uint64_t key;
        if (record->size >= part->key_word_size) {
            key = column_word_bits(&part->key_word, record->payload);
        } else {
            record_view_open(&spans->view, record, NULL);
            const struct value value = column_value(&part->key, &spans->view);
            if (value.type == VALUE_NONE)
                continue;
            key = key_of(value);
        }
        key &= part->kind->key_mask;
        const int64_t time_ns = part->has_device_time ? device_time(&spans->clocks, record) : record->time_ns;
        if (!(part->is_begin ? begin_span(spans, part, key, time_ns) : end_span(spans, part, key, time_ns)))
            return false;
    }
    return true;
}

/* Notes the lane's losses for each kind that the struct has a part in. False for want of memory. */
static bool watch(struct spans *spans, const struct trace_lane *lane, const struct ut_layout *layout,
                  bool *is_read)
{
    const span_part_list *parts = parts_of(spans, layout);
    for (size_t i = 0; parts && i < parts->count; i++) {
        const struct span_part *part = &parts->items[i];
        if (!part->kind->is_fit || !spans->holds[part->kind->kind.number])
            continue;
        struct kind_state *state = &spans->states[part->kind->kind.number];
        state->may_end |= !part->is_begin;
        *is_read = true;
        if (spans->lane_losses[lane->number].count > 0 &&
            !losses_add(part->is_begin ? &state->lost_begins : &state->lost_ends,
                        &spans->lane_losses[lane->number]))
            return false;
    }
    return true;
}

/* Lanes of destroyed objects that were given up could have held anything. */
static bool note_reclaimed(struct spans *spans)
{
    const uint64_t counter = trace_newest_dump(spans->process)->status.reclaimed_counter;
    struct loss loss = {0, clock_map_real_ns(&spans->process->clock, counter) + 1};
    const loss_set losses = {.items = &loss, .count = counter != 0};
    for (size_t i = 0; i < spans->kinds.fit.count; i++)
        if (!losses_add(&spans->states[i].lost_begins, &losses) ||
            !losses_add(&spans->states[i].lost_ends, &losses))
            return false;
    return true;
}

static bool read_lanes(struct spans *spans)
{
    const struct trace_process *process = spans->process;
    ARRAY_OF(struct trace_lane *) lanes = {0};
    for (size_t i = 0; i < spans->kinds.fit.count; i++)
        spans->states[i].may_end = spans->kinds.fit.items[i]->ends_in_any_lane;
    bool ok = note_reclaimed(spans);
    for (size_t i = 0; ok && i < process->lanes.count; i++) {
        struct trace_lane *lane = process->lanes.items[i];
        bool is_read = false;
        for (size_t type = 0; ok && type < UT_BUFFER_TYPES; type++)
            ok = watch(spans, lane, lane->layouts[type], &is_read);
        for (size_t k = 0; ok && lane->info.object.encoding == UT_ENCODING_STRUCT && k < process->kinds.count;
             k++)
            ok = watch(spans, lane, process->kinds.items[k].layout, &is_read);
        ok = ok && (!is_read || ARRAY_PUSH(&lanes, lane));
    }
    struct merge *merge = ok ? merge_open(spans->trace, lanes.items, lanes.count) : NULL;
    for (const struct record *record; ok && merge && (record = merge_next(merge));)
        ok = take_record(spans, record);
    merge_close(merge);
    free(lanes.items);
    return ok && merge;
}

/* Whether records of the process are missing, and nothing tells which. */
static bool has_unplaced_losses(const struct spans *spans)
{
    bool is_damaged = spans->trace->diag->damages != spans->damages;
    for (size_t i = 0; i < spans->process->dumps.count; i++)
        is_damaged |= spans->process->dumps.items[i]->damaged;
    return is_damaged || trace_newest_dump(spans->process)->status.dropped_records > 0;
}

/* Frees all that waits, also after a failure. */
static void finish(struct spans *spans)
{
    const bool is_unsure = has_unplaced_losses(spans);
    /* A live process goes on while its lanes are copied, one after the other. */
    const struct ut_cause *cause = &trace_newest_dump(spans->process)->cause;
    const bool is_running = cause->liveness != UT_LIVENESS_DEAD || cause->reason == UT_REASON_CRASH;
    for (size_t i = 0; i < (size_t)1 << spans->waiting.bits; i++) {
        for (struct waiting *next, *waiting = spans->waiting.buckets[i]; waiting; waiting = next) {
            const struct span *span = &waiting->span;
            const bool is_late = is_running && span->pair.begin.tid != cause->tid &&
                                 span->pair.begin.time_ns > cause->taken_ns + CLOCK_ERROR_NS;
            const bool is_unseen = is_unsure || is_late || !spans->states[span->kind->number].may_end;
            next = waiting->next;
            give_up(spans, waiting,
                    (is_unseen && !span->pair.begin.is_kept) || may_have_ended(spans, span, INT64_MAX));
        }
    }
    for (struct waiting *next; spans->superseded; spans->superseded = next) {
        const struct span *span = &spans->superseded->span;
        next = spans->superseded->next;
        give_up(spans, spans->superseded,
                !span->pair.begin.is_kept && (is_unsure || !spans->states[span->kind->number].may_end));
    }
    for (size_t i = 0; i < spans->in_doubt.count; i++) {
        struct span *span = spans->in_doubt.items[i];
        span->pair.state = spans->states[span->kind->number].reuses_keys ? PAIR_UNKNOWN : PAIR_CLOSED;
        deliver(spans, span);
        free(span);
    }
    for (struct kind_state *state = spans->states; state < spans->states + spans->kinds.fit.count; state++) {
        free(state->lost_begins.items);
        free(state->lost_ends.items);
        free(state->sampled_keys);
        *state = (struct kind_state){0};
    }
    free(spans->waiting.buckets);
}

bool spans_read(struct spans *spans, const struct trace_process *process, span_visitor *visit, void *context)
{
    if (spans->kinds.fit.count == 0)
        return true;
    struct diag *diag = spans->trace->diag;
    const uint64_t errors = diag->errors;
    spans->process = process;
    spans->visit = visit;
    spans->context = context;
    spans->has_stopped = false;
    spans->in_doubt.count = 0;
    spans->waiting = (struct waiting_table){.bits = FIRST_BUCKET_BITS};
    if (!(spans->waiting.buckets = calloc(1 << FIRST_BUCKET_BITS, sizeof *spans->waiting.buckets)))
        return diag_no_memory(diag);
    if (!(span_kinds_of_process(&spans->kinds, process, spans->holds) && read_lanes(spans)) &&
        !spans->has_stopped) {
        spans->has_stopped = true;
        if (diag->errors == errors)
            diag_no_memory(diag);
    }
    finish(spans);
    return !spans->has_stopped;
}
