/*
 * usage: mpi_job FAULT RANK
 * A plain MPI program on a grid of two rows, in which RANK commits FAULT in the middle: skip, stop, silent,
 * uneven, lock or killed. Each rank prints its pid just before. With `slow`, RANK takes longer over every
 * round.
 */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RANKS_MAX = 8,
    ROUNDS = 6,
    FAULTY_ROUND = 3,
    LARGE = 32 * 1024, /* Too large to be sent before the receiver asks for it. */
};

static int rank, size;
static bool is_doomed;
static MPI_Comm row, column;
static int large[LARGE], received[LARGE];

static void expect(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "rank %d: wrong result of %s\n", rank, what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void exchange_halos(bool forgets_to_send)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    int from_left = -1;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&from_left, 1, MPI_INT, left, 0, MPI_COMM_WORLD, &requests[0]);
    if (forgets_to_send)
        pause();
    MPI_Isend(&rank, 1, MPI_INT, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    expect(from_left == left, "Waitall");
}

static void exchange_shares(bool sends_too_little)
{
    int sent[RANKS_MAX], expected[RANKS_MAX], places[RANKS_MAX];
    for (int peer = 0; peer < size; peer++) {
        sent[peer] = sends_too_little && peer == rank + 1 ? 0 : 1 + peer + 2 * rank;
        expected[peer] = 1 + rank + 2 * peer;
        places[peer] = 3 * RANKS_MAX * peer;
    }
    MPI_Request request;
    MPI_Ialltoallv(large, sent, places, MPI_INT, received, expected, places, MPI_INT, MPI_COMM_WORLD,
                   &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Rank 0 keeps the lock, and goes on to a collective. */
static void contend_for_a_lock(bool wants_it)
{
    int *own;
    MPI_Win window;
    MPI_Win_allocate(16 * sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (wants_it) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void reduce_or_die(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)from, (void)to, (void)count, (void)type;
    if (!is_doomed)
        return;
    /* Until the others, which wait for its result, have all come. */
    usleep(500 * 1000);
    raise(SIGKILL);
}

static void die_in_a_reduction(bool dies)
{
    MPI_Op op;
    is_doomed = dies;
    MPI_Op_create(reduce_or_die, 1, &op);
    MPI_Allreduce(large, received, LARGE, MPI_INT, op, MPI_COMM_WORLD);
}

static void run_round(const char *fault)
{
    int sum = 0;
    if (strcmp(fault, "stop") == 0)
        raise(SIGSTOP);
    if (strcmp(fault, "skip") != 0)
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, row);
    MPI_Bcast(large, LARGE, MPI_INT, 0, row);
    MPI_Allreduce(large, received, 16, MPI_INT, MPI_MAX, column);
    exchange_halos(strcmp(fault, "silent") == 0);
    exchange_shares(strcmp(fault, "uneven") == 0);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(sum == size * (size - 1) / 2, "Allreduce");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, rank / (size / 2), rank, &row);
    MPI_Comm_split(MPI_COMM_WORLD, rank % (size / 2), rank, &column);
    expect(argc == 3 && size <= RANKS_MAX, "the arguments");
    const bool is_faulty = strtol(argv[2], NULL, 10) == rank;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == FAULTY_ROUND) {
            printf("rank %d pid %d\n", rank, getpid());
            fflush(stdout);
        }
        if (round == FAULTY_ROUND && strcmp(argv[1], "lock") == 0)
            contend_for_a_lock(is_faulty);
        if (round == FAULTY_ROUND && strcmp(argv[1], "killed") == 0)
            die_in_a_reduction(is_faulty);
        if (is_faulty && strcmp(argv[1], "slow") == 0)
            usleep(300 * 1000);
        run_round(is_faulty && round == FAULTY_ROUND ? argv[1] : "none");
    }
    MPI_Comm_free(&row);
    MPI_Finalize();
    return 0;
}
