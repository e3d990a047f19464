#include "decoder/reader/dumps/dump_block.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "schema/checksum.h"

enum block_verdict block_check_header(const struct ut_block_header *header)
{
    if (memcmp(header->magic, UT_DUMP_MAGIC, UT_MAGIC_SIZE) != 0 ||
        header->header_checksum != ut_checksum(header, offsetof(struct ut_block_header, header_checksum)))
        return BLOCK_INVALID;
    if (header->version > UT_DUMP_VERSION)
        return BLOCK_NEWER;
    const bool sane = header->version != 0 && header->raw_size <= UT_BLOCK_MAX &&
                      header->stored_size <= UT_STORED_BLOCK_MAX &&
                      (header->kind != UT_BLOCK_RECORDS ||
                       (header->first_sequence < UINT64_C(1) << 63 &&
                        header->record_count <= header->raw_size / sizeof(struct ut_record_header)));
    return sane ? BLOCK_VALID : BLOCK_INVALID;
}

size_t block_find_header(const void *bytes, size_t size)
{
    struct ut_block_header header;
    for (size_t at = 0; at + sizeof header <= size; at++) {
        const char *found = memmem((const char *)bytes + at, size - at, UT_DUMP_MAGIC, UT_MAGIC_SIZE);
        if (!found)
            break;
        at = (size_t)(found - (const char *)bytes);
        if (at + sizeof header > size)
            break;
        memcpy(&header, found, sizeof header);
        if (block_check_header(&header) != BLOCK_INVALID)
            return at;
    }
    return size;
}

/* The window grows, so that a search costs in proportion to its length. */
uint64_t block_search(struct stores *stores, uint32_t store, uint64_t offset, uint64_t limit,
                      uint8_t window[BLOCK_SEARCH_WINDOW], struct ut_block_header *header)
{
    for (size_t size = 8 * sizeof *header; offset < limit; size = MIN(2 * size, BLOCK_SEARCH_WINDOW)) {
        const ssize_t got = stores_read(stores, store, offset, window, size);
        const size_t found = got > 0 ? block_find_header(window, (size_t)got) : 0;
        if (got > 0 && found < (size_t)got) {
            memcpy(header, window + found, sizeof *header);
            return MIN(offset + found, limit);
        }
        if (got < (ssize_t)size)
            break;
        offset += size - sizeof *header;
    }
    return limit;
}

bool block_is_padding(const uint8_t *bytes, size_t size)
{
    return size > 0 && bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

const char *block_load(struct stores *stores, struct block_place place, struct ut_block_header *header,
                       char stored[WHOLE_BLOCK_MAX], void *raw, uint32_t wanted)
{
    const size_t whole_size = MIN(sizeof *header + place.stored_size, WHOLE_BLOCK_MAX);
    ssize_t got = stores_read(stores, place.store, place.offset, stored, whole_size);
    if (got < 0)
        return strerror(errno);
    if ((size_t)got < sizeof *header ||
        block_check_header(memcpy(header, stored, sizeof *header)) != BLOCK_VALID ||
        header->stored_size != place.stored_size)
        return "the file has changed since it was opened";
    if ((size_t)got < whole_size)
        return "it is cut short";
    stored += sizeof *header;
    if (ut_checksum(stored, header->stored_size) != header->stored_checksum)
        return "its checksum does not match";
    const int stored_size = (int)header->stored_size, size = (int)MIN(wanted, header->raw_size);
    got = wanted < header->raw_size ? LZ4_decompress_safe_partial(stored, raw, stored_size, size, size)
                                    : LZ4_decompress_safe(stored, raw, stored_size, size);
    return got == size ? NULL : "it does not decompress";
}
