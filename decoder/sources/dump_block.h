/* Reads and checks one block of a dump. */
#ifndef UTRACE_SOURCES_DUMP_BLOCK_H
#define UTRACE_SOURCES_DUMP_BLOCK_H

#include "decoder/sources/stores.h"
#include "runtime/snapshot/dump_writer.h"

struct block_buffers {
    char stored[UT_STORED_BLOCK_MAX];
    uint8_t raw[UT_BLOCK_MAX];
};

enum block_verdict {
    BLOCK_VALID,
    BLOCK_INVALID,
    BLOCK_NEWER,
};

enum block_verdict block_check_header(const struct ut_block_header *header);

/* The offset of the first header in `bytes` that is not BLOCK_INVALID, or `size`. */
size_t block_find_header(const void *bytes, size_t size);

/* Decompresses the block at `offset` into buffers->raw. Returns null, or what is wrong with it. */
const char *block_load(struct stores *stores, uint32_t store, uint64_t offset, struct ut_block_header *header,
                       struct block_buffers *buffers);

#endif
