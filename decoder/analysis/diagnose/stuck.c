/* Where no rank lacks an operation, one may have died or stopped in it, or wait in nothing. */
#include "decoder/analysis/diagnose/stages.h"

#include <stdlib.h>

struct inquiry {
    struct waits *waits;
    const struct job *job;
    struct rank_set parties;
    struct rank_set blamed; /* By the surer rules. */
    bool sees_all;          /* Each rank has a dump that shows where it is now. */
    const struct group *group;
    uint32_t idle_member; /* Of `group`, if it has exactly one. */
};

static bool is_idle(const struct job *job, uint32_t rank)
{
    const struct coverage *coverage = job_main_coverage(job, rank);
    return coverage && !coverage->is_early && coverage->whole_since_ns <= coverage->last_step_ns &&
           job->ranks[rank].wait_count == 0 && !rank_set_has(&job->entered, rank) &&
           (!job->knows_first_death || job->ranks[rank].died_first || !coverage->is_dead);
}

static bool is_unexplained(const struct wait *wait)
{
    return wait->suspects.count + wait->links.count + wait->unseen.count == 0 &&
           !wait->strand->numbers_repeat;
}

/* Of a message that is waited for along with others, nothing tells that it has not arrived. */
static bool may_be_harmless(const struct wait *wait)
{
    return wait->strand->is_channel && wait->strand->has_posts;
}

/* A wait is also behind and unexplained if the ranks that it lacks were killed after another had died. */
static bool blame_halted(struct inquiry *inquiry, struct wait *wait)
{
    const struct tally *tally = wait_tally(inquiry->waits, wait);
    if (!tally || !tally_list(tally, PROGRESS_STARTED, PROGRESS_POSTED, &inquiry->parties))
        return false;
    const size_t count = inquiry->parties.count + tally->present[PROGRESS_FINISHED].count;
    if (tally->stopped.count > 0 && tally->stopped.count < count && wait->verdict != VERDICT_BEHIND) {
        wait->reason = REASON_STOPPED;
        return rank_set_append(&wait->suspects, &tally->stopped);
    }
    const uint32_t first = inquiry->job->first_dead || wait->verdict != VERDICT_STUCK
                               ? NO_PEER
                               : deaths_first_in(inquiry->job, wait->strand);
    for (size_t i = 0; wait->verdict != VERDICT_UNDECIDED && i < inquiry->parties.count; i++) {
        const uint32_t rank = inquiry->parties.items[i];
        if ((inquiry->job->ranks[rank].died_first || rank == first) && !ARRAY_PUSH(&wait->suspects, rank))
            return false;
    }
    wait->reason = REASON_DIED;
    if (wait->suspects.count == count + tally_absent(tally))
        wait->suspects.count = 0;
    return true;
}

static uint32_t only_idle_member(struct inquiry *inquiry, const struct group *group)
{
    if (inquiry->group != group) {
        size_t count = 0;
        for (size_t i = 0; i < group->members.count; i++) {
            if (is_idle(inquiry->job, group->members.items[i]) && count++ == 0)
                inquiry->idle_member = group->members.items[i];
        }
        inquiry->group = group;
        inquiry->idle_member = count == 1 && group->is_declared ? inquiry->idle_member : NO_PEER;
    }
    return inquiry->idle_member;
}

/*
 * A posted operation may need its rank to call the library again. And where receives can have wildcards, the
 * numbers of messages do not prove that the other end has done its part.
 */
static bool blame_idle(struct inquiry *inquiry, struct wait *wait)
{
    const struct strand *strand = wait->strand;
    struct rank_set *parties = &inquiry->parties;
    const struct tally *tally = wait_tally(inquiry->waits, wait);
    if (!tally || !tally_list(tally, PROGRESS_POSTED, PROGRESS_POSTED, parties))
        return false;
    if (tally_waiting(tally) == 0 || (!strand->is_channel && wait->verdict == VERDICT_UNDECIDED))
        return true;
    if (strand->is_channel && strand->tag != NO_TAG) {
        const uint32_t sender =
            strand->sender != NO_PEER ? strand->sender : only_idle_member(inquiry, strand->group);
        if (!ARRAY_PUSH(parties, sender) || !ARRAY_PUSH(parties, strand->receiver))
            return false;
        rank_set_sort(parties);
    }
    const bool is_last_resort = inquiry->blamed.count == 0 && inquiry->sees_all;
    for (size_t i = 0; i < parties->count; i++) {
        const uint32_t rank = parties->items[i];
        if (is_idle(inquiry->job, rank) && (is_last_resort || rank_set_has(&inquiry->blamed, rank)) &&
            !ARRAY_PUSH(&wait->suspects, rank))
            return false;
    }
    wait->reason = REASON_IDLE;
    return true;
}

static bool list_blamed(struct inquiry *inquiry)
{
    inquiry->blamed.count = 0;
    for (size_t i = 0; i < inquiry->waits->list.count; i++) {
        if (!rank_set_append(&inquiry->blamed, &inquiry->waits->list.items[i].suspects))
            return false;
    }
    rank_set_sort(&inquiry->blamed);
    return true;
}

static bool sees_all(const struct job *job)
{
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        const struct coverage *coverage = job_main_coverage(job, rank);
        if (!coverage || coverage->is_early || coverage->whole_since_ns == ANY_TIME)
            return false;
    }
    return job->entered.count == 0;
}

static bool has_mismatch(const struct waits *waits)
{
    for (size_t i = 0; i < waits->list.count; i++) {
        if (waits->list.items[i].verdict == VERDICT_MISMATCH)
            return true;
    }
    return false;
}

bool stuck_blame(struct waits *waits)
{
    struct inquiry inquiry = {.waits = waits, .job = waits->ledger->job};
    inquiry.sees_all = sees_all(inquiry.job) && !has_mismatch(waits);
    bool good = list_blamed(&inquiry);
    for (size_t i = 0; good && i < waits->list.count; i++) {
        struct wait *wait = &waits->list.items[i];
        if (wait->verdict != VERDICT_MISMATCH && is_unexplained(wait) &&
            (inquiry.blamed.count == 0 || !may_be_harmless(wait)))
            good = blame_halted(&inquiry, wait);
    }
    good = good && list_blamed(&inquiry);
    for (size_t i = 0; good && i < waits->list.count; i++) {
        struct wait *wait = &waits->list.items[i];
        if (wait->verdict <= VERDICT_UNDECIDED && is_unexplained(wait))
            good = blame_idle(&inquiry, wait);
    }
    free(inquiry.parties.items);
    free(inquiry.blamed.items);
    return good;
}
