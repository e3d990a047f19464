#include "runtime/snapshot/kept_copy.h"

enum {
    ENTRY_SIZE = 32 * 1024, /* Give or take a record. */
};

/* Lies in the batch's bytes, which the lanes are done with. */
struct __attribute__((packed, may_alias)) scratch {
    struct __attribute__((packed)) {
        uint64_t handle;
        uint32_t payload_size;
    } objects[UT_GATES_MAX];
    uint8_t entry[ENTRY_SIZE + sizeof(uint32_t) + sizeof(struct ut_kept_record) + UT_PAYLOAD_MAX];
};
_Static_assert(sizeof(struct scratch) <= UT_BATCH_SIZE, "it fits");

static void list_objects(const struct ut_ring_view *view, const struct ut_snapshot_request *request,
                         struct scratch *scratch)
{
    memset(scratch->objects, 0, sizeof scratch->objects);
    struct ut_lane_info info;
    for (struct ut_extent extent = {0}; ut_ring_view_next_extent(view, &extent);) {
        uint64_t first_sequence = 0;
        if (ut_ring_view_lane(view, &extent, &info) != UT_LANE_READ || !(info.flags & UT_LANE_SHARED) ||
            (request->select && !request->select(request->select_context, &info, &first_sequence)) ||
            first_sequence != 0)
            continue;
        /* A destroyed object has kept records only during its own last dump, and may have a successor. */
        const size_t index = info.object.handle % UT_GATES_MAX;
        if (scratch->objects[index].handle < info.object.handle) {
            scratch->objects[index].handle = info.object.handle;
            scratch->objects[index].payload_size = info.object.payload_size;
        }
    }
}

/* Returns how many bytes it has written; none if the cell is free, is not wanted, or has changed. */
static uint32_t copy_cell(const struct ut_kept_cell *cell, uint32_t cell_size, const struct scratch *scratch,
                          uint8_t *to)
{
    /* Pairs with the store in ut_kept_add (kept.c): the record is whole. */
    const uint64_t state = __atomic_load_n(&cell->state, __ATOMIC_ACQUIRE);
    const struct ut_kept_record kept = cell->kept;
    const size_t index = kept.handle % UT_GATES_MAX;
    const uint32_t size = ut_payload_bytes(kept.record.length, scratch->objects[index].payload_size);
    if (state % 2 == 0 || kept.handle == 0 || scratch->objects[index].handle != kept.handle ||
        size > cell_size - sizeof *cell)
        return 0;
    memcpy(mempcpy(mempcpy(to, &size, sizeof size), &kept, sizeof kept), cell->payload, size);
    /* Pairs with the fences in kept.c: any newer byte comes with a newer state. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return __atomic_load_n(&cell->state, __ATOMIC_RELAXED) == state
               ? (uint32_t)(sizeof size + sizeof kept) + size
               : 0;
}

uint32_t ut_kept_copy(const struct ut_ring_view *view, const struct ut_snapshot_request *request,
                      struct ut_batch *batch, struct ut_dump_writer *writer)
{
    struct scratch *scratch = (struct scratch *)batch->bytes;
    uint32_t used = 0, malformed = 0;
    bool has_objects = false;
    for (struct ut_extent extent = {0}; !writer->failed && ut_ring_view_next_extent(view, &extent);) {
        if (extent.reach != UT_EXTENT_READABLE || ut_extent_state(extent.word) != UT_EXTENT_KEPT)
            continue;
        if (!has_objects)
            list_objects(view, request, scratch);
        has_objects = true;
        struct ut_cell_walk walk = ut_ring_view_cells(&extent);
        malformed += walk.count == 0;
        for (; walk.count > 0; walk.count--, walk.next += walk.size) {
            used +=
                copy_cell((const struct ut_kept_cell *)walk.next, walk.size, scratch, scratch->entry + used);
            if (used >= ENTRY_SIZE) {
                ut_dump_writer_entry(writer, UT_ENTRY_KEPT, 0, scratch->entry, used);
                used = 0;
            }
        }
    }
    if (used > 0)
        ut_dump_writer_entry(writer, UT_ENTRY_KEPT, 0, scratch->entry, used);
    return malformed;
}
