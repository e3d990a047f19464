/*
 * A driver whose records are described in gpu.yaml.
 *
 *   utrace schema gen gpu.yaml -o gpu.h
 *   cc driver.c $(pkg-config --cflags --libs utrace) -o driver
 *   utrace decode "$(./driver)"
 *
 * The dump holds the enums, flags and units, so decoding needs no schema file. Built without the library, the
 * driver does the same work and records nothing.
 */
#include <stdio.h>

#include "gpu.h"

static struct gpu_completion run_on_device(const struct gpu_task *task)
{
    struct gpu_completion completion = {task->id, GPU_COMPLETION_STATUS_DONE, 0.25F * (float)task->id};
    if (task->address == 0)
        completion.status = GPU_COMPLETION_STATUS_RETRIED | GPU_COMPLETION_STATUS_FAULT;
    return completion;
}

static void report_fault(TraEventHandle event)
{
    char path[4096];
    if (UtraceTryEventReport(event) == TRACE_SUCCESS &&
        UtraceLastDumpPath(path, sizeof path) == TRACE_SUCCESS)
        puts(path);
    else if (UtraceIsPresent())
        fprintf(stderr, "driver: no dump: %s\n", UtraceLastError());
}

int main(void)
{
    static const struct gpu_task tasks[] = {
        {.id = 1, .op = GPU_OPCODE_COPY, .address = 0x7f0012345000},
        {.id = 2, .op = GPU_OPCODE_LAUNCH, .grid = {8, 1, 1}, .address = 0x7f0012345000, .kernel = "gemm"},
        {.id = 3, .op = GPU_OPCODE_LAUNCH, .grid = {64, 4, 1}, .address = 0, .kernel = "softmax"},
    };
    const TraHandle queue = gpu_create_object(TRACER_TYPE_SCHEDULE, "queue", NULL);
    const TraEventHandle fault = UtraceTryEventCreate("fault");
    UtraceTryEventBindTrace(fault, queue);

    for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++) {
        gpu_submit_task(queue, &tasks[i]);
        const struct gpu_completion completion = run_on_device(&tasks[i]);
        gpu_submit_completion(queue, &completion);
        if (completion.status & GPU_COMPLETION_STATUS_FAULT)
            report_fault(fault);
    }

    UtraceTryEventDestroy(fault);
    UtraceTryDestroy(queue);
    return 0;
}
