#include "decoder/analysis/diagnose/suspects.h"

#include <stdlib.h>
#include <sys/param.h>

const char *reason_name(enum reason reason)
{
    static const char *const names[] = {
        [REASON_DIED] = "died",
        [REASON_STOPPED] = "stopped",
        [REASON_MISMATCH] = "mismatch",
        [REASON_NOT_STARTED] = "not_started",
        [REASON_SKIPPED] = "skipped",
        [REASON_OUT_OF_ORDER] = "out_of_order",
        [REASON_NEVER_ISSUED] = "never_issued",
        [REASON_BEHIND_OR_WAITING] = "behind_or_waiting",
        [REASON_IDLE] = "idle",
    };
    return names[reason];
}

const struct trace_process *rank_process(const struct diagnosis *diagnosis, const struct wait *wait,
                                         uint32_t rank)
{
    const struct strand *strand = wait->strand;
    const struct part *part = strand_part(strand, rank, rank == strand->sender ? SIDE_SENDER : SIDE_RECEIVER);
    if (part && part->rank == rank)
        return part->coverage->process;
    return job_any_process(&diagnosis->job, rank);
}

/* One wait can blame ranks that skipped its operation along with ranks that have not reached it. */
static enum reason reason_in(const struct diagnosis *diagnosis, const struct wait *wait, uint32_t rank)
{
    enum reason reason = wait->reason;
    if (reason == REASON_SKIPPED) {
        const struct part *part =
            strand_part(wait->strand, rank, rank == wait->strand->sender ? SIDE_SENDER : SIDE_RECEIVER);
        if (!part || part_last(part) < wait->sequence)
            reason = REASON_NEVER_ISSUED;
    }
    return reason == REASON_NEVER_ISSUED && diagnosis->job.ranks[rank].omits_ends ? REASON_BEHIND_OR_WAITING
                                                                                  : reason;
}

static bool blames_better(const struct diagnosis *diagnosis, const struct wait *wait,
                          const struct wait *other, uint32_t rank)
{
    if (wait->is_over != other->is_over)
        return other->is_over;
    const enum reason reason = reason_in(diagnosis, wait, rank),
                      other_reason = reason_in(diagnosis, other, rank);
    return reason != other_reason ? reason < other_reason : wait->waited_ns > other->waited_ns;
}

bool suspects_index(struct diagnosis *diagnosis)
{
    diagnosis->blamed_in = calloc(diagnosis->job.rank_count + 1, sizeof(const struct wait *));
    for (uint32_t i = 0; diagnosis->blamed_in && i < diagnosis->waits.list.count; i++) {
        const struct wait *wait = diagnosis_wait(diagnosis, i);
        for (size_t j = 0; j < wait->suspects.count; j++) {
            const uint32_t rank = wait->suspects.items[j];
            if (!diagnosis->blamed_in[rank] ||
                blames_better(diagnosis, wait, diagnosis->blamed_in[rank], rank))
                diagnosis->blamed_in[rank] = wait;
        }
    }
    return diagnosis->blamed_in != NULL;
}

bool diagnosis_list_suspects(const struct diagnosis *diagnosis, process_list *suspects)
{
    for (uint32_t rank = 0; rank < diagnosis->job.rank_count; rank++) {
        const struct wait *wait = diagnosis->blamed_in[rank];
        if (wait && !ARRAY_PUSH(suspects, rank_process(diagnosis, wait, rank)))
            return diag_no_memory(diagnosis->job.trace->diag);
    }
    return true;
}

/* A rank that is busy with other groups is never silent, so the others' wait must be a usual one too. */
static bool is_slow(const struct suspect *suspect)
{
    const bool may_yet_come = suspect->reason == REASON_NOT_STARTED || suspect->reason >= REASON_NEVER_ISSUED;
    return may_yet_come && suspect->silent_ns != NO_TIME && suspect->silent_ns <= suspect->usual_gap_ns &&
           suspect->wait->waited_ns / 2 <= MAX(suspect->usual_gap_ns, suspect->wait->usual_wait_ns);
}

struct suspect suspect_describe(const struct diagnosis *diagnosis, uint32_t rank)
{
    const struct wait *wait = diagnosis->blamed_in[rank];
    const struct trace_process *process = rank_process(diagnosis, wait, rank);
    const struct coverage *coverage = &diagnosis->job.coverage[process->number];
    const int64_t last_ns =
        coverage->last_step_ns != NO_TIME ? coverage->last_step_ns : process->identity.created_ns;
    struct suspect suspect = {
        .process = process,
        .wait = wait,
        .reason = reason_in(diagnosis, wait, rank),
        .silent_ns = !coverage->knows_silence                      ? NO_TIME
                     : coverage->seen_ns > last_ns && last_ns >= 0 ? coverage->seen_ns - last_ns
                                                                   : 0,
        .usual_gap_ns = coverage->longest_pause_ns,
    };
    const bool is_wrong = suspect.reason == REASON_MISMATCH || suspect.reason == REASON_SKIPPED ||
                          suspect.reason == REASON_OUT_OF_ORDER;
    if (!is_wrong && diagnosis->job.ranks[rank].died_first && diagnosis->job.knows_first_death)
        suspect.reason = REASON_DIED;
    else if (!is_wrong && coverage->is_stopped)
        suspect.reason = REASON_STOPPED;
    suspect.state = coverage->is_dead      ? STATE_DEAD
                    : coverage->is_stopped ? STATE_STOPPED
                    : is_slow(&suspect)    ? STATE_SLOW
                                           : STATE_HUNG;
    return suspect;
}

bool wait_is_slow(const struct diagnosis *diagnosis, const struct wait *wait)
{
    for (size_t i = 0; i < wait->suspects.count; i++) {
        if (suspect_describe(diagnosis, wait->suspects.items[i]).state != STATE_SLOW)
            return false;
    }
    return wait->suspects.count > 0;
}
