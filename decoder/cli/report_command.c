#include "decoder/analysis/profile/report.h"
#include "decoder/cli/command.h"

static enum exit_status run(int argc, char **argv)
{
    struct report_options options = {0};
    const enum exit_status status = report_run(&options, argv + 1, (size_t)argc - 1, &(struct diag){0});
    return status == EXIT_USAGE ? usage_error(argv[0], "%s", options.complaint) : status;
}

const struct command report_command = {
    .name = "report",
    .summary = "Sum up where the records or the time went, in dumps and perf.data",
    .help = report_help,
    .run = run,
};
