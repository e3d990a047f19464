#include "decoder/reader/dumps/dump_draft.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/dumps/kept_records.h"

/* A later release may have made the structure longer. */
static bool take_struct(void *to, size_t size, const uint8_t *body, uint32_t body_size)
{
    if (body_size < size)
        return false;
    memcpy(to, body, size);
    return true;
}

static bool take_lane(struct trace *trace, struct dump_draft *draft, const uint8_t *body, uint32_t size,
                      bool with_counts)
{
    struct ut_lane_info info;
    if (!take_struct(&info, sizeof info, body, size) || info.object.payload_size > UT_PAYLOAD_MAX)
        return false;
    struct draft_lane *lane = table_put(&draft->lanes, &info.id, sizeof info.id);
    if (!lane)
        return trace_no_memory(trace);
    if (lane->counted && with_counts)
        trace_report_loss(trace, &draft->dump,
                          "two lanes have the id %" PRIu64 ", so their records hide each other", info.id);
    ut_lane_terminate_strings(&info);
    lane->info = info;
    lane->described = true;
    if (with_counts)
        lane->counted =
            take_struct(&lane->counts, sizeof lane->counts, body + sizeof info, size - (uint32_t)sizeof info);
    return !with_counts || lane->counted;
}

static bool take_anchors(struct trace *trace, struct dump_draft *draft, const uint8_t *body, uint32_t size)
{
    for (uint32_t at = 0; at + sizeof(struct ut_anchor) <= size; at += sizeof(struct ut_anchor)) {
        struct ut_anchor anchor;
        memcpy(&anchor, body + at, sizeof anchor);
        if (!clock_map_add(&draft->clock, &anchor))
            return trace_no_memory(trace);
    }
    return true;
}

static bool take_catalog_entry(struct trace *trace, struct dump_draft *draft,
                               const struct ut_entry_header *header, const uint8_t *body)
{
    struct table *bodies = &trace->index->bodies;
    const uint32_t number = table_add(bodies, body, header->size);
    if (number == TABLE_NONE)
        return trace_no_memory(trace);
    const struct trace_entry entry = {header->id, header->kind, header->size, number,
                                      table_key(bodies, number, NULL)};
    return catalog_add(&draft->entries, &entry) || trace_no_memory(trace);
}

/* False if it is malformed. */
static bool take_entry(struct trace *trace, struct dump_draft *draft, const struct ut_entry_header *header,
                       const uint8_t *body)
{
    switch (header->kind) {
    case UT_ENTRY_PROCESS:
        if (!take_struct(&draft->process, sizeof draft->process, body, header->size))
            return false;
        ut_process_terminate_strings(&draft->process);
        return draft->has_process = true;
    case UT_ENTRY_CAUSE:
        return take_struct(&draft->dump.cause, sizeof draft->dump.cause, body, header->size);
    case UT_ENTRY_STATUS:
        return take_struct(&draft->dump.status, sizeof draft->dump.status, body, header->size);
    case UT_ENTRY_ANCHORS: /* Other ids are devices' clocks. */
        return header->id != 0 || take_anchors(trace, draft, body, header->size);
    case UT_ENTRY_LANE:
    case UT_ENTRY_LANE_END:
        return take_lane(trace, draft, body, header->size, header->kind == UT_ENTRY_LANE_END);
    case UT_ENTRY_END:
        draft->has_end = take_struct(&draft->dump.end, sizeof draft->dump.end, body, header->size);
        return draft->has_end;
    case UT_ENTRY_KEPT:
        return kept_take_entry(trace, draft, body, header->size);
    case UT_ENTRY_CALL_SITE:
    case UT_ENTRY_THREAD:
    case UT_ENTRY_STACK:
    case UT_ENTRY_FRAMES:
    case UT_ENTRY_KIND:
    case UT_ENTRY_SPAN:
    case UT_ENTRY_DEVICE_CLOCK:
    case UT_ENTRY_MEMBERSHIP:
    case UT_ENTRY_LAYOUT ... UT_ENTRY_TRACK:
        return take_catalog_entry(trace, draft, header, body);
    default:
        trace_warn_of_unknown_kind(trace, draft->dump.path, "an entry", header->kind);
        return true;
    }
}

bool draft_take_entries(struct trace *trace, struct dump_draft *draft, const uint8_t *bytes, uint32_t size)
{
    bool well_formed = true;
    for (uint32_t at = 0; at < size && !trace->index->failed;) {
        struct ut_entry_header header;
        if (!take_struct(&header, sizeof header, bytes + at, size - at) ||
            ut_entry_span(header.size) > size - at)
            return false;
        well_formed &= take_entry(trace, draft, &header, bytes + at + sizeof header);
        at += (uint32_t)ut_entry_span(header.size);
    }
    return well_formed || trace->index->failed;
}

static struct trace_process *find_process(struct trace *trace, const struct ut_process *identity)
{
    const uint32_t number = table_add(&trace->index->processes, &identity->ring_id, sizeof identity->ring_id);
    if (number < trace->processes.count)
        return trace->processes.items[number];
    struct trace_process *process = number == TABLE_NONE ? NULL : calloc(1, sizeof *process);
    if (!process || !ARRAY_PUSH(&trace->processes, process)) {
        free(process);
        return NULL;
    }
    process->identity = *identity;
    return process;
}

static bool join_description(struct trace_process *process, struct dump_draft *draft)
{
    catalog_compact(&draft->entries);
    bool joined = ARRAY_RESERVE(&process->entries, draft->entries.count) &&
                  ARRAY_RESERVE(&process->clock.anchors, draft->clock.anchors.count);
    for (size_t i = 0; joined && i < draft->entries.count; i++)
        joined = catalog_add(&process->entries, &draft->entries.items[i]);
    for (size_t i = 0; joined && i < draft->clock.anchors.count; i++)
        joined = clock_map_add(&process->clock, &draft->clock.anchors.items[i]);
    return joined;
}

/* For a lane whose counts were lost: what its blocks tell. */
static struct ut_lane_counts count_chunks(const struct draft_lane *lane)
{
    struct ut_lane_counts counts = {0};
    for (size_t i = 0; i < lane->chunks.count; i++) {
        const struct trace_chunk *chunk = &lane->chunks.items[i];
        counts.kept += chunk->count;
        counts.written = MAX(counts.written, chunk->first_sequence + chunk->count);
    }
    counts.written = MAX(counts.written, counts.kept);
    counts.overwritten = counts.written - counts.kept;
    return counts;
}

static bool join_lane(struct trace *trace, struct trace_dump *dump, const struct draft_lane *drafted)
{
    const struct ut_lane_counts found = count_chunks(drafted);
    const char *object = drafted->info.object.name;
    if (!drafted->described) {
        trace_report_loss(trace, dump, "%" PRIu64 " records are lost with their lane's description",
                          found.kept);
        return true;
    }
    if (drafted->info.object.clock != 0 || drafted->info.object.encoding > UT_ENCODING_TRACK_EVENT) {
        if (found.kept > 0)
            diag_damage(trace->diag,
                        "%s: skipped %" PRIu64
                        " records of '%s', whose clock or encoding needs a newer utrace",
                        dump->path, found.kept, object);
        return true;
    }
    if (drafted->counted && drafted->counts.kept > found.kept)
        trace_report_loss(trace, dump, "%" PRIu64 " records of '%s' (thread %" PRIu32 ") are lost",
                          drafted->counts.kept - found.kept, object, drafted->info.tid);
    struct trace_lane *lane = trace_find_lane(trace, dump->process, &drafted->info);
    if (!lane || !ARRAY_RESERVE(&lane->chunks, lane->chunks.count + drafted->chunks.count))
        return false;
    for (size_t i = 0; i < drafted->chunks.count; i++)
        lane->chunks.items[lane->chunks.count++] = drafted->chunks.items[i];
    return ARRAY_PUSH(&dump->lanes, (struct trace_dump_lane){lane, drafted->info,
                                                             drafted->counted ? drafted->counts : found});
}

/*
 * Of two copies of one dump the list keeps the first, unless that one is damaged. `dump` is left with
 * whatever is not kept.
 */
static bool list_dump(struct trace *trace, struct trace_dump *dump)
{
    const uint64_t key[] = {dump->process->identity.ring_id, dump->id};
    const uint32_t number = table_add(&trace->index->dumps, key, sizeof key);
    const bool is_new = number >= trace->dumps.count;
    struct trace_dump *listed = is_new ? calloc(1, sizeof *listed) : trace->dumps.items[number];
    if (is_new && (number == TABLE_NONE || !listed || !ARRAY_PUSH(&trace->dumps, listed))) {
        free(listed);
        return false;
    }
    if (is_new || (listed->damaged && !dump->damaged)) {
        const struct trace_dump replaced = *listed;
        *listed = *dump;
        *dump = replaced;
    }
    return !is_new || ARRAY_PUSH(&listed->process->dumps, listed);
}

static void join(struct trace *trace, struct dump_draft *draft)
{
    struct trace_dump *dump = &draft->dump;
    clock_map_compact(&draft->clock);
    if (!draft->has_process || draft->clock.anchors.count == 0) {
        trace_report_loss(trace, dump, "offset %" PRIu64 ": a dump is lost, since its identity or clock is",
                          dump->start_offset);
        return;
    }
    if (dump->end.damaged_extents > 0)
        trace_report_loss(trace, dump, "%" PRIu32 " %s cut off or damaged", dump->end.damaged_extents,
                          dump->end.damaged_extents == 1 ? "part of the ring file was"
                                                         : "parts of the ring file were");
    if (dump->end.lost_extents > 0)
        trace_report_loss(trace, dump,
                          "the ring folder was full, so %" PRIu32
                          " lanes or parts of the catalog were in memory that only the live process has",
                          dump->end.lost_extents);
    dump->process = find_process(trace, &draft->process);
    bool joined = dump->process && join_description(dump->process, draft) &&
                  ARRAY_RESERVE(&dump->lanes, table_count(&draft->lanes));
    for (uint32_t i = 0; joined && i < table_count(&draft->lanes); i++)
        joined = join_lane(trace, dump, table_value(&draft->lanes, i));
    if (!joined || !kept_join(trace, draft) || !list_dump(trace, dump))
        trace_no_memory(trace);
}

void draft_finish(struct trace *trace, struct dump_draft *draft)
{
    if (!draft->has_end)
        trace_report_loss(trace, &draft->dump,
                          "offset %" PRIu64 ": the dump is cut off; whatever followed is lost",
                          draft->dump.end_offset);
    draft->dump.cause.name[UT_NAME_SIZE - 1] = '\0';
    draft->dump.cause.taken_ns = clock_clamp(draft->dump.cause.taken_ns);
    if (!trace->index->failed)
        join(trace, draft);
    for (uint32_t i = 0; i < table_count(&draft->lanes); i++)
        free(((struct draft_lane *)table_value(&draft->lanes, i))->chunks.items);
    table_release(&draft->lanes);
    free(draft->dump.lanes.items);
    free(draft->clock.anchors.items);
    free(draft->entries.items);
    free(draft->kept.items);
}
