/* The head of a line says when and who; its tail has the cut, the bytes and the call site. */
#include "decoder/export/records/printer_state.h"

/* In the order printed. The fields' columns stand between the content's and the tail's. */
static const char *const own_columns[] = {
    "time",     "time_ns", "host",   "rank",   "pid",       "tid",         "object",
    "lane",     "seq",     "struct", "text",   "event",     "category",    "name",
    "track",    "value",   "args",   "flows",  "flow_ends", "correlation", "event_time_ns",
    "cut_from", "raw",     "offset", "module", "function",  "file",        "line",
};

enum {
    FIRST_EVENT_COLUMN = 11,
    CUT_COLUMN = FIRST_EVENT_COLUMN + EVENT_COLUMNS,
    RAW_COLUMN,
};

static bool has_column(const struct print_options *options, size_t column)
{
    if (column >= RAW_COLUMN)
        return column == RAW_COLUMN ? options->raw : options->call_sites != NULL;
    return column < FIRST_EVENT_COLUMN || column == CUT_COLUMN || options->has_track_events;
}

bool print_csv_header(struct record_printer *printer)
{
    const char *present[COUNT_OF(own_columns)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(own_columns); i++) {
        if (has_column(&printer->options, i))
            present[count++] = own_columns[i];
    }
    for (size_t i = 0; i < count; i++) {
        if (present[i] == own_columns[CUT_COLUMN] &&
            !csv_columns_print_names(&printer->columns, present, count, printer->output))
            return false;
        output_format(printer->output, "%s%s", i > 0 ? "," : "", present[i]);
    }
    output_char(printer->output, '\n');
    return true;
}

static char *put_origin_text(char *to, const struct record_printer *printer,
                             const struct trace_process *process)
{
    const bool colour = printer->options.colour;
    const char *host = process->identity.host;
    to = PUT_CONSTANT(put_colour(to, COLOUR_END, colour), " ");
    if (printer->shows_host)
        to = PUT_CONSTANT(put_word(PUT_CONSTANT(to, "host="), host, strlen(host), SYNTAX_TEXT), " ");
    if (printer->shows_rank && process->rank != TRACE_NO_RANK)
        to = PUT_CONSTANT(put_signed(PUT_CONSTANT(to, "rank="), process->rank), " ");
    if (printer->shows_pid)
        to = PUT_CONSTANT(put_unsigned(PUT_CONSTANT(to, "pid="), process->identity.pid), " ");
    return to;
}

static char *put_origin_data(char *to, enum syntax syntax, const struct trace_process *process)
{
    const bool is_json = syntax == SYNTAX_JSON;
    const char *host = process->identity.host;
    to = put_string(stpcpy(to, is_json ? ",\"host\":" : ","), host, strlen(host), syntax);
    if (process->rank != TRACE_NO_RANK)
        to = put_signed(stpcpy(to, is_json ? ",\"rank\":" : ","), process->rank);
    else if (!is_json)
        *to++ = ',';
    to = put_unsigned(stpcpy(to, is_json ? ",\"pid\":" : ","), process->identity.pid);
    return stpcpy(to, is_json ? ",\"tid\":" : ",");
}

static char *put_object(char *to, const struct record_printer *printer, const struct ut_lane_info *lane)
{
    const char *name = lane->object.name;
    const bool colour = printer->options.colour, is_json = printer->syntax == SYNTAX_JSON;
    if (printer->syntax == SYNTAX_TEXT)
        return put_colour(put_bare(put_colour(PUT_CONSTANT(to, " "), COLOUR_YELLOW, colour), name),
                          COLOUR_END, colour);
    to = put_string(stpcpy(to, is_json ? ",\"object\":" : ","), name, strlen(name), printer->syntax);
    to = put_unsigned(stpcpy(to, is_json ? ",\"lane\":" : ","), lane->id);
    return stpcpy(to, is_json ? ",\"seq\":" : ",");
}

bool compile_origin(struct record_printer *printer, const struct record *record, struct lane_plan *plan)
{
    const struct trace_lane *lane = record->lane;
    const uint32_t key[] = {lane->number, record->tid};
    struct literal *origin = table_put(&printer->origins, key, sizeof key);
    if (!origin)
        return false;
    if (!origin->text) {
        char *to = printer->pool.draft;
        to = printer->syntax == SYNTAX_TEXT ? put_origin_text(to, printer, lane->process)
                                            : put_origin_data(to, printer->syntax, lane->process);
        *origin =
            literal_keep(&printer->pool, put_object(put_unsigned(to, record->tid), printer, &lane->info));
    }
    plan->origin = *origin;
    plan->tid = record->tid;
    return !printer->pool.failed;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* ` at launch_kernel (queue.c:41, libdriver.so+0x1a2b)`, less what is unknown. */
static void print_site_text(struct output *output, const struct call_site *site, bool colour)
{
    char *to =
        PUT_CONSTANT(put_colour(output_reserve(output, 2 * STRING_ROOM + 64), COLOUR_FAINT, colour), " at ");
    if (*site->function)
        to = PUT_CONSTANT(put_bare(to, site->function), " (");
    if (*site->file) {
        to = PUT_CONSTANT(put_bare(to, base_name(site->file)), ":");
        to = PUT_CONSTANT(put_unsigned(to, site->line), ", ");
    }
    to = output_room(output, to, STRING_ROOM + NUMBER_ROOM);
    if (*site->module)
        to = PUT_CONSTANT(put_bare(to, base_name(site->module)), "+");
    to = put_hex(PUT_CONSTANT(to, "0x"), site->offset);
    output_commit(output, put_colour(*site->function ? PUT_CONSTANT(to, ")") : to, COLOUR_END, colour));
}

static void print_site_string(struct output *output, const char *key, const char *text, enum syntax syntax)
{
    output_string(output, syntax == SYNTAX_CELL ? "," : *text ? key : "");
    if (*text)
        output_quoted(output, text, strlen(text), syntax);
}

static void print_number(struct output *output, const char *before, uint64_t number)
{
    output_string(output, before);
    output_commit(output, put_unsigned(output_reserve(output, DECIMAL_MAX), number));
}

static void print_site_data(struct output *output, const struct call_site *site, enum syntax syntax)
{
    const bool is_json = syntax == SYNTAX_JSON;
    print_number(output, is_json ? ",\"site\":{\"offset\":" : ",", site->offset);
    print_site_string(output, ",\"module\":", site->module, syntax);
    print_site_string(output, ",\"function\":", site->function, syntax);
    print_site_string(output, ",\"file\":", site->file, syntax);
    if (site->line != 0)
        print_number(output, is_json ? ",\"line\":" : ",", site->line);
    output_string(output, is_json ? "}" : site->line == 0 ? "," : "");
}

static void print_cut(const struct record_printer *printer, const struct record *record)
{
    struct output *output = printer->output;
    if (printer->syntax != SYNTAX_TEXT) {
        print_number(output, printer->syntax == SYNTAX_JSON ? ",\"cut_from\":" : ",", record->length);
        return;
    }
    print_number(output, " [cut to ", record->size);
    print_number(output, " of ", record->length);
    output_string(output, " bytes]");
}

static void print_raw(const struct record_printer *printer, const struct record *record)
{
    static const char *const before[] = {
        [SYNTAX_TEXT] = " [raw 0x", [SYNTAX_JSON] = ",\"raw\":\"0x", [SYNTAX_CELL] = ",0x"};
    static const char *const after[] = {[SYNTAX_TEXT] = "]", [SYNTAX_JSON] = "\"", [SYNTAX_CELL] = ""};
    output_string(printer->output, before[printer->syntax]);
    output_hex_bytes(printer->output, record->payload, record->size);
    output_string(printer->output, after[printer->syntax]);
}

bool print_tail(struct record_printer *printer, const struct record *record)
{
    struct output *output = printer->output;
    if (record->length > record->size)
        print_cut(printer, record);
    else if (printer->syntax == SYNTAX_CELL)
        output_char(output, ',');
    if (printer->options.raw)
        print_raw(printer, record);
    const struct call_site *site =
        printer->options.call_sites ? call_sites_find(printer->options.call_sites, record) : NULL;
    if (site && printer->syntax == SYNTAX_TEXT)
        print_site_text(output, site, printer->options.colour);
    else if (site)
        print_site_data(output, site, printer->syntax);
    output_string(output, printer->syntax == SYNTAX_JSON ? "}\n" : "\n");
    return site || !printer->options.call_sites;
}
