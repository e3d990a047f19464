#include "decoder/reader/query/record_runs.h"

#include <errno.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/input/stores.h"
#include "decoder/support/tournament.h"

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
    BATCH_RECORDS = 16,
};

struct block_sizes {
    uint32_t packed;
    uint32_t unpacked;
};

struct run {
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
    struct tournament turns;
    size_t emptied; /* The run whose block ended with the batch, or none. */
    struct record batch[BATCH_RECORDS];
    size_t batch_count;
    size_t given;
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
        (runs->runs = calloc(run_count, sizeof *runs->runs)) && tournament_init(&runs->turns, run_count)) {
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

/* GCC drops a call that only fetches, unless it is inlined first. */
static inline __attribute__((always_inline)) void prefetch(const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE_SIZE)
        __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + size - 1);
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

static uint64_t next_time(const struct run *run)
{
    uint64_t time_ns;
    memcpy(&time_ns, run->block.items + run->taken + offsetof(struct record, time_ns), sizeof time_ns);
    return time_ns;
}

static uint64_t next_block_time(struct record_runs *runs, size_t number)
{
    return read_block(runs, (uint32_t)number) ? next_time(&runs->runs[number]) : TOURNAMENT_ENDED;
}

void record_runs_start(struct record_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        runs->turns.times[i] = next_block_time(runs, i);
    tournament_start(&runs->turns);
    runs->emptied = SIZE_MAX;
}

/* So many lanes fit no cache. What a batch needs of them is fetched side by side, just before its use. */
static void fill_batch(struct record_runs *runs)
{
    if (runs->emptied != SIZE_MAX)
        tournament_move_winner(&runs->turns, runs->emptied, next_block_time(runs, runs->emptied));
    runs->emptied = SIZE_MAX;
    runs->batch_count = runs->given = 0;
    for (size_t number; runs->batch_count < BATCH_RECORDS && runs->emptied == SIZE_MAX &&
                        (number = tournament_winner(&runs->turns)) < runs->count;) {
        struct run *run = &runs->runs[number];
        struct record *record =
            memcpy(&runs->batch[runs->batch_count++], run->block.items + run->taken, sizeof *record);
        record->payload = run->block.items + run->taken + sizeof *record;
        run->taken += sizeof *record + record->size;
        prefetch((const char *)record->payload, 2 * (sizeof *record + CACHE_LINE_SIZE));
        for (size_t i = 0; i < runs->prefetched_count; i++)
            prefetch(runs->prefetched[i].items + record->lane_number * runs->prefetched[i].item_size,
                     runs->prefetched[i].item_size);
        if (run->taken == run->block.count)
            runs->emptied = number;
        else
            tournament_move_winner(&runs->turns, number, next_time(run));
    }
}

const struct record *record_runs_next(struct record_runs *runs)
{
    if (runs->given == runs->batch_count)
        fill_batch(runs);
    return runs->given < runs->batch_count ? &runs->batch[runs->given++] : NULL;
}

void record_runs_free(struct record_runs *runs)
{
    if (!runs)
        return;
    for (size_t i = 0; i < runs->count; i++)
        free(runs->runs[i].block.items);
    stores_free(runs->stores);
    free(runs->runs);
    free(runs->turns.times);
    free(runs);
}
