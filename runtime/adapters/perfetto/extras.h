/* Reads the members that extras of several types have in one place. */
#ifndef UTRACE_RUNTIME_ADAPTERS_PERFETTO_EXTRAS_H
#define UTRACE_RUNTIME_ADAPTERS_PERFETTO_EXTRAS_H

#include <string.h>

#include "schema/track_event_format.h"
#include "utrace_perfetto.h"

_Static_assert(UT_ITEM_ARG_POINTER - UT_ITEM_ARG_BOOL ==
                   PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_POINTER - PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL,
               "arguments have one order in both");

/* The eight bytes at `offset`, whatever their type. */
static inline uint64_t extra_bits(const struct PerfettoTeHlExtra *extra, size_t offset)
{
    uint64_t bits;
    memcpy(&bits, (const char *)extra + offset, sizeof bits);
    return bits;
}

/* Of a flow, a counter value or a correlation id. */
static inline uint64_t extra_number(const struct PerfettoTeHlExtra *extra)
{
    return extra_bits(extra, offsetof(struct PerfettoTeHlExtraFlow, id));
}

static inline bool is_argument(const struct PerfettoTeHlExtra *extra)
{
    return extra->type >= PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL &&
           extra->type <= PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_POINTER;
}

static inline const char *argument_name(const struct PerfettoTeHlExtra *extra)
{
    return (const char *)extra_bits(extra, offsetof(struct PerfettoTeHlExtraDebugArgBool, name));
}

/* These two are not for a string argument. */
static inline uint32_t argument_kind(const struct PerfettoTeHlExtra *extra)
{
    return (UT_ITEM_ARG_BOOL + extra->type - PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL) | UT_ITEM_HAS_NUMBER;
}

static inline uint64_t argument_number(const struct PerfettoTeHlExtra *extra)
{
    if (__builtin_expect(extra->type == PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL, false))
        return ((const struct PerfettoTeHlExtraDebugArgBool *)extra)->value;
    return extra_bits(extra, offsetof(struct PerfettoTeHlExtraDebugArgUint64, value));
}

static inline enum ut_item_kind flow_kind(const struct PerfettoTeHlExtra *extra)
{
    return extra->type == PERFETTO_TE_HL_EXTRA_TYPE_FLOW ? UT_ITEM_FLOW : UT_ITEM_FLOW_END;
}

/* Field numbers of Perfetto's TrackDescriptor. */
enum {
    TRACK_NAME = 2,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    PLAIN_COUNTER_TAIL = 2, /* The bytes that follow its name in its descriptor. */
};

static inline bool is_field(const struct PerfettoTeHlProtoField *field, uint32_t type, uint32_t id)
{
    return field && field->type == type && field->id == id;
}

/* The name of a counter that has only that and a parent, as UTRACE_COUNTER describes it; else null. */
static inline const char *plain_counter_name(const struct PerfettoTeHlExtraProtoTrack *track,
                                             uint64_t *parent)
{
    struct PerfettoTeHlProtoField *const *fields = track->fields;
    if (!fields || !is_field(fields[0], PERFETTO_TE_HL_PROTO_TYPE_VARINT, TRACK_PARENT) ||
        !is_field(fields[1], PERFETTO_TE_HL_PROTO_TYPE_CSTR, TRACK_NAME) ||
        !is_field(fields[2], PERFETTO_TE_HL_PROTO_TYPE_BYTES, TRACK_COUNTER) || fields[3] ||
        ((const struct PerfettoTeHlProtoFieldBytes *)fields[2])->len != 0)
        return NULL;
    *parent = ((const struct PerfettoTeHlProtoFieldVarInt *)fields[0])->value;
    return ((const struct PerfettoTeHlProtoFieldCstr *)fields[1])->str;
}

#endif
