/* A record's time against clock_gettime around its submit. Preemption only widens the bracket. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/system/folders.h"
#include "runtime/system/sys.h"
#include "tests/support/recording.h"

enum {
    RECORDS = 1000,
    TOLERANCE_NS = 50 * 1000,
};

struct bracket {
    int64_t before_ns;
    int64_t after_ns;
};

static void record_for(int64_t duration_ns, struct bracket *brackets)
{
    const TraHandle object = UtraceCreate(TRACER_TYPE_SCHEDULE, "clock");
    const int64_t start_ns = ut_clock_ns(CLOCK_MONOTONIC);
    for (uint32_t i = 0; i < RECORDS; i++) {
        /* In bursts, with silences longer than the anchors' interval between them in the long run. */
        const int64_t due_ns = start_ns + duration_ns * (i - i % 25) / RECORDS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){due_ns / 1000000000, due_ns % 1000000000}, NULL);
        usleep(i % 25 == 24 ? (useconds_t)(duration_ns / 250000) : 0);
        brackets[i].before_ns = ut_clock_ns(CLOCK_REALTIME);
        UtraceSubmit(object, &i, sizeof i);
        brackets[i].after_ns = ut_clock_ns(CLOCK_REALTIME);
    }
    UtraceSave(TRACER_TYPE_SCHEDULE, false);
}

static void check_times(const char *path, const struct bracket *brackets)
{
    struct merge *merge = merge_all(read_path(path));
    int64_t worst_ns = 0;
    for (uint32_t i = 0; i < RECORDS; i++) {
        const struct record *record = merge_next(merge);
        REQUIRE(record != NULL);
        const int64_t early_ns = brackets[i].before_ns - record->time_ns,
                      late_ns = record->time_ns - brackets[i].after_ns;
        worst_ns = early_ns > worst_ns ? early_ns : late_ns > worst_ns ? late_ns : worst_ns;
    }
    printf("%s: at most %ld ns outside; ", path, (long)worst_ns);
    CU_ASSERT(worst_ns <= TOLERANCE_NS);
    merge_close(merge);
    forget_trace();
}

static void check_killed_run(int64_t duration_ns)
{
    struct bracket *brackets =
        mmap(NULL, RECORDS * sizeof *brackets, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(brackets != MAP_FAILED);
    const pid_t child = fork();
    if (child == 0) {
        record_for(duration_ns, brackets);
        raise(SIGKILL);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    REQUIRE(system("cp rings/*.ring copy") == 0);
    check_times("dumps", brackets);
    check_times("copy", brackets);
    suite_remove("dumps");
    suite_remove("rings");
}

static void times_hold_in_a_10_ms_run(void)
{
    check_killed_run(10 * INT64_C(1000000));
}

static void times_hold_in_a_10_s_run(void)
{
    check_killed_run(10 * INT64_C(1000000000));
}

static struct clock_map make_map(const struct ut_anchor *anchors, size_t count)
{
    struct clock_map map = {0};
    for (size_t i = 0; i < count; i++)
        REQUIRE(ARRAY_PUSH(&map.anchors, anchors[i]));
    REQUIRE(clock_map_finish(&map));
    return map;
}

#define SECOND INT64_C(1000000000)

static void a_step_of_the_wall_clock_reorders_nothing(void)
{
    const struct ut_anchor anchors[] = {
        {3, 7 * SECOND, 4 * SECOND, 4 * SECOND, 74 * SECOND},
        {1, 1 * SECOND, 1 * SECOND, 1 * SECOND, 101 * SECOND},
        {2, 3 * SECOND, 2 * SECOND, 2 * SECOND, 102 * SECOND},
        {2, 3 * SECOND, 2 * SECOND, 2 * SECOND, 102 * SECOND},
    };
    struct clock_map map = make_map(anchors, COUNT_OF(anchors));
    CU_ASSERT_EQUAL(map.wall_step_ns, -30 * SECOND);
    CU_ASSERT_EQUAL(clock_map_real_ns(&map, 0), 70 * SECOND + SECOND / 2);
    CU_ASSERT_EQUAL(clock_map_real_ns(&map, 2 * SECOND), 71 * SECOND + SECOND / 2);
    CU_ASSERT_EQUAL(clock_map_real_ns(&map, 9 * SECOND), 75 * SECOND);
    free(map.anchors.items);
}

static void dump_names_hold_the_time_in_utc(void)
{
    uint64_t seed = 3;
    for (int i = 0; i < 20000; i++) {
        const time_t seconds = (time_t)(random_next(&seed) % (UINT64_C(1) << 33));
        char name[UT_DUMP_NAME_SIZE], expected[UT_DUMP_NAME_SIZE];
        struct tm parts;
        strftime(expected, sizeof expected, "%Y%m%dT%H%M%S.000042Z-n_1-7-___a_b-00000001.utrace",
                 gmtime_r(&seconds, &parts));
        ut_dump_name(name, &(struct ut_process){.host = "n.1", .pid = 7},
                     &(struct ut_cause){.taken_ns = seconds * 1000000000 + 42999, .name = "../a\nb"},
                     UINT64_C(1) << 32);
        REQUIRE(strcmp(name, expected) == 0);
    }
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(times_hold_in_a_10_ms_run),
        TEST(times_hold_in_a_10_s_run),
        TEST(a_step_of_the_wall_clock_reorders_nothing),
        TEST(dump_names_hold_the_time_in_utc),
        CU_TEST_INFO_NULL,
    };
    return suite_run("clock", tests);
}
