/* Prints the nanoseconds that the adapter adds to a call of each kind. The best of many short runs counts. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum {
    RUNS = 2000,
    ROUNDS = 500,
};

static int sent, received;
static MPI_Request persistent[2][2];
static int is_recorded;

/* The PMPI_ names go past the preloaded adapter. */
#define CALL(name, ...) (is_recorded ? MPI_##name : PMPI_##name)(__VA_ARGS__)

static void reduce(void)
{
    CALL(Allreduce, &sent, &received, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void send_and_receive(void)
{
    CALL(Send, &sent, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    CALL(Recv, &received, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void post_and_wait(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    CALL(Irecv, &received, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[0]);
    CALL(Isend, &sent, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[1]);
    CALL(Waitall, 2, requests, statuses);
}

static void start_and_wait(void)
{
    for (int i = 0; i < 2; i++)
        CALL(Start, &persistent[is_recorded][i]);
    for (int i = 0; i < 2; i++)
        CALL(Wait, &persistent[is_recorded][i], MPI_STATUS_IGNORE);
}

static void poll(void)
{
    CALL(Iprobe, 0, 4, MPI_COMM_WORLD, &received, MPI_STATUS_IGNORE);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const char *name, void (*round)(void), int calls)
{
    double best_ns[] = {1e18, 1e18};
    for (int run = 0; run < RUNS; run++) {
        is_recorded = run % 2;
        const double start_ns = now_ns();
        for (int i = 0; i < ROUNDS; i++)
            round();
        const double elapsed_ns = now_ns() - start_ns;
        if (elapsed_ns < best_ns[is_recorded])
            best_ns[is_recorded] = elapsed_ns;
    }
    printf("%.0f %s\n", (best_ns[1] - best_ns[0]) / ROUNDS / calls, name);
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    for (is_recorded = 0; is_recorded < 2; is_recorded++) {
        CALL(Recv_init, &received, 1, MPI_INT, 0, 3, MPI_COMM_WORLD, &persistent[is_recorded][0]);
        CALL(Send_init, &sent, 1, MPI_INT, 0, 3, MPI_COMM_WORLD, &persistent[is_recorded][1]);
    }
    measure("Allreduce", reduce, 1);
    measure("Send, Recv from any rank", send_and_receive, 2);
    measure("Irecv, Isend, Waitall", post_and_wait, 3);
    measure("Start, Wait", start_and_wait, 4);
    measure("Iprobe", poll, 1);
    for (is_recorded = 0; is_recorded < 2; is_recorded++) {
        for (int i = 0; i < 2; i++)
            CALL(Request_free, &persistent[is_recorded][i]);
    }
    return MPI_Finalize();
}
