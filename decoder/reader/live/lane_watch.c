#include "decoder/reader/live/lane_watch.h"

#include <sys/param.h>

static struct watched_lane *find_lane(const struct table *lanes, uint64_t id)
{
    return table_get(lanes, &id, sizeof id);
}

static void update_lane(struct lane_watch *watch, struct watched_lane *lane, const struct ut_lane_info *info,
                        const struct ut_lane *shared)
{
    const struct watched_lane *earlier = find_lane(&watch->lanes, info->id);
    if (earlier)
        *lane = *earlier;
    lane->claimed_before = lane->claimed;
    /* Only a hint of where to look: the snapshot checks each slot. */
    lane->claimed = __atomic_load_n(&shared->claimed, __ATOMIC_RELAXED);
    lane->slot_count = info->slot_count;
    lane->has_ended = info->flags & (UT_LANE_THREAD_EXITED | UT_LANE_OBJECT_DESTROYED);
    lane->is_waiting = false;
    if (!watch->has_surveyed) {
        /* One more for a slot in mid-write. Track events take an unknown number of slots each. */
        const bool takes_all = watch->history >= info->slot_count ||
                               info->object.encoding != UT_ENCODING_STRUCT ||
                               filter_looks_at_records(watch->filter);
        lane->next = lane->claimed - MIN(lane->claimed, takes_all ? info->slot_count : watch->history + 1);
        lane->skips_counted = lane->skipped = __atomic_load_n(&shared->skipped, __ATOMIC_RELAXED);
    }
    if (!filter_takes_lane(watch->filter, info)) {
        lane->next = lane->claimed;
        lane->has_ended = true;
        return;
    }
    watch->has_news |= lane->claimed > lane->next;
    watch->is_urgent |= lane->claimed - lane->claimed_before > info->slot_count / 8;
}

/* Ids count up, so one that two surveys in a row did not see belonged to a lane that came and went. */
static uint64_t count_lost_lanes(const struct lane_watch *watch, const struct table *present)
{
    uint64_t unseen = watch->newest_id - watch->settled_id, unfinished = 0;
    for (uint32_t i = 0; i < table_count(&watch->lanes); i++) {
        const uint64_t id = *(const uint64_t *)table_key(&watch->lanes, i, NULL);
        const struct watched_lane *lane = table_value(&watch->lanes, i);
        unseen -= id > watch->settled_id;
        unfinished += !find_lane(present, id) && (!lane->has_ended || lane->next < lane->claimed);
    }
    for (uint32_t i = 0; i < table_count(present); i++) {
        const uint64_t id = *(const uint64_t *)table_key(present, i, NULL);
        unseen -= id > watch->settled_id && id <= watch->newest_id && !find_lane(&watch->lanes, id);
    }
    return unseen + unfinished;
}

bool lane_watch_survey(struct lane_watch *watch, struct ring_file *ring)
{
    struct table present = {.value_size = sizeof(struct watched_lane)};
    uint64_t newest_id = watch->newest_id;
    bool has_memory = true;
    watch->has_news = watch->is_urgent = false;
    ring_file_enter(ring);
    for (struct ut_extent extent = {0}; has_memory && ut_ring_view_next_extent(&ring->view, &extent);) {
        struct ut_lane_info info;
        if (ut_ring_view_lane(&ring->view, &extent, &info) != UT_LANE_READ)
            continue;
        struct watched_lane *lane = table_put(&present, &info.id, sizeof info.id);
        has_memory = lane != NULL;
        if (lane)
            update_lane(watch, lane, &info, (const struct ut_lane *)extent.bytes);
        newest_id = MAX(newest_id, info.id);
    }
    ring_file_leave();
    watch->lost_lanes = count_lost_lanes(watch, &present);
    watch->settled_id = watch->has_surveyed ? watch->newest_id : newest_id;
    watch->newest_id = newest_id;
    watch->has_surveyed = true;
    table_release(&watch->lanes);
    watch->lanes = present;
    return has_memory;
}

void lane_watch_note_skips(struct lane_watch *watch, struct ring_file *ring)
{
    ring_file_enter(ring);
    for (struct ut_extent extent = {0}; ut_ring_view_next_extent(&ring->view, &extent);) {
        struct ut_lane_info info;
        struct watched_lane *lane = ut_ring_view_lane(&ring->view, &extent, &info) == UT_LANE_READ
                                        ? find_lane(&watch->lanes, info.id)
                                        : NULL;
        if (lane) /* A count that orders nothing. */
            lane->skipped =
                __atomic_load_n(&((const struct ut_lane *)extent.bytes)->skipped, __ATOMIC_RELAXED);
    }
    ring_file_leave();
}

void lane_watch_release(struct lane_watch *watch)
{
    table_release(&watch->lanes);
}

bool lane_watch_select(void *context, const struct ut_lane_info *info, uint64_t *first_sequence)
{
    const struct lane_watch *watch = context;
    const struct watched_lane *lane = find_lane(&watch->lanes, info->id);
    *first_sequence = lane && lane->claimed > lane->next ? lane->next : UINT64_MAX;
    return true;
}

bool lane_watch_take(struct lane_watch *watch, const struct record *record, bool must_take, uint64_t *missed)
{
    const struct ut_lane_info *info = &record->lane->info;
    struct watched_lane *lane = find_lane(&watch->lanes, info->id);
    if (!lane || lane->is_waiting || record->sequence < lane->next)
        return false;
    const uint64_t gap = record->sequence - lane->next;
    /* Writers that share a lane finish out of order. A slot gets until the next survey. */
    const bool may_be_in_flight = gap > 0 && record->sequence > lane->claimed_before &&
                                  lane->claimed - lane->next < lane->slot_count / 2;
    lane->is_waiting = may_be_in_flight && !must_take;
    if (lane->is_waiting)
        return false;
    const uint64_t skips = MIN(gap, lane->skipped - lane->skips_counted);
    lane->skips_counted += skips;
    *missed = gap - skips;
    const uint32_t slot_bytes = info->object.payload_size;
    lane->next = record->sequence +
                 (record->size > slot_bytes && slot_bytes > 0 ? howmany(record->size, slot_bytes) : 1);
    return true;
}
