#include "driver_trace.h"

#include <stdio.h>
#include <string.h>
#include <utrace_kinds.h>

#define DEC TRACE_STRUCT_SHOW_MODE_DEC
#define HEX TRACE_STRUCT_SHOW_MODE_HEX
#define BIN TRACE_STRUCT_SHOW_MODE_BIN
#define CHAR TRACE_STRUCT_SHOW_MODE_CHAR

TraHandle memory_trace;
TraHandle queue_trace;
TraHandle lock_trace;
TraEventHandle fault_event;
TraEventHandle timeout_event;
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

    const TraHandle handle = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "queue", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(launch);
    TRACE_STRUCT_UNDEFINE_ENTRY(doorbell);
    TRACE_STRUCT_UNDEFINE_ENTRY(completion);
    return handle;
}

static TraHandle create_lock_trace(void)
{
    TraceAttr attr = {.msgNum = 64};

    TRACE_STRUCT_DEFINE_ENTRY(wanted);
    TRACE_STRUCT_DEFINE_ENTRY(taken);
    TRACE_STRUCT_DEFINE_ENTRY(given_up);
    TraceStructEntry *const entries[] = {&wanted, &taken, &given_up};
    const char *const names[] = {"lock_wanted", "lock_taken", "lock_given_up"};
    for (uint8_t type = 0; type < 3; type++) {
        TRACE_STRUCT_DEFINE_ENTRY_NAME(*entries[type], names[type]);
        TRACE_STRUCT_DEFINE_MEMBER(*entries[type], struct lock_record, lock, CHAR);
        TRACE_STRUCT_SET_ATTR(*entries[type], type, &attr);
    }

    const TraHandle handle = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "locks", &attr);
    for (int type = 0; type < 3; type++)
        TRACE_STRUCT_UNDEFINE_ENTRY(*entries[type]);
    return handle;
}

/* A field with this role tells `utrace explain` which address to ask about. */
static const UtraceKind *describe_fault(void)
{
    static const UtraceField fields[] = {
        {"fence", NULL, TRACE_STRUCT_FIELD_TYPE_UINT64, DEC, UTRACE_ROLE_NONE},
        {"address", NULL, TRACE_STRUCT_FIELD_TYPE_UINT64, HEX, UTRACE_ROLE_FAULT_ADDRESS},
        {"status", NULL, TRACE_STRUCT_FIELD_TYPE_UINT32, BIN, UTRACE_ROLE_NONE},
        {"access", NULL, TRACE_STRUCT_FIELD_TYPE_CHAR, CHAR, UTRACE_ROLE_NONE},
        {"cause", NULL, UTRACE_FIELD_TYPE_STRING, DEC, UTRACE_ROLE_NONE},
    };
    return UtraceDescribe("fault", fields, sizeof fields / sizeof *fields, __FILE__, __LINE__, __func__);
}

void driver_trace_fault(uint64_t fence, uint64_t address, uint32_t status, char access, const char *cause)
{
    struct __attribute__((packed)) {
        uint64_t fence;
        uint64_t address;
        uint32_t status;
        char access;
        uint16_t cause_length;
        char cause[32];
    } record = {fence, address, status, access, (uint16_t)strnlen(cause, sizeof record.cause), ""};
    memcpy(record.cause, cause, record.cause_length);
    UtraceSubmitKind(queue_trace, describe_fault(), &record,
                     (uint32_t)(sizeof record - sizeof record.cause + record.cause_length));
}

/* Each names a span, its begin and end records, and the field that pairs them. */
static bool declare_spans(void)
{
    return UtraceDeclareSpan("kernel", "launch", "completion", "fence") == TRACE_SUCCESS &&
           UtraceDeclareRangeSpan("buffer", "map", "unmap", "address", "address", "bytes") == TRACE_SUCCESS &&
           UtraceDeclareSpan("wait", "lock_wanted", "lock_taken", "lock") == TRACE_SUCCESS &&
           UtraceDeclareSpan("lock", "lock_taken", "lock_given_up", "lock") == TRACE_SUCCESS;
}

static TraEventHandle create_event(const char *name)
{
    const TraHandle objects[] = {memory_trace, queue_trace, lock_trace,
                                 UtraceGetHandle(TRACER_TYPE_SCHEDULE, UTRACE_TRACK_EVENTS)};
    const TraEventHandle event = UtraceEventCreate(name);
    for (size_t i = 0; i < sizeof objects / sizeof *objects; i++) {
        if (UtraceEventBindTrace(event, objects[i]) != TRACE_SUCCESS)
            return TRACE_INVALID_HANDLE;
    }
    return event;
}

bool driver_trace_open(void)
{
    memory_trace = create_memory_trace();
    queue_trace = create_queue_trace();
    lock_trace = create_lock_trace();
    UtraceCategoryRegister(&api_category);
    UtraceCategoryRegister(&device_category);
    fault_event = create_event("device_fault");
    timeout_event = create_event("timeout");
    return fault_event > 0 && timeout_event > 0 && declare_spans() &&
           UtraceInstallCrashHandler() == TRACE_SUCCESS;
}

void driver_trace_close(void)
{
    UtraceEventDestroy(timeout_event);
    UtraceEventDestroy(fault_event);
    UtraceDestroy(lock_trace);
    UtraceDestroy(queue_trace);
    UtraceDestroy(memory_trace);
}

void driver_trace_report(TraEventHandle event)
{
    if (UtraceEventReport(event) != TRACE_SUCCESS)
        fprintf(stderr, "accelerator: no dump: %s\n", UtraceLastError());
}
