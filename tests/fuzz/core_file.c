/* Any bytes as a core file, and whatever it yields through `utrace info`. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/export/info/info.h"
#include "decoder/reader/dumps/core_file.h"
#include "decoder/reader/dumps/trace_build.h"

static void describe(const struct trace *trace)
{
    struct output output;
    if (!output_open(&output, "/dev/null", trace->diag))
        return;
    for (size_t i = 0; i < trace->dumps.count; i++) {
        const struct trace_dump *dump = trace->dumps.items[i];
        struct catalog_facts catalog;
        if (catalog_facts_gather(&catalog, dump->process, trace->diag)) {
            info_print_text(&output, dump, &catalog, trace->diag);
            info_print_json(&output, dump, &catalog, trace->diag);
        }
        catalog_facts_release(&catalog);
    }
    output_close(&output, trace->diag);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const int fd = memfd_create("core", 0);
    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
        __builtin_trap();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    if (trace) {
        core_file_add(trace, path, path);
        if (trace_finish(trace))
            describe(trace);
        trace_free(trace);
    }
    close(fd);
    return 0;
}
