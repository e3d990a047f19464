#include "decoder/reader/query/record_runs.h"

#include <errno.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/dumps/read_ahead.h"

/*
 * A run is a store of blocks: two sizes, and then LZ4. Unpacked, a block is records, each
 * followed by its payload. Packing takes less time than the file system would for the bytes that it saves.
 */
enum {
    BLOCK_SIZE = 32 * 1024,
    BLOCK_MAX = BLOCK_SIZE + sizeof(struct record) + UT_SPANNING_MAX,
    PACKED_MAX = LZ4_COMPRESSBOUND(BLOCK_MAX),
    PREFETCHED_MAX = 4,
    CACHE_LINE_SIZE = 64,
};

struct block_sizes {
    uint32_t packed;
    uint32_t unpacked;
};

struct run {
    struct record next;
    byte_buffer block;
    size_t taken;    /* Bytes of the block. */
    uint64_t offset; /* Of the next block. */
};

struct record_runs {
    struct diag *diag;
    struct diag unheard;
    struct stores *stores;
    struct run *runs;
    size_t count;
    bool is_filling; /* The run at hand has a store. */
    struct {
        const char *items;
        size_t item_size;
    } prefetched[PREFETCHED_MAX];
    size_t prefetched_count;
    size_t pending_size;
    char pending[BLOCK_MAX];
    struct {
        struct block_sizes sizes;
        char bytes[PACKED_MAX];
    } packed;
};

struct record_runs *record_runs_create(struct diag *diag, size_t run_count, uint64_t records, uint64_t bytes)
{
    const uint64_t room = stores_spool_room() / 2;
    struct record_runs *runs =
        bytes < room && records < (room - bytes) / sizeof(struct record) ? calloc(1, sizeof *runs) : NULL;
    if (runs && (runs->stores = stores_create(&runs->unheard)) &&
        (runs->runs = calloc(run_count, sizeof *runs->runs))) {
        runs->diag = diag;
        return runs;
    }
    record_runs_free(runs);
    return NULL;
}

bool record_runs_add(struct record_runs *runs, const struct record *record)
{
    if (record) {
        memcpy(mempcpy(runs->pending + runs->pending_size, record, sizeof *record), record->payload,
               record->size);
        runs->pending_size += sizeof *record + record->size;
        if (runs->pending_size < BLOCK_SIZE)
            return true;
    }
    const int size =
        LZ4_compress_default(runs->pending, runs->packed.bytes, (int)runs->pending_size, PACKED_MAX);
    runs->packed.sizes = (struct block_sizes){(uint32_t)size, (uint32_t)runs->pending_size};
    if ((!runs->is_filling &&
         stores_add_spooled(runs->stores, "the temporary file of merged records") == STORE_NONE) ||
        !stores_append(runs->stores, &runs->packed, sizeof runs->packed.sizes + (size_t)size))
        return false;
    runs->pending_size = 0;
    runs->is_filling = record != NULL;
    runs->count += !record;
    return true;
}

void record_runs_prefetch(struct record_runs *runs, const void *by_lane, size_t item_size)
{
    if (runs->prefetched_count == PREFETCHED_MAX)
        return;
    runs->prefetched[runs->prefetched_count].items = by_lane;
    runs->prefetched[runs->prefetched_count++].item_size = item_size;
}

/* So many lanes fit no cache. A record's turn comes after about one of each other run. GCC drops a call that
 * only fetches, unless it is inlined first. */
static inline __attribute__((always_inline)) void prefetch(const struct record_runs *runs,
                                                           const struct record *record)
{
    for (size_t i = 0; i < runs->prefetched_count; i++) {
        const char *item = runs->prefetched[i].items + record->lane_number * runs->prefetched[i].item_size;
        for (size_t at = 0; at < runs->prefetched[i].item_size; at += CACHE_LINE_SIZE)
            __builtin_prefetch(item + at);
        __builtin_prefetch(item + runs->prefetched[i].item_size - 1);
    }
}

static bool report_unreadable(const struct record_runs *runs, uint32_t number)
{
    return diag_error(runs->diag, "%s: cannot read: %s", stores_name(runs->stores, number), strerror(errno));
}

static bool read_block(struct record_runs *runs, uint32_t number)
{
    struct run *run = &runs->runs[number];
    if (run->offset == stores_size(runs->stores, number))
        return false;
    struct block_sizes sizes;
    errno = EIO;
    if (stores_read(runs->stores, number, run->offset, &sizes, sizeof sizes) != sizeof sizes ||
        sizes.packed > PACKED_MAX || sizes.unpacked > BLOCK_MAX ||
        stores_read(runs->stores, number, run->offset + sizeof sizes, runs->packed.bytes, sizes.packed) !=
            sizes.packed)
        return report_unreadable(runs, number);
    if (sizes.unpacked == 0)
        return false;
    if (!byte_buffer_fit(&run->block, sizes.unpacked))
        return diag_no_memory(runs->diag);
    if (LZ4_decompress_safe(runs->packed.bytes, (char *)run->block.items, (int)sizes.packed,
                            (int)sizes.unpacked) != (int)sizes.unpacked)
        return report_unreadable(runs, number);
    run->block.count = sizes.unpacked;
    run->offset += sizeof sizes + sizes.packed;
    run->taken = 0;
    return true;
}

bool record_runs_advance(struct record_runs *runs, uint32_t number)
{
    struct run *run = &runs->runs[number];
    if (run->taken == run->block.count && !read_block(runs, number))
        return false;
    const uint8_t *bytes = run->block.items + run->taken;
    prefetch(runs, memcpy(&run->next, bytes, sizeof run->next));
    run->next.payload = bytes + sizeof run->next;
    run->taken += sizeof run->next + run->next.size;
    for (size_t at = 0; at < sizeof run->next + CACHE_LINE_SIZE; at += CACHE_LINE_SIZE)
        __builtin_prefetch(run->block.items + run->taken + at);
    return true;
}

const struct record *record_runs_record(const struct record_runs *runs, size_t number)
{
    return &runs->runs[number].next;
}

void record_runs_free(struct record_runs *runs)
{
    if (!runs)
        return;
    for (size_t i = 0; i < runs->count; i++)
        free(runs->runs[i].block.items);
    stores_free(runs->stores);
    free(runs->runs);
    free(runs);
}
