/* Looks things up in the parts of a ledger. */
#include <stdlib.h>

#include "decoder/analysis/diagnose/ledger.h"

static int compare_rank_to_part(const void *rank, const void *part)
{
    return COMPARE(*(const uint32_t *)rank, ((const struct part *)part)->rank);
}

const struct part *strand_part(const struct strand *strand, uint32_t rank, enum side side)
{
    if (!strand->is_channel)
        return bsearch(&rank, strand->parts.items, strand->parts.count, sizeof(struct part),
                       compare_rank_to_part);
    for (size_t i = 0; i < strand->parts.count; i++) {
        if (strand->parts.items[i].side == side)
            return &strand->parts.items[i];
    }
    return NULL;
}

bool part_next(const struct part *part, uint64_t sequence, uint64_t *next)
{
    for (const struct run *run = part->runs; run < part->runs + part->run_count; run++) {
        if (run_last(run) > sequence) {
            *next = run->first > sequence ? run->first
                                          : sequence + run->stride - (sequence - run->first) % run->stride;
            return true;
        }
    }
    return false;
}

const struct run *part_find_run(const struct part *part, bool finished)
{
    for (uint32_t i = 0; i < part->run_count; i++) {
        const struct run *run = part->runs + (finished ? part->run_count - 1 - i : i);
        if ((run->progress == PROGRESS_FINISHED) == finished)
            return run;
    }
    return NULL;
}

static int compare_sequence_to_run(const void *sequence, const void *run)
{
    const uint64_t wanted = *(const uint64_t *)sequence;
    return wanted < ((const struct run *)run)->first ? -1 : wanted > run_last(run);
}

const struct run *part_run_of(const struct part *part, uint64_t sequence)
{
    const struct run *run =
        bsearch(&sequence, part->runs, part->run_count, sizeof *run, compare_sequence_to_run);
    return run && (sequence - run->first) % run->stride == 0 ? run : NULL;
}

enum progress part_progress(const struct part *part, uint64_t sequence)
{
    const struct run *run = part_run_of(part, sequence);
    return run ? run->progress : PROGRESS_ABSENT;
}
