#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "decoder/analysis/explain/page.h"
#include "decoder/analysis/explain/phrases.h"
#include "decoder/export/records/record_printer.h"

enum {
    FRAME_LINES = 10,
    MENTION_LINES = 6,
    OPEN_LINES = 8,
    OPEN_OF_A_KIND = 3,
    RECURSION_PERIOD_MAX = 8,
    RECURSION_FRAMES_MIN = 8,
};

/* With less of its call site than `decode` gives. */
void page_print_record(struct page *page, const char *indent, const struct record *record)
{
    output_string(page->output, indent);
    const struct call_site *site = call_sites_find(page->findings->inquiry->sites, record);
    if (!site || !record_printer_print(page->printer, record)) {
        page->has_failed = true;
        return;
    }
    page->output->next--; /* Its line end, which nothing has flushed yet. */
    if (*site->file && site->line != 0)
        say(page->output, "  (%s:%" PRIu32 ")", basename(site->file), site->line);
    page_end_line(page);
}

void page_print_rest(struct page *page, uint64_t count, const char *what)
{
    if (count == 0)
        return;
    output_format(page->output, "  ... and %" PRIu64 " %s", count, what);
    page_end_line(page);
}

void page_say_process(struct output *output, const struct trace_process *process)
{
    if (process_is_imported(process)) {
        output_format(output, "rank %" PRId64, process->rank);
        return;
    }
    output_format(output, "pid %" PRIu32, process->identity.pid);
    if (*process->identity.name)
        say(output, " (%s)", process->identity.name);
    if (*process->identity.host)
        say(output, " on %s", process->identity.host);
    if (process->rank != TRACE_NO_RANK)
        output_format(output, ", rank %" PRId64, process->rank);
}

static void print_ending(struct page *page)
{
    const struct findings *findings = page->findings;
    const bool is_utc = findings->inquiry->options->reading.utc;
    const time_t seconds = (time_t)(findings->ending.time_ns / 1000000000);
    struct tm parts = {0};
    (is_utc ? gmtime_r : localtime_r)(&seconds, &parts);
    char when[64];
    strftime(when, sizeof when, is_utc ? "%F %T UTC" : "%F %T %Z", &parts);
    output_string(page->output, "End: ");
    page_say_process(page->output, findings->process);
    output_string(page->output,
                  findings->process->rank != TRACE_NO_RANK && !process_is_imported(findings->process) ? ", "
                                                                                                      : " ");
    say_ending(page->output, &findings->ending);
    output_format(page->output, ". Time 0 is %s, at %s.",
                  findings->ending.crash                                       ? "the crash"
                  : findings->ending.dump->cause.liveness == UT_LIVENESS_ALIVE ? "the dump"
                                                                               : "its last record",
                  when);
    page_end_line(page);
}

/* How many frames from `first` on repeat the `period` before it. */
static size_t count_repeats(const struct unwound_stack *stack, size_t first, size_t period)
{
    size_t count = 0;
    while (first + count < stack->frames.count &&
           stack->frames.items[first + count].address == stack->frames.items[first + count - period].address)
        count++;
    return count - count % period;
}

/* How a thread or the program was started is the same on every page. */
size_t page_count_frames(const struct page *page, const struct unwound_stack *stack)
{
    size_t count = stack->frames.count;
    if (count == 0 || page->shows_all || stack->end != UT_UNWIND_OUTERMOST)
        return count;
    while (count > 1 && (frame_is_of_c_library(&stack->frames.items[count - 1]) ||
                         strcmp(stack->frames.items[count - 1].function, "_start") == 0))
        count--;
    return count > 1 || !frame_is_of_c_library(stack->frames.items) ? count : stack->frames.count;
}

static void print_frames(struct page *page)
{
    const struct unwound_stack *stack = &page->findings->frames;
    const size_t count = page_count_frames(page, stack);
    size_t next = 0;
    for (size_t printed = 0; next < count && printed < page_at_most(page, FRAME_LINES); printed++) {
        output_format(page->output, "  #%-3zu ", next);
        say_frame(page->output, &stack->frames.items[next]);
        output_string(page->output, stack->frames.items[next].flags & UT_FRAME_INLINED ? " (inlined)" : "");
        page_end_line(page);
        next++;
        for (size_t period = 1; period <= MIN(next, RECURSION_PERIOD_MAX); period++) {
            const size_t repeats = count_repeats(stack, next, period);
            if (repeats < RECURSION_FRAMES_MIN)
                continue;
            if (period == 1)
                output_format(page->output, "       that frame %zu more times", repeats);
            else
                output_format(page->output, "       those %zu frames %zu more times", period,
                              repeats / period);
            page_end_line(page);
            next += repeats;
            break;
        }
    }
    page_print_rest(page, count - MIN(count, next), "more frames");
    if (stack->frames.count > 0 && stack->end != UT_UNWIND_OUTERMOST) {
        char why[STACK_END_TEXT_SIZE];
        stack_end_text(stack, why);
        say(page->output, "  The frames stop here: %s.", why);
        page_end_line(page);
    }
}

static void print_memory(struct page *page, const char *relation, const struct span *span)
{
    output_format(page->output, "  %s ", relation);
    say_span(page->output, page->findings->inquiry, span);
    if (span->size > 0)
        output_format(page->output, ", 0x%" PRIx64 " to 0x%" PRIx64, span->address,
                      span->address + span->size);
    output_string(page->output, !span->pair.begin.lane ? "; its begin is overwritten or was not recorded"
                                : span->pair.state == PAIR_OPEN ? "; still open"
                                : !span->pair.end.lane          ? "; its end may have been overwritten"
                                                                : "");
    page_end_line(page);
    if (span->pair.begin.lane)
        page_print_record(page, "    ", &span->pair.begin);
    if (span->pair.end.lane)
        page_print_record(page, "    ", &span->pair.end);
}

static bool bounds(const struct span *span, const struct record *record)
{
    const struct pair *pair = span ? &span->pair : &(struct pair){0};
    return (record->lane == pair->begin.lane && record->sequence == pair->begin.sequence) ||
           (record->lane == pair->end.lane && record->sequence == pair->end.sequence);
}

/* Those that begin or end the spans above have been printed. */
static void print_mentions(struct page *page)
{
    const struct address_facts *address = &page->findings->address;
    const struct recent_records *mentions = &address->mentions;
    size_t first = mentions->list.count, count = 0;
    uint64_t left_out = mentions->total - mentions->list.count;
    for (size_t i = mentions->list.count; i-- > 0;) {
        if (bounds(address->subject, mentions->list.items[i]))
            continue;
        if (count++ < page_at_most(page, MENTION_LINES))
            first = i;
        else
            left_out++;
    }
    if (count == 0)
        return;
    output_string(page->output,
                  address->subject ? "  records that mention an address in it" : "  records that mention it");
    if (left_out > 0)
        output_format(page->output, ", after %" PRIu64 " more", left_out);
    page_end_line(page);
    for (size_t i = first; i < mentions->list.count; i++) {
        if (!bounds(address->subject, mentions->list.items[i]))
            page_print_record(page, "    ", mentions->list.items[i]);
    }
}

static void print_address(struct page *page)
{
    const struct address_facts *address = &page->findings->address;
    if (address->source == ADDRESS_NONE ||
        (!address->subject && address->mentions.total == 0 && address->verdict != ADDRESS_UNKNOWN))
        return;
    page_end_line(page);
    output_format(page->output, "Address 0x%" PRIx64 ":%s", address->value,
                  address->subject               ? ""
                  : address->mentions.total == 0 ? " no span holds it, and no record mentions it."
                                                 : " no span holds it.");
    page_end_line(page);
    if (address->subject &&
        (address->verdict == ADDRESS_PAST_END || address->verdict == ADDRESS_BEFORE_START))
        print_memory(page, address->verdict == ADDRESS_PAST_END ? "after" : "before", address->subject);
    for (size_t i = 0; i < address->holders.count && i < page_at_most(page, 2); i++) {
        const struct span *holder = address->holders.items[i];
        print_memory(page, span_had_ended(holder, address->time_ns) ? "last in" : "in", holder);
    }
    print_mentions(page);
}

/* The newest are the innermost. */
static void print_slices(struct page *page)
{
    const struct findings *findings = page->findings;
    size_t shown = 0;
    for (size_t i = 0; i < findings->slices.count; i++)
        shown += findings_show(findings, findings->slices.items[i]);
    const size_t left_out = shown - MIN(shown, page_at_most(page, OPEN_OF_A_KIND));
    for (size_t i = 0, seen = 0; i < findings->slices.count; i++) {
        if (findings_show(findings, findings->slices.items[i]) && seen++ >= left_out)
            page_print_record(page, "    ", findings->slices.items[i]);
    }
    page_print_rest(page, left_out, "older slices");
}

static void print_open(struct page *page)
{
    const struct findings *findings = page->findings;
    const size_t kinds = spans_kind_count(findings->inquiry->spans);
    if (kinds == 0 && findings->slices.count == 0)
        return;
    page_end_line(page);
    output_string(page->output,
                  findings->open.count + findings->slices.count == 0 ? "Open: nothing" : "Open:");
    for (size_t i = 0, named = 0; i < kinds; i++) {
        const struct span_tally *tally = &findings->tallies[i];
        if (tally->open > 0)
            say(page->output, "%s %s (%" PRIu64 ")", named++ > 0 ? "," : "", tally->kind->declared.name,
                tally->open);
    }
    if (findings->slices.count > 0)
        output_format(page->output, "%s slices (%zu)", findings->open.count > 0 ? "," : "",
                      findings->slices.count);
    page_end_line(page);
    size_t printed = 0, of_kind = 0, left_out = 0;
    for (size_t i = 0; i < findings->open.count; i++) {
        const struct span *span = findings->open.items[i];
        of_kind = i > 0 && findings->open.items[i - 1]->kind == span->kind ? of_kind : 0;
        if (!findings_show(findings, &span->pair.begin))
            continue;
        if (span != findings->overdue &&
            (printed >= page_at_most(page, OPEN_LINES) || of_kind >= page_at_most(page, OPEN_OF_A_KIND))) {
            left_out++;
            continue;
        }
        page_print_record(page, "    ", &span->pair.begin);
        printed++;
        of_kind++;
    }
    page_print_rest(page, left_out, "more; 'utrace spans --open' lists them");
    print_slices(page);
}

static void print_blind_spots(struct page *page)
{
    const struct findings *findings = page->findings;
    for (size_t i = 0; i < findings->blind_spots.count; i++) {
        output_string(page->output, i == 0 ? "\nThe dump cannot show:\n  " : "  ");
        output_name(page->output, findings->blind_spots.items[i].text);
        page_end_line(page);
    }
}

bool page_print_text(const struct findings *findings, size_t lines, struct output *output)
{
    struct inquiry *inquiry = findings->inquiry;
    const struct print_options options = {.time_style = TIME_STYLE_RELATIVE,
                                          .origin_ns = findings->ending.time_ns,
                                          .colour = colour_suits(output),
                                          .events = selection_parser(inquiry->selection)};
    /* The page has said which process it is about. */
    struct trace alone = *inquiry->trace;
    alone.processes.items = (struct trace_process **)&findings->process;
    alone.processes.count = 1;
    struct page page = {findings, output, record_printer_create(&alone, &options, output), .lines_max = lines,
                        .shows_all = inquiry->options->shows_all};
    if (!page.printer)
        return false;
    say_headline(output, findings);
    page_end_line(&page);
    page_end_line(&page);
    print_ending(&page);
    print_frames(&page);
    print_address(&page);
    print_open(&page);
    page_print_threads(&page);
    print_blind_spots(&page);
    record_printer_free(page.printer);
    return !page.has_failed;
}
