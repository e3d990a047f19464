/* usage: timeline_emit [DUMPS]. Times track events against the floor, or writes dumps of 60,000 events each.
 */
#include <stdlib.h>

#include "tests/bench/timing.h"
#include "utrace_perfetto.h"

static UtraceCategory on = UTRACE_CATEGORY_INIT("on");
static UtraceCategory off = UTRACE_CATEGORY_INIT("off");

#define CONTENDER(name, event)                                                                               \
    static void name(void *unused, uint32_t count)                                                           \
    {                                                                                                        \
        (void)unused;                                                                                        \
        for (uint32_t index = 0; index < count; index++)                                                     \
            event; /* NOLINT(bugprone-macro-parentheses): a statement. */                                    \
    }

static const char *const kernels[] = {"gemm_f16_128x256", "softmax", "all_reduce_ring", "layer_norm"};

CONTENDER(instant, UTRACE_INSTANT(on, "doorbell"))
CONTENDER(begin, UTRACE_SLICE_BEGIN(on, kernels[index % 4]))
CONTENDER(instant_with_number, UTRACE_INSTANT(on, "doorbell", UTRACE_ARG_UINT("tail", index)))
CONTENDER(begin_with_number, UTRACE_SLICE_BEGIN(on, kernels[index % 4], UTRACE_ARG_UINT("fence", index)))
CONTENDER(begin_with_string,
          UTRACE_SLICE_BEGIN(on, "launch", UTRACE_ARG_STRING("kernel", kernels[index % 4])))
CONTENDER(end, UTRACE_SLICE_END(on))
CONTENDER(counter, UTRACE_COUNTER(on, "queue depth", index))
CONTENDER(begin_on_track, UTRACE_SLICE_BEGIN(on, "gemm", UTRACE_ON_TRACK("compute", 1), UTRACE_FLOW(index)))
CONTENDER(switched_off, UTRACE_INSTANT(off, "doorbell", UTRACE_ARG_UINT("tail", index)))

static void time_events(void)
{
    static const char *const targets[] = {NULL,  "2.5 x", "2.5 x", "3 x", "3 x",
                                          "3 x", "2.5 x", "2.5 x", NULL,  "one load"};
    struct contender contenders[] = {
        {"floor", run_floor, NULL, 0},
        {"instant", instant, NULL, 0},
        {"slice begin, four names in turn", begin, NULL, 0},
        {"instant with a number", instant_with_number, NULL, 0},
        {"slice begin with a number", begin_with_number, NULL, 0},
        {"slice begin with a string", begin_with_string, NULL, 0},
        {"slice end", end, NULL, 0},
        {"counter", counter, NULL, 0},
        {"slice begin on a named track, with a flow", begin_on_track, NULL, 0},
        {"category switched off", switched_off, NULL, 0},
    };
    const size_t count = sizeof contenders / sizeof *contenders;
    race(contenders, count, 1, 200);
    for (size_t index = 0; index < count; index++)
        figure(contenders[index].label, targets[index], "%.1f ns, %.2f x", contenders[index].best_ns,
               contenders[index].best_ns / contenders[0].best_ns);
    race(contenders, 2, 2, 200);
    figure("instant, two threads", "2.5 x", "%.1f ns, %.2f x", contenders[1].best_ns,
           contenders[1].best_ns / contenders[0].best_ns);
}

static void write_dump(void)
{
    static uint64_t fence;
    for (uint32_t launch = 0; launch < 12000; launch++) {
        UTRACE_SLICE_BEGIN(on, "launch", UTRACE_ARG_UINT("fence", ++fence), UTRACE_FLOW(fence));
        UTRACE_COUNTER(on, "queue depth", launch % 16);
        UTRACE_SLICE_END(on);
        UTRACE_SLICE_BEGIN(on, kernels[launch % 4], UTRACE_ON_TRACK("compute", launch % 8),
                           UTRACE_FLOW_END(fence));
        UTRACE_SLICE_END(on, UTRACE_ON_TRACK("compute", launch % 8));
    }
    PerfettoProducerActivateTriggers((const char *[]){"bench", NULL}, 0);
}

int main(int argc, char **argv)
{
    const unsigned long dumps = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    struct PerfettoProducerBackendInitArgs *args = PerfettoProducerBackendInitArgsCreate();
    PerfettoProducerBackendInitArgsSetShmemSizeHintKb(args, dumps > 0 ? 60000 * 64 / 1024 : 0);
    PerfettoProducerSystemInit(args);
    PerfettoProducerBackendInitArgsDestroy(args);
    setenv("UTRACE_ENABLE", "-off", true);
    UtraceCategoryRegister(&on);
    UtraceCategoryRegister(&off);
    if (!*on.enabled || *off.enabled)
        return EXIT_FAILURE;
    if (dumps == 0)
        time_events();
    for (unsigned long dump = 0; dump < dumps; dump++)
        write_dump();
    return EXIT_SUCCESS;
}
