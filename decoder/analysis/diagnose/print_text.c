/* The cause first, then the suspects, then the groups from the cause outwards. */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/diagnose/last_records.h"
#include "decoder/analysis/diagnose/print.h"
#include "decoder/analysis/diagnose/sentences.h"
#include "decoder/export/records/record_printer.h"

enum {
    HEADLINES_MAX = 5,
    CAMPS_SHOWN_MAX = 64,
    LINKS_SHOWN_MAX = 4,
};

struct page {
    struct diagnosis *diagnosis;
    struct output *output;
    struct record_printer *printer;
    ARRAY_OF(const struct finding *) order;
    const struct wait **blamed_in; /* By rank: the first wait that leads to it. */
    struct tally tally;
    struct rank_set ranks;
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
        if (!page->blamed_in[page->ranks.items[i]]) {
            page->blamed_in[page->ranks.items[i]] = finding->wait;
            *is_news = true;
        }
    }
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
        if (good && table_count(&roots) <= HEADLINES_MAX) {
            output_string(output, wait->leads_to_suspects ? "Cause: " : "Nobody is blamed: ");
            good = say_cause(output, page->diagnosis, diagnosis_wait(page->diagnosis, wait->root));
            output_string(output, ".\n");
        }
    }
    if (table_count(&roots) > HEADLINES_MAX)
        output_format(output, "%u more such findings follow below.\n", table_count(&roots) - HEADLINES_MAX);
    else if (table_count(&roots) == 0)
        output_string(output, page->order.count > 0
                                  ? "No rank is seen waiting: all that was issued has finished.\n"
                                  : "No operation was recorded.\n");
    table_release(&roots);
    return good;
}

static void print_job(const struct page *page)
{
    const struct job *job = &page->diagnosis->job;
    struct output *output = page->output;
    const struct rank_set *missing = &page->diagnosis->waits.outsiders.by_gap[GAP_NO_DUMP];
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

static bool print_suspect(struct page *page, uint32_t rank)
{
    const struct trace_process *process = suspect_process(page->diagnosis, page->blamed_in[rank], rank);
    const struct coverage *coverage = &page->diagnosis->job.coverage[process->number];
    const struct trace_dump *dump = trace_newest_dump(process);
    struct output *output = page->output;
    output_string(output, "\nsuspect ");
    say_process(output, process);
    if (dump->status.fault_signal != 0 && coverage->is_dead)
        output_format(output, ": dead, of signal %u\n", dump->status.fault_signal);
    else if (dump->status.exited)
        output_format(output, ": dead, with exit status %u\n", dump->status.exit_status);
    else if (coverage->is_dead)
        output_string(output, ": dead\n");
    else if (dump->cause.liveness != UT_LIVENESS_ALIVE)
        output_string(output, ": not known to be alive\n");
    else
        output_format(output, ": %s when dumped\n", coverage->is_stopped ? "alive but stopped" : "alive");
    return last_records_walk(page->diagnosis->job.trace, process, print_last_record, page);
}

static void print_label(const struct page *page, const char *label)
{
    output_format(page->output, "  %-14s", label);
}

static void print_ranks(const struct page *page, const char *label, const struct rank_set *ranks,
                        const char *remark)
{
    if (ranks->count > 0) {
        print_label(page, label);
        output_format(page->output, "%s%s\n", RANK_TEXT(ranks), remark);
    }
}

static bool print_present(struct page *page, const char *label, enum progress first, enum progress last,
                          const char *remark)
{
    if (!tally_list(&page->tally, first, last, &page->ranks))
        return false;
    print_ranks(page, label, &page->ranks, remark);
    return true;
}

static bool print_standings(struct page *page, const struct wait *wait)
{
    const struct tally *tally = &page->tally;
    if (!print_present(page, "finished", PROGRESS_FINISHED, PROGRESS_FINISHED, "") ||
        !print_present(page, "waiting", PROGRESS_STARTED, PROGRESS_ISSUED, "") ||
        !print_present(page, "issued", PROGRESS_DOUBTFUL, PROGRESS_PASSED, "; the dumps may lack its end"))
        return false;
    if (tally->present[PROGRESS_STARTED].count > 0)
        print_ranks(page, "not started", &tally->present[PROGRESS_ISSUED], "");
    print_ranks(page, "stopped", &tally->stopped, "");
    if (wait->strand->numbers_repeat)
        return true;
    print_ranks(page, "never issued", &tally->behind, "");
    print_ranks(page, "never issued", &tally->skipped, ", though a later one was");
    for (enum gap gap = 0; gap < GAPS; gap++) {
        const bool is_guess =
            gap == GAP_NO_DUMP && !wait->strand->group->is_declared && !wait->strand->is_channel;
        print_ranks(page, gap_name(gap), &tally->unknown[gap], is_guess ? ", which may be in the group" : "");
    }
    return true;
}

static bool print_camps(const struct page *page, const struct wait *wait)
{
    bool good = true;
    for (size_t i = 0; good && i < wait->camps.count && i < CAMPS_SHOWN_MAX; i++) {
        const struct camp *camp = &wait->camps.items[i];
        const struct print_options options = {.fields = camp->roles->match_names.items,
                                              .field_count = camp->roles->match_names.count};
        struct record_printer *printer =
            record_printer_create(page->diagnosis->job.trace, &options, page->output);
        print_label(page, "camp");
        output_format(page->output, "%s:", RANK_TEXT(&camp->ranks));
        good = printer && record_printer_fields(printer, &camp->record);
        output_char(page->output, '\n');
        record_printer_free(printer);
    }
    if (wait->camps.count > CAMPS_SHOWN_MAX) {
        print_label(page, "camp");
        output_format(page->output, "%zu more, which --format json lists\n",
                      wait->camps.count - CAMPS_SHOWN_MAX);
    }
    return good;
}

/* Where the ranks that the wait needs are waiting themselves. */
static bool print_links(struct page *page, const struct wait *wait)
{
    uint32_t shown[LINKS_SHOWN_MAX];
    size_t shown_count = 0;
    for (const struct link *link = wait->links.items; link && link < wait->links.items + wait->links.count;
         link++) {
        bool is_shown = link->rank == NO_PEER;
        for (size_t i = 0; i < shown_count; i++)
            is_shown |= shown[i] == link->wait;
        if (is_shown)
            continue;
        print_label(page, "held up");
        if (shown_count == LINKS_SHOWN_MAX) {
            output_string(page->output, "others wait elsewhere\n");
            break;
        }
        shown[shown_count++] = link->wait;
        page->ranks.count = 0;
        for (const struct link *other = link; other < wait->links.items + wait->links.count; other++) {
            if (other->wait == link->wait && !ARRAY_PUSH(&page->ranks, other->rank))
                return false;
        }
        rank_set_sort(&page->ranks);
        output_format(page->output, "%s wait%s in ", RANK_TEXT(&page->ranks),
                      page->ranks.count == 1 ? "s" : "");
        say_operation(page->output, diagnosis_wait(page->diagnosis, link->wait), true);
        output_char(page->output, '\n');
    }
    return true;
}

static bool print_remarks(struct page *page, const struct finding *finding)
{
    const struct wait *wait = finding->wait;
    if (wait->verdict != VERDICT_MISMATCH && wait->strand->disputed.count > 0) {
        print_label(page, "note");
        output_format(page->output, "ranks also disagree on operation %" PRIu64 "\n",
                      wait->strand->disputed.items[0]);
    }
    if (wait->verdict != VERDICT_STUCK || finding->group->is_declared || wait->strand->is_channel)
        return true;
    const struct rank_set *wrapped = &page->diagnosis->waits.outsiders.wrapped;
    page->ranks.count = 0;
    for (size_t i = 0; i < wrapped->count; i++) {
        if (!rank_set_has(&finding->group->members, wrapped->items[i]) &&
            !ARRAY_PUSH(&page->ranks, wrapped->items[i]))
            return false;
    }
    print_ranks(page, "note", &page->ranks, ": taken for no members, by rings that have wrapped");
    return true;
}

static bool print_finding(struct page *page, const struct finding *finding)
{
    struct output *output = page->output;
    const struct wait *wait = finding->wait;
    const char *membership = finding->group->is_declared ? "" : " (membership inferred)";
    say_group(output, finding->group);
    output_format(output, ": %s", verdict_name(finding->verdict));
    if (!wait) {
        if (!group_missing(finding->group, &page->diagnosis->job, &page->diagnosis->waits.outsiders,
                           &page->ranks))
            return false;
        output_format(output, ", %s%s", RANK_TEXT(&finding->group->members), membership);
        if (finding->group->is_declared && page->ranks.count > 0)
            output_format(output, "; no dump of %s", RANK_TEXT(&page->ranks));
        output_char(output, '\n');
        return true;
    }
    output_string(output, " at ");
    say_operation(output, wait, false);
    output_char(output, '\n');
    print_ranks(page, "members", &finding->group->members, membership);
    if (!wait_tally(&page->diagnosis->waits, wait, &page->tally) || !print_standings(page, wait) ||
        (wait->verdict == VERDICT_MISMATCH && !print_camps(page, wait)) || !print_links(page, wait) ||
        !print_remarks(page, finding))
        return false;
    print_label(page, "because");
    if (!say_cause(output, page->diagnosis, diagnosis_wait(page->diagnosis, wait->root)))
        return false;
    output_char(output, '\n');
    if (!finding_suspects(page->diagnosis, finding, &page->ranks))
        return false;
    print_ranks(page, "suspects", &page->ranks, "");
    return true;
}

static bool print_page(struct page *page)
{
    const struct diagnosis *diagnosis = page->diagnosis;
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        if (!ARRAY_PUSH(&page->order, &diagnosis->findings.items[i]))
            return false;
    }
    ARRAY_SORT(&page->order, compare_findings);
    if (!print_headlines(page))
        return false;
    print_job(page);
    for (uint32_t rank = 0; rank < diagnosis->job.rank_count; rank++) {
        if (page->blamed_in[rank] && !print_suspect(page, rank))
            return false;
    }
    for (size_t i = 0; i < page->order.count && page->output->error == 0; i++) {
        if (i == 0 || page->order.items[i - 1]->wait)
            output_char(page->output, '\n');
        if (!print_finding(page, page->order.items[i]))
            return false;
    }
    return true;
}

void diagnosis_print_text(struct diagnosis *diagnosis, struct output *output)
{
    struct trace *trace = diagnosis->job.trace;
    const struct print_options options = {0};
    struct page page = {
        .diagnosis = diagnosis,
        .output = output,
        .printer = record_printer_create(trace, &options, output),
        .blamed_in = calloc(diagnosis->job.rank_count, sizeof *page.blamed_in),
    };
    const bool good = page.printer && page.blamed_in && print_page(&page);
    if (!good && output->error == 0 && trace->diag->errors == 0)
        diag_no_memory(trace->diag);
    record_printer_free(page.printer);
    tally_release(&page.tally);
    free(page.order.items);
    free(page.blamed_in);
    free(page.ranks.items);
}
