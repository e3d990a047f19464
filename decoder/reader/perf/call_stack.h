/* A sample's call stack as addresses, from its callchain, hiperf's stack table, the branch stack or a raw
 * stack. */
#ifndef UTRACE_READER_PERF_CALL_STACK_H
#define UTRACE_READER_PERF_CALL_STACK_H

#include "decoder/reader/perf/unwind.h"

enum {
    PERF_DEPTH_MAX = 4096 /* Deeper stacks lose their outermost frames. */
};

/* Innermost first, and never empty. */
struct perf_call_stack {
    size_t depth;
    uint64_t addresses[PERF_DEPTH_MAX];
    uint8_t sides[PERF_DEPTH_MAX]; /* enum perf_side */
    uint32_t pids[PERF_DEPTH_MAX]; /* A HongMeng call stack passes through other processes. */
};

/* Reads at most `depth_max` frames. `unwinder` may be null. False if hiperf's table lacks a part of the
 * stack. */
bool perf_call_stack_read(struct perf_call_stack *stack, size_t depth_max,
                          const struct perf_recording *recording, const struct perf_sample *sample,
                          const struct perf_view *view, struct perf_unwinder *unwinder);

#endif
