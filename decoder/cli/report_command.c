#include "decoder/analysis/profile/report.h"
#include "decoder/cli/command.h"

static void run(char *const *words, size_t count, struct diag *diag)
{
    report_run(&(struct report_options){0}, words, count, diag);
}

const struct command report_command = {
    .name = "report",
    .summary = "Sum up where the records or the time went, in dumps and perf.data",
    .help = report_help,
    .run = run,
    .reads_records = true,
};
