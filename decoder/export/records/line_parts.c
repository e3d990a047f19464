/* The head of a line says when and who; its tail has the cut, the bytes and the call site. */
#include "decoder/export/records/printer_state.h"

static void print_origin(const struct record_printer *printer, struct value_printer *draft,
                         struct record_view *view)
{
    for (enum builtin builtin = BUILTIN_HOST; builtin <= BUILTIN_LANE; builtin++) {
        const struct column *column = &builtin_columns[builtin];
        if (printer->shows[builtin])
            value_print_member(draft, column->name, column_value(column, view));
    }
    value_print_label(draft, text_from("seq"));
}

static char *put_origin_text(char *to, const struct record_printer *printer, struct record_view *view)
{
    static const char *const labels[] = {
        [BUILTIN_HOST] = " host=", [BUILTIN_RANK] = " rank=", " pid=", " ", [BUILTIN_THREAD] = "/"};
    const bool colour = printer->line.colour;
    to = put_colour(to, COLOUR_END, colour);
    for (enum builtin builtin = BUILTIN_HOST; builtin <= BUILTIN_THREAD; builtin++) {
        const struct value value = column_value(&builtin_columns[builtin], view);
        if (!printer->shows[builtin] || value.type == VALUE_NONE)
            continue;
        to = stpcpy(to, labels[builtin]);
        to = value.type == VALUE_STRING
                 ? put_word(to, value.as_string.bytes, value.as_string.size, SYNTAX_TEXT)
                 : put_signed(to, value.as_int);
    }
    to = put_bare(put_colour(PUT_CONSTANT(to, " "), COLOUR_YELLOW, colour),
                  view->record->lane->info.object.name);
    return put_colour(to, COLOUR_END, colour);
}

bool compile_origin(struct record_printer *printer, struct record_view *view, struct origin *origin)
{
    const uint32_t key[] = {view->record->lane_number, view->record->tid};
    struct literal own = {0};
    struct literal *known = origin->text ? table_put(&printer->origins, key, sizeof key) : &own;
    if (known && !known->text) {
        struct value_printer draft = {.output = literal_draft(&printer->pool),
                                      .syntax = printer->line.syntax};
        if (draft.syntax == SYNTAX_TEXT)
            output_commit(draft.output, put_origin_text(draft.output->next, printer, view));
        else
            print_origin(printer, &draft, view);
        *known = literal_keep(&printer->pool);
    }
    if (known)
        *origin = (struct origin){known->text, known->size, view->record->tid};
    return known && known->text;
}

static bool has_address(const struct call_site *site)
{
    return *site->module || site->offset != 0 || !(*site->file || *site->function);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void print_inlined_text(struct output *output, const struct source_frame *caller)
{
    output_string(output, " inlined in ");
    output_name(output, *caller->function ? caller->function : "?");
    if (!*caller->file)
        return;
    output_string(output, " (");
    output_name(output, base_name(caller->file));
    char *to = put_unsigned(PUT_CONSTANT(output_reserve(output, NUMBER_ROOM), ":"), caller->line);
    output_commit(output, PUT_CONSTANT(to, ")"));
}

/* ` at launch (queue.c:41, libdriver.so+0x1a2b) inlined in run (queue.c:90)`, less what is unknown. */
static void print_site_text(struct output *output, const struct call_site *site, bool colour)
{
    char *to =
        PUT_CONSTANT(put_colour(output_reserve(output, 2 * STRING_ROOM + 64), COLOUR_FAINT, colour), " at ");
    if (*site->function)
        to = PUT_CONSTANT(put_bare(to, site->function), " (");
    if (*site->file) {
        to = PUT_CONSTANT(put_bare(to, base_name(site->file)), ":");
        to = stpcpy(put_unsigned(to, site->line), has_address(site) ? ", " : "");
    }
    to = output_room(output, to, STRING_ROOM + NUMBER_ROOM);
    if (*site->module)
        to = PUT_CONSTANT(put_bare(to, base_name(site->module)), "+");
    if (has_address(site) || !*site->file)
        to = put_hex(PUT_CONSTANT(to, "0x"), site->offset);
    output_commit(output, *site->function ? PUT_CONSTANT(to, ")") : to);
    for (uint32_t i = 0; i < site->inlined_count; i++)
        print_inlined_text(output, &site->inlined_into[i]);
    output_commit(output, put_colour(output_reserve(output, NUMBER_ROOM), COLOUR_END, colour));
}

static struct value known_text(const char *text)
{
    return value_from_text(text_from(*text ? text : NULL));
}

static void print_source_data(struct value_printer *printer, const struct source_frame *frame)
{
    value_print_member(printer, "function", known_text(frame->function));
    value_print_member(printer, "file", known_text(frame->file));
    value_print_member(printer, "line",
                       value_from_bits(frame->line != 0 ? VALUE_UINT : VALUE_NONE, frame->line));
}

static void print_site_data(struct value_printer printer, const struct call_site *site)
{
    if ((printer.opens = printer.syntax == SYNTAX_JSON))
        output_string(printer.output, ",\"site\":{");
    value_print_member(&printer, "offset",
                       value_from_bits(has_address(site) ? VALUE_UINT : VALUE_NONE, site->offset));
    value_print_member(&printer, "module", known_text(site->module));
    print_source_data(&printer, &(struct source_frame){site->function, site->file, site->line});
    if (printer.syntax != SYNTAX_JSON)
        return;
    for (uint32_t i = 0; i < site->inlined_count; i++) {
        output_string(printer.output, i == 0 ? ",\"inlined_into\":[{" : "},{");
        printer.opens = true;
        print_source_data(&printer, &site->inlined_into[i]);
    }
    output_string(printer.output, site->inlined_count > 0 ? "}]}" : "}");
}

static void print_raw(const struct value_printer *printer, const struct record *record)
{
    static const char *const before[] = {
        [SYNTAX_TEXT] = " [raw 0x", [SYNTAX_JSON] = ",\"raw\":\"0x", [SYNTAX_CELL] = ",0x"};
    static const char *const after[] = {[SYNTAX_TEXT] = "]", [SYNTAX_JSON] = "\"", [SYNTAX_CELL] = ""};
    output_string(printer->output, before[printer->syntax]);
    output_hex_bytes(printer->output, record->payload, record->size);
    output_string(printer->output, after[printer->syntax]);
}

bool print_tail(struct record_printer *printer, struct record_view *view)
{
    struct value_printer *line = &printer->line;
    const struct record *record = view->record;
    if (line->syntax != SYNTAX_TEXT)
        value_print_member(line, "cut_from", column_value(&builtin_columns[BUILTIN_CUT_FROM], view));
    else if (record->length > record->size)
        output_format(line->output, " [cut to %u of %u bytes]", record->size, record->length);
    if (printer->options.raw)
        print_raw(line, record);
    const struct call_site *site =
        printer->options.call_sites ? call_sites_find(printer->options.call_sites, record) : NULL;
    if (site && line->syntax == SYNTAX_TEXT)
        print_site_text(line->output, site, line->colour);
    else if (site)
        print_site_data(*line, site);
    output_string(line->output, line->syntax == SYNTAX_JSON ? "}\n" : "\n");
    return site || !printer->options.call_sites;
}
