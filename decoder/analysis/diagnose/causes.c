/* Tarjan's algorithm, without recursion, gives the knots of the graph; each comes after all that it leads to.
 */
#include "decoder/analysis/diagnose/stages.h"

#include <stdlib.h>

#include "decoder/analysis/diagnose/deadlock.h"

struct visit {
    uint32_t order; /* Counts from 1; 0 before the visit. */
    uint32_t lowest;
    uint32_t parent;
    uint32_t next_link;
};

struct walk {
    struct waits *waits;
    struct visit *visits;
    uint32_t *knots; /* The knot of each wait, named after a wait of it; NO_WAIT until it is known. */
    uint32_t *stack;
    uint32_t stack_size;
    uint32_t visit_count;
    struct deadlock_scratch *scratch;
};

/* What all waits of a knot share. */
struct outcome {
    uint32_t root;
    uint32_t depth;
    bool leads_to_suspects;
    bool leads_to_several;
};

/* The best root is the nearest that blames someone, or else the one whose verdict tells most. */
static void consider(struct outcome *best, const struct waits *waits, struct outcome other)
{
    const bool several = best->leads_to_several || other.leads_to_several ||
                         (best->leads_to_suspects && other.leads_to_suspects && best->root != other.root);
    bool is_better = best->root == NO_WAIT || other.leads_to_suspects > best->leads_to_suspects;
    if (!is_better && other.leads_to_suspects == best->leads_to_suspects)
        is_better = other.leads_to_suspects
                        ? other.depth < best->depth
                        : waits->list.items[other.root].verdict > waits->list.items[best->root].verdict;
    if (is_better)
        *best = other;
    best->leads_to_several = several;
}

static bool settle_knot(struct walk *walk, const struct knot *knot)
{
    struct waits *waits = walk->waits;
    struct outcome best = {.root = NO_WAIT};
    bool is_cycle = false;
    for (size_t i = 0; i < knot->count; i++) {
        const struct wait *wait = &waits->list.items[knot->waits[i]];
        if (wait->suspects.count > 0)
            consider(&best, waits, (struct outcome){knot->waits[i], 0, true, false});
        for (size_t j = 0; j < wait->links.count; j++) {
            const struct wait *next = &waits->list.items[wait->links.items[j].wait];
            if (knot_has(knot, wait->links.items[j].wait))
                is_cycle = true;
            else
                consider(&best, waits,
                         (struct outcome){next->root, next->depth + 1, next->leads_to_suspects,
                                          next->leads_to_several});
        }
    }
    /* Ranks with several operations in flight can form a cycle that is none, while another rank is the cause.
     */
    if (is_cycle && !knot_has_a_way_out(waits, knot) &&
        (!best.leads_to_suspects || knot_is_blocking(waits, knot))) {
        const uint32_t head = deadlock_describe(waits, knot, &walk->scratch);
        if (head == NO_WAIT)
            return false;
        const bool blames = waits->list.items[head].suspects.count > 0;
        if (blames || !best.leads_to_suspects)
            best = (struct outcome){head, 0, blames, best.leads_to_suspects};
    }
    if (best.root == NO_WAIT)
        best.root = knot->waits[0];
    for (size_t i = 0; i < knot->count; i++) {
        struct wait *wait = &waits->list.items[knot->waits[i]];
        wait->root = best.root;
        wait->depth = best.depth + (best.depth == 0 && best.root != knot->waits[i]);
        wait->leads_to_suspects = best.leads_to_suspects;
        wait->leads_to_several = best.leads_to_several;
    }
    return true;
}

static void enter(struct walk *walk, uint32_t index, uint32_t parent)
{
    walk->visit_count++;
    walk->visits[index] = (struct visit){walk->visit_count, walk->visit_count, parent, 0};
    walk->stack[walk->stack_size++] = index;
}

static bool leave(struct walk *walk, uint32_t index)
{
    const struct visit *visit = &walk->visits[index];
    if (visit->lowest != visit->order) {
        if (visit->lowest < walk->visits[visit->parent].lowest)
            walk->visits[visit->parent].lowest = visit->lowest;
        return true;
    }
    const uint32_t end = walk->stack_size;
    do
        walk->knots[walk->stack[--walk->stack_size]] = index;
    while (walk->stack[walk->stack_size] != index);
    return settle_knot(walk,
                       &(struct knot){walk->stack + walk->stack_size, end - walk->stack_size, walk->knots});
}

static bool walk_from(struct walk *walk, uint32_t start)
{
    enter(walk, start, NO_WAIT);
    for (uint32_t index = start; index != NO_WAIT;) {
        const struct wait *wait = &walk->waits->list.items[index];
        struct visit *visit = &walk->visits[index];
        if (visit->next_link == wait->links.count) {
            if (!leave(walk, index))
                return false;
            index = visit->parent;
            continue;
        }
        const uint32_t next = wait->links.items[visit->next_link++].wait;
        if (walk->visits[next].order == 0) {
            enter(walk, next, index);
            index = next;
        } else if (walk->knots[next] == NO_WAIT && walk->visits[next].order < visit->lowest) {
            visit->lowest = walk->visits[next].order;
        }
    }
    return true;
}

bool causes_find(struct waits *waits)
{
    const size_t count = waits->list.count;
    if (count == 0)
        return true;
    struct walk walk = {
        .waits = waits,
        .visits = calloc(count, sizeof *walk.visits),
        .knots = calloc(count, sizeof *walk.knots),
        .stack = calloc(count, sizeof *walk.stack),
    };
    bool good = walk.visits && walk.knots && walk.stack;
    for (uint32_t i = 0; good && i < count; i++)
        walk.knots[i] = NO_WAIT;
    for (uint32_t i = 0; good && i < count; i++)
        good = walk.visits[i].order != 0 || walk_from(&walk, i);
    free(walk.visits);
    free(walk.knots);
    free(walk.stack);
    free(walk.scratch);
    return good;
}
