/*
 * The input's bytes are copied as they are, so that damage stays visible and unknown blocks survive. One dump
 * of each process takes in the call sites and frames, which renumbers the blocks after them. A pack that is
 * to leave something out takes only blocks whose checksums hold, since other bytes could be anything; the
 * gaps in the numbers still tell of the loss.
 */
#include "decoder/export/pack/pack.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "decoder/export/pack/redact.h"
#include "decoder/export/pack/resolve.h"
#include "decoder/export/pack/sieve.h"
#include "decoder/reader/dumps/dump_block.h"
#include "decoder/support/progress.h"
#include "schema/checksum.h"

struct packer {
    const struct trace *trace;
    const struct pack_options *options;
    struct output *output;
    struct selection *selection;
    bool leaves_out; /* Anything at all. */
    bool sifts;      /* Records of the processes that it takes. */
    struct sieve sieve;
    struct redaction redaction;
    struct table dumps;  /* const struct trace_dump *, by id. */
    struct table copied; /* Store numbers. */
    uint32_t store;      /* The one being copied, */
    uint64_t offset;     /* and how far. */
    uint64_t dump_id;    /* That of the last block, */
    uint32_t shift;      /* and what is added to the indexes of its next ones. It may wrap. */
    struct block_buffers buffers;
    struct ut_dump_writer writer;
};

static bool pass_bytes(struct packer *packer, uint64_t end, bool keeps)
{
    struct stores *stores = packer->trace->stores;
    while (packer->offset < end && packer->output->error == 0) {
        const size_t size = MIN(end - packer->offset, OUTPUT_RESERVE_MAX);
        char *to = output_reserve(packer->output, size);
        const ssize_t got = stores_read(stores, packer->store, packer->offset, to, size);
        if (got != (ssize_t)size)
            return diag_error(packer->trace->diag, "%s: cannot read: %s", stores_name(stores, packer->store),
                              got < 0 ? strerror(errno) : "the file has shrunk since it was opened");
        output_commit(packer->output, keeps ? to + size : to);
        packer->offset += size;
    }
    return packer->output->error == 0;
}

/* Passes whatever stands before the next header, which it reads. At `end` there is none. */
static bool reach_header(struct packer *packer, uint64_t end, struct ut_block_header *header)
{
    const uint64_t found =
        block_search(packer->trace->stores, packer->store, packer->offset, end, packer->buffers.raw, header);
    return pass_bytes(packer, end - found < sizeof *header ? end : found, !packer->leaves_out);
}

static bool to_output(void *output, const void *bytes, size_t size)
{
    output_bytes(output, bytes, size);
    return true;
}

static void start_blocks(struct packer *packer, uint32_t index)
{
    ut_dump_writer_start(&packer->writer, packer->dump_id, to_output, packer->output);
    packer->writer.block_count = index + packer->shift;
}

/* The next block that is read has the index `next`. */
static void finish_blocks(struct packer *packer, uint32_t next)
{
    ut_dump_writer_finish(&packer->writer);
    packer->shift = packer->writer.block_count - next;
}

static bool add_resolved(struct packer *packer, const struct trace_process *process, uint32_t index)
{
    static const char filtered[] = UT_PAIR_FILTERED "\0yes";
    start_blocks(packer, index);
    if (packer->sifts)
        ut_dump_writer_entry(&packer->writer, UT_ENTRY_PAIR, 0, filtered, sizeof filtered);
    const bool written =
        write_resolved(packer->trace, process, packer->selection, packer->options->sites, &packer->writer);
    finish_blocks(packer, index);
    return written;
}

/* Whatever follows a malformed entry is dropped. */
static bool rewrite_entries(struct packer *packer, const struct trace_process *process, uint32_t size)
{
    struct ut_entry_header header;
    for (uint32_t at = 0; size - at >= sizeof header;) {
        memcpy(&header, packer->buffers.raw + at, sizeof header);
        if (ut_entry_span(header.size) > size - at)
            break;
        uint8_t *body = packer->buffers.raw + at + sizeof header;
        at += (uint32_t)ut_entry_span(header.size);
        if (packer->sifts && header.kind == UT_ENTRY_KEPT)
            header.size = sieve_kept(&packer->sieve, process, body, header.size);
        if (packer->sifts && header.kind == UT_ENTRY_LANE_END)
            sieve_recount(&packer->sieve, process, body, header.size);
        if (!packer->options->redacts)
            ut_dump_writer_entry(&packer->writer, header.kind, header.id, body, header.size);
        else if (!redact_entry(&packer->redaction, header, body, &packer->writer))
            return diag_no_memory(packer->trace->diag);
    }
    return true;
}

/* `header` is that at the offset. `dump` is null if the block belongs to none that could be read. */
static bool pass_block(struct packer *packer, struct ut_block_header header, const struct trace_dump *dump,
                       uint64_t limit)
{
    const bool has_entries = header.kind == UT_BLOCK_ENTRIES;
    const bool is_rewritten = packer->leaves_out && (has_entries || packer->sifts);
    const struct block_place place = {packer->offset, packer->store, header.stored_size};
    const bool is_dropped =
        packer->leaves_out && (!dump || !filter_takes_process(packer->options->filter, dump->process) ||
                               block_load(packer->trace->stores, place, &header, packer->buffers.stored,
                                          packer->buffers.raw, is_rewritten ? UT_BLOCK_MAX : 0) != NULL);
    packer->offset += sizeof header;
    const uint64_t end = MIN(packer->offset + header.stored_size, limit);
    if (is_dropped)
        return true;
    if (!is_rewritten) {
        header.index += packer->shift;
        header.header_checksum = ut_checksum(&header, offsetof(struct ut_block_header, header_checksum));
        output_bytes(packer->output, &header, sizeof header);
        return pass_bytes(packer, end, true);
    }
    packer->offset = end;
    start_blocks(packer, header.index);
    if (!has_entries)
        sieve_records(&packer->sieve, dump->process, &header, packer->buffers.raw, &packer->writer);
    const bool written = !has_entries || rewrite_entries(packer, dump->process, header.raw_size);
    finish_blocks(packer, header.index + 1);
    return written;
}

/*
 * They are `dump`'s, or else lie between dumps, where a second copy of one may. In a carrier, what is
 * resolved follows the first block, which has the identity.
 */
static bool copy_blocks(struct packer *packer, uint64_t end, const struct trace_dump *dump, bool is_carrier)
{
    if (!packer->leaves_out && !is_carrier)
        return pass_bytes(packer, end, true);
    for (bool is_first = true; packer->offset < end; is_first = false) {
        struct ut_block_header header = {0};
        if (!reach_header(packer, end, &header))
            return false;
        if (packer->offset == end)
            break;
        if (is_first || header.dump_id != packer->dump_id || header.index == 0)
            packer->shift = 0;
        packer->dump_id = header.dump_id;
        const struct trace_dump *const *owner =
            dump && dump->id == header.dump_id
                ? &dump
                : table_get(&packer->dumps, &header.dump_id, sizeof header.dump_id);
        if (!pass_block(packer, header, owner ? *owner : NULL, end) ||
            (is_carrier && is_first && packer->offset < end &&
             !add_resolved(packer, dump->process, header.index + 1)))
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
           copy_blocks(packer, stores_size(packer->trace->stores, packer->store), NULL, false);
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

static bool copy_dumps(struct packer *packer)
{
    const size_t count = packer->trace->dumps.count;
    struct trace_dump **dumps = malloc(count * sizeof *dumps);
    if (!dumps)
        return diag_no_memory(packer->trace->diag);
    qsort(memcpy(dumps, packer->trace->dumps.items, count * sizeof *dumps), count, sizeof *dumps, by_place);
    bool going = true;
    for (size_t i = 0; going && i < count; i++) {
        const struct trace_dump *dump = dumps[i];
        const bool is_carrier = dump == choose_carrier(dump->process) &&
                                filter_takes_process(packer->options->filter, dump->process);
        progress_show("packing", i, count);
        going = enter_store(packer, dump->store) && copy_blocks(packer, dump->start_offset, NULL, false) &&
                copy_blocks(packer, dump->end_offset, dump, is_carrier);
    }
    free(dumps);
    return going;
}

/* A second copy of a dump may hold what the first has lost. */
static bool copy_spares(struct packer *packer)
{
    for (size_t i = 0; i < packer->trace->lanes.count; i++) {
        const struct trace_lane *lane = packer->trace->lanes.items[i];
        for (size_t k = 0; k < lane->chunks.count; k++) {
            if (!enter_store(packer, lane->chunks.items[k].place.store))
                return false;
        }
    }
    return true;
}

/* Dumps are private to their owner, and stack memory is the best reason. */
static void protect_stacks(const struct packer *packer)
{
    bool has_stacks = false;
    for (size_t i = 0; i < packer->trace->processes.count; i++) {
        const trace_catalog *entries = &packer->trace->processes.items[i]->entries;
        for (size_t k = 0; k < entries->count; k++)
            has_stacks |= entries->items[k].kind == UT_ENTRY_STACK;
    }
    const struct output *output = packer->output;
    struct stat status;
    if (has_stacks && !packer->options->redacts && output->owns_fd && fstat(output->fd, &status) == 0 &&
        S_ISREG(status.st_mode))
        fchmod(output->fd, status.st_mode & S_IRWXU);
}

static bool choose_records(struct packer *packer)
{
    const struct trace *trace = packer->trace;
    if (packer->leaves_out && trace->has_unknown_parts)
        return diag_error(trace->diag,
                          "the input has parts that only a newer utrace knows, so this one cannot "
                          "redact or filter it");
    for (size_t i = 0; i < trace->dumps.count; i++) {
        const struct trace_dump **dump =
            table_put(&packer->dumps, &trace->dumps.items[i]->id, sizeof(uint64_t));
        if (!dump)
            return diag_no_memory(trace->diag);
        *dump = trace->dumps.items[i];
    }
    bool is_any_taken = false;
    for (size_t i = 0; i < trace->processes.count; i++)
        is_any_taken |= filter_takes_process(packer->options->filter, trace->processes.items[i]);
    if (!is_any_taken)
        return diag_error(trace->diag, "the filters leave no process to pack");
    if (packer->sifts && !selection_start(packer->selection, true))
        return false;
    for (const struct record *record; packer->sifts && (record = selection_next(packer->selection));) {
        if (!sieve_admit(&packer->sieve, record))
            return diag_no_memory(trace->diag);
    }
    return trace->diag->errors == 0;
}

bool pack_write(const struct trace *trace, const struct pack_options *options, struct output *output)
{
    const struct filter *filter = options->filter;
    struct packer *packer = calloc(1, sizeof *packer);
    if (!packer)
        return diag_no_memory(trace->diag);
    packer->trace = trace;
    packer->options = options;
    packer->output = output;
    packer->sifts = filter->objects.count > 0 || filter_looks_at_records(filter);
    packer->leaves_out = options->redacts || packer->sifts || filter->pids.count + filter->ranks.count > 0;
    packer->sieve = SIEVE_EMPTY;
    packer->dumps.value_size = sizeof(struct trace_dump *);
    packer->store = STORE_NONE;
    protect_stacks(packer);
    const bool written = (packer->selection = selection_open(trace, filter)) && choose_records(packer) &&
                         copy_dumps(packer) && (trace->diag->damages == 0 || copy_spares(packer)) &&
                         finish_store(packer);
    selection_free(packer->selection);
    sieve_release(&packer->sieve);
    redaction_release(&packer->redaction);
    table_release(&packer->dumps);
    table_release(&packer->copied);
    free(packer);
    return written;
}
