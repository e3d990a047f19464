#include "tests/guest/outcome.h"

#include <string.h>

void outcome_note(struct outcome *outcome, const char *call, bool succeeded)
{
    const size_t used = strlen(outcome->text);
    snprintf(outcome->text + used, OUTCOME_SIZE - used, "%s %s\n", call,
             succeeded ? "ok" : UtraceLastError());
    /* Leaves a reason that the test knows, so that a later failure cannot pass on an earlier one's. */
    if (!succeeded)
        UtraceGetHandle(TRACER_TYPE_SCHEDULE, "stale reason");
}

void outcome_create(struct outcome *outcome)
{
    outcome->object = mark_try_create("queue", (TraceAttr){.msgNum = 10});
    outcome_note(outcome, "create", outcome->object > 0);
    outcome->event = UtraceEventCreate("fault");
    outcome_note(outcome, "event", outcome->event > 0);
    outcome_note(outcome, "bind", UtraceEventBindTrace(outcome->event, outcome->object) == TRACE_SUCCESS);
    outcome_note(outcome, "identity", UtraceSetIdentity("job", "test") == TRACE_SUCCESS);
    outcome_note(outcome, "group", UtraceDeclareGroup(1, "all", (uint32_t[]){0, 1}, 2) == TRACE_SUCCESS);
}

void outcome_record_and_report(struct outcome *outcome, uint64_t writer)
{
    for (uint64_t number = 0; number < 3; number++) {
        const struct mark mark = mark_make(writer, number);
        outcome_note(outcome, "submit", UtraceSubmit(outcome->object, &mark, sizeof mark) == TRACE_SUCCESS);
    }
    outcome_note(outcome, "report", UtraceEventReportSync(outcome->event) == TRACE_SUCCESS);
}
