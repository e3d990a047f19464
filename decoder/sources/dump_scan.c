/* Walks the blocks of a store, finds its way past damage, and drafts a dump from each run of blocks. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/sources/trace_index.h"

struct scanner {
    struct trace *trace;
    uint32_t store;
    const char *name;
    uint64_t size;
    bool drafting;
    bool loss_reported; /* Since the last good block. */
    uint32_t next_index;
    struct dump_draft draft;
};

/* A later release may have made the structure longer. */
static bool take_struct(void *to, size_t size, const uint8_t *body, uint32_t body_size)
{
    if (body_size < size)
        return false;
    memcpy(to, body, size);
    return true;
}

static bool take_lane(struct scanner *scanner, const uint8_t *body, uint32_t size, bool with_counts)
{
    struct ut_lane_info info;
    if (!take_struct(&info, sizeof info, body, size) || info.object.payload_size > UT_PAYLOAD_MAX)
        return false;
    struct draft_lane *lane = table_put(&scanner->draft.lanes, &info.id, sizeof info.id);
    if (!lane)
        return trace_no_memory(scanner->trace);
    ut_lane_terminate_strings(&info);
    lane->info = info;
    lane->described = true;
    if (with_counts)
        lane->counted =
            take_struct(&lane->counts, sizeof lane->counts, body + sizeof info, size - (uint32_t)sizeof info);
    return !with_counts || lane->counted;
}

static bool take_anchors(struct scanner *scanner, const uint8_t *body, uint32_t size)
{
    for (uint32_t at = 0; at + sizeof(struct ut_anchor) <= size; at += sizeof(struct ut_anchor)) {
        struct ut_anchor anchor;
        memcpy(&anchor, body + at, sizeof anchor);
        if (!ARRAY_PUSH(&scanner->draft.anchors, anchor))
            return trace_no_memory(scanner->trace);
    }
    return true;
}

static bool take_catalog_entry(struct scanner *scanner, const struct ut_entry_header *header,
                               const uint8_t *body)
{
    struct table *bodies = &scanner->trace->index->bodies;
    const uint32_t number = table_add(bodies, body, header->size);
    if (number == TABLE_NONE)
        return trace_no_memory(scanner->trace);
    const struct trace_entry entry = {header->id, header->kind, header->size,
                                      table_key(bodies, number, NULL)};
    return ARRAY_PUSH(&scanner->draft.entries, entry) || trace_no_memory(scanner->trace);
}

static bool take_entry(struct scanner *scanner, const struct ut_entry_header *header, const uint8_t *body)
{
    struct dump_draft *draft = &scanner->draft;
    switch (header->kind) {
    case UT_ENTRY_PROCESS:
        draft->has_process |= take_struct(&draft->process, sizeof draft->process, body, header->size);
        ut_process_terminate_strings(&draft->process);
        return draft->has_process;
    case UT_ENTRY_CAUSE:
        return take_struct(&draft->dump.cause, sizeof draft->dump.cause, body, header->size);
    case UT_ENTRY_STATUS:
        return take_struct(&draft->dump.status, sizeof draft->dump.status, body, header->size);
    case UT_ENTRY_ANCHORS:
        /* Of a ring's anchors in the dump's two descriptions, both sets count. Other ids are devices' clocks.
         */
        return header->id != 0 || take_anchors(scanner, body, header->size);
    case UT_ENTRY_LANE:
    case UT_ENTRY_LANE_END:
        return take_lane(scanner, body, header->size, header->kind == UT_ENTRY_LANE_END);
    case UT_ENTRY_END:
        draft->has_end = take_struct(&draft->dump.end, sizeof draft->dump.end, body, header->size);
        return draft->has_end;
    default:
        if (header->kind != UT_ENTRY_CALL_SITE && header->kind < UT_ENTRY_LAYOUT)
            return true;
        return take_catalog_entry(scanner, header, body);
    }
}

static const char *take_entries(struct scanner *scanner, uint64_t offset)
{
    struct trace *trace = scanner->trace;
    struct ut_block_header block;
    const char *fault = block_load(trace->stores, scanner->store, offset, &block, trace->index->buffers);
    const uint8_t *raw = trace->index->buffers->raw;
    for (uint32_t at = 0; !fault && at < block.raw_size;) {
        struct ut_entry_header header;
        if (!take_struct(&header, sizeof header, raw + at, block.raw_size - at) ||
            ut_entry_span(header.size) > block.raw_size - at ||
            !take_entry(scanner, &header, raw + at + sizeof header))
            return "an entry in it is malformed";
        at += (uint32_t)ut_entry_span(header.size);
    }
    return fault;
}

static void take_records(struct scanner *scanner, uint64_t offset, const struct ut_block_header *header)
{
    struct draft_lane *lane = table_put(&scanner->draft.lanes, &header->lane_id, sizeof header->lane_id);
    const struct trace_chunk chunk = {offset, header->first_sequence, header->record_count, scanner->store};
    if (!lane || !ARRAY_PUSH(&lane->chunks, chunk))
        trace_no_memory(scanner->trace);
}

static void end_draft(struct scanner *scanner)
{
    struct dump_draft *draft = &scanner->draft;
    if (!scanner->drafting)
        return;
    if (!draft->has_end) {
        draft->dump.damaged = true;
        diag_damage(scanner->trace->diag,
                    "%s: offset %" PRIu64 ": the dump is cut off; whatever followed is lost", scanner->name,
                    draft->dump.end_offset);
    }
    draft->dump.cause.name[UT_NAME_SIZE - 1] = '\0';
    draft->dump.cause.taken_ns = clock_clamp(draft->dump.cause.taken_ns);
    if (!scanner->trace->index->failed)
        dump_join(scanner->trace, draft);
    for (uint32_t i = 0; i < table_count(&draft->lanes); i++)
        free(((struct draft_lane *)table_value(&draft->lanes, i))->chunks.items);
    table_release(&draft->lanes);
    free(draft->anchors.items);
    free(draft->entries.items);
    scanner->drafting = false;
}

static void take_block(struct scanner *scanner, uint64_t offset, const struct ut_block_header *header)
{
    struct dump_draft *draft = &scanner->draft;
    if (scanner->drafting && (header->dump_id != draft->dump.id || header->index == 0))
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
    const char *fault = header->kind == UT_BLOCK_ENTRIES ? take_entries(scanner, offset) : NULL;
    if (fault) {
        draft->dump.damaged = true;
        diag_damage(scanner->trace->diag, "%s: offset %" PRIu64 ": a block of descriptions is lost: %s",
                    scanner->name, offset, fault);
    }
    if (draft->has_end)
        end_draft(scanner);
}

/* The offset of the first header from `offset` on, or the store's size. */
static uint64_t find_header(const struct scanner *scanner, uint64_t offset)
{
    enum {
        WINDOW = 16 * 1024
    };
    uint8_t *window = scanner->trace->index->buffers->raw;
    for (;; offset += WINDOW - sizeof(struct ut_block_header)) {
        const ssize_t got = stores_read(scanner->trace->stores, scanner->store, offset, window, WINDOW);
        const size_t found = got > 0 ? block_find_header(window, (size_t)got) : 0;
        if (got > 0 && found < (size_t)got)
            return offset + found;
        if (got < WINDOW)
            return scanner->size;
    }
}

/* Searches from `resume`, the start of the last block's content, in case that block was cut short. */
static uint64_t skip_damage(struct scanner *scanner, uint64_t offset, uint64_t resume,
                            const struct ut_block_header *header)
{
    struct diag *diag = scanner->trace->diag;
    const uint64_t found = find_header(scanner, resume);
    const bool has_magic = memcmp(header->magic, UT_DUMP_MAGIC, UT_MAGIC_SIZE) == 0;
    scanner->loss_reported = true;
    if (found < offset)
        diag_damage(diag, "%s: offset %" PRIu64 ": a block is cut short", scanner->name, found);
    else if (has_magic && header->version > UT_DUMP_VERSION)
        diag_damage(diag,
                    "%s: offset %" PRIu64 ": skipped %" PRIu64
                    " bytes that are damaged, or of the newer format version %u",
                    scanner->name, offset, found - offset, header->version);
    else
        diag_damage(diag, "%s: offset %" PRIu64 ": skipped %" PRIu64 " bytes that are no intact block",
                    scanner->name, offset, found - offset);
    return found;
}

void dump_scan(struct trace *trace, uint32_t store)
{
    struct scanner scanner = {.trace = trace,
                              .store = store,
                              .name = stores_name(trace->stores, store),
                              .size = stores_size(trace->stores, store)};
    uint16_t newer_version = 0;
    for (uint64_t offset = 0, resume = 0; offset < scanner.size && !trace->index->failed;) {
        struct ut_block_header header = {0};
        const ssize_t got = stores_read(trace->stores, store, offset, &header, sizeof header);
        if (got < 0) {
            diag_damage(trace->diag, "%s: offset %" PRIu64 ": cannot read: %s", scanner.name, offset,
                        strerror(errno));
            break;
        }
        const enum block_verdict verdict =
            (size_t)got == sizeof header ? block_check_header(&header) : BLOCK_INVALID;
        const uint64_t content = offset + sizeof header;
        if (verdict == BLOCK_NEWER) {
            if (newer_version != header.version)
                diag_damage(trace->diag,
                            "%s: offset %" PRIu64
                            ": a dump of the newer format version %u; this utrace reads version %d",
                            scanner.name, offset, header.version, UT_DUMP_VERSION);
            newer_version = header.version;
            offset = resume = find_header(&scanner, content);
        } else if (verdict == BLOCK_INVALID) {
            offset = skip_damage(&scanner, offset, resume, &header);
            resume = offset + 1;
        } else if (content + header.stored_size > scanner.size) {
            diag_damage(trace->diag, "%s: offset %" PRIu64 ": a block is cut short", scanner.name, offset);
            offset = resume = find_header(&scanner, content);
        } else {
            take_block(&scanner, offset, &header);
            resume = content;
            offset = content + header.stored_size;
        }
    }
    end_draft(&scanner);
}
