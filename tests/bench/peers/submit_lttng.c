#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tests/bench/peers/lttng_provider.h"

#include <stdio.h>
#include <stdlib.h>

const char peer_label[] = "  LTTng-UST, snapshot mode";
const char peer_target[] = "8x ours or more";

void peer_run(void *unused, uint32_t count)
{
    (void)unused;
    if (!lttng_ust_tracepoint_enabled(utrace_bench, task)) {
        fputs("no LTTng session records the tracepoint\n", stderr);
        exit(EXIT_FAILURE);
    }
    struct task_record task = task_record_make(1);
    for (task.id = 0; task.id < count; task.id++)
        lttng_ust_tracepoint(utrace_bench, task, &task);
}
