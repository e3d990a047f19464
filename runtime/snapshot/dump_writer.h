/* Packs entries and records into checksummed LZ4 blocks. No global state; async-signal-safe. */
#ifndef UTRACE_RUNTIME_DUMP_WRITER_H
#define UTRACE_RUNTIME_DUMP_WRITER_H

#include <lz4.h>
#include <stdbool.h>
#include <stddef.h>

#include "schema/dump_format.h"

/* Takes all the bytes, or returns false. */
typedef bool ut_sink(void *context, const void *bytes, size_t size);

enum {
    UT_STORED_BLOCK_MAX = LZ4_COMPRESSBOUND(UT_BLOCK_MAX),
    UT_WRITE_SIZE = 64 * 1024,
};

struct ut_dump_writer {
    ut_sink *sink;
    void *context;
    uint64_t dump_id;
    uint32_t block_count;
    bool failed; /* Sticks. */
    size_t entries_size;
    size_t output_size;
    LZ4_stream_t compressor;
    char entries[UT_BLOCK_MAX];
    char output[UT_WRITE_SIZE + sizeof(struct ut_block_header) + UT_STORED_BLOCK_MAX];
};

void ut_dump_writer_start(struct ut_dump_writer *writer, uint64_t dump_id, ut_sink *sink, void *context);

/* `size` is at most UT_ENTRY_MAX. */
void ut_dump_writer_entry(struct ut_dump_writer *writer, enum ut_entry_kind kind, uint32_t id,
                          const void *body, uint32_t size);

/* Ends the current block of entries, so that the next entry does not share its fate. */
void ut_dump_writer_end_block(struct ut_dump_writer *writer);

/* One block of `count` records, `size` bytes in all and at most UT_BLOCK_MAX. */
void ut_dump_writer_records(struct ut_dump_writer *writer, uint64_t lane_id, uint64_t first_sequence,
                            uint32_t count, const void *records, size_t size);

/* Hands the sink what is left. False if it ever failed. */
bool ut_dump_writer_finish(struct ut_dump_writer *writer);

#endif
