#include "runtime/snapshot/snapshot.h"

#include "runtime/snapshot/kept_copy.h"

struct scratch {
    struct ut_process process;
    struct ut_anchor anchors[UT_ANCHOR_SLOTS];
    uint64_t live[UT_LIVE_SCRATCH_SIZE / sizeof(uint64_t)];
    struct ut_dump_writer writer;
    struct ut_batch batch;
};

size_t ut_snapshot_scratch_size(void)
{
    return sizeof(struct scratch);
}

static uint32_t copy_anchors(const struct ut_ring_header *header, struct ut_anchor *anchors)
{
    uint32_t count = 0;
    for (const struct ut_anchor *anchor = header->anchors; anchor < header->anchors + UT_ANCHOR_SLOTS;
         anchor++) {
        /* Pairs with the last store of store_anchor (clock.c): the readings are whole. */
        const uint64_t number = __atomic_load_n(&anchor->number, __ATOMIC_ACQUIRE);
        anchors[count] = *anchor;
        /* Pairs with the fence in store_anchor: newer readings come with another number. */
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        count += number != 0 && number == __atomic_load_n(&anchor->number, __ATOMIC_RELAXED);
    }
    return count;
}

/* Returns the number of malformed catalog extents. */
static uint32_t write_description(const struct ut_ring_view *view, const struct ut_snapshot_request *request)
{
    struct scratch *scratch = request->scratch;
    struct ut_dump_writer *writer = &scratch->writer;
    const struct ut_ring_header *header = ut_ring_view_header(view);
    ut_dump_writer_entry(writer, UT_ENTRY_PROCESS, 0, &scratch->process, sizeof scratch->process);
    ut_dump_writer_entry(writer, UT_ENTRY_CAUSE, 0, &request->cause, sizeof request->cause);
    ut_dump_writer_entry(writer, UT_ENTRY_STATUS, 0, &header->status, sizeof header->status);
    const uint32_t anchor_count = copy_anchors(header, scratch->anchors);
    ut_dump_writer_entry(writer, UT_ENTRY_ANCHORS, 0, scratch->anchors,
                         anchor_count * (uint32_t)sizeof(struct ut_anchor));
    struct ut_catalog_walk walk = {0};
    while (ut_ring_view_next_entry(view, &walk))
        ut_dump_writer_entry(writer, walk.entry.kind, walk.entry.id, walk.body, walk.entry.size);
    return walk.malformed;
}

static bool is_worth_staging(void *context, const struct ut_lane_info *lane)
{
    const struct ut_snapshot_request *request = context;
    uint64_t first_sequence = 0;
    /* The thread that takes the dump is not writing. */
    return (lane->tid == 0 || lane->tid != request->cause.tid) &&
           (!request->select || request->select(request->select_context, lane, &first_sequence)) &&
           first_sequence == 0;
}

static void refresh_name(const struct ut_snapshot_request *request, struct ut_lane_info *lane)
{
    const struct scratch *scratch = request->scratch;
    if (request->live && !(lane->flags & (UT_LANE_SHARED | UT_LANE_THREAD_EXITED | UT_LANE_OBJECT_DESTROYED)))
        request->live->name_thread(request->live_pid, &scratch->process, lane->tid, lane->thread_name);
}

/* Returns the id of the lane that was staged from that unit, or 0. */
static uint64_t write_staged_lane(const struct ut_snapshot_request *request, uint32_t unit)
{
    struct scratch *scratch = request->scratch;
    struct ut_lane *image = request->stage.images ? request->stage.images[unit] : NULL;
    if (!image)
        return 0;
    request->stage.images[unit] = NULL;
    refresh_name(request, &image->info);
    ut_lane_copy_image(image, &scratch->batch, &scratch->writer);
    return image->info.id;
}

static void write_lanes(const struct ut_ring_view *view, struct ut_snapshot_request *request)
{
    struct scratch *scratch = request->scratch;
    struct ut_extent extent = {0};
    while (!scratch->writer.failed && ut_ring_view_next_extent(view, &extent)) {
        struct ut_lane_info info;
        const enum ut_lane_reading reading = ut_ring_view_lane(view, &extent, &info);
        request->end.damaged_extents += extent.reach == UT_EXTENT_DAMAGED || reading == UT_LANE_MALFORMED;
        request->end.lost_extents += extent.reach == UT_EXTENT_LOST;
        const uint64_t staged_id = write_staged_lane(request, extent.unit);
        uint64_t first_sequence = 0;
        if (reading != UT_LANE_READ || info.id == staged_id ||
            (request->select && !request->select(request->select_context, &info, &first_sequence)))
            continue;
        refresh_name(request, &info);
        ut_lane_copy(view, &extent, &info, first_sequence, &scratch->batch, &scratch->writer);
    }
}

bool ut_snapshot(const struct ut_ring_view *view, struct ut_snapshot_request *request)
{
    struct scratch *scratch = request->scratch;
    struct ut_dump_writer *writer = &scratch->writer;
    if (!request->write_lanes)
        ut_stage_fill(&request->stage, view, is_worth_staging, request);
    request->end = (struct ut_dump_end){.damaged_extents = !ut_ring_view_process(view, &scratch->process)};
    ut_dump_writer_start(writer, request->dump_id, request->sink, request->sink_context);
    write_description(view, request);
    if (request->live)
        request->live->add_modules(request->live_pid, view, writer, scratch->live);
    ut_dump_writer_end_block(writer);

    if (request->write_lanes)
        request->write_lanes(request->write_lanes_context, &scratch->batch, writer, &request->end);
    else
        write_lanes(view, request);
    /* Those whose memory has changed hands meanwhile. */
    for (uint32_t i = 0; i < request->stage.lane_count; i++)
        write_staged_lane(request, request->stage.lanes[i].unit);
    request->end.damaged_extents += ut_kept_copy(view, request, &scratch->batch, writer);
    if (request->add_entries)
        request->add_entries(request->add_entries_context, request, writer);

    /* Again: for what the records just copied refer to, and so that no one block is needed to read them. */
    ut_dump_writer_end_block(writer);
    request->end.damaged_extents += write_description(view, request);
    ut_dump_writer_entry(writer, UT_ENTRY_END, 0, &request->end, sizeof request->end);
    return ut_dump_writer_finish(writer);
}
