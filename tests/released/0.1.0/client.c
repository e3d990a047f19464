/* usage: client. Uses the three libraries through the headers of 0.1.0, and waits for its stdin to end. */
#include <stdio.h>

#include <utrace.h>
#include <utrace_perfetto.h>
#include <utrace_report.h>

struct launch {
    uint64_t address;
    uint32_t id;
    char kernel[12];
};

static UtraceCategory gpu = UTRACE_CATEGORY_INIT("gpu");

static TraHandle create_queue(void)
{
    TraceAttr attr = {.msgNum = 16, .msgSize = 64};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "launch");
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, address, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct launch, id, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_ARRAY_CHAR(entry, kernel, 12);
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    const TraHandle queue = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "queue", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
    return queue;
}

int main(void)
{
    const TraHandle queue = create_queue();
    const struct launch launch = {0xabc000, 7, "gemm"};
    UtraceSubmit(queue, &launch, sizeof launch);

    UtraceCategoryRegister(&gpu);
    UTRACE_SLICE_BEGIN(gpu, "step", UTRACE_ARG_INT("number", -1), UTRACE_ON_TRACK("stream", 2));
    UTRACE_COUNTER(gpu, "depth", 3);
    UTRACE_SLICE_END(gpu, UTRACE_ON_TRACK("stream", 2));

    const TraEventHandle fault = UtraceEventCreate("fault");
    char path[4096];
    if (UtraceEventBindTrace(fault, queue) != TRACE_SUCCESS ||
        UtraceEventBindTrace(fault, UtraceGetHandle(TRACER_TYPE_SCHEDULE, UTRACE_TRACK_EVENTS)) !=
            TRACE_SUCCESS ||
        UtraceEventReport(fault) != TRACE_SUCCESS || UtraceLastDumpPath(path, sizeof path) != TRACE_SUCCESS)
        return 1;
    if (Report(path, "report.txt", "--sort 'object,struct'") != 0 || ReportJson(path, "report.json") != 0 ||
        UtraceConvert(path, "ftrace.txt", true, true) != 0)
        return 2;
    puts(path);
    fflush(stdout);
    return getchar() == EOF ? 0 : 3;
}
