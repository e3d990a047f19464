#include "decoder/reader/dumps/dump_join.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/reader/dumps/kept_records.h"

static struct trace_process *find_process(struct trace *trace, const struct ut_process *identity)
{
    struct trace_process **known =
        table_put(&trace->index->processes, &identity->ring_id, sizeof identity->ring_id);
    if (!known || *known)
        return known ? *known : NULL;
    struct trace_process *process = calloc(1, sizeof *process);
    if (!process || !ARRAY_PUSH(&trace->processes, process)) {
        free(process);
        return NULL;
    }
    process->identity = *identity;
    return *known = process;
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

static struct trace_lane *find_lane(struct trace *trace, struct trace_process *process,
                                    const struct ut_lane_info *info)
{
    const uint64_t key[] = {process->identity.ring_id, info->id, info->object.payload_size};
    struct trace_lane **known = table_put(&trace->index->lanes, key, sizeof key);
    if (!known || *known)
        return known ? *known : NULL;
    struct trace_lane *lane = calloc(1, sizeof *lane);
    if (!lane || !ARRAY_PUSH(&process->lanes, lane)) {
        free(lane);
        return NULL;
    }
    lane->process = process;
    lane->info = *info;
    return *known = lane;
}

/* For a lane whose counts were lost: what its blocks tell. */
static struct ut_lane_counts count_chunks(const struct draft_lane *lane)
{
    struct ut_lane_counts counts = {0};
    for (size_t i = 0; i < lane->chunks.count; i++) {
        const uint64_t end = lane->chunks.items[i].first_sequence + lane->chunks.items[i].count;
        counts.kept += lane->chunks.items[i].count;
        counts.written = end > counts.written ? end : counts.written;
    }
    counts.written = counts.written > counts.kept ? counts.written : counts.kept;
    counts.overwritten = counts.written - counts.kept;
    return counts;
}

static bool join_lane(struct trace *trace, struct trace_dump *dump, const struct draft_lane *drafted)
{
    const struct ut_lane_counts found = count_chunks(drafted);
    const char *object = drafted->info.object.name;
    if (!drafted->described) {
        dump->damaged = true;
        diag_damage(trace->diag, "%s: %" PRIu64 " records are lost with their lane's description", dump->path,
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
    if (drafted->counted && drafted->counts.kept > found.kept) {
        dump->damaged = true;
        diag_damage(trace->diag, "%s: %" PRIu64 " records of '%s' (thread %" PRIu32 ") are lost", dump->path,
                    drafted->counts.kept - found.kept, object, drafted->info.tid);
    }
    struct trace_lane *lane = find_lane(trace, dump->process, &drafted->info);
    if (!lane || !ARRAY_RESERVE(&lane->chunks, lane->chunks.count + drafted->chunks.count))
        return false;
    for (size_t i = 0; i < drafted->chunks.count; i++)
        lane->chunks.items[lane->chunks.count++] = drafted->chunks.items[i];
    return ARRAY_PUSH(&dump->lanes, (struct trace_dump_lane){lane, drafted->info,
                                                             drafted->counted ? drafted->counts : found});
}

/* Takes over dump->lanes. Of two copies of one dump the list keeps the first, unless that one is damaged. */
static bool list_dump(struct trace *trace, struct trace_dump *dump)
{
    const uint64_t key[] = {dump->process->identity.ring_id, dump->id};
    struct trace_dump **known = table_put(&trace->index->dumps, key, sizeof key);
    if (known && !*known) {
        struct trace_dump *listed = calloc(1, sizeof *listed);
        if (!listed || !ARRAY_PUSH(&trace->dumps, listed)) {
            free(listed);
            listed = NULL;
        } else {
            *listed = *dump;
            *known = listed;
            return ARRAY_PUSH(&dump->process->dumps, listed);
        }
    }
    if (known && *known && (*known)->damaged && !dump->damaged) {
        free((*known)->lanes.items);
        **known = *dump;
        return true;
    }
    free(dump->lanes.items);
    return known && *known;
}

static void report_ring_losses(struct trace *trace, struct trace_dump *dump)
{
    if (dump->end.damaged_extents > 0)
        diag_damage(
            trace->diag, "%s: %" PRIu32 " %s cut off or damaged", dump->path, dump->end.damaged_extents,
            dump->end.damaged_extents == 1 ? "part of the ring file was" : "parts of the ring file were");
    if (dump->end.lost_extents > 0)
        diag_damage(trace->diag,
                    "%s: the ring folder was full, so %" PRIu32
                    " lanes or parts of the catalog were in memory that only the live process has",
                    dump->path, dump->end.lost_extents);
    dump->damaged |= dump->end.damaged_extents > 0 || dump->end.lost_extents > 0;
}

void dump_join(struct trace *trace, struct dump_draft *draft)
{
    struct trace_dump dump = draft->dump;
    clock_map_compact(&draft->clock);
    if (!draft->has_process || draft->clock.anchors.count == 0) {
        diag_damage(trace->diag, "%s: offset %" PRIu64 ": a dump is lost, since its identity or clock is",
                    dump.path, dump.start_offset);
        return;
    }
    report_ring_losses(trace, &dump);
    dump.process = find_process(trace, &draft->process);
    bool joined = dump.process && join_description(dump.process, draft) &&
                  ARRAY_RESERVE(&dump.lanes, table_count(&draft->lanes));
    for (uint32_t i = 0; joined && i < table_count(&draft->lanes); i++)
        joined = join_lane(trace, &dump, table_value(&draft->lanes, i));
    joined = joined && kept_join(trace, &dump, draft, find_lane);
    if (!joined)
        free(dump.lanes.items);
    if (!joined || !list_dump(trace, &dump))
        trace_no_memory(trace);
}
