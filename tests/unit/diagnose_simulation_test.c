/*
 * Seeded jobs with planted faults, whose dumps are then mistreated. Whatever happens to them, no innocent
 * rank may be blamed; where enough is left, the cause must be found. UTRACE_TEST_SEEDS asks for more jobs.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "decoder/analysis/diagnose/suspects.h"
#include "decoder/reader/dumps/trace_build.h"
#include "decoder/reader/input/input.h"
#include "tests/support/fake_job.h"
#include "tests/support/suite.h"

enum mishap {
    MISHAP_NONE,
    MISHAP_NO_DUMP,
    MISHAP_CUT,
    MISHAP_FLIPPED_BYTE,
    MISHAP_EARLY_DUMP,
    MISHAP_FLOOD,     /* Other records push the steps out of a lane. */
    MISHAP_RECLAIMED, /* A lane's memory went to another. */
    MISHAPS,
};

struct trial {
    uint64_t seed;
    struct fake_job job;
    bool declares;
    bool uses_files;
    bool has_tight_rings;
    bool has_earlier_run;
    enum mishap *mishaps; /* By rank. */
    uint32_t mishap_count;
    uint32_t file_count;
    struct diag diag;
    struct trace *trace;
};

static struct {
    unsigned jobs, hangs, found, ties;
} totals;

#define CHECK(trial, condition)                                                                              \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            explain(trial);                                                                                  \
        REQUIRE(condition);                                                                                  \
    } while (0)

static bool one_in(struct trial *trial, uint32_t count)
{
    return random_below(&trial->job.random, count) == 0;
}

static void explain(struct trial *trial)
{
    const struct fake_job *job = &trial->job;
    const struct fake_operation *operation = &job->operations.items[job->faulty_operation];
    printf("\nseed %llu: fault %d by %s in operation %llu of group %llu; depth %u, threading %d\n",
           (unsigned long long)trial->seed, job->fault, RANK_TEXT(&job->culprits),
           (unsigned long long)operation->sequence, (unsigned long long)operation->group, job->depth,
           job->threading);
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        if (trial->mishaps[rank] != MISHAP_NONE)
            printf("rank %u has mishap %d\n", rank, trial->mishaps[rank]);
    }
    fflush(stdout);
    struct output output;
    struct diagnosis *diagnosis = diagnosis_make(trial->trace, NULL);
    REQUIRE(diagnosis && output_open(&output, NULL, &trial->diag));
    diagnosis_print_text(diagnosis, &output);
    output_close(&output, &trial->diag);
    diagnosis_free(diagnosis);
}

/* Under names that tell nothing, some nested and some twice. */
static void hand_over(struct trial *trial, const struct fake_bytes *bytes)
{
    do {
        char path[64];
        snprintf(path, sizeof path, "job/%srank%u-%u.txt", one_in(trial, 3) ? "old/" : "",
                 random_below(&trial->job.random, trial->job.rank_count), trial->file_count++);
        if (trial->uses_files)
            fake_save(bytes, path);
        else
            trace_add_dump_bytes(trial->trace, path, bytes->items, bytes->count);
    } while (one_in(trial, 10));
}

static int64_t time_before(struct trial *trial, int64_t limit_ns)
{
    return (int64_t)(random_next(&trial->job.random) % (uint64_t)limit_ns);
}

static void describe_process(struct trial *trial, uint32_t rank)
{
    struct fake_job *job = &trial->job;
    struct fake_rank *process = &job->members[rank].process;
    uint64_t host_random = trial->seed * 1000 + rank / 8;
    process->rank = rank;
    process->world_size = job->rank_count;
    process->job = "llm";
    process->host = rank / 8;
    process->pid = 100 + 40 * rank;
    process->start_ns = ((int64_t)random_below(&host_random, 60001) - 30000) * FAKE_MS;
    process->slot_count = trial->has_tight_rings ? 2 + random_below(&job->random, 12)
                                                 : (uint32_t)(10 * job->round_length + job->depth);
    for (size_t id = 0; trial->declares && id < job->groups.count; id++) {
        if (rank_set_has(&job->groups.items[id], rank))
            fake_declare(process, id, &job->groups.items[id]);
    }
}

/* Processes that claim the rank too: a data loader, and the rank as it was in a run that stopped early. */
static void add_impostors(struct trial *trial, const struct fake_rank *process)
{
    if (one_in(trial, 8)) {
        struct fake_rank loader = *process;
        memset(loader.lanes, 0, sizeof loader.lanes);
        loader.is_forked = true;
        loader.parent_pid = loader.pid;
        loader.pid += 10;
        loader.start_ns += FAKE_MS;
        hand_over(trial, fake_dump(&loader, trial->job.end_ns, FAKE_ALIVE));
    }
    if (trial->has_earlier_run) {
        struct fake_rank earlier = *process;
        earlier.pid += 20;
        earlier.start_ns -= 3600 * FAKE_SECOND;
        earlier.attempt = 0;
        earlier.job = trial->seed % 3 == 1 ? "older" : process->job;
        hand_over(trial, fake_dump(&earlier, time_before(trial, trial->job.end_ns), FAKE_DEAD));
    }
}

static void dump_rank(struct trial *trial, uint32_t rank)
{
    struct fake_job *job = &trial->job;
    struct fake_member *member = &job->members[rank];
    struct fake_rank *process = &member->process;
    const enum mishap mishap = trial->mishaps[rank];
    describe_process(trial, rank);
    process->attempt = trial->seed % 3 == 0;
    add_impostors(trial, process);
    const bool has_died = job->fault == FAULT_KILLED && rank_set_has(&job->culprits, rank);
    if (one_in(trial, 6) && mishap != MISHAP_NO_DUMP)
        hand_over(trial, fake_dump(process, time_before(trial, has_died ? member->now_ns : job->end_ns),
                                   FAKE_ALIVE));

    const unsigned lane =
        job->threading == THREADING_SHARED ? 0 : 1 + random_below(&job->random, job->threading + 1);
    process->lanes[lane].is_reclaimed = mishap == MISHAP_RECLAIMED && lane > 0;
    for (uint32_t i = mishap == MISHAP_FLOOD ? random_below(&job->random, 3) : UINT32_MAX;
         i < process->slot_count; i++)
        fake_record(process, lane, (struct fake_record){.time_ns = ++member->now_ns, .is_noise = true});

    const int64_t time_ns = mishap == MISHAP_EARLY_DUMP
                                ? time_before(trial, job->end_ns)
                                : job->end_ns + 600 * FAKE_SECOND + time_before(trial, 60 * FAKE_SECOND);
    enum fake_state state = mishap == MISHAP_EARLY_DUMP ? FAKE_ALIVE
                            : one_in(trial, 4)          ? FAKE_DEAD
                            : one_in(trial, 3)          ? FAKE_REPORTING
                                                        : FAKE_ALIVE;
    /* The launcher, or a watchdog, ends ranks long after they hung. */
    process->signal = one_in(trial, 2) && member->is_blocked ? SIGABRT : SIGTERM;
    process->signal_ns = time_ns;
    if (has_died && mishap != MISHAP_EARLY_DUMP) {
        state = FAKE_DEAD;
        process->signal = one_in(trial, 2) ? SIGSEGV : 0;
        process->signal_ns = member->now_ns;
    } else if (rank_set_has(&job->culprits, rank) && job->fault == FAULT_STOPPED) {
        state = FAKE_STOPPED;
    }
    struct fake_bytes *bytes = fake_dump(process, time_ns, state);
    const uint32_t place = random_below(&job->random, (uint32_t)bytes->count);
    if (mishap == MISHAP_CUT)
        bytes->count = place + 1;
    if (mishap == MISHAP_FLIPPED_BYTE)
        bytes->items[place] ^= 0x10;
    if (mishap != MISHAP_NO_DUMP)
        hand_over(trial, bytes);
}

static void plan(struct trial *trial, uint32_t rank_limit)
{
    struct fake_job *job = &trial->job;
    job->random = trial->seed;
    job->rank_count = trial->uses_files ? rank_limit : 3 + random_below(&job->random, rank_limit - 2);
    job->row_size = 2 + random_below(&job->random, 7);
    job->depth = one_in(trial, 4) ? 2 + random_below(&job->random, 3) : 1;
    job->has_messages = one_in(trial, 2);
    job->records_starts = one_in(trial, 2);
    job->threading = (enum threading)random_below(&job->random, THREADINGS);
    job->fault = (enum fault)(trial->seed / 3 % FAULTS);
    job->records_starts |= job->fault == FAULT_FROZEN;
    job->has_messages |= job->fault == FAULT_SIZE;
    job->posts = one_in(trial, 4);
    job->times_out = one_in(trial, 4);
    trial->declares = one_in(trial, 2);
    trial->has_tight_rings = !trial->uses_files && one_in(trial, 5);
    trial->has_earlier_run = one_in(trial, 3);
    fake_job_run(job, 5 + random_below(&job->random, 8));

    trial->mishaps = calloc(job->rank_count, sizeof *trial->mishaps);
    REQUIRE(trial->mishaps);
    /* One rank is always spared, so that there is a newest attempt to be seen. */
    const uint32_t spared = random_below(&job->random, job->rank_count);
    const uint32_t odds = one_in(trial, 3) ? 0 : trial->uses_files ? 200 : 3 + random_below(&job->random, 20);
    for (uint32_t rank = 0; odds > 0 && rank < job->rank_count; rank++) {
        if (rank != spared && one_in(trial, odds)) {
            trial->mishaps[rank] =
                trial->uses_files ? MISHAP_NO_DUMP : 1 + random_below(&job->random, MISHAPS - 1);
            trial->mishap_count++;
        }
    }
}

/* The ranks that are seen, whole, to be blocked in the faulty operation. */
static uint32_t count_witnesses(const struct trial *trial)
{
    uint32_t count = 0;
    for (uint32_t rank = 0; rank < trial->job.rank_count; rank++) {
        const struct fake_member *member = &trial->job.members[rank];
        count += trial->mishaps[rank] == MISHAP_NONE && member->is_blocked &&
                 !rank_set_has(&trial->job.culprits, rank) &&
                 member->program.items[member->finished] == trial->job.faulty_operation;
    }
    return count;
}

static bool must_be_found(const struct trial *trial, uint32_t culprit)
{
    const struct fake_job *job = &trial->job;
    const uint32_t witnesses = count_witnesses(trial);
    if (trial->mishaps[culprit] != MISHAP_NONE || trial->has_tight_rings || witnesses == 0)
        return false;
    if (job->fault == FAULT_IDLE)
        return true;
    if (job->fault == FAULT_ROOT)
        return witnesses > trial->mishap_count + 1;
    if (job->fault == FAULT_SIZE)
        return false; /* Either end may be wrong. */
    return trial->mishap_count == 0 && (job->depth == 1 || job->fault >= FAULT_KILLED);
}

static bool is_on_a_cycle(const struct diagnosis *diagnosis, uint32_t rank)
{
    for (size_t i = 0; i < diagnosis->waits.list.count; i++) {
        const struct wait *wait = diagnosis_wait(diagnosis, (uint32_t)i);
        for (size_t j = 0; j < wait->cycle.count; j++) {
            if (rank_set_has(&wait->cycle.items[j].ranks, rank))
                return true;
        }
    }
    return false;
}

static void judge(struct trial *trial, struct diagnosis *diagnosis)
{
    const struct fake_job *job = &trial->job;
    struct rank_set all = {0}, suspects = {0};
    bool has_verdict[VERDICT_MISMATCH + 1] = {false};
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        const struct finding *finding = &diagnosis->findings.items[i];
        REQUIRE(finding_suspects(diagnosis, finding, &suspects) && rank_set_append(&all, &suspects));
        has_verdict[finding->verdict] = true;
    }
    rank_set_sort(&all);
    for (size_t i = 0; i < all.count; i++)
        CHECK(trial, rank_set_has(&job->culprits, all.items[i]));
    for (size_t i = 0; i < job->culprits.count; i++)
        CHECK(trial,
              rank_set_has(&all, job->culprits.items[i]) || !must_be_found(trial, job->culprits.items[i]));
    CHECK(trial, job->fault == FAULT_ROOT || job->fault == FAULT_SIZE || !has_verdict[VERDICT_MISMATCH]);
    if (trial->mishap_count == 0 && !trial->has_tight_rings) {
        CHECK(trial, job->hangs == (diagnosis->waits.list.count > 0));
        CHECK(trial, job->fault != FAULT_FABRIC || has_verdict[VERDICT_STUCK]);
        CHECK(trial, job->fault != FAULT_SIZE || has_verdict[VERDICT_MISMATCH]);
    }
    totals.jobs++;
    totals.hangs += job->hangs && job->culprits.count > 0;
    totals.found += all.count > 0;
    totals.ties +=
        all.count == 0 && job->culprits.count > 0 && is_on_a_cycle(diagnosis, job->culprits.items[0]);
    free(all.items);
    free(suspects.items);
}

static void run_trial(uint64_t seed, uint32_t rank_limit, bool uses_files)
{
    struct trial trial = {.seed = seed, .uses_files = uses_files};
    plan(&trial, rank_limit);
    trial.trace = trace_create(&trial.diag);
    REQUIRE(trial.trace && (!uses_files || (mkdir("job", 0700) == 0 && mkdir("job/old", 0700) == 0)));
    for (uint32_t rank = 0; rank < trial.job.rank_count; rank++)
        dump_rank(&trial, rank);
    struct trace *built = trial.trace;
    struct input *input = uses_files ? input_open_path("job", INPUT_RECORDS, &trial.diag) : NULL;
    REQUIRE(uses_files ? input != NULL : trace_finish(built));
    trial.trace = input ? input->trace : built;
    struct diagnosis *diagnosis = diagnosis_make(trial.trace, NULL);
    REQUIRE(diagnosis);
    judge(&trial, diagnosis);
    diagnosis_free(diagnosis);
    trace_free(built);
    input_close(input);
    if (uses_files)
        suite_remove("job");
    fake_job_release(&trial.job);
    free(trial.mishaps);
}

static void print_totals(void)
{
    printf("%u jobs, %u hung by a rank; it was blamed in %u, and shown on a cycle in %u more ... ",
           totals.jobs, totals.hangs, totals.found, totals.ties);
    CU_ASSERT(2 * totals.found > totals.hangs);
    memset(&totals, 0, sizeof totals);
}

static void small_jobs(void)
{
    const char *asked = getenv("UTRACE_TEST_SEEDS");
    for (uint64_t seed = asked ? strtoull(asked, NULL, 10) : 1000; seed > 0; seed--)
        run_trial(seed, seed % 10 ? 16 : 100, false);
    print_totals();
}

static void jobs_of_1024_ranks_in_files(void)
{
    for (uint64_t seed = 3; seed < 3 + 4 * FAULTS; seed += 7)
        run_trial(seed, 1024, true);
    print_totals();
}

int main(void)
{
    return suite_run("diagnose simulation",
                     (CU_TestInfo[]){TEST(small_jobs), TEST(jobs_of_1024_ranks_in_files), CU_TEST_INFO_NULL});
}
