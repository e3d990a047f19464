/*
 * Records what the lines of stdin say, for the tests of spans and slices. Times are nanoseconds from a second
 * before its start. OBJECT is 0 to 7; each has the structs `launch` and `completion`.
 *
 *   object OBJECT RECORDS      thread N (0 to 7)           declare NAME BEGIN END KEY      dump [OBJECT]
 *   launch OBJECT KEY SERIAL [TICKS]    completion ...     keep ...     release OBJECT KEY
 *   noise OBJECT COUNT         many OBJECT COUNT           sleep MICROSECONDS              fork
 *   clock TICKS_PER_SECOND START        sync [COUNT]       ran OBJECT KEY SERIAL AGO_NS FOR_NS
 *   begin TRACK TIME NAME      end TRACK TIME              instants COUNT                  add VALUE
 *   line_launch OBJECT KEY     line_completion OBJECT KEY  off OBJECT
 *
 * TRACK is the id of the track "stream", or -1 for the thread's. A TIME of -1 is now.
 */
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/programs/timeline_client.h"
#include "utrace_record.h"

enum {
    COUNT = 8
};

struct edge {
    uint64_t key;
    uint64_t serial;
    uint64_t ticks;
    uint32_t queue;
    char kernel[12];
};

UtraceCategory work = UTRACE_CATEGORY_INIT("work");
static TraHandle objects[COUNT];
static sem_t turns[COUNT];
static uint64_t start_ns;
static struct {
    uint64_t since_ns;
    uint64_t ticks;
    double per_ns;
} device;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t ticks_at(uint64_t ns)
{
    return device.ticks + (uint64_t)(int64_t)((double)(int64_t)(ns - device.since_ns) * device.per_ns);
}

static void create_object(long number, long records)
{
    TraceAttr attr = {.msgNum = (uint16_t)records};
    TRACE_STRUCT_DEFINE_ENTRY(launch);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(launch, "launch");
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct edge, key, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct edge, serial, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct edge, queue, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct edge, kernel, TRACE_STRUCT_SHOW_MODE_CHAR);
    TRACE_STRUCT_DEFINE_ENTRY(completion);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(completion, "completion");
    TRACE_STRUCT_DEFINE_FIELD_UINT64(completion, key, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_FIELD_UINT64(completion, ended, TRACE_STRUCT_SHOW_MODE_DEC);
    /* Objects 6 and 7 have one side each. */
    if (number != 7)
        TRACE_STRUCT_SET_ATTR(launch, 0, &attr);
    if (number != 6)
        TRACE_STRUCT_SET_ATTR(completion, 1, &attr);
    char name[] = {'q', (char)('0' + number), '\0'};
    CHECK((objects[number] = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &attr)) >= 0);
    TRACE_STRUCT_UNDEFINE_ENTRY(launch);
    TRACE_STRUCT_UNDEFINE_ENTRY(completion);
}

static struct edge edge_of(uint64_t key, uint64_t serial, uint64_t ticks)
{
    struct edge edge = {key, serial, ticks, (uint32_t)(serial % 3), ""};
    strncpy(edge.kernel, serial % 2 ? "gemm" : "soft\nmax", sizeof edge.kernel);
    return edge;
}

static void submit(TraHandle object, uint8_t type, struct edge edge)
{
    CHECK(UtraceSubmitByType(object, type, &edge,
                             type == 1 && edge.ticks == 0 ? offsetof(struct edge, ticks) : sizeof edge) ==
          TRACE_SUCCESS);
}

static void emit_edge(int type, long track, long time, const char *name)
{
    struct PerfettoTeHlExtra *extras[3] = {0}, **next = extras;
    struct PerfettoTeHlExtra *on_track = UTRACE_ON_TRACK("stream", track),
                             *at = UTRACE_AT(start_ns + (uint64_t)time);
    if (track >= 0)
        *next++ = on_track;
    if (time >= 0)
        *next = at;
    PerfettoTeHlEmitImpl(work.impl, type, name, extras);
}

static void add_increment(long value)
{
    static const uint8_t is_incremental[] = {5 << 3, 1};
    struct PerfettoTeHlProtoFieldCstr name = {{PERFETTO_TE_HL_PROTO_TYPE_CSTR, 2}, "bytes"};
    struct PerfettoTeHlProtoFieldBytes counter = {{PERFETTO_TE_HL_PROTO_TYPE_BYTES, 8}, is_incremental, 2};
    struct PerfettoTeHlProtoField *fields[] = {&name.header, &counter.header, NULL};
    struct PerfettoTeHlExtraProtoTrack track = {
        {PERFETTO_TE_HL_EXTRA_TYPE_PROTO_TRACK}, (uint64_t)getpid(), fields};
    struct PerfettoTeHlExtraCounterInt64 number = {{PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_INT64}, value};
    PerfettoTeHlEmitImpl(work.impl, PERFETTO_TE_TYPE_COUNTER, NULL,
                         (struct PerfettoTeHlExtra *[]){&track.header, &number.header, NULL});
}

static void dump(long object)
{
    if (object < 0) {
        CHECK(UtraceSave(TRACER_TYPE_SCHEDULE, true) == TRACE_SUCCESS);
        return;
    }
    const TraEventHandle event = UtraceEventCreate("part");
    CHECK(UtraceEventBindTrace(event, objects[object]) == TRACE_SUCCESS &&
          UtraceEventReportSync(event) == TRACE_SUCCESS);
    UtraceEventDestroy(event);
}

#define IS(name) (strcmp(words[0], name) == 0)

static void obey_spans(char *const *words, const long *n)
{
    const TraHandle object = objects[n[1] & (COUNT - 1)];
    const uint64_t key = (uint64_t)n[2];
    const struct edge edge = edge_of(key, (uint64_t)n[3], words[4] ? (uint64_t)n[4] : 0);
    if (IS("launch") || IS("completion")) {
        submit(object, IS("completion"), edge);
    } else if (IS("keep")) {
        CHECK(UtraceKeep(object, 0, key, &edge, sizeof edge) == TRACE_SUCCESS);
    } else if (IS("release")) {
        CHECK(UtraceRelease(object, key) == TRACE_SUCCESS);
    } else if (IS("ran")) {
        const uint64_t begin_ns = now_ns() - (uint64_t)n[4];
        printf("%lu\n", begin_ns);
        submit(object, 0, edge_of(key, edge.serial, ticks_at(begin_ns)));
        submit(object, 1, edge_of(key, edge.serial, ticks_at(begin_ns + (uint64_t)n[5])));
    } else if (IS("noise")) {
        for (uint64_t i = 0; i < key; i++)
            submit(object, 2, edge);
    } else if (IS("many")) {
        for (uint64_t i = 0; i < key + 16; i++) {
            if (i < key)
                submit(object, 0, edge_of((uint64_t)n[1] << 32 | i, i, 0));
            if (i >= 16)
                submit(object, 1, edge_of((uint64_t)n[1] << 32 | (i - 16), i, 0));
        }
    } else if (IS("line_launch")) {
        UTRACE_RECORD(object, "submit", key);
    } else {
        CHECK(IS("line_completion"));
        UTRACE_RECORD(object, "retire", key);
    }
}

static void obey(char *const *words, const long *n)
{
    if (IS("object")) {
        create_object(n[1], n[2]);
    } else if (IS("declare")) {
        CHECK(UtraceDeclareSpan(words[1], words[2], words[3], words[4]) == TRACE_SUCCESS);
    } else if (IS("dump")) {
        dump(n[1]);
    } else if (IS("off")) {
        UtraceSetEnabled(objects[n[1]], false);
    } else if (IS("sleep")) {
        usleep((useconds_t)n[1]);
    } else if (IS("fork")) {
        int status;
        fflush(stdout);
        if (fork() != 0)
            _exit(wait(&status) > 0 && status == 0 ? 0 : 1);
    } else if (IS("clock")) {
        const uint64_t ns = now_ns();
        device.ticks = words[2] ? (uint64_t)n[2] : ticks_at(ns);
        device.since_ns = ns;
        device.per_ns = (double)n[1] / 1e9;
    } else if (IS("sync")) {
        for (long i = 0; i < (words[1] ? n[1] : 1); i++)
            CHECK(UtraceClockSync("gpu0", ticks_at(now_ns())) == TRACE_SUCCESS);
    } else if (IS("begin") || IS("end")) {
        emit_edge(IS("end") ? PERFETTO_TE_TYPE_SLICE_END : PERFETTO_TE_TYPE_SLICE_BEGIN, n[1], n[2],
                  words[3]);
    } else if (IS("instants")) {
        for (long i = 0; i < n[1]; i++)
            UTRACE_INSTANT(work, "noise");
    } else if (IS("add")) {
        add_increment(n[1]);
    } else {
        obey_spans(words, n);
    }
}

static void *follow_script(void *turn)
{
    static bool is_started[COUNT] = {true};
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        char *words[8] = {0}, *rest = line;
        long n[8];
        for (size_t i = 0; i < 8; i++)
            n[i] = (words[i] = strtok_r(NULL, " \n", &rest)) ? strtol(words[i], NULL, 0) : -1;
        if (!words[0])
            continue;
        if (!IS("thread")) {
            obey(words, n);
            continue;
        }
        pthread_t thread;
        if (is_started[n[1]])
            sem_post(&turns[n[1]]);
        else
            CHECK((is_started[n[1]] = true) &&
                  pthread_create(&thread, NULL, follow_script, &turns[n[1]]) == 0);
        sem_wait(turn);
    }
    fflush(stdout);
    exit(0);
}

int main(void)
{
    start_ns = now_ns() - 1000000000;
    for (size_t i = 0; i < COUNT; i++)
        sem_init(&turns[i], 0, 0);
    UtraceCategoryRegister(&work);
    follow_script(&turns[0]);
}
