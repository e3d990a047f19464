#include "decoder/analysis/spans/span_report.h"
#include "decoder/cli/command.h"
#include "decoder/reader/input/input.h"

static const char help[] =
    "usage: utrace spans [OPTION...] PATH...\n"
    "\n"
    "Counts the spans that UtraceDeclareSpan or a schema declares, and says how long they took.\n"
    "A span is closed, open, or unknown because its end may have been overwritten.\n"
    "Filters choose spans by their begin; every record counts in deciding how they ended.\n"
    "\n"
    "  --by FIELDS         a row for each value of these fields of the begin or the end, or of\n"
    "                      host, rank, pid, tid, thread or object\n"
    "  --open              list the spans that never ended, oldest first\n"
    "  --span NAMES        only these spans; names or globs, separated by commas\n"
    "  --format text|json  JSON is one object on each line\n";

static void run(char *const *words, size_t count, struct diag *diag)
{
#define AT(member) offsetof(struct span_options, member)
    static const struct option_row rows[] = {
        {"--by", option_names, AT(by), NULL},
        {"--open", option_switch, AT(lists_open), NULL},
        {"--span", option_names, AT(names), NULL},
        {"--format", option_choice, AT(format), "text|json"},
        {0},
    };
    struct read_options reading = {0};
    struct span_options options = {0};
    struct input *input = NULL;
    struct output output;
    if (read_options_parse(&reading, (struct option_table){rows, &options}, words, count, diag) &&
        (!options.lists_open || options.by.count == 0 ||
         diag_usage(diag, "--open and --by exclude each other")) &&
        (input = input_open(&reading, INPUT_RECORDS, diag)) && output_open(&output, NULL, diag)) {
        span_report(input->trace, &reading, &options, &output);
        output_close(&output, diag);
    }
    input_close(input);
    name_set_release(&options.names);
    name_set_release(&options.by);
    read_options_release(&reading);
}

const struct command spans_command = {"spans", "Count spans, time them, and list those that never ended",
                                      help, run, true};
