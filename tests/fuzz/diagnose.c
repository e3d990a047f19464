/* Every four bytes are something that a rank of a small job does or suffers. The job is diagnosed and
 * printed. */
#include "decoder/analysis/diagnose/suspects.h"
#include "decoder/reader/dumps/trace_build.h"
#include "tests/support/fake_rank.c" /* NOLINT(bugprone-suspicious-include): a target is one file. */

enum {
    RANKS = 8
};

struct fuzzed_job {
    struct fake_rank processes[2 * RANKS];
    enum fake_state states[2 * RANKS];
    int64_t dumped_ns[2 * RANKS];
    uint32_t members[RANKS + 2];
    struct rank_set sets[16];
};

static void apply(struct fuzzed_job *job, const uint8_t word[4], int64_t time_ns)
{
    const unsigned index = word[0] % (2 * RANKS), action = word[0] / (2 * RANKS);
    struct fake_rank *process = &job->processes[index];
    process->rank = index % RANKS;
    process->pid = 100 + 10 * index;
    if (action < 14) {
        const struct fake_step step = {.group = word[1] % 4,
                                       .sequence = word[2] % 8 - (word[2] >= 248 ? 8U : 0U),
                                       .phase = word[1] / 4 % 4 + 4 * (word[3] / 10 % 4),
                                       .root = word[2] / 8 % 2,
                                       .peer = action < 8 ? FAKE_COLLECTIVE : word[3] % 10 - 1,
                                       .direction = action >= 11,
                                       .tag = (int8_t)(word[2] / 16 % 4 - 1),
                                       .member = word[3] / 40};
        fake_record(process, word[1] / 16 % FAKE_LANES, (struct fake_record){time_ns, word[3] == 255, step});
    } else if (action == 14 && word[3] >= 128) {
        process->memberships[word[1] / 4 % 4] =
            (struct ut_membership){{word[1] % 4, ""}, word[2] % 8, word[3] % 10};
    } else if (action == 14) {
        fake_declare(process, word[1] % 4, &job->sets[word[2] % COUNT_OF(job->sets)]);
    } else {
        process->slot_count = word[1] % 16;
        process->lanes[word[1] / 16 % FAKE_LANES].is_reclaimed = word[3] & 1;
        process->has_all_roles = word[1] & 128;
        process->signal = word[2] / 16;
        process->signal_ns = time_ns;
        process->is_forked = word[3] >> 1 & 1;
        process->attempt = word[3] >> 2 & 1;
        process->world_size = word[3] >> 4;
        process->start_ns = word[2] / 4 * FAKE_SECOND;
        job->states[index] = (enum fake_state)(word[2] % 4);
        job->dumped_ns[index] = word[3] & 8 ? time_ns : 0;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzzed_job job = {.members = {0, 1, 2, 3, 4, 5, 6, 7, 8, RANKS_MAX}};
    for (size_t i = 0; i < COUNT_OF(job.sets); i++) {
        job.sets[i] = (struct rank_set){job.members + i % 4 * 2, 1 + i / 4, 0};
        job.processes[i].slot_count = 64;
    }
    for (size_t at = 0; at + 4 <= size; at += 4)
        apply(&job, data + at, (int64_t)(at + 1) * 50 * FAKE_MS);

    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    insist(trace);
    for (size_t i = 0; i < COUNT_OF(job.processes); i++) {
        job.processes[i].slot_count += job.processes[i].slot_count == 0;
        if (job.processes[i].pid != 0) {
            fake_dump(&job.processes[i], job.dumped_ns[i] ? job.dumped_ns[i] : 10000 * FAKE_SECOND,
                      job.states[i]);
            trace_add_dump_bytes(trace, "dump", dump.items, dump.count);
        }
        fake_release(&job.processes[i]);
    }
    struct diagnosis *diagnosis = trace_finish(trace) ? diagnosis_make(trace, NULL) : NULL;
    struct output output;
    if (diagnosis && output_open(&output, "/dev/null", &diag)) {
        diagnosis_print_text(diagnosis, &output);
        diagnosis_print_json(diagnosis, &output);
        diagnosis_print_pending(diagnosis, size % 8 < 4, &output);
        diagnosis_print_stragglers(diagnosis, size % 8 < 4, &output);
        insist(output_close(&output, &diag) && diag.errors == 0);
    }
    diagnosis_free(diagnosis);
    trace_free(trace);
    return 0;
}
