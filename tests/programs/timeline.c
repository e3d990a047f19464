/* usage: timeline SCENARIO. Records track events for the command tests. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/timeline_client.h"

UtraceCategory work = UTRACE_CATEGORY_INIT("work");

static void dump(const char *trigger)
{
    PerfettoProducerActivateTriggers((const char *[]){trigger, NULL}, 0);
}

static uint32_t random_below(uint32_t bound)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(state >> 33) % bound;
}

/* A slice carries one id on its begin and on its end, so a wrong pairing shows. Some events span slots. */
static void nest(int depth, long *budget)
{
    static const char padding[] = "0123456789012345678901234567890123456789012345678901234567890123456789"
                                  "0123456789012345678901234567890123456789012345678901234567890123456789";
    const long id = (*budget)--;
    const uint32_t skipped = random_below(4) == 0 ? random_below(sizeof padding) : sizeof padding - 1;
    UTRACE_SLICE_BEGIN(work, "call", UTRACE_ARG_INT("id", id),
                       UTRACE_ARG_STRING("padding", padding + skipped),
                       UTRACE_ARG_UINT("length", sizeof padding - 1 - skipped));
    while (depth < 12 && *budget > 0 && random_below(100) < 55)
        nest(depth + 1, budget);
    UTRACE_SLICE_END(work, UTRACE_ARG_INT("end_id", id));
}

static void churn(long slices)
{
    while (slices > 0)
        nest(0, &slices);
}

/* Goes round its lane a thousand times inside one slice, and is killed inside two others. */
static void wrap_and_die(void)
{
    UTRACE_INSTANT(work, "forgotten", UTRACE_ON_TRACK("device", 0), UTRACE_FLOW(1));
    UTRACE_SLICE_BEGIN(work, "forgotten");
    churn(2100000);
    UTRACE_SLICE_END(work, UTRACE_ARG_INT("outermost", 1));
    UTRACE_INSTANT(work, "late child", NAMED_TRACK("engine", 0, PROCESS ^ UtraceNameHash_("device")),
                   UTRACE_FLOW_END(1));
    UTRACE_COUNTER(work, "progress", 100);
    UTRACE_SLICE_BEGIN(work, "stuck");
    UTRACE_SLICE_BEGIN(work, "stuck inside");
    raise(SIGKILL);
}

/* Two dumps with records lost between them. */
static void leave_gap(void)
{
    UTRACE_SLICE_BEGIN(work, "before gap", UTRACE_ARG_INT("id", -1));
    dump("first");
    UTRACE_SLICE_END(work, UTRACE_ARG_INT("end_id", -1));
    UTRACE_SLICE_BEGIN(work, "in gap", UTRACE_ARG_INT("id", -2));
    churn(10000);
    UTRACE_SLICE_END(work, UTRACE_ARG_INT("end_id", -2));
    dump("second");
}

enum {
    JOBS = 700
};
static pthread_barrier_t turn;

static void *finish_jobs(void *unused)
{
    for (int job = 0; job < JOBS; job++) {
        pthread_barrier_wait(&turn);
        for (int noise = 0; noise < 100; noise++)
            UTRACE_INSTANT(work, "noise");
        UTRACE_SLICE_END(work, UTRACE_ON_TRACK("jobs", 0), UTRACE_ARG_INT("end_id", job));
        pthread_barrier_wait(&turn);
    }
    return unused;
}

/* One thread keeps all its begins, while the busier one that ends them loses most of its ends. */
static void hand_over(void)
{
    pthread_t finisher;
    CHECK(pthread_barrier_init(&turn, NULL, 2) == 0 &&
          pthread_create(&finisher, NULL, finish_jobs, NULL) == 0);
    for (int job = 0; job < JOBS; job++) {
        UTRACE_SLICE_BEGIN(work, "job", UTRACE_ON_TRACK("jobs", 0), UTRACE_ARG_INT("id", job));
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
    pthread_join(finisher, NULL);
}

/* The child inherits a category's flag, interned names and the uuid of a track of its parent's. */
static void fork_with_flow(void)
{
    const uint64_t first_uuid = PROCESS;
    UTRACE_SLICE_BEGIN(work, "side", NAMED_TRACK("inherited", 0, first_uuid));
    UTRACE_INSTANT(work, "send", UTRACE_FLOW(7), UTRACE_FLOW(UTRACE_LOCAL_ID(8)));
    const pid_t child = fork();
    if (child == 0) {
        CHECK(PROCESS != first_uuid);
        UTRACE_SLICE_BEGIN(work, "side", NAMED_TRACK("inherited", 0, first_uuid));
        UTRACE_INSTANT(work, "receive", UTRACE_FLOW_END(7), UTRACE_ON_TRACK("own", 0));
        UTRACE_INSTANT(work, "unrelated", UTRACE_FLOW_END(UTRACE_LOCAL_ID(8)));
        dump("child");
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    UTRACE_SLICE_END(work, NAMED_TRACK("inherited", 0, first_uuid));
}

static void never_repeat(void)
{
    char name[64];
    for (int number = 0; number < 300000; number++) {
        snprintf(name, sizeof name, "unique name %d", number);
        UTRACE_INSTANT(
            work, name, UTRACE_ARG_INT(name, number),
            PATH(BARE_STEP(PROCESS), STEP(Named, NAMED, .name = name), STEP(Named, NAMED, .name = "leaf")));
    }
}

static void on_tick(int signal)
{
    UTRACE_INSTANT(work, "tick", UTRACE_ARG_INT("signal", signal));
}

static void *emit_shared_names(void *unused)
{
    char name[32], value[700];
    for (int round = 0; round < 40000; round++) {
        const int number = round % 3000;
        snprintf(name, sizeof name, "name %d", number);
        snprintf(value, sizeof value, "%*s", round % 16 == 0 ? 600 : 0, name);
        UTRACE_INSTANT(work, name, UTRACE_ARG_STRING("echo", value), UTRACE_ON_TRACK(name, 0));
    }
    return unused;
}

/* Threads race to intern the same names, while a signal handler emits in the middle of their events. */
static void race(void)
{
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        CHECK(pthread_create(&threads[index], NULL, emit_shared_names, NULL) == 0);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
    signal(SIGPROF, SIG_IGN);
}

static void on_switch(struct PerfettoTeCategoryImpl *category, uint32_t instance, bool enabled,
                      bool global_change, void *argument)
{
    CHECK(category == work.impl && instance == 0 && global_change && argument == &work);
    UTRACE_INSTANT(work, "from callback");
    printf("callback %d\n", enabled);
    fflush(stdout);
}

/* Emits each line of stdin in three categories, and echoes it. */
static void follow_input(void)
{
    UtraceCategory other = UTRACE_CATEGORY_INIT("other");
    UTRACE_INSTANT(other, "unregistered");
    UtraceCategoryRegister(&other);
    CHECK(PerfettoTeCategoryImplGetIid(work.impl) == 1 && PerfettoTeCategoryImplGetIid(other.impl) == 2 &&
          PerfettoTeCategoryImplGetIid(perfetto_te_any_categories) == 0);
    PerfettoTePublishCategories();
    PerfettoTeCategoryImplSetCallback(work.impl, on_switch, &work);
    for (char line[64]; scanf("%63s", line) == 1; fflush(stdout)) {
        UTRACE_INSTANT(work, line);
        UTRACE_INSTANT(other, line);
        PerfettoTeHlEmitImpl(perfetto_te_any_categories, PERFETTO_TE_TYPE_INSTANT, line,
                             UTRACE_EXTRAS_(DYNAMIC("plugin"), NULL));
        printf("emitted %s\n", line);
    }
    PerfettoTeCategoryImplSetCallback(work.impl, NULL, NULL);
    PerfettoTeCategoryImplDestroy(other.impl);
}

struct sample_record {
    uint64_t address;
    int16_t grid[2];
    char kernel[8];
    float ratio;
};

/* Struct records and track events, bound to one event. */
static void mix_with_structs(void)
{
    TraceAttr attr = {0};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "launch");
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct sample_record, address, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct sample_record, grid, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct sample_record, kernel, TRACE_STRUCT_SHOW_MODE_CHAR);
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct sample_record, ratio, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    const TraHandle queue = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "queue", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);

    const struct sample_record record = {0x7f00, {8, -1}, "gemm", 0.5F};
    UTRACE_SLICE_BEGIN(work, "submit");
    UtraceSubmit(queue, &record, sizeof record);
    UtraceSubmit(queue, &record, 10);
    UtraceSubmitByType(queue, 1, "plain text", 10);
    UtraceSubmitByType(queue, 1, (uint8_t[]){1, 0xfe}, 2);
    const TraEventHandle event = UtraceEventCreate("hang");
    CHECK(UtraceEventBindTrace(event, queue) == TRACE_SUCCESS);
    CHECK(UtraceEventBindTrace(event, UtraceGetHandle(TRACER_TYPE_SCHEDULE, UTRACE_TRACK_EVENTS)) ==
          TRACE_SUCCESS);
    CHECK(UtraceEventReport(event) == TRACE_SUCCESS);
}

static void crash(void)
{
    UtraceInstallCrashHandler();
    UTRACE_SLICE_BEGIN(work, "doomed");
    abort();
}

static void fill_lane(void)
{
    for (int number = 0; number < 100000; number++)
        UTRACE_INSTANT(work, "filler");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
        bool needs_dump;
    } scenarios[] = {
        {"extras", emit_every_extra, true},
        {"odd", emit_odd_tracks, true},
        {"bad", emit_bad_input, true},
        {"wrap", wrap_and_die, false},
        {"gap", leave_gap, false},
        {"handover", hand_over, true},
        {"fork", fork_with_flow, true},
        {"unique", never_repeat, true},
        {"race", race, true},
        {"follow", follow_input, true},
        {"structs", mix_with_structs, false},
        {"crash", crash, false},
        {"fill", fill_lane, true},
    };
    CHECK(argc >= 2 && !*perfetto_te_any_categories_enabled);
    pthread_setname_np(pthread_self(), argv[1]);
    struct PerfettoProducerBackendInitArgs *args = PerfettoProducerBackendInitArgsCreate();
    PerfettoProducerBackendInitArgsSetShmemSizeHintKb(args,
                                                      argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 0);
    PerfettoProducerBackendInitArgsSetMachineId(args, 0);
    PerfettoProducerSystemInit(args);
    PerfettoProducerInProcessInit(args);
    PerfettoProducerBackendInitArgsDestroy(args);
    UtraceCategoryRegister(&work);

    for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
        if (strcmp(argv[1], scenarios[index].name) != 0)
            continue;
        scenarios[index].run();
        if (scenarios[index].needs_dump)
            dump(argv[1]);
        return 0;
    }
    return 2;
}
