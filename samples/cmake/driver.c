#include <stdio.h>

#include "hw.h"

/* After hw.h, whose struct it checks. */
#include "cqe.h"

static TraHandle queue;

static void on_completion(const struct hw_cqe *cqe)
{
    cqe_submit_hw_cqe(queue, cqe);
    if (cqe->status == HW_FAULT)
        UTRACE_PRINTF(queue, "fence %lu faulted on queue %d", cqe->fence, cqe->queue);
}

/* Prints the path of its dump, if it records. */
void driver_run(const char *kernel)
{
    const uint64_t fence = 41;
    queue = cqe_create_object(TRACER_TYPE_SCHEDULE, "queue", NULL);
    UTRACE_RECORD(queue, "launch", fence, kernel);

    const struct hw_cqe cqe = {fence, 1, 5, HW_FAULT, -3, on_completion};
    cqe.callback(&cqe);

    char path[4096];
    if (UtraceIsPresent() && UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS &&
        UtraceLastDumpPath(path, sizeof path) == TRACE_SUCCESS)
        puts(path);
}
