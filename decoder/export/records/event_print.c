/* The content of a track event's line. */
#include <stdlib.h>

#include "decoder/export/records/printer_state.h"

/* Writes `name=value` pairs or the members of a JSON object, whichever the syntax asks for. */
struct pairs {
    struct output *output;
    enum syntax syntax;
    bool colour;
    bool opens;
};

static void print_label(struct pairs *pairs, const char *name, size_t size)
{
    char *const start = output_reserve(pairs->output, STRING_ROOM + 2 * LITERAL_SLACK);
    char *end = put_label(start, name, size, pairs->syntax, pairs->colour);
    if (pairs->opens)
        memmove(start, start + 1, (size_t)(--end - start));
    pairs->opens = false;
    output_commit(pairs->output, end);
}

static void print_value(struct output *output, const struct track_value *value, enum syntax syntax)
{
    if (value->type == TRACK_VALUE_STRING) {
        output_quoted(output, value->as_string.bytes ? value->as_string.bytes : "", value->as_string.size,
                      syntax);
        return;
    }
    char *to = output_reserve(output, NUMBER_ROOM);
    if (value->type == TRACK_VALUE_NONE)
        to = stpcpy(to, syntax == SYNTAX_CELL ? "" : "null");
    else if (value->type == TRACK_VALUE_BOOL)
        to = stpcpy(to, value->as_uint ? "true" : "false");
    else if (value->type == TRACK_VALUE_INT)
        to = put_signed(to, value->as_int);
    else if (value->type == TRACK_VALUE_DOUBLE)
        to = put_float(to, value->as_double, false, syntax);
    else if (value->type == TRACK_VALUE_POINTER && syntax == SYNTAX_TEXT)
        to = put_hex(PUT_CONSTANT(to, "0x"), value->as_uint);
    else
        to = put_unsigned(to, value->as_uint);
    output_commit(output, to);
}

static void print_pair(struct pairs *pairs, const char *name, struct track_value value)
{
    if (pairs->syntax == SYNTAX_CELL)
        output_char(pairs->output, ',');
    else if (value.type == TRACK_VALUE_NONE)
        return;
    else
        print_label(pairs, name, strlen(name));
    print_value(pairs->output, &value, pairs->syntax);
}

static struct track_value text_value(struct track_text text)
{
    return (struct track_value){.type = text.bytes ? TRACK_VALUE_STRING : TRACK_VALUE_NONE,
                                .as_string = text};
}

static struct track_value string_value(const char *text)
{
    return text_value((struct track_text){text, text ? (uint32_t)strlen(text) : 0});
}

static bool same_text(struct track_text a, struct track_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static bool is_chosen(struct record_printer *printer, struct track_text name)
{
    const struct print_options *options = &printer->options;
    for (size_t i = 0; i < options->field_count; i++) {
        if (same_text(name, string_value(options->fields[i]).as_string))
            return printer->arguments_met[i] = true;
    }
    return options->field_count == 0;
}

static bool may_repeat_a_name(const struct track_event *event)
{
    enum {
        COMPARED_MAX = 32
    };
    for (size_t i = 1; i < event->args.count && i < COMPARED_MAX; i++) {
        for (size_t j = 0; j < i; j++) {
            if (same_text(event->args.items[i].name, event->args.items[j].name))
                return true;
        }
    }
    return event->args.count > COMPARED_MAX;
}

static bool make_unique(struct table *labels, struct track_text *name)
{
    char *copy = strndup(name->bytes, name->size < UT_LAYOUT_TEXT_MAX ? name->size : UT_LAYOUT_TEXT_MAX);
    const uint32_t number = copy ? field_label_add(labels, copy) : TABLE_NONE;
    free(copy);
    if (number != TABLE_NONE)
        *name = string_value(table_key(labels, number, NULL)).as_string;
    return number != TABLE_NONE;
}

static bool print_arguments(struct pairs *pairs, const struct track_event *event,
                            struct record_printer *printer)
{
    const bool needs_labels = may_repeat_a_name(event);
    struct table labels = {0};
    size_t i = 0;
    for (; i < event->args.count; i++) {
        struct track_text name = event->args.items[i].name;
        name.bytes = name.bytes ? name.bytes : "";
        if (needs_labels && !make_unique(&labels, &name))
            break;
        if (is_chosen(printer, name)) {
            print_label(pairs, name.bytes, name.size);
            print_value(pairs->output, &event->args.items[i].value, pairs->syntax);
        }
    }
    table_release(&labels);
    return i == event->args.count;
}

static bool print_argument_object(struct record_printer *printer, const struct track_event *event)
{
    const bool is_cell = printer->syntax == SYNTAX_CELL;
    struct pairs members = {printer->output, is_cell ? SYNTAX_JSON_IN_CELL : SYNTAX_JSON, false, true};
    output_string(printer->output, is_cell ? ",\"{" : ",\"args\":{");
    const bool printed = print_arguments(&members, event, printer);
    output_string(printer->output, is_cell ? "}\"" : "}");
    return printed;
}

static void print_flows(struct pairs *pairs, const struct track_event *event, bool terminating)
{
    const bool is_cell = pairs->syntax == SYNTAX_CELL, is_text = pairs->syntax == SYNTAX_TEXT;
    const char *name = terminating ? "flow_ends" : "flows";
    bool is_open = false;
    if (is_cell)
        output_char(pairs->output, ',');
    for (size_t i = 0; i < event->flows.count; i++) {
        if (event->flows.items[i].terminates != terminating)
            continue;
        if (!is_open && !is_cell)
            print_label(pairs, name, strlen(name));
        output_string(pairs->output, is_open ? (is_text ? ", " : ",") : (is_cell ? "\"[" : "["));
        print_value(pairs->output,
                    &(struct track_value){TRACK_VALUE_POINTER, .as_uint = event->flows.items[i].id},
                    pairs->syntax);
        is_open = true;
    }
    if (is_open)
        output_string(pairs->output, is_cell ? "]\"" : "]");
}

/* The line's own time stays that of recording, by which lines are ordered. */
static void print_stamp(struct pairs *pairs, const struct track_event *event, const struct record *record)
{
    const bool is_converted = event->stamp == TRACK_STAMP_CONVERTED;
    if (pairs->syntax != SYNTAX_TEXT) {
        print_pair(pairs, "event_time_ns",
                   (struct track_value){is_converted ? TRACK_VALUE_INT : TRACK_VALUE_NONE,
                                        .as_int = event->time_ns});
    } else if (is_converted) {
        print_label(pairs, "happened", strlen("happened"));
        char *to =
            put_relative_time(output_reserve(pairs->output, TIME_ROOM), event->time_ns - record->time_ns);
        output_commit(pairs->output, PUT_CONSTANT(to, "s"));
    }
    if (event->stamp == TRACK_STAMP_FOREIGN && pairs->syntax != SYNTAX_CELL) {
        print_pair(pairs, "clock_id", (struct track_value){TRACK_VALUE_UINT, .as_uint = event->clock_id});
        print_pair(pairs, "timestamp", (struct track_value){TRACK_VALUE_UINT, .as_uint = event->timestamp});
    }
}

bool print_track_event(struct record_printer *printer, const struct record *record, bool with_title)
{
    const struct track_event *event = track_event_parse(printer->options.events, record);
    if (!event)
        return false;
    struct output *output = printer->output;
    struct pairs pairs = {output, printer->syntax, printer->options.colour, false};
    const bool is_text = pairs.syntax == SYNTAX_TEXT, is_cell = pairs.syntax == SYNTAX_CELL;
    const char *type = track_event_type_name(event->type);
    if (is_cell)
        output_string(output, ",,");
    if (!is_text)
        print_pair(&pairs, "event", string_value(type));
    else if (with_title)
        output_commit(output, put_title(output_reserve(output, NUMBER_ROOM), printer, type));
    print_pair(&pairs, "category", text_value(event->category));
    print_pair(&pairs, "name", text_value(event->name));
    print_pair(&pairs, "track",
               string_value(is_text && event->track->kind == TRACK_THREAD ? NULL : event->track->name));
    print_pair(&pairs, "value", event->value);
    if (!(is_text ? print_arguments(&pairs, event, printer) : print_argument_object(printer, event)))
        return false;
    print_flows(&pairs, event, false);
    print_flows(&pairs, event, true);
    print_pair(&pairs, "correlation", event->correlation);
    print_stamp(&pairs, event, record);
    if (is_cell)
        output_literal(output, csv_commas(&printer->columns, table_count(&printer->columns.paths)));
    else if (event->trimmed)
        output_string(output, is_text ? " [trimmed]" : ",\"trimmed\":true");
    return true;
}
