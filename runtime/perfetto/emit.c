/* PerfettoTeHlEmitImpl: from a list of extras to one record. */
#include "runtime/perfetto/categories.h"
#include "runtime/perfetto/proto_fields.h"
#include "runtime/perfetto/recording.h"
#include "runtime/perfetto/track_items.h"

/* Extras of which the last one counts, or which are encoded after the lists. */
struct singles {
    const struct PerfettoTeHlExtra *track;
    const struct PerfettoTeHlExtraTimestamp *timestamp;
    const struct PerfettoTeHlExtraDynamicCategory *category;
    const struct PerfettoTeHlExtra *value;
    bool has_fields;
    bool no_intern;
};

_Static_assert(UT_ITEM_ARG_POINTER - UT_ITEM_ARG_BOOL ==
                   PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_POINTER - PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL,
               "arguments have one order in both");

/* The eight bytes at `offset`, whatever their type. */
static uint64_t bits_at(const struct PerfettoTeHlExtra *extra, size_t offset)
{
    uint64_t bits;
    memcpy(&bits, (const char *)extra + offset, sizeof bits);
    return bits;
}

static uint64_t first_member(const struct PerfettoTeHlExtra *extra)
{
    return bits_at(extra, offsetof(struct PerfettoTeHlExtraFlow, id));
}

static bool is_wide_argument(uint32_t type)
{
    return type >= PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_UINT64 &&
           type <= PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_POINTER &&
           type != PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_STRING;
}

static inline void encode_wide_argument(struct encoder *encoder, const struct PerfettoTeHlExtra *extra)
{
    const uint32_t kind = UT_ITEM_ARG_BOOL + extra->type - PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL;
    encode_named(encoder, kind | UT_ITEM_HAS_NUMBER, (const char *)first_member(extra),
                 bits_at(extra, offsetof(struct PerfettoTeHlExtraDebugArgUint64, value)));
}

static void encode_string_argument(struct encoder *encoder, const struct PerfettoTeHlExtraDebugArgString *arg)
{
    const uint32_t start = encoder->size;
    if (!encode_named(encoder, UT_ITEM_ARG_STRING, arg->name, 0) ||
        !encode_inline(encoder, UT_ITEM_STRING_VALUE, arg->value, VALUE_SIZE_MAX, 0))
        encoder->size = start;
}

static inline void take_extra(struct encoder *encoder, struct singles *singles,
                              const struct PerfettoTeHlExtra *extra)
{
    switch (extra->type) {
    case PERFETTO_TE_HL_EXTRA_TYPE_REGISTERED_TRACK:
    case PERFETTO_TE_HL_EXTRA_TYPE_NAMED_TRACK:
    case PERFETTO_TE_HL_EXTRA_TYPE_PROTO_TRACK:
    case PERFETTO_TE_HL_EXTRA_TYPE_NESTED_TRACKS:
        singles->track = extra;
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_TIMESTAMP:
        singles->timestamp = (const void *)extra;
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_DYNAMIC_CATEGORY:
        singles->category = (const void *)extra;
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_INT64:
    case PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_DOUBLE:
        singles->value = extra;
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL: {
        const struct PerfettoTeHlExtraDebugArgBool *arg = (const void *)extra;
        encode_named(encoder, UT_ITEM_ARG_BOOL | UT_ITEM_HAS_NUMBER, arg->name, arg->value);
        break;
    }
    case PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_STRING:
        encode_string_argument(encoder, (const void *)extra);
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_FLOW:
        encode_number(encoder, UT_ITEM_FLOW, first_member(extra));
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_TERMINATING_FLOW:
        encode_number(encoder, UT_ITEM_FLOW_END, first_member(extra));
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_FLUSH: /* Readers see every record as soon as it is written. */
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_NO_INTERN:
        singles->no_intern = true;
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_PROTO_FIELDS:
        singles->has_fields = true;
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_CORRELATION_ID:
        encode_number(encoder, UT_ITEM_CORRELATION_ID, first_member(extra));
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_CORRELATION_ID_STR:
        encode_inline(encoder, UT_ITEM_CORRELATION_TEXT, (const char *)first_member(extra), NAME_SIZE_MAX, 0);
        break;
    default:
        encoder->trimmed = true;
    }
}

static void encode_timestamp(struct encoder *encoder, struct PerfettoTeTimestamp timestamp)
{
    encode_number(encoder, UT_ITEM_TIMESTAMP, timestamp.value);
    if (timestamp.clock_id != UT_CLOCK_BOOT)
        encode_number(encoder, UT_ITEM_CLOCK, timestamp.clock_id);
    /* The ring's anchors do not cover this clock, which drifts away from the others. */
    if (timestamp.clock_id == UT_CLOCK_MONOTONIC_RAW)
        encode_number(encoder, UT_ITEM_CLOCK_NOW, read_clock_ns(CLOCK_MONOTONIC_RAW));
}

static inline void encode_title(struct encoder *encoder, enum ut_event_type type, const char *name,
                                bool no_intern)
{
    if (type == UT_EVENT_END || (!name && (type == UT_EVENT_COUNTER || type == UT_EVENT_STATE)))
        return;
    if (no_intern)
        encode_inline(encoder, UT_ITEM_NAME, name, NAME_SIZE_MAX, 0);
    else
        encode_named(encoder, UT_ITEM_NAME, name, 0);
}

static inline void encode_category(struct encoder *encoder, const struct PerfettoTeCategoryImpl *category)
{
    if (!category || category->name_id != 0 || !category->name)
        encode_item(encoder, UT_ITEM_CATEGORY, category ? category->name_id : 0, 0);
    else
        encode_named(encoder, UT_ITEM_CATEGORY, category->name, 0);
}

/* False if its dynamic category is off. */
static inline bool encode_event(struct encoder *encoder, const struct PerfettoTeCategoryImpl *category,
                                enum ut_event_type type, const char *name,
                                struct PerfettoTeHlExtra *const *extras)
{
    struct singles singles = {0};
    for (struct PerfettoTeHlExtra *const *next = extras; next && *next; next++) {
        if (is_wide_argument((*next)->type))
            encode_wide_argument(encoder, *next);
        else
            take_extra(encoder, &singles, *next);
    }
    const char *dynamic_name =
        singles.category && singles.category->desc ? singles.category->desc->name : NULL;
    if (singles.category && !category_is_selected(dynamic_name))
        return false;
    if (singles.has_fields)
        encode_event_fields(encoder, extras);

    encoder->limit = EVENT_SIZE_MAX;
    if (singles.category)
        encode_named(encoder, UT_ITEM_CATEGORY, dynamic_name, 0);
    else
        encode_category(encoder, category);
    encode_title(encoder, type, name, singles.no_intern);
    if (singles.timestamp)
        encode_timestamp(encoder, singles.timestamp->timestamp);
    if (singles.value && singles.value->type == PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_DOUBLE)
        encode_number(encoder, UT_ITEM_DOUBLE_VALUE, first_member(singles.value));
    else if (singles.value && type == UT_EVENT_COUNTER)
        encode_number(encoder, UT_ITEM_INT_VALUE, first_member(singles.value));
    if (singles.track)
        encode_track(encoder, singles.track);
    return true;
}

void PerfettoTeHlEmitImpl(struct PerfettoTeCategoryImpl *category, int32_t type, const char *name,
                          struct PerfettoTeHlExtra *const *extras)
{
    if (!recording_is_running())
        return;
    const enum ut_event_type known_type =
        type >= UT_EVENT_BEGIN && type <= UT_EVENT_STATE ? (enum ut_event_type)type : UT_EVENT_UNKNOWN;
    struct encoder encoder;
    encoder_start(&encoder);
    if (encode_event(&encoder, category, known_type, name, extras)) {
        if (__builtin_expect(encoder.trimmed, false)) {
            encoder_commit(&encoder, put_head(encoder.bytes + encoder.size, UT_ITEM_TRIMMED, 0));
            recording.utrace.count_trimmed();
        }
        recording.utrace.submit(recording.handle, (uint8_t)known_type, encoder.bytes, encoder.size,
                                __builtin_return_address(0));
    }
    encoder_release(&encoder);
}
