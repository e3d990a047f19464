#include "decoder/cli/command.h"
#include "decoder/reader/live/destination.h"
#include "decoder/reader/live/search.h"

/* Returns how many dumps were written. */
static size_t dump_chosen(const struct search *search, struct destination *destination, bool is_all)
{
    size_t count = 0;
    for (size_t i = 0; i < search->rings.count; i++) {
        const struct found_ring *found = search->rings.items[i];
        if (!found->is_chosen)
            continue;
        struct ring_file ring;
        const char *refusal = found_ring_open(found, &ring, false);
        if (refusal) {
            if (!is_all || refusal != found_ring_gone)
                diag_damage(search->diag, "%s: %s", found->path, refusal);
            continue;
        }
        const enum dump_outcome outcome = destination_write(destination, found, &ring, UT_REASON_OUTSIDE);
        ring_file_close(&ring);
        count += outcome != DUMP_FAILED;
        if (outcome == DUMP_FAILED && destination->folder_fd < 0)
            break;
    }
    return count;
}

static enum exit_status dump(char **targets, int target_count, const char *output)
{
    struct diag diag = {0};
    struct search search;
    search_start(&search, &diag);
    bool has_any = target_count == 0 && search_choose_all(&search) > 0;
    for (int i = 0; i < target_count; i++)
        has_any |= search_choose(&search, targets[i]);
    size_t count = 0;
    struct destination destination;
    if (has_any && destination_open(&destination, output, &diag)) {
        count = dump_chosen(&search, &destination, target_count == 0);
        destination_close(&destination);
    }
    if (count == 0 && diag.errors == 0)
        search_report_absence(&search, "found no ring to dump");
    search_release(&search);
    return diag_status(&diag);
}

static enum exit_status run(int argc, char **argv)
{
    static const struct option options[] = {
        {"all", no_argument, NULL, 'a'}, {"output", required_argument, NULL, 'o'}, {0}};
    const char *output = NULL;
    bool is_all = false;
    for (int option; (option = next_option(argc, argv, "o:", options)) != -1;) {
        if (option == 'a')
            is_all = true;
        else if (option == 'o')
            output = optarg;
        else
            return EXIT_USAGE;
    }
    if (is_all == (optind < argc))
        return usage_error(argv[0], "name either some pids or --all");
    if (output && !*output)
        return usage_error(argv[0], "-o needs a folder, or - for stdout");
    for (int i = optind; i < argc; i++) {
        if (!search_is_target(argv[i]))
            return usage_error(argv[0], "'%s' is neither a pid nor a ring file", argv[i]);
    }
    return dump(argv + optind, argc - optind, output);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Write dumps of running, hung or dead processes, from outside",
    .help =
        "usage: utrace dump [-o DIR] (PID... | --all)\n"
        "\n"
        "Writes a dump of each ring, and prints its path. The process may be running, stopped, deadlocked "
        "or\n"
        "dead; it is not disturbed. A ring file's path may stand for a PID. Finding nothing exits with 1.\n"
        "\n"
        "      --all         every ring that 'utrace ps' lists\n"
        "  -o, --output DIR  the folder to write to (default: UTRACE_DIR, else ~/.local/state/utrace);\n"
        "                    - writes the dumps to stdout, one after another\n",
    .run = run,
};
