/* The processes that a diagnosis rests on, by rank: those of one attempt of one job. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_JOB_H
#define UTRACE_ANALYSIS_DIAGNOSE_JOB_H

#include "decoder/analysis/diagnose/coverage.h"
#include "decoder/analysis/diagnose/rosters.h"

struct rank {
    uint32_t first_process; /* In job.processes. */
    uint32_t process_count;
    /* Known once the records are read. */
    uint32_t wait_count; /* Operations that it waits in, or may. */
    bool has_operations;
    bool has_unfiled_channels;
    bool has_failed;   /* It lived to record that an operation failed. */
    bool omits_starts; /* It has finished operations, and recorded the start of none. */
    bool omits_ends;   /* Of some operations. */
    bool died_first;   /* Set by deaths_order. */
};

/* What the last walk over a lane has seen. */
struct lane_reading {
    uint64_t end;    /* The sequence number after its last record. */
    int64_t lost_ns; /* Records before this time were overwritten; or 0. */
    bool has_steps;
};

struct job {
    struct trace *trace;
    struct role_index roles;
    struct rosters rosters;
    const char *name;       /* Or null. */
    const char *attempt;    /* Or null. */
    process_list processes; /* By rank, then age. One with several ranks is there for each. */
    uint32_t rank_count;    /* The world size, or one more than the highest rank. */
    bool knows_world_size;
    struct rank *ranks;
    struct coverage *coverage;  /* By process number. */
    struct lane_reading *lanes; /* By lane number. */
    struct rank_set entered; /* Once the records are read: those in a call whose partners are not recorded. */
    /* Set by deaths_order. */
    const struct trace_dump *first_found_dead; /* The oldest dump of a dead rank, or null. */
    const struct coverage *first_dead;         /* One of those that died first, or null. */
    bool knows_first_death;                    /* They left word of a fault, or others are alive. */
    bool warned_of_unreadable;
};

static inline bool process_has_rank(const struct trace_process *process)
{
    return process->rank >= 0 && process->rank < RANKS_MAX;
}

static inline bool on_one_host(const struct trace_process *a, const struct trace_process *b)
{
    return strcmp(a->identity.host, b->identity.host) == 0;
}

bool process_has_roles(const struct role_index *roles, const struct trace_process *process);

/*
 * Chooses that job and attempt or, for null, the live or newest one, and warns of what is left out. False
 * after an error; release it in either case. Set `trace` first, and zero the rest.
 */
bool job_choose(struct job *job, const char *name, const char *attempt);
void job_release(struct job *job);

/*
 * Steps of that, which remove processes from the job's list. The first sets its name and attempt. The second
 * needs the list sorted, and finds earlier runs of a job that was restarted with no new name or attempt.
 */
bool attempts_keep_one(struct job *job, const char *name, const char *attempt);
bool restarts_leave_out(struct job *job);

bool attempts_are_equal(const struct trace_process *a, const struct trace_process *b);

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
 * Of the process that speaks for a rank in a group for which none has records. Null if the rank has no dump,
 * or only those of helpers that it forked.
 */
const struct coverage *job_main_coverage(const struct job *job, uint32_t rank);

/* The main process or, failing that, the first. The rank must have one. */
static inline const struct trace_process *job_any_process(const struct job *job, uint32_t rank)
{
    const struct coverage *coverage = job_main_coverage(job, rank);
    return coverage ? coverage->process : job_processes_of(job, rank)[0];
}

#endif
