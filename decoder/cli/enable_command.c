/* `utrace enable` and `utrace disable`. */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/cli/command.h"
#include "decoder/reader/live/search.h"
#include "decoder/reader/live/switches.h"

static void switch_found_ring(const struct found_ring *found, struct switch_request *request,
                              struct output *output, struct diag *diag)
{
    struct ring_file ring;
    const char *refusal =
        found->liveness == UT_LIVENESS_DEAD ? "it is dead" : found_ring_open(found, &ring, true);
    if (!refusal) {
        refusal = switch_ring(&ring, request, output);
        ring_file_close(&ring);
    }
    if (refusal)
        diag_error(diag, "%s: cannot switch process %" PRIu32 ": %s", found->path, found->pid, refusal);
}

static enum exit_status switch_process(const char *target, struct switch_request *request)
{
    struct diag diag = {0};
    struct search search;
    struct output output;
    search_start(&search, &diag);
    if (search_choose(&search, target) && search_narrow_to_one_process(&search) &&
        output_open(&output, NULL, &diag)) {
        for (size_t i = 0; i < search.rings.count; i++) {
            if (search.rings.items[i]->is_chosen)
                switch_found_ring(search.rings.items[i], request, &output, &diag);
        }
        output_close(&output, &diag);
    }
    for (size_t i = 0; i < request->globs.count && diag.errors == 0; i++) {
        if (!request->globs.items[i].has_matched)
            diag_warning(&diag, "'%s' matches no object or category now; it will apply to those made later",
                         request->globs.items[i].text);
    }
    search_release(&search);
    return diag_status(&diag);
}

static enum exit_status run(int argc, char **argv)
{
    if (next_option(argc, argv, "", (const struct option[]){{0}}) != -1)
        return EXIT_USAGE;
    if (argc - optind < 2 || !search_is_target(argv[optind]))
        return usage_error(argv[0], "name a pid, and then a glob such as 'dma*'");
    struct switch_request request = {.on = strcmp(argv[0], enable_command.name) == 0};
    const char *refusal = NULL;
    for (int i = optind + 1; i < argc && !refusal; i++)
        refusal = switch_request_add(&request, argv[i]);
    const enum exit_status status =
        refusal ? usage_error(argv[0], "%s", refusal) : switch_process(argv[optind], &request);
    free(request.globs.items);
    return status;
}

#define HELP(name, state)                                                                                    \
    "usage: utrace " name " PID GLOB...\n"                                                                   \
    "\n"                                                                                                     \
    "Switches " state " the objects and track event categories of a live process whose names match, and\n"   \
    "lists them. It also holds for those that the process makes later. Quote each GLOB, as in 'dma*'.\n"     \
    "A ring file's path may stand for PID.\n"

const struct command enable_command = {
    .name = "enable",
    .summary = "Switch on objects and categories in a live process",
    .help = HELP("enable", "on"),
    .run = run,
};

const struct command disable_command = {
    .name = "disable",
    .summary = "Switch them off",
    .help = HELP("disable", "off"),
    .run = run,
};
