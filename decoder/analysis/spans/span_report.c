#include "decoder/analysis/spans/span_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/spans/groups.h"
#include "decoder/export/common/value_print.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/reader/query/name_list.h"
#include "decoder/support/columns.h"
#include "decoder/support/progress.h"

struct job {
    struct trace *trace;
    const struct span_options *options;
    struct selection *selection;
    struct spans *spans;
    bool *is_shown; /* By kind. */
    struct span_groups *groups;
    ARRAY_OF(struct span *) open;
    uint64_t unknown;
    struct record_view view;
};

static bool take_span(void *context, const struct span *span)
{
    struct job *job = context;
    if (!job->is_shown[span->kind->number] || !selection_takes(job->selection, span_first_record(span)))
        return true;
    job->unknown += span->pair.state == PAIR_UNKNOWN;
    if (job->groups)
        return span_groups_add(job->groups, span) || diag_no_memory(job->trace->diag);
    struct span *copy = NULL;
    if (span->pair.state != PAIR_OPEN || ((copy = span_copy(span)) && ARRAY_PUSH(&job->open, copy)))
        return true;
    free(copy);
    return diag_no_memory(job->trace->diag);
}

static int by_age(const void *left, const void *right)
{
    const struct span *a = *(struct span *const *)left, *b = *(struct span *const *)right;
    const struct record *x = &a->pair.begin, *y = &b->pair.begin;
    return x->time_ns != y->time_ns     ? COMPARE(x->time_ns, y->time_ns)
           : x->lane != y->lane         ? COMPARE(x->lane->number, y->lane->number)
           : x->sequence != y->sequence ? COMPARE(x->sequence, y->sequence)
                                        : COMPARE(a->kind->number, b->kind->number);
}

static bool print_open(struct job *job, const struct span *span, struct record_printer *records,
                       struct output *output)
{
    const bool is_json = job->options->format == AS_JSON;
    const uint64_t age_ns = (uint64_t)MAX(span->process->fault_ns - span->pair.begin_ns, 0);
    struct value_printer printer = {output, is_json ? SYNTAX_JSON : SYNTAX_TEXT, .opens = true};
    record_view_open(&job->view, &span->pair.begin, NULL);
    const struct value key = column_value(span->key, &job->view);
    if (is_json) {
        output_char(output, '{');
        value_print_member(&printer, "span", value_from_text(text_from(span->kind->declared.name)));
        value_print_member(&printer, "key", key);
        output_format(output, ",\"age_ns\":%" PRIu64 ",\"begin\":", age_ns);
    } else {
        output_name(output, span->kind->declared.name);
        output_char(output, ' ');
        value_print(&printer, &key);
        output_format(output, ", open for %s: ", precise_duration(age_ns).text);
    }
    if (!record_printer_print(records, &span->pair.begin))
        return false;
    /* A flush comes before a write, never after, so the line's end is still in the buffer. */
    if (is_json) {
        output->next--;
        output_string(output, "}\n");
    }
    return true;
}

static void list_open(struct job *job, const struct read_options *reading, struct output *output)
{
    const struct print_options print = {.format = job->options->format == AS_JSON ? RECORD_FORMAT_JSON
                                                                                  : RECORD_FORMAT_TEXT,
                                        .time_style = reading->utc ? TIME_STYLE_UTC : TIME_STYLE_LOCAL};
    struct record_printer *records = record_printer_create(job->trace, &print, output);
    ARRAY_SORT(&job->open, by_age);
    for (size_t i = 0;
         records && i < job->open.count && print_open(job, job->open.items[i], records, output);)
        i++;
    record_printer_free(records);
    if (job->unknown > 0)
        diag_warning(job->trace->diag,
                     "%" PRIu64 " spans are not listed, because their ends may have been overwritten",
                     job->unknown);
}

static bool choose_kinds(struct job *job)
{
    const size_t count = spans_kind_count(job->spans);
    const name_set *wanted = &job->options->names;
    struct diag *diag = job->trace->diag;
    if (count == 0)
        return diag->errors == 0 &&
               diag_error(diag,
                          "no spans are declared. Call UtraceDeclareSpan, or give --schema a file such as: "
                          "spans: {kernel: {begin: launch, end: completion, key: fence}}");
    if (!(job->is_shown = calloc(count, sizeof *job->is_shown)))
        return diag_no_memory(diag);
    struct name_list names = {0};
    for (size_t i = 0; i < count; i++) {
        job->is_shown[i] = name_set_takes(wanted, spans_kind(job->spans, i)->declared.name);
        name_list_add(&names, spans_kind(job->spans, i)->declared.name);
    }
    for (size_t i = 0; i < wanted->count; i++) {
        size_t kind = 0;
        while (kind < count && !name_matches(wanted->items[i], spans_kind(job->spans, kind)->declared.name))
            kind++;
        if (kind == count)
            return diag_usage(diag, "--span: no span '%s' is declared; there are: %s", wanted->items[i],
                              names.text);
    }
    return true;
}

static bool read_processes(struct job *job, const struct filter *filter)
{
    bool ok = true;
    for (size_t i = 0; ok && i < job->trace->processes.count; i++) {
        const struct trace_process *process = job->trace->processes.items[i];
        ok = !filter_takes_process(filter, process) || spans_read(job->spans, process, take_span, job);
        progress_show("pairing spans", i, job->trace->processes.count);
    }
    progress_clear();
    return ok;
}

void span_report(struct trace *trace, const struct read_options *reading, const struct span_options *options,
                 struct output *output)
{
    struct job job = {trace, .options = options};
    if ((job.selection = selection_open(trace, &reading->filter)) &&
        (job.spans = spans_create(trace, true)) && choose_kinds(&job) &&
        (options->lists_open || (job.groups = span_groups_create(trace, job.spans, options,
                                                                 &selection_scope(job.selection)->all))) &&
        read_processes(&job, &reading->filter)) {
        if (job.groups)
            span_groups_print(job.groups, output);
        else
            list_open(&job, reading, output);
    }
    while (job.open.count > 0)
        free(job.open.items[--job.open.count]);
    free(job.open.items);
    free(job.is_shown);
    span_groups_free(job.groups);
    spans_free(job.spans);
    selection_free(job.selection);
}
