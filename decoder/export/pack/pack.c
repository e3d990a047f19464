/*
 * The input's bytes are copied as they are, so that damage stays visible and unknown blocks survive. One dump
 * of each process takes in the call sites and frames, which renumbers the blocks after them. A redacted pack
 * takes only blocks whose checksums hold, since other bytes could be anything; the gaps still tell of the
 * loss.
 */
#include "decoder/export/pack/pack.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/export/pack/redact.h"
#include "decoder/reader/dumps/dump_block.h"
#include "decoder/reader/symbols/stacks.h"
#include "decoder/support/progress.h"
#include "schema/checksum.h"

struct packer {
    struct trace *trace;
    struct call_sites *sites;
    struct output *output;
    struct table copied; /* Store numbers. */
    uint32_t store;      /* The one being copied, */
    uint64_t offset;     /* and how far. */
    bool redacts;
    struct redaction redaction;
    struct block_buffers buffers;
    struct ut_dump_writer writer;
    char body[UT_ENTRY_MAX];
};

static bool read_exactly(const struct packer *packer, uint64_t offset, void *bytes, size_t size)
{
    const ssize_t got = stores_read(packer->trace->stores, packer->store, offset, bytes, size);
    return got == (ssize_t)size ||
           diag_error(packer->trace->diag, "%s: cannot read: %s",
                      stores_name(packer->trace->stores, packer->store),
                      got < 0 ? strerror(errno) : "the file has shrunk since it was opened");
}

static size_t next_part(const struct packer *packer, uint64_t end)
{
    return end - packer->offset < OUTPUT_RESERVE_MAX ? end - packer->offset : OUTPUT_RESERVE_MAX;
}

static bool copy_bytes(struct packer *packer, uint64_t end)
{
    while (packer->offset < end && packer->output->error == 0) {
        const size_t size = next_part(packer, end);
        char *to = output_reserve(packer->output, size);
        if (!read_exactly(packer, packer->offset, to, size))
            return false;
        output_commit(packer->output, to + size);
        packer->offset += size;
    }
    return packer->output->error == 0;
}

/* Passes whatever stands before the next header, which it reads. At `end` there is none. */
static bool reach_header(struct packer *packer, uint64_t end, struct ut_block_header *header)
{
    for (size_t size = sizeof *header; end - packer->offset >= sizeof *header;
         size = next_part(packer, end)) {
        char *to = output_reserve(packer->output, size);
        if (!read_exactly(packer, packer->offset, to, size))
            return false;
        const size_t found = block_find_header(to, size);
        const size_t passed = found < size ? found : size - sizeof *header + 1;
        output_commit(packer->output, packer->redacts ? to : to + passed);
        packer->offset += passed;
        if (found < size) {
            memcpy(header, to + found, sizeof *header);
            return true;
        }
    }
    if (packer->redacts)
        packer->offset = end;
    return copy_bytes(packer, end);
}

static bool to_output(void *output, const void *bytes, size_t size)
{
    output_bytes(output, bytes, size);
    return true;
}

static bool look_up_callers(struct packer *packer, const struct trace_process *process)
{
    struct merge *merge = merge_open(packer->trace, process->lanes.items, process->lanes.count);
    if (!merge)
        return false;
    const struct record *record;
    for (uint64_t count = 0; (record = merge_next(merge)) && call_sites_find(packer->sites, record);
         count++) {
        if (count % 8192 == 0)
            progress_show("packing", table_count(&packer->copied) - 1, packer->trace->dumps.count);
    }
    merge_close(merge);
    return !record;
}

static bool write_call_sites(struct packer *packer, const struct trace_process *process)
{
    uint32_t caller = call_sites_caller_count(packer->sites);
    if (!look_up_callers(packer, process))
        return false;
    for (; caller < call_sites_caller_count(packer->sites); caller++) {
        const uint32_t size = call_sites_encode(packer->sites, caller, packer->body);
        if (size > 0)
            ut_dump_writer_entry(&packer->writer, UT_ENTRY_CALL_SITE, 0, packer->body, size);
    }
    return true;
}

static bool write_frames(struct packer *packer, const struct trace_process *process)
{
    saved_stacks saved = {0};
    struct unwound_stack stack = {0};
    bool going = stacks_list(process, &saved) || diag_no_memory(packer->trace->diag);
    for (size_t i = 0; going && i < saved.count; i++) {
        going = stack_unwind(packer->sites, &saved.items[i], &stack);
        const uint32_t size = going ? stack_encode(&saved.items[i], &stack, packer->body) : 0;
        if (size > 0)
            ut_dump_writer_entry(&packer->writer, UT_ENTRY_FRAMES, 0, packer->body, size);
    }
    free(stack.frames.items);
    free(saved.items);
    return going;
}

static void start_blocks(struct packer *packer, uint64_t dump_id, uint32_t index)
{
    ut_dump_writer_start(&packer->writer, dump_id, to_output, packer->output);
    packer->writer.block_count = index;
}

/* Writes them as blocks from `index` on, and says how many that took. */
static bool write_resolved(struct packer *packer, const struct trace_dump *dump, uint32_t index,
                           uint32_t *blocks)
{
    start_blocks(packer, dump->id, index);
    if (!write_call_sites(packer, dump->process) || !write_frames(packer, dump->process))
        return false;
    ut_dump_writer_finish(&packer->writer);
    *blocks = packer->writer.block_count - index;
    return true;
}

/* `header` is that at the offset, with its new index. */
static bool pass_block(struct packer *packer, struct ut_block_header header, uint64_t limit)
{
    struct ut_block_header stored;
    const bool has_entries = header.kind == UT_BLOCK_ENTRIES;
    const bool is_dropped =
        packer->redacts && block_load_start(packer->trace->stores, packer->store, packer->offset, &stored,
                                            &packer->buffers, has_entries ? UT_BLOCK_MAX : 0) != NULL;
    packer->offset += sizeof header;
    const uint64_t end = MIN(packer->offset + header.stored_size, limit);
    if (is_dropped)
        return true;
    if (packer->redacts && has_entries) {
        packer->offset = end;
        start_blocks(packer, header.dump_id, header.index);
        return (redact_entries(&packer->redaction, packer->buffers.raw, stored.raw_size, &packer->writer) ||
                diag_no_memory(packer->trace->diag)) &&
               ut_dump_writer_finish(&packer->writer);
    }
    header.header_checksum = ut_checksum(&header, offsetof(struct ut_block_header, header_checksum));
    output_bytes(packer->output, &header, sizeof header);
    return copy_bytes(packer, end);
}

/* If these are the blocks of a `carrier`, what is resolved follows the first, which has the identity. */
static bool copy_blocks(struct packer *packer, uint64_t end, const struct trace_dump *carrier)
{
    uint32_t shift = 0;
    for (bool is_first = true; packer->offset < end; is_first = false) {
        struct ut_block_header header = {0};
        if (!reach_header(packer, end, &header))
            return false;
        if (packer->offset == end)
            break;
        header.index += carrier && header.dump_id == carrier->id ? shift : 0;
        if (!pass_block(packer, header, end) || (carrier && is_first && packer->offset < end &&
                                                 !write_resolved(packer, carrier, header.index + 1, &shift)))
            return false;
    }
    return true;
}

static bool copy_until(struct packer *packer, uint64_t end)
{
    return packer->redacts ? copy_blocks(packer, end, NULL) : copy_bytes(packer, end);
}

static const struct trace_dump *choose_carrier(const struct trace_process *process)
{
    const struct trace_dump *best = trace_newest_dump(process);
    for (size_t i = 0; best->damaged && i < process->dumps.count; i++) {
        const struct trace_dump *dump = process->dumps.items[i];
        if (!dump->damaged || dump->end_offset - dump->start_offset > best->end_offset - best->start_offset)
            best = dump;
    }
    return best;
}

static int by_place(const void *left, const void *right)
{
    const struct trace_dump *a = *(struct trace_dump *const *)left, *b = *(struct trace_dump *const *)right;
    return a->store != b->store ? COMPARE(a->store, b->store) : COMPARE(a->start_offset, b->start_offset);
}

static bool finish_store(struct packer *packer)
{
    return packer->store == STORE_NONE ||
           copy_until(packer, stores_size(packer->trace->stores, packer->store));
}

/* Moves on to the store, unless it has been entered before. */
static bool enter_store(struct packer *packer, uint32_t store)
{
    if (table_find(&packer->copied, &store, sizeof store) != TABLE_NONE)
        return true;
    if (!finish_store(packer))
        return false;
    packer->store = store;
    packer->offset = 0;
    return table_add(&packer->copied, &store, sizeof store) != TABLE_NONE ||
           diag_no_memory(packer->trace->diag);
}

static bool copy_dumps(struct packer *packer, struct trace_dump **dumps, size_t count)
{
    array_sort(dumps, count, sizeof *dumps, by_place);
    for (size_t i = 0; i < count; i++) {
        if (!enter_store(packer, dumps[i]->store))
            return false;
        if (dumps[i] == choose_carrier(dumps[i]->process) &&
            !(copy_until(packer, dumps[i]->start_offset) &&
              copy_blocks(packer, dumps[i]->end_offset, dumps[i])))
            return false;
    }
    return true;
}

/* A second copy of a dump may hold what the first has lost. */
static bool copy_spares(struct packer *packer)
{
    for (size_t i = 0; i < packer->trace->lanes.count; i++) {
        const struct trace_lane *lane = packer->trace->lanes.items[i];
        for (size_t k = 0; k < lane->chunks.count; k++) {
            if (!enter_store(packer, lane->chunks.items[k].store))
                return false;
        }
    }
    return true;
}

bool pack_write(struct trace *trace, struct call_sites *sites, bool redacts, struct output *output)
{
    if (redacts && trace->has_unknown_parts)
        return diag_error(trace->diag,
                          "the input has parts that only a newer utrace knows, so this one cannot redact it");
    struct packer *packer = calloc(1, sizeof *packer);
    struct trace_dump **dumps = calloc(trace->dumps.count, sizeof *dumps);
    bool written = false;
    if (packer && dumps) {
        packer->trace = trace;
        packer->sites = sites;
        packer->output = output;
        packer->redacts = redacts;
        packer->store = STORE_NONE;
        memcpy(dumps, trace->dumps.items, trace->dumps.count * sizeof *dumps);
        written = copy_dumps(packer, dumps, trace->dumps.count) &&
                  (trace->diag->damages == 0 || copy_spares(packer)) && finish_store(packer);
        table_release(&packer->copied);
        redaction_release(&packer->redaction);
    } else {
        diag_no_memory(trace->diag);
    }
    free(dumps);
    free(packer);
    return written;
}
