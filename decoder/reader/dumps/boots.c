#include "decoder/reader/dumps/boots.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct ut_anchor *newest_anchor(const struct trace_process *process)
{
    return &process->clock.anchors.items[process->clock.anchors.count - 1];
}

static void leave_time_namespace(struct trace_process *process)
{
    const char *offsets = trace_pair(process, "time_namespace");
    char numbers[4][16];
    if (!offsets || sscanf(offsets, "monotonic %11s %11s boottime %11s %11s", numbers[0], numbers[1],
                           numbers[2], numbers[3]) != 4)
        return;
    __int128 ns[2];
    for (size_t i = 0; i < 2; i++)
        ns[i] =
            (__int128)strtoll(numbers[2 * i], NULL, 10) * 1000000000 + strtoll(numbers[2 * i + 1], NULL, 10);
    clock_map_set_back(&process->clock, ns[1], ns[0]);
}

/*
 * Two processes disagree on when the machine started. Either the wall clock was stepped between them, or one
 * ran in a time namespace that its dump does not name. The counter, which neither affects, tells.
 */
static bool is_wall_step(const struct trace_process *process, const struct trace_process *other)
{
    const struct ut_anchor *a = newest_anchor(process), *b = newest_anchor(other);
    const double counted_ns =
        ldexp((double)(int64_t)(a->counter - b->counter) * (double)other->clock.last_rate, -CLOCK_RATE_SHIFT);
    const double boot_ns = (double)(a->boot_ns - b->boot_ns);
    const double real_ns =
        boot_ns + (double)process->clock.real_offset_ns - (double)other->clock.real_offset_ns;
    /* Machines that were cloned while they ran have one boot id and one counter. */
    return strcmp(process->identity.host, other->identity.host) == 0 &&
           (process->identity.counter_kind != other->identity.counter_kind ||
            fabs(boot_ns - counted_ns) <= fabs(real_ns - counted_ns));
}

static void align(struct trace_process *process, const struct trace_process *newest)
{
    struct clock_map *clock = &process->clock;
    const __int128 apart_ns = (__int128)newest->clock.real_offset_ns - clock->real_offset_ns;
    process->boot_started_ns = newest->clock.real_offset_ns;
    /* Left alone, a record has the same time whatever other dumps are read with it. */
    if (-CLOCK_SAME_OFFSET_NS <= apart_ns && apart_ns <= CLOCK_SAME_OFFSET_NS)
        return;
    if (!is_wall_step(process, newest)) {
        const struct ut_anchor *a = newest_anchor(process), *b = newest_anchor(newest);
        clock_map_set_back(clock, apart_ns,
                           apart_ns - (a->boot_ns - a->monotonic_ns) + (b->boot_ns - b->monotonic_ns));
        return;
    }
    clock->real_offset_ns = newest->clock.real_offset_ns;
    clock->real_ahead_ns = (int64_t)-apart_ns;
    process->fault_ns = clock_clamp(process->fault_ns + apart_ns);
    for (size_t i = 0; i < process->dumps.count; i++)
        process->dumps.items[i]->cause.taken_ns =
            clock_clamp(process->dumps.items[i]->cause.taken_ns + apart_ns);
}

bool boots_settle(struct trace *trace)
{
    /* Of each boot, the process whose boot clock has come furthest, so that no time of another falls below
     * zero. */
    struct table newest = {.value_size = sizeof(struct trace_process *)};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < trace->processes.count; i++) {
        struct trace_process *process = trace->processes.items[i];
        const char *name = *process->identity.boot_id ? process->identity.boot_id : process->identity.host;
        leave_time_namespace(process);
        process->boot = table_add(&newest, name, strlen(name));
        has_memory = process->boot != TABLE_NONE;
        struct trace_process **known = has_memory ? table_value(&newest, process->boot) : NULL;
        if (known && (!*known || newest_anchor(process)->boot_ns > newest_anchor(*known)->boot_ns))
            *known = process;
    }
    for (size_t i = 0; has_memory && i < trace->processes.count; i++) {
        struct trace_process *process = trace->processes.items[i];
        align(process, *(struct trace_process **)table_value(&newest, process->boot));
    }
    table_release(&newest);
    return has_memory;
}
