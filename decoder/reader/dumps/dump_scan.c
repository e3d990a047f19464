#include "decoder/reader/dumps/dump_scan.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "decoder/reader/dumps/dump_draft.h"

struct scanner {
    struct trace *trace;
    uint32_t store;
    const char *name;
    uint64_t size;
    bool drafting;
    bool loss_reported; /* Since the last good block. */
    uint32_t next_index;
    uint16_t newer_version; /* The last that was reported. */
    uint64_t doubted_until; /* The end that the last block which was cut short claimed. */
    uint64_t peeked_offset; /* Of the last header that was read whole ahead of its turn, or 0. */
    struct ut_block_header peeked;
    struct dump_draft draft;
};

/* `header` is the one that was found at the offset, and is read again with the block. */
static const char *load(const struct scanner *scanner, uint64_t offset, struct ut_block_header *header)
{
    struct block_buffers *buffers = scanner->trace->index->buffers;
    return block_load(scanner->trace->stores,
                      (struct block_place){offset, scanner->store, header->stored_size}, header,
                      buffers->stored, buffers->raw, UT_BLOCK_MAX);
}

static void take_entries(struct scanner *scanner, uint64_t offset, struct ut_block_header header)
{
    struct trace *trace = scanner->trace;
    struct dump_draft *draft = &scanner->draft;
    const char *fault = load(scanner, offset, &header);
    if (fault)
        trace_report_loss(trace, &draft->dump, "offset %" PRIu64 ": a block of descriptions is lost: %s",
                          offset, fault);
    else if (!draft_take_entries(trace, draft, trace->index->buffers->raw, header.raw_size))
        trace_report_loss(trace, &draft->dump,
                          "offset %" PRIu64 ": a block of descriptions has a malformed entry", offset);
}

static void take_records(struct scanner *scanner, uint64_t offset, const struct ut_block_header *header)
{
    struct draft_lane *lane = table_put(&scanner->draft.lanes, &header->lane_id, sizeof header->lane_id);
    const struct trace_chunk chunk = {
        {offset, scanner->store, header->stored_size}, header->first_sequence, header->record_count};
    if (!lane || !ARRAY_PUSH(&lane->chunks, chunk))
        trace_no_memory(scanner->trace);
}

static void end_draft(struct scanner *scanner)
{
    if (scanner->drafting)
        draft_finish(scanner->trace, &scanner->draft);
    scanner->drafting = false;
}

static void take_block(struct scanner *scanner, uint64_t offset, const struct ut_block_header *header)
{
    struct dump_draft *draft = &scanner->draft;
    if (header->dump_id != draft->dump.id || header->index == 0)
        end_draft(scanner);
    if (!scanner->drafting) {
        *draft = (struct dump_draft){
            .dump = {.id = header->dump_id,
                     .path = scanner->name,
                     .store = scanner->store,
                     .start_offset = offset},
            .lanes.value_size = sizeof(struct draft_lane),
        };
        scanner->drafting = true;
        scanner->next_index = 0;
    }
    if (header->index != scanner->next_index) {
        draft->dump.damaged = true;
        if (!scanner->loss_reported)
            diag_damage(scanner->trace->diag,
                        "%s: offset %" PRIu64 ": found block %" PRIu32 " where block %" PRIu32 " was due",
                        scanner->name, offset, header->index, scanner->next_index);
    }
    scanner->loss_reported = false;
    scanner->next_index = header->index + 1;
    draft->dump.end_offset = offset + sizeof *header + header->stored_size;

    if (header->kind == UT_BLOCK_RECORDS && header->record_count > 0)
        take_records(scanner, offset, header);
    else if (header->kind == UT_BLOCK_ENTRIES)
        take_entries(scanner, offset, *header);
    else if (header->kind != UT_BLOCK_RECORDS)
        trace_warn_of_unknown_kind(scanner->trace, scanner->name, "a block", header->kind);
    if (draft->has_end)
        end_draft(scanner);
}

enum {
    HEADER_SIZE = sizeof(struct ut_block_header),
};

static uint64_t find_header(const struct scanner *scanner, uint64_t offset, uint64_t limit)
{
    const struct trace *trace = scanner->trace;
    return block_search(trace->stores, scanner->store, offset, limit, trace->index->buffers->raw,
                        &(struct ut_block_header){0});
}

static bool is_all_zeros(const struct scanner *scanner, uint64_t offset, uint64_t end)
{
    uint8_t *window = scanner->trace->index->buffers->raw;
    for (size_t size; offset < end; offset += size) {
        size = MIN(end - offset, BLOCK_SEARCH_WINDOW);
        if (stores_read(scanner->trace->stores, scanner->store, offset, window, size) != (ssize_t)size ||
            !block_is_padding(window, size))
            return false;
    }
    return true;
}

/* Each of these deals with what stands at `offset`, and returns where to go on. */

static uint64_t skip_damage(struct scanner *scanner, uint64_t offset, const struct ut_block_header *header)
{
    const uint64_t found = find_header(scanner, offset + 1, scanner->size);
    const uint64_t size = found - offset;
    char what[80] = "that are no intact block";
    if (is_all_zeros(scanner, offset, found))
        strcpy(what, "of zeros");
    else if (size >= HEADER_SIZE && memcmp(header->magic, UT_DUMP_MAGIC, UT_MAGIC_SIZE) == 0 &&
             header->version > UT_DUMP_VERSION)
        snprintf(what, sizeof what, "that are damaged, or of the newer format version %u", header->version);
    diag_damage(scanner->trace->diag, "%s: offset %" PRIu64 ": skipped %" PRIu64 " bytes %s", scanner->name,
                offset, size, what);
    scanner->loss_reported = true;
    return found;
}

static uint64_t skip_newer(struct scanner *scanner, uint64_t offset, const struct ut_block_header *header)
{
    if (scanner->newer_version != header->version)
        diag_damage(scanner->trace->diag,
                    "%s: offset %" PRIu64
                    ": a dump of the newer format version %u; this utrace reads version %d",
                    scanner->name, offset, header->version, UT_DUMP_VERSION);
    scanner->newer_version = header->version;
    return find_header(scanner, offset + HEADER_SIZE, scanner->size);
}

static bool is_followed_in_order(struct scanner *scanner, const struct ut_block_header *header, uint64_t end)
{
    struct ut_block_header next;
    if (stores_read(scanner->trace->stores, scanner->store, end, &next, sizeof next) != HEADER_SIZE)
        return false;
    scanner->peeked_offset = end;
    scanner->peeked = next;
    return block_check_header(&next) == BLOCK_VALID && next.dump_id == header->dump_id &&
           next.index == header->index + 1;
}

/* Within a block that failed, no other is tried: a file of nested headers would be read 4,000 times over. */
static bool is_intact(const struct scanner *scanner, uint64_t offset, struct ut_block_header header)
{
    return offset >= scanner->doubted_until && !load(scanner, offset, &header);
}

/*
 * The content of a block of records is not read yet. So unless the dump's next block follows it, the block
 * may have been cut, and the bytes that it claims be those of another dump. A header among them tells, if the
 * block's checksum fails too: a record can hold any bytes.
 */
static uint64_t pass_block(struct scanner *scanner, uint64_t offset, const struct ut_block_header *header)
{
    const uint64_t end = offset + HEADER_SIZE + header->stored_size;
    const uint64_t next = is_followed_in_order(scanner, header, end)
                              ? end
                              : find_header(scanner, offset + 1, MIN(end, scanner->size));
    if (next == end) {
        take_block(scanner, offset, header);
        return end;
    }
    if (end <= scanner->size && is_intact(scanner, offset, *header)) {
        take_block(scanner, offset, header);
        /* The bytes that it lost may by chance be those that the next header starts with. */
        return next + HEADER_SIZE > end ? next : end;
    }
    diag_damage(scanner->trace->diag, "%s: offset %" PRIu64 ": a block is cut short", scanner->name, offset);
    scanner->loss_reported = true;
    scanner->doubted_until = MAX(scanner->doubted_until, end);
    return next;
}

void dump_scan(struct trace *trace, uint32_t store)
{
    struct scanner scanner = {.trace = trace,
                              .store = store,
                              .name = stores_name(trace->stores, store),
                              .size = stores_size(trace->stores, store)};
    for (uint64_t offset = 0; offset < scanner.size && !trace->index->failed;) {
        const bool is_peeked = offset > 0 && offset == scanner.peeked_offset;
        struct ut_block_header header = is_peeked ? scanner.peeked : (struct ut_block_header){0};
        const ssize_t got =
            is_peeked ? HEADER_SIZE : stores_read(trace->stores, store, offset, &header, sizeof header);
        if (got < 0) {
            diag_damage(trace->diag, "%s: offset %" PRIu64 ": cannot read: %s", scanner.name, offset,
                        strerror(errno));
            break;
        }
        const enum block_verdict verdict = got == HEADER_SIZE ? block_check_header(&header) : BLOCK_INVALID;
        if (verdict == BLOCK_VALID)
            offset = pass_block(&scanner, offset, &header);
        else if (verdict == BLOCK_NEWER)
            offset = skip_newer(&scanner, offset, &header);
        else
            offset = skip_damage(&scanner, offset, &header);
    }
    end_draft(&scanner);
}
