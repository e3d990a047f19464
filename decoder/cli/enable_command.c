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

static void switch_process(const char *target, struct switch_request *request, struct diag *diag)
{
    struct search search;
    struct output output;
    search_start(&search, diag);
    if (search_choose(&search, target) && search_narrow_to_one_process(&search) &&
        output_open(&output, NULL, diag)) {
        for (size_t i = 0; i < search.rings.count; i++) {
            if (search.rings.items[i]->is_chosen)
                switch_found_ring(search.rings.items[i], request, &output, diag);
        }
        output_close(&output, diag);
    }
    for (size_t i = 0; i < request->globs.count && diag->errors == 0; i++) {
        if (!request->globs.items[i].has_matched)
            diag_warning(diag, "'%s' matches no object or category now; it will apply to those made later",
                         request->globs.items[i].text);
    }
    search_release(&search);
}

static void run(bool on, char *const *words, size_t count, struct diag *diag)
{
    word_list operands = {0};
    struct switch_request request = {.on = on};
    if (options_parse((struct option_table[]){{0}}, words, count, &operands, diag)) {
        const char *refusal = operands.count < 2 || !search_is_target(operands.items[0])
                                  ? "name a pid, and then a glob such as 'dma*'"
                                  : NULL;
        for (size_t i = 1; i < operands.count && !refusal; i++)
            refusal = switch_request_add(&request, operands.items[i]);
        if (refusal)
            diag_usage(diag, "%s", refusal);
        else
            switch_process(operands.items[0], &request, diag);
    }
    free(request.globs.items);
    free(operands.items);
}

static void enable(char *const *words, size_t count, struct diag *diag)
{
    run(true, words, count, diag);
}

static void disable(char *const *words, size_t count, struct diag *diag)
{
    run(false, words, count, diag);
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
    .run = enable,
};

const struct command disable_command = {
    .name = "disable",
    .summary = "Switch them off",
    .help = HELP("disable", "off"),
    .run = disable,
};
