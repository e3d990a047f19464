#include "decoder/analysis/explain/phrases.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/export/common/value_print.h"
#include "decoder/export/info/facts.h"

#define OUTLIVED_NS (UINT64_C(60) * 1000 * 1000 * 1000)

enum {
    LABEL_MAX = 48,
    DEADLOCK_THREADS_NAMED = 6,
};

uint64_t time_between(int64_t earlier_ns, int64_t later_ns)
{
    return later_ns > earlier_ns ? (uint64_t)later_ns - (uint64_t)earlier_ns : 0;
}

void say(struct output *output, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) {
        output->error = ENOMEM;
    } else {
        output_name(output, text);
        free(text);
    }
    va_end(arguments);
}

static void say_quoted(struct output *output, const char *text, size_t size)
{
    output_char(output, '"');
    output_escaped(output, text, MIN(size, LABEL_MAX), ESCAPE_QUOTED);
    output_string(output, size > LABEL_MAX ? "...\"" : "\"");
}

void say_thread(struct output *output, const struct findings *findings, uint32_t tid)
{
    const struct thread_facts *thread = findings_thread(findings, tid);
    output_format(output, "thread %" PRIu32, tid);
    if (thread && *thread->name) {
        output_char(output, ' ');
        say_quoted(output, thread->name, strlen(thread->name));
    }
}

void say_span(struct output *output, struct inquiry *inquiry, const struct span *span)
{
    say(output, "%s ", span->kind->declared.name);
    const struct record_type *type = inquiry_view(inquiry, span_first_record(span));
    if (!type)
        return;
    const struct value key = column_value(span->key, &inquiry->view);
    value_print(&(struct value_printer){.output = output, .syntax = SYNTAX_TEXT}, &key);
    for (uint32_t i = 0; key.type != VALUE_STRING && i < type->columns.count; i++) {
        const struct value label = column_value(&type->columns.items[i], &inquiry->view);
        if (label.type == VALUE_STRING && label.as_string.size > 1) {
            output_char(output, ' ');
            say_quoted(output, label.as_string.bytes, label.as_string.size);
            return;
        }
    }
}

void say_frame(struct output *output, const struct stack_frame *frame)
{
    if (*frame->function)
        output_name(output, frame->function);
    else
        say(output, "%s%s0x%" PRIx64, basename(frame->module), *frame->module ? "+" : "", frame->offset);
    if (*frame->file && frame->line != 0)
        say(output, " at %s:%" PRIu32, basename(frame->file), frame->line);
    else if (*frame->function && *frame->module)
        say(output, " in %s", basename(frame->module));
}

const char *thread_state_word(const struct findings *findings, const struct thread_facts *thread)
{
    const struct ending *ending = &findings->ending;
    if (ending->crash && ending->crash->status.fault_tid == thread->tid)
        return "crashed";
    if (thread->has_exited)
        return "exited";
    if (ending->kind == ENDING_REPORTED && ending->dump->cause.tid == thread->tid)
        return "reporting";
    switch (thread->note ? thread->note->state : '\0') {
    case 'R':
        return "running";
    case 'S':
        return "sleeping";
    case 'D':
        return "uninterruptible";
    case 'T':
    case 't':
        return "stopped";
    default:
        return ending->dump->cause.liveness == UT_LIVENESS_DEAD ? "dead" : "unknown";
    }
}

static void say_event(struct output *output, const struct trace_dump *report)
{
    output_string(output, "reported the event ");
    say_quoted(output, report->cause.name, strnlen(report->cause.name, sizeof report->cause.name));
}

void say_ending(struct output *output, const struct ending *ending)
{
    const struct ut_status *status = &ending->dump->status;
    if (ending->report && ending->kind != ENDING_REPORTED) {
        say_event(output, ending->report);
        output_string(output, ", and later ");
    }
    const uint32_t first_signal = (ending->crash ? ending->crash : ending->dump)->status.fault_signal;
    switch (ending->kind) {
    case ENDING_CRASHED:
        output_format(output, "crashed with %s", signal_word(first_signal).text);
        if (status->fault_signal != first_signal)
            output_format(output, " and then %s", signal_word(status->fault_signal).text);
        break;
    case ENDING_REPORTED:
        say_event(output, ending->dump);
        break;
    case ENDING_FAILED:
    case ENDING_SUCCEEDED:
        output_format(output, "exited with status %u", status->exit_status);
        break;
    case ENDING_VANISHED:
        output_string(output, "was killed, or ended without calling exit");
        break;
    case ENDING_STOPPED:
        output_string(output, "was stopped when it was dumped");
        break;
    case ENDING_ALIVE:
        output_string(output,
                      status->exited ? "was exiting when it was dumped" : "was alive when it was dumped");
        break;
    case ENDING_UNKNOWN:
        output_string(output, ending->dump->cause.reason == UT_REASON_CORE
                                  ? "dumped core"
                                  : "may or may not have been alive when it was dumped");
        break;
    }
}

bool frame_is_of_c_library(const struct stack_frame *frame)
{
    const char *module = basename(frame->module);
    return strncmp(module, "libc.so", 7) == 0 || strncmp(module, "libstdc++.so", 12) == 0 ||
           strncmp(module, "libpthread.so", 13) == 0;
}

/* Where abort() and its like were called from says more than where they are. */
static const struct stack_frame *telling_frame(const struct unwound_stack *stack)
{
    for (size_t i = 0; i < stack->frames.count; i++) {
        if (*stack->frames.items[i].module && !frame_is_of_c_library(&stack->frames.items[i]))
            return &stack->frames.items[i];
    }
    return stack->frames.items;
}

static void say_crash(struct output *output, const struct findings *findings)
{
    say_thread(output, findings, findings->ending.crash->status.fault_tid);
    output_char(output, ' ');
    say_ending(output,
               &(struct ending){ENDING_CRASHED, findings->ending.dump, .crash = findings->ending.crash});
    if (findings->frames.frames.count > 0) {
        output_string(output, " in ");
        say_frame(output, telling_frame(&findings->frames));
    }
}

static void say_use_after_free(struct output *output, const struct findings *findings)
{
    const struct address_facts *address = &findings->address;
    const struct span *memory = address->subject;
    say(output, ", whose %s came %s before the %s", memory->kind->declared.end,
        short_duration(time_between(memory->pair.end_ns, address->time_ns)).text,
        address->source == ADDRESS_GIVEN ? "end" : "fault");
    if (!address->user)
        return;
    const bool was_open = address->user->pair.begin_ns <= memory->pair.end_ns;
    output_string(output, was_open ? ", while " : ", and before ");
    say_span(output, findings->inquiry, address->user);
    output_string(output, was_open ? ", which refers to it, was open" : ", which refers to it, began");
}

static void say_place_of_address(struct output *output, const struct findings *findings)
{
    const struct address_facts *address = &findings->address;
    const struct span *memory = address->subject;
    const uint64_t offset = address->value - memory->address;
    output_format(output, "%s 0x%" PRIx64 " lies ",
                  address->source == ADDRESS_GIVEN ? "address" : "the fault's address", address->value);
    if (address->verdict == ADDRESS_PAST_END && offset == memory->size)
        output_string(output, "just past the end of ");
    else if (address->verdict == ADDRESS_PAST_END)
        output_format(output, "%" PRIu64 " bytes past the end of ", offset - memory->size);
    else if (address->verdict == ADDRESS_BEFORE_START)
        output_format(output, "%" PRIu64 " bytes before the start of ", -offset);
    else
        output_string(output, "in ");
    say_span(output, findings->inquiry, memory);
    if (address->verdict == ADDRESS_FREED) {
        say_use_after_free(output, findings);
        return;
    }
    if (memory->pair.state == PAIR_UNKNOWN && !memory->pair.end.lane)
        output_string(output, ", whose end may have been overwritten");
    else if (address->verdict == ADDRESS_IN_USE)
        output_string(output, ", which was still in use");
    if (address->user) {
        output_string(output, ", and ");
        say_span(output, findings->inquiry, address->user);
        output_string(output, ", which refers to that, was open");
    }
}

/* A fault record that the process has long outlived is not what went wrong in the end. */
static bool is_outlived(const struct findings *findings)
{
    int64_t last_ns = 0;
    for (size_t i = 0; i < findings->threads.count; i++)
        last_ns = MAX(last_ns, findings->threads.items[i]->last_ns);
    return findings->address.source == ADDRESS_OF_RECORD &&
           time_between(findings->address.time_ns, last_ns) > OUTLIVED_NS;
}

static bool say_fault(struct output *output, const struct findings *findings)
{
    static const char *const titles[] = {[ADDRESS_UNKNOWN] = "Fault",
                                         [ADDRESS_NULL] = "Null pointer",
                                         [ADDRESS_STACK_OVERFLOW] = "Stack overflow",
                                         [ADDRESS_IN_USE] = "Fault",
                                         [ADDRESS_FREED] = "Use after free",
                                         [ADDRESS_PAST_END] = "Overrun",
                                         [ADDRESS_BEFORE_START] = "Underrun"};
    const struct address_facts *address = &findings->address;
    const bool is_given = address->source == ADDRESS_GIVEN;
    if (address->source == ADDRESS_NONE || (is_given && !address->subject) || is_outlived(findings))
        return false;
    output_format(output, "%s: ", is_given ? "As asked" : titles[address->verdict]);
    if (address->subject) {
        say_place_of_address(output, findings);
    } else if (address->source == ADDRESS_OF_SIGNAL) {
        say_crash(output, findings);
        if (address->verdict != ADDRESS_STACK_OVERFLOW)
            output_format(output, ", on the address 0x%" PRIx64, address->value);
    } else {
        say_thread(output, findings, address->fault->tid);
        output_format(output, " recorded a fault at 0x%" PRIx64 ", which lies in no span that the dump has",
                      address->value);
    }
    return true;
}

static bool say_deadlock(struct output *output, const struct findings *findings)
{
    const struct thread_facts *first = NULL;
    for (size_t i = findings->threads.count; i-- > 0;)
        first = findings->threads.items[i]->is_in_deadlock ? findings->threads.items[i] : first;
    if (!first)
        return false;
    output_string(output, "Deadlock: ");
    say_thread(output, findings, first->tid);
    const struct thread_facts *thread = first;
    for (int named = 0; named == 0 || thread != first;
         named++, thread = findings_thread(findings, thread->holder)) {
        if (named == DEADLOCK_THREADS_NAMED) {
            output_string(output, ", and so on in a circle");
            break;
        }
        output_string(output, named > 0 ? ", which waits for " : " waits for ");
        if (thread->holding)
            say_span(output, findings->inquiry, thread->holding);
        else
            output_format(output, "the mutex at 0x%" PRIx64, thread->note->arguments[0]);
        output_string(output, ", held by ");
        if (thread->holder == thread->tid)
            output_string(output, "itself");
        else
            say_thread(output, findings, thread->holder);
    }
    return true;
}

static bool say_overdue(struct output *output, const struct findings *findings)
{
    const struct span *span = findings->overdue;
    if (!span)
        return false;
    const struct span_tally *tally = &findings->tallies[span->kind->number];
    const bool is_overtaken = tally->last_begin_ns > span->pair.begin_ns;
    if (is_overtaken)
        say(output, "Lost %s: ", span->kind->declared.end);
    else
        output_string(output, "Stuck: ");
    say_span(output, findings->inquiry, span);
    output_format(output, " has been open for %s",
                  short_duration(time_between(span->pair.begin_ns, findings->ending.time_ns)).text);
    if (tally->closed > 0)
        output_format(output, ", though %s took at most %s",
                      is_overtaken ? "later ones have ended, and the others" : "the others",
                      short_duration((uint64_t)tally->longest_ns).text);
    return true;
}

static void say_plain_end(struct output *output, const struct findings *findings)
{
    output_string(output, "The process ");
    say_ending(output, &findings->ending);
    const enum ending_kind kind = findings->ending.kind;
    for (size_t i = 0; (kind == ENDING_ALIVE || kind == ENDING_STOPPED) && i < findings->threads.count; i++) {
        const struct thread_facts *thread = findings->threads.items[i];
        if (thread->has_exited || thread->last_ns == 0)
            continue;
        output_string(output, ", and ");
        say_thread(output, findings, thread->tid);
        output_format(output, " had been silent longest, for %s",
                      short_duration(time_between(thread->last_ns, findings->ending.time_ns)).text);
        break;
    }
}

void say_headline(struct output *output, const struct findings *findings)
{
    if (!say_fault(output, findings) && !say_deadlock(output, findings)) {
        const struct trace_dump *crash = findings->ending.crash;
        if (crash) {
            output_string(output, "Crash: ");
            say_crash(output, findings);
            if (findings->overdue) {
                output_string(output, ", while ");
                say_span(output, findings->inquiry, findings->overdue);
                output_string(output, " was overdue");
            }
        } else if (!say_overdue(output, findings)) {
            say_plain_end(output, findings);
        }
    }
    output_char(output, '.');
}
