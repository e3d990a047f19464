#include "decoder/analysis/explain/findings.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/timeline/timeline.h"

enum {
    /* Open work is overdue once it has taken this long, and this many times as long as any of its kind. */
    OVERDUE_MIN_NS = 1000 * 1000,
    OVERDUE_FACTOR = 2,
    OVERDUE_ALONE_NS = 1000 * 1000 * 1000, /* If none of its kind has ended. */
};

const struct record_type *inquiry_view(struct inquiry *inquiry, const struct record *record)
{
    const struct track_event *event = NULL;
    if (record->is_track_event && !(event = track_event_parse(selection_parser(inquiry->selection), record)))
        return NULL;
    record_view_open(&inquiry->view, record, event);
    return record_type_of(&inquiry->types, record);
}

/* Lane by lane, since nothing here needs them merged. */
static bool read_records(struct findings *findings)
{
    const struct trace_process *process = findings->process;
    bool is_read = true;
    for (size_t i = 0; is_read && i < process->lanes.count; i++) {
        struct merge *merge = merge_open(findings->inquiry->trace, &process->lanes.items[i], 1);
        is_read = merge;
        for (const struct record *record; is_read && (record = merge_next(merge));)
            is_read = threads_note_record(findings, record) && address_note_record(findings, record);
        merge_close(merge);
    }
    return is_read;
}

static bool note_span(void *context, const struct span *span)
{
    struct findings *findings = context;
    struct span_tally *tally = &findings->tallies[span->kind->number];
    tally->unknown += span->pair.state == PAIR_UNKNOWN && !span->pair.end.lane;
    if (span->pair.state == PAIR_CLOSED) {
        tally->closed++;
        tally->last_begin_ns = MAX(tally->last_begin_ns, span->pair.begin_ns);
        tally->longest_ns = MAX(tally->longest_ns, span->pair.end_ns - span->pair.begin_ns);
    } else if (span->pair.state == PAIR_OPEN) {
        tally->open++;
        struct span *copy = span_copy(span);
        if (!copy || !ARRAY_PUSH(&findings->open, copy)) {
            free(copy);
            return false;
        }
    }
    return address_note_span(findings, span);
}

/* Work before memory, of which much is open in a healthy process too. */
static int by_kind_and_age(const void *left, const void *right)
{
    const struct span *a = *(struct span *const *)left, *b = *(struct span *const *)right;
    if (a->kind != b->kind)
        return span_is_memory(a) != span_is_memory(b) ? COMPARE(span_is_memory(a), span_is_memory(b))
                                                      : COMPARE(a->kind->number, b->kind->number);
    return a->pair.begin_ns != b->pair.begin_ns ? COMPARE(a->pair.begin_ns, b->pair.begin_ns)
                                                : COMPARE(a->pair.begin.sequence, b->pair.begin.sequence);
}

/* Work that later work of its kind has overtaken goes before work that is only old. */
static const struct span *find_overdue(const struct findings *findings)
{
    const struct span *best = NULL;
    bool best_is_overtaken = false;
    for (size_t i = 0; i < findings->open.count; i++) {
        const struct span *span = findings->open.items[i];
        const struct span_tally *tally = &findings->tallies[span->kind->number];
        const int64_t age_ns = findings->ending.time_ns - span->pair.begin_ns;
        if (span_is_memory(span) ||
            (tally->closed > 0 ? age_ns < OVERDUE_MIN_NS || age_ns / OVERDUE_FACTOR < tally->longest_ns
                               : age_ns < OVERDUE_ALONE_NS))
            continue;
        const bool is_overtaken = tally->last_begin_ns > span->pair.begin_ns;
        if (!best ||
            (is_overtaken != best_is_overtaken ? is_overtaken : span->pair.begin_ns < best->pair.begin_ns)) {
            best = span;
            best_is_overtaken = is_overtaken;
        }
    }
    return best;
}

static bool read_spans(struct findings *findings)
{
    struct spans *spans = findings->inquiry->spans;
    const size_t count = spans_kind_count(spans);
    if (count == 0)
        return true;
    if (!(findings->tallies = calloc(count, sizeof *findings->tallies)))
        return false;
    for (size_t i = 0; i < count; i++)
        findings->tallies[i].kind = spans_kind(spans, i);
    if (!spans_read(spans, findings->process, note_span, findings))
        return false;
    ARRAY_SORT(&findings->open, by_kind_and_age);
    findings->overdue = find_overdue(findings);
    return true;
}

static bool note_slice(void *context, const struct step *step)
{
    struct findings *findings = context;
    const struct slice *slice = step->slice;
    if (step->kind != STEP_END || slice->kind != SLICE_NESTING || slice->pair.state != PAIR_OPEN ||
        slice->pair.begin.lane->process != findings->process)
        return true;
    struct record *copy = NULL;
    return ARRAY_RESERVE(&findings->slices, findings->slices.count + 1) &&
           record_keep(&copy, &slice->pair.begin) && ARRAY_PUSH(&findings->slices, copy);
}

static int by_begin(const void *left, const void *right)
{
    const struct record *a = *(struct record *const *)left, *b = *(struct record *const *)right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->sequence, b->sequence);
}

static bool read_slices(struct findings *findings)
{
    const struct trace_process *process = findings->process;
    bool has_events = false;
    for (size_t i = 0; i < process->lanes.count; i++)
        has_events |= process->lanes.items[i]->info.object.encoding == UT_ENCODING_TRACK_EVENT;
    if (!has_events)
        return true;
    struct id_range pid = {process->identity.pid, process->identity.pid};
    struct id_range rank = {(uint64_t)process->rank, (uint64_t)process->rank};
    const struct filter filter = {.pids = {&pid, 1, 1}, .ranks = {&rank, process->rank != TRACE_NO_RANK, 1}};
    struct timeline *timeline = timeline_open(findings->inquiry->trace, &filter);
    if (!timeline)
        return false;
    const bool is_read = timeline_run(timeline, note_slice, findings);
    timeline_close(timeline);
    ARRAY_SORT(&findings->slices, by_begin);
    return is_read;
}

static bool unwind_crash(struct findings *findings)
{
    const struct trace_dump *crash = findings->ending.crash;
    const struct thread_facts *thread = crash ? findings_thread(findings, crash->status.fault_tid) : NULL;
    return !thread || !thread->stack.process ||
           stack_unwind(findings->inquiry->sites, &thread->stack, &findings->frames);
}

bool findings_gather(struct findings *findings, struct inquiry *inquiry, const struct trace_process *process)
{
    *findings = (struct findings){.inquiry = inquiry,
                                  .process = process,
                                  .ending = ending_of(process),
                                  .threads_by_id.value_size = sizeof(struct thread_facts)};
    struct diag *diag = inquiry->trace->diag;
    const uint64_t errors_before = diag->errors;
    bool is_whole = threads_gather(findings) && read_records(findings) && unwind_crash(findings);
    if (is_whole) {
        address_choose(findings);
        is_whole = read_spans(findings) && read_slices(findings);
    }
    if (is_whole) {
        threads_conclude(findings);
        is_whole = address_conclude(findings);
    }
    if (is_whole)
        blind_spots_gather(findings);
    return diag->errors == errors_before && (is_whole || diag_no_memory(diag));
}

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->threads.count; i++)
        recent_records_release(&findings->threads.items[i]->last);
    free(findings->threads.items);
    table_release(&findings->threads_by_id);
    free(findings->frames.frames.items);
    for (size_t i = 0; i < findings->open.count; i++)
        free(findings->open.items[i]);
    free(findings->open.items);
    free(findings->tallies);
    for (size_t i = 0; i < findings->slices.count; i++)
        free(findings->slices.items[i]);
    free(findings->slices.items);
    struct address_facts *address = &findings->address;
    for (size_t i = 0; i < address->holders.count; i++)
        free(address->holders.items[i]);
    free(address->holders.items);
    free(address->fault);
    free(address->below);
    free(address->above);
    free(address->user);
    recent_records_release(&address->mentions);
    for (size_t i = 0; i < findings->blind_spots.count; i++)
        free(findings->blind_spots.items[i].text);
    free(findings->blind_spots.items);
}
