#include <sys/stat.h>

#include "decoder/cli/command.h"
#include "decoder/cli/decode_options.h"
#include "decoder/reader/query/fields.h"
#include "decoder/reader/query/name_list.h"
#include "decoder/reader/query/schema_override.h"
#include "decoder/reader/query/selection.h"

static const char help[] =
    "usage: utrace decode [OPTION...] PATH...\n"
    "\n"
    "Prints records, one to a line, merged by time. A PATH is a dump, a ring file, a\n"
    "core file, a folder of them, or - for stdin.\n"
    "\n"
    "Which records:\n"
    "  --object NAMES     of these objects; names or globs, separated by commas\n"
    "  --struct NAMES     of these structs, or types of track event\n"
    "  --pid IDS          of these processes; numbers and ranges, such as 0-3,7\n"
    "  --tid IDS          of these threads\n"
    "  --rank IDS         of these ranks\n"
    "  --since WHEN       from this time on: '2026-03-01 14:05:09.5', 14:05:09, or a\n"
    "                     span before the process's fault, such as 250ms, 2s or 5m\n"
    "  --until WHEN       up to this time\n"
    "  --where TEST       such as 'op == launch and (status & fault or id >= 0x40)';\n"
    "                     == != < <= > >=, & for bits, ~ for globs, and, or, not\n"
    "  --last N           only the newest N of those that pass the other filters\n"
    "  --per-thread       makes --last count for each thread\n"
    "\n"
    "How to print them:\n"
    "  --format text|json|csv\n"
    "                     text is the default\n"
    "  --schema FILE      take layouts and the names of values from a YAML file\n"
    "  --fields NAMES     only these fields, such as id,header.op,dims[0]\n"
    "  --raw              add each record's bytes\n"
    "  --call-site        add function, file, line and module\n"
    "  --symbol-dir DIR   look here for binaries and debug files; implies --call-site\n"
    "  --utc              print and read times in UTC, not in local time\n"
    "  --relative         print times as seconds from the fault\n"
    "  --color auto|always|never\n"
    "                     auto colours a terminal, unless NO_COLOR is set\n";

struct decoding {
    struct diag diag;
    struct schema_override *schema;
    struct call_sites *call_sites;
    struct trace *trace;
    struct track_event_parser *events;
    struct selection *selection;
};

/* In the order of cost, so that a mistake in a schema is told before a large folder is read. */
static bool open_inputs(struct decoding *decoding, const struct decode_options *options)
{
    struct diag *diag = &decoding->diag;
    if (!(decoding->schema = schema_override_load(options->schemas.items, options->schemas.count, diag)))
        return false;
    if (options->call_site && !(decoding->call_sites = call_sites_create(options->symbol_dirs.items,
                                                                         options->symbol_dirs.count, diag)))
        return false;
    return (decoding->trace = trace_open(options->paths, options->path_count, diag)) &&
           schema_override_apply(decoding->schema, decoding->trace) &&
           (decoding->events = track_event_parser_create(diag)) &&
           (decoding->selection = selection_create(decoding->trace, &options->filter, decoding->events));
}

static void close_inputs(struct decoding *decoding)
{
    selection_free(decoding->selection);
    if (decoding->events)
        track_event_parser_free(decoding->events);
    call_sites_free(decoding->call_sites);
    if (decoding->trace)
        trace_free(decoding->trace);
    schema_override_free(decoding->schema);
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
            return refuse_unknown_field("--fields", fields->items[i], layouts->items, layouts->count, diag);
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
        .time_style = options->relative ? TIME_STYLE_RELATIVE
                      : options->utc    ? TIME_STYLE_UTC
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
            &decoding->diag,
            "records of different hosts or boots are merged by their wall clocks, which "
            "are assumed to agree; any skew shifts the order between hosts, never within one thread");
    struct record_printer *printer = record_printer_create(decoding->trace, &print_options, output);
    if (printer && selection_start(decoding->selection, !is_pipe(output))) {
        const struct record *record;
        while ((record = selection_next(decoding->selection)) && record_printer_print(printer, record))
            continue;
        if (!record)
            warn_of_unmet_fields(&options->fields, &scope->all, printer, &decoding->diag);
    }
    record_printer_free(printer);
}

static enum exit_status decode(struct decoding *decoding, const struct decode_options *options)
{
    if (!open_inputs(decoding, options))
        return EXIT_FAILED;
    if (!selection_bind(decoding->selection) ||
        !check_fields(&options->fields, &selection_scope(decoding->selection)->all, &decoding->diag))
        return EXIT_USAGE;
    struct output output;
    if (output_open(&output, NULL, &decoding->diag)) {
        print_records(decoding, options, &output);
        output_close(&output, &decoding->diag);
    }
    return diag_status(&decoding->diag);
}

static enum exit_status run(int argc, char **argv)
{
    struct decode_options options = {0};
    struct decoding decoding = {0};
    enum exit_status status = decode_options_parse(argc, argv, &options);
    if (status == EXIT_WHOLE)
        status = decode(&decoding, &options);
    close_inputs(&decoding);
    decode_options_release(&options);
    return status;
}

const struct command decode_command = {"decode", "Print records as text, JSON or CSV, merged by time", help,
                                       run};
