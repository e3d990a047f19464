#include "decoder/analysis/diagnose/tally.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool tally_start(struct tally *tally, const struct ledger *ledger)
{
    *tally = (struct tally){.ledger = ledger};
    const struct job *job = ledger->job;
    struct outsiders *outsiders = &tally->outsiders;
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        const struct coverage *coverage = job_main_coverage(job, rank);
        struct rank_set *set = NULL;
        if (!coverage)
            set = &outsiders->by_gap[GAP_NO_DUMP];
        else if (coverage->whole_since_ns == NO_TIME)
            set = job->ranks[rank].has_operations ? NULL : &outsiders->silent;
        else if (coverage->gap == GAP_DAMAGED || !coverage->shares_a_group)
            set = &outsiders->by_gap[coverage->gap];
        else
            set = &outsiders->wrapped;
        if (set && !ARRAY_PUSH(set, rank))
            return false;
    }
    return true;
}

bool tally_missing(const struct tally *tally, const struct group *group, struct rank_set *missing)
{
    const struct rank_set *candidates =
        group->is_declared ? &group->members : &tally->outsiders.by_gap[GAP_NO_DUMP];
    missing->count = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const uint32_t rank = candidates->items[i];
        if (!job_main_coverage(tally->ledger->job, rank) && !rank_set_has(&group->recorders, rank) &&
            !ARRAY_PUSH(missing, rank))
            return false;
    }
    return true;
}

static bool has_object(const struct trace_process *process, const char *name)
{
    for (size_t i = 0; i < process->lanes.count; i++) {
        if (strcmp(process->lanes.items[i]->info.object.name, name) == 0)
            return true;
    }
    return false;
}

/* For a member with no step on the strand. GAPS if it surely took none. */
static enum gap gap_without_part(const struct job *job, const struct strand *strand, uint32_t rank)
{
    const struct coverage *coverage = job_main_coverage(job, rank);
    if (!coverage)
        return GAP_NO_DUMP;
    if (coverage->whole_since_ns != NO_TIME)
        return coverage->gap;
    if (!coverage->has_all_objects && !has_object(coverage->process, strand->object))
        return GAP_UNRECORDED;
    /* With no step in common, only the ages of the two processes can show that the group went on after the
     * dump. */
    const struct part *leader = strand->leader;
    const bool is_younger = age_ns(coverage, coverage->dumped_ns) < age_ns(leader->coverage, leader->mark_ns);
    const bool is_outrun =
        !strand->is_channel && !coverage->is_final && is_younger && part_find_run(leader, true);
    return coverage->is_early || is_outrun ? GAP_EARLY : GAPS;
}

/* For an operation that the part lacks. GAPS if it was surely never issued. */
static enum gap gap_in_part(const struct strand *strand, const struct part *part, uint64_t sequence)
{
    const bool is_after_loss =
        part->is_anchored && part->first_stage == strand->first_stage && sequence > part->anchor;
    if (part->gap != GAPS && !is_after_loss)
        return part->gap;
    return part->coverage->is_early && sequence > part_last(part) ? GAP_EARLY : GAPS;
}

static bool count_present(struct tally *tally, const struct part *part, const struct run *run)
{
    const struct coverage *coverage = part->coverage;
    enum progress progress = run->progress;
    if (run->has_failed && !ARRAY_PUSH(&tally->failed, part->rank))
        return false;
    if (progress_is_wait(progress) && coverage->is_early) {
        progress = PROGRESS_DOUBTFUL;
        tally->doubts[GAP_EARLY] = true;
    } else if (progress_is_wait(progress) || progress == PROGRESS_POSTED) {
        if (coverage->is_stopped && !run->has_failed && !ARRAY_PUSH(&tally->stopped, part->rank))
            return false;
    } else if (progress == PROGRESS_DOUBTFUL || progress == PROGRESS_PASSED) {
        tally->doubts[part->gap] = true;
    }
    if (progress != PROGRESS_FINISHED && progress != PROGRESS_POSTED && progress != PROGRESS_PASSED) {
        tally->waited_ns = MAX(tally->waited_ns, part->waited_ns);
        tally->usual_wait_ns = MAX(tally->usual_wait_ns, coverage->longest_pause_ns);
    }
    return ARRAY_PUSH(&tally->present[progress], part->rank);
}

static bool count_member(struct tally *tally, uint32_t rank, const struct part *part)
{
    const struct run *run = part ? part_run_of(part, tally->sequence) : NULL;
    if (run)
        return count_present(tally, part, run);
    const enum gap gap = part ? gap_in_part(tally->strand, part, tally->sequence)
                              : gap_without_part(tally->ledger->job, tally->strand, rank);
    if (gap != GAPS)
        return ARRAY_PUSH(&tally->unknown[gap], rank);
    const bool skipped = part && part_last(part) > tally->sequence;
    return ARRAY_PUSH(skipped ? &tally->skipped : &tally->behind, rank);
}

static bool count_collective(struct tally *tally)
{
    const struct group *group = tally->strand->group;
    const struct part *next = tally->strand->parts.items, *end = next + tally->strand->parts.count;
    for (size_t i = 0; i < group->members.count; i++) {
        const uint32_t rank = group->members.items[i];
        if (!count_member(tally, rank, next < end && next->rank == rank ? next++ : NULL))
            return false;
    }
    for (enum gap gap = 0; !group->is_declared && gap < GAPS; gap++) {
        const size_t count_before = tally->unknown[gap].count;
        if (!rank_set_append_except(&tally->unknown[gap], &tally->outsiders.by_gap[gap], &group->members))
            return false;
        if (count_before > 0)
            rank_set_sort(&tally->unknown[gap]);
    }
    return group->unnamed_count == 0 || tally_unknown(tally) > 0 ||
           ARRAY_PUSH(&tally->unknown[GAP_NO_DUMP], RANKS_MAX);
}

static uint64_t operation_count(const struct part *part)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < part->run_count; i++)
        count += part->runs[i].count;
    return count;
}

/* Whether the receiver has an unfinished receive from any rank or with any tag that may have taken the
 * message. */
static bool has_wildcard(const struct ledger *ledger, const struct strand *strand)
{
    const uint64_t any_tag = strand->tag == NO_TAG ? NO_TAG : ANY_TAG;
    const struct strand_key keys[] = {{strand->group, NO_PEER, strand->receiver, strand->tag},
                                      {strand->group, strand->sender, strand->receiver, any_tag},
                                      {strand->group, NO_PEER, strand->receiver, any_tag}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct strand *wild = groups_find_strand(&ledger->groups, &keys[i]);
        const struct part *part = wild && wild != strand ? strand_part(wild, 0, SIDE_RECEIVER) : NULL;
        if (part && part_find_run(part, false))
            return true;
    }
    return false;
}

static bool count_end(struct tally *tally, enum side side, const struct part *part)
{
    const struct strand *strand = tally->strand;
    if (side == SIDE_SENDER)
        return count_member(tally, strand->sender, part);
    if ((!part || part_last(part) < tally->sequence) && has_wildcard(tally->ledger, strand))
        return ARRAY_PUSH(&tally->present[PROGRESS_POSTED], strand->receiver);
    return count_member(tally, strand->receiver, part);
}

/*
 * Both ends should give a message one number, but some recorders count all of a rank's messages together.
 * Where the last that arrived shows this, or none has arrived, the other end pairs by order and not by
 * number.
 */
static bool count_other_end(struct tally *tally, const struct part *waiter)
{
    const struct strand *strand = tally->strand;
    const bool is_sender = waiter->side != SIDE_SENDER;
    const enum side side = is_sender ? SIDE_SENDER : SIDE_RECEIVER;
    const struct part *other = strand_part(strand, 0, side);
    if (!other)
        return count_end(tally, side, other);
    const struct part *sender = is_sender ? other : waiter;
    const struct run *arrived = part_find_run(is_sender ? waiter : other, true);
    const bool numbers_differ = arrived && part_progress(sender, run_last(arrived)) == PROGRESS_ABSENT &&
                                gap_in_part(strand, sender, run_last(arrived)) == GAPS;
    const struct run *pending = part_find_run(other, false);
    const struct run *own = part_find_run(waiter, false);
    const bool may_differ = !arrived && pending && own && strand->tag == NO_TAG && !strand->has_posts &&
                            pending->first != own->first && pending->progress != PROGRESS_QUEUED &&
                            part_progress(other, tally->sequence) == PROGRESS_ABSENT;
    tally->pairs_by_order = numbers_differ || may_differ;
    if (!tally->pairs_by_order)
        return count_end(tally, side, other);
    if (pending)
        return count_present(tally, other, pending);
    if (other->gap != GAPS && !other->is_anchored)
        return ARRAY_PUSH(&tally->unknown[other->gap], other->rank);
    if (other->gap == GAPS && waiter->gap == GAPS && operation_count(other) >= operation_count(waiter))
        return ARRAY_PUSH(&tally->present[PROGRESS_FINISHED], other->rank);
    return ARRAY_PUSH(other->coverage->is_early ? &tally->unknown[GAP_EARLY] : &tally->behind, other->rank);
}

/*
 * No number pairs a receive of any tag with its message. But if it is all that its rank waits for, the
 * message has not come.
 */
static bool count_sender_of_any_tag(struct tally *tally, const struct job *job, const struct strand *strand)
{
    const struct coverage *sender = job_main_coverage(job, strand->sender);
    if (sender && job_rank(job, strand->receiver)->wait_count != 1)
        return true;
    const enum gap gap = gap_without_part(job, strand, strand->sender);
    const bool has_only_wrapped =
        sender && gap == GAP_OVERWRITTEN && !sender->is_early && sender->whole_since_ns != ANY_TIME;
    return ARRAY_PUSH(gap == GAPS || has_only_wrapped ? &tally->behind : &tally->unknown[gap],
                      strand->sender);
}

static bool count_channel(struct tally *tally)
{
    const struct strand *strand = tally->strand;
    const struct part *waiter = strand->parts.items;
    const enum progress first = part_progress(waiter, tally->sequence);
    if (first == PROGRESS_ABSENT || first == PROGRESS_FINISHED)
        waiter += strand->parts.count - 1;
    if (!count_member(tally, waiter->rank, waiter))
        return false;
    if (strand->sender != NO_PEER && !(strand->tag == ANY_TAG && waiter->side == SIDE_RECEIVER
                                           ? count_sender_of_any_tag(tally, tally->ledger->job, strand)
                                           : count_other_end(tally, waiter)))
        return false;
    for (enum progress progress = 0; progress < PROGRESS_ABSENT; progress++)
        rank_set_sort(&tally->present[progress]);
    rank_set_sort(&tally->stopped);
    rank_set_sort(&tally->failed);
    return true;
}

/* Ranks whose ends are not recorded surely wait only for a member that never issued the operation. */
static bool doubt_the_queued(struct tally *tally)
{
    struct rank_set *queued = &tally->present[PROGRESS_QUEUED];
    if (queued->count == 0 || tally_absent(tally) > 0)
        return true;
    struct rank_set *doubted =
        &tally->present[tally_unknown(tally) > 0 ? PROGRESS_DOUBTFUL : PROGRESS_PASSED];
    if (!rank_set_append(doubted, queued))
        return false;
    rank_set_sort(doubted);
    queued->count = 0;
    tally->doubts[GAP_UNRECORDED] = true;
    return true;
}

static void for_each_set(struct tally *tally, void (*apply)(struct rank_set *))
{
    for (enum progress progress = 0; progress < PROGRESS_ABSENT; progress++)
        apply(&tally->present[progress]);
    for (enum gap gap = 0; gap < GAPS; gap++)
        apply(&tally->unknown[gap]);
    apply(&tally->behind);
    apply(&tally->skipped);
    apply(&tally->stopped);
    apply(&tally->failed);
}

static void empty_set(struct rank_set *set)
{
    set->count = 0;
}

static void free_set(struct rank_set *set)
{
    free(set->items);
}

bool tally_take(struct tally *tally, const struct strand *strand, uint64_t sequence)
{
    tally->strand = strand;
    tally->sequence = sequence;
    for_each_set(tally, empty_set);
    memset(tally->doubts, 0, sizeof tally->doubts);
    tally->waited_ns = tally->usual_wait_ns = NO_TIME;
    tally->pairs_by_order = false;
    return (strand->is_channel ? count_channel(tally) : count_collective(tally)) && doubt_the_queued(tally);
}

void tally_release(struct tally *tally)
{
    for_each_set(tally, free_set);
    for (enum gap gap = 0; gap < GAPS; gap++)
        free(tally->outsiders.by_gap[gap].items);
    free(tally->outsiders.silent.items);
    free(tally->outsiders.wrapped.items);
}

bool tally_list(const struct tally *tally, enum progress first, enum progress last, struct rank_set *ranks)
{
    ranks->count = 0;
    for (enum progress progress = first; progress <= last; progress++) {
        if (!rank_set_append(ranks, &tally->present[progress]))
            return false;
    }
    rank_set_sort(ranks);
    return true;
}

size_t tally_unknown(const struct tally *tally)
{
    size_t count = 0;
    for (enum gap gap = 0; gap < GAPS; gap++)
        count += tally->unknown[gap].count;
    return count;
}
