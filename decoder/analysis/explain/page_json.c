/* Written by hand and not with json-c, since the records in it come from the printer that `decode` uses. */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/explain/page.h"
#include "decoder/analysis/explain/phrases.h"
#include "decoder/export/common/memory_output.h"
#include "decoder/export/common/value_print.h"
#include "decoder/export/info/facts.h"
#include "decoder/export/records/record_printer.h"

struct document {
    const struct findings *findings;
    struct output *output;
    struct record_printer *printer;
    bool is_at_start; /* Of an object or an array. */
    bool has_failed;
};

/* `key` is null in an array. */
static void put_key(struct document *json, const char *key)
{
    output_string(json->output, json->is_at_start ? "" : ",");
    if (key)
        output_format(json->output, "\"%s\":", key);
    json->is_at_start = false;
}

static void enter(struct document *json, const char *key, char bracket)
{
    put_key(json, key);
    output_char(json->output, bracket);
    json->is_at_start = true;
}

static void leave(struct document *json, char bracket)
{
    output_char(json->output, bracket);
    json->is_at_start = false;
}

static void put_null(struct document *json, const char *key)
{
    put_key(json, key);
    output_string(json->output, "null");
}

/* Null if it is empty. */
static void put_bytes(struct document *json, const char *key, const char *text, size_t size)
{
    if (size == 0) {
        put_null(json, key);
        return;
    }
    enter(json, key, '"');
    output_escaped(json->output, text, size, ESCAPE_JSON);
    leave(json, '"');
}

static void put_text(struct document *json, const char *key, const char *text)
{
    put_bytes(json, key, text, strlen(text));
}

static void put_number(struct document *json, const char *key, bool is_known, uint64_t number)
{
    put_key(json, key);
    if (is_known)
        output_format(json->output, "%" PRIu64, number);
    else
        output_string(json->output, "null");
}

static void put_record(struct document *json, const char *key, const struct record *record)
{
    put_key(json, key);
    if (record_printer_print(json->printer, record))
        json->output->next--; /* Its line end, which nothing has flushed yet. */
    else
        json->has_failed = true;
}

static void put_headline(struct document *json)
{
    struct memory_output words = {0};
    memory_output_open(&words);
    say_headline(&words.output, json->findings);
    const struct text text = memory_output_take(&words);
    if (text.bytes)
        put_bytes(json, "summary", text.bytes, text.size);
    else
        json->has_failed = !diag_no_memory(json->findings->inquiry->trace->diag);
    free(words.text.items);
}

static void put_ending(struct document *json)
{
    const struct ending *ending = &json->findings->ending;
    const struct ut_status *fault = &(ending->crash ? ending->crash : ending->dump)->status;
    const struct ut_cause *report = ending->report ? &ending->report->cause : &(struct ut_cause){0};
    enter(json, "end", '{');
    put_text(json, "kind", ending_word(ending->kind));
    put_number(json, "time_ns", ending->time_ns >= 0, (uint64_t)ending->time_ns);
    put_number(json, "signal", ending->crash, fault->fault_signal);
    put_text(json, "signal_name", ending->crash ? signal_word(fault->fault_signal).text : "");
    put_number(json, "tid", ending->crash || ending->kind == ENDING_REPORTED,
               ending->crash ? fault->fault_tid : report->tid);
    put_number(json, "exit_status", ending->dump->status.exited, ending->dump->status.exit_status);
    put_bytes(json, "event", report->name, strnlen(report->name, sizeof report->name));
    leave(json, '}');
}

static void put_frames(struct document *json, const struct unwound_stack *stack)
{
    enter(json, "frames", '[');
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct stack_frame *frame = &stack->frames.items[i];
        enter(json, NULL, '{');
        put_text(json, "function", frame->function);
        put_text(json, "file", frame->file);
        put_number(json, "line", frame->line != 0, frame->line);
        put_text(json, "module", frame->module);
        put_number(json, "offset", true, frame->offset);
        put_number(json, "address", true, frame->address);
        put_key(json, "inlined");
        output_string(json->output, frame->flags & UT_FRAME_INLINED ? "true" : "false");
        leave(json, '}');
    }
    leave(json, ']');
    put_text(json, "frames_end", stack->frames.count > 0 ? stack_end_name(stack->end) : "");
}

static void put_span(struct document *json, const char *key, const struct span *span)
{
    if (!span) {
        put_null(json, key);
        return;
    }
    struct inquiry *inquiry = json->findings->inquiry;
    enter(json, key, '{');
    put_text(json, "span", span->kind->declared.name);
    const struct value value = inquiry_view(inquiry, span_first_record(span))
                                   ? column_value(span->key, &inquiry->view)
                                   : (struct value){0};
    value_print_member(&(struct value_printer){.output = json->output, .syntax = SYNTAX_JSON}, "key", value);
    put_text(json, "state",
             span->pair.end.lane             ? "closed"
             : span->pair.state == PAIR_OPEN ? "open"
                                             : "unknown");
    if (span->has_range) {
        put_number(json, "address", true, span->address);
        put_number(json, "size", span->pair.begin.lane || span->size != 0, span->size);
    }
    if (span->pair.begin.lane)
        put_record(json, "begin", &span->pair.begin);
    else
        put_null(json, "begin");
    if (span->pair.end.lane)
        put_record(json, "end", &span->pair.end);
    leave(json, '}');
}

static void put_records(struct document *json, const char *key, const struct recent_records *records)
{
    enter(json, key, '[');
    for (size_t i = 0; i < records->list.count; i++)
        put_record(json, NULL, records->list.items[i]);
    leave(json, ']');
}

static void put_address(struct document *json)
{
    static const char *const sources[] = {
        [ADDRESS_GIVEN] = "option", [ADDRESS_OF_SIGNAL] = "signal", [ADDRESS_OF_RECORD] = "record"};
    static const char *const verdicts[] = {[ADDRESS_UNKNOWN] = "unknown",
                                           [ADDRESS_NULL] = "null",
                                           [ADDRESS_STACK_OVERFLOW] = "stack_overflow",
                                           [ADDRESS_IN_USE] = "in_use",
                                           [ADDRESS_FREED] = "freed",
                                           [ADDRESS_PAST_END] = "past_end",
                                           [ADDRESS_BEFORE_START] = "before_start"};
    const struct address_facts *address = &json->findings->address;
    if (address->source == ADDRESS_NONE) {
        put_null(json, "address");
        return;
    }
    enter(json, "address", '{');
    put_number(json, "value", true, address->value);
    put_text(json, "source", sources[address->source]);
    put_text(json, "verdict", verdicts[address->verdict]);
    enter(json, "spans", '[');
    for (size_t i = 0; i < address->holders.count; i++)
        put_span(json, NULL, address->holders.items[i]);
    leave(json, ']');
    put_span(json, "below", address->below);
    put_span(json, "above", address->above);
    put_span(json, "user", address->user);
    put_records(json, "records", &address->mentions);
    put_number(json, "record_count", true, address->mentions.total);
    leave(json, '}');
}

static void put_thread(struct document *json, const struct thread_facts *thread)
{
    const struct findings *findings = json->findings;
    const struct ut_thread_note *note = thread->note ? thread->note : &(struct ut_thread_note){0};
    enter(json, NULL, '{');
    put_number(json, "tid", true, thread->tid);
    put_text(json, "name", thread->name);
    put_text(json, "state", thread_state_word(findings, thread));
    put_number(json, "silent_ns", thread->last_ns != 0,
               time_between(thread->last_ns, findings->ending.time_ns));
    put_bytes(json, "system_call", note->call_name, strnlen(note->call_name, sizeof note->call_name));
    put_bytes(json, "wait_channel", note->wait_channel,
              strnlen(note->wait_channel, sizeof note->wait_channel));
    put_number(json, "waits_for", thread->holder != 0, thread->holder);
    struct unwound_stack stack = {0};
    json->has_failed |=
        thread->stack.process && !stack_unwind(findings->inquiry->sites, &thread->stack, &stack);
    put_frames(json, &stack);
    free(stack.frames.items);
    put_records(json, "last", &thread->last);
    leave(json, '}');
}

bool page_print_json(const struct findings *findings, struct output *output)
{
    const struct trace_process *process = findings->process;
    const struct print_options options = {.format = RECORD_FORMAT_JSON,
                                          .events = selection_parser(findings->inquiry->selection)};
    struct document json = {findings, output,
                            record_printer_create(findings->inquiry->trace, &options, output),
                            .is_at_start = true};
    if (!json.printer)
        return false;
    enter(&json, NULL, '{');
    put_headline(&json);
    put_text(&json, "host", process->identity.host);
    put_number(&json, "rank", process->rank != TRACE_NO_RANK, (uint64_t)process->rank);
    put_number(&json, "pid", true, process->identity.pid);
    put_text(&json, "name", process->identity.name);
    put_ending(&json);
    put_frames(&json, &findings->frames);
    put_address(&json);
    enter(&json, "open", '[');
    for (size_t i = 0; i < findings->open.count; i++) {
        if (findings_show(findings, &findings->open.items[i]->pair.begin))
            put_span(&json, NULL, findings->open.items[i]);
    }
    leave(&json, ']');
    enter(&json, "slices", '[');
    for (size_t i = 0; i < findings->slices.count; i++) {
        if (findings_show(findings, findings->slices.items[i]))
            put_record(&json, NULL, findings->slices.items[i]);
    }
    leave(&json, ']');
    put_span(&json, "overdue", findings->overdue);
    enter(&json, "threads", '[');
    for (size_t i = 0; i < findings->threads.count; i++) {
        if (findings->threads.items[i]->is_shown)
            put_thread(&json, findings->threads.items[i]);
    }
    leave(&json, ']');
    enter(&json, "gaps", '[');
    for (size_t i = 0; i < findings->blind_spots.count; i++) {
        enter(&json, NULL, '{');
        put_text(&json, "kind", findings->blind_spots.items[i].kind);
        put_text(&json, "text", findings->blind_spots.items[i].text);
        leave(&json, '}');
    }
    leave(&json, ']');
    output_string(output, "}\n");
    record_printer_free(json.printer);
    return !json.has_failed;
}
