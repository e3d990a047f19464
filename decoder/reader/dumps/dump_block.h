/* Reads and checks one block of a dump. */
#ifndef UTRACE_READER_DUMPS_DUMP_BLOCK_H
#define UTRACE_READER_DUMPS_DUMP_BLOCK_H

#include "decoder/reader/dumps/trace.h"
#include "decoder/reader/input/stores.h"
#include "runtime/snapshot/dump_writer.h"

enum {
    BLOCK_SEARCH_WINDOW = 64 * 1024,
    WHOLE_BLOCK_MAX = sizeof(struct ut_block_header) + UT_STORED_BLOCK_MAX,
    /* A dump whose start is damaged shows itself by a later block, which is never further off than this. */
    DUMP_SEARCH_SIZE = WHOLE_BLOCK_MAX + sizeof(struct ut_block_header)
};

struct block_buffers {
    char stored[WHOLE_BLOCK_MAX];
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

/*
 * The same in a store, for a header that starts from `offset` on and before `limit`; else `limit`. `header`
 * gets what it finds.
 */
uint64_t block_search(struct stores *stores, uint32_t store, uint64_t offset, uint64_t limit,
                      uint8_t window[BLOCK_SEARCH_WINDOW], struct ut_block_header *header);

/* Whether there are bytes, and all are zero. */
bool block_is_padding(const uint8_t *bytes, size_t size);

/* Decompresses the block, or its first `wanted` bytes, into `raw`. Returns null, or what is wrong with it. */
const char *block_load(struct stores *stores, struct block_place place, struct ut_block_header *header,
                       char stored[WHOLE_BLOCK_MAX], void *raw, uint32_t wanted);

#endif
