/*
 * usage: nccl_job RANKS [STALLED_RANK]
 * Runs real NCCL with a process for each rank, all on the first GPU: ten all-reduces and ten shifts round the
 * ring. The stalled rank stops before the sixth all-reduce.
 */
#include <cuda_runtime_api.h>
#include <nccl.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT = 1 << 18
};

struct meeting {
    sem_t has_id;
    ncclUniqueId id;
};

#define CHECK(call) check((int)(call), #call)

static void check(int result, const char *call)
{
    if (result != 0) {
        fprintf(stderr, "%s gave %d\n", call, result);
        exit(1);
    }
}

static void run_rank(struct meeting *meeting, int rank, int size, bool stalls)
{
    /* NCCL refuses two ranks of one host on one GPU. */
    char text[16];
    snprintf(text, sizeof text, "%d", rank);
    setenv("NCCL_HOSTID", text, 1);
    setenv("RANK", text, 1);
    if (rank == 0)
        CHECK(ncclGetUniqueId(&meeting->id));
    else
        sem_wait(&meeting->has_id);
    sem_post(&meeting->has_id);

    ncclComm_t communicator;
    float *buffer;
    CHECK(cudaMalloc((void **)&buffer, 2 * sizeof(float) * COUNT));
    CHECK(ncclCommInitRank(&communicator, size, meeting->id, rank));
    for (int step = 0; step < 10; step++) {
        if (stalls && step == 5)
            pause();
        CHECK(ncclAllReduce(buffer, buffer, COUNT, ncclFloat32, ncclSum, communicator, NULL));
        CHECK(ncclGroupStart());
        CHECK(ncclSend(buffer, COUNT, ncclFloat32, (rank + 1) % size, communicator, NULL));
        CHECK(ncclRecv(buffer + COUNT, COUNT, ncclFloat32, (rank + size - 1) % size, communicator, NULL));
        CHECK(ncclGroupEnd());
        CHECK(cudaDeviceSynchronize());
    }
    CHECK(ncclCommDestroy(communicator));
    exit(0);
}

int main(int argc, char **argv)
{
    const int size = (int)strtol(argv[1], NULL, 10), stalled = argc > 2 ? (int)strtol(argv[2], NULL, 10) : -1;
    struct meeting *meeting =
        mmap(NULL, sizeof *meeting, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(&meeting->has_id, 1, 0);
    for (int rank = 0; rank < size; rank++)
        if (fork() == 0)
            run_rank(meeting, rank, size, rank == stalled);
    for (int status; wait(&status) > 0;)
        if (status != 0)
            return 1;
    return 0;
}
