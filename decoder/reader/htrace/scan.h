/* The stages of htrace_open, from the outside in. Each leaves errors in file->store.failed. */
#ifndef UTRACE_READER_HTRACE_SCAN_H
#define UTRACE_READER_HTRACE_SCAN_H

#include "decoder/reader/htrace/message.h"

void htrace_scan_sections(struct htrace *file);

/* Reads one record, or salvages a broken one, and counts it in the section. Returns where to go on. */
uint64_t htrace_scan_record(struct htrace *file, struct store_window *window, struct htrace_section *section,
                            uint64_t offset);

/* One payload of the ftrace plugin. With `salvaging`, the damage has been reported already. */
void htrace_scan_result(struct htrace *file, struct store_window *window, struct htrace_span result,
                        bool salvaging);

void htrace_hash_until(struct htrace *file, struct store_window *window, uint64_t end);

/* Rounds the offset down, so that hashing up to it leaves no part of a block over. */
static inline uint64_t htrace_whole_blocks(const struct htrace *file, uint64_t offset)
{
    return offset > file->hashed_end ? offset - (offset - file->hashed_end) % SHA256_BLOCK_SIZE : offset;
}

static inline bool htrace_header_is_at(struct store_window *window, uint64_t offset)
{
    if (window->store->size - offset < HTRACE_MAGIC_SIZE)
        return false;
    const uint8_t *bytes = store_window_view(window, offset, HTRACE_MAGIC_SIZE);
    return bytes && memcmp(bytes, HTRACE_MAGIC, HTRACE_MAGIC_SIZE) == 0;
}

#endif
