#include <stdlib.h>

#include "decoder/analysis/diagnose/print.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/support/columns.h"

enum {
    HEADLINES_MAX = 5,
    SUMMARY_SUSPECTS_MAX = 8,
};

static int compare_findings(const void *a, const void *b)
{
    const struct finding *first = *(const struct finding *const *)a,
                         *second = *(const struct finding *const *)b;
    if (!first->wait || !second->wait)
        return first->wait != second->wait ? (first->wait ? -1 : 1) : COMPARE(first, second);
    if (first->wait->leads_to_suspects != second->wait->leads_to_suspects)
        return first->wait->leads_to_suspects ? -1 : 1;
    if (first->wait->depth != second->wait->depth)
        return COMPARE(first->wait->depth, second->wait->depth);
    if (first->wait->links.count != second->wait->links.count)
        return COMPARE(first->wait->links.count, second->wait->links.count);
    return first->verdict != second->verdict ? COMPARE(second->verdict, first->verdict)
                                             : COMPARE(first, second);
}

/* Notes the finding's suspects. `*is_news`: an earlier finding has not named them all. */
static bool note_suspects(struct page *page, const struct finding *finding, bool *is_news)
{
    if (!finding_suspects(page->diagnosis, finding, &page->ranks))
        return false;
    *is_news = false;
    for (size_t i = 0; i < page->ranks.count; i++) {
        *is_news |= !page->is_named[page->ranks.items[i]];
        page->is_named[page->ranks.items[i]] = true;
    }
    return true;
}

static bool print_headline(struct page *page, const struct wait *root)
{
    struct output *output = page->output;
    output_string(output, !root->leads_to_suspects              ? "Nobody is blamed: "
                          : wait_is_slow(page->diagnosis, root) ? "Slow, not hung: "
                                                                : "Cause: ");
    uint32_t rank;
    if (!say_cause(output, page->diagnosis, root) ||
        !call_find_waiting(&page->call, page->diagnosis, root, &rank))
        return false;
    output_string(output, ".\n");
    if (root->waited_ns != NO_TIME)
        output_format(output, "  The wait has lasted %s.", short_duration((uint64_t)root->waited_ns).text);
    if (page->call.site) {
        output_format(output, "%s Rank %u is at ", root->waited_ns != NO_TIME ? "" : " ", rank);
        say_site(output, page->call.site);
        output_char(output, '.');
    }
    if (root->waited_ns != NO_TIME || page->call.site)
        output_char(output, '\n');
    return true;
}

static bool print_entered(struct page *page)
{
    const struct rank_set *entered = &page->diagnosis->job.entered;
    if (entered->count == 0)
        return true;
    const uint32_t first = entered->items[0];
    if (!call_find(&page->call, page->diagnosis, first, NULL, 0))
        return false;
    output_format(page->output, "Note: %s may be waiting in a call whose partners are not recorded",
                  RANK_TEXT(entered));
    if (page->call.site) {
        output_format(page->output, "; rank %u is at ", first);
        say_site(page->output, page->call.site);
    }
    output_string(page->output, ".\n");
    return true;
}

static bool print_headlines(struct page *page)
{
    struct output *output = page->output;
    struct table roots = {0};
    bool good = true, has_suspects = false;
    for (size_t i = 0; good && i < page->order.count && page->order.items[i]->wait; i++) {
        const struct wait *wait = page->order.items[i]->wait;
        bool is_news = false;
        good = note_suspects(page, page->order.items[i], &is_news);
        has_suspects |= is_news;
        if (!good || (has_suspects && !is_news) ||
            table_find(&roots, &wait->root, sizeof wait->root) != TABLE_NONE)
            continue;
        good = table_add(&roots, &wait->root, sizeof wait->root) != TABLE_NONE;
        if (good && table_count(&roots) <= HEADLINES_MAX)
            good = print_headline(page, diagnosis_wait(page->diagnosis, wait->root));
    }
    if (table_count(&roots) > HEADLINES_MAX)
        output_format(output, "There are %u more such findings.\n", table_count(&roots) - HEADLINES_MAX);
    else if (table_count(&roots) == 0)
        output_string(output, page->order.count > 0 ? "No rank is seen waiting in an operation.\n"
                                                    : "No operation was recorded.\n");
    table_release(&roots);
    return good;
}

static void print_job(const struct page *page)
{
    const struct job *job = &page->diagnosis->job;
    struct output *output = page->output;
    const struct rank_set *missing = &page->diagnosis->waits.tally.outsiders.by_gap[GAP_NO_DUMP];
    output_string(output, "\njob");
    if (job->name) {
        output_char(output, ' ');
        output_name(output, job->name);
    }
    if (job->attempt) {
        output_string(output, ", attempt ");
        output_name(output, job->attempt);
    }
    output_format(output, ": %zu of %s%u ranks read", job->rank_count - missing->count,
                  job->knows_world_size ? "" : "at least ", job->rank_count);
    if (missing->count > 0)
        output_format(output, "; no dump of %s", RANK_TEXT(missing));
    output_char(output, '\n');
}

static bool print_last_record(void *context, const struct record *record, bool is_first)
{
    const struct page *page = context;
    if (is_first) {
        output_format(page->output, "  thread %u", record->tid);
        if (!(record->lane->info.flags & UT_LANE_SHARED)) {
            output_char(page->output, ' ');
            output_name(page->output, record->lane->info.thread_name);
        }
        output_string(page->output,
                      record->lane->info.flags & UT_LANE_THREAD_EXITED ? " (exited):\n" : ":\n");
    }
    output_string(page->output, "    ");
    return record_printer_print(page->printer, record);
}

static void print_state(struct output *output, const struct suspect *suspect)
{
    const struct trace_dump *dump = trace_newest_dump(suspect->process);
    if (dump->status.fault_signal != 0 && suspect->state == STATE_DEAD)
        output_format(output, ": dead, of signal %u\n", dump->status.fault_signal);
    else if (dump->status.exited)
        output_format(output, ": dead, with exit status %u\n", dump->status.exit_status);
    else if (suspect->state == STATE_DEAD)
        output_string(output, ": dead\n");
    else if (dump->cause.liveness != UT_LIVENESS_ALIVE)
        output_string(output, ": not known to be alive\n");
    else
        output_format(output, ": %s when dumped\n",
                      suspect->state == STATE_STOPPED ? "alive but stopped" : "alive");
    output_format(output, LABEL "%s\n" LABEL, "reason", reason_name(suspect->reason), "silent");
    if (suspect->silent_ns == NO_TIME)
        output_string(output, "for an unknown time");
    else
        output_format(output, "for %s", short_duration((uint64_t)suspect->silent_ns).text);
    output_format(output, "; its usual gap is up to %s%s\n",
                  short_duration((uint64_t)suspect->usual_gap_ns).text,
                  suspect->state == STATE_SLOW ? ", so it is slow, not hung" : "");
}

static bool print_suspect(struct page *page, uint32_t rank)
{
    const struct suspect suspect = suspect_describe(page->diagnosis, rank);
    struct output *output = page->output;
    output_string(output, "\nsuspect ");
    say_process(output, rank, suspect.process);
    print_state(output, &suspect);
    if (!call_find(&page->call, page->diagnosis, rank, suspect.wait->strand, suspect.wait->sequence))
        return false;
    const char *label = page->call.is_of_the_operation ? "call site" : "last call";
    for (const char *line = page->call.site; line && *line; line += *line == '\n', label = "  from") {
        output_format(output, LABEL, label);
        say_site(output, line);
        output_char(output, '\n');
        line += strcspn(line, "\n");
    }
    return !page->printer || last_records_walk(page->diagnosis, suspect.process, print_last_record, page);
}

static bool print_summary(struct page *page)
{
    const struct diagnosis *diagnosis = page->diagnosis;
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        if (!ARRAY_PUSH(&page->order, &diagnosis->findings.items[i]))
            return false;
    }
    ARRAY_SORT(&page->order, compare_findings);
    if (!print_headlines(page) || !print_entered(page))
        return false;
    print_job(page);
    size_t count = 0;
    for (uint32_t rank = 0; rank < diagnosis->job.rank_count && page->output->error == 0; rank++) {
        if (page->is_named[rank] && diagnosis_shows(diagnosis, rank) &&
            (page->printer || count++ < SUMMARY_SUSPECTS_MAX) && !print_suspect(page, rank))
            return false;
    }
    if (count > SUMMARY_SUSPECTS_MAX)
        output_format(page->output, "\n%zu more suspects, which 'utrace diagnose' shows\n",
                      count - SUMMARY_SUSPECTS_MAX);
    return true;
}

static bool print_groups(struct page *page)
{
    bool is_set_off = true;
    for (size_t i = 0; i < page->order.count && page->output->error == 0; i++) {
        if (!diagnosis_shows_group(page->diagnosis, page->order.items[i]->group))
            continue;
        if (is_set_off)
            output_char(page->output, '\n');
        is_set_off = page->order.items[i]->wait != NULL;
        if (!page_print_group(page, page->order.items[i]))
            return false;
    }
    return true;
}

static void print_page(struct diagnosis *diagnosis, bool is_whole, struct output *output)
{
    struct trace *trace = diagnosis->job.trace;
    const struct print_options options = {0};
    struct page page = {
        .diagnosis = diagnosis,
        .output = output,
        .printer = is_whole ? record_printer_create(trace, &options, output) : NULL,
        .is_named = calloc(diagnosis->job.rank_count, sizeof *page.is_named),
    };
    if ((is_whole && !page.printer) || !page.is_named || !print_summary(&page) ||
        (is_whole && !print_groups(&page)))
        diagnosis_fail(diagnosis, output);
    record_printer_free(page.printer);
    call_release(&page.call);
    free(page.order.items);
    free(page.is_named);
    free(page.ranks.items);
}

void diagnosis_print_text(struct diagnosis *diagnosis, struct output *output)
{
    print_page(diagnosis, true, output);
}

void diagnosis_print_summary(struct diagnosis *diagnosis, struct output *output)
{
    print_page(diagnosis, false, output);
}
