/*
 * Programs with bugs, on a driver that records with utrace. Each leaves a dump, and `utrace explain` names
 * the bug from that alone. All but the one that crashes print the dump's path.
 *
 *     cc -g -o accelerator *.c -pthread $(pkg-config --cflags --libs utrace-perfetto)
 *     utrace explain "$(./accelerator)"
 *     utrace explain "$(./accelerator overrun)"
 *     UTRACE_DIR=dumps ./accelerator stack-overflow; utrace explain dumps
 */
#include <stdio.h>
#include <string.h>

#include "device.h"
#include "driver.h"
#include "driver_trace.h"
#include "maintenance.h"

enum {
    STEPS = 2,
    BATCH_BYTES = 1 << 20,
    BATCH_BLOCKS = BATCH_BYTES / BLOCK_BYTES,
    PATIENCE_MS = 60 * 1000,
    TIMEOUT_MS = 100,
};

static struct buffer result;

static bool run_kernel(const char *kernel, const struct buffer *input, uint16_t blocks)
{
    const uint64_t fence = driver_launch(0, kernel, input, &result, blocks);
    driver_flush(0);
    return driver_wait(fence, PATIENCE_MS);
}

static bool run_step(int step)
{
    const bool is_last = step == STEPS;
    const struct buffer batch = driver_allocate("batch", BATCH_BYTES);
    if (!driver_wait(driver_upload(&batch), PATIENCE_MS))
        return false;

    const uint64_t product = driver_launch(0, "gemm", &batch, &result, BATCH_BLOCKS);
    const uint64_t check = is_last ? driver_launch(1, "checksum", &batch, &result, 64) : 0;
    driver_flush(0);
    if (!driver_wait(product, PATIENCE_MS))
        return false;

    /* The bug: in the last step, a kernel on the other queue has yet to read the batch. */
    driver_free(&batch);
    if (!is_last)
        return true;
    driver_flush(1);
    return driver_wait(check, PATIENCE_MS);
}

static void free_too_early(void)
{
    bool is_healthy = true;
    for (int step = 1; step <= STEPS && is_healthy; step++) {
        UTRACE_SLICE_BEGIN(api_category, "step", UTRACE_ARG_INT("number", step));
        is_healthy = run_step(step);
        UTRACE_SLICE_END(api_category);
    }
}

static void churn_scratch(int count)
{
    while (count-- > 0) {
        const struct buffer scratch = driver_allocate("scratch", 256);
        driver_free(&scratch);
    }
}

/* The bug: a cache still has the weights, a million allocations after they were freed. */
static void use_stale_buffer(void)
{
    const struct buffer weights = driver_allocate("weights", BATCH_BYTES), cached = weights;
    run_kernel("gemm", &cached, BATCH_BLOCKS);
    churn_scratch(1000);
    driver_free(&weights);
    churn_scratch(1000 * 1000);
    run_kernel("gemm", &cached, BATCH_BLOCKS);
}

/* The bug is the device's, and shows only when thousands of later kernels have come and gone. */
static void lose_completion(void)
{
    const struct buffer batch = driver_allocate("batch", BATCH_BYTES);
    const uint64_t prefetch = driver_launch(1, "prefetch", &batch, &result, 1);
    device_lose_interrupt(prefetch);
    driver_flush(1);
    for (int step = 0; step < 2000; step++)
        run_kernel("scale", &batch, 1);
    driver_wait(prefetch, TIMEOUT_MS);
}

static void deadlock(void)
{
    if (maintenance_start())
        maintenance_watch(TIMEOUT_MS);
}

struct graph_node {
    const struct graph_node *needs;
    const char *kernel;
};

static __attribute__((noinline)) uint64_t launch_graph(const struct graph_node *node)
{
    if (node->needs)
        launch_graph(node->needs);
    return driver_launch(0, node->kernel, &result, &result, 1);
}

/* The bug: two nodes of a graph need each other. */
static void overflow_stack(void)
{
    struct graph_node forward = {NULL, "forward"};
    const struct graph_node backward = {&forward, "backward"};
    launch_graph(&backward);
    forward.needs = &backward;
    launch_graph(&backward);
}

/* The bug: the number of blocks is rounded up even where it is whole. */
static void overrun(void)
{
    const struct buffer batch = driver_allocate("batch", BATCH_BYTES);
    run_kernel("softmax", &batch, BATCH_BYTES / BLOCK_BYTES + 1);
}

static const struct bug {
    const char *name;
    void (*run)(void);
} bugs[] = {{"use-after-free", free_too_early},
            {"stale-buffer", use_stale_buffer},
            {"lost-completion", lose_completion},
            {"deadlock", deadlock},
            {"stack-overflow", overflow_stack},
            {"overrun", overrun},
            {NULL, NULL}};

int main(int argc, char **argv)
{
    const struct bug *bug = bugs;
    while (argc > 1 && bug->name && strcmp(bug->name, argv[1]) != 0)
        bug++;
    if (!bug->name) {
        fputs("usage: accelerator [BUG], where BUG is one of:", stderr);
        for (bug = bugs; bug->name; bug++)
            fprintf(stderr, " %s", bug->name);
        fputs("\n", stderr);
        return 2;
    }
    if (!driver_open())
        return 1;
    result = driver_allocate("result", BATCH_BYTES / 4);
    bug->run();
    driver_close();

    char path[4096];
    if (UtraceLastDumpPath(path, sizeof path) != TRACE_SUCCESS)
        return 1;
    fputs("accelerator: something went wrong, and the driver wrote a dump\n", stderr);
    puts(path);
    return 0;
}
