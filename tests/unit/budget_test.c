/* The default budget, used up: who shares, what is given up first, and what is kept for new objects. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/recording.h"

enum {
    OBJECTS = 4096,
    BUDGET = 64 << 20,
};

static TraHandle objects[2 * OBJECTS];
static size_t object_count;

static TraHandle create(const char *name, uint16_t records)
{
    return UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &(TraceAttr){.msgNum = records});
}

static const struct trace_lane *lane_with_records(struct trace *trace)
{
    for (size_t i = 0; i < trace->lanes.count; i++) {
        if (trace->lanes.items[i]->counts.kept > 0)
            return trace->lanes.items[i];
    }
    suite_abandon("a lane with records", __FILE__, __LINE__);
}

static void threads_share_and_leave_room_for_4096_objects(void)
{
    for (; object_count < OBJECTS; object_count++) {
        objects[object_count] = create("many", 0);
        REQUIRE(UtraceSubmit(objects[object_count], &object_count, sizeof object_count) == TRACE_SUCCESS);
    }
    CU_ASSERT_FALSE(lane_with_records(report_and_read(objects[0]))->info.flags & UT_LANE_SHARED);
    CU_ASSERT_TRUE(lane_with_records(report_and_read(objects[OBJECTS - 1]))->info.flags & UT_LANE_SHARED);
    CU_ASSERT_EQUAL(count_records(read_path(own_ring_file()), "many"), OBJECTS);
}

static void a_create_past_the_budget_fails_and_harms_nothing(void)
{
    while (object_count < COUNT_OF(objects) && (objects[object_count] = create("more", 0)) > 0)
        object_count++;
    CU_ASSERT_PTR_NOT_NULL(strstr(UtraceLastError(), "UTRACE_BUDGET"));
    struct stat status;
    CU_ASSERT(stat(own_ring_file(), &status) == 0 && status.st_size == BUDGET);
    CU_ASSERT_EQUAL(count_records(read_path(own_ring_file()), "many"), OBJECTS);
}

static void a_sharing_thread_gets_a_lane_once_memory_is_freed(void)
{
    const TraHandle sharer = objects[OBJECTS - 1];
    UtraceDestroy(objects[1]);
    UtraceDestroy(objects[0]);
    UtraceSubmit(sharer, "own", 3);
    struct trace *trace = report_and_read(sharer);
    CU_ASSERT(trace->lanes.count == 2 && trace->lanes.items[1]->counts.kept == 1);
    CU_ASSERT_NOT_EQUAL(trace->dumps.items[0]->status.reclaimed_counter, 0);

    /* Of the two, the lane that was written longer ago has gone. */
    struct merge *merge = merge_all(read_path(own_ring_file()));
    const struct record *oldest = merge_next(merge);
    CU_ASSERT(oldest && memcmp(oldest->payload, &(size_t){1}, sizeof(size_t)) == 0);
    merge_close(merge);
}

static void small_lanes_are_joined_into_a_large_one(void)
{
    for (size_t i = 2; i < object_count; i++)
        UtraceDestroy(objects[i]);
    const TraHandle large = create("large", UINT16_MAX);
    for (uint32_t number = 0; number < UINT16_MAX; number++)
        UtraceSubmit(large, &number, sizeof number);
    CU_ASSERT_EQUAL(count_records(report_and_read(large), "large"), UINT16_MAX);
}

static void *submit_own_id(void *object)
{
    const pid_t tid = gettid();
    UtraceSubmit(*(TraHandle *)object, &tid, sizeof tid);
    return NULL;
}

static void lanes_of_exited_threads_give_way_to_new_threads(void)
{
    TraHandle object = create("churn", UINT16_MAX / 4);
    UtraceSubmit(object, &(pid_t){gettid()}, sizeof(pid_t));
    for (int i = 0; i < 40; i++)
        run_in_thread(submit_own_id, &object);
    struct trace *trace = report_and_read(object);
    CU_ASSERT_NOT_EQUAL(trace->lanes.items[0]->info.reclaimed_counter, 0);
    struct merge *merge = merge_all(trace);
    const struct record *record = merge_next(merge);
    CU_ASSERT(record && record->tid == (uint32_t)gettid());
    uint64_t survivors = 0, last_id = 0;
    for (; (record = merge_next(merge)); survivors++) {
        CU_ASSERT(memcmp(record->payload, &record->tid, sizeof record->tid) == 0);
        CU_ASSERT(last_id == 0 || record->lane->info.id == last_id + 1);
        last_id = record->lane->info.id;
    }
    CU_ASSERT(survivors >= 10 && survivors < 40 && last_id == trace->lanes.items[1]->info.id + 40);
    merge_close(merge);
    forget_trace();
}

int main(void)
{
    if (sysconf(_SC_PAGESIZE) != 4096) {
        puts("skipped: these counts are for pages of 4 KiB");
        return 77;
    }
    unsetenv("UTRACE_BUDGET");
    CU_TestInfo tests[] = {
        TEST(threads_share_and_leave_room_for_4096_objects),
        TEST(a_create_past_the_budget_fails_and_harms_nothing),
        TEST(a_sharing_thread_gets_a_lane_once_memory_is_freed),
        TEST(small_lanes_are_joined_into_a_large_one),
        TEST(lanes_of_exited_threads_give_way_to_new_threads),
        CU_TEST_INFO_NULL,
    };
    return suite_run("budget", tests);
}
