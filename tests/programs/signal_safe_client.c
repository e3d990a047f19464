/* Sets up, says so on stderr, makes the first of each async-signal-safe call, and crashes. */
#include <stdio.h>
#include <stdlib.h>
#include <utrace.h>

int main(void)
{
    const TraHandle queue = UtraceCreate(TRACER_TYPE_SCHEDULE, "queue");
    const TraEventHandle fault = UtraceEventCreate("fault");
    if (UtraceEventBindTrace(fault, queue) != TRACE_SUCCESS || UtraceInstallCrashHandler() != TRACE_SUCCESS)
        return 1;
    fputs("set up\n", stderr);

    if (UtraceGetHandle(TRACER_TYPE_SCHEDULE, "queue") != queue || UtraceEventGetHandle("fault") != fault)
        return 1;
    for (uint64_t number = 0; number < 10000; number++)
        UtraceSubmit(queue, &number, sizeof number);
    if (UtraceEventReport(fault) != TRACE_SUCCESS || UtraceSave(TRACER_TYPE_SCHEDULE, true) != TRACE_SUCCESS)
        return 1;
    abort();
}
