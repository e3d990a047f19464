#include "decoder/reader/query/merge.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/dumps/lane_cursor.h"
#include "decoder/reader/query/record_runs.h"
#include "decoder/support/progress.h"
#include "decoder/support/tournament.h"

/*
 * For all lanes' windows together, and for what else each lane costs. Past about 1,000 lanes a window holds
 * part of a block, which is then reread.
 */
enum {
    LANES_SIZE = 36 << 20,
    LANE_OVERHEAD = 1536,
};

/* Past this many lanes rereading costs more than merging them in groups first, by way of a temporary file. */
enum {
    DIRECT_LANES_MAX = 2048,
    GROUP_LANES = 256,
};

struct merge {
    struct record_runs *runs; /* In place of the cursors; or null. */
    struct lane_cursor *cursors;
    struct block_order *orders; /* One for each cursor, once there are helpers; else null. */
    size_t cursor_count;
    struct tournament turns;
    size_t given;               /* The cursor whose record was given last, or none. */
    struct lane_cursor *peeked; /* The same, if the tournament has its next time already; else null. */
    int64_t peeked_ns;
    struct lane_reading reading;
};

void merge_prefetch(struct merge *merge, const void *by_lane, size_t item_size)
{
    if (merge && merge->runs && by_lane)
        record_runs_prefetch(merge->runs, by_lane, item_size);
}

/* Null if the lanes are better merged at once, or if there is no room. */
static struct record_runs *merge_groups(const struct trace *trace, struct trace_lane *const *lanes,
                                        size_t count, size_t filled)
{
    uint64_t records = 0, bytes = 0;
    for (size_t i = 0; filled > DIRECT_LANES_MAX && i < count; i++) {
        records += lanes[i]->counts.kept;
        bytes += lanes[i]->counts.kept * lanes[i]->info.object.payload_size;
    }
    struct record_runs *runs =
        bytes + records * sizeof(struct ut_record_header) > LANES_SIZE
            ? record_runs_create(trace->diag, howmany(filled, GROUP_LANES), records, bytes)
            : NULL;
    for (size_t first = 0, end = 0, left = filled; runs && left > 0; first = end) {
        for (const size_t rest = left - MIN(left, GROUP_LANES); left > rest; end++)
            left -= trace_lane_has_records(lanes[end]);
        struct merge *group = merge_open(trace, lanes + first, end - first);
        bool is_added = group != NULL;
        for (const struct record *record; is_added && (record = merge_next(group));)
            is_added = record_runs_add(runs, record);
        merge_close(group);
        progress_show("merging", end, count);
        if (!is_added || !record_runs_add(runs, NULL)) {
            record_runs_free(runs);
            runs = NULL;
        }
    }
    return runs;
}

/* The time of the cursor's next record. */
static inline uint64_t advance(struct merge *merge, size_t number)
{
    struct lane_cursor *cursor = &merge->cursors[number];
    if (lane_cursor_advance(cursor, &merge->reading))
        return (uint64_t)cursor->record.time_ns;
    lane_cursor_release(cursor);
    return TOURNAMENT_ENDED;
}

struct merge *merge_open(const struct trace *trace, struct trace_lane *const *lanes, size_t count)
{
    size_t filled = 0;
    for (size_t i = 0; i < count; i++)
        filled += trace_lane_has_records(lanes[i]);
    struct merge *merge = malloc(sizeof *merge);
    if (merge) {
        memset(merge, 0, offsetof(struct merge, reading));
        merge->reading.trace = trace;
        merge->reading.ahead = (struct read_ahead){.stores = trace->stores};
        if ((merge->runs = merge_groups(trace, lanes, count, filled))) {
            record_runs_start(merge->runs);
            return merge;
        }
        merge->cursors = calloc(filled + 1, sizeof *merge->cursors);
        merge->given = SIZE_MAX;
    }
    if (!merge || !merge->cursors || !tournament_init(&merge->turns, filled)) {
        merge_close(merge);
        diag_no_memory(trace->diag);
        return NULL;
    }
    const uint32_t window_limit = (uint32_t)MAX(LANES_SIZE / (filled + 1), LANE_OVERHEAD) - LANE_OVERHEAD;
    for (size_t i = 0; i < count; i++) {
        if (!trace_lane_has_records(lanes[i]))
            continue;
        const size_t number = merge->cursor_count++;
        lane_cursor_start(&merge->cursors[number], lanes[i], window_limit);
        merge->turns.times[number] = advance(merge, number);
    }
    tournament_start(&merge->turns);
    return merge;
}

/* The processor plays the round after this record's while the caller works on it. */
static inline const struct record *give_winner(struct merge *merge)
{
    const size_t given = merge->given = tournament_winner(&merge->turns);
    merge->peeked = NULL;
    if (given >= merge->cursor_count)
        return NULL;
    struct lane_cursor *cursor = &merge->cursors[given];
    if (lane_cursor_peek(cursor, &merge->peeked_ns)) {
        merge->peeked = cursor;
        tournament_move_winner(&merge->turns, given, (uint64_t)merge->peeked_ns);
    }
    return &cursor->record;
}

static __attribute__((noinline)) const struct record *next_unpeeked(struct merge *merge)
{
    if (merge->runs)
        return record_runs_next(merge->runs);
    if (merge->given < merge->cursor_count)
        tournament_move_winner(&merge->turns, merge->given, advance(merge, merge->given));
    return give_winner(merge);
}

const struct record *merge_next(struct merge *merge)
{
    if (!merge->peeked)
        return next_unpeeked(merge);
    lane_cursor_step(merge->peeked, merge->peeked_ns);
    return give_winner(merge);
}

void merge_expect_help(struct merge *merge)
{
    merge->orders = calloc(merge->cursor_count + 1, sizeof *merge->orders);
    for (size_t i = 0; merge->orders && i < merge->cursor_count; i++)
        merge->cursors[i].order = &merge->orders[i];
}

bool merge_help(struct merge *merge, char room[WHOLE_BLOCK_MAX])
{
    return read_ahead_help(&merge->reading.ahead, room);
}

void merge_close(struct merge *merge)
{
    if (!merge)
        return;
    for (size_t i = 0; i < merge->cursor_count; i++)
        lane_cursor_release(&merge->cursors[i]);
    record_runs_free(merge->runs);
    for (size_t i = 0; merge->orders && i < merge->cursor_count; i++)
        free(merge->orders[i].raw.items);
    free(merge->orders);
    free(merge->cursors);
    free(merge->turns.times);
    free(merge);
}
