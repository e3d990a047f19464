#include "tests/bench/timing.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/process/clock.h"

enum {
    THREADS_MAX = 8,
    CALLS_PER_ROUND = 20000,
    FLOOR_SLOTS = 1024,
};

int64_t now_ns(void)
{
    return ut_clock_ns(CLOCK_MONOTONIC);
}

uint64_t read_counter(void)
{
    return ut_cpu_counter();
}

void run_floor(void *unused, uint32_t count)
{
    (void)unused;
    static _Thread_local struct floor_slot {
        _Alignas(32) uint64_t counter;
        _Alignas(32) uint64_t payload[8];
    } slots[FLOOR_SLOTS];
    struct floor_slot *ring = slots;
    uint64_t record[8] = {0};
    for (uint32_t i = 0; i < count; i++) {
        record[0] = i;
        /* The compiler must neither foresee the record nor drop the ring. */
        __asm__ volatile("" : "+r"(ring) : "r"(record) : "memory");
        ring[i % FLOOR_SLOTS].counter = ut_cpu_counter();
        memcpy(ring[i % FLOOR_SLOTS].payload, record, sizeof record);
    }
}

struct course {
    struct contender *contenders;
    size_t count;
    unsigned threads;
    unsigned rounds;
    unsigned joined;
    unsigned arrivals;
    int64_t elapsed_ns[THREADS_MAX];
};

/* By spinning, so that the threads really do start together. */
static void meet(struct course *course, unsigned *meetings)
{
    /* The increment and the loads pair with each other, and protect elapsed_ns. */
    __atomic_add_fetch(&course->arrivals, 1, __ATOMIC_RELEASE);
    ++*meetings;
    while (__atomic_load_n(&course->arrivals, __ATOMIC_ACQUIRE) < *meetings * course->threads)
        sched_yield();
}

static void pin_to_nth_cpu(unsigned n)
{
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    n %= (unsigned)CPU_COUNT(&allowed);
    CPU_ZERO(&one);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && n-- == 0)
            CPU_SET(cpu, &one);
    }
    sched_setaffinity(0, sizeof one, &one);
}

static void *run_course(void *argument)
{
    struct course *course = argument;
    const unsigned number = __atomic_fetch_add(&course->joined, 1, __ATOMIC_RELAXED);
    unsigned meetings = 0;
    pin_to_nth_cpu(number);
    for (size_t turn = 0; turn < course->rounds * course->count; turn++) {
        struct contender *contender = &course->contenders[turn % course->count];
        meet(course, &meetings);
        const int64_t start = now_ns();
        contender->run(contender->context, CALLS_PER_ROUND);
        course->elapsed_ns[number] = now_ns() - start;
        meet(course, &meetings);
        if (number != 0)
            continue;
        int64_t slowest = 0;
        for (unsigned i = 0; i < course->threads; i++)
            slowest = course->elapsed_ns[i] > slowest ? course->elapsed_ns[i] : slowest;
        if ((double)slowest / CALLS_PER_ROUND < contender->best_ns)
            contender->best_ns = (double)slowest / CALLS_PER_ROUND;
    }
    return NULL;
}

void race(struct contender *contenders, size_t count, unsigned threads, unsigned rounds)
{
    struct course course = {.contenders = contenders,
                            .count = count,
                            .threads = threads < THREADS_MAX ? threads : THREADS_MAX,
                            .rounds = rounds};
    for (size_t i = 0; i < count; i++)
        contenders[i].best_ns = INFINITY;
    pthread_t runners[THREADS_MAX];
    for (unsigned i = 0; i < course.threads; i++)
        pthread_create(&runners[i], NULL, run_course, &course);
    for (unsigned i = 0; i < course.threads; i++)
        pthread_join(runners[i], NULL);
}

void figure(const char *label, const char *target, const char *format, ...)
{
    char value[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    printf("%-58s %-22s %s%s\n", label, value, target ? "target: " : "", target ? target : "");
    fflush(stdout);
}
