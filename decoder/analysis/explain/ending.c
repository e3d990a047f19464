#include "decoder/analysis/explain/findings.h"

/* A handler that gives up calls abort(), and that must not hide the fault which it was given. */
static const struct trace_dump *find_crash(const struct trace_process *process)
{
    const struct trace_dump *crash = trace_newest_dump(process);
    if (crash->status.fault_signal == 0)
        return NULL;
    for (size_t i = process->dumps.count; i-- > 0;) {
        const struct ut_status *earlier = &process->dumps.items[i]->status;
        if (earlier->fault_signal != 0 && earlier->fault_is_handed_on &&
            earlier->fault_tid == crash->status.fault_tid &&
            earlier->fault_counter < crash->status.fault_counter &&
            earlier->survived_faults == crash->status.survived_faults)
            crash = process->dumps.items[i];
    }
    return crash;
}

static bool is_report(const struct trace_dump *dump)
{
    return dump->cause.reason == UT_REASON_EVENT || dump->cause.reason == UT_REASON_TRIGGER;
}

static enum ending_kind kind_of(const struct trace_dump *dump)
{
    if (dump->status.fault_signal != 0)
        return ENDING_CRASHED;
    if (is_report(dump))
        return ENDING_REPORTED;
    /* One that hangs in an exit handler has not ended. */
    if (dump->status.exited &&
        (dump->cause.liveness != UT_LIVENESS_ALIVE || dump->cause.reason == UT_REASON_EXIT))
        return dump->status.exit_status == 0 ? ENDING_SUCCEEDED : ENDING_FAILED;
    if (dump->cause.liveness == UT_LIVENESS_ALIVE)
        return dump->cause.reason == UT_REASON_OUTSIDE &&
                       strncmp(dump->cause.name, "stopped", sizeof dump->cause.name) == 0
                   ? ENDING_STOPPED
                   : ENDING_ALIVE;
    return dump->cause.liveness == UT_LIVENESS_DEAD ? ENDING_VANISHED : ENDING_UNKNOWN;
}

struct ending ending_of(const struct trace_process *process)
{
    struct ending ending = {.dump = trace_newest_dump(process), .crash = find_crash(process)};
    ending.kind = kind_of(ending.dump);
    ending.time_ns = ending.crash ? clock_map_real_ns(&process->clock, ending.crash->status.fault_counter)
                                  : process->fault_ns;
    for (size_t i = 0; i < process->dumps.count; i++) {
        if (is_report(process->dumps.items[i]))
            ending.report = process->dumps.items[i];
    }
    return ending;
}

const char *ending_word(enum ending_kind kind)
{
    static const char *const words[] = {
        [ENDING_CRASHED] = "crashed", [ENDING_REPORTED] = "reported", [ENDING_FAILED] = "exited",
        [ENDING_VANISHED] = "killed", [ENDING_STOPPED] = "stopped",   [ENDING_ALIVE] = "alive",
        [ENDING_UNKNOWN] = "unknown", [ENDING_SUCCEEDED] = "exited"};
    return words[kind];
}
