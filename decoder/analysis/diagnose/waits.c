#include "decoder/analysis/diagnose/stages.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* A hung strand has two or three. One that was dumped while it ran may have as many as it has ranks. */
    WAITS_PER_STRAND_MAX = 8,
};

struct candidate {
    uint64_t sequence;
    bool is_doubtful;
};

typedef ARRAY_OF(struct candidate) candidate_list;

static bool has_exited_well(const struct part *part)
{
    const struct ut_status *status = &trace_newest_dump(part->coverage->process)->status;
    return status->exited && status->exit_status == 0;
}

static bool add_candidate(candidate_list *candidates, uint64_t sequence, bool is_doubtful)
{
    return ARRAY_PUSH(candidates, (struct candidate){sequence, is_doubtful});
}

/* With no record of ends, the leader is known to wait only in what another member lacks. */
static bool add_queued_candidates(candidate_list *candidates, const struct strand *strand,
                                  const struct part *part)
{
    uint64_t next;
    if (part_next(strand->leader, part_last(part), &next) &&
        part_progress(strand->leader, next) == PROGRESS_QUEUED && !add_candidate(candidates, next, false))
        return false;
    const struct run *last = part->runs + part->run_count - 1;
    if (last->progress != PROGRESS_QUEUED || has_exited_well(part))
        return true;
    const size_t member_count = strand->is_channel ? 2 : strand->group->members.count;
    return add_candidate(candidates, run_last(last), true) &&
           (part != strand->leader || strand->parts.count == member_count ||
            add_candidate(candidates, last->first, false));
}

/*
 * A rank waits in its oldest unfinished operation or, if its device is yet to start that, in the oldest that
 * it started. One that waits for several posted operations together may have all but the newest.
 */
static bool add_candidates(candidate_list *candidates, const struct job *job, const struct strand *strand,
                           const struct part *part)
{
    const bool is_early = part->coverage->is_early;
    bool seen[PROGRESS_ABSENT] = {
        [PROGRESS_FINISHED] = true, [PROGRESS_QUEUED] = true, [PROGRESS_POSTED] = true};
    const struct run *newest = NULL;
    for (uint32_t i = 0; i < part->run_count && !seen[PROGRESS_STARTED]; i++) {
        const struct run *run = part->runs + i;
        if (run->progress == PROGRESS_ISSUED || run->progress == PROGRESS_WATCHED)
            newest = run;
        if (!seen[run->progress] &&
            !add_candidate(candidates, run->first, is_early || !progress_is_wait(run->progress)))
            return false;
        seen[run->progress] = true;
    }
    return (!newest || !strand->has_posts || add_candidate(candidates, run_last(newest), is_early)) &&
           (!job_rank(job, strand->leader->rank)->omits_ends ||
            add_queued_candidates(candidates, strand, part));
}

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    if (first->is_doubtful != second->is_doubtful)
        return COMPARE(first->is_doubtful, second->is_doubtful);
    /* Of doubtful waits the newest are the likeliest to be real. */
    return first->is_doubtful ? COMPARE(second->sequence, first->sequence)
                              : COMPARE(first->sequence, second->sequence);
}

/* The ledger keeps no values of messages, so mismatches_blame decides whether the two ends differ. */
static bool ends_may_disagree(const struct tally *tally, const struct strand *strand)
{
    if (strand->parts.count != 2 || strand->signature_stage != STAGE_ISSUE || tally->pairs_by_order ||
        tally_absent(tally) + tally_unknown(tally) > 0)
        return false;
    return strand->parts.items[0].signature != strand->parts.items[1].signature ||
           tally->present[PROGRESS_FINISHED].count > 0 || strand->has_posts;
}

static enum verdict judge(const struct tally *tally, const struct strand *strand, uint64_t sequence)
{
    const size_t unfinished = tally_waiting(tally) + tally->present[PROGRESS_ABANDONED].count;
    if (strand->numbers_repeat)
        return VERDICT_UNDECIDED;
    if (unfinished == 0 && tally_absent(tally) == 0 && tally->present[PROGRESS_FINISHED].count > 0)
        return VERDICT_HEALTHY;
    if (strand->is_channel ? unfinished > 0 && ends_may_disagree(tally, strand)
                           : strand_is_disputed(strand, sequence))
        return VERDICT_MISMATCH;
    if (tally_absent(tally) > 0)
        return VERDICT_BEHIND;
    return tally_unknown(tally) > 0 || unfinished == 0 ? VERDICT_UNDECIDED : VERDICT_STUCK;
}

/*
 * A mismatch that all got past, before `limit`. One that no ring has wrapped over is best, since camps are
 * counted from the records.
 */
static const uint64_t *earlier_dispute(const struct strand *strand, uint64_t limit)
{
    uint64_t common_from = 0;
    for (size_t i = 0; i < strand->parts.count; i++) {
        const uint64_t first = strand->parts.items[i].runs->first;
        if (strand->parts.items[i].gap != GAPS && first >= common_from)
            common_from = first + 1;
    }
    const uint64_t *found = NULL;
    for (size_t i = 0; i < strand->disputed.count && strand->disputed.items[i] <= limit; i++) {
        found = &strand->disputed.items[i];
        if (*found >= common_from)
            break;
    }
    return found;
}

/* It may be why later operations, which all have issued, do not end. */
static bool add_earlier_dispute(struct waits *waits, const struct strand *strand, size_t first_wait)
{
    uint64_t limit = UINT64_MAX;
    for (size_t i = first_wait; i < waits->list.count; i++) {
        if (waits->list.items[i].verdict == VERDICT_MISMATCH)
            return true;
        limit = MIN(limit, waits->list.items[i].sequence);
    }
    const uint64_t *sequence = earlier_dispute(strand, limit);
    if (!sequence)
        return true;
    const struct link link = {.wait = (uint32_t)waits->list.count, .rank = NO_PEER};
    for (size_t i = first_wait; i < waits->list.count; i++) {
        if (waits->list.items[i].verdict != VERDICT_BEHIND && !ARRAY_PUSH(&waits->list.items[i].links, link))
            return false;
    }
    return ARRAY_PUSH(&waits->list, (struct wait){.strand = strand,
                                                  .sequence = *sequence,
                                                  .verdict = VERDICT_MISMATCH,
                                                  .is_over = true,
                                                  .waited_ns = NO_TIME,
                                                  .usual_wait_ns = NO_TIME});
}

static bool has_wait(const struct waits *waits, size_t first_wait, uint64_t sequence)
{
    for (size_t i = first_wait; i < waits->list.count; i++) {
        if (waits->list.items[i].sequence == sequence)
            return true;
    }
    return false;
}

static bool examine(struct waits *waits, const struct strand *strand, uint64_t sequence)
{
    if (!tally_take(&waits->tally, strand, sequence))
        return false;
    const struct wait wait = {.strand = strand,
                              .sequence = sequence,
                              .verdict = judge(&waits->tally, strand, sequence),
                              .waited_ns = waits->tally.waited_ns,
                              .usual_wait_ns = waits->tally.usual_wait_ns};
    return wait.verdict == VERDICT_HEALTHY ||
           (waits->list.count < NO_WAIT - 1 && ARRAY_PUSH(&waits->list, wait));
}

static bool search_strand(struct waits *waits, const struct strand *strand, candidate_list *candidates)
{
    candidates->count = 0;
    for (size_t i = 0; i < strand->parts.count; i++) {
        if (!add_candidates(candidates, waits->ledger->job, strand, &strand->parts.items[i]))
            return false;
    }
    ARRAY_SORT(candidates, compare_candidates);
    const size_t first_wait = waits->list.count;
    for (size_t i = 0, examined = 0; i < candidates->count; i++) {
        const uint64_t sequence = candidates->items[i].sequence;
        if ((i > 0 && sequence == candidates->items[i - 1].sequence) || has_wait(waits, first_wait, sequence))
            continue;
        if (examined++ == WAITS_PER_STRAND_MAX) {
            if (waits->list.count > first_wait &&
                !ARRAY_PUSH(&waits->rests, (struct strand_rest){strand, (uint32_t)waits->list.count - 1}))
                return false;
            break;
        }
        if (!examine(waits, strand, sequence))
            return false;
    }
    return add_earlier_dispute(waits, strand, first_wait);
}

bool waits_find(struct waits *waits, struct ledger *ledger)
{
    *waits = (struct waits){.ledger = ledger};
    candidate_list candidates = {0};
    bool good = tally_start(&waits->tally, ledger);
    for (size_t i = 0; good && i < ledger->groups.list.count; i++) {
        const struct group *group = ledger->groups.list.items[i];
        for (size_t j = 0; good && j < group->strands.count; j++)
            good = search_strand(waits, group->strands.items[j], &candidates);
    }
    free(candidates.items);
    return good;
}

void waits_release(struct waits *waits)
{
    for (size_t i = 0; i < waits->list.count; i++) {
        struct wait *wait = &waits->list.items[i];
        for (size_t j = 0; j < wait->camps.count; j++) {
            free(wait->camps.items[j].ranks.items);
            free(wait->camps.items[j].record);
        }
        for (size_t j = 0; j < wait->cycle.count; j++)
            free(wait->cycle.items[j].ranks.items);
        free(wait->suspects.items);
        free(wait->unseen.items);
        free(wait->sizes.items);
        free(wait->links.items);
        free(wait->camps.items);
        free(wait->cycle.items);
    }
    free(waits->rests.items);
    free(waits->list.items);
    tally_release(&waits->tally);
}
