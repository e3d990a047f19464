/* The record that the benchmarks use: nine fields in 64 bytes. */
#ifndef UTRACE_BENCH_TASK_RECORD_H
#define UTRACE_BENCH_TASK_RECORD_H

#include <string.h>

#include <utrace.h>

struct task_record {
    uint64_t id;
    uint64_t address;
    uint32_t size;
    uint32_t queue;
    int32_t status;
    uint16_t flags;
    uint8_t opcode;
    uint8_t device;
    char kernel[32];
};
_Static_assert(sizeof(struct task_record) == 64, "the size that the figures are for");

/* Values of varying length, so that a decoder's branches are not all predicted. */
static inline struct task_record task_record_make(uint64_t id)
{
    static const char *const kernels[] = {"gemm_f16_128x256", "softmax", "all_reduce_ring", "layer_norm"};
    const uint64_t noise = id * UINT64_C(0x9e3779b97f4a7c15) >> 24;
    struct task_record record = {
        .id = id,
        .address = UINT64_C(0x7f0000000000) + (noise & 0xfffff) * 4096,
        .size = 64U << (noise >> 20 & 15),
        .queue = (uint32_t)(id % 32),
        .status = noise % 50 == 0 ? -5 : 0,
        .flags = noise >> 24 & 0x3f,
        .opcode = noise >> 30 & 15,
        .device = (uint8_t)(id % 8),
    };
    const char *kernel = kernels[noise >> 34 & 3];
    memcpy(record.kernel, kernel, strlen(kernel) + 1);
    return record;
}

static inline TraHandle task_record_create_object(const char *name, uint16_t records)
{
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "task");
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, id, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, address, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(entry, size, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(entry, queue, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_INT32(entry, status);
    TRACE_STRUCT_DEFINE_FIELD_UINT16(entry, flags, TRACE_STRUCT_SHOW_MODE_BIN);
    TRACE_STRUCT_DEFINE_FIELD_UINT8(entry, opcode, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT8(entry, device, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_ARRAY_CHAR(entry, kernel, 32);
    TraceAttr attr = {.msgNum = records};
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    const TraHandle object = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
    return object;
}

#endif
