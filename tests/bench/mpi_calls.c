/* Prints the nanoseconds that one rank takes for a call of each kind: the best of many short runs. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum {
    RUNS = 200,
    ROUNDS = 500,
};

static int sent, received;
static MPI_Request persistent[2];

static void reduce(void)
{
    MPI_Allreduce(&sent, &received, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void send_and_receive(void)
{
    MPI_Send(&sent, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Recv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void post_and_wait(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&received, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void start_and_wait(void)
{
    for (int i = 0; i < 2; i++)
        MPI_Start(&persistent[i]);
    for (int i = 0; i < 2; i++)
        MPI_Wait(&persistent[i], MPI_STATUS_IGNORE);
}

static void poll(void)
{
    MPI_Iprobe(0, 4, MPI_COMM_WORLD, &received, MPI_STATUS_IGNORE);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const char *name, void (*round)(void), int calls)
{
    double best_ns = 1e18;
    for (int run = 0; run < RUNS; run++) {
        const double start_ns = now_ns();
        for (int i = 0; i < ROUNDS; i++)
            round();
        const double elapsed_ns = now_ns() - start_ns;
        best_ns = elapsed_ns < best_ns ? elapsed_ns : best_ns;
    }
    printf("%.1f %s\n", best_ns / ROUNDS / calls, name);
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Recv_init(&received, 1, MPI_INT, 0, 3, MPI_COMM_WORLD, &persistent[0]);
    MPI_Send_init(&sent, 1, MPI_INT, 0, 3, MPI_COMM_WORLD, &persistent[1]);
    measure("Allreduce", reduce, 1);
    measure("Send, Recv from any rank", send_and_receive, 2);
    measure("Irecv, Isend, Waitall", post_and_wait, 3);
    measure("Start, Wait", start_and_wait, 4);
    measure("Iprobe", poll, 1);
    for (int i = 0; i < 2; i++)
        MPI_Request_free(&persistent[i]);
    return MPI_Finalize();
}
