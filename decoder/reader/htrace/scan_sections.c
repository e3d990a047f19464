/* Finds the sections, and holds what each header claims against what follows it. */
#include <inttypes.h>

#include "decoder/reader/htrace/scan.h"

enum {
    READ_SIZE = 256 * 1024,
    KNOWN_MAJOR_VERSION = 1,
};

#define SECTION_AT "%s: section at byte %" PRIu64 ": "

void htrace_hash_until(struct htrace *file, struct store_window *window, uint64_t end)
{
    for (size_t size; file->hashed_end < end; file->hashed_end += size) {
        size = MIN(end - file->hashed_end, READ_SIZE);
        const uint8_t *bytes = store_window_view(window, file->hashed_end, size);
        if (!bytes)
            return;
        sha256_update(&file->hash, size, bytes);
    }
}

/* Length, count and digest are only advice: real writers get each of them wrong. */
static void check_claims(const struct windowed_store *store, struct htrace_section *section)
{
    const struct htrace_header *header = &section->header;
    const bool has_records = header->content == HTRACE_CONTENT_RECORDS;
    const uint64_t records = has_records ? header->pieces / 2 : 0;
    const bool is_short = header->length > section->length;
    if (is_short && (!has_records || records > section->records)) {
        section->damaged = true;
        if (has_records)
            diag_damage(store->diag, SECTION_AT "cut short: %" PRIu64 " of its %" PRIu64 " records are lost",
                        store->name, section->offset, records - section->records, records);
        else
            diag_damage(store->diag, SECTION_AT "cut short: %" PRIu64 " of its %" PRIu64 " bytes are lost",
                        store->name, section->offset, header->length - section->length, header->length);
    } else if (section->damaged) {
        return;
    } else if (header->length == sizeof *header && records == 0 && section->length > sizeof *header) {
        diag_warning(store->diag, SECTION_AT "the recording was interrupted: its header was never completed",
                     store->name, section->offset);
    } else if (is_short && records == section->records && header->length - section->length == 4 * records) {
        diag_warning(store->diag,
                     SECTION_AT "its length and digest are off, as the first 64-bit writers left them",
                     store->name, section->offset);
    } else if (header->length != section->length || records != section->records) {
        diag_warning(store->diag,
                     SECTION_AT "its header gives a length of %" PRIu64 " and %" PRIu64
                                " records, but it has %" PRIu64 " bytes and %" PRIu64 " records",
                     store->name, section->offset, header->length, records, section->length,
                     section->records);
    } else if (section->digest == HTRACE_DIGEST_WRONG) {
        diag_warning(store->diag, SECTION_AT "the SHA-256 digest does not match", store->name,
                     section->offset);
    }
}

/* Where a section that holds something other than records ends. */
static uint64_t skip_content(struct store_window *window, const struct htrace_section *section)
{
    const uint64_t size = window->store->size;
    if (section->header.length >= sizeof section->header &&
        section->header.length <= size - section->offset) {
        const uint64_t end = section->offset + section->header.length;
        if (end == size || htrace_header_is_at(window, end))
            return end;
    }
    uint64_t offset = section->offset + sizeof section->header;
    while (offset < size && !window->store->failed && !htrace_header_is_at(window, offset))
        offset++;
    return offset;
}

/* Finds the section's length, records and digest. Each record is hashed while it is still in the window. */
static void scan_content(struct htrace *file, struct store_window *window, struct htrace_section *section)
{
    uint8_t digest[SHA256_DIGEST_SIZE] = {0};
    const bool has_digest = memcmp(digest, section->header.digest, sizeof digest) != 0;
    uint64_t offset = section->offset + sizeof section->header;
    sha256_init(&file->hash);
    file->hashed_end = has_digest ? offset : UINT64_MAX;
    for (bool is_over = false; !is_over;) {
        if (section->header.content != HTRACE_CONTENT_RECORDS) {
            offset = skip_content(window, section);
            is_over = true;
        } else if (offset == file->store.size || file->store.failed || htrace_header_is_at(window, offset)) {
            is_over = true;
        } else {
            offset = htrace_scan_record(file, window, section, offset);
        }
        htrace_hash_until(file, window, is_over ? offset : htrace_whole_blocks(file, offset));
    }
    section->length = offset - section->offset;
    sha256_digest(&file->hash, sizeof digest, digest);
    if (has_digest)
        section->digest = memcmp(digest, section->header.digest, sizeof digest) == 0 ? HTRACE_DIGEST_RIGHT
                                                                                     : HTRACE_DIGEST_WRONG;
}

/* Returns where it ends. */
static uint64_t scan_section(struct htrace *file, struct store_window *window, uint64_t offset)
{
    struct windowed_store *store = &file->store;
    struct htrace_section section = {.offset = offset};
    if (store->size - offset < sizeof section.header) {
        diag_damage(store->diag, SECTION_AT "cut short within its header: all that it held is lost",
                    store->name, offset);
        return store->size;
    }
    const uint8_t *bytes = store_window_view(window, offset, sizeof section.header);
    if (!bytes)
        return store->size;
    memcpy(&section.header, bytes, sizeof section.header);
    const uint32_t content = section.header.content;
    if (section.header.version >> 16 != KNOWN_MAJOR_VERSION)
        diag_warning(store->diag,
                     SECTION_AT "unknown format version 0x%08" PRIx32 "; reading it as version 1",
                     store->name, offset, section.header.version);
    if (content > HTRACE_CONTENT_PERF_DATA && content != HTRACE_CONTENT_PLUGIN_DATA)
        diag_warning(store->diag, SECTION_AT "skipped: unknown content type %" PRIu32, store->name, offset,
                     content);

    scan_content(file, window, &section);
    if (!store->failed)
        check_claims(store, &section);
    if (!ARRAY_PUSH(&file->sections, section))
        windowed_store_no_memory(store);
    return offset + section.length;
}

void htrace_scan_sections(struct htrace *file)
{
    struct store_window window = store_window_on(&file->store, READ_SIZE);
    for (uint64_t offset = 0; offset < file->store.size && !file->store.failed;)
        offset = scan_section(file, &window, offset);
    store_window_release(&window);
}
