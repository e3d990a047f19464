#include <stdlib.h>
#include <strings.h>

#include "decoder/cli/command.h"
#include "decoder/export/ftrace/inputs.h"
#include "decoder/export/perfetto/export.h"
#include "decoder/reader/input/stores.h"

static const char help[] =
    "usage: utrace convert [--to ftrace|perfetto] [OPTION...] -i PATH [-i PATH...] -o FILE\n"
    "\n"
    "Writes other tools' formats. A PATH is a dump, a ring file, a core file, a folder of them, or - for\n"
    "stdin. For ftrace text it may also be a hiprofiler trace, or the kernel's own ftrace text to merge in.\n"
    "\n"
    "  -i, --input PATH          an input; several merge by time, and more may follow the options\n"
    "  -o, --output FILE         where to write; - is stdout\n"
    "      --to ftrace|perfetto  ftrace text (the default), or Perfetto's protobuf format\n"
    "      --schema FILE         apply a YAML schema to the dumps; may be repeated\n"
    "\n"
    "For ftrace text:\n"
    "  -g, --tgid                fill the TGID column\n"
    "  -f, --flags               fill the flags column\n"
    "      --clock boot|mono     the clock of the timestamps; boot by default\n"
    "      --plain               write hiprofiler events as 'name: field=value', not in the kernel's style\n"
    "      --events base|later|linux6.6  the fields of hiprofiler events; by default the trace's kernel\n"
    "                            release decides\n"
    "      --stats               print counts and overruns for each CPU or lane (on stderr with -o -)\n";

enum {
    OPTION_TO = 0x100,
    OPTION_SCHEMA,
    OPTION_CLOCK,
    OPTION_PLAIN,
    OPTION_EVENTS,
    OPTION_STATS,
};

static const struct option long_options[] = {
    {"input", required_argument, NULL, 'i'},
    {"output", required_argument, NULL, 'o'},
    {"to", required_argument, NULL, OPTION_TO},
    {"schema", required_argument, NULL, OPTION_SCHEMA},
    {"tgid", no_argument, NULL, 'g'},
    {"flags", no_argument, NULL, 'f'},
    {"clock", required_argument, NULL, OPTION_CLOCK},
    {"plain", no_argument, NULL, OPTION_PLAIN},
    {"events", required_argument, NULL, OPTION_EVENTS},
    {"stats", no_argument, NULL, OPTION_STATS},
    {0},
};

struct request {
    struct ftrace_options options;
    bool to_perfetto;
    char **inputs; /* Both have room for every argument. */
    char **schemas;
};

static enum exit_status take_option(struct request *request, int option)
{
    struct ftrace_options *options = &request->options;
    switch (option) {
    case 'i':
        request->inputs[options->input_count++] = optarg;
        return EXIT_WHOLE;
    case 'o':
        options->output = optarg;
        return EXIT_WHOLE;
    case 'g':
        options->show_tgid = true;
        return EXIT_WHOLE;
    case 'f':
        options->show_flags = true;
        return EXIT_WHOLE;
    case OPTION_SCHEMA:
        request->schemas[options->schema_count++] = optarg;
        return EXIT_WHOLE;
    case OPTION_PLAIN:
        options->plain = true;
        return EXIT_WHOLE;
    case OPTION_STATS:
        options->show_stats = true;
        return EXIT_WHOLE;
    case OPTION_TO:
        request->to_perfetto = strcasecmp(optarg, "perfetto") == 0;
        if (request->to_perfetto || strcasecmp(optarg, "ftrace") == 0)
            return EXIT_WHOLE;
        return usage_error("convert", "--to takes ftrace or perfetto, not '%s'", optarg);
    case OPTION_CLOCK:
        options->clock = strcasecmp(optarg, "mono") == 0 ? FTRACE_CLOCK_MONO : FTRACE_CLOCK_BOOT;
        if (options->clock == FTRACE_CLOCK_MONO || strcasecmp(optarg, "boot") == 0)
            return EXIT_WHOLE;
        return usage_error("convert", "--clock takes boot or mono, not '%s'", optarg);
    case OPTION_EVENTS:
        options->has_event_set = true;
        if (ftrace_event_set_parse(optarg, &options->event_set))
            return EXIT_WHOLE;
        return usage_error("convert", "--events takes base, later or linux6.6, not '%s'", optarg);
    default:
        return EXIT_USAGE;
    }
}

static enum exit_status parse(struct request *request, int argc, char **argv)
{
    struct ftrace_options *options = &request->options;
    for (int option; (option = next_option(argc, argv, "i:o:gf", long_options)) != -1;) {
        if (take_option(request, option) != EXIT_WHOLE)
            return EXIT_USAGE;
    }
    /* So that `-i *.utrace` works. */
    while (optind < argc)
        request->inputs[options->input_count++] = argv[optind++];
    if (options->input_count == 0)
        return usage_error("convert", "name an input with -i");
    if (!options->output)
        return usage_error("convert", "name the output with -o, or stdout with -o -");
    return EXIT_WHOLE;
}

static void write_perfetto(struct trace *trace, const char *path, struct diag *diag)
{
    struct output output;
    if (!output_open(&output, path, diag))
        return;
    if (output.is_terminal)
        diag_error(diag, "%s: a Perfetto trace is binary, and this is a terminal", output.path);
    else
        perfetto_export(trace, &output);
    output_close(&output, diag);
}

static void convert_to_perfetto(const struct ftrace_options *options, struct diag *diag)
{
    if (options->show_tgid || options->show_flags || options->plain || options->show_stats ||
        options->has_event_set || options->clock == FTRACE_CLOCK_MONO)
        diag_warning(diag, "-g, -f, --clock, --plain, --events and --stats apply only to ftrace text");
    struct convert_inputs inputs;
    if (convert_inputs_open(&inputs, options, diag) && diag->errors == 0) {
        if (inputs.kernel_traces.count > 0)
            diag_error(diag,
                       "%s: --to perfetto takes only utrace's own recordings; convert this to ftrace text, "
                       "which Perfetto opens too",
                       stores_name(inputs.trace->stores, inputs.kernel_traces.items[0].store));
        else
            write_perfetto(inputs.trace, options->output, diag);
    }
    convert_inputs_release(&inputs);
}

static enum exit_status run(int argc, char **argv)
{
    struct diag diag = {0};
    char **paths = calloc(2 * (size_t)argc, sizeof *paths);
    if (!paths) {
        diag_no_memory(&diag);
        return EXIT_FAILED;
    }
    struct request request = {
        .options = {.inputs = paths, .schemas = paths + argc}, .inputs = paths, .schemas = paths + argc};
    const enum exit_status status = parse(&request, argc, argv);
    if (status == EXIT_WHOLE)
        (request.to_perfetto ? convert_to_perfetto : ftrace_convert)(&request.options, &diag);
    free(paths);
    return status == EXIT_WHOLE ? diag_status(&diag) : status;
}

const struct command convert_command = {
    .name = "convert",
    .summary = "Write ftrace text or a Perfetto trace",
    .help = help,
    .run = run,
};
