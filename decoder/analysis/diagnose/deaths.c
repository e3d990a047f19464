/* No death has a time that compares across hosts, and most have none at all. So the way of dying decides. */
#include "decoder/analysis/diagnose/stages.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The later, the likelier to be a cause and not an effect. */
enum fate {
    FATE_ALIVE,
    FATE_OUTLIVED,   /* It saw the job fail, or was seen to wait for long. */
    FATE_TERMINATED, /* As launchers end ranks. */
    FATE_EXITED,     /* With a status of failure. */
    FATE_VANISHED,   /* With no trace of why, as after SIGKILL. */
    FATE_CRASHED,
    FATES,
};

/* Beyond twice the longest pause: how long a silence must last to show that the job had already hung. */
static const int64_t SEEN_WAITING_NS = 100000000;
static const int64_t TIMED_OUT_NS = 1000000000;

/* How long it takes to dump the rings of one host. */
static const int64_t ONE_SWEEP_NS = 200000000;

static bool is_request_to_end(uint32_t signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

static int64_t silence_ns(const struct coverage *coverage)
{
    return coverage->last_step_ns == NO_TIME ? 0 : coverage->seen_ns - coverage->last_step_ns;
}

/* Whether it was dumped alive along with the first rank that was found dead, or later. */
static bool has_survived(const struct job *job, const struct trace_process *process)
{
    const struct trace_dump *dead = job->first_found_dead;
    if (!dead || dead->process == process || !on_one_host(dead->process, process))
        return false;
    for (size_t i = 0; i < process->dumps.count; i++) {
        const struct ut_cause *cause = &process->dumps.items[i]->cause;
        if (cause->liveness == UT_LIVENESS_ALIVE &&
            cause->taken_ns / 2 + ONE_SWEEP_NS / 2 >= dead->cause.taken_ns / 2)
            return true;
    }
    return false;
}

static void find_first_found_dead(struct job *job)
{
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        const struct coverage *coverage = job_main_coverage(job, rank);
        for (size_t i = 0; coverage && i < coverage->process->dumps.count; i++) {
            const struct trace_dump *dump = coverage->process->dumps.items[i];
            if (dump->cause.liveness == UT_LIVENESS_DEAD &&
                (!job->first_found_dead || dump->cause.taken_ns < job->first_found_dead->cause.taken_ns))
                job->first_found_dead = dump;
        }
    }
}

static enum fate fate_of(const struct job *job, uint32_t rank, const struct coverage *coverage)
{
    const struct ut_status *status = &trace_newest_dump(coverage->process)->status;
    if (!coverage->is_dead || has_survived(job, coverage->process))
        return FATE_ALIVE;
    const uint32_t signal = status->exited ? 0 : status->fault_signal;
    /* A watchdog ends a rank with abort(), long after the cause. */
    if (signal != 0 && signal != SIGABRT && !is_request_to_end(signal))
        return FATE_CRASHED;
    const int64_t excess_ns = silence_ns(coverage) / 2 - coverage->longest_pause_ns;
    const bool may_have_waited =
        job->ranks[rank].wait_count > 0 || coverage->whole_since_ns != NO_TIME || is_request_to_end(signal);
    if (job->ranks[rank].has_failed ||
        (may_have_waited && excess_ns > (signal ? TIMED_OUT_NS : SEEN_WAITING_NS) / 2))
        return FATE_OUTLIVED;
    if (signal != 0)
        return signal == SIGABRT ? FATE_CRASHED : FATE_TERMINATED;
    if (!status->exited)
        return FATE_VANISHED;
    return status->exit_status == 0 || is_request_to_end(status->exit_status - 128U) ? FATE_TERMINATED
                                                                                     : FATE_EXITED;
}

/* Ranks that a launcher ends mostly vanish too, so a way that most of the job died by does not count. */
static enum fate first_fate(const size_t counts[FATES])
{
    size_t total = 0, dead = 0;
    for (enum fate fate = 0; fate < FATES; fate++) {
        total += counts[fate];
        dead += fate >= FATE_TERMINATED ? counts[fate] : 0;
    }
    for (enum fate fate = FATES - 1; fate >= FATE_TERMINATED; fate--) {
        const bool is_few = 2 * counts[fate] <= total && fate != FATE_TERMINATED;
        if (counts[fate] > 0 &&
            (fate == FATE_CRASHED || is_few || (counts[fate] == dead && counts[FATE_ALIVE] > 0)))
            return fate;
    }
    return FATES;
}

/* Of crashes on one host, the first counts. */
static bool keep_first_crashes(struct job *job)
{
    struct table hosts = {.value_size = sizeof(uint32_t)}; /* To that rank plus one. */
    bool good = true;
    for (uint32_t rank = 0; good && rank < job->rank_count; rank++) {
        if (!job->ranks[rank].died_first)
            continue;
        const struct coverage *own = job_main_coverage(job, rank);
        uint32_t *first = table_put(&hosts, own->process->identity.host, strlen(own->process->identity.host));
        good = first != NULL;
        const struct coverage *other = first && *first ? job_main_coverage(job, *first - 1) : NULL;
        if (other && other != own)
            job->ranks[own->seen_ns < other->seen_ns ? *first - 1 : rank].died_first = false;
        if (first && job->ranks[rank].died_first)
            *first = rank + 1;
    }
    table_release(&hosts);
    return good;
}

bool deaths_order(struct job *job)
{
    size_t counts[FATES] = {0};
    const struct trace_process *survivor = NULL; /* One that is known to have died only later. */
    find_first_found_dead(job);
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        const struct coverage *coverage = job_main_coverage(job, rank);
        if (coverage)
            counts[fate_of(job, rank, coverage)]++;
        if (coverage && coverage->is_dead && has_survived(job, coverage->process))
            survivor = coverage->process;
    }
    const enum fate first = first_fate(counts);
    job->knows_first_death = first != FATES && (first != FATE_VANISHED || counts[FATE_ALIVE] > 0);
    for (uint32_t rank = 0; first != FATES && rank < job->rank_count; rank++) {
        const struct coverage *coverage = job_main_coverage(job, rank);
        job->ranks[rank].died_first =
            coverage && fate_of(job, rank, coverage) == first &&
            (!survivor || first == FATE_CRASHED || on_one_host(coverage->process, survivor));
    }
    if (first == FATE_CRASHED && !keep_first_crashes(job))
        return false;
    for (uint32_t rank = 0; !job->first_dead && rank < job->rank_count; rank++)
        job->first_dead = job->ranks[rank].died_first ? job_main_coverage(job, rank) : NULL;
    return true;
}

bool was_cut_short(const struct job *job, uint32_t rank)
{
    const struct coverage *coverage = job_main_coverage(job, rank);
    if (!job->knows_first_death || !coverage || job->ranks[rank].died_first)
        return false;
    const enum fate fate = fate_of(job, rank, coverage);
    if (fate != FATE_TERMINATED && fate != FATE_VANISHED)
        return false;
    if (coverage->knows_silence)
        return silence_ns(coverage) / 2 <= coverage->longest_pause_ns;
    const struct coverage *first = job->first_dead;
    return first->knows_silence && on_one_host(coverage->process, first->process) &&
           first->seen_ns / 2 - coverage->last_step_ns / 2 <= coverage->longest_pause_ns;
}

/* Each measures from its own entry into the operation, so no two clocks are compared. */
uint32_t deaths_first_in(const struct job *job, const struct strand *strand)
{
    const struct part *first = NULL;
    int64_t next_ns = INT64_MAX;
    for (const struct part *part = strand->parts.items; part < strand->parts.items + strand->parts.count;
         part++) {
        const struct part *later = first && first->waited_ns <= part->waited_ns ? part : first;
        first = later == part ? first : part;
        next_ns = later && later->waited_ns < next_ns ? later->waited_ns : next_ns;
    }
    /* A rank that polls leaves signs of life where one that blocks does not. */
    if (!first || strand->has_posts || next_ns == INT64_MAX ||
        fate_of(job, first->rank, first->coverage) == FATE_ALIVE || job->ranks[first->rank].has_failed ||
        first->coverage->knows_silence)
        return NO_PEER;
    const int64_t own_ns = MAX(first->waited_ns, first->coverage->longest_pause_ns);
    return (next_ns - SEEN_WAITING_NS) / 2 > own_ns ? first->rank : NO_PEER;
}
