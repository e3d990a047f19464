#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decoder/analysis/run/environment.h"
#include "decoder/analysis/run/run.h"
#include "decoder/cli/command.h"
#include "runtime/system/folders.h"

static const char help[] =
    "usage: utrace run [-o DIR] [--hang-after SECONDS] -- COMMAND...\n"
    "       utrace run [-o DIR] --env\n"
    "\n"
    "Records an unchanged PyTorch, NCCL, NVTX or MPI job. If it fails or is ended by a\n"
    "signal, this dumps its rings and says on stderr which rank it was, and why.\n"
    "Streams, signals and the exit status pass through. A success leaves nothing behind.\n"
    "\n"
    "  -o, --output DIR      where to dump; by default a new folder in the dump folder.\n"
    "                        Give all nodes of one job the same\n"
    "  --hang-after SECONDS  dump and explain once something has been open this long\n"
    "                        and nothing has progressed; the job is left running\n"
    "  --env                 run nothing, and print the settings as NAME=VALUE\n";

struct request {
    struct run_options options;
    bool lists_settings;
    char folder[UT_FOLDER_PATH_SIZE];
};

static bool take_seconds(void *member, const struct option_use *use)
{
    char *end;
    const double seconds = strtod(use->value, &end);
    if (end[*end == 's'] != '\0' || !(seconds >= 0.01 && seconds <= 1e7))
        return option_refuse(use, "a number of seconds from 0.01 to 10000000");
    *(int64_t *)member = (int64_t)(seconds * 1e9);
    return true;
}

/* Made absolute, as the job may change its working folder. */
static bool take_folder(void *member, const struct option_use *use)
{
    struct request *request = member;
    char here[UT_FOLDER_PATH_SIZE] = "";
    const bool is_relative = use->value[0] != '/' && getcwd(here, sizeof here);
    request->options.folder = request->folder;
    return (*use->value && strcmp(use->value, "-") != 0 &&
            snprintf(request->folder, sizeof request->folder, "%s%s%s", here, is_relative ? "/" : "",
                     use->value) < (int)sizeof request->folder) ||
           option_refuse(use, "a folder");
}

static const struct option_row rows[] = {
    {"-o --output", take_folder, 0, NULL},
    {"--hang-after", take_seconds, offsetof(struct request, options.hang_ns), NULL},
    {"--env", option_switch, offsetof(struct request, lists_settings), NULL},
    {0},
};

static void run(char *const *words, size_t count, struct diag *diag)
{
    struct request request = {0};
    size_t taken;
    struct output output;
    if (!options_parse_leading((struct option_table[]){{rows, &request}, {0}}, words, count, &taken, diag))
        return;
    if (request.lists_settings && (taken < count || request.options.hang_ns != 0)) {
        diag_usage(diag, "--env runs nothing, so it takes no command and no --hang-after");
    } else if (request.lists_settings && output_open(&output, NULL, diag)) {
        environment_set(request.options.folder, &output, diag);
        output_close(&output, diag);
    } else if (taken == count) {
        diag_usage(diag, "name the command to run");
    } else {
        run_job(words + taken, &request.options, diag);
    }
}

const struct command run_command = {
    .name = "run",
    .summary = "Record an unchanged program, and say why it stopped",
    .help = help,
    .run = run,
};
