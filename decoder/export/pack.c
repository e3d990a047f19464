/*
 * The input's bytes are copied as they are, so that damage stays visible and unknown blocks survive. One dump
 * of each process takes in the call sites, which renumbers the blocks after them.
 */
#include "decoder/export/pack.h"

#include <errno.h>
#include <stdlib.h>

#include "decoder/reader/dumps/dump_block.h"
#include "decoder/support/progress.h"
#include "schema/checksum.h"

struct packer {
    struct trace *trace;
    struct call_sites *sites;
    struct output *output;
    struct table copied; /* Store numbers. */
    uint32_t store;      /* The one being copied, */
    uint64_t offset;     /* and how far. */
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

static bool copy_until(struct packer *packer, uint64_t end)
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

/* Copies whatever stands before the next header, which it reads. At `end` there is none. */
static bool copy_until_header(struct packer *packer, uint64_t end, struct ut_block_header *header)
{
    for (size_t size = sizeof *header; end - packer->offset >= sizeof *header;
         size = next_part(packer, end)) {
        char *to = output_reserve(packer->output, size);
        if (!read_exactly(packer, packer->offset, to, size))
            return false;
        const size_t found = block_find_header(to, size);
        const size_t passed = found < size ? found : size - sizeof *header + 1;
        output_commit(packer->output, to + passed);
        packer->offset += passed;
        if (found < size) {
            memcpy(header, to + found, sizeof *header);
            return true;
        }
    }
    return copy_until(packer, end);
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

/* Writes them as blocks from `index` on, and says how many that took. */
static bool write_call_sites(struct packer *packer, const struct trace_dump *dump, uint32_t index,
                             uint32_t *blocks)
{
    uint32_t caller = call_sites_caller_count(packer->sites);
    if (!look_up_callers(packer, dump->process))
        return false;
    ut_dump_writer_start(&packer->writer, dump->id, to_output, packer->output);
    packer->writer.block_count = index;
    for (; caller < call_sites_caller_count(packer->sites); caller++) {
        const uint32_t size = call_sites_encode(packer->sites, caller, packer->body);
        if (size > 0)
            ut_dump_writer_entry(&packer->writer, UT_ENTRY_CALL_SITE, 0, packer->body, size);
    }
    ut_dump_writer_finish(&packer->writer);
    *blocks = packer->writer.block_count - index;
    return true;
}

/* The call sites follow the first block, which has the identity. */
static bool copy_with_call_sites(struct packer *packer, const struct trace_dump *dump)
{
    uint32_t shift = 0;
    for (bool is_first = true; packer->offset < dump->end_offset; is_first = false) {
        struct ut_block_header header = {0};
        if (!copy_until_header(packer, dump->end_offset, &header))
            return false;
        if (packer->offset == dump->end_offset)
            break;
        header.index += header.dump_id == dump->id ? shift : 0;
        header.header_checksum = ut_checksum(&header, offsetof(struct ut_block_header, header_checksum));
        output_bytes(packer->output, &header, sizeof header);
        packer->offset += sizeof header;
        const uint64_t end = packer->offset + header.stored_size;
        if (!copy_until(packer, end < dump->end_offset ? end : dump->end_offset))
            return false;
        if (is_first && end < dump->end_offset && !write_call_sites(packer, dump, header.index + 1, &shift))
            return false;
    }
    return true;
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
            !(copy_until(packer, dumps[i]->start_offset) && copy_with_call_sites(packer, dumps[i])))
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

bool pack_write(struct trace *trace, struct call_sites *sites, struct output *output)
{
    struct packer *packer = calloc(1, sizeof *packer);
    struct trace_dump **dumps = calloc(trace->dumps.count, sizeof *dumps);
    bool written = false;
    if (packer && dumps) {
        packer->trace = trace;
        packer->sites = sites;
        packer->output = output;
        packer->store = STORE_NONE;
        memcpy(dumps, trace->dumps.items, trace->dumps.count * sizeof *dumps);
        written = copy_dumps(packer, dumps, trace->dumps.count) &&
                  (trace->diag->damages == 0 || copy_spares(packer)) && finish_store(packer);
        table_release(&packer->copied);
    } else {
        diag_no_memory(trace->diag);
    }
    free(dumps);
    free(packer);
    return written;
}
