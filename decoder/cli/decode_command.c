#include <sys/stat.h>

#include "decoder/cli/command.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/reader/input/input.h"
#include "decoder/reader/query/fields.h"
#include "decoder/reader/query/name_list.h"
#include "decoder/reader/query/selection.h"

static const char help[] =
    "usage: utrace decode [OPTION...] PATH...\n"
    "\n"
    "Prints records, one to a line, merged by time.\n"
    "\n"
    "  --last N           only the newest N of those that pass the other filters\n"
    "  --per-thread       makes --last count for each thread\n"
    "  --format text|json|csv\n"
    "                     text is the default\n"
    "  --fields NAMES     only these fields, such as id,header.op,dims[0]\n"
    "  --raw              add each record's bytes\n"
    "  --call-site        add function, file, line and module; --symbol-dir implies it\n"
    "  --relative         print times as seconds from the fault\n"
    "  --color auto|always|never\n"
    "                     auto colours a terminal, unless NO_COLOR is set\n";

enum colour_choice {
    COLOUR_AUTO,
    COLOUR_ALWAYS,
    COLOUR_NEVER,
};

struct decode_options {
    struct read_options reading;
    enum record_format format;
    enum colour_choice colour;
    bool relative;
    bool raw;
    bool call_site;
    name_set fields;
};

static bool take_last(void *member, const struct option_use *use)
{
    struct filter *filter = member;
    filter->has_last = true;
    return option_count(&filter->last, use);
}

#define AT(member) offsetof(struct decode_options, member)
static const struct option_row rows[] = {
    {"--last", take_last, AT(reading.filter), "a count of records"},
    {"--per-thread", option_switch, AT(reading.filter.last_is_per_thread), NULL},
    {"--format", option_choice, AT(format), "text|json|csv"},
    {"--fields", option_names, AT(fields), NULL},
    {"--raw", option_switch, AT(raw), NULL},
    {"--call-site", option_switch, AT(call_site), NULL},
    {"--relative", option_switch, AT(relative), NULL},
    {"--color", option_choice, AT(colour), "auto|always|never"},
    {0},
};

struct decoding {
    struct diag *diag;
    struct call_sites *call_sites;
    struct input *input;
    struct track_event_parser *events;
    struct selection *selection;
};

static bool open_inputs(struct decoding *decoding, const struct decode_options *options)
{
    struct diag *diag = decoding->diag;
    const struct read_options *reading = &options->reading;
    if (reading->filter.last_is_per_thread && !reading->filter.has_last)
        return diag_usage(diag, "--per-thread needs --last N");
    if ((options->call_site || reading->symbol_dirs.count > 0) &&
        !(decoding->call_sites =
              call_sites_create(reading->symbol_dirs.items, reading->symbol_dirs.count, diag)))
        return false;
    return (decoding->input = input_open(reading, INPUT_RECORDS, diag)) &&
           (decoding->events = track_event_parser_create(diag)) &&
           (decoding->selection =
                selection_create(decoding->input->trace, &reading->filter, decoding->events));
}

static void close_inputs(struct decoding *decoding)
{
    selection_free(decoding->selection);
    if (decoding->events)
        track_event_parser_free(decoding->events);
    call_sites_free(decoding->call_sites);
    input_close(decoding->input);
}

static bool is_field(const char *path, const struct layout_list *layouts)
{
    struct field_ref ref;
    for (size_t i = 0; i < layouts->count; i++) {
        if (field_find(layouts->items[i], path, &ref))
            return true;
    }
    return false;
}

/* A track event can have an argument of any name, so with those the check must wait for the end. */
static bool check_fields(const name_set *fields, const struct layout_list *layouts, struct diag *diag)
{
    for (size_t i = 0; i < fields->count && !layouts->has_track_events; i++) {
        if (!is_field(fields->items[i], layouts))
            return refuse_unknown_field("--fields", fields->items[i], layouts->items, layouts->count, diag) ||
                   diag_blame_usage(diag);
    }
    return true;
}

static void warn_of_unmet_fields(const name_set *fields, const struct layout_list *layouts,
                                 const struct record_printer *printer, struct diag *diag)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (!record_printer_met_argument(printer, i) && !is_field(fields->items[i], layouts))
            diag_warning(diag, "--fields: no struct, and no track event that was printed, has '%s'",
                         fields->items[i]);
    }
}

/* A pager or grep at the other end would share the terminal with the progress line. */
static bool is_pipe(const struct output *output)
{
    struct stat status;
    return fstat(output->fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

static void print_records(struct decoding *decoding, const struct decode_options *options,
                          struct output *output)
{
    const struct selection_scope *scope = selection_scope(decoding->selection);
    const struct print_options print_options = {
        .format = options->format,
        .time_style = options->relative      ? TIME_STYLE_RELATIVE
                      : options->reading.utc ? TIME_STYLE_UTC
                                             : TIME_STYLE_LOCAL,
        .origin_ns = scope->fault_ns,
        .colour = options->colour == COLOUR_AUTO ? colour_suits(output) : options->colour == COLOUR_ALWAYS,
        .raw = options->raw,
        .fields = options->fields.items,
        .field_count = options->fields.count,
        .call_sites = decoding->call_sites,
        .events = decoding->events,
        .layouts = scope->taken.items,
        .layout_count = scope->taken.count,
        .has_track_events = scope->taken.has_track_events,
    };
    if (scope->spans_hosts)
        diag_warning(
            decoding->diag,
            "records of different hosts or boots are merged by their wall clocks, which "
            "are assumed to agree; any skew shifts the order between hosts, never within one thread");
    struct record_printer *printer = record_printer_create(decoding->input->trace, &print_options, output);
    if (printer && selection_start(decoding->selection, !is_pipe(output))) {
        const struct record *record;
        while ((record = selection_next(decoding->selection)) && record_printer_print(printer, record))
            continue;
        if (!record)
            warn_of_unmet_fields(&options->fields, &scope->all, printer, decoding->diag);
    }
    record_printer_free(printer);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    struct decode_options options = {0};
    struct decoding decoding = {.diag = diag};
    struct output output;
    if (read_options_parse(&options.reading, (struct option_table){rows, &options}, words, count, diag) &&
        open_inputs(&decoding, &options) && selection_bind(decoding.selection) &&
        check_fields(&options.fields, &selection_scope(decoding.selection)->all, diag) &&
        output_open(&output, NULL, diag)) {
        print_records(&decoding, &options, &output);
        output_close(&output, diag);
    }
    close_inputs(&decoding);
    name_set_release(&options.fields);
    read_options_release(&options.reading);
}

const struct command decode_command = {"decode", "Print records as text, JSON or CSV, merged by time", help,
                                       run, true};
