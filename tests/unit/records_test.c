/* What a submit leaves in a dump. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/recording.h"

static TraHandle create(const char *name, uint16_t records, uint16_t size)
{
    const TraHandle object =
        UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &(TraceAttr){.msgNum = records, .msgSize = size});
    REQUIRE(object > 0);
    return object;
}

/* Each buffer ends at a page that cannot be read. */
static void every_length_comes_back_and_long_ones_are_cut(void)
{
    enum {
        LONGEST = 4200,
        AREA = 65536
    };
    uint8_t *area = mmap(NULL, 2 * AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(area != MAP_FAILED && mprotect(area + AREA, AREA, PROT_NONE) == 0);
    uint64_t seed = 2;
    for (size_t i = 0; i < AREA; i++)
        area[i] = (uint8_t)random_next(&seed);
    const uint16_t sizes[] = {1, 17, 112, 128, 129, 4096};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const TraHandle object = create("lengths", LONGEST, sizes[i]);
        for (uint32_t length = 1; length <= LONGEST; length++)
            UtraceSubmitByType(object, (uint8_t)length, area + AREA - length, length);
        struct merge *merge = merge_all(report_and_read(object));
        for (uint32_t length = 1; length <= LONGEST; length++) {
            const struct record *record = merge_next(merge);
            REQUIRE(record && record->length == length &&
                    record->size == (length < sizes[i] ? length : sizes[i]));
            REQUIRE(record->buffer_type == (uint8_t)length && record->sequence == length - 1);
            REQUIRE(record->tid == (uint32_t)gettid() &&
                    memcmp(record->payload, area + AREA - length, record->size) == 0);
        }
        CU_ASSERT_PTR_NULL(merge_next(merge));
        merge_close(merge);
        UtraceDestroy(object);
    }
    munmap(area, 2 * AREA);
}

static void a_lane_keeps_at_least_the_newest_records_asked_for(void)
{
    const uint16_t counts[] = {0, 1, 25, 26, 27, 1000, UINT16_MAX};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const uint64_t asked = counts[i] ? counts[i] : DEFAULT_ATRACE_MSG_NUM, written = 3 * asked + 100;
        const TraHandle object = create("wraps", counts[i], 0);
        for (uint64_t number = 0; number < written; number++)
            UtraceSubmit(object, &number, sizeof number);
        struct merge *merge = merge_all(report_and_read(object));
        const struct record *record = merge_next(merge);
        REQUIRE(record != NULL);
        const struct ut_lane_counts lane = record->lane->counts;
        CU_ASSERT(lane.written == written && lane.kept > asked && lane.torn == 0 &&
                  lane.overwritten == written - lane.kept);
        CU_ASSERT_EQUAL(record->missed, lane.overwritten);
        for (uint64_t number = lane.overwritten; number < written; number++, record = merge_next(merge))
            REQUIRE(record && record->sequence == number &&
                    memcmp(record->payload, &number, sizeof number) == 0);
        merge_close(merge);
        UtraceDestroy(object);
    }
}

enum {
    THREADS = 48,
    PER_THREAD = 500,
};

static pthread_barrier_t start_line;

static void *submit_together(void *object)
{
    pthread_barrier_wait(&start_line);
    for (uint32_t number = 0; number < PER_THREAD; number++)
        UtraceSubmit(*(TraHandle *)object, &number, sizeof number);
    return NULL;
}

static void threads_that_start_together_each_get_a_lane(void)
{
    TraHandle object = create("together", 0, 0);
    pthread_t threads[THREADS];
    pthread_barrier_init(&start_line, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, submit_together, &object) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    struct trace *trace = report_and_read(object);
    CU_ASSERT_EQUAL(count_records(trace, "together"), THREADS * PER_THREAD);
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct trace_lane *lane = trace->lanes.items[i];
        const bool is_shared = lane->info.flags & UT_LANE_SHARED;
        CU_ASSERT_EQUAL(lane->counts.kept, is_shared ? 0 : PER_THREAD);
        CU_ASSERT(is_shared || (lane->info.flags & UT_LANE_THREAD_EXITED));
    }
}

static __attribute__((noinline)) void submit_through_wrapper(TraHandle object)
{
    UtraceSubmitFrom(object, 0, "wrapped", 7, __builtin_return_address(0));
    __asm__ volatile("");
}

static void the_call_site_lies_in_the_caller(void)
{
    const TraHandle object = create("sites", 0, 0);
    UtraceSubmit(object, "plain", 5);
    UtraceSubmitByType(object, 1, "typed", 5);
    UtraceTrySubmit(object, 2, "tried", 5);
    submit_through_wrapper(object);
    struct merge *merge = merge_all(report_and_read(object));
    uint64_t last = (uintptr_t)the_call_site_lies_in_the_caller;
    for (int i = 0; i < 4; i++) {
        const struct record *record = merge_next(merge);
        const char *path = "";
        REQUIRE(record != NULL);
        CU_ASSERT(record->caller != last &&
                  record->caller - (uintptr_t)the_call_site_lies_in_the_caller < 8192);
        const struct ut_module *module =
            trace_module(record->lane->process, record->caller, record->counter, &path);
        CU_ASSERT(module && module->build_id_size > 0 && strstr(path, "records_test"));
        last = record->caller;
    }
    merge_close(merge);
}

struct members {
    char letter;
    double ratio;
    bool flag;
    int16_t deltas[3];
    const void *pointer;
    enum {
        OFF,
        ON
    } state;
    char text[8];
    float weights[2];
    long long total;
    uint8_t bytes[200];
};

static void members_take_type_and_offset_from_the_compiler(void)
{
    TraceAttr attr = {0};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "members");
#define MEMBER(name) TRACE_STRUCT_DEFINE_MEMBER(entry, struct members, name, TRACE_STRUCT_SHOW_MODE_DEC)
    MEMBER(bytes);
    MEMBER(letter);
    MEMBER(ratio);
    MEMBER(flag);
    MEMBER(deltas);
    MEMBER(pointer);
    MEMBER(state);
    MEMBER(text);
    MEMBER(weights);
    MEMBER(total);
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    const TraHandle object = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "members", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
#define EXPECT(name, type, count)                                                                            \
    {                                                                                                        \
#name, UT_TYPE_##type, count, offsetof(struct members, name)                                         \
    }
    const struct {
        const char *name;
        enum ut_type type;
        uint32_t count;
        uint32_t offset;
    } expected[] = {
        EXPECT(bytes, UINT8, 200), EXPECT(letter, CHAR, 1),  EXPECT(ratio, FLOAT64, 1),
        EXPECT(flag, UINT8, 1),    EXPECT(deltas, INT16, 3), EXPECT(pointer, UINT64, 1),
        EXPECT(state, UINT32, 1),  EXPECT(text, CHAR, 8),    EXPECT(weights, FLOAT32, 2),
        EXPECT(total, INT64, 1),
    };
    const struct trace_lane *lane = report_and_read(object)->lanes.items[0];
    CU_ASSERT_EQUAL(lane->info.object.payload_size, sizeof(struct members));
    REQUIRE(lane->layouts[0] && lane->layouts[0]->field_count == COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct ut_field *field = &lane->layouts[0]->fields[i];
        CU_ASSERT_STRING_EQUAL(field->name, expected[i].name);
        CU_ASSERT(field->type == expected[i].type && field->count == expected[i].count &&
                  field->is_array == (field->count > 1));
        CU_ASSERT_EQUAL(field->offset[UT_READING_PACKED], expected[i].offset);
    }
}

static void dumps_of_one_process_join_without_repeats(void)
{
    const TraHandle object = create("joined", 100, 8);
    const TraEventHandle event = UtraceEventCreate("joined");
    UtraceEventBindTrace(event, object);
    suite_remove("dumps");
    for (uint64_t number = 0; number < 1000; number++) {
        UtraceSubmit(object, &number, sizeof number);
        if (number % 50 == 49)
            UtraceEventReport(event);
    }
    struct merge *merge = merge_all(read_path("dumps"));
    for (uint64_t number = 0; number < 1000; number++) {
        const struct record *record = merge_next(merge);
        REQUIRE(record && record->sequence == number && record->lane->counts.kept == 1000);
    }
    CU_ASSERT_PTR_NULL(merge_next(merge));
    merge_close(merge);
    forget_trace();
}

int main(void)
{
    setenv("UTRACE_BUDGET", "128M", 1);
    CU_TestInfo tests[] = {
        TEST(every_length_comes_back_and_long_ones_are_cut),
        TEST(a_lane_keeps_at_least_the_newest_records_asked_for),
        TEST(threads_that_start_together_each_get_a_lane),
        TEST(the_call_site_lies_in_the_caller),
        TEST(members_take_type_and_offset_from_the_compiler),
        TEST(dumps_of_one_process_join_without_repeats),
        CU_TEST_INFO_NULL,
    };
    return suite_run("records", tests);
}
