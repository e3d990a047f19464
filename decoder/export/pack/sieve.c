#include "decoder/export/pack/sieve.h"

#include <stdlib.h>
#include <string.h>

/* Of sequence numbers. */
struct run {
    uint64_t first;
    uint64_t end;
};

struct sieve_lane {
    uint32_t payload_size;
    ARRAY_OF(struct run) runs;
    struct ut_lane_counts passed; /* In the dump that is being written. */
};

const struct sieve SIEVE_EMPTY = {.lanes.value_size = sizeof(struct sieve_lane)};

void sieve_release(struct sieve *sieve)
{
    for (uint32_t i = 0; i < table_count(&sieve->lanes); i++)
        free(((struct sieve_lane *)table_value(&sieve->lanes, i))->runs.items);
    table_release(&sieve->lanes);
}

bool sieve_admit(struct sieve *sieve, const struct record *record)
{
    const uint64_t key[] = {record->lane->process->number, record->lane->info.id};
    struct sieve_lane *lane = table_put(&sieve->lanes, key, sizeof key);
    if (!lane)
        return false;
    const uint32_t room = lane->payload_size = record->lane->info.object.payload_size;
    const struct run run = {record->sequence,
                            record->sequence +
                                (room > 0 && record->size > room ? (record->size + room - 1) / room : 1)};
    if (lane->runs.count == 0 || lane->runs.items[lane->runs.count - 1].end != run.first)
        return ARRAY_PUSH(&lane->runs, run);
    lane->runs.items[lane->runs.count - 1].end = run.end;
    return true;
}

static struct sieve_lane *lane_of(const struct sieve *sieve, const struct trace_process *process, uint64_t id)
{
    const uint64_t key[] = {process->number, id};
    return table_get(&sieve->lanes, key, sizeof key);
}

static int locate_sequence(const void *key, const void *item)
{
    const uint64_t *sequence = key;
    const struct run *run = item;
    return *sequence < run->first ? -1 : *sequence >= run->end;
}

static bool passes(const struct sieve_lane *lane, uint64_t sequence)
{
    return lane &&
           bsearch(&sequence, lane->runs.items, lane->runs.count, sizeof(struct run), locate_sequence);
}

void sieve_records(struct sieve *sieve, const struct trace_process *process,
                   const struct ut_block_header *block, const uint8_t *records, struct ut_dump_writer *writer)
{
    struct sieve_lane *lane = lane_of(sieve, process, block->lane_id);
    uint32_t run_start = 0, run_count = 0;
    for (uint32_t slot = 0, at = 0; lane && slot <= block->record_count; slot++) {
        struct ut_record_header header = {0};
        if (block->raw_size - at >= sizeof header)
            memcpy(&header, records + at, sizeof header);
        const uint32_t size = (uint32_t)sizeof header + ut_payload_bytes(header.length, lane->payload_size);
        const bool is_whole = slot < block->record_count && size <= block->raw_size - at;
        const uint64_t sequence = block->first_sequence + slot;
        if (is_whole && passes(lane, sequence)) {
            run_count++;
            lane->passed.newest_counter = header.counter;
            if (lane->passed.kept++ == 0)
                lane->passed.oldest_counter = header.counter;
        } else {
            if (run_count > 0)
                ut_dump_writer_records(writer, block->lane_id, sequence - run_count, run_count,
                                       records + run_start, at - run_start);
            run_count = 0;
            run_start = at + size;
        }
        if (!is_whole)
            break;
        at += size;
    }
}

void sieve_recount(struct sieve *sieve, const struct trace_process *process, uint8_t *body, uint32_t size)
{
    struct {
        struct ut_lane_info info;
        struct ut_lane_counts counts;
    } end;
    if (size < sizeof end)
        return;
    memcpy(&end, body, sizeof end);
    struct sieve_lane *lane = lane_of(sieve, process, end.info.id);
    const struct ut_lane_counts passed = lane ? lane->passed : (struct ut_lane_counts){0};
    if (lane)
        lane->passed = (struct ut_lane_counts){0};
    if (passed.kept >= end.counts.kept)
        return;
    end.counts.overwritten += end.counts.kept - passed.kept;
    end.counts.kept = passed.kept;
    end.counts.oldest_counter = passed.oldest_counter;
    end.counts.newest_counter = passed.newest_counter;
    memcpy(body, &end, sizeof end);
}

uint32_t sieve_kept(const struct sieve *sieve, const struct trace_process *process, uint8_t *body,
                    uint32_t size)
{
    uint32_t left = 0, payload_size;
    struct ut_kept_record kept;
    const uint32_t head_size = sizeof payload_size + sizeof kept;
    for (uint32_t at = 0; size - at >= head_size; at += head_size + payload_size) {
        memcpy(&payload_size, body + at, sizeof payload_size);
        memcpy(&kept, body + at + sizeof payload_size, sizeof kept);
        if (payload_size > size - at - head_size)
            break;
        if (passes(lane_of(sieve, process, kept.lane_id), kept.sequence)) {
            memmove(body + left, body + at, head_size + payload_size);
            left += head_size + payload_size;
        }
    }
    return left;
}
