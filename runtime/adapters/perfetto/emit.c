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
QUICK uint8_t *put_named_track(uint8_t *to, const struct PerfettoTeHlExtraNamedTrack *track)
{
    if (!track->name || !recording_process_is_listed())
        return NULL;
    const struct interned *known = named_track_by_hint(
        track->parent_uuid ^ UtraceNameHash_(track->name) ^ track->id, track->parent_uuid);
    return known ? put_head(to, UT_ITEM_TRACK, known->id) : NULL;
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
