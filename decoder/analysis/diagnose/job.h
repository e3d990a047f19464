/* The processes that a diagnosis rests on, by rank: those of the newest attempt of one job. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_JOB_H
#define UTRACE_ANALYSIS_DIAGNOSE_JOB_H

#include "decoder/analysis/diagnose/coverage.h"
#include "decoder/analysis/diagnose/rank_set.h"
#include "decoder/analysis/diagnose/roles.h"

typedef ARRAY_OF(const struct trace_process *) process_list;

struct rank {
    uint32_t first_process; /* In job.processes. */
    uint32_t process_count;
    /* Known once the records are read. */
    bool has_operations;
    bool has_unfiled_channels;
};

struct job {
    struct trace *trace;
    struct role_index roles;
    const char *name;       /* Or null. */
    const char *attempt;    /* Or null. */
    process_list processes; /* By rank, then age. */
    uint32_t rank_count;    /* The world size, or one more than the highest rank. */
    bool knows_world_size;
    struct rank *ranks;
    struct coverage *coverage; /* By process number. */
    uint64_t *lane_ends;       /* By lane number: the sequence number after the last that was read. */
    bool warned_of_unreadable;
};

/*
 * Chooses the job called `name` or, if that is null, the newest, and warns of what is left out. False after
 * an error; release it in either case.
 */
bool job_choose(struct job *job, struct trace *trace, const char *name);
void job_release(struct job *job);

/* Takes any rank. */
static inline const struct rank *job_rank(const struct job *job, uint32_t rank)
{
    static const struct rank without_dump;
    return rank < job->rank_count ? &job->ranks[rank] : &without_dump;
}

static inline const struct trace_process *const *job_processes_of(const struct job *job, uint32_t rank)
{
    return job->processes.items + job_rank(job, rank)->first_process;
}

/*
 * The process that speaks for a rank in a group for which none has records. Null if the rank has no dump, or
 * only those of helpers that it forked.
 */
const struct trace_process *job_main_process(const struct job *job, uint32_t rank);

#endif
