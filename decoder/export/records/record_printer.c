#include "decoder/export/records/record_printer.h"

#include <stdlib.h>

#include "decoder/export/records/printer_state.h"

bool colour_suits(const struct output *output)
{
    const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    return output->is_terminal && terminal && strcmp(terminal, "dumb") != 0 && (!no_colour || !*no_colour);
}

static void choose_origin(struct record_printer *printer, const struct trace *trace)
{
    bool *shows = printer->shows;
    memset(shows, printer->line.syntax != SYNTAX_TEXT, sizeof printer->shows);
    shows[BUILTIN_TID] = true;
    shows[BUILTIN_THREAD] = printer->line.syntax == SYNTAX_TEXT ? printer->options.thread_names
                                                                : printer->line.syntax == SYNTAX_JSON;
    for (size_t i = 1; i < trace->processes.count; i++) {
        const struct trace_process *first = trace->processes.items[0], *other = trace->processes.items[i];
        shows[BUILTIN_HOST] |= strcmp(first->identity.host, other->identity.host) != 0;
        shows[BUILTIN_RANK] |= first->rank != other->rank;
        shows[BUILTIN_PID] |= first->identity.pid != other->identity.pid;
    }
}

struct record_printer *record_printer_create(const struct trace *trace, const struct print_options *options,
                                             struct output *output)
{
    static const enum syntax syntaxes[] = {[RECORD_FORMAT_TEXT] = SYNTAX_TEXT,
                                           [RECORD_FORMAT_JSON] = SYNTAX_JSON,
                                           [RECORD_FORMAT_CSV] = SYNTAX_CELL};
    struct record_printer *printer = calloc(1, sizeof *printer);
    if (!printer) {
        diag_no_memory(trace->diag);
        return NULL;
    }
    const enum syntax syntax = syntaxes[options->format];
    printer->options = *options;
    printer->line = (struct value_printer){output, syntax, options->colour && syntax == SYNTAX_TEXT, false};
    printer->trace = trace;
    printer->diag = trace->diag;
    printer->time = (struct time_text){.style = options->time_style, .origin_ns = options->origin_ns};
    printer->types.as_shown = syntax == SYNTAX_TEXT;
    printer->plans.value_size = sizeof(struct plan);
    printer->origins.value_size = sizeof(struct literal);
    printer->lanes = calloc(trace->lanes.count + 1, sizeof *printer->lanes);
    printer->arguments_met = calloc(options->field_count + 1, sizeof *printer->arguments_met);
    choose_origin(printer, trace);
    bool ready = (printer->lanes && printer->arguments_met) || diag_no_memory(printer->diag);
    if (ready && !options->events)
        ready = (printer->options.events = printer->own_events = track_event_parser_create(printer->diag));
    if (ready && syntax == SYNTAX_CELL)
        ready = csv_collect_columns(printer) && (options->omits_header || csv_print_header(printer));
    if (ready)
        return printer;
    record_printer_free(printer);
    return NULL;
}

void record_printer_free(struct record_printer *printer)
{
    if (!printer)
        return;
    for (uint32_t i = 0; i < table_count(&printer->plans); i++) {
        struct plan *plan = table_value(&printer->plans, i);
        free(plan->columns.items);
        shortcuts_release(&plan->shortcuts);
    }
    table_release(&printer->plans);
    table_release(&printer->origins);
    table_release(&printer->pool.kept);
    table_release(&printer->csv_columns);
    record_types_release(&printer->types);
    track_event_parser_free(printer->own_events);
    free(printer->arguments_met);
    free(printer->lanes);
    free(printer);
}

ALWAYS_INLINE struct plan *find_plan(struct record_printer *printer, const struct record_view *view)
{
    const struct ut_layout *layout = view->layout;
    struct plan **recent = &printer->recent[((uintptr_t)layout / 16 + view->reading) % RECENT_PLANS];
    if (!layout || !*recent || (*recent)->type->layout != layout ||
        (*recent)->shortcuts.reading != view->reading)
        *recent = plan_of(printer, view);
    return *recent;
}

bool record_printer_prepare(struct record_printer *printer, const struct record *record,
                            const struct track_event **event)
{
    *event = NULL;
    return !record_is_track_event(record) || (*event = track_event_parse(printer->options.events, record));
}

ALWAYS_INLINE char *put_head(char *to, struct record_printer *printer, const struct record *record,
                             struct literal origin)
{
    struct time_text *time = &printer->time;
    if (printer->line.syntax == SYNTAX_TEXT) {
        if (printer->line.colour)
            to = PUT_CONSTANT(to, COLOUR_FAINT);
        return put_literal(put_time(to, time, record->time_ns), origin);
    }
    if (printer->line.syntax == SYNTAX_JSON)
        to = PUT_CONSTANT(to, "{\"time_ns\":");
    else
        to = PUT_CONSTANT(put_time(to, time, record->time_ns), ",");
    to = put_unix_ns(to, time, record->time_ns);
    if (printer->line.syntax == SYNTAX_JSON && time->style == TIME_STYLE_RELATIVE)
        to = put_signed(PUT_CONSTANT(to, ",\"relative_ns\":"), record->time_ns - time->origin_ns);
    return fast_unsigned(put_literal(to, origin), record->sequence);
}

bool record_printer_line(struct record_printer *printer, const struct record *record,
                         const struct track_event *event)
{
    struct output *output = printer->line.output;
    struct record_view view;
    record_view_open(&view, record, event);
    struct origin *origin = &printer->lanes[record->lane->number];
    const struct plan *plan = find_plan(printer, &view);
    if (!plan || ((origin->tid != record->tid || !origin->text) && !compile_origin(printer, &view, origin)))
        return diag_no_memory(printer->diag);
    const bool is_whole = record->size >= plan->shortcuts.whole_size;
    char *to = output_reserve(output, origin->size + 4 * TIME_ROOM +
                                          (is_whole ? plan->shortcuts.room : plan->title.size));
    to =
        put_literal(put_head(to, printer, record, (struct literal){origin->text, origin->size}), plan->title);
    if (is_whole)
        to = shortcuts_print(&plan->shortcuts, output, to, &view);
    if (is_whole && record->length == record->size && !printer->options.raw && !printer->options.call_sites) {
        *to = printer->line.syntax == SYNTAX_JSON ? '}' : ',';
        to += printer->line.syntax != SYNTAX_TEXT;
        output_commit(output, PUT_CONSTANT(to, "\n"));
        return output->error == 0;
    }
    output_commit(output, to);
    if (!is_whole && !print_content(printer, plan, &view))
        return diag_no_memory(printer->diag);
    return print_tail(printer, &view) && output->error == 0;
}

bool record_printer_print(struct record_printer *printer, const struct record *record)
{
    const struct track_event *event;
    return record_printer_prepare(printer, record, &event) && record_printer_line(printer, record, event);
}

bool record_printer_fields(struct record_printer *printer, const struct record *record)
{
    const struct track_event *event;
    if (!record_printer_prepare(printer, record, &event))
        return false;
    struct record_view view;
    record_view_open(&view, record, event);
    const struct plan *plan = find_plan(printer, &view);
    if (plan && plan->type == &bare_type)
        value_print_content(printer->line.output, &bare_type, &view);
    return (plan && (plan->type == &bare_type || print_content(printer, plan, &view))) ||
           diag_no_memory(printer->diag);
}
