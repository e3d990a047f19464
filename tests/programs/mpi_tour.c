/*
 * usage: mpi_tour single|multiple
 * A correct program of four ranks that makes calls of every family, and checks what they give.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum {
    SIZE = 4,
    MANY = 100,
};

static int rank, left, right;

#define EXPECT(condition)                                                                                    \
    ((condition) ? 0 : (fprintf(stderr, "rank %d: line %d\n", rank, __LINE__), MPI_Abort(WORLD, 1)))

static void use_and_free(MPI_Comm comm)
{
    if (comm != MPI_COMM_NULL) {
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
    }
}

static void use_neighbours(MPI_Comm comm)
{
    int got[SIZE] = {0}, sent[SIZE] = {0};
    MPI_Request request;
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, got, 1, MPI_INT, comm);
    EXPECT(got[0] == left);
    MPI_Ineighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use_and_free(comm);
}

static void make_communicators(void)
{
    MPI_Comm comm, half, other;
    MPI_Group world, three;
    MPI_Request request;
    const int one = 1;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 3, (const int[]){2, 0, 1}, &three);
    MPI_Comm_dup(WORLD, &comm), use_and_free(comm);
    MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comm), use_and_free(comm);
    MPI_Comm_idup(WORLD, &comm, &request), MPI_Wait(&request, MPI_STATUS_IGNORE), use_and_free(comm);
    MPI_Comm_create(WORLD, three, &comm), use_and_free(comm);
    for (int i = 0; i < 2 && rank < 3; i++)
        MPI_Comm_create_group(WORLD, three, 5, &comm), use_and_free(comm);
#if MPI_VERSION >= 4
    if (rank < 3)
        MPI_Comm_create_from_group(three, "tour", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm),
            use_and_free(comm);
#endif
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm), use_and_free(comm);
    MPI_Cart_create(WORLD, 2, (const int[]){2, 2}, (const int[]){0, 0}, 0, &comm);
    MPI_Cart_sub(comm, (const int[]){0, 1}, &other), use_and_free(other), use_and_free(comm);
    MPI_Graph_create(WORLD, SIZE, (const int[]){2, 4, 6, 8}, (const int[]){3, 1, 0, 2, 1, 3, 2, 0}, 0, &comm);
    use_neighbours(comm);
    MPI_Dist_graph_create(WORLD, 1, &rank, &one, &right, &one, MPI_INFO_NULL, 0, &comm), use_neighbours(comm);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &left, &one, 1, &right, &one, MPI_INFO_NULL, 0, &comm);
    use_neighbours(comm);

    int value = rank, got;
    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 7, &comm);
    MPI_Bcast(&value, 1, MPI_INT, rank == 2 ? MPI_ROOT : rank == 0 ? MPI_PROC_NULL : 1, comm);
    EXPECT(value == (rank ? 2 : 0));
    MPI_Sendrecv(&rank, 1, MPI_INT, rank / 2, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm,
                 MPI_STATUS_IGNORE);
    EXPECT(got == (rank ^ 1));
    MPI_Intercomm_merge(comm, rank % 2, &other), use_and_free(other), use_and_free(comm), use_and_free(half);
    MPI_Group_free(&three);
    MPI_Group_free(&world);
}

/* Their arguments rightly differ from rank to rank. */
static void use_uneven_collectives(void)
{
    int all[MANY] = {0}, got[MANY], value = rank;
    const int counts[SIZE] = {1, 2, 0, 3}, places[SIZE] = {0, 4, 8, 12};
    all[rank] = rank;
    if (rank == 1)
        MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INT, 1, WORLD);
    else
        MPI_Gather(&rank, 1, MPI_INT, NULL, 0, MPI_DATATYPE_NULL, 1, WORLD);
    MPI_Scatter(all, rank == 1, MPI_INT, &value, 1, MPI_INT, 1, WORLD);
    EXPECT(value == rank);
    MPI_Gatherv(all, counts[rank], MPI_INT, got, rank == 3 ? counts : NULL, rank == 3 ? places : NULL,
                MPI_INT, 3, WORLD);
    MPI_Scatterv(all, rank ? NULL : counts, rank ? NULL : places, MPI_INT, got, counts[rank], MPI_INT, 0,
                 WORLD);
    MPI_Allgatherv(all, counts[rank], MPI_INT, got, counts, places, MPI_INT, WORLD);
    MPI_Reduce_scatter(all, got, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, got, (const int[]){1, 1, 1, 1}, places,
                  (const MPI_Datatype[]){MPI_INT, MPI_INT, MPI_INT, MPI_INT}, WORLD);
#if MPI_VERSION >= 4
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Allreduce_init(&rank, &value, 1, MPI_INT, MPI_MAX, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Start(&requests[rank % 2]), MPI_Start(&requests[1 - rank % 2]), MPI_Waitall(2, requests, statuses);
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
    EXPECT(value == SIZE - 1);
    rank % 2 ? MPI_Bcast_c(&value, 1, MPI_INT, 0, WORLD) : MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    MPI_Isendrecv(&rank, 1, MPI_INT, right, 1, &value, 1, MPI_INT, left, 1, WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
#endif
}

/* Receives whose numbers change after they were posted. */
static void cancel_and_overtake(void)
{
    int got[3] = {-1, -1, -1}, is_cancelled, done = 0;
    MPI_Request requests[3];
    MPI_Status status;
    MPI_Irecv(&got[0], 1, MPI_INT, left, 2, WORLD, &requests[0]);
    MPI_Irecv(&got[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    MPI_Irecv(&got[2], 1, MPI_INT, left, 2, WORLD, &requests[2]);
    MPI_Cancel(&requests[0]), MPI_Wait(&requests[0], &status), MPI_Test_cancelled(&status, &is_cancelled);
    MPI_Barrier(WORLD);
    for (int i = 1; i <= 2; i++)
        MPI_Send(&i, 1, MPI_INT, right, 2, WORLD);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    while (!done)
        MPI_Request_get_status(requests[2], &done, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    EXPECT(is_cancelled && got[0] == -1 && got[1] == 1 && got[2] == 2);
}

static void probe(void)
{
    int got, found = 0;
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    for (int i = 0; i < 3; i++)
        MPI_Isend(&rank, 1, MPI_INT, right, 3, WORLD, &request), MPI_Request_free(&request);
    MPI_Probe(left, 3, WORLD, &status), MPI_Recv(&got, 1, MPI_INT, left, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 3, WORLD, &message, MPI_STATUS_IGNORE),
        MPI_Mrecv(&got, 1, MPI_INT, &message, &status);
    while (!found)
        MPI_Improbe(left, MPI_ANY_TAG, WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(&got, 1, MPI_INT, &message, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(got == left && status.MPI_SOURCE == left);
    MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Barrier(WORLD);
}

/* More requests than a batch has on its stack, some persistent. */
static void *exchange_many(void *tag)
{
    int got[MANY], indices[2 * MANY], done = 0;
    MPI_Request requests[2 * MANY];
    MPI_Status statuses[2 * MANY];
    for (int i = 0; i < MANY; i++)
        MPI_Recv_init(&got[i], 1, MPI_INT, left, *(int *)tag + i % 3 * 4093, WORLD, &requests[i]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(MANY, requests);
        for (int i = 0; i < MANY; i++)
            MPI_Isend(&rank, 1, MPI_INT, right, *(int *)tag + i % 3 * 4093, WORLD, &requests[MANY + i]);
        while (round == 0 && done != MPI_UNDEFINED)
            MPI_Testsome(2 * MANY, requests, &done, indices, statuses);
        MPI_Waitall(2 * MANY, requests, statuses);
    }
    for (int i = 0; i < MANY; i++)
        EXPECT(got[i] == left), MPI_Request_free(&requests[i]);
    return NULL;
}

static void use_a_window_and_a_file(void)
{
    int *own, got = -1;
    MPI_Win window;
    MPI_Win_allocate(16 * sizeof *own, sizeof *own, MPI_INFO_NULL, WORLD, &own, &window);
    MPI_Win_fence(0, window), MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, window),
        MPI_Win_fence(0, window);
    EXPECT(*own == left);
    MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window), MPI_Get(&got, 1, MPI_INT, right, 0, 1, MPI_INT, window);
    MPI_Win_unlock(right, window), MPI_Win_free(&window);
    EXPECT(got == rank);

    MPI_File file;
    MPI_File_open(WORLD, "tour.data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file), MPI_Barrier(WORLD);
    MPI_File_read_at_all(file, left * (MPI_Offset)sizeof rank, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    EXPECT(got == left);
}

int main(int argc, char **argv)
{
    const bool is_threaded = argc == 2 && strcmp(argv[1], "multiple") == 0;
    int level, size, tags[] = {10, 11};
    MPI_Init_thread(&argc, &argv, is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    EXPECT(size == SIZE && (!is_threaded || level == MPI_THREAD_MULTIPLE));
    left = (rank + SIZE - 1) % SIZE;
    right = (rank + 1) % SIZE;
    make_communicators();
    use_uneven_collectives();
    cancel_and_overtake();
    probe();
    pthread_t thread;
    const bool has_thread = is_threaded && pthread_create(&thread, NULL, exchange_many, &tags[1]) == 0;
    exchange_many(&tags[0]);
    if (has_thread)
        pthread_join(thread, NULL);
    use_a_window_and_a_file();
    return MPI_Finalize();
}
