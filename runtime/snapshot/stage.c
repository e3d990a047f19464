/*
 * A writer at full speed is about as fast as a reader, so one that read from the newest slot to the oldest
 * would meet it halfway. The reader therefore makes up for what it lost by following the writer forwards.
 */
#include "runtime/snapshot/stage.h"

#include <sys/param.h>

#define IMAGES_SIZE_MAX ((size_t)64 << 20)

enum {
    TRIES_WHEN_LAPPED = 24,
    SLOTS_AHEAD = 8, /* Fetched early, since they lie in the cache of the writer's CPU. */
};

/* The sequence numbers from `low` up to `high` have been copied. */
struct window {
    const uint8_t *slots;
    uint8_t *copies;
    size_t slot_size;
    uint32_t slot_count;
    uint32_t payload_size;
    uint64_t low;
    uint64_t high;
};

enum slot_finding {
    SLOT_COPIED,
    SLOT_UNFINISHED,
    SLOT_OVERWRITTEN,
};

static inline enum slot_finding copy_slot(const struct window *window, size_t index, uint64_t sequence)
{
    const struct ut_slot *slot = (const struct ut_slot *)(window->slots + index * window->slot_size);
    struct ut_slot *copy = (struct ut_slot *)(window->copies + index * window->slot_size);
    /* Pairs with the writer's store of ut_slot_done: the record is whole. */
    const uint64_t state = __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE);
    if (state > ut_slot_done(sequence))
        return SLOT_OVERWRITTEN;
    copy->state = state;
    if (state < ut_slot_done(sequence))
        return SLOT_UNFINISHED;
    copy->record = slot->record;
    memcpy(copy->payload, slot->payload, ut_payload_bytes(copy->record.length, window->payload_size));
    /* Pairs with the writer's fence after it marks the slot busy: any newer byte comes with a newer state. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (__atomic_load_n(&slot->state, __ATOMIC_RELAXED) == state)
        return SLOT_COPIED;
    copy->state = ut_slot_busy(sequence);
    return SLOT_OVERWRITTEN;
}

/* These two make the window `size` long. They return false if they met a record of a later lap. */

static bool copy_backwards(struct window *window, uint64_t size)
{
    const uint64_t stop = window->high - MIN(size, window->high);
    for (size_t index = window->low % window->slot_count; window->low > stop; window->low--) {
        index = (index ? index : window->slot_count) - 1;
        if (index >= SLOTS_AHEAD)
            __builtin_prefetch(window->slots + (index - SLOTS_AHEAD) * window->slot_size);
        if (copy_slot(window, index, window->low - 1) == SLOT_OVERWRITTEN)
            return false;
    }
    return true;
}

/* Also stops when it has caught up with the writer. */
static bool copy_forwards(struct window *window, uint64_t size)
{
    /* The newest record was probably being written when the window began. */
    uint64_t next = window->high;
    if (next > window->low) {
        const uint8_t *newest = window->copies + (next - 1) % window->slot_count * window->slot_size;
        next -= ((const struct ut_slot *)newest)->state != ut_slot_done(next - 1);
    }
    enum slot_finding finding = SLOT_COPIED;
    for (size_t index = next % window->slot_count; next - window->low < size; next++) {
        if (index + SLOTS_AHEAD < window->slot_count)
            __builtin_prefetch(window->slots + (index + SLOTS_AHEAD) * window->slot_size);
        if ((finding = copy_slot(window, index, next)) != SLOT_COPIED)
            break;
        index = index + 1 < window->slot_count ? index + 1 : 0;
    }
    window->high = MAX(window->high, next);
    return finding != SLOT_OVERWRITTEN;
}

/* Returns the first sequence number in the image. */
static uint64_t copy_lane(const struct ut_lane *lane, struct ut_lane *image)
{
    const struct ut_lane_info *info = &image->info;
    struct window window = {.slots = (const uint8_t *)(lane + 1),
                            .copies = (uint8_t *)(image + 1),
                            .slot_size = info->slot_size,
                            .slot_count = info->slot_count,
                            .payload_size = info->object.payload_size};
    const uint64_t promised = MIN(info->object.min_records, info->slot_count - 1);
    for (uint64_t tries = 0; tries < TRIES_WHEN_LAPPED; tries++) {
        image->skipped = __atomic_load_n(&lane->skipped, __ATOMIC_RELAXED);
        window.low = window.high = __atomic_load_n(&lane->claimed, __ATOMIC_RELAXED);
        /* Older records are worth more, but a reader that turns round sooner has more of a lead. */
        const uint64_t before_turning = info->slot_count >> (tries % 3);
        if (copy_backwards(&window, before_turning) && before_turning == info->slot_count)
            break;
        copy_forwards(&window, promised);
        copy_backwards(&window, info->slot_count);
        copy_forwards(&window, promised);
        /* It asks for less as the tries run out, so that it does not end on a bad one. */
        const uint64_t spared = 2 + (tries < TRIES_WHEN_LAPPED / 2 ? 0 : 4 * tries - 2 * TRIES_WHEN_LAPPED);
        if (window.high - window.low >= promised - promised * spared / 64)
            break;
    }
    image->claimed = window.high;
    return window.low;
}

static uint64_t urgency_of(const struct ut_lane *lane, const struct ut_lane_info *info)
{
    const uint64_t claimed = __atomic_load_n(&lane->claimed, __ATOMIC_RELAXED);
    const uint64_t index = (claimed - MIN(claimed, info->slot_count / 2)) % info->slot_count;
    const struct ut_slot *slot =
        (const struct ut_slot *)((const uint8_t *)(lane + 1) + index * info->slot_size);
    return __atomic_load_n(&slot->record.counter, __ATOMIC_RELAXED);
}

/* Shell's method: qsort may allocate. */
static void sort_by_urgency(struct ut_staged_lane *lanes, uint32_t count)
{
    for (uint32_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (uint32_t i = gap; i < count; i++) {
            const struct ut_staged_lane lane = lanes[i];
            uint32_t place = i;
            for (; place >= gap && lanes[place - gap].urgency < lane.urgency; place -= gap)
                lanes[place] = lanes[place - gap];
            lanes[place] = lane;
        }
    }
}

static size_t tables_size(const struct ut_ring_view *view)
{
    return view->geometry.unit_count * (sizeof(struct ut_staged_lane) + sizeof(uint64_t));
}

size_t ut_stage_size(const struct ut_ring_view *view)
{
    return tables_size(view) + MIN(view->size, IMAGES_SIZE_MAX);
}

void ut_stage_fill(struct ut_stage *stage, const struct ut_ring_view *view,
                   bool (*is_wanted)(void *context, const struct ut_lane_info *lane), void *context)
{
    *stage = (struct ut_stage){.memory = stage->memory, .size = stage->size};
    if (!stage->memory || stage->size < tables_size(view))
        return;
    stage->ids = stage->memory;
    stage->lanes = (struct ut_staged_lane *)(stage->ids + view->geometry.unit_count);
    struct ut_lane_info info;
    for (struct ut_extent extent = {0}; ut_ring_view_next_extent(view, &extent);) {
        if (ut_ring_view_lane(view, &extent, &info) != UT_LANE_READ ||
            (info.flags & (UT_LANE_THREAD_EXITED | UT_LANE_OBJECT_DESTROYED)) || !is_wanted(context, &info))
            continue;
        const uint64_t urgency = urgency_of((const struct ut_lane *)extent.bytes, &info);
        if (urgency != 0)
            stage->lanes[stage->lane_count++] =
                (struct ut_staged_lane){.urgency = urgency, .unit = extent.unit};
    }
    sort_by_urgency(stage->lanes, stage->lane_count);

    size_t used = tables_size(view);
    for (struct ut_staged_lane *lane = stage->lanes; lane < stage->lanes + stage->lane_count; lane++) {
        const struct ut_extent extent = ut_ring_view_extent(view, lane->unit);
        if (ut_ring_view_lane(view, &extent, &info) != UT_LANE_READ || !is_wanted(context, &info) ||
            extent.size > stage->size - used)
            continue;
        struct ut_lane *image = (struct ut_lane *)((uint8_t *)stage->memory + used);
        image->info = info;
        lane->oldest = copy_lane((const struct ut_lane *)extent.bytes, image);
        if (!ut_ring_view_still_lane(view, &extent, info.id))
            continue;
        lane->image = image;
        stage->ids[lane->unit] = info.id;
        used += sizeof *image + MIN(image->claimed, info.slot_count) * info.slot_size;
    }
}
