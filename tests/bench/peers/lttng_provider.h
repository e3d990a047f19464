/* The record of task_record.h as an LTTng-UST tracepoint. LTTng includes this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER utrace_bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/bench/peers/lttng_provider.h"

#if !defined(UTRACE_BENCH_LTTNG_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define UTRACE_BENCH_LTTNG_PROVIDER_H

#include <lttng/tracepoint.h>

#include "tests/bench/task_record.h"

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(utrace_bench, task, /* NOLINT: LTTng's generated code. */
    LTTNG_UST_TP_ARGS(const struct task_record *, task),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(uint64_t, id, task->id)
        lttng_ust_field_integer_hex(uint64_t, address, task->address)
        lttng_ust_field_integer(uint32_t, size, task->size)
        lttng_ust_field_integer(uint32_t, queue, task->queue)
        lttng_ust_field_integer(int32_t, status, task->status)
        lttng_ust_field_integer(uint16_t, flags, task->flags)
        lttng_ust_field_integer(uint8_t, opcode, task->opcode)
        lttng_ust_field_integer(uint8_t, device, task->device)
        lttng_ust_field_array_text(char, kernel, task->kernel, 32)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
