#include <stdio.h>

#include "decoder/analysis/diagnose/diagnose.h"
#include "decoder/analysis/diagnose/roles.h"
#include "decoder/cli/command.h"
#include "decoder/reader/input/input.h"

static const char help[] =
    "usage: utrace diagnose [OPTION...] PATH...\n"
    "\n"
    "Says which rank stopped a job. It reads the structs whose fields have the roles\n"
    "group, sequence and phase, and gives each group one verdict: healthy, behind,\n"
    "mismatch, stuck or undecided. The verdict does not change the exit status.\n"
    "\n"
    "A filter chooses the groups, ranks and records that are shown, not the verdicts.\n"
    "\n"
    "  --stragglers        list who makes the others wait, worst first\n"
    "  --pending           list each rank's unfinished operations\n"
    "  --format text|json  json prints one object a line\n"
    "  --job NAME          diagnose this job, and not the live or newest one\n"
    "  --attempt N         likewise for the attempts of a job that was restarted\n";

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
    const char *attempt;
    bool stragglers;
    bool pending;
    enum text_or_json format;
};

static const struct option_row rows[] = {
    {"--format", option_choice, offsetof(struct options, format), "text|json"},
    {"--job", option_text, offsetof(struct options, job), NULL},
    {"--attempt", option_text, offsetof(struct options, attempt), NULL},
    {"--stragglers", option_switch, offsetof(struct options, stragglers), NULL},
    {"--pending", option_switch, offsetof(struct options, pending), NULL},
    {0},
};

static bool has_roles(const struct trace *trace)
{
    struct role_index roles;
    const bool built = role_index_build(&roles, trace, &(struct diag){0});
    const bool has_any = roles.has_steps;
    role_index_release(&roles);
    return !built || has_any;
}

static void diagnose(struct trace *trace, const struct options *options)
{
    const struct read_options *reading = &options->reading;
    const struct diagnosis_options choice = {options->job, options->attempt, reading->symbol_dirs.items,
                                             reading->symbol_dirs.count, &reading->filter};
    struct diagnosis *diagnosis = diagnosis_make(trace, &choice);
    const bool as_json = options->format == AS_JSON;
    struct output output;
    if (!diagnosis && !has_roles(trace))
        fputs(how_to_add_roles, stderr);
    if (diagnosis && output_open(&output, NULL, trace->diag)) {
        if (options->stragglers)
            diagnosis_print_stragglers(diagnosis, as_json, &output);
        else if (options->pending)
            diagnosis_print_pending(diagnosis, as_json, &output);
        else
            (as_json ? diagnosis_print_json : diagnosis_print_text)(diagnosis, &output);
        output_close(&output, trace->diag);
    }
    diagnosis_free(diagnosis);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    struct options options = {0};
    struct input *input = NULL;
    if (read_options_parse(&options.reading, (struct option_table){rows, &options}, words, count, diag) &&
        (!(options.stragglers && options.pending) ||
         diag_usage(diag, "choose either --stragglers or --pending")) &&
        (input = input_open(&options.reading, INPUT_RECORDS, diag)))
        diagnose(input->trace, &options);
    input_close(input);
    read_options_release(&options.reading);
}

const struct command diagnose_command = {"diagnose", "Say which rank stopped a job", help, run, true};
