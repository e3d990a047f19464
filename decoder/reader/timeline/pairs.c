#include "decoder/reader/timeline/pairs.h"

/* How many began at `time_ns` or before. */
static size_t count_until(const pair_stack *open, int64_t time_ns)
{
    if (open->count > 0 && open->items[open->count - 1]->begin_ns <= time_ns)
        return open->count;
    return BISECT(open->count, at, open->items[at]->begin_ns <= time_ns);
}

bool pairs_add(pair_stack *open, struct pair *pair)
{
    const size_t at = count_until(open, pair->begin_ns);
    if (!ARRAY_RESERVE(open, open->count + 1))
        return false;
    memmove(open->items + at + 1, open->items + at, (open->count++ - at) * sizeof *open->items);
    open->items[at] = pair;
    return true;
}

struct pair *pairs_take(pair_stack *open, int64_t end_ns)
{
    size_t count = count_until(open, end_ns);
    /* Where work was queued ahead, what begins at this very time is the next in line, and not an empty one.
     */
    if (count < open->count && count_until(open, end_ns - 1) > 0)
        count = count_until(open, end_ns - 1);
    if (count == 0)
        return NULL;
    struct pair *pair = open->items[count - 1];
    memmove(open->items + count - 1, open->items + count, (open->count-- - count) * sizeof *open->items);
    return pair;
}
