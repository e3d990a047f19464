/*
 * Timelines: slices, instants, counters and flows, recorded in utrace's rings. Link with the flags of
 * `pkg-config utrace-perfetto`. The first half declares Perfetto's high-level track event ABI, and the second
 * has macros for it. Use this header or Perfetto's own, not both in one file.
 */
#ifndef UTRACE_PERFETTO_H
#define UTRACE_PERFETTO_H

#include <sys/types.h>

#include "utrace_api.h"

/* Define UTRACE_PERFETTO_WEAK for a program that also runs without the library. The macros then do nothing.
 */
#ifdef UTRACE_PERFETTO_WEAK
#define UTRACE_TE_API_ TRACE_EXPORT __attribute__((weak))
#define UTRACE_TE_IS_PRESENT_ (PerfettoTeInit != UTRACE_NULL_)
#define UTRACE_TE_OFF_ &UtraceCategoryOff_
static const bool UtraceCategoryOff_ __attribute__((unused)) = false;
#else
#define UTRACE_TE_API_ TRACE_EXPORT
#define UTRACE_TE_IS_PRESENT_ true
#define UTRACE_TE_OFF_ &perfetto_atomic_false
#endif

#ifdef __cplusplus
#include <initializer_list>

extern "C" {
#endif

enum PerfettoTeType {
    PERFETTO_TE_TYPE_SLICE_BEGIN = 1,
    PERFETTO_TE_TYPE_SLICE_END = 2,
    PERFETTO_TE_TYPE_INSTANT = 3,
    PERFETTO_TE_TYPE_COUNTER = 4,
    PERFETTO_TE_TYPE_STATE = 5
};

enum PerfettoTeTimestampType {
    PERFETTO_TE_TIMESTAMP_TYPE_MONOTONIC = 3,
    PERFETTO_TE_TIMESTAMP_TYPE_BOOT = 6
};

struct PerfettoTeCategoryImpl;

struct PerfettoTeCategoryDescriptor {
    const char *name;
    const char *desc;
    const char **tags;
    size_t num_tags;
};

struct PerfettoTeTimestamp {
    uint32_t clock_id;
    uint64_t value;
};

struct PerfettoTeRegisteredTrackImpl {
    void *descriptor; /* An encoded TrackDescriptor. */
    size_t descriptor_size;
    uint64_t uuid;
};

/* Raw protobuf fields. Lists of these, of nested tracks and of extras are arrays of pointers that end in
 * null. */
enum PerfettoTeHlProtoFieldType {
    PERFETTO_TE_HL_PROTO_TYPE_CSTR = 0,
    PERFETTO_TE_HL_PROTO_TYPE_BYTES = 1,
    PERFETTO_TE_HL_PROTO_TYPE_NESTED = 2,
    PERFETTO_TE_HL_PROTO_TYPE_VARINT = 3,
    PERFETTO_TE_HL_PROTO_TYPE_FIXED64 = 4,
    PERFETTO_TE_HL_PROTO_TYPE_FIXED32 = 5,
    PERFETTO_TE_HL_PROTO_TYPE_DOUBLE = 6,
    PERFETTO_TE_HL_PROTO_TYPE_FLOAT = 7,
    PERFETTO_TE_HL_PROTO_TYPE_CSTR_INTERNED = 8
};

/* clang-format off */
struct PerfettoTeHlProtoField { uint32_t type; uint32_t id; };
struct PerfettoTeHlProtoFieldCstr { struct PerfettoTeHlProtoField header; const char *str; };
struct PerfettoTeHlProtoFieldBytes { struct PerfettoTeHlProtoField header; const void *buf; size_t len; };
struct PerfettoTeHlProtoFieldNested {
    struct PerfettoTeHlProtoField header; struct PerfettoTeHlProtoField *const *fields;
};
struct PerfettoTeHlProtoFieldVarInt { struct PerfettoTeHlProtoField header; uint64_t value; };
struct PerfettoTeHlProtoFieldFixed64 { struct PerfettoTeHlProtoField header; uint64_t value; };
struct PerfettoTeHlProtoFieldFixed32 { struct PerfettoTeHlProtoField header; uint32_t value; };
struct PerfettoTeHlProtoFieldDouble { struct PerfettoTeHlProtoField header; double value; };
struct PerfettoTeHlProtoFieldFloat { struct PerfettoTeHlProtoField header; float value; };
struct PerfettoTeHlProtoFieldCstrInterned {
    struct PerfettoTeHlProtoField header; const char *str; uint32_t interned_type_id;
};
/* clang-format on */

/* The steps of a path to a track, outermost first. */
enum PerfettoTeHlNestedTrackType {
    PERFETTO_TE_HL_NESTED_TRACK_TYPE_NAMED = 1,
    PERFETTO_TE_HL_NESTED_TRACK_TYPE_PROTO = 2,
    PERFETTO_TE_HL_NESTED_TRACK_TYPE_REGISTERED = 3,
    PERFETTO_TE_HL_NESTED_TRACK_TYPE_THREAD = 4,
    PERFETTO_TE_HL_NESTED_TRACK_TYPE_PROCESS = 5
};

/* clang-format off */
struct PerfettoTeHlNestedTrack { uint32_t type; };
struct PerfettoTeHlNestedTrackNamed {
    struct PerfettoTeHlNestedTrack header; const char *name; uint64_t id;
    /* Older headers end here, so the rest is read only with UTRACE_PERFETTO_HEADERS=57 or more. */
    bool is_name_static; int32_t sibling_order_rank; uint32_t child_ordering;
    uint32_t sibling_merge_behavior; const char *sibling_merge_key; uint64_t sibling_merge_key_int;
};
struct PerfettoTeHlNestedTrackProto {
    struct PerfettoTeHlNestedTrack header; uint64_t id; struct PerfettoTeHlProtoField *const *fields;
};
struct PerfettoTeHlNestedTrackRegistered {
    struct PerfettoTeHlNestedTrack header; const struct PerfettoTeRegisteredTrackImpl *track;
};
/* clang-format on */

/* All that an event has besides its category, type and name. */
enum PerfettoTeHlExtraType {
    PERFETTO_TE_HL_EXTRA_TYPE_REGISTERED_TRACK = 1,
    PERFETTO_TE_HL_EXTRA_TYPE_NAMED_TRACK = 2,
    PERFETTO_TE_HL_EXTRA_TYPE_TIMESTAMP = 3,
    PERFETTO_TE_HL_EXTRA_TYPE_DYNAMIC_CATEGORY = 4,
    PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_INT64 = 5,
    PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_DOUBLE = 6,
    PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL = 7,
    PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_UINT64 = 8,
    PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_INT64 = 9,
    PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_DOUBLE = 10,
    PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_STRING = 11,
    PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_POINTER = 12,
    PERFETTO_TE_HL_EXTRA_TYPE_FLOW = 13,
    PERFETTO_TE_HL_EXTRA_TYPE_TERMINATING_FLOW = 14,
    PERFETTO_TE_HL_EXTRA_TYPE_FLUSH = 15,
    PERFETTO_TE_HL_EXTRA_TYPE_NO_INTERN = 16,
    PERFETTO_TE_HL_EXTRA_TYPE_PROTO_FIELDS = 17,
    PERFETTO_TE_HL_EXTRA_TYPE_PROTO_TRACK = 18,
    PERFETTO_TE_HL_EXTRA_TYPE_NESTED_TRACKS = 19,
    PERFETTO_TE_HL_EXTRA_TYPE_CORRELATION_ID = 20,
    PERFETTO_TE_HL_EXTRA_TYPE_CORRELATION_ID_STR = 21
};

/* clang-format off */
struct PerfettoTeHlExtra { uint32_t type; };
struct PerfettoTeHlExtraRegisteredTrack {
    struct PerfettoTeHlExtra header; const struct PerfettoTeRegisteredTrackImpl *track;
};
struct PerfettoTeHlExtraNamedTrack {
    struct PerfettoTeHlExtra header; const char *name; uint64_t id; uint64_t parent_uuid;
    bool is_name_static; /* Never read: older headers lack it. */
};
struct PerfettoTeHlExtraTimestamp { struct PerfettoTeHlExtra header; struct PerfettoTeTimestamp timestamp; };
struct PerfettoTeHlExtraDynamicCategory {
    struct PerfettoTeHlExtra header; const struct PerfettoTeCategoryDescriptor *desc;
};
struct PerfettoTeHlExtraCounterInt64 { struct PerfettoTeHlExtra header; int64_t value; };
struct PerfettoTeHlExtraCounterDouble { struct PerfettoTeHlExtra header; double value; };
struct PerfettoTeHlExtraDebugArgBool { struct PerfettoTeHlExtra header; const char *name; bool value; };
struct PerfettoTeHlExtraDebugArgUint64 { struct PerfettoTeHlExtra header; const char *name; uint64_t value; };
struct PerfettoTeHlExtraDebugArgInt64 { struct PerfettoTeHlExtra header; const char *name; int64_t value; };
struct PerfettoTeHlExtraDebugArgDouble { struct PerfettoTeHlExtra header; const char *name; double value; };
struct PerfettoTeHlExtraDebugArgString { struct PerfettoTeHlExtra header; const char *name; const char *value; };
struct PerfettoTeHlExtraDebugArgPointer { struct PerfettoTeHlExtra header; const char *name; uintptr_t value; };
struct PerfettoTeHlExtraFlow { struct PerfettoTeHlExtra header; uint64_t id; };
struct PerfettoTeHlExtraProtoFields {
    struct PerfettoTeHlExtra header; struct PerfettoTeHlProtoField *const *fields;
};
struct PerfettoTeHlExtraProtoTrack {
    struct PerfettoTeHlExtra header; uint64_t uuid; struct PerfettoTeHlProtoField *const *fields;
};
struct PerfettoTeHlExtraNestedTracks {
    struct PerfettoTeHlExtra header; struct PerfettoTeHlNestedTrack *const *tracks;
};
struct PerfettoTeHlExtraCorrelationId { struct PerfettoTeHlExtra header; uint64_t id; };
struct PerfettoTeHlExtraCorrelationIdStr { struct PerfettoTeHlExtra header; const char *str; };
/* clang-format on */

typedef void (*PerfettoTeCategoryImplCallback)(struct PerfettoTeCategoryImpl *category, uint32_t instance,
                                               bool enabled, bool globalChange, void *argument);

/* Other threads and processes change the flags, so read them with __atomic_load_n. */
extern UTRACE_TE_API_ bool perfetto_atomic_false;
extern UTRACE_TE_API_ bool *perfetto_te_any_categories_enabled;
extern UTRACE_TE_API_ struct PerfettoTeCategoryImpl *perfetto_te_any_categories;
extern UTRACE_TE_API_ uint64_t perfetto_te_process_track_uuid;

/* Creates the object UTRACE_TRACK_EVENTS. Calling it again does nothing. */
UTRACE_TE_API_ void PerfettoTeInit(void);

UTRACE_TE_API_ struct PerfettoTeCategoryImpl *
PerfettoTeCategoryImplCreate(struct PerfettoTeCategoryDescriptor *descriptor);
UTRACE_TE_API_ void PerfettoTeCategoryImplDestroy(struct PerfettoTeCategoryImpl *category);
UTRACE_TE_API_ bool *PerfettoTeCategoryImplGetEnabled(struct PerfettoTeCategoryImpl *category);
UTRACE_TE_API_ uint64_t PerfettoTeCategoryImplGetIid(struct PerfettoTeCategoryImpl *category);
UTRACE_TE_API_ void PerfettoTePublishCategories(void);

/* While any category has a callback, a thread watches for `utrace enable` and `utrace disable`. */
UTRACE_TE_API_ void PerfettoTeCategoryImplSetCallback(struct PerfettoTeCategoryImpl *category,
                                                      PerfettoTeCategoryImplCallback callback,
                                                      void *argument);

UTRACE_TE_API_ struct PerfettoTeTimestamp PerfettoTeGetTimestamp(void);

/* Records one event, and copies all that it is given. Never blocks, and leaves errno alone. */
UTRACE_TE_API_ void PerfettoTeHlEmitImpl(struct PerfettoTeCategoryImpl *category, int32_t type,
                                         const char *name, struct PerfettoTeHlExtra *const *extras);

/* Writes one dump of all objects, named after the triggers. `names` ends in null. */
UTRACE_TE_API_ void PerfettoProducerActivateTriggers(const char *names[], uint32_t ttlMs);

/* Optional. Before PerfettoTeInit, either init sets how many KiB of events each thread keeps. */
struct PerfettoProducerBackendInitArgs;
UTRACE_TE_API_ struct PerfettoProducerBackendInitArgs *PerfettoProducerBackendInitArgsCreate(void);
UTRACE_TE_API_ void PerfettoProducerBackendInitArgsDestroy(struct PerfettoProducerBackendInitArgs *args);
UTRACE_TE_API_ void
PerfettoProducerBackendInitArgsSetShmemSizeHintKb(struct PerfettoProducerBackendInitArgs *args,
                                                  uint32_t size);
UTRACE_TE_API_ void PerfettoProducerBackendInitArgsSetMachineId(struct PerfettoProducerBackendInitArgs *args,
                                                                uint32_t id);
UTRACE_TE_API_ void PerfettoProducerSystemInit(const struct PerfettoProducerBackendInitArgs *args);
UTRACE_TE_API_ void PerfettoProducerInProcessInit(const struct PerfettoProducerBackendInitArgs *args);

UTRACE_TE_API_ pid_t PerfettoGetThreadIdImpl(void);

/* For encoding a registered track's descriptor. The client fills the current chunk, and calls in when it is
 * full. */
struct PerfettoHeapBuffer;
struct PerfettoStreamWriter {
    struct PerfettoHeapBuffer *impl;
    uint8_t *begin;
    uint8_t *end;
    uint8_t *write_ptr;
    size_t written_previously;
};

UTRACE_TE_API_ struct PerfettoHeapBuffer *PerfettoHeapBufferCreate(struct PerfettoStreamWriter *writer);
UTRACE_TE_API_ void PerfettoHeapBufferCopyInto(struct PerfettoHeapBuffer *heap,
                                               struct PerfettoStreamWriter *writer, void *to, size_t size);
UTRACE_TE_API_ void PerfettoHeapBufferDestroy(struct PerfettoHeapBuffer *heap,
                                              struct PerfettoStreamWriter *writer);
UTRACE_TE_API_ void PerfettoStreamWriterAppendBytesSlowpath(struct PerfettoStreamWriter *writer,
                                                            const uint8_t *bytes, size_t size);
UTRACE_TE_API_ void PerfettoStreamWriterReserveBytesSlowpath(struct PerfettoStreamWriter *writer,
                                                             size_t size);
UTRACE_TE_API_ uint8_t *PerfettoStreamWriterAnnotatePatch(struct PerfettoStreamWriter *writer,
                                                          uint8_t *patch);
UTRACE_TE_API_ void PerfettoStreamWriterNewChunk(struct PerfettoStreamWriter *writer);
UTRACE_TE_API_ void PerfettoStreamWriterUpdateWritePtr(struct PerfettoStreamWriter *writer);

#ifdef __cplusplus
}
#endif

/* The object, of TRACER_TYPE_SCHEDULE, that holds all track events: for UtraceGetHandle. */
#define UTRACE_TRACK_EVENTS "track_events"

/* Initialise it with UTRACE_CATEGORY_INIT. It records nothing until it is registered. */
typedef struct UtraceCategory {
    const bool *enabled;
    struct PerfettoTeCategoryImpl *impl;
    struct PerfettoTeCategoryDescriptor descriptor;
} UtraceCategory;

/* clang-format off */
#define UTRACE_CATEGORY_INIT(name) {UTRACE_TE_OFF_, UTRACE_NULL_, {name, UTRACE_NULL_, UTRACE_NULL_, 0}}
/* clang-format on */

/* Call it once, before other threads use the category. */
static inline void UtraceCategoryRegister(UtraceCategory *category)
{
    if (!UTRACE_TE_IS_PRESENT_)
        return;
    PerfettoTeInit();
    category->impl = PerfettoTeCategoryImplCreate(&category->descriptor);
    category->enabled = PerfettoTeCategoryImplGetEnabled(category->impl);
}

/*
 * Events: UTRACE_INSTANT(category, name, extras...), and likewise a begin. An end has no name. While the
 * category is off, no argument is evaluated.
 */
#define UTRACE_INSTANT(category, ...)                                                                        \
    UTRACE_EMIT_(category, PERFETTO_TE_TYPE_INSTANT, __VA_ARGS__, UTRACE_NULL_)
#define UTRACE_SLICE_BEGIN(category, ...)                                                                    \
    UTRACE_EMIT_(category, PERFETTO_TE_TYPE_SLICE_BEGIN, __VA_ARGS__, UTRACE_NULL_)
#define UTRACE_SLICE_END(...) UTRACE_END_(__VA_ARGS__, UTRACE_NULL_)

/* A declaration: a slice that begins here and ends with the block, on the same track. */
#define UTRACE_SCOPE(category, ...) UTRACE_SCOPE_(__COUNTER__, category, __VA_ARGS__, UTRACE_NULL_)

/* A new value of the process's counter of that name. */
#define UTRACE_COUNTER(category, name, value)                                                                \
    UTRACE_COUNT_(category, name, UTRACE_EXTRA_(CounterInt64, COUNTER_INT64, UTRACE_CAST_(int64_t, value)))
#define UTRACE_COUNTER_DOUBLE(category, name, value)                                                         \
    UTRACE_COUNT_(category, name, UTRACE_EXTRA_(CounterDouble, COUNTER_DOUBLE, UTRACE_CAST_(double, value)))

/* Extras: arguments. A hex argument takes an integer, such as an address. */
#define UTRACE_ARG_BOOL(name, value)                                                                         \
    UTRACE_EXTRA_(DebugArgBool, DEBUG_ARG_BOOL, name, UTRACE_CAST_(bool, value))
#define UTRACE_ARG_INT(name, value)                                                                          \
    UTRACE_EXTRA_(DebugArgInt64, DEBUG_ARG_INT64, name, UTRACE_CAST_(int64_t, value))
#define UTRACE_ARG_UINT(name, value)                                                                         \
    UTRACE_EXTRA_(DebugArgUint64, DEBUG_ARG_UINT64, name, UTRACE_CAST_(uint64_t, value))
#define UTRACE_ARG_HEX(name, value)                                                                          \
    UTRACE_EXTRA_(DebugArgPointer, DEBUG_ARG_POINTER, name, UTRACE_CAST_(uintptr_t, value))
#define UTRACE_ARG_DOUBLE(name, value)                                                                       \
    UTRACE_EXTRA_(DebugArgDouble, DEBUG_ARG_DOUBLE, name, UTRACE_CAST_(double, value))
#define UTRACE_ARG_STRING(name, value) UTRACE_EXTRA_(DebugArgString, DEBUG_ARG_STRING, name, value)

/* Arrows join the events that have one flow id, in any process, up to the one that ends the flow. */
#define UTRACE_FLOW(id) UTRACE_EXTRA_(Flow, FLOW, UTRACE_CAST_(uint64_t, id))
#define UTRACE_FLOW_END(id) UTRACE_EXTRA_(Flow, TERMINATING_FLOW, UTRACE_CAST_(uint64_t, id))

/* A flow id that means something else in each process. */
#define UTRACE_LOCAL_ID(id)                                                                                  \
    ((UTRACE_TE_IS_PRESENT_ ? perfetto_te_process_track_uuid : 0) ^ UTRACE_CAST_(uint64_t, id))

/* Puts the event on the process's track of that name and id, such as a device queue, not on its thread's. */
#define UTRACE_ON_TRACK(name, id)                                                                            \
    UTRACE_EXTRA_(NamedTrack, NAMED_TRACK, name, UTRACE_CAST_(uint64_t, id), perfetto_te_process_track_uuid, \
                  false)

/* When the event happened, if not now: in nanoseconds of CLOCK_BOOTTIME, as PerfettoTeGetTimestamp gives. */
#define UTRACE_AT(bootNs)                                                                                    \
    UTRACE_EXTRA_(Timestamp, TIMESTAMP, {PERFETTO_TE_TIMESTAMP_TYPE_BOOT, UTRACE_CAST_(uint64_t, bootNs)})

/* Names that end in an underscore serve the macros, and are not part of the API. */
#ifdef __cplusplus
extern "C++" template <typename T> inline PerfettoTeHlExtra *UtraceHeader_(T &&extra)
{
    return &extra.header;
}
#define UTRACE_EXTRA_(shape, type, ...)                                                                      \
    UtraceHeader_(PerfettoTeHlExtra##shape{{PERFETTO_TE_HL_EXTRA_TYPE_##type}, __VA_ARGS__})
#define UTRACE_EXTRAS_(...) std::initializer_list<PerfettoTeHlExtra *>{__VA_ARGS__}.begin()
#else
#define UTRACE_EXTRA_(shape, type, ...)                                                                      \
    (&(struct PerfettoTeHlExtra##shape){{PERFETTO_TE_HL_EXTRA_TYPE_##type}, __VA_ARGS__}.header)
#define UTRACE_EXTRAS_(...) ((struct PerfettoTeHlExtra *[]){__VA_ARGS__})
#endif

#define UTRACE_IF_ON_(category, call)                                                                        \
    do {                                                                                                     \
        if (__atomic_load_n((category).enabled, __ATOMIC_RELAXED))                                           \
            (call);                                                                                          \
    } while (0)
#define UTRACE_EMIT_(category, type, name, ...)                                                              \
    UTRACE_IF_ON_(category, PerfettoTeHlEmitImpl((category).impl, type, name, UTRACE_EXTRAS_(__VA_ARGS__)))
#define UTRACE_END_(category, ...)                                                                           \
    UTRACE_EMIT_(category, PERFETTO_TE_TYPE_SLICE_END, UTRACE_NULL_, __VA_ARGS__)
#define UTRACE_COUNT_(category, name, value)                                                                 \
    UTRACE_IF_ON_(category, UtraceCount_((category).impl, name, value))

#define UTRACE_SCOPE_NAME_(number) utraceScope##number##_
#define UTRACE_SCOPE_(number, category, name, ...)                                                           \
    const UtraceScope_ UTRACE_SCOPE_NAME_(number) __attribute__((cleanup(UtraceScopeEnd_), unused)) =        \
        __atomic_load_n((category).enabled, __ATOMIC_RELAXED)                                                \
            ? UtraceScopeBegin_((category).impl, name, UTRACE_EXTRAS_(__VA_ARGS__))                          \
            : UtraceNoScope_()

typedef struct UtraceScope_ {
    struct PerfettoTeCategoryImpl *category;  /* Null if the slice did not begin. */
    struct PerfettoTeHlExtraNamedTrack track; /* All zeros for the thread's. */
} UtraceScope_;

static inline UtraceScope_ UtraceNoScope_(void)
{
    UtraceScope_ scope;
    __builtin_memset(&scope, 0, sizeof scope);
    return scope;
}

static inline __attribute__((always_inline, artificial)) UtraceScope_
UtraceScopeBegin_(struct PerfettoTeCategoryImpl *category, const char *name,
                  struct PerfettoTeHlExtra *const *extras)
{
    UtraceScope_ scope = UtraceNoScope_();
    struct PerfettoTeHlExtra *const *extra;
    scope.category = category;
    for (extra = extras; *extra != UTRACE_NULL_; extra++) {
        if ((*extra)->type == PERFETTO_TE_HL_EXTRA_TYPE_NAMED_TRACK)
            scope.track = *UTRACE_CAST_(struct PerfettoTeHlExtraNamedTrack *, UTRACE_CAST_(void *, *extra));
    }
    PerfettoTeHlEmitImpl(category, PERFETTO_TE_TYPE_SLICE_BEGIN, name, extras);
    return scope;
}

static inline __attribute__((always_inline, artificial)) void UtraceScopeEnd_(const UtraceScope_ *scope)
{
    if (scope->category != UTRACE_NULL_) {
        struct PerfettoTeHlExtraNamedTrack track = scope->track;
        struct PerfettoTeHlExtra *extras[] = {
            track.header.type == PERFETTO_TE_HL_EXTRA_TYPE_NAMED_TRACK ? &track.header : UTRACE_NULL_,
            UTRACE_NULL_};
        PerfettoTeHlEmitImpl(scope->category, PERFETTO_TE_TYPE_SLICE_END, UTRACE_NULL_, extras);
        __asm__ volatile(""); /* A tail call would record the caller's caller as the call site. */
    }
}

/* The 64-bit FNV-1a hash of a track's name, from which its uuid is made. */
static inline __attribute__((always_inline)) uint64_t UtraceNameHash_(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
#if defined(__OPTIMIZE__) && __GNUC__ >= 8
    /* Unrolled, the hash of a literal is a constant. */
    if (name != UTRACE_NULL_ && __builtin_constant_p(__builtin_strlen(name))) {
        const size_t length = __builtin_strlen(name);
#pragma GCC unroll 64
        for (size_t at = 0; at < length; at++)
            hash = (hash ^ UTRACE_CAST_(uint8_t, name[at])) * UINT64_C(0x100000001b3);
        return hash;
    }
#endif
    for (; name != UTRACE_NULL_ && *name != '\0'; name++)
        hash = (hash ^ UTRACE_CAST_(uint8_t, *name)) * UINT64_C(0x100000001b3);
    return hash;
}

/* Inlined, so that the event's call site is the caller's. 5, 2 and 8 are a track's parent, name and counter.
 */
static inline __attribute__((always_inline, artificial)) void
UtraceCount_(struct PerfettoTeCategoryImpl *category, const char *name, struct PerfettoTeHlExtra *value)
{
    const uint64_t process = perfetto_te_process_track_uuid;
    struct PerfettoTeHlProtoFieldVarInt parent = {{PERFETTO_TE_HL_PROTO_TYPE_VARINT, 5}, process};
    struct PerfettoTeHlProtoFieldCstr title = {{PERFETTO_TE_HL_PROTO_TYPE_CSTR, 2}, name};
    struct PerfettoTeHlProtoFieldBytes counter = {{PERFETTO_TE_HL_PROTO_TYPE_BYTES, 8}, UTRACE_NULL_, 0};
    struct PerfettoTeHlProtoField *fields[] = {&parent.header, &title.header, &counter.header, UTRACE_NULL_};
    struct PerfettoTeHlExtraProtoTrack track = {{PERFETTO_TE_HL_EXTRA_TYPE_PROTO_TRACK},
                                                process ^ UtraceNameHash_(name) ^
                                                    UINT64_C(0xb1a4a67d7970839e),
                                                fields};
    struct PerfettoTeHlExtra *extras[] = {&track.header, value, UTRACE_NULL_};
    PerfettoTeHlEmitImpl(category, PERFETTO_TE_TYPE_COUNTER, UTRACE_NULL_, extras);
}

#endif
