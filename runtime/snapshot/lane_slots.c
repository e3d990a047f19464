#include "runtime/snapshot/lane_slots.h"

#include <sys/param.h>

static uint32_t slots_that_fit(const struct ut_slots *slots, const uint8_t *bytes, uint32_t count)
{
    return (uint32_t)MIN(count, (size_t)(slots->view->base + slots->view->size - bytes) / slots->size);
}

/* A segment vouches for itself, so that a damaged extent table does not cost it. */
static bool read_segment(const struct ut_slots *slots, uint32_t unit, struct ut_slot_piece *piece)
{
    const struct ut_ring_view *view = slots->view;
    const uint64_t unit_size = view->geometry.unit_size;
    if (unit == 0 || unit >= view->geometry.unit_count ||
        unit * unit_size + sizeof(struct ut_segment) > view->size ||
        ut_ring_view_extent(view, unit).reach == UT_EXTENT_LOST)
        return false;
    const struct ut_segment *place = (const struct ut_segment *)(view->base + unit * unit_size);
    const struct ut_segment segment = *place;
    const uint8_t *bytes = (const uint8_t *)(place + 1);
    *piece =
        (struct ut_slot_piece){bytes, segment.first_slot, slots_that_fit(slots, bytes, segment.slot_count),
                               unit,  segment.previous,   segment.next};
    return segment.lane_id == slots->lane_id &&
           segment.lane_unit * unit_size == (uint64_t)((const uint8_t *)slots->lane - view->base) &&
           piece->count != 0 && (uint64_t)piece->first + piece->count <= UINT32_MAX;
}

/* Each step moves towards the index, so no circle of segments can hold it up. */
static bool go_to(struct ut_slots *slots, uint32_t index)
{
    struct ut_slot_piece *piece = &slots->piece, neighbour;
    while (index < piece->first) {
        const bool goes_back = index >= slots->head.count &&
                               read_segment(slots, piece->previous, &neighbour) &&
                               neighbour.first + neighbour.count == piece->first;
        *piece = goes_back ? neighbour : slots->head;
    }
    while (index - piece->first >= piece->count) {
        if (!read_segment(slots, piece->next, &neighbour) || neighbour.first != piece->first + piece->count ||
            neighbour.previous != piece->unit)
            return false;
        *piece = neighbour;
    }
    return true;
}

void ut_slots_open(struct ut_slots *slots, const struct ut_ring_view *view, const struct ut_lane *lane,
                   const struct ut_lane_info *info)
{
    /* Acquire, so that the shape is no older than the claims. Pairs with the fence in add_segment
     * (lane_memory.c). */
    const uint64_t claimed = __atomic_load_n(&lane->claimed, __ATOMIC_ACQUIRE);
    struct ut_lane_shape shape;
    /* Pairs with set_shape (lane_memory.c): the segments are linked, and `oldest` suits the shape. */
    __atomic_load(&lane->shape, &shape, __ATOMIC_ACQUIRE);
    const uint32_t head_count = __atomic_load_n(&lane->info.slot_count, __ATOMIC_RELAXED);
    const uint32_t count = MAX(MAX(shape.slot_count, head_count), 1);
    const uint64_t oldest = MIN(__atomic_load_n(&lane->oldest, __ATOMIC_RELAXED), claimed);
    *slots = (struct ut_slots){.oldest = claimed - MIN(claimed - oldest, count),
                               .claimed = claimed,
                               .count = count,
                               .size = info->slot_size,
                               .shift = shape.shift,
                               .view = view,
                               .lane = lane,
                               .lane_id = info->id};
    const uint8_t *bytes = (const uint8_t *)(lane + 1);
    slots->piece = slots->head =
        (struct ut_slot_piece){.bytes = bytes,
                               .count = slots_that_fit(slots, bytes, head_count),
                               .next = __atomic_load_n(&lane->first_segment, __ATOMIC_RELAXED)};
    slots->reachable = go_to(slots, count - 1) ? count : slots->piece.first + slots->piece.count;
}

const struct ut_slot *ut_slots_at(struct ut_slots *slots, uint32_t index, uint32_t *run)
{
    const struct ut_slot_piece *piece = &slots->piece;
    *run = slots->count - index;
    if (index >= slots->reachable || !go_to(slots, index))
        return NULL;
    *run = MIN(*run, piece->first + piece->count - index);
    return (const struct ut_slot *)(piece->bytes + (size_t)(index - piece->first) * slots->size);
}
