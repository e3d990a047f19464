#include "decoder/cli/command.h"
#include "decoder/export/records/print_selection.h"
#include "decoder/reader/input/input.h"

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
    "  --thread-names     add each thread's name to its id, in text\n"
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
    struct print_options printing;
    enum colour_choice colour;
    bool relative;
    bool call_site;
    name_set fields;
};

#define AT(member) offsetof(struct decode_options, member)
static const struct option_row rows[] = {
    {"--format", option_choice, AT(printing.format), "text|json|csv"},
    {"--fields", option_names, AT(fields), NULL},
    {"--raw", option_switch, AT(printing.raw), NULL},
    {"--thread-names", option_switch, AT(printing.thread_names), NULL},
    {"--call-site", option_switch, AT(call_site), NULL},
    {"--relative", option_switch, AT(relative), NULL},
    {"--color", option_choice, AT(colour), "auto|always|never"},
    {0},
};

static void decode(const struct input *input, struct decode_options *options, struct diag *diag)
{
    const struct trace *trace = input->trace;
    struct print_options *printing = &options->printing;
    struct selection *selection = selection_open(trace, &options->reading.filter);
    struct output output;
    if (selection && output_open(&output, NULL, diag)) {
        printing->time_style = options->relative      ? TIME_STYLE_RELATIVE
                               : options->reading.utc ? TIME_STYLE_UTC
                                                      : TIME_STYLE_LOCAL;
        printing->fields = options->fields.items;
        printing->field_count = options->fields.count;
        printing->call_sites =
            options->call_site || options->reading.symbol_dirs.count > 0 ? input->sites : NULL;
        printing->events = selection_parser(selection);
        printing->colour =
            options->colour == COLOUR_AUTO ? colour_suits(&output) : options->colour == COLOUR_ALWAYS;
        print_selection(trace, selection, *printing, options->reading.threads, &output);
        output_close(&output, diag);
    }
    selection_free(selection);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    struct decode_options options = {0};
    const struct option_table tables[] = {{read_option_rows, &options.reading},
                                          {last_option_rows, &options.reading.filter},
                                          {rows, &options},
                                          {0}};
    struct input *input = NULL;
    if (options_parse(tables, words, count, &options.reading.paths, diag) &&
        read_options_finish(&options.reading, diag) &&
        (input = input_open(&options.reading, INPUT_RECORDS, diag)))
        decode(input, &options, diag);
    input_close(input);
    name_set_release(&options.fields);
    read_options_release(&options.reading);
}

const struct command decode_command = {"decode", "Print records as text, JSON or CSV, merged by time", help,
                                       run, true};
