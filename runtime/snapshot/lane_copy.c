/*
 * Slots are read from the newest to the oldest. A writer can lap a default lane in ten microseconds, so a
 * reader that began with the oldest would be overtaken at once; this way it keeps all that it reaches before
 * they meet.
 */
#include "runtime/snapshot/lane_copy.h"

#include <string.h>
#include <sys/param.h>

#include "runtime/snapshot/lane_slots.h"

enum {
    /* Small, since the decoder holds a block of every lane while it merges. */
    RUN_SIZE_MAX = 32 * 1024,
    TRIES_WHEN_LAPPED = 16,
};

struct scan {
    struct ut_slots slots;
    const struct ut_lane_info *info;
    uint64_t next; /* One past the next sequence number to read. */
    uint64_t stop;
    bool lapped;
    bool has_skips;
    struct ut_lane_counts counts;
};

static void start_scan(struct scan *scan, const struct ut_ring_view *view, const struct ut_lane *lane,
                       const struct ut_lane_info *info, uint64_t first_sequence)
{
    const uint64_t skipped = __atomic_load_n(&lane->skipped, __ATOMIC_RELAXED);
    *scan = (struct scan){.info = info, .has_skips = skipped != 0};
    ut_slots_open(&scan->slots, view, lane, info);
    scan->next = scan->slots.claimed;
    scan->stop = scan->slots.oldest > first_sequence ? scan->slots.oldest : first_sequence;
    scan->counts.written = scan->next > skipped ? scan->next - skipped : 0;
}

/* Copies the record so that it ends at `end`. Returns its size, or 0 if the slot has changed. */
static uint32_t copy_slot(const struct ut_slot *slot, uint64_t state, uint32_t payload_size, uint8_t *end)
{
    const struct ut_record_header record = slot->record;
    const uint32_t bytes = ut_payload_bytes(record.length, payload_size);
    memcpy(end - bytes, slot->payload, bytes);
    memcpy(end - bytes - sizeof record, &record, sizeof record);
    /* Pairs with the writer's fence after it marks the slot busy: any newer byte comes with a newer state. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return __atomic_load_n(&slot->state, __ATOMIC_RELAXED) == state ? (uint32_t)sizeof record + bytes : 0;
}

static void add_to_run(struct ut_batch *batch, uint64_t sequence, uint32_t offset, uint32_t size)
{
    struct ut_run *run = &batch->runs[batch->run_count ? batch->run_count - 1 : 0];
    if (batch->run_count == 0 || run->first_sequence != sequence + 1 || run->size + size > RUN_SIZE_MAX) {
        run = &batch->runs[batch->run_count++];
        *run = (struct ut_run){0};
    }
    *run = (struct ut_run){sequence, run->count + 1, offset, run->size + size};
}

static void fill_batch(struct scan *scan, struct ut_batch *batch)
{
    const uint32_t payload_size = scan->info->object.payload_size;
    uint32_t room = sizeof batch->bytes;
    uint32_t index = ut_slots_index(&scan->slots, scan->next);
    batch->run_count = 0;
    while (scan->next > scan->stop && room >= sizeof(struct ut_record_header) + payload_size &&
           batch->run_count < UT_BATCH_RUNS) {
        const uint64_t sequence = --scan->next;
        index = (index ? index : scan->slots.count) - 1;
        const struct ut_slot *slot = ut_slots_step(&scan->slots, index);
        if (!slot) { /* So are all down to the last that can be reached. */
            scan->next -= MIN(index - MIN(index, scan->slots.reachable), scan->next - scan->stop);
            index = ut_slots_index(&scan->slots, scan->next);
            continue;
        }
        /* Pairs with the writer's store of ut_slot_done: the record is whole. */
        const uint64_t state = __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE);
        if (state < ut_slot_done(sequence)) {
            /* An older state is a record whose writer has not yet marked it, unless its number was skipped.
             */
            scan->counts.torn += state == ut_slot_busy(sequence) || !scan->has_skips;
            continue;
        }
        const uint32_t size =
            state == ut_slot_done(sequence) ? copy_slot(slot, state, payload_size, batch->bytes + room) : 0;
        if (size == 0) {
            scan->lapped = true;
            scan->next = scan->stop;
            break;
        }
        room -= size;
        add_to_run(batch, sequence, room, size);
        memcpy(&scan->counts.oldest_counter, batch->bytes + room, sizeof(uint64_t));
        if (scan->counts.kept++ == 0)
            scan->counts.newest_counter = scan->counts.oldest_counter;
    }
}

static void write_counts(struct ut_dump_writer *writer, const struct ut_lane_info *info,
                         struct ut_lane_counts counts)
{
    /* Skips made after `skipped` was read, or before `claimed` was, can leave `written` slightly off. */
    if (counts.written < counts.kept + counts.torn)
        counts.written = counts.kept + counts.torn;
    counts.overwritten = counts.written - counts.kept - counts.torn;
    const struct {
        struct ut_lane_info info;
        struct ut_lane_counts counts;
    } entry = {*info, counts};
    ut_dump_writer_entry(writer, UT_ENTRY_LANE_END, 0, &entry, sizeof entry);
}

/* `extent` is null for an image, which cannot change hands. */
static bool is_still_there(const struct ut_ring_view *view, const struct ut_extent *extent, uint64_t lane_id)
{
    return !extent || ut_ring_view_still_lane(view, extent, lane_id);
}

static void copy_lane(const struct ut_ring_view *view, const struct ut_extent *extent,
                      struct ut_lane_info info, uint64_t first_sequence, struct ut_batch *batch,
                      struct ut_dump_writer *writer)
{
    struct scan scan;
    int tries = 0;
    do { /* A reader that lost the CPU finds little left, and starts again from the new head. */
        start_scan(&scan, view, (const struct ut_lane *)(extent ? extent->bytes : view->base), &info,
                   first_sequence);
        fill_batch(&scan, batch);
    } while (scan.lapped && scan.counts.kept <= scan.slots.count / 8 && ++tries < TRIES_WHEN_LAPPED);
    if (!is_still_there(view, extent, info.id))
        return;

    info.slot_count = scan.slots.count;
    if (scan.counts.kept > 0)
        ut_dump_writer_entry(writer, UT_ENTRY_LANE, 0, &info, sizeof info);
    struct ut_lane_counts counts;
    do {
        for (const struct ut_run *run = batch->runs; run < batch->runs + batch->run_count; run++)
            ut_dump_writer_records(writer, info.id, run->first_sequence, run->count,
                                   batch->bytes + run->offset, run->size);
        counts = scan.counts;
        if (scan.next <= scan.stop || writer->failed)
            break;
        fill_batch(&scan, batch);
    } while (is_still_there(view, extent, info.id));
    write_counts(writer, &info, counts);
}

void ut_lane_copy(const struct ut_ring_view *view, const struct ut_extent *extent,
                  const struct ut_lane_info *info, uint64_t first_sequence, struct ut_batch *batch,
                  struct ut_dump_writer *writer)
{
    copy_lane(view, extent, *info, first_sequence, batch, writer);
}

void ut_lane_copy_image(const struct ut_lane *image, struct ut_batch *batch, struct ut_dump_writer *writer)
{
    const struct ut_ring_view view = {.base = (const uint8_t *)image,
                                      .size = sizeof *image +
                                              (size_t)image->info.slot_count * image->info.slot_size};
    copy_lane(&view, NULL, image->info, 0, batch, writer);
}
