/*
 * Keeps the processor busy in a known call tree, for perf to record.
 *
 *   usage: report_workload MILLISECONDS
 *
 * The time is CPU time. A forked child and a thread that renames itself each take as much again.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The empty statement after each call keeps it from becoming a jump. */
#define CALL(call)                                                                                           \
    __extension__({                                                                                          \
        call;                                                                                                \
        __asm__ volatile("");                                                                                \
    })
#define OWN_FRAME __attribute__((noinline))

enum {
    ITEMS = 400
};

static long milliseconds;

static inline __attribute__((always_inline)) void spin(uint64_t rounds)
{
    for (volatile uint64_t left = rounds; left > 0; left--)
        continue;
}

/* It has the name that C++ gives to `void gpu::Queue::drain(unsigned long)`. */
OWN_FRAME void drain(uint64_t rounds) __asm__("_ZN3gpu5Queue5drainEm");
void drain(uint64_t rounds)
{
    spin(rounds);
}

OWN_FRAME static void heavy_leaf(uint64_t rounds)
{
    spin(3 * rounds);
}

OWN_FRAME static void descend(unsigned depth, uint64_t rounds)
{
    if (depth > 0)
        CALL(descend(depth - 1, rounds));
    else
        CALL(heavy_leaf(rounds));
}

static int compare_items(const void *left, const void *right)
{
    spin(10);
    return *(const int *)left - *(const int *)right;
}

/* Its stacks pass through the C library, which has no frame pointers. */
OWN_FRAME static void sort_items(void)
{
    int items[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        items[i] = i * 7919 % ITEMS;
    CALL(qsort(items, ITEMS, sizeof *items, compare_items));
}

OWN_FRAME static void work(long limit_ms)
{
    struct timespec used = {0};
    for (unsigned round = 0; used.tv_sec * 1000 + used.tv_nsec / 1000000 < limit_ms; round++) {
        CALL(descend(round % 12, 20000));
        CALL(drain(20000));
        CALL(sort_items());
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

static void *run_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "before");
    CALL(work(milliseconds / 2));
    pthread_setname_np(pthread_self(), "after");
    CALL(work(milliseconds));
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    milliseconds = strtol(argv[1], NULL, 10);
    const pid_t child = fork();
    pthread_t thread;
    if (child < 0 || (child > 0 && pthread_create(&thread, NULL, run_thread, NULL) != 0))
        return 1;
    CALL(work(milliseconds));
    if (child > 0) {
        pthread_join(thread, NULL);
        waitpid(child, NULL, 0);
    }
    return 0;
}
