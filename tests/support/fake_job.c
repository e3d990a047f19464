#include "tests/support/fake_job.h"

#include "tests/support/suite.h"

enum {
    SCATTERED_GROUPS = 3
};

static struct rank_set *add_group(struct fake_job *job)
{
    REQUIRE(ARRAY_PUSH(&job->groups, (struct rank_set){0}));
    return &job->groups.items[job->groups.count - 1];
}

static void add_strided_group(struct fake_job *job, uint32_t first, uint32_t end, uint32_t stride)
{
    struct rank_set *group = add_group(job);
    for (uint32_t rank = first; rank < end && rank < job->rank_count; rank += stride)
        REQUIRE(ARRAY_PUSH(group, rank));
}

/* The world has id 0. */
static void make_groups(struct fake_job *job)
{
    add_strided_group(job, 0, job->rank_count, 1);
    for (uint32_t first = 0; first < job->rank_count; first += job->row_size)
        add_strided_group(job, first, first + job->row_size, 1);
    for (uint32_t first = 0; first < job->row_size && first < job->rank_count; first++)
        add_strided_group(job, first, job->rank_count, job->row_size);
    for (int i = 0; i < SCATTERED_GROUPS; i++) {
        struct rank_set *group = add_group(job);
        for (uint32_t count = 2 + random_below(&job->random, job->rank_count / 2); count > 0; count--)
            REQUIRE(ARRAY_PUSH(group, random_below(&job->random, job->rank_count)));
        rank_set_sort(group);
    }
}

static uint32_t member_count(const struct fake_operation *operation)
{
    return operation->members ? (uint32_t)operation->members->count : 2;
}

static uint32_t member_of(const struct fake_operation *operation, uint32_t index)
{
    return operation->members ? operation->members->items[index]
           : index            ? operation->receiver
                              : operation->sender;
}

static void add_operation(struct fake_job *job, struct fake_operation operation)
{
    for (uint32_t i = 0; i < member_count(&operation); i++)
        REQUIRE(ARRAY_PUSH(&job->members[member_of(&operation, i)].program, (uint32_t)job->operations.count));
    REQUIRE(ARRAY_PUSH(&job->operations, operation));
}

/* All ranks keep to the order of `operations`, so the job cannot hang by itself. */
static void add_round(struct fake_job *job, uint64_t round)
{
    for (size_t id = 1; id < job->groups.count; id++)
        add_operation(
            job, (struct fake_operation){.group = id, .sequence = round, .members = &job->groups.items[id]});
    for (uint32_t rank = 0; job->has_messages && rank + job->row_size < job->rank_count; rank++)
        add_operation(job, (struct fake_operation){
                               .sequence = round, .sender = rank, .receiver = rank + job->row_size});
    add_operation(job, (struct fake_operation){.sequence = round, .members = &job->groups.items[0]});
}

static void plant_fault(struct fake_job *job, unsigned rounds)
{
    REQUIRE(job->rank_count > 2);
    const uint32_t count = job->fault != FAULT_IDLE || random_below(&job->random, 3)
                               ? 1
                               : 1 + random_below(&job->random, job->rank_count - 1);
    const size_t round = 2 + random_below(&job->random, rounds - 3);
    const uint32_t rank = random_below(&job->random, job->rank_count);
    struct fake_member *member = &job->members[rank];
    const size_t length = member->program.count / rounds;
    /* Many culprits stop at the end of one round, so that each of them gets that far. */
    size_t place = round * length + (count > 1 ? length - 1 : random_below(&job->random, (uint32_t)length));
    if (job->fault == FAULT_SIZE) {
        for (place = round * length; place < (round + 1) * length - 1;) {
            if (!job->operations.items[member->program.items[place]].members)
                break;
            place++;
        }
    }
    /* A fault shows only in an operation that has another member. */
    while (job->fault >= FAULT_KILLED &&
           member_count(&job->operations.items[member->program.items[place]]) == 1)
        place++;
    uint32_t *operation = &member->program.items[place];
    job->faulty_operation = *operation;
    if (job->fault == FAULT_FROZEN)
        member->frozen_at = place;
    if (job->fault >= FAULT_ROOT)
        job->operations.items[*operation].never_ends = true;
    if (job->fault == FAULT_ROOT || job->fault == FAULT_SIZE)
        member->wrong_root_at = place;
    if (job->fault == FAULT_SKIP)
        memmove(operation, operation + 1, (--member->program.count - place) * sizeof *operation);
    if (job->fault == FAULT_SWAP) {
        operation[0] = operation[1];
        operation[1] = job->faulty_operation;
    }
    for (uint32_t i = 0; job->fault != FAULT_NONE && job->fault != FAULT_FABRIC && i < count; i++) {
        const uint32_t culprit = (rank + i) % job->rank_count;
        REQUIRE(ARRAY_PUSH(&job->culprits, culprit));
        const size_t own_length = job->members[culprit].program.count / rounds;
        if (job->fault == FAULT_IDLE)
            job->members[culprit].program.count = i ? (round + 1) * own_length - 1 : place;
    }
    rank_set_sort(&job->culprits);
}

static void record_step(struct fake_job *job, uint32_t rank, size_t place, enum ut_phase phase)
{
    struct fake_member *member = &job->members[rank];
    const struct fake_operation *operation = &job->operations.items[member->program.items[place]];
    const bool sends = rank == operation->sender;
    const bool is_issue = phase == UT_PHASE_ISSUED || phase == UT_PHASE_POSTED;
    const unsigned lanes[THREADINGS] = {
        [THREADING_ONE] = 1,
        [THREADING_WATCHDOG] = is_issue ? 1 : 2,
        [THREADING_POOL] = 1 + random_below(&job->random, 3),
        [THREADING_SHARED] = 0,
    };
    member->now_ns += 100;
    /* Only the issue has the root, as in recorders that fill in a record once. */
    const struct fake_step step = {
        operation->group,
        operation->sequence,
        phase,
        !is_issue ? 0 : (uint32_t)operation->sequence % 5 + (place == member->wrong_root_at),
        operation->members ? FAKE_COLLECTIVE : (int32_t)(sends ? operation->receiver : operation->sender),
        !operation->members && !sends,
        0,
        0,
    };
    fake_record(&member->process, lanes[job->threading], (struct fake_record){member->now_ns, false, step});
}

static void finish_operation(struct fake_job *job, const struct fake_operation *operation,
                             struct rank_set *ready)
{
    for (uint32_t i = 0; i < member_count(operation); i++) {
        const uint32_t rank = member_of(operation, i);
        struct fake_member *member = &job->members[rank];
        member->now_ns = operation->last_arrival_ns + 50000 + random_below(&job->random, 1000);
        member->is_blocked = false;
        record_step(job, rank, member->finished++, UT_PHASE_FINISHED);
        REQUIRE(ARRAY_PUSH(ready, rank));
    }
}

/* A rank queues operations up to the depth, and runs them one by one. */
static void advance(struct fake_job *job, uint32_t rank, struct rank_set *ready)
{
    struct fake_member *member = &job->members[rank];
    member->now_ns += 200 * FAKE_MS + random_below(&job->random, 100 * FAKE_MS);
    while (member->issued < member->program.count && member->issued < member->finished + job->depth)
        record_step(job, rank, member->issued++, job->posts ? UT_PHASE_POSTED : UT_PHASE_ISSUED);
    if (member->finished == member->program.count || (member->finished == member->frozen_at && job->posts))
        return;
    if (job->posts)
        record_step(job, rank, member->finished, UT_PHASE_WAITING);
    else if (job->records_starts && member->finished != member->frozen_at)
        record_step(job, rank, member->finished, UT_PHASE_STARTED);
    struct fake_operation *operation = &job->operations.items[member->program.items[member->finished]];
    member->is_blocked = true;
    if (member->now_ns > operation->last_arrival_ns)
        operation->last_arrival_ns = member->now_ns;
    if (++operation->arrivals == member_count(operation) && !operation->never_ends) {
        finish_operation(job, operation, ready);
    } else if (operation->arrivals == 2 && operation->never_ends && job->fault == FAULT_SIZE &&
               !operation->members) {
        job->members[operation->sender].is_blocked = false;
        record_step(job, operation->sender, job->members[operation->sender].finished++, UT_PHASE_FINISHED);
        REQUIRE(ARRAY_PUSH(ready, operation->sender));
    }
}

void fake_job_run(struct fake_job *job, unsigned rounds)
{
    job->members = calloc(job->rank_count, sizeof *job->members);
    REQUIRE(job->members && job->rank_count > 2 && rounds > 3);
    make_groups(job);
    for (unsigned round = 0; round < rounds; round++)
        add_round(job, round);
    struct rank_set ready = {0};
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        job->members[rank].wrong_root_at = job->members[rank].frozen_at = SIZE_MAX;
        if (job->members[rank].program.count / rounds > job->round_length)
            job->round_length = job->members[rank].program.count / rounds;
        REQUIRE(ARRAY_PUSH(&ready, rank));
    }
    plant_fault(job, rounds);
    while (ready.count > 0)
        advance(job, ready.items[--ready.count], &ready);
    free(ready.items);
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        job->hangs |= job->members[rank].is_blocked;
        if (job->times_out && job->members[rank].is_blocked && !rank_set_has(&job->culprits, rank)) {
            job->members[rank].now_ns += 300 * FAKE_SECOND;
            record_step(job, rank, job->members[rank].finished, UT_PHASE_FAILED);
        }
        if (job->members[rank].now_ns > job->end_ns)
            job->end_ns = job->members[rank].now_ns;
    }
}

void fake_job_release(struct fake_job *job)
{
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        fake_release(&job->members[rank].process);
        free(job->members[rank].program.items);
    }
    for (size_t i = 0; i < job->groups.count; i++)
        free(job->groups.items[i].items);
    free(job->members);
    free(job->groups.items);
    free(job->operations.items);
    free(job->culprits.items);
}
