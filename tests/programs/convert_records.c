/*
 * usage: convert_records story|wrap|gap|stamps
 * Records what the tests of `utrace convert` look for, dumps it, and prints its pid. It exits with 1, which
 * leaves its ring file behind.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "utrace.h"
#include "utrace_perfetto.h"

static UtraceCategory category = UTRACE_CATEGORY_INIT("test");

struct launch {
    uint32_t id;
    uint32_t flags;
    char kernel[8];
};

static TraHandle create_queue(void)
{
    TraceAttr attr = {.msgNum = 64};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "launch");
    TRACE_STRUCT_DEFINE_FIELD_UINT32(entry, id, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(entry, flags, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_ARRAY_CHAR(entry, kernel, 8);
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    return UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "queue", &attr);
}

/* A counter named `depth`, below a track of that name. */
static void count_under(const char *parent_name, int64_t value)
{
    struct PerfettoTeHlProtoFieldCstr name = {{PERFETTO_TE_HL_PROTO_TYPE_CSTR, 2}, "depth"};
    struct PerfettoTeHlProtoFieldBytes is_counter = {{PERFETTO_TE_HL_PROTO_TYPE_BYTES, 8}, NULL, 0};
    struct PerfettoTeHlProtoField *fields[] = {&name.header, &is_counter.header, NULL};
    struct PerfettoTeHlNestedTrackNamed parent = {.header = {PERFETTO_TE_HL_NESTED_TRACK_TYPE_NAMED},
                                                  .name = parent_name};
    struct PerfettoTeHlNestedTrackProto counter = {{PERFETTO_TE_HL_NESTED_TRACK_TYPE_PROTO}, 1, fields};
    struct PerfettoTeHlNestedTrack *path[] = {&parent.header, &counter.header, NULL};
    struct PerfettoTeHlExtraNestedTracks track = {{PERFETTO_TE_HL_EXTRA_TYPE_NESTED_TRACKS}, path};
    struct PerfettoTeHlExtraCounterInt64 number = {{PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_INT64}, value};
    PerfettoTeHlEmitImpl(category.impl, PERFETTO_TE_TYPE_COUNTER, NULL,
                         (struct PerfettoTeHlExtra *[]){&track.header, &number.header, NULL});
}

static void set_state(const char *state)
{
    PerfettoTeHlEmitImpl(category.impl, PERFETTO_TE_TYPE_STATE, state,
                         (struct PerfettoTeHlExtra *[]){UTRACE_ON_TRACK("power", 0), NULL});
}

static void record_story(void)
{
    const TraHandle queue = create_queue(), log = UtraceCreate(TRACER_TYPE_SCHEDULE, "plain log");
    const uint64_t start_ns = PerfettoTeGetTimestamp().value;
    char long_text[500] = "";
    memset(long_text, 'x', sizeof long_text - 1);

    UTRACE_SLICE_END(category);
    UTRACE_SLICE_BEGIN(category, "submit|all", UTRACE_ARG_STRING("spans_slots", long_text));
    UtraceSubmit(queue, &(struct launch){7, 0x10, "ge\nmm"}, sizeof(struct launch));
    UtraceSubmit(log, "two\nlines\n", 10);
    UTRACE_SLICE_BEGIN(category, "copy|in", UTRACE_ON_TRACK("dma", 0));
    UTRACE_SLICE_BEGIN(category, "copy|in", UTRACE_ON_TRACK("dma", 1));
    UTRACE_SLICE_END(category, UTRACE_ON_TRACK("dma", 0));
    UTRACE_SLICE_END(category, UTRACE_ON_TRACK("dma", 1));
    UTRACE_INSTANT(category, "doorbell");
    UTRACE_INSTANT(category, "irq", UTRACE_ON_TRACK("dma", 0));
    UTRACE_COUNTER(category, "credits", -3);
    UTRACE_COUNTER_DOUBLE(category, "load", 0.75);
    UTRACE_COUNTER_DOUBLE(category, "load", NAN);
    count_under("rx", 1);
    count_under("tx", 2);
    set_state("boost");
    set_state("low");
    set_state(NULL);
    UTRACE_SLICE_END(category);
    UTRACE_SLICE_BEGIN(category, "on device", UTRACE_ON_TRACK("compute", 0), UTRACE_AT(start_ns - 3000000));
    UTRACE_SLICE_END(category, UTRACE_ON_TRACK("compute", 0), UTRACE_AT(start_ns - 1000000));
    UTRACE_SLICE_BEGIN(category, "hung");
}

static void record_wrap(void)
{
    const TraHandle queue = create_queue();
    for (uint32_t id = 1; id <= 10000; id++)
        UtraceSubmit(queue, &(struct launch){.id = id}, sizeof(struct launch));
}

/* The end of `first` and the begin of `second` are in neither of two dumps. */
static void record_gap(void)
{
    UTRACE_SLICE_BEGIN(category, "first");
    UTRACE_SLICE_BEGIN(category, "first async", UTRACE_ON_TRACK("dma", 0));
    UtraceSave(TRACER_TYPE_SCHEDULE, true);
    UTRACE_SLICE_END(category);
    UTRACE_SLICE_BEGIN(category, "second");
    for (int i = 0; i < 20000; i++)
        UTRACE_INSTANT(category, "filler");
    UTRACE_SLICE_END(category);
}

/* More than are sorted at once, newest first. Each counts its own microsecond. */
static void record_stamps(void)
{
    for (uint64_t left = 200000; left > 0; left--) {
        char name[16];
        snprintf(name, sizeof name, "%u", (unsigned)left % 100);
        UTRACE_INSTANT(category, name, UTRACE_AT(left * 1000));
        if (left % 4000 == 0)
            UtraceSave(TRACER_TYPE_SCHEDULE, true);
    }
}

int main(int argc, char **argv)
{
    const char *scene = argc == 2 ? argv[1] : "";
    prctl(PR_SET_NAME, "npu_worker");
    UtraceCategoryRegister(&category);
    if (strcmp(scene, "story") == 0)
        record_story();
    else if (strcmp(scene, "wrap") == 0)
        record_wrap();
    else if (strcmp(scene, "gap") == 0)
        record_gap();
    else if (strcmp(scene, "stamps") == 0)
        record_stamps();
    else
        return 2;
    printf("%d\n", getpid());
    return UtraceSave(TRACER_TYPE_SCHEDULE, true) == TRACE_SUCCESS ? 1 : 2;
}
