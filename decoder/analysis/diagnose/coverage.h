/* How far a process's dumps can be trusted to show every step that it took. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_COVERAGE_H
#define UTRACE_ANALYSIS_DIAGNOSE_COVERAGE_H

#include "decoder/analysis/diagnose/roles.h"

#define NO_TIME INT64_C(-1)
#define ANY_TIME INT64_MAX

/* Why a record may be absent though its step was taken. */
enum gap {
    GAP_OVERWRITTEN,
    GAP_DAMAGED,
    GAP_UNRECORDED, /* Dropped, switched off, unreadable, or not among the objects that were dumped. */
    GAP_EARLY,      /* The dump is older than the step. */
    GAP_NO_DUMP,
    GAPS,
};

/* Times are the process's own, and are never compared with those of another rank. */
struct coverage {
    const struct trace_process *process;
    /* No step from this time on is lost. NO_TIME if none at all is, and ANY_TIME if any may be. */
    int64_t whole_since_ns;
    int64_t dumped_ns;  /* The newest moment at which all its objects with roles were seen. */
    int64_t seen_ns;    /* The newest moment at which it was surely alive. */
    int64_t present_ns; /* That or, if it may have lived on, the same of its host. */
    enum gap gap;       /* Why steps before `whole_since_ns` may be lost. */
    uint32_t lowest_rank;
    bool knows_silence;    /* It was dumped alive, or `seen_ns` is when it died. */
    bool is_final;         /* It could record nothing after that. */
    bool is_self_reported; /* It took that dump itself. */
    bool has_all_objects;
    bool is_forked;
    bool is_dead;
    bool is_stopped;

    /* Known once the records are read. */
    int64_t last_step_ns;     /* Or NO_TIME. */
    int64_t last_progress_ns; /* Polls aside. */
    int64_t longest_pause_ns;
    bool is_early;
    bool shares_a_group; /* Another rank has records in one of its groups. */
};

/* From the descriptions of the dumps. False for want of memory. */
bool coverage_start(struct coverage *coverage, const struct trace_process *process,
                    const struct role_index *roles);

/* Steps before `time_ns` may be lost. */
static inline void coverage_lose(struct coverage *coverage, int64_t time_ns, enum gap gap)
{
    if (time_ns > coverage->whole_since_ns) {
        coverage->whole_since_ns = time_ns;
        coverage->gap = gap;
    }
}

/* Where two processes have no step in common, only their ages compare. */
static inline double age_ns(const struct coverage *coverage, int64_t time_ns)
{
    return (double)time_ns - (double)coverage->process->identity.created_ns;
}

#endif
