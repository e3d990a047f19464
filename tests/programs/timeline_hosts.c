/*
 * usage: timeline_hosts FOLDER > TRACE
 * Exports the dumps of two processes as if the second had the first one's pid, on a host that was started a
 * day earlier.
 */
#include <string.h>

#include "decoder/export/perfetto/export.h"
#include "decoder/reader/input/input.h"

int main(int argc, char **argv)
{
    struct diag diag = {0};
    struct output output;
    struct input *input =
        input_open(&(struct read_options){.paths = {.items = argv + 1, .count = (size_t)argc - 1}},
                   INPUT_RECORDS, &diag);
    struct trace *trace = input ? input->trace : NULL;
    if (!trace || trace->processes.count != 2 || !output_open(&output, NULL, &diag))
        return EXIT_FAILED;

    const int64_t day_ns = INT64_C(86400000000000);
    struct trace_process *far = trace->processes.items[1];
    far->identity.pid = trace->processes.items[0]->identity.pid;
    memcpy(far->identity.host, "far", sizeof "far");
    memcpy(far->identity.boot_id, "other", sizeof "other");
    far->clock.real_offset_ns -= day_ns;
    far->boot_started_ns -= day_ns;
    for (size_t index = 0; index < far->clock.anchors.count; index++)
        far->clock.anchors.items[index].boot_ns += day_ns;

    perfetto_export(trace, &(struct filter){0}, &output);
    output_close(&output, &diag);
    input_close(input);
    return (int)diag_status(&diag);
}
