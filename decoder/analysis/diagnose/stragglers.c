/*
 * The members of an operation leave it together, so the one that waits least in it came last. That is its own
 * doing only as far as it was also busier than the others since the operation before, where being busy is all
 * but waiting. Both are spans on a rank's own clock.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/diagnose/history.h"
#include "decoder/analysis/diagnose/print.h"
#include "decoder/support/columns.h"
#include "decoder/support/progress.h"

enum {
    PAGE_OPERATIONS = 16,
    KIND_SAMPLES_MIN = 4,
    ROWS_SHOWN_MAX = 20,
};

/* One arrival, or the sum of all members'. */
struct arrival {
    double waited_ns;
    double busy_ns;
    uint32_t count;
};

struct page_key {
    struct strand_key strand;
    uint64_t page;
};

/* A time in which the rank waited. */
struct span {
    int64_t start_ns;
    int64_t end_ns;
    int64_t earlier_ns; /* Of all spans before it. */
};

/* How late one rank was for the operations of one strand, or for those of them with one signature. */
struct lateness {
    double sum_ns;
    double worst_ns;
    uint64_t count;
};

struct straggler {
    uint32_t rank;
    const struct group *group; /* Where it is latest. */
    double late_ns;
    double total_ns;
    uint64_t count;
};

struct survey {
    struct diagnosis *diagnosis;
    struct table pages;
    ARRAY_OF(struct span) spans;
    ARRAY_OF(struct straggler) stragglers;
};

static bool was_waited_for(const struct operation *operation)
{
    return (operation->phases & END_PHASES) && (operation->phases & ~(END_PHASES | PHASE_BIT(POSTED)));
}

static int compare_spans(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->start_ns, ((const struct span *)b)->start_ns);
}

static bool find_spans(struct survey *survey, const struct history *history)
{
    survey->spans.count = 0;
    for (size_t i = 0; i < history->list.count; i++) {
        for (size_t j = 0; j < history->list.items[i]->operations.count; j++) {
            const struct operation *operation = &history->list.items[i]->operations.items[j];
            if (was_waited_for(operation) &&
                !ARRAY_PUSH(&survey->spans, (struct span){operation->since_ns, operation->last_ns, 0}))
                return false;
        }
    }
    ARRAY_SORT(&survey->spans, compare_spans);
    size_t kept = 0;
    for (size_t i = 0; i < survey->spans.count; i++) {
        struct span span = survey->spans.items[i], *last = kept ? &survey->spans.items[kept - 1] : NULL;
        if (last && span.start_ns <= last->end_ns) {
            last->end_ns = MAX(last->end_ns, span.end_ns);
        } else {
            span.earlier_ns = last ? last->earlier_ns + (last->end_ns - last->start_ns) : 0;
            survey->spans.items[kept++] = span;
        }
    }
    survey->spans.count = kept;
    return true;
}

/* When the rank arrived, by a clock that stands still while it waits. */
static int64_t busy_clock_ns(const struct survey *survey, const struct operation *operation)
{
    const int64_t time_ns =
        operation_has(operation, UT_PHASE_STARTED) ? operation->since_ns : operation->first_ns;
    const size_t low = BISECT(survey->spans.count, at, survey->spans.items[at].start_ns < time_ns);
    const struct span *span = low > 0 ? &survey->spans.items[low - 1] : NULL;
    return span ? time_ns - span->earlier_ns - (MIN(time_ns, span->end_ns) - span->start_ns) : time_ns;
}

static bool is_whole(const struct operation *operation, int64_t whole_since_ns)
{
    return operation_has(operation, UT_PHASE_FINISHED) && (operation->phases & ISSUE_PHASES) &&
           operation->first_ns >= whole_since_ns;
}

/* Sets `own->count` to 0 if the records do not tell. Null for want of memory. */
static struct arrival *measure(struct survey *survey, const struct stream *stream, size_t index,
                               struct arrival *own)
{
    const struct operation *operation = &stream->operations.items[index];
    const int64_t whole_since_ns = stream->coverage->whole_since_ns;
    own->count = is_whole(operation, whole_since_ns) && is_whole(operation - 1, whole_since_ns);
    if (own->count == 0)
        return own;
    own->waited_ns = was_waited_for(operation) ? (double)(operation->last_ns - operation->since_ns) : 0;
    own->busy_ns = (double)(busy_clock_ns(survey, operation) - busy_clock_ns(survey, operation - 1));
    const struct page_key key = {stream->key, operation->sequence / PAGE_OPERATIONS};
    struct arrival *page = table_put(&survey->pages, &key, sizeof key);
    return page ? &page[operation->sequence % PAGE_OPERATIONS] : NULL;
}

static bool add_up(struct survey *survey, const struct stream *stream)
{
    for (size_t i = 1; i < stream->operations.count; i++) {
        struct arrival own, *all = measure(survey, stream, i, &own);
        if (!all)
            return false;
        if (own.count > 0)
            *all =
                (struct arrival){all->waited_ns + own.waited_ns, all->busy_ns + own.busy_ns, all->count + 1};
    }
    return true;
}

static void note_lateness(struct lateness *lateness, double late_ns)
{
    *lateness =
        (struct lateness){lateness->sum_ns + late_ns, fmax(lateness->worst_ns, late_ns), lateness->count + 1};
}

/* The worst arrival is left out, so that a single hiccup makes no straggler. */
static void consider(struct straggler *straggler, const struct lateness *lateness, const struct group *group)
{
    const double late_ns = fmax(lateness->sum_ns - lateness->worst_ns, 0) / (double)(lateness->count - 1);
    if (!straggler->group || late_ns > straggler->late_ns) {
        straggler->late_ns = late_ns;
        straggler->group = group;
    }
}

/* A rank is often late for only one of the several operations of a step, which their signatures tell apart.
 */
static bool compare_with_others(struct survey *survey, const struct stream *stream,
                                struct straggler *straggler)
{
    struct table kinds = {.value_size = sizeof(struct lateness)};
    struct lateness whole = {0};
    bool good = true;
    for (size_t i = 1; good && i < stream->operations.count; i++) {
        struct arrival own;
        const struct arrival *all = measure(survey, stream, i, &own);
        struct lateness *kind = table_put(&kinds, &stream->operations.items[i].signature, sizeof(uint32_t));
        good = all && kind;
        if (!good || own.count == 0 || all->count < 2)
            continue;
        const double others = all->count - 1;
        const double later_ns = (all->waited_ns - own.waited_ns) / others - own.waited_ns;
        const double busier_ns = own.busy_ns - (all->busy_ns - own.busy_ns) / others;
        note_lateness(kind, fmax(fmin(later_ns, busier_ns), 0));
        note_lateness(&whole, fmax(fmin(later_ns, busier_ns), 0));
    }
    if (whole.count > 1)
        consider(straggler, &whole, stream->key.group);
    for (uint32_t i = 0; i < table_count(&kinds); i++) {
        const struct lateness *kind = table_value(&kinds, i);
        if (kind->count >= KIND_SAMPLES_MIN)
            consider(straggler, kind, stream->key.group);
    }
    straggler->total_ns += whole.sum_ns;
    straggler->count += whole.count;
    table_release(&kinds);
    return good;
}

static bool read_rank(struct survey *survey, uint32_t rank, bool has_sums)
{
    struct diagnosis *diagnosis = survey->diagnosis;
    struct history history;
    struct straggler straggler = {.rank = rank};
    bool good = history_read(&history, &diagnosis->job, &diagnosis->ledger.groups, rank) &&
                find_spans(survey, &history);
    for (size_t i = 0; good && i < history.list.count; i++) {
        const struct stream *stream = history.list.items[i];
        good = stream->numbers_repeat ||
               (has_sums ? compare_with_others(survey, stream, &straggler) : add_up(survey, stream));
    }
    history_release(&history);
    return good && (!straggler.group || ARRAY_PUSH(&survey->stragglers, straggler));
}

static int compare_stragglers(const void *a, const void *b)
{
    const struct straggler *first = a, *second = b;
    return first->late_ns != second->late_ns ? COMPARE(second->late_ns, first->late_ns)
                                             : COMPARE(first->rank, second->rank);
}

static uint64_t whole_ns(double ns)
{
    return (uint64_t)fmin(ns, 0x1p62);
}

static void print_json(const struct survey *survey, struct output *output)
{
    const struct job *job = &survey->diagnosis->job;
    for (size_t i = 0; i < survey->stragglers.count && output->error == 0; i++) {
        const struct straggler *straggler = &survey->stragglers.items[i];
        const struct trace_process *process = job_any_process(job, straggler->rank);
        bool failed;
        const struct json_node top = json_start(&failed);
        json_add_unsigned(top, "rank", straggler->rank);
        json_add_unsigned(top, "late_ns", whole_ns(straggler->late_ns));
        json_add_unsigned(top, "total_ns", whole_ns(straggler->total_ns));
        json_add_unsigned(top, "operations", straggler->count);
        json_add_group(top, straggler->group);
        json_add_text(top, "host", process->identity.host);
        json_add_unsigned(top, "pid", process->identity.pid);
        if (!json_finish(top, output, job->trace->diag))
            return;
    }
}

static void print_text(const struct survey *survey, struct output *output)
{
    static const char *const titles[] = {"RANK", "LATE", "IN ALL", "OPERATIONS", "HOST", "PID"};
    const struct job *job = &survey->diagnosis->job;
    const struct straggler *worst = survey->stragglers.items;
    say_process(output, worst->rank, job_any_process(job, worst->rank));
    output_format(output, " is latest: typically %s after the others, in ",
                  short_duration(whole_ns(worst->late_ns)).text);
    say_group(output, worst->group);
    output_string(output, ".\n\n");
    struct columns table = {.alignment = "rrrrlr"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        columns_add(&table, "%s", titles[i]);
    for (size_t i = 0; i < MIN(survey->stragglers.count, ROWS_SHOWN_MAX); i++) {
        const struct trace_process *process = job_any_process(job, worst[i].rank);
        columns_add(&table, "%u", worst[i].rank);
        columns_add(&table, "%s", short_duration(whole_ns(worst[i].late_ns)).text);
        columns_add(&table, "%s", short_duration(whole_ns(worst[i].total_ns)).text);
        columns_add(&table, "%" PRIu64, worst[i].count);
        columns_add(&table, "%s", process->identity.host);
        columns_add(&table, "%u", process->identity.pid);
    }
    columns_finish(&table, "", output, job->trace->diag);
    if (survey->stragglers.count > ROWS_SHOWN_MAX)
        output_format(output, "%zu more ranks, which --format json lists\n",
                      survey->stragglers.count - ROWS_SHOWN_MAX);
}

void diagnosis_print_stragglers(struct diagnosis *diagnosis, bool as_json, struct output *output)
{
    struct survey survey = {.diagnosis = diagnosis,
                            .pages = {.value_size = PAGE_OPERATIONS * sizeof(struct arrival)}};
    const uint32_t count = diagnosis->job.rank_count;
    bool good = true;
    for (uint32_t rank = 0; good && rank < count; rank++) {
        progress_show("adding up waits", rank, count);
        good = read_rank(&survey, rank, false);
    }
    for (uint32_t rank = 0; good && rank < count; rank++) {
        progress_show("comparing ranks", rank, count);
        good = !diagnosis_shows(diagnosis, rank) || read_rank(&survey, rank, true);
    }
    ARRAY_SORT(&survey.stragglers, compare_stragglers);
    if (!good)
        diagnosis_fail(diagnosis, output);
    else if (survey.stragglers.count == 0)
        diag_warning(
            diagnosis->job.trace->diag,
            "no rank can be compared: that takes three operations in a row whose issue and end two ranks "
            "have recorded");
    else
        (as_json ? print_json : print_text)(&survey, output);
    table_release(&survey.pages);
    free(survey.spans.items);
    free(survey.stragglers.items);
}
