/* Scenarios that send each part of the ABI once. The command tests look for these names and values. */
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/programs/timeline_client.h"

/* The layouts that programs built against Perfetto's headers have. */
#define LAID_OUT(type, size, member, offset)                                                                 \
    _Static_assert(sizeof(struct Perfetto##type) == (size) &&                                                \
                       offsetof(struct Perfetto##type, member) == (offset),                                  \
                   #type)
LAID_OUT(TeCategoryDescriptor, 32, num_tags, 24);
LAID_OUT(TeRegisteredTrackImpl, 24, uuid, 16);
LAID_OUT(StreamWriter, 40, write_ptr, 24);
LAID_OUT(TeHlExtraNamedTrack, 40, parent_uuid, 24);
LAID_OUT(TeHlExtraTimestamp, 24, timestamp.value, 16);
LAID_OUT(TeHlExtraDebugArgBool, 24, value, 16);
LAID_OUT(TeHlExtraProtoTrack, 24, fields, 16);
LAID_OUT(TeHlProtoFieldBytes, 24, len, 16);
LAID_OUT(TeHlProtoFieldFloat, 12, value, 8);
LAID_OUT(TeHlProtoFieldCstrInterned, 24, interned_type_id, 16);
LAID_OUT(TeHlNestedTrackNamed, 56, sibling_merge_key, 40);
LAID_OUT(TeHlNestedTrackProto, 24, fields, 16);

static void append(struct PerfettoStreamWriter *writer, const void *bytes, size_t size)
{
    if (size <= (size_t)(writer->end - writer->write_ptr))
        writer->write_ptr = mempcpy(writer->write_ptr, bytes, size);
    else
        PerfettoStreamWriterAppendBytesSlowpath(writer, bytes, size);
}

static void append_varint(struct PerfettoStreamWriter *writer, uint64_t value)
{
    do {
        if (writer->write_ptr == writer->end)
            PerfettoStreamWriterNewChunk(writer);
        *writer->write_ptr++ = (uint8_t)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
    } while (value >>= 7);
}

/* The way that Perfetto's headers do it. A long unknown field makes the descriptor cross chunks. */
static struct PerfettoTeRegisteredTrackImpl register_track(const char *name, uint64_t parent, bool is_counter)
{
    static const uint8_t filler[6000];
    const uint64_t uuid = parent ^ UtraceNameHash_(name) ^ (is_counter ? 0xb1a4a67d7970839e : 0);
    struct PerfettoStreamWriter writer;
    struct PerfettoHeapBuffer *heap = PerfettoHeapBufferCreate(&writer);
    append_varint(&writer, 1 << 3);
    append_varint(&writer, uuid);
    append_varint(&writer, 900 << 3 | 2);
    append_varint(&writer, sizeof filler);
    append(&writer, filler, sizeof filler);
    append_varint(&writer, 5 << 3);
    append_varint(&writer, parent);
    uint8_t *length = NULL;
    if (is_counter) {
        append_varint(&writer, 8 << 3 | 2);
        PerfettoStreamWriterNewChunk(&writer);
        PerfettoStreamWriterReserveBytesSlowpath(&writer, 4);
        length = PerfettoStreamWriterAnnotatePatch(&writer, writer.write_ptr - 4);
        PerfettoStreamWriterNewChunk(&writer);
    }
    append_varint(&writer, 10 << 3 | 2);
    append_varint(&writer, strlen(name));
    append(&writer, name, strlen(name));
    if (length)
        memcpy(length, (uint8_t[]){0x80, 0x80, 0x80, 0}, 4);
    PerfettoStreamWriterUpdateWritePtr(&writer);

    const size_t size = writer.written_previously + (size_t)(writer.write_ptr - writer.begin);
    const struct PerfettoTeRegisteredTrackImpl track = {malloc(size), size, uuid};
    PerfettoHeapBufferCopyInto(heap, &writer, track.descriptor, size);
    PerfettoHeapBufferDestroy(heap, &writer);
    return track;
}

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void emit_tracks(void)
{
    const struct PerfettoTeRegisteredTrackImpl gpu = register_track("gpu", PROCESS, false);
    const struct PerfettoTeRegisteredTrackImpl load = register_track("load", PROCESS, true);
    UTRACE_INSTANT(work, "registered", REGISTERED(&gpu));
    EMIT(PERFETTO_TE_TYPE_COUNTER, NULL, REGISTERED(&load), INTEGER(-7));
    UTRACE_INSTANT(work, "named", UTRACE_ON_TRACK("ignored", 0), NAMED_TRACK("stream", 3, gpu.uuid));
    UTRACE_INSTANT(work, "global", NAMED_TRACK("world", 0, 0));
    UTRACE_INSTANT(work, "proto", PROTO_TRACK(0x1234, VARINT(5, PROCESS), TEXT(2, "raw")));
    UTRACE_INSTANT(work, "nested",
                   PATH(STEP(Registered, REGISTERED, .track = &gpu),
                        STEP(Named, NAMED, .name = "engine", .id = 1),
                        STEP(Proto, PROTO, .id = 2, .fields = FIELDS(TEXT(2, "pipe")))));
    UTRACE_INSTANT(work, "under thread", PATH(BARE_STEP(THREAD), STEP(Named, NAMED, .name = "fiber")));
    UTRACE_INSTANT(work, "on thread", PATH(BARE_STEP(PROCESS), BARE_STEP(THREAD)));
    UTRACE_INSTANT(work, "on process", PATH(BARE_STEP(PROCESS)));
    UTRACE_INSTANT(work, "ranked",
                   PATH(BARE_STEP(PROCESS), STEP(Named, NAMED, .name = "list", .child_ordering = 3),
                        STEP(Named, NAMED, .name = "entry", .sibling_order_rank = -5,
                             .sibling_merge_behavior = 3, .sibling_merge_key = "merge key")));
    for (int step = 0; step < 4; step++)
        EMIT(PERFETTO_TE_TYPE_STATE, ((const char *[]){"boost", "throttled", NULL, "asleep"})[step],
             PROTO_TRACK(0x4321, VARINT(5, PROCESS), TEXT(2, "power"), EMPTY(18)));
    free(gpu.descriptor);
    free(load.descriptor);
}

static void emit_timestamps(void)
{
    const struct PerfettoTeTimestamp now = PerfettoTeGetTimestamp();
    CHECK(now.clock_id == 6 && now.value <= clock_ns(CLOCK_BOOTTIME));
    UTRACE_SLICE_END(work, UTRACE_ON_TRACK("past", 0), UTRACE_AT(5000));
    UTRACE_SLICE_BEGIN(work, "stamped", UTRACE_ON_TRACK("past", 0), STAMP(6, 1), STAMP(64, 2000));

    /* Each lies ten seconds after a boot time that is between two readings. */
    static const clockid_t clocks[] = {
        [1] = CLOCK_REALTIME, [3] = CLOCK_MONOTONIC, [5] = CLOCK_MONOTONIC_RAW};
    for (uint32_t id = 1; id <= 5; id += 2) {
        const uint64_t ahead = 10000000000;
        const uint64_t before = clock_ns(CLOCK_BOOTTIME);
        const uint64_t stamp = clock_ns(clocks[id]);
        UTRACE_INSTANT(work, "other clock", STAMP(id, stamp + ahead), UTRACE_ON_TRACK("future", 0),
                       UTRACE_ARG_UINT("earliest", before + ahead));
    }
    UTRACE_INSTANT(work, "unknown clock", STAMP(77, 123));
    UTRACE_INSTANT(work, "huge stamp", STAMP(6, UINT64_MAX));
}

/* Perfetto complains of an unknown field in an event, but passes over one in an argument. */
#define UNKNOWN(...) MESSAGE(4, TEXT(10, "holder"), VARINT(3, 1), __VA_ARGS__)

/* Fields 4, 33, 47 and 10 of a TrackEvent are an argument, a source location, a flow and a name's id. */
static void emit_fields(void)
{
    UTRACE_INSTANT(work, "fields",
                   WITH_FIELDS(MESSAGE(33, TEXT(2, "kernel.c"), VARINT(4, 88)),
                               MESSAGE(4, TEXT(10, "ratio"), FIELD(Double, DOUBLE, 5, 0.25)),
                               MESSAGE(4, TEXT(10, "bytes"), FIELD(Bytes, BYTES, 6, "raw!?", 4))),
                   WITH_FIELDS(MESSAGE(4, FIELD(CstrInterned, CSTR_INTERNED, 1, "interned", 3),
                                       FIELD(CstrInterned, CSTR_INTERNED, 17, "twice", 29)),
                               FIELD(CstrInterned, CSTR_INTERNED, 10, "dropped", 0),
                               FIELD(Fixed64, FIXED64, 47, 99)));
    UTRACE_INSTANT(
        work, "narrow fields", UTRACE_FLOW_END(99),
        WITH_FIELDS(UNKNOWN(FIELD(Fixed32, FIXED32, 900, 0x01020304), FIELD(Float, FLOAT, 901, 1.0F))));
}

void emit_every_extra(void)
{
    CHECK((0x1000 ^ UtraceNameHash_("trk") ^ 3) == 0x570aaf194474155b &&
          PerfettoGetThreadIdImpl() == gettid());
    UTRACE_SLICE_BEGIN(work, "outer", UTRACE_ARG_BOOL("flag", true), UTRACE_ARG_UINT("count", 1ULL << 62),
                       UTRACE_ARG_INT("delta", INT64_MIN), UTRACE_ARG_DOUBLE("share", 1.5),
                       UTRACE_ARG_STRING("text", "h\u00e9 \"x\"\n"), UTRACE_ARG_HEX("at", 0xdeadbeef00));
    UTRACE_SLICE_BEGIN(work, "inner", UTRACE_FLOW(UTRACE_LOCAL_ID(1)));
    UTRACE_SLICE_END(work, UTRACE_ARG_INT("status", -2));
    UTRACE_INSTANT(work, "arrival", UTRACE_FLOW_END(UTRACE_LOCAL_ID(1)),
                   BARE(PERFETTO_TE_HL_EXTRA_TYPE_FLUSH));
    UTRACE_SLICE_END(work);

    UTRACE_COUNTER(work, "depth", 3);
    UTRACE_COUNTER(work, "depth", 4);
    UTRACE_COUNTER_DOUBLE(work, "watts", 71.5);
    UTRACE_INSTANT(work, "valued", UTRACE_EXTRA_(CounterDouble, COUNTER_DOUBLE, 2.5));
    UTRACE_INSTANT(work, "not interned", BARE(PERFETTO_TE_HL_EXTRA_TYPE_NO_INTERN));
    UTRACE_INSTANT(work, "by number", UTRACE_EXTRA_(CorrelationId, CORRELATION_ID, 42));
    UTRACE_INSTANT(work, "by text", UTRACE_EXTRA_(CorrelationIdStr, CORRELATION_ID_STR, "request 9"));
    CHECK(*perfetto_te_any_categories_enabled);
    PerfettoTeHlEmitImpl(perfetto_te_any_categories, PERFETTO_TE_TYPE_INSTANT, "dynamic",
                         UTRACE_EXTRAS_(DYNAMIC("first"), DYNAMIC("plugin"), NULL));

    /* One address, two names. */
    char name[] = "reused 1";
    UTRACE_INSTANT(work, name);
    name[7] = '2';
    UTRACE_INSTANT(work, name);

    char spanning[20001] = "";
    memset(spanning, 's', sizeof spanning - 1);
    UTRACE_INSTANT(work, "long", UTRACE_ARG_STRING("value", spanning), UTRACE_ARG_INT("after", 1));
    emit_tracks();
    emit_timestamps();
    emit_fields();
}

/* All that Perfetto would refuse if it were passed on as it is. */
void emit_odd_tracks(void)
{
    UTRACE_INSTANT(work, "orphan", NAMED_TRACK("child", 0, 0xabcdef0123456789));
    UTRACE_INSTANT(work, "loop", PROTO_TRACK(11, VARINT(5, 12), TEXT(2, "a")));
    UTRACE_INSTANT(work, "loop", PROTO_TRACK(12, VARINT(5, 11), TEXT(2, "b")));
    UTRACE_INSTANT(work, "loop", PROTO_TRACK(13, VARINT(5, 13), TEXT(2, "c")));
    UTRACE_INSTANT(work, "uuid 0", PROTO_TRACK(0, VARINT(5, PROCESS), TEXT(2, "zero")));
    for (uint64_t link = 1000; link < 1150; link++)
        UTRACE_INSTANT(work, "chain", PROTO_TRACK(link, VARINT(5, link - 1), TEXT(2, "link")));
    UTRACE_INSTANT(work, "collision", PROTO_TRACK(21, TEXT(2, "first")));
    UTRACE_INSTANT(work, "collision", PROTO_TRACK(21, VARINT(5, PROCESS), TEXT(2, "second")));
    UTRACE_INSTANT(
        work, "echo",
        PATH(BARE_STEP(PROCESS), STEP(Named, NAMED, .name = "same"), STEP(Named, NAMED, .name = "same")));
    UTRACE_INSTANT(work, "made up", PROTO_TRACK(31, MESSAGE(3, VARINT(1, 5000000), TEXT(6, "npu"))));

    EMIT(PERFETTO_TE_TYPE_COUNTER, NULL, INTEGER(5));
    EMIT(PERFETTO_TE_TYPE_COUNTER, NULL, UTRACE_ON_TRACK("plain", 0), INTEGER(6));
    EMIT(PERFETTO_TE_TYPE_COUNTER, "no value", PROTO_TRACK(41, TEXT(2, "gauge"), EMPTY(8)));
    EMIT(PERFETTO_TE_TYPE_STATE, "no state track");
    EMIT(99, "unknown type");
    UTRACE_INSTANT(work, "twins", UTRACE_ARG_INT("x", 1), UTRACE_ARG_STRING("x", "two"));
    for (int stray = 0; stray < 600; stray++)
        UTRACE_SLICE_END(work, UTRACE_ON_TRACK("strays", 0));
    for (int depth = 0; depth < 600; depth++)
        UTRACE_SLICE_BEGIN(work, "deep", UTRACE_ON_TRACK("abyss", 0), UTRACE_ARG_INT("id", depth));
    for (int depth = 599; depth >= 0; depth--)
        UTRACE_SLICE_END(work, UTRACE_ON_TRACK("abyss", 0), UTRACE_ARG_INT("end_id", depth));
}

static void emit_oversized(void)
{
    enum {
        HUGE = 100000,
        MANY = 5000
    };
    char *text = calloc(HUGE + 1, 1);
    CHECK(text);
    for (int index = 0; index < HUGE; index += 2)
        memcpy(text + index, (uint8_t[]){0xc3, 0xa9}, 2);
    text[1] = 'x';
    UTRACE_INSTANT(work, text + 1);
    UTRACE_INSTANT(work, "long values", UTRACE_ARG_STRING("first", text + 2),
                   UTRACE_ARG_STRING("second", text + 2), UTRACE_ARG_INT("third", 3),
                   UTRACE_ON_TRACK(text + 2, 0));
    UTRACE_INSTANT(work, "long bytes", WITH_FIELDS(FIELD(Bytes, BYTES, 900, text, SIZE_MAX)));
    UTRACE_INSTANT(work, "long descriptor",
                   REGISTERED((&(struct PerfettoTeRegisteredTrackImpl){text, HUGE, 51})));
    free(text);

    struct PerfettoTeHlExtra *flows[MANY + 1] = {0};
    struct PerfettoTeHlExtra *flow = UTRACE_FLOW_END(77);
    for (int index = 0; index < MANY; index++)
        flows[index] = flow;
    PerfettoTeHlEmitImpl(work.impl, PERFETTO_TE_TYPE_INSTANT, "many extras", flows);

    struct PerfettoTeHlProtoFieldNested endless = {{PERFETTO_TE_HL_PROTO_TYPE_NESTED, 900}, NULL};
    endless.fields = FIELDS(&endless.header, &endless.header, &endless.header);
    UTRACE_INSTANT(work, "endless fields", WITH_FIELDS(UNKNOWN(&endless.header)));
}

/* Sixteen of these count as trimmed. */
void emit_bad_input(void)
{
    errno = EDOM;
    UTRACE_INSTANT(work, NULL);
    UTRACE_INSTANT(work, "unnamed argument", UTRACE_ARG_INT(NULL, 8));
    UTRACE_INSTANT(work, "null value", UTRACE_ARG_STRING("value", NULL));
    UTRACE_INSTANT(work, "unknown extras", BARE(0), BARE(22), BARE(UINT32_MAX), UTRACE_ARG_INT("kept", 1));
    UTRACE_INSTANT(work, "null track", REGISTERED(NULL));
    UTRACE_INSTANT(work, "null track name", UTRACE_ON_TRACK(NULL, 5));
    UTRACE_INSTANT(work, "null path", UTRACE_EXTRA_(NestedTracks, NESTED_TRACKS, NULL));
    UTRACE_INSTANT(work, "unknown step",
                   PATH(STEP(Named, NAMED, .name = "known"), &(struct PerfettoTeHlNestedTrack){9}));
    UTRACE_INSTANT(work, "null category", UTRACE_EXTRA_(DynamicCategory, DYNAMIC_CATEGORY, NULL));
    UTRACE_INSTANT(work, "bad fields",
                   WITH_FIELDS(TEXT(900, NULL), VARINT(0, 1), VARINT(UINT32_MAX, 1),
                               FIELD(Bytes, BYTES, 900, NULL, 4), UNKNOWN(FIELD(Nested, NESTED, 900, NULL)),
                               &(struct PerfettoTeHlProtoField){99, 1}));
    emit_oversized();
    PerfettoTeHlEmitImpl(NULL, PERFETTO_TE_TYPE_INSTANT, "no category, no extras", NULL);

    /* As long as older headers make it. Under ASan, reading on would show. */
    struct PerfettoTeHlNestedTrack *old_step = malloc(24);
    CHECK(old_step);
    memcpy(old_step, STEP(Named, NAMED, .name = "old"), 24);
    UTRACE_INSTANT(work, "old headers", PATH(old_step));
    free(old_step);
    CHECK(errno == EDOM);
}
