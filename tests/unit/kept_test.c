/* UtraceKeep and UtraceRelease, from the call to the reader; and UtraceSubmitMany. */
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/recording.h"

enum {
    FOUND_MAX = 80000,
    ORDINARY = 1 << 30, /* Added to the numbers of records that only fill a lane. */
};

struct found {
    uint64_t number;
    int64_t time_ns;
    uint64_t missed;
    uint32_t tid;
    uint32_t size;
    bool is_kept;
};

static struct found found[FOUND_MAX];
static size_t found_count;

static TraHandle create(uint16_t records, uint16_t size)
{
    return UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "buffers",
                                &(TraceAttr){.msgNum = records, .msgSize = size});
}

static void keep_sized(TraHandle object, uint64_t key, uint64_t number, uint32_t size)
{
    uint64_t words[UT_PAYLOAD_MAX / sizeof(uint64_t)];
    for (size_t i = 0; i < (size + 7) / 8 && i < COUNT_OF(words); i++)
        words[i] = number;
    if (UtraceKeep(object, 0, key, words, size) != TRACE_SUCCESS)
        CU_FAIL("UtraceKeep");
}

static void keep(TraHandle object, uint64_t key)
{
    keep_sized(object, key, key, 64);
}

static void wrap(TraHandle object)
{
    for (uint64_t number = ORDINARY; number < ORDINARY + 100; number++)
        UtraceSubmit(object, &number, sizeof number);
}

/* Lists the records but for those of wrap(), and checks that none is torn. Returns how many are kept. */
static size_t list(struct trace *trace)
{
    size_t kept = 0, torn = 0;
    found_count = 0;
    struct merge *merge = merge_all(trace);
    for (const struct record *record; (record = merge_next(merge));) {
        uint64_t number;
        memcpy(&number, record->payload, sizeof number);
        torn += memcmp(record->payload, record->payload + sizeof number, record->size - sizeof number) != 0;
        kept += record->is_kept;
        if (number < ORDINARY && found_count < FOUND_MAX)
            found[found_count++] = (struct found){number,      record->time_ns, record->missed,
                                                  record->tid, record->size,    record->is_kept};
    }
    merge_close(merge);
    CU_ASSERT_EQUAL(torn, 0);
    return kept;
}

static void a_kept_record_is_shown_once_at_its_own_time_until_it_is_released(void)
{
    const TraHandle object = create(8, 0);
    keep(object, 1);
    keep(object, 2);
    usleep(2000);
    REQUIRE(list(report_and_read(object)) == 2 && found_count == 2);
    const struct found before = found[0];

    wrap(object);
    keep(object, 3);
    struct trace *trace = report_and_read(object);
    REQUIRE(list(trace) == 3 && found_count == 3);
    CU_ASSERT(found[0].number == 1 && found[1].number == 2 && found[2].number == 3);
    CU_ASSERT(llabs(found[0].time_ns - before.time_ns) < 500000 &&
              found[2].time_ns - found[1].time_ns >= 1500000);
    CU_ASSERT(found[0].tid == (uint32_t)gettid() && found[1].missed == 0);
    CU_ASSERT(trace->dumps.items[0]->kept_records == 3 && trace->lanes.items[1]->counts.written == 103);

    CU_ASSERT(UtraceRelease(object, 1) == TRACE_SUCCESS && UtraceRelease(object, 3) == TRACE_SUCCESS);
    REQUIRE(list(report_and_read(object)) == 1 && found_count == 2);
    CU_ASSERT(found[0].number == 2 && found[0].is_kept && found[1].number == 3 && !found[1].is_kept);
    UtraceDestroy(object);
    CU_ASSERT_EQUAL(list(read_path(own_ring_file())), 0);
}

static void the_newest_dump_of_an_object_says_what_is_still_kept(void)
{
    const TraHandle object = create(8, 0), other = create(8, 0);
    const TraHandle reported[] = {object, object, other};
    char paths[COUNT_OF(reported)][4096];
    keep(object, 1);
    keep(object, 2);
    keep(other, 1); /* Keys are an object's own. */
    wrap(object);
    for (size_t i = 0; i < COUNT_OF(reported); i++) {
        CU_ASSERT_EQUAL(list(report_and_read(reported[i])), i == 0 ? 2 : 1);
        UtraceLastDumpPath(paths[i], sizeof paths[i]);
        UtraceRelease(object, 1);
    }
    char folder[4096];
    snprintf(folder, sizeof folder, "%s/joined", getenv("UTRACE_DIR"));
    REQUIRE(mkdir(folder, 0700) == 0);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char moved[4200];
        snprintf(moved, sizeof moved, "%s/%zu.utrace", folder, COUNT_OF(paths) - i);
        REQUIRE(rename(paths[i], moved) == 0);
    }
    REQUIRE(list(read_path(folder)) == 2 && found_count == 3);
    CU_ASSERT(!found[0].is_kept && found[1].is_kept && found[2].is_kept);
    UtraceDestroy(object);
    UtraceDestroy(other);
}

static void a_key_that_is_kept_again_has_one_record_of_any_size(void)
{
    const TraHandle object = create(2, 4000);
    static const uint32_t sizes[] = {8, 64, 72, 192, 200, 2000, 4000, 4096};
    for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
        keep_sized(object, 7, i, sizes[i]);
        wrap(object);
        REQUIRE(list(report_and_read(object)) == 1 && found_count == 1);
        CU_ASSERT(found[0].number == i && found[0].size == (sizes[i] < 4000 ? sizes[i] : 4000));
    }
    UtraceDestroy(object);
}

static void refusals_and_switches(void)
{
    const TraHandle object = create(8, 0);
    CU_ASSERT_EQUAL(UtraceKeep(object, 0, 1, NULL, 8), TRACE_INVALID_PARAM);
    CU_ASSERT_EQUAL(UtraceKeep(object, 0, 1, "", 0), TRACE_INVALID_PARAM);
    CU_ASSERT_EQUAL(UtraceRelease(object, 12345), TRACE_SUCCESS);
    keep(object, 0);
    UtraceSetEnabled(object, false);
    keep(object, 2);
    CU_ASSERT(list(report_and_read(object)) == 1 && found_count == 1);
    UtraceRelease(object, 0);
    CU_ASSERT_EQUAL(list(report_and_read(object)), 0);
    UtraceDestroy(object);
    static const TraHandle others[] = {0, 1, TRACE_INVALID_HANDLE};
    for (size_t i = 0; i <= COUNT_OF(others); i++) {
        const TraHandle handle = i < COUNT_OF(others) ? others[i] : object;
        CU_ASSERT_EQUAL(UtraceKeep(handle, 0, 1, "record", 6), TRACE_INVALID_PARAM);
        CU_ASSERT_EQUAL(UtraceRelease(handle, 1), TRACE_INVALID_PARAM);
        CU_ASSERT_EQUAL(UtraceSubmitMany(handle, 0, "record", 3, 2), TRACE_INVALID_PARAM);
    }
}

static void fifty_thousand_fit_and_the_dump_counts_those_that_do_not(void)
{
    const TraHandle object = create(8, 4096);
    for (int round = 0; round < 2; round++) {
        for (uint64_t key = 0; key < 70000; key++)
            keep_sized(object, key << 12, key, 64);
        struct trace *trace = report_and_read(object);
        const size_t kept = list(trace);
        CU_ASSERT(kept >= 50000 &&
                  trace->dumps.items[0]->status.unkept_records == (70000 - kept) * (size_t)(round + 1));
        CU_ASSERT(found[kept - 1].number == kept - 1 && found[found_count - 1].number == 69999);
        for (uint64_t key = 0; key < 70000; key++)
            UtraceRelease(object, key << 12);
        CU_ASSERT_EQUAL(list(report_and_read(object)), 0);
    }
    UtraceDestroy(object);
}

static TraHandle common;

static void *keep_own_id(void *unused)
{
    keep(common, (uint64_t)gettid());
    return unused;
}

static void kept_records_outlast_the_lanes_of_their_threads(void)
{
    enum {
        THREADS = 1000 /* Each head takes 70 KiB. */
    };
    common = create(0, 4096);
    for (int i = 0; i < THREADS; i++)
        run_in_thread(keep_own_id, NULL);
    struct trace *trace = report_and_read(common);
    CU_ASSERT(trace->dumps.items[0]->lanes.count < THREADS);
    REQUIRE(list(trace) == THREADS && found_count == THREADS);
    size_t wrong = 0;
    for (size_t i = 0; i < THREADS; i++) {
        wrong += found[i].number != found[i].tid;
        UtraceRelease(common, found[i].number);
    }
    CU_ASSERT(wrong == 0 && list(report_and_read(common)) == 0);
    UtraceDestroy(common);
}

static void *keep_and_release_the_same_keys(void *seed)
{
    for (int i = 0; i < 200000; i++) {
        const uint64_t key = random_next(seed) % 64;
        if (i % 2 == 0)
            keep_sized(common, key, key, 8 * (uint32_t)(1 + key % 14));
        else
            UtraceRelease(common, key);
    }
    return NULL;
}

static void threads_that_race_for_keys_tear_nothing_and_leak_nothing(void)
{
    pthread_t threads[4];
    uint64_t seeds[] = {1, 2, 3, 4};
    common = create(8, 0);
    const uint64_t unkept = report_and_read(common)->dumps.items[0]->status.unkept_records;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, keep_and_release_the_same_keys, &seeds[i]);
    for (int i = 0; i < 20; i++)
        list(report_and_read(common));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    for (uint64_t key = 0; key < 64; key++)
        UtraceRelease(common, key);
    struct trace *trace = report_and_read(common);
    CU_ASSERT(list(trace) == 0 && trace->dumps.items[0]->status.unkept_records == unkept);
    UtraceDestroy(common);
}

static void a_child_releases_nothing_of_its_parents(void)
{
    const TraHandle object = create(8, 0);
    keep(object, 1);
    const pid_t child = fork();
    if (child == 0) {
        UtraceRelease(object, 1);
        keep(object, 2);
        const bool is_right = list(report_and_read(object)) == 1 && found[0].number == 2;
        _exit(!is_right);
    }
    int status;
    CU_ASSERT(waitpid(child, &status, 0) == child && status == 0);
    CU_ASSERT(list(report_and_read(object)) == 1 && found[0].number == 1);
    UtraceDestroy(object);
}

/* Each way of copying, through the ends of segments and of laps, and cut. */
static void a_batch_is_its_records_with_one_time(void)
{
    static const uint32_t sizes[] = {8, 24, 40, 64, 112, 136, 200};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const uint32_t words = sizes[i] / 8, batch = 37, batches = 20;
        const TraHandle object = create(300, 160);
        CU_ASSERT_EQUAL(UtraceSubmitMany(object, 0, NULL, sizes[i], 0), TRACE_SUCCESS);
        CU_ASSERT_EQUAL(UtraceSubmitMany(object, 0, NULL, sizes[i], 1), TRACE_INVALID_PARAM);
        CU_ASSERT_EQUAL(UtraceSubmitMany(object, 0, "", 0, 1), TRACE_INVALID_PARAM);
        uint64_t records[37 * 25];
        for (uint32_t first = 0; first < batch * batches; first += batch) {
            for (uint32_t word = 0; word < batch * words; word++)
                records[word] = first + word / words;
            REQUIRE(UtraceSubmitMany(object, 0, records, sizes[i], batch) == TRACE_SUCCESS);
        }
        list(report_and_read(object));
        size_t wrong = found_count < 300;
        for (size_t k = 0; k < found_count; k++) {
            wrong += found[k].number != batch * batches - found_count + k ||
                     found[k].size != (sizes[i] < 160 ? sizes[i] : 160) ||
                     (k > 0 && found[k].number % batch != 0 && found[k].time_ns != found[k - 1].time_ns);
        }
        CU_ASSERT_EQUAL(wrong, 0);
        UtraceDestroy(object);
    }
    forget_trace();
}

int main(void)
{
    unsetenv("UTRACE_BUDGET");
    CU_TestInfo tests[] = {
        TEST(a_kept_record_is_shown_once_at_its_own_time_until_it_is_released),
        TEST(the_newest_dump_of_an_object_says_what_is_still_kept),
        TEST(a_key_that_is_kept_again_has_one_record_of_any_size),
        TEST(refusals_and_switches),
        TEST(fifty_thousand_fit_and_the_dump_counts_those_that_do_not),
        TEST(kept_records_outlast_the_lanes_of_their_threads),
        TEST(threads_that_race_for_keys_tear_nothing_and_leak_nothing),
        TEST(a_batch_is_its_records_with_one_time),
        TEST(a_child_releases_nothing_of_its_parents),
        CU_TEST_INFO_NULL,
    };
    return suite_run("kept", tests);
}
