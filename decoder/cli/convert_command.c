#include <unistd.h>

#include "decoder/cli/command.h"
#include "decoder/export/ftrace/convert.h"
#include "decoder/export/perfetto/export.h"
#include "decoder/export/sqlite.h"
#include "decoder/reader/input/input.h"

static const char help[] =
    "usage: utrace convert [--to FORMAT] [OPTION...] -o FILE PATH...\n"
    "\n"
    "Writes other tools' formats, merged by time. For ftrace text a PATH may also be a hiprofiler trace, or\n"
    "the kernel's own ftrace text to merge in. Filters choose among records, and leave kernel events alone.\n"
    "\n"
    "  -o, --output FILE         where to write; - is stdout\n"
    "      --to ftrace|perfetto|sqlite\n"
    "                            ftrace text (the default), Perfetto's protobuf format, or a database\n"
    "\n"
    "For ftrace text:\n"
    "  -g, --tgid                fill the TGID column\n"
    "  -f, --flags               fill the flags column\n"
    "      --clock boot|mono     the clock of the timestamps; boot by default\n"
    "      --plain               write hiprofiler events as 'name: field=value', not in the kernel's style\n"
    "      --events base|later|linux6.6  the fields of hiprofiler events; by default the trace's kernel\n"
    "                            release decides\n"
    "      --stats               print counts and overruns for each CPU or lane (on stderr with -o -)\n";

enum target {
    TO_FTRACE,
    TO_PERFETTO,
    TO_SQLITE,
};

struct request {
    struct read_options reading;
    struct ftrace_options options;
    enum target target;
};

static bool take_clock(void *member, const struct option_use *use)
{
    unsigned choice = 0;
    const bool is_taken = option_choice(&choice, use);
    *(enum ftrace_clock *)member = FTRACE_CLOCK_BOOT + choice;
    return is_taken;
}

static bool take_events(void *member, const struct option_use *use)
{
    struct ftrace_options *options = member;
    options->has_event_set = true;
    return option_choice(&options->event_set, use);
}

#define AT(member) offsetof(struct request, member)
static const struct option_row rows[] = {
    {"-o --output", option_text, AT(options.output), NULL},
    {"--to", option_choice, AT(target), "ftrace|perfetto|sqlite"},
    {"-g --tgid", option_switch, AT(options.show_tgid), NULL},
    {"-f --flags", option_switch, AT(options.show_flags), NULL},
    {"--clock", take_clock, AT(options.clock), "boot|mono"},
    {"--plain", option_switch, AT(options.plain), NULL},
    {"--events", take_events, AT(options), "base|later|linux6.6"},
    {"--stats", option_switch, AT(options.show_stats), NULL},
    {0},
};

static void write_binary(struct trace *trace, const struct request *request, struct diag *diag)
{
    const char *path = request->options.output;
    struct output output;
    if (request->target == TO_SQLITE && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO)) {
        diag_error(diag, "stdout: a database is binary, and this is a terminal");
    } else if (request->target == TO_SQLITE) {
        sqlite_export(trace, &request->reading.filter, path);
    } else if (output_open(&output, path, diag)) {
        if (output.is_terminal)
            diag_error(diag, "%s: a Perfetto trace is binary, and this is a terminal", output.path);
        else
            perfetto_export(trace, &request->reading.filter, &output);
        output_close(&output, diag);
    }
}

static void convert_to_binary(const struct request *request, struct diag *diag)
{
    const struct read_options *reading = &request->reading;
    const struct ftrace_options *options = &request->options;
    const unsigned kinds =
        INPUT_RECORDS | (request->target == TO_PERFETTO ? INPUT_HTRACE | INPUT_FTRACE_TEXT : 0);
    if (options->show_tgid || options->show_flags || options->plain || options->show_stats ||
        options->has_event_set || options->clock == FTRACE_CLOCK_MONO)
        diag_warning(diag, "-g, -f, --clock, --plain, --events and --stats apply only to ftrace text");
    struct input *input =
        output_spares_input(options->output, reading, diag) ? input_open(reading, kinds, diag) : NULL;
    if (input && input->kernel_traces.count > 0)
        diag_error(diag,
                   "%s: --to perfetto takes only utrace's own recordings; convert this to ftrace text, "
                   "which Perfetto opens too",
                   stores_name(input->stores, input->kernel_traces.items[0].store));
    else if (input)
        write_binary(input->trace, request, diag);
    input_close(input);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    struct request request = {0};
    if (read_options_parse(&request.reading, (struct option_table){rows, &request}, words, count, diag) &&
        (request.options.output || diag_usage(diag, "name the output with -o, or stdout with -o -"))) {
        if (request.target == TO_FTRACE)
            ftrace_convert(&request.reading, &request.options, diag);
        else
            convert_to_binary(&request, diag);
    }
    read_options_release(&request.reading);
}

const struct command convert_command = {
    .name = "convert",
    .summary = "Write ftrace text, a Perfetto trace or an SQLite database",
    .help = help,
    .run = run,
    .reads_records = true,
};
