#include <utrace.h>

struct launch {
    uint64_t addr;
    uint32_t id;
};

int main(void)
{
    TraceAttr attr = {0};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "launch");
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, addr, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(entry, id, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    TraHandle queue = UtraceTryCreate(TRACER_TYPE_SCHEDULE, "queue", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);

    TraEventHandle fault = UtraceTryEventCreate("fault");
    UtraceTryEventBindTrace(fault, queue);

    struct launch launch = {.addr = 0x7f0012345000, .id = 7};
    UtraceTrySubmit(queue, 0, &launch, sizeof launch);
    return UtraceTryEventReport(fault) == TRACE_FAILURE;
}
