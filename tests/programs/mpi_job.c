/*
 * usage: mpi_job FAULT RANK
 * A plain MPI program on a grid of two rows, in which RANK commits FAULT in the middle: skip, root, stop or
 * silent. Each rank prints its pid just before. With `none` it checks its results and ends; `spin` never
 * ends.
 */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROUNDS = 6,
    FAULTY_ROUND = 3,
    LARGE = 32 * 1024, /* Too large to be sent before the receiver asks for it. */
};

static int rank, size;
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
    MPI_Irecv(&from_left, 1, MPI_INT, left, 0, MPI_COMM_WORLD, &requests[0]);
    if (forgets_to_send)
        pause();
    MPI_Isend(&rank, 1, MPI_INT, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    expect(from_left == left, "Waitall");
}

/* Calls whose arguments rightly differ from rank to rank, and the other ways to finish a request. */
static void use_the_rest(void)
{
    int all[64] = {0}, value = rank, index, done = 0;
    all[rank] = rank;
    if (rank == 1)
        MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INT, 1, MPI_COMM_WORLD);
    else
        MPI_Gather(&rank, 1, MPI_INT, NULL, 0, MPI_DATATYPE_NULL, 1, MPI_COMM_WORLD);
    MPI_Scatter(all, rank == 1, MPI_INT, &value, 1, MPI_INT, 1, MPI_COMM_WORLD);
    expect(value == rank, "Scatter");

    MPI_Request request;
    MPI_Iallreduce(&rank, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    while (!done)
        MPI_Testsome(1, &request, &done, &index, MPI_STATUSES_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(value == size - 1, "Iallreduce");

    MPI_Sendrecv_replace(&value, 1, MPI_INT, rank ^ 1, 0, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&rank, 1, MPI_INT, rank == 0 ? MPI_PROC_NULL : 0, 1, MPI_COMM_WORLD);
    for (int i = 1; rank == 0 && i < size; i++) {
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
        MPI_Waitany(1, &request, &index, &status);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(value == status.MPI_SOURCE, "Waitany");
    }
}

static void run_round(const char *fault)
{
    int sum = 0;
    if (strcmp(fault, "stop") == 0)
        raise(SIGSTOP);
    if (strcmp(fault, "skip") != 0)
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, row);
    MPI_Bcast(large, LARGE, MPI_INT, strcmp(fault, "root") == 0 ? 1 : 0, row);
    MPI_Allreduce(large, received, 16, MPI_INT, MPI_MAX, column);
    exchange_halos(strcmp(fault, "silent") == 0);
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
    use_the_rest();
    const bool is_faulty = argc == 3 && strtol(argv[2], NULL, 10) == rank;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == FAULTY_ROUND) {
            printf("rank %d pid %d\n", rank, getpid());
            fflush(stdout);
        }
        run_round(is_faulty && round == FAULTY_ROUND ? argv[1] : "none");
    }
    while (argc == 3 && strcmp(argv[1], "spin") == 0)
        MPI_Allreduce(large, received, 16, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Comm_free(&row);
    MPI_Finalize();
    return 0;
}
