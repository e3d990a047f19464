/*
 * Ranks that keep to one order of operations cannot form a cycle, so some hop of it holds only ranks that are
 * out of step. As in a mismatch, that is taken to be the smallest.
 */
#include "decoder/analysis/diagnose/deadlock.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/diagnose/history.h"

enum {
    /* Each trial walks the knot. Longer ties are rings in which all ranks do the same. */
    TRIALS_MAX = 32,
};

/* One for each wait. */
struct deadlock_scratch {
    uint32_t parent; /* In the search for a cycle. */
    uint32_t place;  /* On the path, counting from 1. */
    uint32_t inward; /* Links that are yet to be removed. */
    uint32_t queue;  /* Not of this wait: the array doubles as a queue of waits. */
};

bool knot_is_blocking(const struct waits *waits, const struct knot *knot)
{
    for (size_t i = 0; i < knot->count; i++) {
        const struct wait *wait = &waits->list.items[knot->waits[i]];
        /* The links of one rank are neighbours. */
        for (size_t j = 0; j < wait->links.count; j++) {
            const struct link *link = &wait->links.items[j];
            if (!link->is_absent || (j > 0 && link[-1].rank == link->rank))
                return false;
        }
    }
    return true;
}

bool knot_has_a_way_out(const struct waits *waits, const struct knot *knot)
{
    for (size_t i = 0; i < knot->count; i++) {
        const struct wait *wait = &waits->list.items[knot->waits[i]];
        bool is_inside = false, is_bound = false, is_outside = false;
        for (size_t j = 0; j < wait->links.count; j++) {
            const struct link *link = &wait->links.items[j];
            is_inside |= knot_has(knot, link->wait);
            is_bound |= knot_has(knot, link->wait) && !link->is_dispensable;
            is_outside |= !knot_has(knot, link->wait);
            if (j + 1 < wait->links.count && link[1].rank == link->rank)
                continue;
            if (is_inside && is_outside && !is_bound)
                return true;
            is_inside = is_bound = is_outside = false;
        }
    }
    return false;
}

/* Searches breadth first, and returns the last wait of a shortest cycle through the knot's first. */
static uint32_t find_way_back(const struct waits *waits, const struct knot *knot,
                              struct deadlock_scratch *scratch)
{
    const uint32_t start = knot->waits[0];
    for (size_t i = 0; i < knot->count; i++)
        scratch[knot->waits[i]].parent = NO_WAIT;
    scratch[0].queue = start;
    for (uint32_t head = 0, tail = 1; head < tail; head++) {
        const uint32_t index = scratch[head].queue;
        const struct wait *wait = &waits->list.items[index];
        for (size_t i = 0; i < wait->links.count; i++) {
            const uint32_t next = wait->links.items[i].wait;
            if (next == start)
                return index;
            if (knot_has(knot, next) && scratch[next].parent == NO_WAIT) {
                scratch[next].parent = index;
                scratch[tail++].queue = next;
            }
        }
    }
    return start;
}

/*
 * Cuts the cycle at its first link back, so that no wait on it is a mere bystander. Gives it to its first
 * wait and returns that, or NO_WAIT for want of memory.
 */
static uint32_t find_cycle(struct waits *waits, const struct knot *knot, struct deadlock_scratch *scratch)
{
    uint32_t length = 0; /* The queue holds the path backwards. */
    for (uint32_t index = find_way_back(waits, knot, scratch); index != NO_WAIT;
         index = scratch[index].parent)
        scratch[length++].queue = index;
    uint32_t back = 0, end = 0;
    while (back == 0 && end < length) {
        end++;
        const uint32_t index = scratch[length - end].queue;
        scratch[index].place = end;
        const struct wait *wait = &waits->list.items[index];
        for (size_t i = 0; i < wait->links.count; i++) {
            const uint32_t next = wait->links.items[i].wait;
            if (knot_has(knot, next) && scratch[next].place > back)
                back = scratch[next].place;
        }
    }
    if (back == 0)
        return NO_WAIT;
    const uint32_t head = scratch[length - back].queue;
    for (uint32_t place = back; place <= end; place++) {
        if (!ARRAY_PUSH(&waits->list.items[head].cycle, (struct hop){.wait = scratch[length - place].queue}))
            return NO_WAIT;
    }
    return head;
}

/* Whether no cycle is left in the knot without the rank: whether removing waits that none leads to ends it.
 */
static bool unties(const struct waits *waits, const struct knot *knot, struct deadlock_scratch *scratch,
                   uint32_t rank)
{
    for (size_t i = 0; i < knot->count; i++)
        scratch[knot->waits[i]].inward = 0;
    for (size_t i = 0; i < knot->count; i++) {
        const struct wait *wait = &waits->list.items[knot->waits[i]];
        for (size_t j = 0; j < wait->links.count; j++)
            scratch[wait->links.items[j].wait].inward += wait->links.items[j].rank != rank;
    }
    size_t tail = 0;
    for (size_t i = 0; i < knot->count; i++) {
        if (scratch[knot->waits[i]].inward == 0)
            scratch[tail++].queue = knot->waits[i];
    }
    for (size_t head = 0; head < tail; head++) {
        const struct wait *wait = &waits->list.items[scratch[head].queue];
        for (size_t i = 0; i < wait->links.count; i++) {
            const struct link *link = &wait->links.items[i];
            if (link->rank != rank && knot_has(knot, link->wait) && --scratch[link->wait].inward == 0)
                scratch[tail++].queue = link->wait;
        }
    }
    return tail == knot->count;
}

/* Whether a rank on a cycle keeps to the order in which it used to issue operations. */
enum habit {
    HABIT_NONE, /* It has not been this way before. */
    HABIT_LOST, /* The records that could tell are. */
    HABIT_KEPT,
    HABIT_BROKEN, /* It never before put so many operations of the one strand ahead of the other. */
    HABITS,
};

static const struct stream *stream_of(const struct history *history, const struct strand *strand)
{
    for (uint32_t i = 0; i < history->list.count; i++) {
        if (history->list.items[i]->strand == strand)
            return history->list.items[i];
    }
    return NULL;
}

static bool shows_issue(const struct stream *stream, const struct operation *operation,
                        int64_t whole_since_ns)
{
    return operation->first_ns >= whole_since_ns &&
           operation_first_stage(operation) == stream->strand->first_stage;
}

/* Counts the own strand's operations after each of the needed one's, and compares the last count with the
 * others. */
static enum habit compare_order(const struct stream *own, uint64_t own_sequence, const struct stream *needed,
                                uint64_t needed_sequence, int64_t whole_since_ns)
{
    const struct operation *next = own->operations.items, *end = next + own->operations.count;
    size_t marks = 0, count = 0, usual = 0;
    for (size_t i = 0; i <= needed->operations.count; i++) {
        const struct operation *mark = &needed->operations.items[i];
        const bool is_end = i == needed->operations.count || mark->sequence >= needed_sequence;
        if (!is_end && !shows_issue(needed, mark, whole_since_ns))
            continue;
        for (count = 0; next < end && next->sequence <= own_sequence; next++) {
            if (!shows_issue(own, next, whole_since_ns))
                continue;
            if (!is_end && next->first_ns > mark->first_ns)
                break;
            count++;
        }
        if (is_end)
            break;
        if (marks++ > 0 && count > usual)
            usual = count;
    }
    if (marks < 2)
        return whole_since_ns == NO_TIME ? HABIT_NONE : HABIT_LOST;
    return count > usual ? HABIT_BROKEN : HABIT_KEPT;
}

/* The rank waits in `own`, which it put ahead of `needed`. Reads it again. */
static bool habit_find(struct ledger *ledger, uint32_t rank, const struct wait *own,
                       const struct wait *needed, enum habit *habit)
{
    struct history history;
    const bool good = history_read(&history, ledger->job, &ledger->groups, rank);
    const struct stream *own_stream = good ? stream_of(&history, own->strand) : NULL;
    const struct stream *needed_stream = good ? stream_of(&history, needed->strand) : NULL;
    const int64_t whole_since_ns = own_stream ? own_stream->coverage->whole_since_ns : ANY_TIME;
    if (own_stream && needed_stream)
        *habit = compare_order(own_stream, own->sequence, needed_stream, needed->sequence, whole_since_ns);
    else
        *habit = whole_since_ns == NO_TIME ? HABIT_NONE : HABIT_LOST;
    history_release(&history);
    return good;
}

/* Lower is likelier to be out of step. */
struct weight {
    size_t rank_count;
    bool is_bypassed; /* Some cycle would remain without it. */
    bool has_started; /* A rank that has only queued its operation may not be blocked at all. */
    enum habit habit;
};

static int compare_weights(const struct weight *a, const struct weight *b)
{
    if (a->rank_count != b->rank_count)
        return COMPARE(a->rank_count, b->rank_count);
    return a->is_bypassed != b->is_bypassed ? COMPARE(a->is_bypassed, b->is_bypassed)
                                            : COMPARE(a->has_started, b->has_started);
}

static bool fill_hop(const struct wait *before, struct hop *hop, struct weight *weight)
{
    for (size_t i = 0; i < before->links.count; i++) {
        const struct link *link = &before->links.items[i];
        if (link->wait != hop->wait)
            continue;
        if (!ARRAY_PUSH(&hop->ranks, link->rank))
            return false;
        weight->has_started |= link->has_started;
    }
    rank_set_sort(&hop->ranks);
    weight->rank_count = hop->ranks.count;
    return true;
}

static const struct wait *wait_before(const struct waits *waits, const struct wait *head, size_t hop)
{
    return &waits->list.items[head->cycle.items[(hop ? hop : head->cycle.count) - 1].wait];
}

/*
 * Among equally light hops, those are blamed that break their habit while the rest keep theirs. If none has a
 * habit yet, they were at odds from the start, and all are. Otherwise nobody is.
 */
static bool blame_lightest(struct waits *waits, struct wait *head, struct weight *weights,
                           struct weight lightest)
{
    size_t tied = 0, habits[HABITS] = {0};
    for (size_t i = 0; i < head->cycle.count; i++)
        tied += compare_weights(&weights[i], &lightest) == 0;
    for (size_t i = 0; i < head->cycle.count; i++) {
        const struct hop *hop = &head->cycle.items[i];
        if (compare_weights(&weights[i], &lightest) != 0)
            continue;
        if (tied > 1 && !habit_find(waits->ledger, hop->ranks.items[0], &waits->list.items[hop->wait],
                                    wait_before(waits, head, i), &weights[i].habit))
            return false;
        habits[weights[i].habit]++;
    }
    if (habits[HABIT_NONE] < tied && habits[HABIT_KEPT] + habits[HABIT_BROKEN] < tied)
        return true;
    for (size_t i = 0; i < head->cycle.count; i++) {
        if (compare_weights(&weights[i], &lightest) == 0 && weights[i].habit != HABIT_KEPT &&
            !rank_set_append(&head->suspects, &head->cycle.items[i].ranks))
            return false;
    }
    rank_set_sort(&head->suspects);
    head->reason = REASON_OUT_OF_ORDER;
    return true;
}

/* Members with no dump may be on any hop. False for want of memory. */
static bool is_surely_lightest(struct waits *waits, const struct wait *head, const struct weight *weights,
                               const struct weight *lightest, bool *is_sure)
{
    size_t unseen = 0;
    for (size_t i = 0; i < head->cycle.count; i++) {
        const struct tally *tally = wait_tally(waits, &waits->list.items[head->cycle.items[i].wait]);
        if (!tally)
            return false;
        unseen = MAX(unseen, tally->unknown[GAP_NO_DUMP].count);
    }
    *is_sure = true;
    for (size_t i = 0; unseen > 0 && i < head->cycle.count; i++)
        *is_sure &= &weights[i] == lightest || lightest->rank_count + unseen <= weights[i].rank_count;
    return true;
}

static bool weigh_hops(struct waits *waits, const struct knot *knot, struct deadlock_scratch *scratch,
                       struct wait *head, struct weight *weights)
{
    const struct weight *lightest = weights;
    for (size_t i = 0; i < head->cycle.count; i++) {
        if (!fill_hop(wait_before(waits, head, i), &head->cycle.items[i], &weights[i]))
            return false;
        if (weights[i].rank_count == 1 && head->cycle.count <= TRIALS_MAX)
            weights[i].is_bypassed = !unties(waits, knot, scratch, head->cycle.items[i].ranks.items[0]);
        if (compare_weights(&weights[i], lightest) < 0)
            lightest = &weights[i];
    }
    bool is_sure;
    return is_surely_lightest(waits, head, weights, lightest, &is_sure) &&
           (!is_sure || blame_lightest(waits, head, weights, *lightest));
}

uint32_t deadlock_describe(struct waits *waits, const struct knot *knot, struct deadlock_scratch **scratch)
{
    if (!*scratch)
        *scratch = calloc(waits->list.count, sizeof **scratch);
    const uint32_t index = *scratch ? find_cycle(waits, knot, *scratch) : NO_WAIT;
    if (index == NO_WAIT)
        return NO_WAIT;
    struct wait *head = &waits->list.items[index];
    struct weight *weights = calloc(head->cycle.count, sizeof *weights);
    const bool good = weights && weigh_hops(waits, knot, *scratch, head, weights);
    free(weights);
    return good ? index : NO_WAIT;
}
