/* What the dumps cannot show, and how to get it next time. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/explain/findings.h"
#include "decoder/support/columns.h"

__attribute__((format(printf, 3, 4))) static void add(struct findings *findings, const char *kind,
                                                      const char *format, ...)
{
    struct blind_spot spot = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    const bool is_made = vasprintf(&spot.text, format, arguments) >= 0;
    va_end(arguments);
    if (is_made && ARRAY_PUSH(&findings->blind_spots, spot))
        return;
    diag_no_memory(findings->inquiry->trace->diag);
    if (is_made)
        free(spot.text);
}

static void survey_ending(struct findings *findings)
{
    const struct ending *ending = &findings->ending;
    bool has_stacks = false;
    for (size_t i = 0; i < findings->threads.count; i++)
        has_stacks |= findings->threads.items[i]->stack.process != NULL;
    if (ending->kind == ENDING_VANISHED)
        add(findings, "cause",
            "Why it ended: SIGKILL, SIGTERM, _exit and exec leave no mark, nor does a crash without "
            "UTRACE_CRASH=1.");
    if (ending->dump->cause.reason == UT_REASON_CORE && !has_stacks)
        add(findings, "stack", "Where its threads were: a debugger reads that from the core.");
    else if (ending->crash && findings->frames.frames.count == 0)
        add(findings, "stack",
            "Where it crashed: the stack is in the crash dump alone. Name the dump folder too.");
    if (ending->dump->status.fault_signal != 0 && ending->dump->status.fault_is_handed_on)
        add(findings, "handler", "Whether it died of this: the program's own handler got the signal next.");
    if ((ending->kind == ENDING_ALIVE || ending->kind == ENDING_STOPPED) && !has_stacks)
        add(findings, "stack",
            "Where its threads are: 'utrace dump --stacks %" PRIu32 "' saves their stacks.",
            findings->process->identity.pid);
    if (ending->kind == ENDING_REPORTED && findings->process->dumps.count == 1)
        add(findings, "unbound", "Objects that are not bound to the event: its dump leaves them out.");
}

static void survey_spans(struct findings *findings)
{
    const size_t count = spans_kind_count(findings->inquiry->spans);
    bool has_ranges = false;
    for (size_t i = 0; i < count; i++) {
        const struct span_tally *tally = &findings->tallies[i];
        has_ranges |= tally->kind->declared.address[0] != '\0';
        if (tally->unknown > 0)
            add(findings, "unknown_spans",
                "Whether %" PRIu64 " more of the '%s' spans ended: their ends may have been overwritten.",
                tally->unknown, tally->kind->declared.name);
    }
    if (count == 0)
        add(findings, "no_spans",
            "Which work and memory was in flight: no spans are declared. Call UtraceDeclareSpan, or give "
            "--schema a file such as "
            "'spans: {kernel: {begin: launch, end: completion, key: fence}}'.");
    if (!has_ranges && findings->address.source != ADDRESS_NONE &&
        findings->address.verdict == ADDRESS_UNKNOWN)
        add(findings, "no_ranges",
            "What held the address: no span has a range. Call UtraceDeclareRangeSpan, or add "
            "'range: [address, bytes]' to one in a schema.");
}

static void survey_lanes(struct findings *findings)
{
    const struct trace_process *process = findings->process;
    uint64_t overwritten = 0, torn = 0, whole_since = 0;
    const char *switched_off = NULL, *cramped = NULL;
    for (size_t i = 0; i < process->lanes.count; i++) {
        const struct trace_lane *lane = process->lanes.items[i];
        overwritten += lane->counts.overwritten;
        torn += lane->counts.torn;
        if (lane->counts.overwritten > 0)
            whole_since = MAX(whole_since, lane->counts.oldest_counter);
        if (lane->info.flags & UT_LANE_SWITCHED_OFF)
            switched_off = lane->info.object.name;
        if (lane->info.flags & UT_LANE_CRAMPED)
            cramped = lane->info.object.name;
    }
    if (overwritten > 0) {
        const int64_t whole_ns = findings->ending.time_ns - clock_map_real_ns(&process->clock, whole_since);
        add(findings, "overwritten",
            "%" PRIu64 " older records: they are overwritten. Every lane covers the last %s.", overwritten,
            short_duration(whole_since ? (uint64_t)MAX(whole_ns, 0) : 0).text);
    }
    if (torn > 0)
        add(findings, "torn", "Records that were still being written: %" PRIu64 ".", torn);
    if (switched_off)
        add(findings, "switched_off", "Records of objects that are switched off, such as '%s'.",
            switched_off);
    if (cramped)
        add(findings, "cramped", "As many records of '%s' as it asked for: raise UTRACE_BUDGET.", cramped);
}

static void survey_losses(struct findings *findings)
{
    const struct trace_process *process = findings->process;
    const struct ut_status *status = &findings->ending.dump->status;
    if (status->dropped_records > 0)
        add(findings, "dropped", "%" PRIu64 " records that found no room: raise UTRACE_BUDGET.",
            status->dropped_records);
    if (status->unkept_records > 0)
        add(findings, "unkept",
            "%" PRIu64 " records that UtraceKeep had no room to keep: raise UTRACE_BUDGET.",
            (uint64_t)status->unkept_records);
    if (status->reclaimed_counter != 0)
        add(findings, "reclaimed", "Records of destroyed objects whose memory was used again.");
    if (status->forked)
        add(findings, "forked", "What happened before it was forked: that is in the ring of pid %" PRIu32 ".",
            process->identity.parent_pid);
    bool is_damaged = false;
    for (size_t i = 0; i < process->dumps.count; i++)
        is_damaged |= process->dumps.items[i]->damaged;
    if (is_damaged)
        add(findings, "damaged", "What was in the parts of the dump that are damaged or lost.");
}

void blind_spots_gather(struct findings *findings)
{
    if (process_is_imported(findings->process)) {
        add(findings, "imported",
            "Threads, stacks and spans: this is another recorder's dump. 'utrace run' records them.");
    } else {
        survey_ending(findings);
        survey_spans(findings);
    }
    survey_lanes(findings);
    survey_losses(findings);
}
