/* Uses every macro of utrace_perfetto.h. It is compiled as several versions of C and of C++. */
#include <utrace_perfetto.h>

static UtraceCategory gpu = UTRACE_CATEGORY_INIT("gpu");

int main(int argc, char **argv)
{
    UTRACE_INSTANT(gpu, "off", UTRACE_ARG_INT("unevaluated", argc++));
    UtraceCategoryRegister(&gpu);
    UTRACE_SLICE_BEGIN(gpu, "slice");
    UTRACE_INSTANT(gpu, "all", UTRACE_ARG_BOOL("b", argc), UTRACE_ARG_INT("i", -argc),
                   UTRACE_ARG_UINT("u", argc), UTRACE_ARG_HEX("h", 255), UTRACE_ARG_DOUBLE("d", argc),
                   UTRACE_ARG_STRING("s", argv[1]), UTRACE_FLOW(1), UTRACE_FLOW_END(UTRACE_LOCAL_ID(argc)),
                   UTRACE_ON_TRACK("queue", argc), UTRACE_AT(PerfettoTeGetTimestamp().value));
    UTRACE_COUNTER(gpu, "depth", argc);
    UTRACE_COUNTER_DOUBLE(gpu, "load", 0.5);
    UTRACE_SLICE_END(gpu);
    const char *triggers[] = {"done", UTRACE_NULL_};
    PerfettoProducerActivateTriggers(triggers, 0);
    return 0;
}
