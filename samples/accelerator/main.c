/*
 * A program with a bug, on a driver that records with utrace. The device faults, the driver writes a dump,
 * and this prints the dump's path. The dump shows the bug: follow the faulting address upwards.
 *
 *     cc -o accelerator *.c -pthread $(pkg-config --cflags --libs utrace-perfetto)
 *     dump=$(./accelerator)
 *     utrace decode "$dump"
 *     utrace convert --to perfetto -i "$dump" -o accelerator.pftrace
 */
#include <stdio.h>

#include "driver.h"
#include "driver_trace.h"

enum {
    STEPS = 2,
    BATCH_BYTES = 1 << 20,
};

static bool run_step(int step, const struct buffer *result)
{
    const bool is_last = step == STEPS;
    const struct buffer batch = driver_allocate("batch", BATCH_BYTES);
    if (!driver_wait(driver_upload(&batch)))
        return false;

    const uint64_t product = driver_launch(0, "gemm", &batch, result, 1024);
    const uint64_t check = is_last ? driver_launch(1, "checksum", &batch, result, 64) : 0;
    driver_flush(0);
    if (!driver_wait(product))
        return false;

    /* The bug: in the last step, a kernel on the other queue has yet to read the batch. */
    driver_free(&batch);
    if (!is_last)
        return true;
    driver_flush(1);
    return driver_wait(check);
}

int main(void)
{
    if (!driver_open())
        return 1;
    const struct buffer result = driver_allocate("result", BATCH_BYTES / 4);
    bool is_healthy = true;
    for (int step = 1; step <= STEPS && is_healthy; step++) {
        UTRACE_SLICE_BEGIN(api_category, "step", UTRACE_ARG_INT("number", step));
        is_healthy = run_step(step, &result);
        UTRACE_SLICE_END(api_category);
    }
    driver_close();

    char path[4096];
    if (UtraceLastDumpPath(path, sizeof path) != TRACE_SUCCESS)
        return 1;
    fputs("accelerator: the device faulted; its driver wrote a dump\n", stderr);
    puts(path);
    return 0;
}
