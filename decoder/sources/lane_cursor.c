#include "decoder/sources/lane_cursor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/sources/trace_index.h"

void lane_cursor_start(struct lane_cursor *cursor, const struct trace_lane *lane, uint32_t window_limit)
{
    *cursor = (struct lane_cursor){
        .record.lane = lane,
        .span = clock_map_span(&lane->process->clock, 0),
        .payload_size = lane->info.object.payload_size,
        .window_limit = window_limit,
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
    uint32_t length;
    memcpy(&length, record + offsetof(struct ut_record_header, length), sizeof length);
    return (uint32_t)sizeof(struct ut_record_header) + ut_payload_bytes(length, cursor->payload_size);
}

/* Checks the whole block, and finds the bytes of the records from cursor->sequence on that the window takes.
 */
static bool frame_records(const struct lane_cursor *cursor, const struct ut_block_header *block,
                          const uint8_t *raw, uint32_t *from, uint32_t *to)
{
    uint32_t at = 0;
    *from = *to = 0;
    for (uint64_t sequence = block->first_sequence; sequence < block->first_sequence + block->record_count;
         sequence++) {
        if (at + sizeof(struct ut_record_header) > block->raw_size)
            return false;
        at += stored_size(cursor, raw + at);
        if (sequence < cursor->sequence)
            *from = *to = at;
        else if (*to == *from || at - *from <= cursor->window_limit)
            *to = at;
    }
    return at == block->raw_size;
}

static void report_damage(struct trace *trace, const struct trace_lane *lane, const struct trace_chunk *chunk,
                          const char *fault)
{
    const uint64_t key[] = {chunk->store, chunk->offset};
    if (table_find(&trace->index->damaged_blocks, key, sizeof key) != TABLE_NONE)
        return;
    table_add(&trace->index->damaged_blocks, key, sizeof key);
    diag_damage(trace->diag,
                "%s: offset %" PRIu64 ": a block of %" PRIu32 " records of '%s' (thread %" PRIu32
                ") is lost: %s",
                stores_name(trace->stores, chunk->store), chunk->offset, chunk->count, lane->info.object.name,
                lane->info.tid, fault);
}

static bool refill(struct lane_cursor *cursor, struct trace *trace)
{
    const struct trace_lane *lane = cursor->record.lane;
    struct block_buffers *buffers = trace->index->buffers;
    for (; cursor->chunk < lane->chunks.count; cursor->chunk++) {
        const struct trace_chunk *chunk = &lane->chunks.items[cursor->chunk];
        if (chunk->first_sequence + chunk->count <= cursor->sequence)
            continue;
        struct ut_block_header block;
        uint32_t from = 0, to = 0;
        const char *fault = block_load(trace->stores, chunk->store, chunk->offset, &block, buffers);
        if (!fault && (block.first_sequence != chunk->first_sequence || block.record_count != chunk->count ||
                       !frame_records(cursor, &block, buffers->raw, &from, &to)))
            fault = "its records are malformed";
        if (fault) {
            report_damage(trace, lane, chunk, fault);
            continue;
        }
        if (to - from > cursor->window.capacity)
            cursor->window.capacity = 0; /* So that it grows to fit, rather than doubling. */
        if (!ARRAY_RESERVE(&cursor->window, to - from))
            return trace_no_memory(trace);
        cursor->next = memcpy(cursor->window.items, buffers->raw + from, to - from);
        cursor->end = cursor->next + (to - from);
        if (chunk->first_sequence > cursor->sequence)
            cursor->sequence = chunk->first_sequence;
        return true;
    }
    return false;
}

static inline bool peek_slot(struct lane_cursor *cursor, struct trace *trace, struct ut_record_header *header)
{
    if (cursor->next == cursor->end && !refill(cursor, trace))
        return false;
    memcpy(header, cursor->next, sizeof *header);
    return true;
}

/* Returns the slot's payload. */
static inline const uint8_t *take_slot(struct lane_cursor *cursor, uint32_t size)
{
    const uint8_t *payload = cursor->next + sizeof(struct ut_record_header);
    cursor->next = payload + size;
    cursor->sequence++;
    return payload;
}

/* Joins the slots of cursor->record, whose first has been taken. False if any is missing. */
static bool join_slots(struct lane_cursor *cursor, struct trace *trace)
{
    struct record *record = &cursor->record;
    if (record->length > UT_SPANNING_MAX || record->size == 0)
        return false;
    if (!ARRAY_RESERVE(&cursor->joined, record->length))
        return trace_no_memory(trace);
    record->payload = memcpy(cursor->joined.items, record->payload, record->size);
    for (uint64_t due = record->sequence + 1; record->size < record->length; due++) {
        struct ut_record_header header;
        if (!peek_slot(cursor, trace, &header) || cursor->sequence != due ||
            !(header.origin & UT_ORIGIN_CONTINUATION) || header.length != record->length - record->size)
            return false;
        const uint32_t size = ut_payload_bytes(header.length, cursor->payload_size);
        memcpy(cursor->joined.items + record->size, take_slot(cursor, size), size);
        record->size += size;
    }
    return true;
}

/*
 * A writer reads the counter before it claims its slot. If a signal handler or another thread claims one in
 * between, that one's time still lies within the interrupted submit, so it serves for both.
 */
static inline void set_times(struct lane_cursor *cursor)
{
    struct record *record = &cursor->record;
    const struct clock_map *clock = &record->lane->process->clock;
    if (record->counter < cursor->span.from || record->counter > cursor->span.to)
        cursor->span = clock_map_span(clock, record->counter);
    const int64_t boot_ns = clock_span_boot_ns(&cursor->span, record->counter);
    if (boot_ns > record->boot_ns)
        record->boot_ns = boot_ns;
    record->time_ns = clock_clamp(record->boot_ns + clock->real_offset_ns);
}

bool lane_cursor_advance(struct lane_cursor *cursor, struct trace *trace)
{
    struct record *record = &cursor->record;
    struct ut_record_header header;
    while (peek_slot(cursor, trace, &header)) {
        record->sequence = cursor->sequence;
        record->length = header.length;
        record->size = ut_payload_bytes(header.length, cursor->payload_size);
        record->payload = take_slot(cursor, record->size);
        if (header.origin & UT_ORIGIN_CONTINUATION)
            continue;
        if (record->size < record->length && record->lane->info.object.encoding == UT_ENCODING_TRACK_EVENT &&
            !join_slots(cursor, trace))
            continue;
        record->counter = header.counter;
        record->caller = header.caller;
        record->tid = header.origin & UT_ORIGIN_TID_MASK;
        record->buffer_type = (uint8_t)(header.origin >> UT_ORIGIN_TYPE_SHIFT);
        record->missed = record->sequence - cursor->expected;
        cursor->expected = cursor->sequence;
        set_times(cursor);
        return true;
    }
    return false;
}
