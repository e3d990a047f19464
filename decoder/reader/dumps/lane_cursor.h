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

#endif
