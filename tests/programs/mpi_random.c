/*
 * usage: mpi_random SEED
 * A correct MPI program that all ranks work out alike from the seed. One rank stalls before one of its calls,
 * and says so. It knows nothing of how hangs are diagnosed.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STEPS = 60,
    COMMUNICATORS = 4,
    RANKS_MAX = 8,
    MESSAGES_MAX = 6,
    LARGE = 32 * 1024, /* Too large to be sent before the receiver asks for it. */
    STANDING_TAG = 9,
    FIRST_OWN_TAG = 10,
};

static int world_rank, victim, calls_left, next_tag = FIRST_OWN_TAG;
static uint64_t shared_seed, own_seed;
static int sent[LARGE], received[4 * MESSAGES_MAX][LARGE];

/* Of the step's communicator. */
static MPI_Comm comm;
static int rank, size;

static int below(uint64_t *seed, int limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((*seed >> 33) % (uint64_t)limit);
}

static void maybe_stall(void)
{
    if (world_rank != victim || calls_left-- > 0)
        return;
    printf("stalled %d\n", world_rank);
    fflush(stdout);
    for (;;)
        pause();
}

#define DO(call) (maybe_stall(), (call))

static void complete(int count, MPI_Request *requests)
{
    MPI_Status statuses[4 * MESSAGES_MAX];
    int index = 0, done = 0, indices[4 * MESSAGES_MAX];
    switch (below(&own_seed, 7)) {
    case 0:
        for (int i = count; i-- > 0;)
            DO(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
        break;
    case 1:
        while (index != MPI_UNDEFINED)
            DO(MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE));
        break;
    case 2:
        while (done != MPI_UNDEFINED)
            DO(MPI_Waitsome(count, requests, &done, indices, statuses));
        break;
    case 3:
        for (maybe_stall(); !done; usleep(200))
            MPI_Testall(count, requests, &done, statuses);
        break;
    case 4:
        for (; !done || index != MPI_UNDEFINED; usleep(200)) {
            MPI_Testany(count, requests, &index, &done, MPI_STATUS_IGNORE);
            if (done)
                maybe_stall();
        }
        break;
    default:
        if (count > 0)
            DO(MPI_Test(requests, &done, MPI_STATUS_IGNORE));
        DO(MPI_Waitall(count, requests, statuses));
    }
}

/* A receive from any rank has a tag of its own, and one of any tag shares its step with no other kind. */
static void exchange(uint64_t *seed)
{
    MPI_Request requests[4 * MESSAGES_MAX];
    bool is_persistent[4 * MESSAGES_MAX];
    int count = 0;
    const bool takes_any_tag = below(seed, 5) == 0;
    for (int message = 1 + below(seed, MESSAGES_MAX); message > 0; message--) {
        const int sender = below(seed, size), receiver = (sender + 1 + below(seed, size - 1)) % size;
        const bool takes_any_rank = !takes_any_tag && below(seed, 4) == 0;
        const int tag = takes_any_rank ? next_tag + message : below(seed, 3);
        const int length = below(seed, 3) ? 1 : LARGE, copies = 1 + below(seed, 2);
        for (int copy = 0; copy < copies && (rank == sender || rank == receiver); copy++, count++) {
            is_persistent[count] = below(&own_seed, 4) == 0;
            if (rank == receiver)
                DO((is_persistent[count] ? MPI_Recv_init : MPI_Irecv)(
                    received[count], LARGE, MPI_INT, takes_any_rank && copy == 0 ? MPI_ANY_SOURCE : sender,
                    takes_any_tag ? MPI_ANY_TAG : tag, comm, &requests[count]));
            else
                DO((is_persistent[count] ? MPI_Send_init
                    : below(&own_seed, 3)
                        ? MPI_Isend
                        : MPI_Issend)(sent, length, MPI_INT, receiver, tag, comm, &requests[count]));
            if (is_persistent[count])
                DO(MPI_Start(&requests[count]));
        }
    }
    if (below(seed, 4) == 0) {
        is_persistent[count] = false;
        DO(MPI_Ibarrier(comm, &requests[count++]));
    }
    complete(count, requests);
    for (int i = 0; i < count; i++) {
        if (is_persistent[i])
            MPI_Request_free(&requests[i]);
    }
}

static void pass_one(uint64_t *seed)
{
    const int sender = below(seed, size), receiver = (sender + 1 + below(seed, size - 1)) % size;
    const int length = below(seed, 2) ? 1 : LARGE, source = below(seed, 3) ? sender : MPI_ANY_SOURCE;
    const int way = below(&own_seed, 4);
    MPI_Message message;
    if (rank == sender)
        DO((way ? MPI_Send : MPI_Ssend)(sent, length, MPI_INT, receiver, next_tag, comm));
    if (rank != receiver)
        return;
    if (way == 0)
        DO(MPI_Probe(source, next_tag, comm, MPI_STATUS_IGNORE));
    for (int found = way != 1; !found; usleep(200))
        MPI_Iprobe(source, next_tag, comm, &found, MPI_STATUS_IGNORE);
    if (way == 2) {
        DO(MPI_Mprobe(source, next_tag, comm, &message, MPI_STATUS_IGNORE));
        DO(MPI_Mrecv(received[0], LARGE, MPI_INT, &message, MPI_STATUS_IGNORE));
    } else {
        DO(MPI_Recv(received[0], LARGE, MPI_INT, source, next_tag, comm, MPI_STATUS_IGNORE));
    }
}

static void meet(uint64_t *seed)
{
    const int root = below(seed, size), length = below(seed, 2) ? 1 : LARGE, way = below(seed, 5);
    int counts[RANKS_MAX], places[RANKS_MAX];
    for (int peer = 0; peer < size; peer++) {
        counts[peer] = (peer + rank) % 3;
        places[peer] = 3 * peer;
    }
    MPI_Request request;
    if (way == 0) {
        DO(MPI_Bcast(received[0], length, MPI_INT, root, comm));
    } else if (way == 1) {
        DO(MPI_Reduce(sent, received[0], length, MPI_INT, MPI_MAX, root, comm));
    } else if (way == 2) {
        DO(MPI_Alltoallv(sent, counts, places, MPI_INT, received[0], counts, places, MPI_INT, comm));
    } else if (way == 3) {
        DO(MPI_Iallreduce(sent, received[0], length, MPI_INT, MPI_MAX, comm, &request));
        complete(1, &request);
    } else {
        DO(MPI_Sendrecv(sent, length, MPI_INT, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 3, received[0],
                        LARGE, MPI_INT, rank > 0 ? rank - 1 : MPI_PROC_NULL, 3, comm, MPI_STATUS_IGNORE));
    }
}

/* A receive that nothing is ever sent for, now and then cancelled and posted anew. */
static void tend_standing_receive(MPI_Comm control, int world_size)
{
    static MPI_Request standing = MPI_REQUEST_NULL;
    static int word;
    int done;
    if (standing == MPI_REQUEST_NULL) {
        DO(MPI_Irecv(&word, 1, MPI_INT, (world_rank + 1) % world_size, STANDING_TAG, control, &standing));
    } else if (below(&own_seed, 3) == 0) {
        DO(MPI_Cancel(&standing));
        DO(MPI_Wait(&standing, MPI_STATUS_IGNORE));
    } else {
        DO(MPI_Test(&standing, &done, MPI_STATUS_IGNORE));
    }
}

int main(int argc, char **argv)
{
    int world_size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (argc != 2 || world_size > RANKS_MAX)
        MPI_Abort(MPI_COMM_WORLD, 2);
    printf("rank %d pid %d\n", world_rank, getpid());
    fflush(stdout);
    shared_seed = strtoull(argv[1], NULL, 10) * UINT64_C(0x9e3779b97f4a7c15);
    own_seed = shared_seed + 1 + (uint64_t)world_rank;
    victim = below(&shared_seed, world_size);
    calls_left = below(&shared_seed, 2 * STEPS);

    MPI_Comm comms[COMMUNICATORS] = {MPI_COMM_WORLD}, control;
    for (int i = 1; i < COMMUNICATORS; i++) {
        uint64_t seed = shared_seed + (uint64_t)(i * RANKS_MAX + world_rank) * UINT64_C(0x9e3779b97f4a7c15);
        const int colour = below(&seed, 3) == 0;
        DO(MPI_Comm_split(MPI_COMM_WORLD, colour, below(&seed, 100), &comms[i]));
    }
    DO(MPI_Comm_dup(MPI_COMM_WORLD, &control));
    for (int step = 0; step < STEPS; step++, next_tag += MESSAGES_MAX + 1) {
        comm = comms[below(&shared_seed, COMMUNICATORS)];
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &size);
        uint64_t seed = shared_seed + 1;
        const int kind = below(&seed, 4);
        if (size > 1)
            (kind == 0 ? meet : kind == 1 ? pass_one : exchange)(&seed);
        if (below(&own_seed, 6) == 0)
            tend_standing_receive(control, world_size);
    }
    calls_left = 0;
    return DO(MPI_Finalize());
}
