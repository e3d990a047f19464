/* Makes a graph of the waits: each is linked to those in which the ranks that it needs are waiting. */
#include "decoder/analysis/diagnose/stages.h"

#include <stdlib.h>

enum {
    /* Of one rank's waits, the most telling are followed. All pairs would be too many in an all-to-all. */
    FOLLOWED_PER_RANK_MAX = 8,
};

/* A rank waits in a wait. */
struct hold {
    uint32_t rank;
    uint32_t wait;
    enum verdict verdict; /* Of the wait. */
    enum progress progress;
    bool may_hold_device; /* It was started, or nothing tells that it was not. */
};

enum lack {
    LACK_ISSUE,
    LACK_START,       /* Which others have made. */
    LACK_FIRST_START, /* No member has started it. */
};

/* A wait cannot end without a rank. */
struct need {
    uint32_t wait;
    uint32_t rank;
    enum lack lack;
};

struct linker {
    struct waits *waits;
    const struct job *job;
    ARRAY_OF(struct hold) holds;
    ARRAY_OF(struct need) needs;
};

static bool is_stopped_alone(const struct tally *tally, uint32_t rank)
{
    const size_t count = tally_waiting(tally) + tally->present[PROGRESS_POSTED].count;
    return rank_set_has(&tally->stopped, rank) && (tally->stopped.count < count || count == 1);
}

/* Whether the rank itself is what holds up an operation that it has issued, which is then no excuse for it.
 */
static bool holds_it_up(const struct tally *tally, const struct wait *wait, enum progress progress,
                        uint32_t rank)
{
    if (wait->verdict > VERDICT_UNDECIDED || wait->strand->disputed.count > 0)
        return false;
    if (is_stopped_alone(tally, rank))
        return true;
    if (wait->verdict != VERDICT_STUCK || progress > PROGRESS_ISSUED)
        return false;
    if (progress == PROGRESS_ISSUED && tally->present[PROGRESS_STARTED].count > 0)
        return true;
    /* A sender can be done with a message that is not the one that the receiver wants. */
    const bool is_last = tally_count(tally, PROGRESS_STARTED, PROGRESS_POSTED) == 1 &&
                         tally->present[PROGRESS_FINISHED].count > 0 && !wait->strand->has_posts;
    return is_last &&
           (!wait->strand->is_channel || (progress == PROGRESS_ISSUED && wait->strand->has_starts));
}

static bool add_holds(struct linker *linker, uint32_t index, const struct tally *tally)
{
    const struct wait *wait = &linker->waits->list.items[index];
    const bool may_be_over = tally_waiting(tally) == 0 && tally_absent(tally) == 0;
    for (enum progress progress = PROGRESS_STARTED;
         progress <= (may_be_over ? PROGRESS_DOUBTFUL : PROGRESS_PASSED); progress++) {
        for (size_t i = 0; i < tally->present[progress].count; i++) {
            const uint32_t rank = tally->present[progress].items[i];
            const bool omits_start = !wait->strand->has_starts || linker->job->ranks[rank].omits_starts;
            const struct hold hold = {rank, index, wait->verdict, progress,
                                      progress != PROGRESS_ISSUED || omits_start};
            if (!(holds_it_up(tally, wait, progress, rank) &&
                  (!omits_start || !tally->present[PROGRESS_STARTED].count)) &&
                !ARRAY_PUSH(&linker->holds, hold))
                return false;
        }
    }
    return true;
}

static bool add_needs(struct linker *linker, uint32_t index, const struct tally *tally)
{
    struct wait *wait = &linker->waits->list.items[index];
    if (wait->verdict == VERDICT_BEHIND) {
        for (size_t i = 0; i < tally->behind.count; i++) {
            if (!ARRAY_PUSH(&linker->needs, (struct need){index, tally->behind.items[i], LACK_ISSUE}))
                return false;
        }
        wait->reason = tally->skipped.count > 0 ? REASON_SKIPPED : REASON_NEVER_ISSUED;
        return rank_set_append(&wait->suspects, &tally->skipped);
    }
    /* An earlier mismatch explains more than a rank that has not started. */
    const bool is_started = tally->present[PROGRESS_STARTED].count > 0 && wait->links.count == 0;
    if (wait->verdict != VERDICT_STUCK && !(wait->verdict == VERDICT_UNDECIDED && is_started))
        return true;
    wait->reason = REASON_NOT_STARTED;
    for (size_t i = 0; !wait->strand->numbers_repeat && i < tally->present[PROGRESS_ISSUED].count; i++) {
        const uint32_t rank = tally->present[PROGRESS_ISSUED].items[i];
        const enum lack lack =
            is_started && !linker->job->ranks[rank].omits_starts ? LACK_START : LACK_FIRST_START;
        if (!ARRAY_PUSH(&linker->needs, (struct need){index, rank, lack}))
            return false;
    }
    return true;
}

/* Ranks that wait beyond the operations that were examined are not idle: they count as waiting in the last.
 */
static bool hold_the_rest(struct linker *linker, const struct strand_rest *rest)
{
    const uint64_t last = linker->waits->list.items[rest->last_wait].sequence;
    for (size_t i = 0; i < rest->strand->parts.count; i++) {
        const struct part *part = &rest->strand->parts.items[i];
        const struct run *first = part->runs, *run = first + part->run_count - 1;
        while (run > first && run->progress > PROGRESS_PASSED)
            run--;
        if (run->progress != PROGRESS_FINISHED && run->progress <= PROGRESS_PASSED && run_last(run) > last &&
            !ARRAY_PUSH(&linker->holds,
                        (struct hold){part->rank, rest->last_wait, VERDICT_HEALTHY, PROGRESS_DOUBTFUL, true}))
            return false;
    }
    return true;
}

static int compare_holds(const void *a, const void *b)
{
    const struct hold *first = a, *second = b;
    if (first->rank != second->rank)
        return COMPARE(first->rank, second->rank);
    if ((first->progress == PROGRESS_STARTED) != (second->progress == PROGRESS_STARTED))
        return first->progress == PROGRESS_STARTED ? -1 : 1;
    return first->verdict != second->verdict ? COMPARE(second->verdict, first->verdict)
                                             : COMPARE(first->wait, second->wait);
}

static bool blame(const struct job *job, struct wait *wait, uint32_t rank)
{
    const struct coverage *coverage = job_main_coverage(job, rank);
    const bool is_halted = job->ranks[rank].died_first || (coverage && coverage->is_stopped);
    if (rank_set_has(&job->entered, rank) && !is_halted)
        return ARRAY_PUSH(&wait->unseen, rank);
    return was_cut_short(job, rank) || ARRAY_PUSH(&wait->suspects, rank);
}

/* Among several operations that a rank waits for together, a send or a collective may have ended unseen. */
static bool is_dispensable(const struct linker *linker, const struct hold *hold)
{
    const struct strand *strand = linker->waits->list.items[hold->wait].strand;
    const bool is_receive = strand->is_channel && strand->receiver == hold->rank;
    return hold->progress == PROGRESS_WATCHED ||
           ((strand->has_posts || strand->tag != NO_TAG) && !is_receive &&
            linker->job->ranks[hold->rank].wait_count > 1);
}

/* A rank that has started some operation is blocked there, and not in those that it has only issued. */
static bool link_need(struct linker *linker, const struct hold *first, const struct hold *end,
                      const struct need *need)
{
    struct wait *wait = &linker->waits->list.items[need->wait];
    const bool has_started = first < end && first->progress == PROGRESS_STARTED;
    if (need->lack == LACK_FIRST_START && !has_started)
        return true;
    size_t count = 0;
    for (const struct hold *hold = first; hold < end && count < FOLLOWED_PER_RANK_MAX; hold++) {
        if (has_started && hold->progress != PROGRESS_STARTED)
            break;
        if (need->lack != LACK_ISSUE && (!hold->may_hold_device || hold->wait == need->wait))
            continue;
        count++;
        if (!ARRAY_PUSH(&wait->links, (struct link){hold->wait, need->rank, need->lack == LACK_ISSUE,
                                                    has_started, is_dispensable(linker, hold)}))
            return false;
    }
    return count > 0 || blame(linker->job, wait, need->rank);
}

static bool link_waits(struct linker *linker)
{
    const uint32_t rank_count = linker->job->rank_count;
    size_t *first_holds = calloc(rank_count + 1, sizeof *first_holds);
    bool good = first_holds && ARRAY_RESERVE(&linker->holds, 1);
    ARRAY_SORT(&linker->holds, compare_holds);
    for (size_t i = 0; good && i < linker->holds.count; i++)
        first_holds[linker->holds.items[i].rank + 1]++;
    for (uint32_t rank = 0; good && rank < rank_count; rank++)
        first_holds[rank + 1] += first_holds[rank];
    for (size_t i = 0; good && i < linker->needs.count; i++) {
        const struct need *need = &linker->needs.items[i];
        good = link_need(linker, linker->holds.items + first_holds[need->rank],
                         linker->holds.items + first_holds[need->rank + 1], need);
    }
    for (size_t i = 0; i < linker->waits->list.count; i++) {
        struct wait *wait = &linker->waits->list.items[i];
        rank_set_sort(&wait->suspects);
        if (wait->unseen.count > 0 && wait->suspects.count + wait->links.count == 0)
            wait->verdict = VERDICT_UNDECIDED;
    }
    free(first_holds);
    return good;
}

bool links_find(struct waits *waits)
{
    struct linker linker = {.waits = waits, .job = waits->ledger->job};
    bool good = true;
    for (uint32_t i = 0; good && i < waits->list.count; i++)
        good = waits->list.items[i].is_over ||
               (wait_tally(waits, &waits->list.items[i]) && add_holds(&linker, i, &waits->tally) &&
                add_needs(&linker, i, &waits->tally));
    for (size_t i = 0; good && i < waits->rests.count; i++)
        good = hold_the_rest(&linker, &waits->rests.items[i]);
    good = good && link_waits(&linker);
    free(linker.holds.items);
    free(linker.needs.items);
    return good;
}
