/*
 * usage: concurrency BUDGET REPORTS
 * More writers than cores, some short-lived, all interrupted by handlers that submit and report, while
 * objects come and go. Every record says what it should be, and every dump is read back and checked.
 */
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/support/recording.h"

enum {
    OBJECTS = 24, /* More than a thread's inline bindings. */
    STEADY_WRITERS = 6,
    WORDS_MAX = 40,
};

struct stamp {
    uint64_t object; /* The handle that it was submitted to. */
    uint32_t tid;
    uint32_t in_handler;
    uint64_t number; /* Counts within its thread, and apart in that thread's handlers. */
    uint64_t words[WORDS_MAX];
};

static TraHandle objects[OBJECTS];
static TraEventHandle from_handler;
static bool stopping;
static _Thread_local uint64_t numbers[2];
static uint64_t records_checked, shared_records, handler_records, overwritten, torn, newest_lane;

#define CHECK(condition) ((condition) ? (void)0 : suite_abandon(#condition, __FILE__, __LINE__))

static uint32_t fill(struct stamp *stamp)
{
    uint64_t seed = stamp->object ^ stamp->number << 20 ^ stamp->tid;
    const uint32_t words = random_below(&seed, WORDS_MAX + 1);
    const uint64_t first = random_next(&seed);
    for (uint32_t i = 0; i < words; i++)
        stamp->words[i] = first + i;
    return (uint32_t)(offsetof(struct stamp, words) + words * sizeof(uint64_t));
}

static void submit_one(uint32_t tid, uint32_t in_handler)
{
    struct stamp stamp;
    stamp.number = numbers[in_handler]++;
    /* Handlers count with their thread, so that they often pick the lane that it is writing. */
    stamp.object =
        (uint64_t)__atomic_load_n(&objects[(numbers[0] / 64 + tid % 2) % OBJECTS], __ATOMIC_RELAXED);
    stamp.tid = tid;
    stamp.in_handler = in_handler;
    const TraStatus status = UtraceSubmit((TraHandle)stamp.object, &stamp, fill(&stamp));
    CHECK(status == TRACE_SUCCESS || status == TRACE_INVALID_PARAM);
}

/* Now and then enough to lap the small lanes under the submit that it has interrupted. */
static void on_timer(int number)
{
    static uint64_t calls;
    (void)number;
    const uint64_t call = __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
    for (int i = call % 8 == 0 ? 40 : 1; i > 0; i--)
        submit_one((uint32_t)gettid(), 1);
    if (call % 500 == 0)
        CHECK(UtraceEventReport(from_handler) == TRACE_SUCCESS);
}

static bool goes_on(void)
{
    return !__atomic_load_n(&stopping, __ATOMIC_RELAXED);
}

static void *write_records(void *count)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    const uint32_t tid = (uint32_t)gettid();
    for (uintptr_t left = (uintptr_t)count; left > 0 && goes_on(); left--) {
        submit_one(tid, 0);
        if (left % 20000 == 0)
            usleep(100);
    }
    return NULL;
}

static void *start_short_threads(void *unused)
{
    while (goes_on()) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, write_records, (void *)300) == 0);
        pthread_join(thread, NULL);
    }
    return unused;
}

static void replace_object(size_t place, uint64_t *seed)
{
    const TraceAttr attr = {.msgNum = (uint16_t)(1 + random_below(seed, 200)),
                            .msgSize = (uint16_t)(24 + 8 * random_below(seed, 45))};
    UtraceDestroy(objects[place]);
    const TraHandle object = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "stress", &attr);
    CHECK(object > 0 || strstr(UtraceLastError(), "UTRACE_BUDGET"));
    UtraceEventBindTrace(from_handler, object);
    __atomic_store_n(&objects[place], object, __ATOMIC_RELAXED);
}

static void *replace_objects(void *unused)
{
    for (uint64_t seed = 5; goes_on(); usleep(200))
        replace_object(random_below(&seed, OBJECTS), &seed);
    return unused;
}

struct progress {
    uint64_t next_number;
    int64_t time_ns;
};

static void check_record(const struct record *record, struct table *threads)
{
    struct stamp got, expected;
    CHECK(record->size >= offsetof(struct stamp, words) && record->size <= sizeof got);
    memcpy(&got, record->payload, record->size);
    memcpy(&expected, &got, offsetof(struct stamp, words));
    CHECK(record->length == fill(&expected) && memcmp(&got, &expected, record->size) == 0);
    const struct ut_lane_info *lane = &record->lane->info;
    CHECK(got.object == lane->object.handle && got.tid == record->tid);
    CHECK((lane->flags & UT_LANE_SHARED) || lane->tid == record->tid);

    /* Within a lane the order is exact. Across lanes it is as fine as the counter. */
    const uint64_t in_lane[] = {got.tid, got.in_handler, lane->id}, overall[] = {got.tid, got.in_handler};
    struct progress *within = table_put(threads, in_lane, sizeof in_lane);
    struct progress *across = table_put(threads, overall, sizeof overall);
    CHECK(within && across && got.number >= within->next_number);
    CHECK(got.number >= across->next_number || record->time_ns - across->time_ns < 100);
    *within = *across = (struct progress){got.number + 1, record->time_ns};
    records_checked++;
    shared_records += (lane->flags & UT_LANE_SHARED) != 0;
    handler_records += got.in_handler;
}

static void check_dump(const char *path)
{
    struct trace *trace = read_path(path);
    struct table threads = {.value_size = sizeof(struct progress)};
    uint64_t kept = 0, read = 0;
    struct merge *merge = merge_all(trace);
    for (const struct record *record; (record = merge_next(merge)); read++)
        check_record(record, &threads);
    merge_close(merge);
    table_release(&threads);
    for (size_t i = 0; i < trace->dumps.count; i++) {
        for (size_t k = 0; k < trace->dumps.items[i]->lanes.count; k++) {
            const struct trace_dump_lane *lane = &trace->dumps.items[i]->lanes.items[k];
            CHECK(lane->counts.written == lane->counts.kept + lane->counts.overwritten + lane->counts.torn);
            CHECK(lane->counts.kept + lane->counts.torn <= lane->info.slot_count);
            kept += lane->counts.kept;
            overwritten += lane->counts.overwritten;
            torn += lane->counts.torn;
            newest_lane = lane->info.id > newest_lane ? lane->info.id : newest_lane;
        }
    }
    CHECK(trace->dumps.count > 1 || kept == read);
    forget_trace();
}

static long reports;

static void records_are_whole_in_order_and_counted(void)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    from_handler = UtraceEventCreate("from_handler");
    UtraceEventSetAttr(from_handler, &(TraceEventAttr){.limitedNum = 30});
    uint64_t seed = 4;
    for (size_t place = 0; place < OBJECTS; place++)
        replace_object(place, &seed);

    pthread_t threads[STEADY_WRITERS + 2];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(pthread_create(&threads[i], NULL,
                               i == 0   ? replace_objects
                               : i == 1 ? start_short_threads
                                        : write_records,
                               (void *)UINTPTR_MAX) == 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (long done = 0; done < reports || handler_records == 0; done++) {
        char path[PATH_MAX];
        REQUIRE(UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS);
        check_dump(UtraceLastDumpPath(path, sizeof path) == TRACE_SUCCESS && done % 4 != 0 ? path
                                                                                           : own_ring_file());
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    check_dump("dumps");
    printf("%" PRIu64 " records checked, %" PRIu64 " in shared lanes, %" PRIu64 " from handlers; %" PRIu64
           " overwritten, %" PRIu64 " torn; %" PRIu64 " lanes made; ",
           records_checked, shared_records, handler_records, overwritten, torn, newest_lane);
    CU_ASSERT(records_checked > 0 && overwritten > 0);
    CU_ASSERT(shared_records > 0 || strchr(getenv("UTRACE_BUDGET"), 'M'));
}

int main(int argc, char **argv)
{
    if (argc != 3 || (reports = strtol(argv[2], NULL, 10)) <= 0)
        return 2;
    setenv("UTRACE_BUDGET", argv[1], 1);
    CU_TestInfo tests[] = {TEST(records_are_whole_in_order_and_counted), CU_TEST_INFO_NULL};
    return suite_run("concurrency", tests);
}
