#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "decoder/analysis/explain/explain.h"
#include "decoder/cli/command.h"
#include "decoder/reader/input/input.h"

static const char help[] =
    "usage: utrace explain [OPTION...] PATH...\n"
    "\n"
    "Says on one page what went wrong: how the process ended and where, what held the faulting address,\n"
    "what was open, and what each thread did last. For the ranks of a job it gives the verdict of\n"
    "'utrace diagnose', and explains the suspects. A filter chooses what is shown; conclusions use all "
    "records.\n"
    "\n"
    "      --address ADDRESS   explain this address, such as 0x7f0000400000, in place of the fault's\n"
    "      --all               leave nothing out to fit the page\n"
    "      --format text|json  JSON is one object for each process, on one line\n";

/* Hex with 0x or with a letter in it, as kernel logs print it; else decimal, as in JSON. */
static bool option_address(void *member, const struct option_use *use)
{
    const char *text = use->value + strspn(use->value, " \t");
    char *end;
    errno = 0;
    const uint64_t value = strtoull(text, &end, strpbrk(text, "xXabcdefABCDEF") || text[0] == '0' ? 16 : 10);
    if (!isxdigit((unsigned char)*text) || errno != 0 || end[strspn(end, " \t\r\n")] != '\0')
        return option_refuse(use, "an address, such as 0x7f0000400000");
    *(struct given_address *)member = (struct given_address){true, value};
    return true;
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    static const struct option_row rows[] = {
        {"--address", option_address, offsetof(struct explain_options, address), NULL},
        {"--all", option_switch, offsetof(struct explain_options, shows_all), NULL},
        {"--format", option_choice, offsetof(struct explain_options, format), "text|json"},
        {0},
    };
    struct explain_options options = {0};
    struct input *input = NULL;
    struct output output;
    if (read_options_parse(&options.reading, (struct option_table){rows, &options}, words, count, diag) &&
        (input = input_open(&options.reading, INPUT_RECORDS, diag)) && output_open(&output, NULL, diag)) {
        explain(input, &options, &output);
        output_close(&output, diag);
    }
    input_close(input);
    read_options_release(&options.reading);
}

const struct command explain_command = {"explain", "Say on one page what went wrong", help, run, true};
