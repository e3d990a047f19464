#include <stdio.h>
#include <stdlib.h>

#include "decoder/analysis/diagnose/print.h"
#include "decoder/cli/command.h"
#include "decoder/reader/query/schema_override.h"

static const char help[] =
    "usage: utrace diagnose [OPTION...] PATH...\n"
    "\n"
    "Says which rank stopped a job. A PATH is a dump, a ring file, a core file, a\n"
    "folder of them, or - for stdin. It reads the structs whose fields have the roles\n"
    "group, sequence and phase, and gives each group one verdict: healthy, behind,\n"
    "mismatch, stuck or undecided. The verdict does not change the exit status.\n"
    "\n"
    "  --schema FILE       take layouts and their roles from a YAML file\n"
    "  --format text|json  json prints one object for each group\n"
    "  --job NAME          diagnose this job, and not the newest\n";

static const char how_to_add_roles[] =
    "Describe the struct in a YAML file, under the name that it was recorded with:\n"
    "\n"
    "    version: 1\n"
    "    structs:\n"
    "      collective:\n"
    "        fields:\n"
    "          - {name: comm, type: uint64, role: group}\n"
    "          - {name: seq, type: uint64, role: sequence}\n"
    "          - {name: state, type: uint32, role: phase}  # 0 issued, 1 started, 2 finished\n"
    "          - {name: op, type: uint32, role: match}     # equal on all ranks\n"
    "\n"
    "Then run 'utrace diagnose --schema FILE PATH...'. 'utrace schema export PATH' prints\n"
    "the recorded structs to start from. A program that registers them with the header from\n"
    "'utrace schema gen FILE' puts the roles in its dumps.\n";

struct options {
    ARRAY_OF(char *) schemas;
    const char *job;
    bool json;
};

static enum exit_status parse_options(int argc, char **argv, struct options *options)
{
    static const struct option long_options[] = {
        {"schema", required_argument, NULL, 's'},
        {"format", required_argument, NULL, 'f'},
        {"job", required_argument, NULL, 'j'},
        {0},
    };
    for (int option; (option = next_option(argc, argv, "", long_options)) != -1;) {
        switch (option) {
        case 's':
            if (!ARRAY_PUSH(&options->schemas, optarg)) {
                diag_no_memory(&(struct diag){0});
                return EXIT_FAILED;
            }
            break;
        case 'f':
            options->json = strcasecmp(optarg, "json") == 0;
            if (!options->json && strcasecmp(optarg, "text") != 0)
                return usage_error(argv[0], "--format takes text or json, not '%s'", optarg);
            break;
        case 'j':
            options->job = optarg;
            break;
        default:
            return EXIT_USAGE;
        }
    }
    return optind < argc ? EXIT_WHOLE : usage_error(argv[0], "name the dumps of the job, or their folder");
}

static bool has_roles(const struct trace *trace)
{
    struct role_index roles;
    const bool built = role_index_build(&roles, trace, &(struct diag){.quiet = true});
    const bool has_any = roles.has_any;
    role_index_release(&roles);
    return !built || has_any;
}

static void diagnose(struct trace *trace, const struct options *options)
{
    struct diagnosis *diagnosis = diagnosis_make(trace, options->job);
    struct output output;
    if (!diagnosis && !has_roles(trace))
        fputs(how_to_add_roles, stderr);
    if (diagnosis && output_open(&output, NULL, trace->diag)) {
        (options->json ? diagnosis_print_json : diagnosis_print_text)(diagnosis, &output);
        output_close(&output, trace->diag);
    }
    diagnosis_free(diagnosis);
}

static enum exit_status run(int argc, char **argv)
{
    struct options options = {0};
    enum exit_status status = parse_options(argc, argv, &options);
    if (status == EXIT_WHOLE) {
        struct diag diag = {0};
        struct schema_override *schema =
            schema_override_load(options.schemas.items, options.schemas.count, &diag);
        struct trace *trace = schema ? trace_open(argv + optind, (size_t)(argc - optind), &diag) : NULL;
        if (trace && schema_override_apply(schema, trace))
            diagnose(trace, &options);
        if (trace)
            trace_free(trace);
        schema_override_free(schema);
        status = diag_status(&diag);
    }
    free(options.schemas.items);
    return status;
}

const struct command diagnose_command = {"diagnose", "Say which rank stopped a job", help, run};
