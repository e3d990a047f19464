/*
 * No two hosts' clocks are compared, only spans of time. The end of the last operation that a rank finished
 * is one moment on its own clock and on that of the strand's leader, and both measure from there.
 */
#include "decoder/analysis/diagnose/stages.h"

#include <math.h>
#include <stdlib.h>

#include "decoder/analysis/diagnose/history.h"

/* A process reports a fault of its own at once, a moment before the others come to wait for it. */
static const double SELF_REPORT_ALLOWANCE_NS = 1e8;

/* A silence of less than this many of the longest pauses is no sign of a hang. */
static const double USUAL_PAUSES = 2;

static double span(int64_t from_ns, int64_t to_ns)
{
    return (double)(to_ns - from_ns);
}

static bool may_be_early(const struct part *part, const struct part *leader)
{
    return part_last(part) < part_last(leader) && !part->coverage->is_final;
}

/*
 * From the leader's record of `sequence` to its last issue. What it no longer holds took its usual pace or,
 * if it holds too little to show one, as long as the ages of the two processes say.
 */
static double lead_ns(const struct stream *leader, int64_t whole_since_ns, const struct part *part,
                      uint64_t sequence, bool from_finish)
{
    const struct operation *first = leader->operations.items, *last = first + leader->operations.count - 1;
    const struct operation *shared = stream_seek(leader, sequence);
    if (!shared)
        return 0;
    const bool is_shared = shared->sequence == sequence;
    const double lead = span(is_shared && from_finish ? shared->last_ns : shared->first_ns, last->first_ns);
    if (is_shared || whole_since_ns == NO_TIME)
        return lead;
    const double guess =
        last > shared
            ? lead * (double)(last->sequence - sequence) / (double)(last->sequence - shared->sequence)
            : age_ns(leader->coverage, last->first_ns) - age_ns(part->coverage, part->mark_ns);
    return fmax(guess, span(whole_since_ns, last->first_ns));
}

static bool is_early(const struct part *part, const struct stream *leader_stream)
{
    const struct coverage *own = part->coverage;
    const struct coverage *leader = leader_stream->strand->leader->coverage;
    const double silence = span(own->last_step_ns, own->dumped_ns);
    /* A dump that is dated well before its own records was dated by another clock, and proves nothing. */
    if (silence < -SELF_REPORT_ALLOWANCE_NS)
        return false;
    const struct run *finished = part_find_run(part, true);
    const double lead = lead_ns(leader_stream, leader->whole_since_ns, part,
                                finished ? run_last(finished) : part_last(part), finished != NULL);
    /* Both count from the leader's last issue. */
    const double dumped = span(part->mark_ns, own->dumped_ns) - lead;
    const double leader_dumped = span(
        leader_stream->operations.items[leader_stream->operations.count - 1].first_ns, leader->dumped_ns);
    if (own->is_self_reported)
        return dumped < -SELF_REPORT_ALLOWANCE_NS;
    const double longest_pause = fmax((double)own->longest_pause_ns, (double)leader->longest_pause_ns);
    return dumped < 0 || (silence < USUAL_PAUSES * longest_pause && leader_dumped - dumped > silence);
}

static void examine_strand(uint32_t rank, const struct stream *stream)
{
    const struct strand *strand = stream->strand;
    const struct part *leader = strand ? strand->leader : NULL;
    if (!leader || leader->rank != rank || leader->side != stream->side || strand->numbers_repeat)
        return;
    for (const struct part *part = strand->parts.items; part < strand->parts.items + strand->parts.count;
         part++) {
        if (may_be_early(part, leader) && is_early(part, stream))
            part->coverage->is_early = true;
    }
}

static bool list_leaders(const struct ledger *ledger, struct rank_set *leaders)
{
    for (uint32_t i = 0; i < table_count(&ledger->groups.strands); i++) {
        const struct strand *strand = table_value(&ledger->groups.strands, i);
        for (size_t j = 0; j < strand->parts.count; j++) {
            if (may_be_early(&strand->parts.items[j], strand->leader) &&
                !ARRAY_PUSH(leaders, strand->leader->rank))
                return false;
        }
    }
    rank_set_sort(leaders);
    return true;
}

/* A process that shares no operation with another has only its start to measure from. */
static void mark_loners(const struct job *job)
{
    double last_step = 0;
    for (size_t i = 0; i < job->processes.count; i++) {
        const struct coverage *coverage = &job->coverage[job->processes.items[i]->number];
        if (coverage->last_step_ns != NO_TIME)
            last_step = fmax(last_step, age_ns(coverage, coverage->last_step_ns));
    }
    for (size_t i = 0; i < job->processes.count; i++) {
        struct coverage *coverage = &job->coverage[job->processes.items[i]->number];
        if (!coverage->shares_a_group && !coverage->is_final)
            coverage->is_early = age_ns(coverage, coverage->dumped_ns) + SELF_REPORT_ALLOWANCE_NS < last_step;
    }
}

bool early_dumps_mark(struct ledger *ledger)
{
    mark_loners(ledger->job);
    struct rank_set leaders = {0};
    bool good = list_leaders(ledger, &leaders);
    for (size_t i = 0; good && i < leaders.count; i++) {
        struct history history;
        good = history_read(&history, ledger->job, &ledger->groups, leaders.items[i]);
        for (uint32_t j = 0; good && j < history.list.count; j++)
            examine_strand(leaders.items[i], history.list.items[j]);
        history_release(&history);
    }
    free(leaders.items);
    return good;
}
