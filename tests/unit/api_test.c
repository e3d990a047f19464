/* Statuses, reasons and handles: the API's promises that need no look at single records. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/recording.h"

#define REFUSED(call, status, words)                                                                         \
    do {                                                                                                     \
        CU_ASSERT_EQUAL(call, status);                                                                       \
        CU_ASSERT_PTR_NOT_NULL(strstr(UtraceLastError(), words));                                            \
    } while (0)

static const char long_name[] = "12345678901234567890123456789012";

static void structs_have_the_fixed_layout(void)
{
    CU_ASSERT(sizeof(TraceStructEntry) == 40 && offsetof(TraceStructEntry, list) == 32);
    CU_ASSERT(sizeof(TraceAttr) == 120 && offsetof(TraceAttr, msgNum) == 2 &&
              offsetof(TraceAttr, msgSize) == 4);
    CU_ASSERT(offsetof(TraceAttr, handle) == 8 && offsetof(TraceAttr, noLock) == 88 &&
              offsetof(TraceAttr, reserve) == 89);
    CU_ASSERT(sizeof(TraceEventAttr) == 32 && offsetof(TraceEventAttr, reserve) == 2);
    CU_ASSERT(sizeof(TraceGlobalAttr) == 40 && offsetof(TraceGlobalAttr, pid) == 4 &&
              offsetof(TraceGlobalAttr, reserve) == 8);
}

static void handles_are_refused_before_any_object_exists(void)
{
    char path[PATH_MAX];
    CU_ASSERT_STRING_EQUAL(UtraceLastError(), "");
    for (TraHandle handle = -2; handle <= 2; handle++)
        REFUSED(UtraceSubmit(handle, "x", 1), TRACE_INVALID_PARAM, "not the handle of a live object");
    REFUSED(UtraceSubmit(INTPTR_MIN + 1, "x", 1), TRACE_INVALID_PARAM, "not the handle of a live object");
    REFUSED(UtraceLastDumpPath(path, sizeof path), TRACE_FAILURE, "no dump");
    CU_ASSERT(access("rings", F_OK) != 0);
}

static void bad_creates_say_why(void)
{
    REFUSED(UtraceCreate(TRACER_TYPE_MAX, "a"), TRACE_INVALID_HANDLE, "not a tracer type");
    REFUSED(UtraceCreate(TRACER_TYPE_SCHEDULE, NULL), TRACE_INVALID_HANDLE, "null");
    REFUSED(UtraceCreate(TRACER_TYPE_SCHEDULE, ""), TRACE_INVALID_HANDLE, "empty");
    REFUSED(UtraceCreate(TRACER_TYPE_SCHEDULE, long_name), TRACE_INVALID_HANDLE, "longer than 31");
    REFUSED(UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "a", NULL), TRACE_INVALID_HANDLE, "null");
    REFUSED(UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "a", &(TraceAttr){.msgSize = 4097}),
            TRACE_INVALID_HANDLE, "4097");
    REFUSED(UtraceGetHandle(TRACER_TYPE_SCHEDULE, NULL), TRACE_INVALID_HANDLE, "null");
    REFUSED(UtraceGetHandle(TRACER_TYPE_SCHEDULE, long_name), TRACE_INVALID_HANDLE, "longer than 31");
    REFUSED(UtraceGetHandle(TRACER_TYPE_SCHEDULE, "a"), TRACE_INVALID_HANDLE, "no live object");
    CU_ASSERT(UtraceCreate(TRACER_TYPE_STATISTICS, long_name + 1) > 0);
}

static void bad_submits_are_refused_whether_on_or_off(void)
{
    const TraHandle object = UtraceCreate(TRACER_TYPE_SCHEDULE, "submits");
    const TraEventHandle event = UtraceEventCreate("submits");
    for (int round = 0; round < 3; round++) {
        REFUSED(UtraceSubmit(object, NULL, 1), TRACE_INVALID_PARAM, "null buffer");
        REFUSED(UtraceSubmit(object, "x", 0), TRACE_INVALID_PARAM, "0 bytes");
        const TraHandle wrong[] = {0,
                                   1,
                                   -1,
                                   -2,
                                   ~object,
                                   -object,
                                   object + 1,
                                   object + 8192,
                                   object | INTPTR_MIN,
                                   INTPTR_MIN,
                                   INTPTR_MAX,
                                   event};
        for (size_t i = 0; i < COUNT_OF(wrong); i++) {
            REFUSED(UtraceSubmit(wrong[i], "x", 1), TRACE_INVALID_PARAM, "live object");
            REFUSED(UtraceSetEnabled(wrong[i], true), TRACE_INVALID_PARAM, "live object");
            REFUSED(UtraceEventBindTrace(event, wrong[i]), TRACE_INVALID_PARAM, "live object");
            UtraceDestroy(wrong[i]);
        }
        errno = EXDEV;
        CU_ASSERT_EQUAL(UtraceSubmit(object, "x", 1), TRACE_SUCCESS);
        CU_ASSERT_EQUAL(errno, EXDEV);
        CU_ASSERT_EQUAL(UtraceSetEnabled(object, round == 0), TRACE_SUCCESS);
    }
    CU_ASSERT_EQUAL(count_records(report_and_read(object), "submits"), 2);
    REFUSED(UtraceEventReport(object), TRACE_INVALID_PARAM, "live event");
}

static void a_stale_handle_never_reaches_its_successor(void)
{
    const TraHandle stale = UtraceCreate(TRACER_TYPE_SCHEDULE, "stale");
    UtraceSubmit(stale, "old", 3);
    UtraceDestroy(stale);
    const TraHandle successor = UtraceCreate(TRACER_TYPE_SCHEDULE, "successor");
    UtraceSubmit(successor, "new", 3);
    REFUSED(UtraceSubmit(stale, "old", 3), TRACE_INVALID_PARAM, "live object");
    UtraceDestroy(stale);
    CU_ASSERT_EQUAL(count_records(report_and_read(successor), "successor"), 1);
    CU_ASSERT_EQUAL(count_records(read_path(own_ring_file()), "stale"), 1);
}

/* Against a plain list, through enough creates and destroys to vacate and reuse buckets. */
static void get_handle_finds_the_oldest_of_a_name(void)
{
    enum {
        PLACES = 300,
        NAMES = 120
    };
    struct {
        TraHandle handle;
        uint32_t name;
        int born;
    } places[PLACES] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 3000; step++) {
        char name[TRACE_NAME_LENGTH];
        const uint32_t place = random_below(&seed, PLACES);
        const uint32_t number = places[place].handle ? places[place].name : random_below(&seed, NAMES);
        const TracerType type = (TracerType)(number % 3);
        snprintf(name, sizeof name, "%0*u", (int)(number / 3 % 31) + 1, number / 3);
        if (places[place].handle) {
            UtraceDestroy(places[place].handle);
            places[place].handle = 0;
        } else {
            places[place] = (__typeof__(*places)){UtraceCreate(type, name), number, step};
        }
        TraHandle oldest = TRACE_INVALID_HANDLE;
        for (int i = 0, born = INT_MAX; i < PLACES; i++) {
            if (places[i].handle && places[i].name == number && places[i].born < born) {
                oldest = places[i].handle;
                born = places[i].born;
            }
        }
        REQUIRE(UtraceGetHandle(type, name) == oldest);
    }
    for (int i = 0; i < PLACES; i++)
        UtraceDestroy(places[i].handle);
}

static void events_dump_their_bound_objects_only(void)
{
    const TraHandle a = UtraceCreate(TRACER_TYPE_SCHEDULE, "a"), b = UtraceCreate(TRACER_TYPE_PROGRESS, "b");
    const TraEventHandle both = UtraceEventCreate("both"), only_b = UtraceEventCreate("only_b");
    REFUSED(UtraceEventCreate("both"), TRACE_INVALID_HANDLE, "exists");
    CU_ASSERT_EQUAL(UtraceEventGetHandle("both"), both);
    UtraceEventBindTrace(both, a);
    UtraceEventBindTrace(both, b);
    CU_ASSERT_EQUAL(UtraceEventBindTrace(both, b), TRACE_SUCCESS);
    UtraceEventBindTrace(only_b, b);
    UtraceSubmit(a, "1", 1);
    UtraceSubmit(b, "2", 1);

    CU_ASSERT_EQUAL(UtraceEventReportSync(only_b), TRACE_SUCCESS);
    struct trace *trace = read_last_dump();
    CU_ASSERT(count_records(trace, "a") == 0 && count_records(trace, "b") == 1);
    CU_ASSERT_STRING_EQUAL(trace->dumps.items[0]->cause.name, "only_b");
    UtraceEventReport(both);
    trace = read_last_dump();
    CU_ASSERT(count_records(trace, "a") == 1 && count_records(trace, "b") == 1);
    CU_ASSERT_EQUAL(UtraceSave(TRACER_TYPE_PROGRESS, true), TRACE_SUCCESS);
    trace = read_last_dump();
    CU_ASSERT(count_records(trace, "a") == 0 && count_records(trace, "b") == 1);

    UtraceDestroy(a);
    UtraceSubmit(UtraceCreate(TRACER_TYPE_SCHEDULE, "a"), "3", 1);
    UtraceEventReport(both);
    CU_ASSERT_EQUAL(count_records(read_last_dump(), "a"), 0);

    UtraceEventDestroy(both);
    REFUSED(UtraceEventGetHandle("both"), TRACE_INVALID_HANDLE, "no event");
    const TraEventHandle again = UtraceEventCreate("both");
    REFUSED(UtraceEventReport(both), TRACE_INVALID_PARAM, "live event");
    CU_ASSERT_EQUAL(UtraceEventReport(again), TRACE_SUCCESS);
    CU_ASSERT_EQUAL(read_last_dump()->lanes.count, 0);
}

static void reports_past_the_limit_succeed_and_are_counted(void)
{
    const TraEventHandle event = UtraceEventCreate("../../limited\n");
    REFUSED(UtraceEventSetAttr(event, NULL), TRACE_INVALID_PARAM, "null");
    CU_ASSERT_EQUAL(UtraceEventSetAttr(event, &(TraceEventAttr){.limitedNum = 3}), TRACE_SUCCESS);
    const size_t before = count_dumps();
    for (int i = 0; i < 10; i++)
        CU_ASSERT_EQUAL(UtraceEventReport(event), TRACE_SUCCESS);
    CU_ASSERT_EQUAL(count_dumps(), before + 3);
    CU_ASSERT_EQUAL(read_path(own_ring_file())->dumps.items[0]->status.suppressed_reports, 7);
    char small[8];
    REFUSED(UtraceLastDumpPath(small, sizeof small), TRACE_INVALID_PARAM, "does not fit");
}

static void a_failed_report_keeps_the_records_and_its_turn(void)
{
    const TraHandle object = UtraceCreate(TRACER_TYPE_SCHEDULE, "kept");
    const TraEventHandle event = UtraceEventCreate("once");
    UtraceEventSetAttr(event, &(TraceEventAttr){.limitedNum = 1});
    UtraceEventBindTrace(event, object);
    UtraceSubmit(object, "x", 1);
    REQUIRE(rename("dumps", "dumps.away") == 0 && mknod("dumps", S_IFREG | 0600, 0) == 0);
    REFUSED(UtraceEventReport(event), TRACE_FAILURE, "/dumps: Not a directory");
    REQUIRE(unlink("dumps") == 0 && rename("dumps.away", "dumps") == 0);
    CU_ASSERT_EQUAL(UtraceEventReport(event), TRACE_SUCCESS);
    CU_ASSERT_EQUAL(count_records(read_last_dump(), "kept"), 1);
}

static void a_bad_field_spoils_its_entry(void)
{
    static const struct {
        const char *name;
        uint8_t type, mode;
        uint16_t length;
        const char *words;
    } cases[] = {
        {"x", 9, 0, 4, "field 2, 'x' (type 9, mode 0, length 4): its type is unknown"},
        {"x", 64, 0, 4, "type is unknown"},
        {"x", 109, 0, 4, "type is unknown"},
        {"x", 255, 0, 4, "type is unknown"},
        {"x", TRACE_STRUCT_FIELD_TYPE_UINT32, 4, 4, "mode is unknown"},
        {"x", TRACE_STRUCT_FIELD_TYPE_UINT32, 0, 8, "length does not fit"},
        {"x", TRACE_STRUCT_ARRAY_TYPE_UINT32, 0, 6, "length does not fit"},
        {"x", TRACE_STRUCT_ARRAY_TYPE_CHAR, 0, 0, "length does not fit"},
        {NULL, TRACE_STRUCT_FIELD_TYPE_UINT8, 0, 1, "no name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TraceAttr attr = {0};
        TraceStructEntry *entry = UtraceStructEntryCreate("spoilt");
        UtraceStructItemFieldSet(entry, "good", TRACE_STRUCT_FIELD_TYPE_UINT8, 0, 1);
        UtraceStructItemArraySet(entry, cases[i].name, cases[i].type, cases[i].mode, cases[i].length);
        UtraceStructItemFieldSet(entry, "later", TRACE_STRUCT_FIELD_TYPE_UINT8, 0, 1);
        UtraceStructSetAttr(entry, 9, &attr);
        REFUSED(UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "spoilt", &attr), TRACE_INVALID_HANDLE,
                cases[i].words);
        UtraceStructEntryDestroy(entry);
        UtraceStructEntryDestroy(entry);
    }
}

static void null_and_freed_entries_do_no_harm(void)
{
    REQUIRE(UtraceStructEntryExit && UtraceStructItemSet && UtraceStructSetAttr);
    TraceAttr attr = {0};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TraceStructEntry copy = entry;
    CU_ASSERT_PTR_NULL(TRACE_STRUCT_SET_ATTR(entry, 10, &attr));
    CU_ASSERT_PTR_NULL(TRACE_STRUCT_SET_ATTR(entry, 256, &attr));
    CU_ASSERT(TRACE_STRUCT_SET_ATTR(entry, 2, &attr) == &entry && attr.handle[2] == &entry &&
              !attr.handle[0]);
    TRACE_STRUCT_DEFINE_ARRAY_CHAR(entry, too_long, 65536 + 8);
    REFUSED(UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "long", &attr), TRACE_INVALID_HANDLE, "too_long");
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_FIELD_INT8(copy, late);
    TRACE_STRUCT_UNDEFINE_ENTRY(copy);
    REFUSED(UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "freed", &attr), TRACE_INVALID_HANDLE, "freed");
    UtraceStructEntryExit(NULL);
    UtraceStructEntryDestroy(NULL);
    UtraceStructEntryName(NULL, "x");
    UtraceStructEntryName(&entry, NULL);
    UtraceStructEntryLoad(NULL, NULL, 0);
    UtraceStructItemSet(NULL, "x", 0, 0, 1);
    UtraceStructSetAttr(&entry, 0, NULL);
    CU_ASSERT_PTR_NULL(UtraceStructEntryCreate(NULL));
}

static void identity_and_groups_reach_the_dump(void)
{
    const uint32_t ranks[] = {0, 8, 16, 24, 7, 6, 5, UINT32_MAX};
    REFUSED(UtraceSetGlobalAttr(&(TraceGlobalAttr){.saveMode = 1}), TRACE_UNSUPPORTED, "saveMode");
    REFUSED(UtraceSetGlobalAttr(NULL), TRACE_INVALID_PARAM, "null");
    REFUSED(UtraceSetIdentity("", "x"), TRACE_INVALID_PARAM, "1 to 63");
    REFUSED(UtraceDeclareGroup(1, NULL, ranks, 0), TRACE_INVALID_PARAM, "no ranks");
    CU_ASSERT_EQUAL(UtraceSetGlobalAttr(&(TraceGlobalAttr){.deviceId = 3, .pid = 4711}), TRACE_SUCCESS);
    UtraceSetIdentity("rank", "1");
    UtraceSetIdentity("rank", "2");
    UtraceSetIdentity("rank", "1");
    CU_ASSERT_EQUAL(UtraceDeclareGroup(5, "tensor", ranks, COUNT_OF(ranks)), TRACE_SUCCESS);
    const struct trace_process *process = read_path(own_ring_file())->processes.items[0];
    CU_ASSERT_EQUAL(process->rank, 1);
    CU_ASSERT_STRING_EQUAL(trace_pair(process, "device"), "3");
    CU_ASSERT_STRING_EQUAL(trace_pair(process, "host_pid"), "4711");
    const struct trace_entry *group = &process->entries.items[process->entries.count - 1];
    const struct ut_rank_run runs[] = {{0, 4, 8}, {7, 3, -1}, {UINT32_MAX, 1, 1}};
    REQUIRE(group->kind == UT_ENTRY_GROUP && group->size == sizeof(struct ut_group) + sizeof runs);
    CU_ASSERT(memcmp(group->body + sizeof(struct ut_group), runs, sizeof runs) == 0);
    forget_trace();
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(structs_have_the_fixed_layout),
        TEST(handles_are_refused_before_any_object_exists),
        TEST(bad_creates_say_why),
        TEST(bad_submits_are_refused_whether_on_or_off),
        TEST(a_stale_handle_never_reaches_its_successor),
        TEST(events_dump_their_bound_objects_only),
        TEST(reports_past_the_limit_succeed_and_are_counted),
        TEST(a_failed_report_keeps_the_records_and_its_turn),
        TEST(a_bad_field_spoils_its_entry),
        TEST(null_and_freed_entries_do_no_harm),
        TEST(identity_and_groups_reach_the_dump),
        TEST(get_handle_finds_the_oldest_of_a_name),
        CU_TEST_INFO_NULL,
    };
    return suite_run("api", tests);
}
