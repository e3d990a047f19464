/*
 * usage: timeline_hosts FOLDER > TRACE
 * Exports the dumps of two processes as if the second had the first one's pid, on a host that was started a
 * day earlier.
 */
#include <string.h>

#include "decoder/export/perfetto/export.h"

int main(int argc, char **argv)
{
    struct diag diag = {0};
    struct output output;
    struct trace *trace = trace_open(argv + 1, (size_t)argc - 1, &diag);
    if (!trace || trace->processes.count != 2 || !output_open(&output, NULL, &diag))
        return EXIT_FAILED;

    const int64_t day_ns = INT64_C(86400000000000);
    struct trace_process *far = trace->processes.items[1];
    far->identity.pid = trace->processes.items[0]->identity.pid;
    memcpy(far->identity.host, "far", sizeof "far");
    memcpy(far->identity.boot_id, "other", sizeof "other");
    far->clock.real_offset_ns -= day_ns;
    for (size_t index = 0; index < far->clock.anchors.count; index++)
        far->clock.anchors.items[index].boot_ns += day_ns;

    perfetto_export(trace, &output);
    output_close(&output, &diag);
    trace_free(trace);
    return (int)diag_status(&diag);
}
