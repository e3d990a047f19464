#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/explain/page.h"
#include "decoder/analysis/explain/phrases.h"
#include "decoder/support/columns.h"

enum {
    THREAD_LINES_MIN = 6,
    THREAD_FRAMES = 6,
};

static void print_thread_state(struct page *page, const struct thread_facts *thread, size_t count)
{
    struct output *output = page->output;
    const struct ut_thread_note *note = thread->note;
    const char *state = thread_state_word(page->findings, thread);
    output_string(output, "  ");
    say_thread(output, page->findings, thread->tid);
    if (count > 1)
        output_format(output, " and %zu like it", count - 1);
    if (thread->last_ns != 0)
        output_format(output, ": silent for %s",
                      short_duration(time_between(thread->last_ns, page->findings->ending.time_ns)).text);
    else
        output_string(output, ": no records");
    if (strcmp(state, "unknown") != 0 && strcmp(state, "dead") != 0)
        output_format(output, "; %s", state);
    if (note && *note->call_name)
        say(output, " in %.*s", (int)sizeof note->call_name, note->call_name);
    else if (note && note->system_call != UT_NO_SYSTEM_CALL)
        output_format(output, " in system call %" PRId32, note->system_call);
    if (note && *note->wait_channel)
        say(output, " (%.*s)", (int)sizeof note->wait_channel, note->wait_channel);
    if (thread->holder != 0) {
        output_string(output, "; waits for ");
        say_thread(output, page->findings, thread->holder);
    }
    page_end_line(page);
}

static bool has_own_frames(const struct thread_facts *thread)
{
    return thread->stack.process && !(thread->stack.flags & UT_STACK_OF_FAULT);
}

static void print_thread_frames(struct page *page, const struct thread_facts *thread)
{
    struct unwound_stack stack = {0};
    if (!stack_unwind(page->findings->inquiry->sites, &thread->stack, &stack)) {
        page->has_failed = true;
        stack.frames.count = 0;
    }
    /* The C library's own frames on the way to a system call all look alike. */
    const size_t count = page_count_frames(page, &stack);
    size_t first = 0;
    while (!page->shows_all && first + 1 < count && frame_is_of_c_library(&stack.frames.items[first + 1]))
        first++;
    for (size_t i = first; i < count; i++) {
        output_string(page->output, i == first ? "    in " : " < ");
        if (i - first == page_at_most(page, THREAD_FRAMES)) {
            output_string(page->output, "...");
            break;
        }
        say_frame(page->output, &stack.frames.items[i]);
        if (i + 1 == stack.frames.count && stack.end != UT_UNWIND_OUTERMOST)
            output_format(page->output, " < ? (%s)", stack_end_name(stack.end));
    }
    page_end_line(page);
    free(stack.frames.items);
}

/* Runtimes start pools of threads that never record. Those that wait in one way share a line. */
static bool are_alike(const struct thread_facts *a, const struct thread_facts *b)
{
    return a->last_ns == 0 && b->last_ns == 0 && a->note && b->note && a->holder == 0 && b->holder == 0 &&
           a->is_shown == b->is_shown && strcmp(a->name, b->name) == 0 && a->note->state == b->note->state &&
           a->note->system_call == b->note->system_call && a->stack.pc == b->stack.pc &&
           memcmp(a->note->wait_channel, b->note->wait_channel, sizeof a->note->wait_channel) == 0;
}

/* How many threads the one at that place stands for: 0 if the one before it does. */
static size_t count_alike(const struct page *page, size_t place)
{
    struct thread_facts *const *threads = page->findings->threads.items;
    if (page->shows_all)
        return threads[place]->is_shown;
    if (!threads[place]->is_shown || (place > 0 && are_alike(threads[place - 1], threads[place])))
        return 0;
    size_t end = place + 1;
    while (end < page->findings->threads.count && are_alike(threads[place], threads[end]))
        end++;
    return end - place;
}

static size_t lines_of(const struct thread_facts *thread, size_t records)
{
    return 1 + has_own_frames(thread) + MIN(records, thread->last.list.count);
}

/* A page that cannot hold all threads gives its room to these in turn. */
enum thread_tier {
    TIER_AT_FAULT,
    TIER_RECORDING,
    TIER_OTHER,
    TIERS,
};

static enum thread_tier tier_of(const struct page *page, const struct thread_facts *thread)
{
    const char *state = thread_state_word(page->findings, thread);
    if (thread->is_in_deadlock || strcmp(state, "crashed") == 0 || strcmp(state, "reporting") == 0 ||
        strcmp(state, "uninterruptible") == 0)
        return TIER_AT_FAULT;
    return thread->has_exited || thread->last_ns == 0 ? TIER_OTHER : TIER_RECORDING;
}

/* The most records of each thread that fit, and the lines that each tier may then have. */
static size_t share_lines(const struct page *page, size_t lines, size_t tier_lines[TIERS])
{
    const struct findings *findings = page->findings;
    size_t records = LAST_RECORDS;
    for (;; records--) {
        memset(tier_lines, 0, TIERS * sizeof *tier_lines);
        for (size_t i = 0; i < findings->threads.count; i++) {
            const struct thread_facts *thread = findings->threads.items[i];
            tier_lines[tier_of(page, thread)] += count_alike(page, i) > 0 ? lines_of(thread, records) : 0;
        }
        if (page->shows_all)
            return records;
        if (records == 1 || tier_lines[TIER_AT_FAULT] + tier_lines[TIER_RECORDING] <= lines)
            break;
    }
    for (size_t tier = 0; tier < TIERS; tier++) {
        tier_lines[tier] = MIN(tier_lines[tier], lines);
        lines -= tier_lines[tier];
    }
    return records;
}

void page_print_threads(struct page *page)
{
    const struct findings *findings = page->findings;
    page_end_line(page);
    output_string(page->output, findings->threads.count > 0 ? "Threads, the longest silent first:"
                                                            : "Threads: none has a record");
    page_end_line(page);
    const size_t taken =
        page->lines + 1 + (findings->blind_spots.count > 0 ? findings->blind_spots.count + 2 : 0);
    size_t tier_lines[TIERS], left_out = 0;
    const size_t records =
        share_lines(page, MAX(page->lines_max, taken + THREAD_LINES_MIN) - taken, tier_lines);
    for (size_t i = 0; i < findings->threads.count; i++) {
        const struct thread_facts *thread = findings->threads.items[i];
        size_t *room = &tier_lines[tier_of(page, thread)];
        const size_t count = count_alike(page, i);
        if (count == 0)
            continue;
        if (lines_of(thread, records) > *room) {
            *room = 0;
            left_out += count;
            continue;
        }
        *room -= lines_of(thread, records);
        print_thread_state(page, thread, count);
        if (has_own_frames(thread))
            print_thread_frames(page, thread);
        for (size_t k = thread->last.list.count - MIN(records, thread->last.list.count);
             k < thread->last.list.count; k++)
            page_print_record(page, "    ", thread->last.list.items[k]);
    }
    page_print_rest(page, left_out, "more threads; --all shows them");
}
