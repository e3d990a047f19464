#include "decoder/cli/command.h"
#include "decoder/export/info/info.h"

static const struct option_row rows[] = {
    {"--format", option_choice, offsetof(struct info_options, format), "text|json"},
    {"--modules", option_switch, offsetof(struct info_options, lists_modules), NULL},
    {0},
};

static void run(char *const *words, size_t count, struct diag *diag)
{
    struct info_options options = {0};
    struct input *input = NULL;
    struct output output;
    if (read_options_parse(&options.reading, (struct option_table){rows, &options}, words, count, diag) &&
        (input = input_open(&options.reading, INPUT_RECORDS | INPUT_HTRACE, diag)) &&
        output_open(&output, NULL, diag)) {
        info_print(input, &options, &output, diag);
        output_close(&output, diag);
    }
    input_close(input);
    read_options_release(&options.reading);
}

const struct command info_command = {
    .name = "info",
    .summary = "Describe dumps: how each process ended, its lanes and its layouts",
    .help = "usage: utrace info [OPTION...] PATH...\n"
            "\n"
            "Says of each dump how its process ended, how much each lane holds, and who wrote it\n"
            "and why. Filters choose processes and lanes. Every block is read, so damage gives\n"
            "exit status 3. A PATH may also be a hiprofiler trace.\n"
            "\n"
            "  --format text|json  JSON is one object for each dump, on one line\n"
            "  --modules          list each binary and library, with its build id\n",
    .run = run,
    .reads_records = true,
};
