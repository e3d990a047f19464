#include "decoder/cli/command.h"
#include "decoder/export/records/follow.h"

static const struct option_row rows[] = {
    {"-n --last", option_count, offsetof(struct follow_options, history), "a count of records"},
    {"--format", option_choice, offsetof(struct follow_options, print.format), "text|json"},
    {0},
};

static void tail(const char *target, struct follow_options *options, struct diag *diag)
{
    struct search search;
    struct output output;
    search_start(&search, diag);
    if (search_choose(&search, target) && search_narrow_to_one_process(&search) &&
        output_open(&output, NULL, diag)) {
        options->print.colour = options->print.format == RECORD_FORMAT_TEXT && colour_suits(&output);
        follow(&search, options, &output);
        output_close(&output, diag);
    }
    search_release(&search);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    struct read_options reading = {0};
    struct follow_options options = {.history = 10, .filter = &reading.filter};
    struct schema_override *schema = NULL;
    const word_list *paths = &reading.paths, *folders = &reading.symbol_dirs;
    if (read_options_parse(&reading, (struct option_table){rows, &options}, words, count, diag) &&
        ((paths->count == 1 && search_is_target(paths->items[0])) || diag_usage(diag, "name one pid")) &&
        (schema = schema_override_load(reading.schemas.items, reading.schemas.count, diag))) {
        options.schema = schema;
        options.symbol_dirs = folders;
        options.print.time_style = reading.utc ? TIME_STYLE_UTC : TIME_STYLE_LOCAL;
        tail(paths->items[0], &options, diag);
    }
    schema_override_free(schema);
    read_options_release(&reading);
}

const struct command tail_command = {
    .name = "tail",
    .summary = "Follow the records of a live process",
    .help = "usage: utrace tail [OPTION...] PID\n"
            "\n"
            "Prints a process's newest records, and then new ones as they come, until it ends.\n"
            "Writers never wait for it; it says on stderr how many records it has missed.\n"
            "A ring file's path may stand for PID; it takes no other PATH.\n"
            "\n"
            "  -n, --last N            begin with the newest N records (default: 10)\n"
            "      --format text|json  as for 'utrace decode'\n",
    .run = run,
    .reads_records = true,
};
