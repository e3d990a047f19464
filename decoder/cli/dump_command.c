#include <stdlib.h>

#include "decoder/cli/command.h"
#include "decoder/reader/live/destination.h"
#include "decoder/reader/live/search.h"

struct request {
    word_list targets;
    const char *output;
    bool is_all;
    bool is_alive;
    bool with_stacks;
};

/* Returns how many dumps were written. */
static size_t dump_chosen(const struct search *search, struct destination *destination, bool is_all)
{
    size_t count = 0;
    for (size_t i = 0; i < search->rings.count; i++) {
        const struct found_ring *found = search->rings.items[i];
        if (!found->is_chosen)
            continue;
        const enum dump_outcome outcome = destination_dump(destination, found, is_all);
        count += outcome == DUMP_WHOLE || outcome == DUMP_PARTIAL;
        if (outcome == DUMP_FAILED && destination->folder_fd < 0)
            break;
    }
    return count;
}

static bool choose_only_alive(const struct search *search)
{
    bool has_any = false;
    for (size_t i = 0; i < search->rings.count; i++) {
        struct found_ring *found = search->rings.items[i];
        found->is_chosen &= found->liveness != UT_LIVENESS_DEAD;
        has_any |= found->is_chosen;
    }
    return has_any;
}

static void dump(const struct request *request, struct diag *diag)
{
    const size_t target_count = request->targets.count;
    struct search search;
    search_start(&search, diag);
    bool has_any = target_count == 0 && search_choose_all(&search) > 0;
    for (size_t i = 0; i < target_count; i++)
        has_any |= search_choose(&search, request->targets.items[i]);
    if (request->is_alive)
        has_any = choose_only_alive(&search);
    size_t count = 0;
    struct destination destination;
    if (has_any && destination_open(&destination, request->output, diag)) {
        destination.with_stacks = request->with_stacks;
        count = dump_chosen(&search, &destination, target_count == 0);
        destination_close(&destination);
    }
    if (count == 0 && diag->errors == 0)
        search_report_absence(&search, request->is_alive ? "found no ring of a live process"
                                                         : "found no ring to dump");
    search_release(&search);
}

static bool check(const struct request *request, struct diag *diag)
{
    if (request->targets.count > 0 ? request->is_all : !request->is_all && !request->is_alive)
        return diag_usage(diag, "name either some pids or --all or --alive");
    if (request->output && !*request->output)
        return diag_usage(diag, "-o needs a folder, or - for stdout");
    for (size_t i = 0; i < request->targets.count; i++) {
        if (!search_is_target(request->targets.items[i]))
            return diag_usage(diag, "'%s' is neither a pid nor a ring file", request->targets.items[i]);
    }
    return true;
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    static const struct option_row rows[] = {
        {"--all", option_switch, offsetof(struct request, is_all), NULL},
        {"--alive", option_switch, offsetof(struct request, is_alive), NULL},
        {"-o --output", option_text, offsetof(struct request, output), NULL},
        {"--stacks", option_switch, offsetof(struct request, with_stacks), NULL},
        {0},
    };
    struct request request = {0};
    if (options_parse((struct option_table[]){{rows, &request}, {0}}, words, count, &request.targets, diag) &&
        check(&request, diag))
        dump(&request, diag);
    free(request.targets.items);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Write dumps of running, hung or dead processes, from outside",
    .help =
        "usage: utrace dump [-o DIR] [--stacks] (PID... | --all | --alive)\n"
        "\n"
        "Writes a dump of each ring, and prints its path. The process may be running, stopped, deadlocked\n"
        "or dead; it is not disturbed. The dump notes each thread's state and what it waits in.\n"
        "A ring file's path may stand for a PID. Finding nothing exits with 1.\n"
        "\n"
        "      --stacks      also save each thread's stack, which stops it for a moment by ptrace\n"
        "      --all         every ring that 'utrace ps' lists\n"
        "      --alive       the same, less those of dead processes, which an earlier job may have left\n"
        "  -o, --output DIR  the folder to write to (default: UTRACE_DIR, else ~/.local/state/utrace);\n"
        "                    - writes the dumps to stdout, one after another\n",
    .run = run,
};
