#include "decoder/analysis/diagnose/waits.h"

#include <stdlib.h>

enum {
    /* A hung strand has two or three. One that was dumped while it ran may have as many as it has ranks. */
    WAITS_PER_STRAND_MAX = 8,
    /* Of one rank's waits, the most telling are followed. All pairs would be too many in an all-to-all. */
    FOLLOWED_PER_RANK_MAX = 8,
};

struct candidate {
    uint64_t sequence;
    bool is_doubtful;
};

/* A rank waits in a wait. */
struct hold {
    uint32_t rank;
    uint32_t wait;
    enum verdict verdict; /* Of the wait. */
    bool has_started;
};

/* A wait cannot end without a rank. */
struct need {
    uint32_t wait;
    uint32_t rank;
    bool is_absent;
};

struct search {
    struct waits *waits;
    struct tally tally;
    ARRAY_OF(struct candidate) candidates;
    ARRAY_OF(struct hold) holds;
    ARRAY_OF(struct need) needs;
};

static bool is_sure_wait(const struct ledger *ledger, const struct part *part, enum progress progress)
{
    return (progress == PROGRESS_STARTED || progress == PROGRESS_ISSUED) &&
           !part_coverage(ledger, part)->is_early;
}

/* A rank waits in its oldest unfinished operation or, if that was only queued, in the oldest that it started.
 */
static bool add_candidates(struct search *search, const struct part *part)
{
    const struct ledger *ledger = search->waits->ledger;
    bool seen[PROGRESS_ABSENT] = {[PROGRESS_FINISHED] = true};
    for (uint32_t i = 0; i < part->run_count && !seen[PROGRESS_STARTED]; i++) {
        const struct run *run = part_runs(ledger, part) + i;
        if (seen[run->progress])
            continue;
        seen[run->progress] = true;
        if (!ARRAY_PUSH(&search->candidates,
                        (struct candidate){run->first, !is_sure_wait(ledger, part, run->progress)}))
            return false;
    }
    return true;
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

static bool ends_disagree(const struct tally *tally, const struct strand *strand)
{
    const struct part *ends = strand->parts.items;
    return strand->parts.count == 2 && tally_waiting(tally) == 2 && ends[0].signature != ends[1].signature &&
           ends[0].signature != SIGNATURE_NONE && ends[1].signature != SIGNATURE_NONE;
}

static enum verdict judge(const struct tally *tally, const struct strand *strand, uint64_t sequence)
{
    if (strand->numbers_repeat)
        return VERDICT_UNDECIDED;
    if (tally_waiting(tally) == 0 && tally_absent(tally) == 0 && tally->present[PROGRESS_FINISHED].count > 0)
        return VERDICT_HEALTHY;
    if (strand->is_channel ? ends_disagree(tally, strand) : strand_is_disputed(strand, sequence))
        return VERDICT_MISMATCH;
    if (tally_absent(tally) > 0)
        return VERDICT_BEHIND;
    return tally_unknown(tally) > 0 || tally_waiting(tally) == 0 ? VERDICT_UNDECIDED : VERDICT_STUCK;
}

/* Whether the rank itself is what holds up an operation that it has issued, which is then no excuse for it.
 */
static bool holds_it_up(const struct tally *tally, const struct wait *wait, enum progress progress,
                        uint32_t rank)
{
    if (wait->verdict > VERDICT_UNDECIDED || wait->strand->disputed.count > 0)
        return false;
    if (rank_set_has(&tally->stopped, rank) &&
        (tally->stopped.count < tally_waiting(tally) || tally_waiting(tally) == 1))
        return true;
    if (wait->verdict != VERDICT_STUCK || progress > PROGRESS_ISSUED)
        return false;
    if (progress == PROGRESS_ISSUED && tally->present[PROGRESS_STARTED].count > 0)
        return true;
    /* A sender can be done with a message that is not the one that the receiver wants. */
    const bool is_last =
        tally_waiting(tally) + tally_doubtful(tally) == 1 && tally->present[PROGRESS_FINISHED].count > 0;
    return is_last &&
           (!wait->strand->is_channel || (progress == PROGRESS_ISSUED && wait->strand->has_starts));
}

static bool add_edges(struct search *search, uint32_t index)
{
    const struct tally *tally = &search->tally;
    struct wait *wait = &search->waits->list.items[index];
    const bool may_be_over = tally_waiting(tally) == 0 && tally_absent(tally) == 0;
    for (enum progress progress = PROGRESS_STARTED;
         progress < (may_be_over ? PROGRESS_PASSED : PROGRESS_ABSENT); progress++) {
        for (size_t i = 0; i < tally->present[progress].count; i++) {
            const uint32_t rank = tally->present[progress].items[i];
            if (!holds_it_up(tally, wait, progress, rank) &&
                !ARRAY_PUSH(&search->holds,
                            (struct hold){rank, index, wait->verdict, progress == PROGRESS_STARTED}))
                return false;
            if (wait->verdict == VERDICT_STUCK && progress == PROGRESS_ISSUED &&
                !ARRAY_PUSH(&search->needs, (struct need){index, rank, false}))
                return false;
        }
    }
    if (wait->verdict != VERDICT_BEHIND)
        return true;
    for (size_t i = 0; i < tally->behind.count; i++) {
        if (!ARRAY_PUSH(&search->needs, (struct need){index, tally->behind.items[i], true}))
            return false;
    }
    return rank_set_append(&wait->suspects, &tally->skipped);
}

/*
 * A mismatch that all got past, before `limit`. One that no ring has wrapped over is best, since camps are
 * counted from the records.
 */
static const uint64_t *earlier_dispute(const struct ledger *ledger, const struct strand *strand,
                                       uint64_t limit)
{
    uint64_t common_from = 0;
    for (size_t i = 0; i < strand->parts.count; i++) {
        const uint64_t first = part_runs(ledger, &strand->parts.items[i])->first;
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
        limit = waits->list.items[i].sequence < limit ? waits->list.items[i].sequence : limit;
    }
    const uint64_t *sequence = earlier_dispute(waits->ledger, strand, limit);
    if (!sequence)
        return true;
    const struct link link = {.wait = (uint32_t)waits->list.count, .rank = NO_PEER};
    for (size_t i = first_wait; i < waits->list.count; i++) {
        if (waits->list.items[i].verdict != VERDICT_BEHIND && !ARRAY_PUSH(&waits->list.items[i].links, link))
            return false;
    }
    return ARRAY_PUSH(
        &waits->list,
        (struct wait){.strand = strand, .sequence = *sequence, .verdict = VERDICT_MISMATCH, .is_over = true});
}

static bool has_wait(const struct waits *waits, size_t first_wait, uint64_t sequence)
{
    for (size_t i = first_wait; i < waits->list.count; i++) {
        if (waits->list.items[i].sequence == sequence)
            return true;
    }
    return false;
}

/* Ranks that wait beyond the operations that were examined are not idle: they count as waiting in the last.
 */
static bool hold_the_rest(struct search *search, const struct strand *strand)
{
    const struct ledger *ledger = search->waits->ledger;
    const uint32_t last = (uint32_t)search->waits->list.count - 1;
    for (const struct part *part = strand->parts.items; part < strand->parts.items + strand->parts.count;
         part++) {
        if (part_runs(ledger, part)[part->run_count - 1].progress != PROGRESS_FINISHED &&
            part_last(ledger, part) > search->waits->list.items[last].sequence &&
            !ARRAY_PUSH(&search->holds, (struct hold){part->rank, last, VERDICT_HEALTHY, false}))
            return false;
    }
    return true;
}

static bool search_strand(struct search *search, const struct strand *strand)
{
    struct waits *waits = search->waits;
    search->candidates.count = 0;
    for (size_t i = 0; i < strand->parts.count; i++) {
        if (!add_candidates(search, &strand->parts.items[i]))
            return false;
    }
    ARRAY_SORT(&search->candidates, compare_candidates);
    const size_t first_wait = waits->list.count;
    for (size_t i = 0, examined = 0; i < search->candidates.count; i++) {
        struct wait wait = {.strand = strand, .sequence = search->candidates.items[i].sequence};
        if ((i > 0 && wait.sequence == search->candidates.items[i - 1].sequence) ||
            has_wait(waits, first_wait, wait.sequence))
            continue;
        if (examined++ == WAITS_PER_STRAND_MAX) {
            if (waits->list.count > first_wait && !hold_the_rest(search, strand))
                return false;
            break;
        }
        if (!wait_tally(waits, &wait, &search->tally))
            return false;
        wait.verdict = judge(&search->tally, strand, wait.sequence);
        if (wait.verdict != VERDICT_HEALTHY &&
            (waits->list.count >= NO_WAIT - 1 || !ARRAY_PUSH(&waits->list, wait) ||
             !add_edges(search, (uint32_t)waits->list.count - 1)))
            return false;
    }
    return add_earlier_dispute(waits, strand, first_wait);
}

static int compare_holds(const void *a, const void *b)
{
    const struct hold *first = a, *second = b;
    if (first->rank != second->rank)
        return COMPARE(first->rank, second->rank);
    if (first->has_started != second->has_started)
        return COMPARE(second->has_started, first->has_started);
    return first->verdict != second->verdict ? COMPARE(second->verdict, first->verdict)
                                             : COMPARE(first->wait, second->wait);
}

/* A rank that has started some operation is blocked there, and not in those that it has only queued. */
static bool link_need(struct search *search, const size_t *first_holds, const struct need *need)
{
    struct wait *wait = &search->waits->list.items[need->wait];
    const size_t first = first_holds[need->rank], end = first_holds[need->rank + 1];
    if (first == end)
        return !need->is_absent || ARRAY_PUSH(&wait->suspects, need->rank);
    const bool has_started = search->holds.items[first].has_started;
    if (!need->is_absent && !has_started)
        return true;
    for (size_t i = first;
         i < end && i < first + FOLLOWED_PER_RANK_MAX && search->holds.items[i].has_started == has_started;
         i++) {
        if (!ARRAY_PUSH(&wait->links,
                        (struct link){search->holds.items[i].wait, need->rank, need->is_absent, has_started}))
            return false;
    }
    return true;
}

static bool link_waits(struct search *search)
{
    const uint32_t rank_count = search->waits->ledger->job->rank_count;
    size_t *first_holds = calloc(rank_count + 1, sizeof *first_holds);
    if (!first_holds)
        return false;
    ARRAY_SORT(&search->holds, compare_holds);
    for (size_t i = 0; i < search->holds.count; i++)
        first_holds[search->holds.items[i].rank + 1]++;
    for (uint32_t rank = 0; rank < rank_count; rank++)
        first_holds[rank + 1] += first_holds[rank];
    bool good = true;
    for (size_t i = 0; good && i < search->needs.count; i++)
        good = link_need(search, first_holds, &search->needs.items[i]);
    for (size_t i = 0; i < search->waits->list.count; i++)
        rank_set_sort(&search->waits->list.items[i].suspects);
    free(first_holds);
    return good;
}

bool waits_find(struct waits *waits, struct ledger *ledger)
{
    *waits = (struct waits){.ledger = ledger};
    struct search search = {.waits = waits};
    bool good = outsiders_find(&waits->outsiders, ledger->job);
    for (size_t i = 0; good && i < ledger->groups.list.count; i++) {
        const struct group *group = ledger->groups.list.items[i];
        for (size_t j = 0; good && j < group->strands.count; j++)
            good = search_strand(&search, group->strands.items[j]);
    }
    good = good && link_waits(&search);
    tally_release(&search.tally);
    free(search.candidates.items);
    free(search.holds.items);
    free(search.needs.items);
    return good || diag_no_memory(ledger->groups.diag);
}

void waits_release(struct waits *waits)
{
    for (size_t i = 0; i < waits->list.count; i++) {
        struct wait *wait = &waits->list.items[i];
        for (size_t j = 0; j < wait->camps.count; j++) {
            free(wait->camps.items[j].ranks.items);
            free((void *)wait->camps.items[j].record.payload);
        }
        for (size_t j = 0; j < wait->cycle.count; j++)
            free(wait->cycle.items[j].ranks.items);
        free(wait->suspects.items);
        free(wait->links.items);
        free(wait->camps.items);
        free(wait->cycle.items);
    }
    free(waits->list.items);
    outsiders_release(&waits->outsiders);
}
