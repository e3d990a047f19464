/* Track events of each kind, with a text record between them. */
#include <math.h>
#include <string.h>

#include <utrace.h>
#include <utrace_perfetto.h>

static UtraceCategory gpu = UTRACE_CATEGORY_INIT("gpu");

int main(void)
{
    UtraceCategoryRegister(&gpu);
    const TraHandle log = UtraceCreate(TRACER_TYPE_SCHEDULE, "log");
    UTRACE_SLICE_BEGIN(gpu, "launch", UTRACE_ARG_UINT("id", 7), UTRACE_ARG_HEX("addr", 0x7f00),
                       UTRACE_FLOW(9), UTRACE_ARG_STRING("kernel", "=gemm \"a\",\n"));
    UtraceSubmit(log, "between", 7);
    UTRACE_SLICE_END(gpu);
    UTRACE_INSTANT(gpu, "=done", UTRACE_ON_TRACK("queue", 0), UTRACE_FLOW_END(9), UTRACE_ARG_INT("id", -1),
                   UTRACE_ARG_BOOL("id", true), UTRACE_ARG_DOUBLE("ratio", NAN),
                   UTRACE_AT(PerfettoTeGetTimestamp().value - 5000000));
    UTRACE_COUNTER_DOUBLE(gpu, "load", 0.25);
    static char quotes[6001];
    memset(quotes, '"', sizeof quotes - 1);
    UTRACE_INSTANT(gpu, "long", UTRACE_ARG_STRING("quotes", quotes));
    return UtraceSave(TRACER_TYPE_SCHEDULE, false);
}
