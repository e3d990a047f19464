#include "decoder/analysis/explain/explain.h"

#include <stdlib.h>

#include "decoder/analysis/diagnose/diagnose.h"
#include "decoder/analysis/explain/page.h"
#include "decoder/analysis/explain/phrases.h"

enum {
    PAGE_LINES = 50,
    SUSPECT_PAGE_LINES = 40, /* Under the diagnosis. */
    PAGES_MAX = 3,
    OTHERS_NAMED = 8,
};

/* How it ended counts first; then the latest is likeliest to be meant. */
static int by_interest(const void *left, const void *right)
{
    const struct trace_process *a = *(const struct trace_process *const *)left;
    const struct trace_process *b = *(const struct trace_process *const *)right;
    const struct ending first = ending_of(a), second = ending_of(b);
    const enum ending_kind kinds[] = {
        first.report && first.kind > ENDING_REPORTED ? ENDING_REPORTED : first.kind,
        second.report && second.kind > ENDING_REPORTED ? ENDING_REPORTED : second.kind};
    if (kinds[0] != kinds[1])
        return COMPARE(kinds[0], kinds[1]);
    return first.time_ns != second.time_ns ? COMPARE(second.time_ns, first.time_ns)
                                           : COMPARE(a->number, b->number);
}

static bool has_several_ranks(const struct trace *trace)
{
    int64_t rank = TRACE_NO_RANK;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const int64_t other = trace->processes.items[i]->rank;
        if (other != TRACE_NO_RANK && rank != TRACE_NO_RANK && other != rank)
            return true;
        rank = other != TRACE_NO_RANK ? other : rank;
    }
    return false;
}

/* Prints the verdict, and lists the suspects. False after an error. */
static bool consult_diagnosis(const struct inquiry *inquiry, process_list *suspects, struct output *output)
{
    const struct read_options *reading = &inquiry->options->reading;
    const struct diagnosis_options options = {.symbol_dirs = reading->symbol_dirs.items,
                                              .symbol_dir_count = reading->symbol_dirs.count};
    struct diagnosis *diagnosis = diagnosis_make(inquiry->trace, &options);
    if (!diagnosis)
        return false;
    (inquiry->options->format == AS_JSON ? diagnosis_print_json : diagnosis_print_summary)(diagnosis, output);
    const bool is_listed = diagnosis_list_suspects(diagnosis, suspects);
    diagnosis_free(diagnosis);
    return is_listed;
}

/* In a job with no suspect, only a process that ended badly is worth a page, unless it is asked for. */
static bool choose_processes(const struct inquiry *inquiry, bool only_failed, process_list *chosen)
{
    for (size_t i = 0; i < inquiry->trace->processes.count; i++) {
        const struct trace_process *process = inquiry->trace->processes.items[i];
        if (filter_takes_process(&inquiry->options->reading.filter, process) &&
            (!only_failed || ending_of(process).kind <= ENDING_FAILED) && !ARRAY_PUSH(chosen, process))
            return diag_no_memory(inquiry->trace->diag);
    }
    ARRAY_SORT(chosen, by_interest);
    return true;
}

static void name_others(const process_list *chosen, size_t first, struct output *output)
{
    output_format(output, "\n%zu more; --pid or --rank chooses one:\n", chosen->count - first);
    for (size_t i = first; i < chosen->count && i < first + OTHERS_NAMED; i++) {
        const struct ending ending = ending_of(chosen->items[i]);
        output_string(output, "  ");
        page_say_process(output, chosen->items[i]);
        output_string(output, ": ");
        say_ending(output, &ending);
        output_char(output, '\n');
    }
    output_string(output, chosen->count > first + OTHERS_NAMED ? "  ...\n" : "");
}

static bool print_pages(struct inquiry *inquiry, const process_list *chosen, bool follows_verdict,
                        struct output *output)
{
    const bool is_json = inquiry->options->format == AS_JSON;
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < chosen->count && output->error == 0; i++) {
        /* One that did not end as badly as the first is mostly a bystander. */
        if (!is_json && !inquiry->options->shows_all && i > 0 &&
            (i == PAGES_MAX ||
             (!follows_verdict && ending_of(chosen->items[i]).kind != ending_of(chosen->items[0]).kind))) {
            name_others(chosen, i, output);
            break;
        }
        output_string(output, is_json ? "" : i > 0 ? "\n----\n\n" : follows_verdict ? "\n" : "");
        struct findings findings;
        is_whole =
            findings_gather(&findings, inquiry, chosen->items[i]) &&
            (is_json ? page_print_json(&findings, output)
                     : page_print_text(&findings, follows_verdict ? SUSPECT_PAGE_LINES : PAGE_LINES, output));
        findings_release(&findings);
    }
    return is_whole;
}

static bool inquire(struct inquiry *inquiry, struct output *output)
{
    const struct filter *filter = &inquiry->options->reading.filter;
    const bool is_job = has_several_ranks(inquiry->trace) && diagnosis_applies(inquiry->trace);
    const bool is_asked = filter->pids.count > 0 || filter->ranks.count > 0;
    process_list chosen = {0};
    bool is_whole = !is_job || consult_diagnosis(inquiry, &chosen, output);
    if (is_whole && (is_asked || chosen.count == 0)) {
        chosen.count = 0;
        is_whole = choose_processes(inquiry, is_job && !is_asked, &chosen);
    }
    if (is_whole && is_asked && chosen.count == 0)
        is_whole = diag_error(inquiry->trace->diag, "no process has that pid or rank");
    is_whole = is_whole && print_pages(inquiry, &chosen, is_job, output);
    free(chosen.items);
    return is_whole;
}

bool explain(const struct input *input, const struct explain_options *options, struct output *output)
{
    struct trace *trace = input->trace;
    struct inquiry inquiry = {.trace = trace,
                              .sites = input->sites,
                              .options = options,
                              .types.as_shown = options->format == AS_TEXT};
    const uint64_t errors_before = trace->diag->errors;
    const bool is_whole = ((inquiry.spans = spans_create(trace, false)) || diag_no_memory(trace->diag)) &&
                          trace->diag->errors == errors_before &&
                          (inquiry.selection = selection_open(trace, &options->reading.filter)) &&
                          inquire(&inquiry, output);
    selection_free(inquiry.selection);
    spans_free(inquiry.spans);
    record_types_release(&inquiry.types);
    return is_whole;
}
