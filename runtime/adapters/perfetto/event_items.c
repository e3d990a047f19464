#include "runtime/adapters/perfetto/event_items.h"

#include "runtime/adapters/perfetto/categories.h"
#include "runtime/adapters/perfetto/extras.h"
#include "runtime/adapters/perfetto/proto_fields.h"
#include "runtime/adapters/perfetto/recording.h"
#include "runtime/adapters/perfetto/track_items.h"

/* Extras of which the last one counts, or which are encoded after the lists. */
struct singles {
    const struct PerfettoTeHlExtra *track;
    const struct PerfettoTeHlExtraTimestamp *timestamp;
    const struct PerfettoTeHlExtraDynamicCategory *category;
    const struct PerfettoTeHlExtra *value;
    bool has_fields;
    bool no_intern;
};

static void encode_string_argument(struct encoder *encoder, const struct PerfettoTeHlExtraDebugArgString *arg)
{
    const uint32_t start = encoder->size;
    if (!encode_named(encoder, UT_ITEM_ARG_STRING, arg->name, 0) ||
        !encode_inline(encoder, UT_ITEM_STRING_VALUE, arg->value, VALUE_SIZE_MAX, 0))
        encoder->size = start;
}

static void take_extra(struct encoder *encoder, struct singles *singles,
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
    case PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_BOOL ... PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_DOUBLE:
    case PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_POINTER:
        encode_named(encoder, argument_kind(extra), argument_name(extra), argument_number(extra));
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_STRING:
        encode_string_argument(encoder, (const void *)extra);
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_FLOW:
    case PERFETTO_TE_HL_EXTRA_TYPE_TERMINATING_FLOW:
        encode_number(encoder, flow_kind(extra), extra_number(extra));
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
        encode_number(encoder, UT_ITEM_CORRELATION_ID, extra_number(extra));
        break;
    case PERFETTO_TE_HL_EXTRA_TYPE_CORRELATION_ID_STR:
        encode_inline(encoder, UT_ITEM_CORRELATION_TEXT,
                      ((const struct PerfettoTeHlExtraCorrelationIdStr *)extra)->str, NAME_SIZE_MAX, 0);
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

static void encode_title(struct encoder *encoder, enum ut_event_type type, const char *name, bool no_intern)
{
    if (type == UT_EVENT_END || (!name && (type == UT_EVENT_COUNTER || type == UT_EVENT_STATE)))
        return;
    if (no_intern)
        encode_inline(encoder, UT_ITEM_NAME, name, NAME_SIZE_MAX, 0);
    else
        encode_named(encoder, UT_ITEM_NAME, name, 0);
}

static void encode_category(struct encoder *encoder, const struct PerfettoTeCategoryImpl *category)
{
    if (!category || category->name_id != 0 || !category->name)
        encode_item(encoder, UT_ITEM_CATEGORY, category ? category->name_id : 0, 0);
    else
        encode_named(encoder, UT_ITEM_CATEGORY, category->name, 0);
}

/* False if its dynamic category is off. */
static bool encode_event(struct encoder *encoder, const struct PerfettoTeCategoryImpl *category,
                         enum ut_event_type type, const char *name, struct PerfettoTeHlExtra *const *extras)
{
    struct singles singles = {0};
    for (struct PerfettoTeHlExtra *const *next = extras; next && *next; next++)
        take_extra(encoder, &singles, *next);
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
        encode_number(encoder, UT_ITEM_DOUBLE_VALUE, extra_number(singles.value));
    else if (singles.value && type == UT_EVENT_COUNTER)
        encode_number(encoder, UT_ITEM_INT_VALUE, extra_number(singles.value));
    if (singles.track)
        encode_track(encoder, singles.track);
    return true;
}

void emit_any_event(const struct PerfettoTeCategoryImpl *category, int32_t type, const char *name,
                    struct PerfettoTeHlExtra *const *extras, const void *call_site)
{
    if (!recording_is_running())
        return;
    const enum ut_event_type known_type =
        type >= UT_EVENT_BEGIN && type <= UT_EVENT_STATE ? (enum ut_event_type)type : UT_EVENT_UNKNOWN;
    struct encoder encoder;
    encoder_start(&encoder);
    if (encode_event(&encoder, category, known_type, name, extras)) {
        if (encoder.trimmed) {
            encoder_commit(&encoder, put_head(encoder.bytes + encoder.size, UT_ITEM_TRIMMED, 0));
            recording.utrace.count_trimmed();
        }
        recording.utrace.submit(recording.handle, (uint8_t)known_type, encoder.bytes, encoder.size,
                                call_site);
    }
    encoder_release(&encoder);
}
