/* Reads one lane's records in order, across its blocks and dumps, holding only a window of them. */
#ifndef UTRACE_READER_DUMPS_LANE_CURSOR_H
#define UTRACE_READER_DUMPS_LANE_CURSOR_H

#include "decoder/reader/dumps/read_ahead.h"
#include "decoder/reader/dumps/record.h"

/* What the cursors of one thread share. */
struct lane_reading {
    const struct trace *trace;
    struct read_ahead ahead;
    struct block_buffers buffers;
};

struct lane_cursor {
    struct record record;
    struct clock_span span;
    const uint8_t *next; /* In the window. */
    const uint8_t *end;
    uint64_t sequence;    /* Of `next`. */
    uint64_t expected;    /* The sequence number after the last record. */
    uint64_t alike_until; /* Below this number, a slot with the last record's origin and length is like it. */
    uint32_t origin;
    int64_t real_offset_ns;
    int64_t latest_ns;                      /* No record of the lane can have a later boot time. */
    const struct ut_layout *checked_layout; /* With the length, of the last record that was checked. */
    uint32_t checked_length;
    uint32_t payload_size;
    uint32_t window_limit;
    size_t chunk;
    size_t kept;            /* The next of the lane's kept records, */
    uint64_t kept_sequence; /* and its number, or UINT64_MAX. */
    uint32_t block_offset;  /* Where in that block the window ends, or 0 if the block is yet to be read. */
    uint32_t block_size;
    struct block_order *order; /* Null if it does not read ahead. */
    byte_buffer window;
    ARRAY_OF(uint8_t) joined; /* A record that spans slots. */
};

void lane_cursor_start(struct lane_cursor *cursor, const struct trace_lane *lane, uint32_t window_limit);

/* Sets cursor->record; false at the end. */
bool lane_cursor_advance(struct lane_cursor *cursor, struct lane_reading *reading);

void lane_cursor_release(struct lane_cursor *cursor);

/* As it lies in a window. */
struct __attribute__((packed, may_alias)) stored_record {
    struct ut_record_header header;
    uint8_t payload[];
};

/* Returns the slot's payload. */
static inline const uint8_t *lane_cursor_take_slot(struct lane_cursor *cursor, uint32_t size)
{
    const uint8_t *payload = cursor->next + sizeof(struct stored_record);
    cursor->next = payload + size;
    /* With many lanes, the processor cannot follow each by itself. */
    __builtin_prefetch(payload + size + 64);
    __builtin_prefetch(payload + size + 128);
    cursor->sequence++;
    return payload;
}

/*
 * Most records have the thread, type and length of the one before them, and so need few checks. If the next
 * is such a one, this gives its time and leaves cursor->record as it is. lane_cursor_step then moves to it.
 */
static inline bool lane_cursor_peek(const struct lane_cursor *cursor, int64_t *time_ns)
{
    const struct record *record = &cursor->record;
    const struct stored_record *next = (const void *)cursor->next;
    if (cursor->next == cursor->end || cursor->sequence >= cursor->alike_until ||
        next->header.origin != cursor->origin || next->header.length != record->length ||
        (record->buffer_type >= UT_BUFFER_TYPES && next->header.caller != record->caller) ||
        next->header.counter < cursor->span.from || next->header.counter > cursor->span.to)
        return false;
    const __int128 boot_ns = clock_span_boot_ns(&cursor->span, next->header.counter);
    if (boot_ns < record->boot_ns || boot_ns > cursor->latest_ns)
        return false;
    *time_ns = (int64_t)boot_ns + cursor->real_offset_ns;
    return (uint64_t)*time_ns >> 62 == 0;
}

static inline void lane_cursor_step(struct lane_cursor *cursor, int64_t time_ns)
{
    struct record *record = &cursor->record;
    const struct stored_record *next = (const void *)cursor->next;
    record->time_ns = time_ns;
    record->boot_ns = time_ns - cursor->real_offset_ns;
    record->counter = next->header.counter;
    record->caller = next->header.caller;
    record->sequence = cursor->sequence;
    record->missed = 0;
    record->is_kept = false;
    record->payload = lane_cursor_take_slot(cursor, record->size);
    cursor->expected = cursor->sequence;
}

#endif
