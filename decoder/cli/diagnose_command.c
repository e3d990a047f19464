#include <stdio.h>

#include "decoder/analysis/diagnose/print.h"
#include "decoder/cli/command.h"
#include "decoder/reader/input/input.h"

static const char help[] = "usage: utrace diagnose [OPTION...] PATH...\n"
                           "\n"
                           "Says which rank stopped a job. It reads the structs whose fields have the roles\n"
                           "group, sequence and phase, and gives each group one verdict: healthy, behind,\n"
                           "mismatch, stuck or undecided. The verdict does not change the exit status.\n"
                           "\n"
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
    struct read_options reading;
    const char *job;
    enum text_or_json format;
};

static const struct option_row rows[] = {
    {"--format", option_choice, offsetof(struct options, format), "text|json"},
    {"--job", option_text, offsetof(struct options, job), NULL},
    {0},
};

static bool has_roles(const struct trace *trace)
{
    struct role_index roles;
    const bool built = role_index_build(&roles, trace, &(struct diag){0});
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
        (options->format == AS_JSON ? diagnosis_print_json : diagnosis_print_text)(diagnosis, &output);
        output_close(&output, trace->diag);
    }
    diagnosis_free(diagnosis);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    struct options options = {0};
    struct input *input = NULL;
    if (read_options_parse(&options.reading, (struct option_table){rows, &options}, words, count, diag) &&
        (input = input_open(&options.reading, INPUT_RECORDS, diag)))
        diagnose(input->trace, &options);
    input_close(input);
    read_options_release(&options.reading);
}

const struct command diagnose_command = {"diagnose", "Say which rank stopped a job", help, run, true};
