/* What the one-line macros cost, against the floor and against formatting at once. */
#include <stdio.h>
#include <stdlib.h>
#include <utrace.h>

#include "tests/bench/timing.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define FORMAT "reset of %s failed: %d after %lu ns"

enum {
    ROUNDS = 300
};

/* Volatile, so that the compiler cannot measure it beforehand. */
static const char *volatile device_name = "copy_engine0";

static void run_numbers(void *object, uint32_t count)
{
    for (uint32_t id = 0; id < count; id++) {
        const uint64_t addr = UINT64_C(0x7f0000000000) + 64 * id, bytes = id & 4095;
        UTRACE_RECORD((TraHandle)object, "launch", id, UTRACE_HEX(addr), bytes);
    }
}

static void run_string(void *object, uint32_t count)
{
    for (uint32_t id = 0; id < count; id++)
        UTRACE_RECORD((TraHandle)object, "reset", device_name, id, UTRACE_AS(elapsed, 3 * (uint64_t)id));
}

static void run_printf(void *object, uint32_t count)
{
    for (uint32_t id = 0; id < count; id++)
        UTRACE_PRINTF((TraHandle)object, FORMAT, device_name, (int)id, 3 * (unsigned long)id);
}

static void run_snprintf(void *unused, uint32_t count)
{
    (void)unused;
    char text[128];
    for (uint32_t id = 0; id < count; id++) {
        snprintf(text, sizeof text, FORMAT, device_name, (int)id, 3 * (unsigned long)id);
        __asm__ volatile("" : : "r"(text) : "memory");
    }
}

int main(void)
{
    const TraHandle on = UtraceCreate(TRACER_TYPE_SCHEDULE, "on"),
                    off = UtraceCreate(TRACER_TYPE_SCHEDULE, "off");
    if (on < 0 || UtraceSetEnabled(off, false) != TRACE_SUCCESS) {
        fprintf(stderr, "%s\n", UtraceLastError());
        return EXIT_FAILURE;
    }
    struct contender contenders[] = {
        {"  floor", run_floor, NULL, 0},
        {"  UTRACE_RECORD, three numbers", run_numbers, (void *)on, 0},
        {"  UTRACE_RECORD, a short string and two numbers", run_string, (void *)on, 0},
        {"  UTRACE_PRINTF, a short string and two numbers", run_printf, (void *)on, 0},
        {"  snprintf, the same format", run_snprintf, NULL, 0},
        {"  UTRACE_RECORD, switched off", run_numbers, (void *)off, 0},
        {"  UTRACE_PRINTF, switched off", run_printf, (void *)off, 0},
    };
    const char *const targets[COUNT_OF(contenders)] = {[1] = "1.4x floor or less",
                                                       [3] = "2x floor or less",
                                                       [5] = "0.3x floor or less",
                                                       [6] = "0.3x floor or less"};
    puts("One-line records, 1 thread");
    race(contenders, COUNT_OF(contenders), 1, ROUNDS);
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        figure(contenders[i].label, targets[i], "%6.1f ns  %5.2fx floor", contenders[i].best_ns,
               contenders[i].best_ns / contenders[0].best_ns);
    return EXIT_SUCCESS;
}
