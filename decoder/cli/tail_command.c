#include <stdlib.h>

#include "decoder/cli/command.h"
#include "decoder/cli/text_or_json.h"
#include "decoder/reader/live/follow.h"

struct tail_options {
    struct follow_options follow;
    ARRAY_OF(char *) schemas;
};

static enum exit_status parse_options(int argc, char **argv, struct tail_options *options)
{
    static const struct option long_options[] = {{"last", required_argument, NULL, 'n'},
                                                 {"format", required_argument, NULL, 'f'},
                                                 {"object", required_argument, NULL, 'o'},
                                                 {"schema", required_argument, NULL, 's'},
                                                 {0}};
    bool is_json = false, has_memory = true;
    for (int option; has_memory && (option = next_option(argc, argv, "n:", long_options)) != -1;) {
        if (option == 'n' && !parse_number(optarg, UINT64_MAX, &options->follow.history))
            return usage_error(argv[0], "-n takes a count of records, not '%s'", optarg);
        if (option == '?' || (option == 'f' && !parse_text_or_json(argv[0], optarg, &is_json)))
            return EXIT_USAGE;
        if (option == 'o')
            has_memory = name_set_add(&options->follow.objects, optarg);
        if (option == 's')
            has_memory = ARRAY_PUSH(&options->schemas, optarg);
    }
    if (!has_memory) {
        diag_no_memory(&(struct diag){0});
        return EXIT_FAILED;
    }
    if (argc - optind != 1 || !search_is_target(argv[optind]))
        return usage_error(argv[0], "name one pid");
    options->follow.print.format = is_json ? RECORD_FORMAT_JSON : RECORD_FORMAT_TEXT;
    return EXIT_WHOLE;
}

static enum exit_status tail(const char *target, struct tail_options *options)
{
    struct diag diag = {0};
    struct schema_override *schema =
        schema_override_load(options->schemas.items, options->schemas.count, &diag);
    if (!schema)
        return EXIT_FAILED;
    struct search search;
    struct output output;
    search_start(&search, &diag);
    if (search_choose(&search, target) && search_narrow_to_one_process(&search) &&
        output_open(&output, NULL, &diag)) {
        options->follow.schema = schema;
        options->follow.print.colour =
            options->follow.print.format == RECORD_FORMAT_TEXT && colour_suits(&output);
        follow(&search, &options->follow, &output);
        output_close(&output, &diag);
    }
    search_release(&search);
    schema_override_free(schema);
    return diag_status(&diag);
}

static enum exit_status run(int argc, char **argv)
{
    struct tail_options options = {.follow.history = 10};
    enum exit_status status = parse_options(argc, argv, &options);
    if (status == EXIT_WHOLE)
        status = tail(argv[optind], &options);
    name_set_release(&options.follow.objects);
    free(options.schemas.items);
    return status;
}

const struct command tail_command = {
    .name = "tail",
    .summary = "Follow the records of a live process",
    .help = "usage: utrace tail [OPTION...] PID\n"
            "\n"
            "Prints a process's newest records, and then new ones as they come, until it ends.\n"
            "Writers never wait for it; it says on stderr how many records it has missed.\n"
            "A ring file's path may stand for PID.\n"
            "\n"
            "  -n, --last N            begin with the newest N records (default: 10)\n"
            "      --object NAMES      only these objects; names or globs, separated by commas\n"
            "      --format text|json  as for 'utrace decode'\n"
            "      --schema FILE       take layouts and the names of values from a YAML file\n",
    .run = run,
};
