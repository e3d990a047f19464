/*
 * usage: nccl_host VERSION STEPS FAULT RANK...
 * Plays those of a job's four ranks, each with a launching thread and a proxy thread, and then is killed.
 * A step is an all-reduce, a broadcast that a graph captured, and a message each way round the ring. After
 * the steps comes one more all-reduce, in which rank 2 has the FAULT: absent, frozen, count, or none.
 */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/fake_nccl.h"

enum {
    SIZE = 4,
    FAULTY_RANK = 2,
    CHANNELS = 4,
};

struct kernel {
    void *operation;
    int channels; /* Those that give events. */
    bool hangs;
};

struct rank {
    struct fake_communicator communicator;
    int queue[2]; /* A pipe of kernels, to the proxy thread. */
    pthread_t thread;
};

static long steps;
static const char *fault;

/* Odd kernels' channels run one after the other, so that none is running between two of them. */
static void *run_proxy(void *argument)
{
    const struct rank *rank = argument;
    struct kernel kernel;
    for (bool in_turn = false; read(rank->queue[0], &kernel, sizeof kernel) > 0; in_turn = !in_turn) {
        void *channels[CHANNELS] = {0};
        for (int index = 0; index < kernel.channels; index++) {
            channels[index] = fake_start_channel(&rank->communicator, kernel.operation);
            if (in_turn && index + kernel.hangs < kernel.channels)
                fake_stop_channel(&rank->communicator, channels[index]);
        }
        for (int index = 0; !in_turn && index + kernel.hangs < kernel.channels; index++)
            fake_stop_channel(&rank->communicator, channels[index]);
    }
    return NULL;
}

static void launch(struct rank *rank, enum nccl_event_type type, struct nccl_event event,
                   struct kernel kernel, bool is_in_graph)
{
    kernel.operation = fake_enqueue(&rank->communicator, type, &event, is_in_graph);
    if (write(rank->queue[1], &kernel, sizeof kernel) != sizeof kernel)
        abort();
    fake_stop(&rank->communicator, kernel.operation);
}

static void collective(struct rank *rank, const char *function, size_t count, struct kernel kernel)
{
    launch(rank, NCCL_EVENT_COLLECTIVE,
           (struct nccl_event){.collective = {.function = function,
                                              .count = count,
                                              .data_type = "ncclBfloat16",
                                              .channels = CHANNELS}},
           kernel, function[0] == 'B');
}

/* Five pages in four parts of whole pages leave the last part empty. */
static void message(struct rank *rank, const char *function, int peer)
{
    const bool is_send = function[0] == 'S';
    launch(rank, NCCL_EVENT_MESSAGE,
           (struct nccl_event){.message = {.function = function,
                                           .count = is_send ? 5120 : 20480,
                                           .data_type = is_send ? "ncclFloat32" : "ncclFloat8e4m3",
                                           .peer = peer,
                                           .channels = CHANNELS}},
           (struct kernel){.channels = peer == rank->communicator.rank ? 0 : CHANNELS - 1}, false);
}

static void *run_rank(void *argument)
{
    struct rank *rank = argument;
    const int own = rank->communicator.rank;
    pthread_t proxy;
    if (pipe(rank->queue) != 0 || pthread_create(&proxy, NULL, run_proxy, rank) != 0)
        abort();
    for (long step = 0; step < steps; step++) {
        collective(rank, "AllReduce", 1024, (struct kernel){.channels = CHANNELS});
        collective(rank, "Broadcast", 8, (struct kernel){.channels = CHANNELS});
        message(rank, "Send", (own + 1) % SIZE);
        message(rank, "Recv", (own + SIZE - 1) % SIZE);
        message(rank, "Send", own);
    }
    const char *own_fault = own == FAULTY_RANK ? fault : "";
    if (strcmp(own_fault, "absent") != 0)
        collective(rank, "AllReduce", strcmp(own_fault, "count") == 0 ? 512 : 1024,
                   (struct kernel){.channels = strcmp(own_fault, "frozen") == 0 ? 0 : CHANNELS,
                                   .hangs = strcmp(fault, "none") != 0});
    close(rank->queue[1]);
    pthread_join(proxy, NULL);
    must_succeed(rank->communicator.plugin->finalize(rank->communicator.context));
    return NULL;
}

int main(int argc, char **argv)
{
    static struct rank ranks[SIZE];
    assert(argc > 4 && argc <= 4 + SIZE);
    steps = strtol(argv[2], NULL, 10);
    fault = argv[3];
    for (int index = 0; index < argc - 4; index++) {
        ranks[index].communicator = fake_init((int)strtol(argv[1], NULL, 10), 0xc0ffee, NULL, SIZE,
                                              (int)strtol(argv[4 + index], NULL, 10));
        pthread_create(&ranks[index].thread, NULL, run_rank, &ranks[index]);
    }
    for (int index = 0; index < argc - 4; index++)
        pthread_join(ranks[index].thread, NULL);
    raise(SIGKILL);
}
