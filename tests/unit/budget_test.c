/* The default budget, used up: who keeps how much, what is given up first, and what is kept for new objects.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/recording.h"

enum {
    OBJECTS = 4096,
    LANES = 3000,
    FULL_LANES = 330, /* What three quarters of the budget hold. */
    BUDGET = 64 << 20,
};

static TraHandle objects[2 * OBJECTS];
static size_t object_count;

static TraHandle create(const char *name, uint16_t records, uint16_t size)
{
    return UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &(TraceAttr){.msgNum = records, .msgSize = size});
}

static void submit_numbers(TraHandle object, uint32_t first, uint32_t end)
{
    for (uint32_t number = first; number < end; number++)
        REQUIRE(UtraceSubmit(object, &number, sizeof number) == TRACE_SUCCESS);
}

/* Checks that each of the trace's lanes holds a run of numbers up to `end`. */
static void expect_runs_up_to(struct trace *trace, uint32_t end)
{
    struct merge *merge = merge_all(trace);
    size_t wrong = 0;
    for (const struct record *record; (record = merge_next(merge));)
        wrong += memcmp(record->payload, &(uint32_t){(uint32_t)record->sequence}, sizeof(uint32_t)) != 0;
    merge_close(merge);
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct ut_lane_counts *counts = &trace->lanes.items[i]->counts;
        wrong += counts->torn != 0 || (counts->written != 0 && counts->written != end);
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

static size_t lanes_that_keep(struct trace *trace, uint64_t least)
{
    size_t count = 0;
    for (size_t i = 0; i < trace->lanes.count; i++)
        count += trace->lanes.items[i]->counts.kept >= least &&
                 !(trace->lanes.items[i]->info.flags & UT_LANE_SHARED);
    return count;
}

static const struct trace_lane *own_lane(struct trace *trace)
{
    REQUIRE(trace->lanes.count == 2);
    return trace->lanes.items[1];
}

static void destroy_all(void)
{
    while (object_count > 0)
        UtraceDestroy(objects[--object_count]);
}

/* The last lanes are the first to be busy, and still the first ones get what they were promised. */
static void three_thousand_lanes_keep_16_and_the_first_keep_all(void)
{
    for (; object_count < LANES; object_count++) {
        objects[object_count] = create("many", 0, 0);
        submit_numbers(objects[object_count], 0, 1);
    }
    for (size_t i = LANES; i-- > 0;)
        submit_numbers(objects[i], 1, i < FULL_LANES || i >= LANES - 20 ? 1100 : 40);
    struct trace *trace = read_path(own_ring_file());
    CU_ASSERT_EQUAL(lanes_that_keep(trace, 16), LANES);
    CU_ASSERT(lanes_that_keep(trace, 1024) >= FULL_LANES);
    CU_ASSERT(own_lane(report_and_read(objects[0]))->counts.kept >= 1024);
    CU_ASSERT_FALSE(own_lane(report_and_read(objects[0]))->info.flags & UT_LANE_CRAMPED);
    CU_ASSERT_TRUE(own_lane(report_and_read(objects[1000]))->info.flags & UT_LANE_CRAMPED);
    expect_runs_up_to(report_and_read(objects[1000]), 40);
}

static void room_is_left_for_4096_objects_and_a_create_past_the_budget_harms_nothing(void)
{
    while (object_count < COUNT_OF(objects) && (objects[object_count] = create("more", 0, 1024)) > 0)
        object_count++;
    CU_ASSERT_PTR_NOT_NULL(strstr(UtraceLastError(), "UTRACE_BUDGET"));
    CU_ASSERT((object_count - LANES) * 5 >= OBJECTS - LANES); /* Each of these takes five of the default. */
    struct stat status;
    CU_ASSERT(stat(own_ring_file(), &status) == 0 && status.st_size == BUDGET);
    CU_ASSERT_EQUAL(lanes_that_keep(read_path(own_ring_file()), 16), LANES);
}

static void a_cramped_lane_grows_once_memory_is_freed(void)
{
    const TraHandle cramped = objects[1000];
    for (size_t i = LANES; i < object_count; i++)
        UtraceDestroy(objects[i]);
    object_count = LANES;
    for (size_t i = 0; i < 20; i++)
        UtraceDestroy(objects[i]);
    submit_numbers(cramped, 40, 140);
    struct trace *trace = report_and_read(cramped);
    CU_ASSERT(own_lane(trace)->counts.kept >= 100 && !(own_lane(trace)->info.flags & UT_LANE_CRAMPED));
    expect_runs_up_to(trace, 140);
    submit_numbers(cramped, 140, 3000);
    trace = report_and_read(cramped);
    CU_ASSERT(own_lane(trace)->counts.kept >= 1024);
    expect_runs_up_to(trace, 3000);
}

static void the_gaps_between_live_lanes_make_a_large_one(void)
{
    for (size_t i = 20; i < LANES; i += 2)
        UtraceDestroy(objects[i]);
    const TraHandle large = create("large", UINT16_MAX, 128);
    submit_numbers(large, 0, UINT16_MAX + 1000);
    struct trace *trace = report_and_read(large);
    CU_ASSERT(own_lane(trace)->counts.kept >= UINT16_MAX);
    CU_ASSERT_NOT_EQUAL(trace->dumps.items[0]->status.reclaimed_counter, 0);
    expect_runs_up_to(trace, UINT16_MAX + 1000);
    UtraceDestroy(large);
    destroy_all();
}

static void a_lane_that_is_too_large_takes_what_fits_and_says_so(void)
{
    const TraHandle huge = create("huge", 16384, 4096);
    submit_numbers(huge, 0, 20000);
    struct trace *trace = report_and_read(huge);
    CU_ASSERT(own_lane(trace)->counts.kept * 4096 > BUDGET / 10 * 7 &&
              (own_lane(trace)->info.flags & UT_LANE_CRAMPED));
    expect_runs_up_to(trace, 20000);
    const TraHandle later = create("later", 0, 0);
    submit_numbers(later, 0, 1024);
    CU_ASSERT_EQUAL(own_lane(report_and_read(later))->counts.kept, 1024);
    UtraceDestroy(later);
    UtraceDestroy(huge);
}

struct errand {
    TraHandle object;
    uint32_t records;
};

static void *run_errand(void *argument)
{
    const struct errand *errand = argument;
    submit_numbers(errand->object, 0, errand->records);
    return NULL;
}

/* They stop at every place in a lap, in the head and in each segment. */
static void exited_threads_keep_their_last_records_and_the_latest_keep_all(void)
{
    enum {
        THREADS = 1100
    };
    const TraHandle object = create("churn", 0, 0);
    for (uint32_t i = 0; i < THREADS; i++)
        run_in_thread(run_errand, &(struct errand){object, 1030 + i % 60});
    struct trace *trace = report_and_read(object);
    CU_ASSERT_EQUAL(lanes_that_keep(trace, 16), THREADS);
    REQUIRE(trace->lanes.count == THREADS + 1);
    size_t wrong = 0;
    for (size_t i = 0; i < THREADS; i++) {
        const struct ut_lane_counts *counts = &trace->lanes.items[i + 1]->counts;
        wrong += counts->written != 1030 + i % 60 || counts->torn != 0 ||
                 (i >= THREADS - FULL_LANES && counts->kept < 1024);
    }
    struct merge *merge = merge_all(trace);
    for (const struct record *record; (record = merge_next(merge));)
        wrong += memcmp(record->payload, &(uint32_t){(uint32_t)record->sequence}, sizeof(uint32_t)) != 0;
    merge_close(merge);
    CU_ASSERT_EQUAL(wrong, 0);
    CU_ASSERT(lanes_that_keep(trace, 1024) < THREADS / 2);
    UtraceDestroy(object);
}

static void past_the_room_for_heads_the_longest_idle_go_whole(void)
{
    enum {
        THREADS = 1200
    };
    const TraHandle object = create("wide", 0, 4096);
    for (uint32_t i = 0; i < THREADS; i++)
        run_in_thread(run_errand, &(struct errand){object, 1});
    struct trace *trace = report_and_read(object);
    const size_t count = trace->lanes.count;
    CU_ASSERT_NOT_EQUAL(trace->lanes.items[0]->info.reclaimed_counter, 0);
    CU_ASSERT(count > 800 && count < THREADS);
    CU_ASSERT_EQUAL(trace->lanes.items[count - 1]->info.id - trace->lanes.items[1]->info.id, count - 2);
    CU_ASSERT_EQUAL(trace->lanes.items[count - 1]->info.id, trace->lanes.items[0]->info.id + THREADS);
    forget_trace();
}

int main(void)
{
    unsetenv("UTRACE_BUDGET");
    CU_TestInfo tests[] = {
        TEST(three_thousand_lanes_keep_16_and_the_first_keep_all),
        TEST(room_is_left_for_4096_objects_and_a_create_past_the_budget_harms_nothing),
        TEST(a_cramped_lane_grows_once_memory_is_freed),
        TEST(the_gaps_between_live_lanes_make_a_large_one),
        TEST(a_lane_that_is_too_large_takes_what_fits_and_says_so),
        TEST(exited_threads_keep_their_last_records_and_the_latest_keep_all),
        TEST(past_the_room_for_heads_the_longest_idle_go_whole),
        CU_TEST_INFO_NULL,
    };
    return suite_run("budget", tests);
}
