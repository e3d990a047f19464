#include "decoder/reader/dumps/lane_cursor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/dumps/record_checks.h"

enum {
    /* A window holds at least this share of its block, which bounds the rereading however many lanes there
     * are. */
    WINDOWS_PER_BLOCK_MAX = 16,
};

static int64_t find_latest(const struct trace_lane *lane)
{
    const struct clock_map *clock = &lane->process->clock;
    if (lane->counts.newest_counter == 0)
        return clock_clamp(INT64_MAX);
    const int64_t newest_ns = clock_map_boot_ns(clock, lane->counts.newest_counter);
    return clock_clamp(MAX(newest_ns, clock->anchors.items[clock->anchors.count - 1].boot_ns) +
                       CLOCK_JUMP_MIN_NS);
}

void lane_cursor_start(struct lane_cursor *cursor, const struct trace_lane *lane, uint32_t window_limit)
{
    *cursor = (struct lane_cursor){
        .record = {.lane = lane,
                   .lane_number = lane->number,
                   .is_track_event = lane->info.object.encoding == UT_ENCODING_TRACK_EVENT},
        .real_offset_ns = lane->process->clock.real_offset_ns,
        .span = clock_map_span(&lane->process->clock, 0),
        .latest_ns = find_latest(lane),
        .payload_size = lane->info.object.payload_size,
        .window_limit = window_limit,
        .kept_sequence = lane->kept.count > 0 ? lane->kept.items[0]->sequence : UINT64_MAX,
    };
}

void lane_cursor_release(struct lane_cursor *cursor)
{
    free(cursor->window.items);
    free(cursor->joined.items);
    *cursor = (struct lane_cursor){0};
}

static uint32_t stored_size(const struct lane_cursor *cursor, const uint8_t *record)
{
    const struct stored_record *stored = (const void *)record;
    return (uint32_t)sizeof *stored + ut_payload_bytes(stored->header.length, cursor->payload_size);
}

/* The usual case, in which no step of the check need wait for the one before it. */
static bool has_one_size(const struct lane_cursor *cursor, const struct ut_block_header *block,
                         const uint8_t *raw)
{
    const uint32_t stride = block->raw_size / MAX(block->record_count, 1);
    if (stride < sizeof(struct ut_record_header) || stride * block->record_count != block->raw_size)
        return false;
    for (uint32_t at = 0; at < block->raw_size; at += stride) {
        if (stored_size(cursor, raw + at) != stride)
            return false;
    }
    return true;
}

/* Checks the whole block, and finds the offset of the first record from cursor->sequence on. */
static bool frame_records(const struct lane_cursor *cursor, const struct ut_block_header *block,
                          const uint8_t *raw, uint32_t *from)
{
    if (block->first_sequence >= cursor->sequence && has_one_size(cursor, block, raw))
        return true;
    uint32_t at = 0;
    for (uint64_t sequence = block->first_sequence; sequence < block->first_sequence + block->record_count;
         sequence++) {
        if (at + sizeof(struct ut_record_header) > block->raw_size)
            return false;
        at += stored_size(cursor, raw + at);
        if (sequence < cursor->sequence)
            *from = at;
    }
    return at == block->raw_size;
}

static uint32_t window_size(const struct lane_cursor *cursor, uint32_t block_size)
{
    const uint32_t record_size = (uint32_t)sizeof(struct ut_record_header) + cursor->payload_size;
    return MAX(cursor->window_limit, MAX(block_size / WINDOWS_PER_BLOCK_MAX, record_size));
}

/* The end of the last whole record within `end`. */
static uint32_t end_of_records(const struct lane_cursor *cursor, const uint8_t *raw, uint32_t at,
                               uint32_t end)
{
    while (at + sizeof(struct ut_record_header) <= end && at + stored_size(cursor, raw + at) <= end)
        at += stored_size(cursor, raw + at);
    return at;
}

static uint32_t size_max_of(const struct lane_cursor *cursor, const struct trace_chunk *chunk)
{
    return (uint32_t)MIN(chunk->count * (sizeof(struct ut_record_header) + cursor->payload_size),
                         UT_BLOCK_MAX);
}

/* Whether there is room for two such blocks. It then goes straight into the window. */
static bool is_small(const struct lane_cursor *cursor, const struct trace_chunk *chunk)
{
    return chunk->count > 0 && size_max_of(cursor, chunk) <= cursor->window_limit / 2;
}

static void order_next_block(struct lane_cursor *cursor, struct lane_reading *reading,
                             const struct trace_chunk *chunk)
{
    const struct trace_lane *lane = cursor->record.lane;
    const struct trace_chunk *next = chunk, *const end = lane->chunks.items + lane->chunks.count;
    while (next < end && next->first_sequence + next->count <= chunk->first_sequence + chunk->count)
        next++;
    if (next < end && is_small(cursor, next))
        read_ahead_order(&reading->ahead, cursor->order, next, size_max_of(cursor, next));
}

/* Finds the bytes of the next window in `*raw`. Returns null, or what is wrong with the block. */
static const char *load_window(struct lane_cursor *cursor, struct lane_reading *reading,
                               const struct trace_chunk *chunk, uint8_t **raw, uint32_t *from, uint32_t *to)
{
    struct ut_block_header block;
    const bool is_first = cursor->block_offset == 0;
    *from = cursor->block_offset;
    const uint32_t wanted =
        is_first ? size_max_of(cursor, chunk) : *from + window_size(cursor, cursor->block_size);
    const bool is_loaded =
        cursor->order && read_ahead_collect(&reading->ahead, cursor->order, chunk, &block, &cursor->window);
    *raw = is_first && is_small(cursor, chunk) && byte_buffer_fit(&cursor->window, wanted)
               ? cursor->window.items
               : reading->buffers.raw;
    const char *fault = is_loaded ? NULL
                                  : block_load(reading->trace->stores, chunk->place, &block,
                                               reading->buffers.stored, *raw, wanted);
    if (fault)
        return fault;
    if (block.lane_id != cursor->record.lane->info.id || block.first_sequence != chunk->first_sequence ||
        block.record_count != chunk->count || (!is_first && block.raw_size != cursor->block_size))
        return "the file has changed since it was opened";
    if (is_first && (block.raw_size > wanted || !frame_records(cursor, &block, *raw, from)))
        return "its records are malformed";
    if (is_first && cursor->order)
        order_next_block(cursor, reading, chunk);
    cursor->block_size = block.raw_size;
    const uint32_t end = MIN(*from + window_size(cursor, block.raw_size), block.raw_size);
    *to = is_first && end == block.raw_size ? end : end_of_records(cursor, *raw, *from, end);
    return *to > *from ? NULL : "the file has changed since it was opened";
}

static void report_damage(const struct trace *trace, const struct trace_lane *lane,
                          const struct trace_chunk *chunk, const char *fault)
{
    if (!trace_is_news(trace, chunk->place.store, chunk->place.offset))
        return;
    diag_damage(trace->diag,
                "%s: offset %" PRIu64 ": a block of %" PRIu32 " records of '%s' (thread %" PRIu32
                ") is lost: %s",
                stores_name(trace->stores, chunk->place.store), chunk->place.offset, chunk->count,
                lane->info.object.name, lane->info.tid, fault);
}

static __attribute__((noinline)) bool refill(struct lane_cursor *cursor, struct lane_reading *reading)
{
    const struct trace_lane *lane = cursor->record.lane;
    for (; cursor->chunk < lane->chunks.count; cursor->chunk++, cursor->block_offset = 0) {
        const struct trace_chunk *chunk = &lane->chunks.items[cursor->chunk];
        if (chunk->first_sequence + chunk->count <= cursor->sequence)
            continue;
        uint32_t from = 0, to = 0;
        uint8_t *raw;
        const char *fault = load_window(cursor, reading, chunk, &raw, &from, &to);
        if (fault) {
            report_damage(reading->trace, lane, chunk, fault);
            continue;
        }
        const bool is_in_window = raw == cursor->window.items;
        if (!is_in_window && !byte_buffer_fit(&cursor->window, to - from))
            return diag_no_memory(reading->trace->diag);
        cursor->next = is_in_window ? raw + from : memcpy(cursor->window.items, raw + from, to - from);
        cursor->block_offset = to;
        cursor->end = cursor->next + (to - from);
        if (chunk->first_sequence > cursor->sequence)
            cursor->sequence = chunk->first_sequence;
        return true;
    }
    return false;
}

static inline bool peek_slot(struct lane_cursor *cursor, struct lane_reading *reading,
                             struct ut_record_header *header)
{
    if (cursor->next == cursor->end && !refill(cursor, reading))
        return false;
    memcpy(header, cursor->next, sizeof *header);
    return true;
}

/* The buffer grows with the slots that are found, not with the length that the first one claims. */
static bool join_payload(struct lane_cursor *cursor, struct lane_reading *reading, const uint8_t *bytes,
                         uint32_t size)
{
    if (!ARRAY_RESERVE(&cursor->joined, cursor->joined.count + size))
        return diag_no_memory(reading->trace->diag);
    memcpy(cursor->joined.items + cursor->joined.count, bytes, size);
    cursor->joined.count += size;
    cursor->record.payload = cursor->joined.items;
    cursor->record.size = (uint32_t)cursor->joined.count;
    return true;
}

/* Joins the slots of cursor->record, whose first has been taken. False if any is missing. */
static __attribute__((noinline)) bool join_slots(struct lane_cursor *cursor, struct lane_reading *reading)
{
    struct record *record = &cursor->record;
    cursor->joined.count = 0;
    if (record->length > UT_SPANNING_MAX || record->size == 0 ||
        !join_payload(cursor, reading, record->payload, record->size))
        return false;
    for (uint64_t due = record->sequence + 1; record->size < record->length; due++) {
        struct ut_record_header header;
        if (!peek_slot(cursor, reading, &header) || cursor->sequence != due ||
            !(header.origin & UT_ORIGIN_CONTINUATION) || header.length != record->length - record->size)
            return false;
        const uint32_t size = ut_payload_bytes(header.length, cursor->payload_size);
        if (!join_payload(cursor, reading, lane_cursor_take_slot(cursor, size), size))
            return false;
    }
    return true;
}

/*
 * A writer reads the counter before it claims its slot. If a signal handler or another thread claims one in
 * between, that one's time still lies within the interrupted submit, so it serves for both. A time far beyond
 * that of the lane's last record is not taken either, or all that follow would inherit it.
 */
static void keep_time(struct lane_cursor *cursor, struct lane_reading *reading, int64_t refused_ns)
{
    struct record *record = &cursor->record;
    if (refused_ns > cursor->latest_ns || record->boot_ns - refused_ns >= CLOCK_JUMP_MIN_NS)
        trace_warn_of_jump(reading->trace, record->lane->process);
    if (record->boot_ns == 0)
        record->boot_ns = record->lane->process->clock.anchors.items[0].boot_ns;
}

static inline void set_times(struct lane_cursor *cursor, struct lane_reading *reading)
{
    struct record *record = &cursor->record;
    if (record->counter < cursor->span.from || record->counter > cursor->span.to)
        cursor->span = clock_map_span(&record->lane->process->clock, record->counter);
    const int64_t boot_ns = clock_clamp(clock_span_boot_ns(&cursor->span, record->counter));
    if (boot_ns >= record->boot_ns && boot_ns <= cursor->latest_ns)
        record->boot_ns = boot_ns;
    else
        keep_time(cursor, reading, boot_ns);
    record->time_ns = clock_clamp(record->boot_ns + cursor->real_offset_ns);
}

static inline void set_kind(struct lane_cursor *cursor, struct lane_reading *reading,
                            const struct ut_record_header *header)
{
    struct record *record = &cursor->record;
    if (ut_record_has_kind(header)) {
        if ((!record->kind || record->kind->key != record->caller) &&
            !(record->kind = trace_kind(record->lane->process, record->caller)))
            record_report_unknown_kind(reading->trace, record);
        record->layout = record->kind ? record->kind->layout : NULL;
        return;
    }
    record->kind = NULL;
    const struct ut_layout *layout = record->layout =
        record->buffer_type < UT_BUFFER_TYPES ? record->lane->layouts[record->buffer_type] : NULL;
    if (layout && record->length != layout->declared_size &&
        (layout != cursor->checked_layout || record->length != cursor->checked_length)) {
        record_check_length(reading->trace, record);
        cursor->checked_layout = layout;
        cursor->checked_length = record->length;
    }
}

static inline void describe_record(struct lane_cursor *cursor, struct lane_reading *reading,
                                   const struct ut_record_header *header)
{
    struct record *record = &cursor->record;
    record->counter = header->counter;
    record->caller = header->caller;
    record->tid = header->origin & UT_ORIGIN_TID_MASK;
    record->buffer_type = (uint8_t)(header->origin >> UT_ORIGIN_TYPE_SHIFT);
    set_times(cursor, reading);
    set_kind(cursor, reading, header);
}

static const struct trace_kept *pass_kept(struct lane_cursor *cursor)
{
    const struct trace_lane *lane = cursor->record.lane;
    const struct trace_kept *kept = lane->kept.items[cursor->kept++];
    cursor->kept_sequence =
        cursor->kept < lane->kept.count ? lane->kept.items[cursor->kept]->sequence : UINT64_MAX;
    cursor->record.is_kept = !kept->is_released;
    return kept;
}

/* One that no block holds any more. The gap that it lies in is told with the next record of a block. */
static __attribute__((noinline)) bool take_kept(struct lane_cursor *cursor, struct lane_reading *reading)
{
    const struct trace_kept *kept = pass_kept(cursor);
    struct record *record = &cursor->record;
    record->sequence = kept->sequence;
    record->length = kept->header.length;
    record->size = ut_payload_bytes(kept->header.length, cursor->payload_size);
    record->payload = kept->payload;
    record->missed = 0;
    cursor->expected += kept->sequence >= cursor->expected;
    describe_record(cursor, reading, &kept->header);
    return true;
}

bool lane_cursor_advance(struct lane_cursor *cursor, struct lane_reading *reading)
{
    struct record *record = &cursor->record;
    struct ut_record_header header;
    cursor->alike_until = 0;
    if (cursor->joined.capacity > cursor->window_limit) {
        free(cursor->joined.items);
        memset(&cursor->joined, 0, sizeof cursor->joined);
    }
    while (peek_slot(cursor, reading, &header)) {
        record->is_kept = false;
        if (__builtin_expect(cursor->kept_sequence <= cursor->sequence, false)) {
            if (cursor->kept_sequence < cursor->sequence)
                return take_kept(cursor, reading);
            pass_kept(cursor);
        }
        record->sequence = cursor->sequence;
        record->length = header.length;
        record->size = ut_payload_bytes(header.length, cursor->payload_size);
        record->payload = lane_cursor_take_slot(cursor, record->size);
        if (header.origin & UT_ORIGIN_CONTINUATION)
            continue;
        if (record->size < record->length && (record->is_track_event || ut_record_has_kind(&header)) &&
            !join_slots(cursor, reading))
            continue;
        record->missed = record->sequence - cursor->expected;
        cursor->expected = cursor->sequence;
        describe_record(cursor, reading, &header);
        cursor->origin = header.origin;
        if (cursor->sequence == record->sequence + 1)
            cursor->alike_until = cursor->kept_sequence;
        return true;
    }
    return cursor->kept_sequence != UINT64_MAX && take_kept(cursor, reading);
}
