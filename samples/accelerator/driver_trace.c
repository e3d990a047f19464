#include "driver_trace.h"

#define DEC TRACE_STRUCT_SHOW_MODE_DEC
#define HEX TRACE_STRUCT_SHOW_MODE_HEX
#define BIN TRACE_STRUCT_SHOW_MODE_BIN
#define CHAR TRACE_STRUCT_SHOW_MODE_CHAR

TraHandle memory_trace;
TraHandle queue_trace;
TraEventHandle fault_event;
UtraceCategory api_category = UTRACE_CATEGORY_INIT("api");
UtraceCategory device_category = UTRACE_CATEGORY_INIT("device");

/* Fields can be listed by type, in the struct's order. Arrays are measured in bytes. */
static TraHandle create_memory_trace(void)
{
    TraceAttr attr = {.msgNum = 256};

    TRACE_STRUCT_DEFINE_ENTRY(mapping);
    TRACE_STRUCT_DEFINE_ENTRY(unmapping);
    TraceStructEntry *const both[] = {&mapping, &unmapping};
    for (int index = 0; index < 2; index++) {
        TRACE_STRUCT_DEFINE_FIELD_UINT64(*both[index], address, HEX);
        TRACE_STRUCT_DEFINE_FIELD_UINT32(*both[index], bytes, DEC);
        TRACE_STRUCT_DEFINE_ARRAY_CHAR(*both[index], label, 12);
    }
    TRACE_STRUCT_DEFINE_ENTRY_NAME(mapping, "map");
    TRACE_STRUCT_DEFINE_ENTRY_NAME(unmapping, "unmap");
    TRACE_STRUCT_SET_ATTR(mapping, RECORD_MAP, &attr);
    TRACE_STRUCT_SET_ATTR(unmapping, RECORD_UNMAP, &attr);

    TRACE_STRUCT_DEFINE_ENTRY(copy);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(copy, "copy");
    TRACE_STRUCT_DEFINE_FIELD_UINT64(copy, fence, DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT64(copy, address, HEX);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(copy, bytes, DEC);
    TRACE_STRUCT_SET_ATTR(copy, RECORD_COPY, &attr);

    const TraHandle handle = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "memory", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(mapping);
    TRACE_STRUCT_UNDEFINE_ENTRY(unmapping);
    TRACE_STRUCT_UNDEFINE_ENTRY(copy);
    return handle;
}

/* Or they can be named as members, and the compiler supplies their types and places. */
static TraHandle create_queue_trace(void)
{
    TraceAttr attr = {.msgNum = 1024};

    TRACE_STRUCT_DEFINE_ENTRY(launch);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(launch, "launch");
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct launch_record, fence, DEC);
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct launch_record, queue, DEC);
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct launch_record, kernel, CHAR);
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct launch_record, input, HEX);
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct launch_record, output, HEX);
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct launch_record, grid, DEC);
    TRACE_STRUCT_SET_ATTR(launch, RECORD_LAUNCH, &attr);

    TRACE_STRUCT_DEFINE_ENTRY(doorbell);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(doorbell, "doorbell");
    TRACE_STRUCT_DEFINE_MEMBER(doorbell, struct doorbell_record, queue, DEC);
    TRACE_STRUCT_DEFINE_MEMBER(doorbell, struct doorbell_record, tail, DEC);
    TRACE_STRUCT_SET_ATTR(doorbell, RECORD_DOORBELL, &attr);

    TRACE_STRUCT_DEFINE_ENTRY(completion);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(completion, "completion");
    TRACE_STRUCT_DEFINE_MEMBER(completion, struct completion_record, fence, DEC);
    TRACE_STRUCT_DEFINE_MEMBER(completion, struct completion_record, status, BIN);
    TRACE_STRUCT_SET_ATTR(completion, RECORD_COMPLETION, &attr);

    TRACE_STRUCT_DEFINE_ENTRY(fault);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(fault, "fault");
    TRACE_STRUCT_DEFINE_MEMBER(fault, struct fault_record, fence, DEC);
    TRACE_STRUCT_DEFINE_MEMBER(fault, struct fault_record, address, HEX);
    TRACE_STRUCT_DEFINE_MEMBER(fault, struct fault_record, status, BIN);
    TRACE_STRUCT_DEFINE_MEMBER(fault, struct fault_record, access, CHAR);
    TRACE_STRUCT_DEFINE_MEMBER(fault, struct fault_record, cause, CHAR);
    TRACE_STRUCT_SET_ATTR(fault, RECORD_FAULT, &attr);

    const TraHandle handle = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "queue", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(launch);
    TRACE_STRUCT_UNDEFINE_ENTRY(doorbell);
    TRACE_STRUCT_UNDEFINE_ENTRY(completion);
    TRACE_STRUCT_UNDEFINE_ENTRY(fault);
    return handle;
}

bool driver_trace_open(void)
{
    memory_trace = create_memory_trace();
    queue_trace = create_queue_trace();
    UtraceCategoryRegister(&api_category);
    UtraceCategoryRegister(&device_category);
    const TraHandle timeline = UtraceGetHandle(TRACER_TYPE_SCHEDULE, UTRACE_TRACK_EVENTS);

    fault_event = UtraceEventCreate("device_fault");
    return memory_trace > 0 && queue_trace > 0 &&
           UtraceEventBindTrace(fault_event, memory_trace) == TRACE_SUCCESS &&
           UtraceEventBindTrace(fault_event, queue_trace) == TRACE_SUCCESS &&
           UtraceEventBindTrace(fault_event, timeline) == TRACE_SUCCESS;
}

void driver_trace_close(void)
{
    UtraceEventDestroy(fault_event);
    UtraceDestroy(queue_trace);
    UtraceDestroy(memory_trace);
}
