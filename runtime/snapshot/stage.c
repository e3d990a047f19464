/*
 * A writer at full speed is about as fast as a reader, so one that read from the newest slot to the oldest
 * would meet it halfway. The reader therefore makes up for what it lost by following the writer forwards.
 */
#include "runtime/snapshot/stage.h"

#include <sys/param.h>

#include "runtime/snapshot/lane_slots.h"

#define IMAGES_SIZE_MAX ((size_t)64 << 20)

enum {
    TRIES_WHEN_LAPPED = 24,
    SLOTS_AHEAD = 8, /* Fetched early, since they lie in the cache of the writer's CPU. */
};

/* The sequence numbers from `low` up to `high` have been copied. */
struct window {
    struct ut_slots slots;
    uint8_t *copies; /* In the order of the slots. */
    uint32_t payload_size;
    uint64_t low;
    uint64_t high;
};

enum slot_finding {
    SLOT_COPIED,
    SLOT_UNFINISHED,
    SLOT_OVERWRITTEN,
};

static inline enum slot_finding copy_slot(struct window *window, uint32_t index, uint64_t sequence,
                                          ptrdiff_t ahead)
{
    const struct ut_slot *slot = ut_slots_step(&window->slots, index);
    struct ut_slot *copy = (struct ut_slot *)(window->copies + (size_t)index * window->slots.size);
    if (!slot)
        return SLOT_OVERWRITTEN;
    __builtin_prefetch((const void *)((uintptr_t)slot + (uintptr_t)(ahead * window->slots.size)));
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

/* These two try to make the window `size` long. */

/* False if it met a record of a later lap. */
static bool copy_backwards(struct window *window, uint64_t size)
{
    const uint64_t stop = MAX(window->high - MIN(size, window->high), window->slots.oldest);
    for (uint32_t index = ut_slots_index(&window->slots, window->low); window->low > stop; window->low--) {
        index = (index ? index : window->slots.count) - 1;
        if (copy_slot(window, index, window->low - 1, -SLOTS_AHEAD) == SLOT_OVERWRITTEN)
            return false;
    }
    return true;
}

/* Stops when it has caught up with the writer. */
static void copy_forwards(struct window *window, uint64_t size)
{
    /* The newest record was probably being written when the window began. */
    uint64_t next = window->high;
    if (next > window->low) {
        const uint8_t *newest =
            window->copies + (size_t)ut_slots_index(&window->slots, next - 1) * window->slots.size;
        next -= ((const struct ut_slot *)newest)->state != ut_slot_done(next - 1);
    }
    for (uint32_t index = ut_slots_index(&window->slots, next);
         next - window->low < size && copy_slot(window, index, next, SLOTS_AHEAD) == SLOT_COPIED; next++)
        index = index + 1 < window->slots.count ? index + 1 : 0;
    window->high = MAX(window->high, next);
}

/* The image is a lane without segments. False if it needs more than `room` bytes, or the lane is damaged. */
static bool copy_lane(const struct ut_ring_view *view, const struct ut_lane *lane, struct ut_lane *image,
                      size_t room)
{
    struct window window = {.copies = (uint8_t *)(image + 1),
                            .payload_size = image->info.object.payload_size};
    const struct ut_slots *slots = &window.slots;
    for (uint64_t tries = 0; tries < TRIES_WHEN_LAPPED; tries++) {
        image->skipped = __atomic_load_n(&lane->skipped, __ATOMIC_RELAXED);
        ut_slots_open(&window.slots, view, lane, &image->info);
        if (slots->reachable < slots->count || (uint64_t)slots->count * slots->size > room - sizeof *image)
            return false;
        window.low = window.high = slots->claimed;
        /* Older records are worth more, but a reader that turns round sooner has more of a lead. */
        const uint64_t before_turning = slots->count >> (tries % 3);
        if (copy_backwards(&window, before_turning) && before_turning == slots->count)
            break;
        const uint64_t promised = MIN(image->info.object.min_records, slots->count - 1);
        copy_forwards(&window, promised);
        copy_backwards(&window, slots->count);
        copy_forwards(&window, promised);
        /* It asks for less as the tries run out, so that it does not end on a bad one. */
        const uint64_t spared = 2 + (tries < TRIES_WHEN_LAPPED / 2 ? 0 : 4 * tries - 2 * TRIES_WHEN_LAPPED);
        if (window.high - window.low >= promised - promised * spared / 64)
            break;
    }
    image->info.slot_count = slots->count;
    image->shape = (struct ut_lane_shape){slots->count, slots->shift};
    image->oldest = window.low;
    image->claimed = window.high;
    return true;
}

/* 0 for an empty lane. */
static uint64_t urgency_of(const struct ut_ring_view *view, const struct ut_lane *lane,
                           const struct ut_lane_info *info)
{
    struct ut_slots slots;
    ut_slots_open(&slots, view, lane, info);
    if (slots.claimed == slots.oldest)
        return 0;
    uint32_t run;
    const struct ut_slot *slot =
        ut_slots_find(&slots, slots.oldest + (slots.claimed - slots.oldest) / 2, &run);
    return slot ? __atomic_load_n(&slot->record.counter, __ATOMIC_RELAXED) | 1 : 0;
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
    return view->geometry.unit_count * (sizeof(struct ut_staged_lane) + sizeof(struct ut_lane *));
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
    stage->images = stage->memory;
    stage->lanes = (struct ut_staged_lane *)(stage->images + view->geometry.unit_count);
    struct ut_lane_info info;
    for (struct ut_extent extent = {0}; ut_ring_view_next_extent(view, &extent);) {
        if (ut_ring_view_lane(view, &extent, &info) != UT_LANE_READ ||
            (info.flags & (UT_LANE_THREAD_EXITED | UT_LANE_OBJECT_DESTROYED)) || !is_wanted(context, &info))
            continue;
        const uint64_t urgency = urgency_of(view, (const struct ut_lane *)extent.bytes, &info);
        if (urgency != 0)
            stage->lanes[stage->lane_count++] =
                (struct ut_staged_lane){.urgency = urgency, .unit = extent.unit};
    }
    sort_by_urgency(stage->lanes, stage->lane_count);

    size_t used = tables_size(view);
    for (struct ut_staged_lane *lane = stage->lanes; lane < stage->lanes + stage->lane_count; lane++) {
        const struct ut_extent extent = ut_ring_view_extent(view, lane->unit);
        if (ut_ring_view_lane(view, &extent, &info) != UT_LANE_READ || !is_wanted(context, &info) ||
            stage->size - used < sizeof(struct ut_lane))
            continue;
        struct ut_lane *image = (struct ut_lane *)((uint8_t *)stage->memory + used);
        image->info = info;
        if (!copy_lane(view, (const struct ut_lane *)extent.bytes, image, stage->size - used) ||
            !ut_ring_view_still_lane(view, &extent, info.id))
            continue;
        stage->images[lane->unit] = image;
        used += sizeof *image + (size_t)image->info.slot_count * info.slot_size;
    }
}
