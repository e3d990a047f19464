#include "runtime/snapshot/ring_view.h"

#include <string.h>

#include "schema/checksum.h"

static bool is_power_of_two(uint32_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

static bool table_fits(uint32_t offset, uint64_t size, uint64_t end)
{
    return offset >= sizeof(struct ut_ring_header) && offset % 8 == 0 && offset + size <= end;
}

const char *ut_ring_view_init(struct ut_ring_view *view, const void *base, size_t size, bool with_volatile)
{
    const struct ut_ring_header *header = base;
    static const char cut_off[] = "the ring file is cut off within its header";
    if (size < UT_MAGIC_SIZE || memcmp(header->magic, UT_RING_MAGIC, UT_MAGIC_SIZE) != 0)
        return "not a ring file";
    if (size < offsetof(struct ut_ring_header, checksum))
        return cut_off;
    /* Pairs with the store of the magic in ring.c: the header is complete. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    *view = (struct ut_ring_view){base, size, with_volatile, header->geometry, NULL};
    const struct ut_ring_geometry *geometry = &view->geometry;
    if (geometry->version > UT_RING_VERSION)
        return "a ring file of a newer format version than 2; a newer utrace reads it";
    const uint64_t tables_end = (uint64_t)geometry->first_unit * geometry->unit_size;
    if (geometry->version == 0 || !is_power_of_two(geometry->unit_size) ||
        geometry->unit_size < UT_UNIT_SIZE_MIN || geometry->unit_count > UT_UNITS_MAX ||
        geometry->first_unit > geometry->unit_count || !is_power_of_two(geometry->gate_count) ||
        !table_fits(geometry->extents_offset, geometry->unit_count * sizeof(uint32_t), tables_end) ||
        !table_fits(geometry->gates_offset, geometry->gate_count * sizeof(uint64_t), tables_end) ||
        !table_fits(geometry->flags_offset, UT_CATEGORY_FLAGS, tables_end))
        return "the ring file's header is damaged";
    return tables_end <= size ? NULL : cut_off;
}

bool ut_ring_view_process(const struct ut_ring_view *view, struct ut_process *process)
{
    *process = ut_ring_view_header(view)->process;
    const bool intact = ut_checksum(process, sizeof *process) == ut_ring_view_header(view)->checksum;
    ut_process_terminate_strings(process);
    return intact;
}

static uint32_t load_extent_word(const struct ut_ring_view *view, uint32_t unit)
{
    const uint32_t *words = (const uint32_t *)(view->base + view->geometry.extents_offset);
    /* Pairs with ut_extent_publish: the extent's first bytes are written. */
    return __atomic_load_n(&words[unit], __ATOMIC_ACQUIRE);
}

static bool holds_volatile(const struct ut_ring_view *view, uint32_t unit, uint32_t units)
{
    return view->with_volatile || (view->spilled_units && !memchr(view->spilled_units + unit, false, units));
}

static enum ut_extent_reach reach_of(const struct ut_ring_view *view, uint32_t unit, uint32_t word)
{
    const uint64_t end_unit = (uint64_t)unit + ut_extent_units(word);
    if (ut_extent_state(word) == UT_EXTENT_NONE || ut_extent_state(word) > UT_EXTENT_KEPT ||
        end_unit == unit || end_unit > view->geometry.unit_count)
        return UT_EXTENT_DAMAGED;
    if ((word & UT_EXTENT_VOLATILE) && !holds_volatile(view, unit, ut_extent_units(word)))
        return UT_EXTENT_LOST;
    return end_unit * view->geometry.unit_size <= view->size ? UT_EXTENT_READABLE : UT_EXTENT_DAMAGED;
}

static struct ut_extent describe_extent(const struct ut_ring_view *view, uint32_t unit, uint32_t word)
{
    struct ut_extent extent = {.unit = unit, .word = word, .reach = reach_of(view, unit, word)};
    if (extent.reach == UT_EXTENT_READABLE) {
        extent.bytes = view->base + (size_t)unit * view->geometry.unit_size;
        extent.size = (size_t)ut_extent_units(word) * view->geometry.unit_size;
    }
    return extent;
}

struct ut_extent ut_ring_view_extent(const struct ut_ring_view *view, uint32_t unit)
{
    return describe_extent(view, unit, load_extent_word(view, unit));
}

bool ut_ring_view_next_extent(const struct ut_ring_view *view, struct ut_extent *extent)
{
    uint32_t unit = view->geometry.first_unit;
    if (extent->unit != 0)
        unit = extent->unit + (extent->reach == UT_EXTENT_DAMAGED ? 1 : ut_extent_units(extent->word));
    for (; unit < view->geometry.unit_count; unit++) {
        const uint32_t word = load_extent_word(view, unit);
        if (word == 0 || ut_extent_state(word) == UT_EXTENT_FREE ||
            ut_extent_state(word) == UT_EXTENT_CLAIMED)
            continue;
        *extent = describe_extent(view, unit, word);
        return true;
    }
    return false;
}

bool ut_ring_view_still_lane(const struct ut_ring_view *view, const struct ut_extent *extent,
                             uint64_t lane_id)
{
    /* Pairs with the fence in take_run (extents.c): whoever read a new owner's bytes also sees the claim.
     */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    const uint32_t word = load_extent_word(view, extent->unit);
    const struct ut_lane *lane = (const struct ut_lane *)extent->bytes;
    return ut_extent_is_lane(word) && (word ^ extent->word) <= UT_EXTENT_STATE_MASK &&
           __atomic_load_n(&lane->info.id, __ATOMIC_RELAXED) == lane_id;
}

static uint32_t implied_flags(const struct ut_ring_view *view, const struct ut_extent *extent,
                              uint64_t handle)
{
    const uint64_t gate = __atomic_load_n(ut_ring_view_gate(view, handle), __ATOMIC_RELAXED);
    uint32_t flags = 0;
    if ((gate & ~UT_GATE_OFF) != handle)
        flags |= UT_LANE_OBJECT_DESTROYED;
    else if (gate & UT_GATE_OFF)
        flags |= UT_LANE_SWITCHED_OFF;
    if ((extent->word & UT_EXTENT_VOLATILE) || ut_ring_view_header(view)->process.backing != UT_BACKING_FILE)
        flags |= UT_LANE_VOLATILE;
    return flags;
}

bool ut_lane_fits(const struct ut_lane_info *info, uint64_t size)
{
    return info->id != 0 && info->object.payload_size <= UT_PAYLOAD_MAX && info->slot_count != 0 &&
           info->slot_size % 8 == 0 &&
           info->slot_size >= sizeof(struct ut_slot) + info->object.payload_size &&
           sizeof(struct ut_lane) + (uint64_t)info->slot_count * info->slot_size <= size;
}

enum ut_lane_reading ut_ring_view_lane(const struct ut_ring_view *view, const struct ut_extent *extent,
                                       struct ut_lane_info *info)
{
    if (extent->reach != UT_EXTENT_READABLE || !ut_extent_is_lane(extent->word))
        return UT_LANE_GONE;
    const struct ut_lane *lane = (const struct ut_lane *)extent->bytes;
    const uint64_t id = __atomic_load_n(&lane->info.id, __ATOMIC_RELAXED);
    /* Checked before the copy too, or the id could be that of a lane still being filled. */
    if (!ut_ring_view_still_lane(view, extent, id))
        return UT_LANE_GONE;
    *info = lane->info;
    if (!ut_ring_view_still_lane(view, extent, id))
        return UT_LANE_GONE;
    ut_lane_terminate_strings(info);
    info->flags |= implied_flags(view, extent, info->object.handle);
    return ut_lane_fits(info, extent->size) ? UT_LANE_READ : UT_LANE_MALFORMED;
}

struct ut_cell_walk ut_ring_view_cells(const struct ut_extent *extent)
{
    if (extent->reach != UT_EXTENT_READABLE || ut_extent_state(extent->word) != UT_EXTENT_KEPT)
        return (struct ut_cell_walk){0};
    const struct ut_kept_chunk *chunk = (const struct ut_kept_chunk *)extent->bytes;
    const uint32_t size = __atomic_load_n(&chunk->cell_size, __ATOMIC_RELAXED);
    if (size < sizeof(struct ut_kept_cell) || size % 8 != 0)
        return (struct ut_cell_walk){0};
    return (struct ut_cell_walk){(const uint8_t *)(chunk + 1), size,
                                 (uint32_t)((extent->size - sizeof *chunk) / size)};
}

static bool enter_next_chunk(const struct ut_ring_view *view, struct ut_catalog_walk *walk)
{
    while (ut_ring_view_next_extent(view, &walk->extent)) {
        if (walk->extent.reach != UT_EXTENT_READABLE ||
            ut_extent_state(walk->extent.word) != UT_EXTENT_CATALOG)
            continue;
        const struct ut_catalog_chunk *chunk = (const struct ut_catalog_chunk *)walk->extent.bytes;
        /* Pairs with the store in catalog.c: the entries up to `used` are whole. */
        walk->used = __atomic_load_n(&chunk->used, __ATOMIC_ACQUIRE);
        walk->next = 0;
        if (walk->used <= walk->extent.size - sizeof *chunk)
            return true;
        walk->used = 0;
        walk->malformed++;
    }
    return false;
}

bool ut_ring_view_next_entry(const struct ut_ring_view *view, struct ut_catalog_walk *walk)
{
    for (;;) {
        while (walk->next == walk->used) {
            if (!enter_next_chunk(view, walk)) {
                walk->next = walk->used;
                return false;
            }
        }
        const uint8_t *start = walk->extent.bytes + sizeof(struct ut_catalog_chunk) + walk->next;
        const size_t left = walk->used - walk->next;
        if (left >= sizeof walk->entry) {
            memcpy(&walk->entry, start, sizeof walk->entry);
            if (walk->entry.kind >= UT_ENTRY_LAYOUT && walk->entry.size <= UT_ENTRY_MAX &&
                ut_entry_span(walk->entry.size) <= left) {
                walk->body = start + sizeof walk->entry;
                walk->next += ut_entry_span(walk->entry.size);
                return true;
            }
        }
        walk->next = walk->used;
        walk->malformed++;
    }
}
