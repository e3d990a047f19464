/* Reads and checks one block of a dump. */
#ifndef UTRACE_READER_DUMPS_DUMP_BLOCK_H
#define UTRACE_READER_DUMPS_DUMP_BLOCK_H

#include "decoder/reader/input/stores.h"
#include "runtime/snapshot/dump_writer.h"

enum {
    /* A dump whose start is damaged shows itself by a later block, which is never further off than this. */
    DUMP_SEARCH_SIZE = UT_STORED_BLOCK_MAX + 2 * sizeof(struct ut_block_header)
};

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

/* Whether there are bytes, and all are zero. */
bool block_is_padding(const uint8_t *bytes, size_t size);

/*
 * Decompresses the block at `offset`, or its first `wanted` bytes, into `raw`. Returns null, or what
 * is wrong with it.
 */
const char *block_load_into(struct stores *stores, uint32_t store, uint64_t offset,
                            struct ut_block_header *header, char stored[UT_STORED_BLOCK_MAX], void *raw,
                            uint32_t wanted);

static inline const char *block_load(struct stores *stores, uint32_t store, uint64_t offset,
                                     struct ut_block_header *header, struct block_buffers *buffers)
{
    return block_load_into(stores, store, offset, header, buffers->stored, buffers->raw, UT_BLOCK_MAX);
}

#endif
