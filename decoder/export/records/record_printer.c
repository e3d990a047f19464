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
    printer->line_end_size = syntax == SYNTAX_TEXT ? 1 : 2;
    memcpy(printer->line_end,
           syntax == SYNTAX_JSON   ? "}\n"
           : syntax == SYNTAX_CELL ? ",\n"
                                   : "\n",
           sizeof printer->line_end);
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

bool record_printer_fields(struct record_printer *printer, const struct record *record)
{
    struct record_view view;
    record_view_open(&view, record, NULL);
    const struct plan *plan = plan_of(printer, &view);
    return (plan && print_content(printer, plan, &view)) || diag_no_memory(printer->diag);
}
