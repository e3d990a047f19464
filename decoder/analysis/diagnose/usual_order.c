#include "decoder/analysis/diagnose/usual_order.h"

#include "decoder/analysis/diagnose/history.h"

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

bool habit_find(struct ledger *ledger, uint32_t rank, const struct wait *own, const struct wait *needed,
                enum habit *habit)
{
    struct history history;
    const bool good = history_read(&history, ledger->job, &ledger->groups, rank);
    const struct stream *own_stream = good ? stream_of(&history, own->strand) : NULL;
    const struct stream *needed_stream = good ? stream_of(&history, needed->strand) : NULL;
    const int64_t whole_since_ns =
        own_stream ? ledger->job->coverage[own_stream->process->number].whole_since_ns : ANY_TIME;
    if (own_stream && needed_stream)
        *habit = compare_order(own_stream, own->sequence, needed_stream, needed->sequence, whole_since_ns);
    else
        *habit = whole_since_ns == NO_TIME ? HABIT_NONE : HABIT_LOST;
    history_release(&history);
    return good;
}
