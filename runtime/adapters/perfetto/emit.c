/*
 * PerfettoTeHlEmitImpl. The usual event is short, well formed, and has only names that were seen before at
 * the same addresses. That is encoded here, with the cursor in a register; all else starts again in
 * event_items.c.
 */
#include "runtime/adapters/perfetto/categories.h"
#include "runtime/adapters/perfetto/encoder.h"
#include "runtime/adapters/perfetto/event_items.h"
#include "runtime/adapters/perfetto/extras.h"
#include "runtime/adapters/perfetto/recording.h"
#include "runtime/ring/lane_write.h"

enum {
    QUICK_STRING_MAX = 64,
    QUICK_ITEMS_MAX = 2 * sizeof(uint32_t) + QUICK_STRING_MAX, /* For one extra. */
    QUICK_EVENT_MAX = 256,
};

#define QUICK static inline __attribute__((always_inline))

/* Each of these returns the end of what it wrote, or null if the event is not a usual one. */
QUICK uint8_t *put_named(uint8_t *to, uint32_t kind, const char *name, uint64_t number)
{
    const struct interned *known = name ? interned_by_hint(name) : NULL;
    return known ? put_item(to, kind, known->id, number) : NULL;
}

QUICK uint8_t *put_string_argument(uint8_t *to, const struct PerfettoTeHlExtraDebugArgString *argument)
{
    const size_t size = argument->value ? strnlen(argument->value, QUICK_STRING_MAX) : QUICK_STRING_MAX;
    to = size < QUICK_STRING_MAX ? put_named(to, UT_ITEM_ARG_STRING, argument->name, 0) : NULL;
    if (!to)
        return NULL;
    to = put_head(to, UT_ITEM_STRING_VALUE | UT_ITEM_INLINE, (uint32_t)size);
    ut_copy_quickly(to, (const uint8_t *)argument->value, size + 1);
    return to + size;
}

/* Of several track items the last counts, so each can be written as it comes. */
QUICK uint8_t *put_track(uint8_t *to, const struct interned *track)
{
    return recording_process_is_listed() ? put_head(to, UT_ITEM_TRACK, track->id) : NULL;
}

/* Readers tell named tracks apart by uuid and parent, so the name needs no second look. */
QUICK uint8_t *put_named_track(uint8_t *to, const struct PerfettoTeHlExtraNamedTrack *track)
{
    const struct interned *known =
        track->name ? track_by_hint(track->parent_uuid ^ UtraceNameHash_(track->name) ^ track->id) : NULL;
    return known && has_parent(known, track->parent_uuid) ? put_track(to, known) : NULL;
}

QUICK bool is_named(const struct interned *counter, const char *name)
{
    const size_t size = __atomic_load_n(&counter->title_size, __ATOMIC_RELAXED);
    return size > 0 && strncmp(name, counter->bytes + counter->size - PLAIN_COUNTER_TAIL - size, size) == 0 &&
           name[size] == '\0';
}

QUICK uint8_t *put_plain_counter(uint8_t *to, const struct PerfettoTeHlExtraProtoTrack *track)
{
    uint64_t parent;
    const char *name = plain_counter_name(track, &parent);
    const struct interned *known = name ? track_by_hint(track->uuid) : NULL;
    return known && has_parent(known, parent) && is_named(known, name) ? put_track(to, known) : NULL;
}

QUICK uint8_t *put_registered_track(uint8_t *to, const struct PerfettoTeRegisteredTrackImpl *track)
{
    const struct interned *known = track && track->descriptor ? track_by_hint(track->uuid) : NULL;
    return known && known->size - (size_t)UT_TRACK_HEADER_SIZE == track->descriptor_size &&
                   known->bytes[UT_TRACK_HEADER_SIZE - 1] == UT_TRACK_DESCRIBED &&
                   memcmp(known->bytes + UT_TRACK_HEADER_SIZE, track->descriptor, track->descriptor_size) == 0
               ? put_track(to, known)
               : NULL;
}

QUICK bool is_value(const struct PerfettoTeHlExtra *extra)
{
    return extra->type == PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_INT64 ||
           extra->type == PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_DOUBLE;
}

/* A track and a value, in either order. */
QUICK uint8_t *put_counter(uint8_t *to, struct PerfettoTeHlExtra *const *extras)
{
    if (!extras[0] || !extras[1] || extras[2])
        return NULL;
    const struct PerfettoTeHlExtra *track = extras[0], *value = extras[1];
    if (__builtin_expect(!is_value(value), false)) {
        track = extras[1], value = extras[0];
        if (!is_value(value))
            return NULL;
    }
    const uint32_t kind =
        value->type == PERFETTO_TE_HL_EXTRA_TYPE_COUNTER_INT64 ? UT_ITEM_INT_VALUE : UT_ITEM_DOUBLE_VALUE;
    to = put_item(to, kind | UT_ITEM_HAS_NUMBER, 0, extra_number(value));
    if (track->type == PERFETTO_TE_HL_EXTRA_TYPE_PROTO_TRACK)
        return put_plain_counter(to, (const void *)track);
    if (track->type == PERFETTO_TE_HL_EXTRA_TYPE_REGISTERED_TRACK)
        return put_registered_track(to, ((const struct PerfettoTeHlExtraRegisteredTrack *)track)->track);
    return NULL;
}

QUICK uint8_t *put_extra(uint8_t *to, const struct PerfettoTeHlExtra *extra)
{
    if (extra->type == PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_STRING)
        return put_string_argument(to, (const void *)extra);
    if (is_argument(extra))
        return put_named(to, argument_kind(extra), argument_name(extra), argument_number(extra));
    if (extra->type == PERFETTO_TE_HL_EXTRA_TYPE_FLOW ||
        extra->type == PERFETTO_TE_HL_EXTRA_TYPE_TERMINATING_FLOW)
        return put_item(to, flow_kind(extra) | UT_ITEM_HAS_NUMBER, 0, extra_number(extra));
    if (extra->type == PERFETTO_TE_HL_EXTRA_TYPE_NAMED_TRACK)
        return put_named_track(to, (const void *)extra);
    if (extra->type == PERFETTO_TE_HL_EXTRA_TYPE_REGISTERED_TRACK)
        return put_registered_track(to, ((const struct PerfettoTeHlExtraRegisteredTrack *)extra)->track);
    return NULL;
}

/* A category has an id only while the recording runs. */
QUICK void emit(struct PerfettoTeCategoryImpl *category, int32_t type, const char *name,
                struct PerfettoTeHlExtra *const *extras, const void *call_site)
{
    uint8_t bytes[QUICK_EVENT_MAX];
    uint8_t *to = NULL;
    if (category && category->name_id != 0 && extras && type >= UT_EVENT_BEGIN && type <= UT_EVENT_INSTANT) {
        to = put_head(bytes, UT_ITEM_CATEGORY, category->name_id);
        if (type != UT_EVENT_END)
            to = put_named(to, UT_ITEM_NAME, name, 0);
        for (struct PerfettoTeHlExtra *const *next = extras; to && *next; next++)
            to = to <= bytes + sizeof bytes - QUICK_ITEMS_MAX ? put_extra(to, *next) : NULL;
    } else if (category && category->name_id != 0 && extras && type == UT_EVENT_COUNTER) {
        to = put_head(bytes, UT_ITEM_CATEGORY, category->name_id);
        to = name ? put_named(to, UT_ITEM_NAME, name, 0) : to;
        to = to ? put_counter(to, extras) : NULL;
    }
    if (__builtin_expect(to != NULL, true))
        recording.utrace.submit(recording.handle, (uint8_t)type, bytes, (uint32_t)(to - bytes), call_site);
    else
        emit_any_event(category, type, name, extras, call_site);
}

void PerfettoTeHlEmitImpl(struct PerfettoTeCategoryImpl *category, int32_t type, const char *name,
                          struct PerfettoTeHlExtra *const *extras)
{
    emit(category, type, name, extras, __builtin_return_address(0));
}

void UtraceTrackEventFrom(struct PerfettoTeCategoryImpl *category, int32_t type, const char *name,
                          struct PerfettoTeHlExtra *const *extras, const void *call_site)
{
    emit(category, type, name, extras, call_site);
}
