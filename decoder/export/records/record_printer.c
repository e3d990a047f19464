#include "decoder/export/records/record_printer.h"

#include <stdlib.h>

#include "decoder/export/records/printer_state.h"

bool colour_suits(const struct output *output)
{
    const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    return output->is_terminal && terminal && strcmp(terminal, "dumb") != 0 && (!no_colour || !*no_colour);
}

static void choose_identity(struct record_printer *printer, const struct trace *trace)
{
    for (size_t i = 1; i < trace->processes.count; i++) {
        const struct trace_process *first = trace->processes.items[0], *other = trace->processes.items[i];
        printer->shows_host |= strcmp(first->identity.host, other->identity.host) != 0;
        printer->shows_rank |= first->rank != other->rank;
        printer->shows_pid |= first->identity.pid != other->identity.pid;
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
    printer->options = *options;
    printer->options.colour &= options->format == RECORD_FORMAT_TEXT;
    printer->syntax = syntaxes[options->format];
    printer->output = output;
    printer->diag = trace->diag;
    printer->time = (struct time_text){.style = options->time_style, .origin_ns = options->origin_ns};
    printer->layouts.value_size = sizeof(struct layout_plan);
    printer->origins.value_size = sizeof(struct literal);
    printer->has_tail = options->raw || options->call_sites;
    printer->lanes = calloc(trace->lanes.count + 1, sizeof *printer->lanes);
    printer->arguments_met = calloc(options->field_count + 1, sizeof *printer->arguments_met);
    choose_identity(printer, trace);
    bool ready = (printer->lanes && printer->arguments_met) || diag_no_memory(printer->diag);
    if (ready && !options->events)
        ready = (printer->options.events = printer->own_events = track_event_parser_create(printer->diag));
    if (ready && options->format == RECORD_FORMAT_CSV)
        ready = csv_columns_collect(&printer->columns, options, &printer->pool, printer->diag) &&
                (print_csv_header(printer) || diag_no_memory(printer->diag));
    if (ready)
        return printer;
    record_printer_free(printer);
    return NULL;
}

void record_printer_free(struct record_printer *printer)
{
    if (!printer)
        return;
    for (uint32_t i = 0; i < table_count(&printer->layouts); i++)
        field_plan_release(&((struct layout_plan *)table_value(&printer->layouts, i))->fields);
    table_release(&printer->layouts);
    table_release(&printer->origins);
    table_release(&printer->pool.kept);
    csv_columns_release(&printer->columns);
    if (printer->own_events)
        track_event_parser_free(printer->own_events);
    free(printer->arguments_met);
    free(printer->lanes);
    free(printer);
}

static uint32_t event_columns(const struct record_printer *printer)
{
    return printer->options.has_track_events ? EVENT_COLUMNS : 0;
}

char *put_title(char *to, const struct record_printer *printer, const char *name)
{
    const bool colour = printer->options.colour;
    if (printer->syntax == SYNTAX_JSON)
        return PUT_CONSTANT(put_string(PUT_CONSTANT(to, ",\"struct\":"), name, strlen(name), SYNTAX_JSON),
                            ",\"fields\":{");
    if (printer->syntax == SYNTAX_CELL)
        return put_literal(put_string(PUT_CONSTANT(to, ","), name, strlen(name), SYNTAX_CELL),
                           csv_commas(&printer->columns, 1 + event_columns(printer)));
    if (*name)
        to = put_colour(put_bare(put_colour(PUT_CONSTANT(to, " "), COLOUR_BOLD, colour), name), COLOUR_END,
                        colour);
    return PUT_CONSTANT(to, ":");
}

static bool add_chosen_fields(const struct print_options *options, const struct ut_layout *layout,
                              struct field_plan *plan)
{
    for (size_t i = 0; i < options->field_count; i++) {
        struct field_ref ref;
        if (field_find(layout, options->fields[i], &ref) &&
            !field_plan_add_named(plan, options->fields[i], &ref))
            return false;
    }
    return true;
}

static struct layout_plan *compile_layout(struct record_printer *printer, const struct ut_layout *layout)
{
    struct layout_plan *plan = table_put(&printer->layouts, &layout, sizeof layout);
    if (!plan || plan->title.text)
        return plan;
    struct literal_pool *pool = &printer->pool;
    const struct print_options *options = &printer->options;
    plan->title = literal_keep(pool, put_title(pool->draft, printer, layout->name));
    plan->ending = literal_keep(pool, stpcpy(pool->draft, printer->syntax == SYNTAX_JSON ? "}" : ""));
    plan->fields = (struct field_plan){.pool = pool,
                                       .syntax = printer->syntax,
                                       .colour = options->colour,
                                       .opens = printer->syntax == SYNTAX_JSON};
    plan->readings_differ = layout->readings_differ;
    bool compiled;
    if (printer->syntax == SYNTAX_CELL) {
        uint32_t unused;
        compiled = csv_columns_compile(&printer->columns, options, layout, &plan->fields, &unused);
        plan->ending = csv_commas(&printer->columns, unused);
    } else if (options->field_count > 0) {
        compiled = add_chosen_fields(options, layout, &plan->fields);
    } else {
        compiled = field_plan_add_all(&plan->fields, layout);
    }
    const char *line_end = printer->syntax == SYNTAX_JSON   ? "}\n"
                           : printer->syntax == SYNTAX_CELL ? ",\n"
                                                            : "\n";
    plan->line_ending = literal_keep(pool, stpcpy(put_literal(pool->draft, plan->ending), line_end));
    return compiled && !pool->failed ? plan : NULL;
}

static enum ut_reading choose_reading(struct record_printer *printer, struct layout_plan *plan,
                                      const struct record *record)
{
    const struct ut_layout *layout = record_layout(record);
    bool guessed;
    const enum ut_reading reading = ut_layout_reading(layout, record->length, &guessed);
    if (guessed && !plan->has_warned) {
        plan->has_warned = true;
        diag_warning(printer->diag,
                     "object '%s', struct '%s': a record of %u bytes is neither the packed size (%u) nor the "
                     "padded one (%u), and is read as packed; --schema can give the offsets",
                     record->lane->info.object.name, layout->name, record->length,
                     layout->end[UT_READING_PACKED], ut_layout_size(layout));
    }
    return reading;
}

ALWAYS_INLINE void print_fields(struct record_printer *printer, struct layout_plan *plan,
                                const struct record *record)
{
    field_plan_print(&plan->fields, printer->output, record->payload, record->size,
                     plan->readings_differ ? choose_reading(printer, plan, record) : UT_READING_PACKED);
}

static bool print_struct(struct record_printer *printer, const struct record *record, bool with_title)
{
    struct layout_plan **plan = &printer->lanes[record->lane->number].layouts[record->buffer_type];
    if (!*plan && !(*plan = compile_layout(printer, record_layout(record))))
        return false;
    if (with_title)
        output_literal(printer->output, (*plan)->title);
    print_fields(printer, *plan, record);
    output_literal(printer->output, (*plan)->ending);
    return true;
}

static void print_layoutless(struct record_printer *printer, const struct record *record, bool with_title)
{
    struct output *output = printer->output;
    const enum syntax syntax = printer->syntax;
    char *to = output_reserve(output, NUMBER_ROOM);
    if (syntax == SYNTAX_JSON)
        to = PUT_CONSTANT(put_unsigned(PUT_CONSTANT(to, ",\"buffer_type\":"), record->buffer_type),
                          ",\"text\":");
    else if (syntax == SYNTAX_CELL)
        to = PUT_CONSTANT(to, ",,");
    else if (with_title && record->buffer_type != 0)
        to = PUT_CONSTANT(put_unsigned(PUT_CONSTANT(to, " ["), record->buffer_type), "]: ");
    else
        to = with_title ? PUT_CONSTANT(to, ": ") : PUT_CONSTANT(to, " ");
    output_commit(output, to);

    uint32_t length;
    if (!record_is_text(record, &length)) {
        output_string(output, syntax == SYNTAX_JSON ? "\"0x" : "0x");
        output_hex_bytes(output, record->payload, record->size);
        output_string(output, syntax == SYNTAX_JSON ? "\",\"binary\":true" : "");
    } else if (syntax == SYNTAX_TEXT) {
        output_escaped(output, record->payload, length - (record->payload[length - 1] == '\n'), ESCAPE_BARE);
    } else {
        output_quoted(output, record->payload, length, syntax);
    }
    if (syntax == SYNTAX_CELL)
        output_literal(output, csv_commas(&printer->columns,
                                          event_columns(printer) + table_count(&printer->columns.paths)));
}

static bool print_content(struct record_printer *printer, const struct record *record, bool with_title)
{
    if (record_is_track_event(record))
        return print_track_event(printer, record, with_title);
    if (record_layout(record))
        return print_struct(printer, record, with_title);
    print_layoutless(printer, record, with_title);
    return true;
}

ALWAYS_INLINE char *put_head(char *to, struct record_printer *printer, const struct record *record,
                             struct literal origin)
{
    struct time_text *time = &printer->time;
    if (printer->syntax == SYNTAX_TEXT) {
        if (printer->options.colour)
            to = PUT_CONSTANT(to, COLOUR_FAINT);
        return put_literal(put_time(to, time, record->time_ns), origin);
    }
    if (printer->syntax == SYNTAX_JSON)
        to = PUT_CONSTANT(to, "{\"time_ns\":");
    else
        to = PUT_CONSTANT(put_time(to, time, record->time_ns), ",");
    to = put_unix_ns(to, time, record->time_ns);
    if (printer->syntax == SYNTAX_JSON && time->style == TIME_STYLE_RELATIVE)
        to = put_signed(PUT_CONSTANT(to, ",\"relative_ns\":"), record->time_ns - time->origin_ns);
    return fast_unsigned(put_literal(to, origin), record->sequence);
}

bool record_printer_print(struct record_printer *printer, const struct record *record)
{
    struct output *output = printer->output;
    struct lane_plan *lane = &printer->lanes[record->lane->number];
    if ((!lane->origin.text || lane->tid != record->tid) && !compile_origin(printer, record, lane))
        return diag_no_memory(printer->diag);
    struct layout_plan *plan =
        record->buffer_type < UT_BUFFER_TYPES ? lane->layouts[record->buffer_type] : NULL;
    char *to =
        put_head(output_reserve(output, lane->origin.size + (plan ? plan->title.size : 0) + 4 * TIME_ROOM),
                 printer, record, lane->origin);
    if (plan && !printer->has_tail && record->length == record->size) {
        output_commit(output, put_literal(to, plan->title));
        print_fields(printer, plan, record);
        output_literal(output, plan->line_ending);
        return output->error == 0;
    }
    output_commit(output, to);
    if (!print_content(printer, record, true))
        return diag_no_memory(printer->diag);
    return print_tail(printer, record) && output->error == 0;
}

bool record_printer_met_argument(const struct record_printer *printer, size_t index)
{
    return printer->arguments_met[index];
}

bool record_printer_fields(struct record_printer *printer, const struct record *record)
{
    return print_content(printer, record, printer->syntax != SYNTAX_TEXT) || diag_no_memory(printer->diag);
}
