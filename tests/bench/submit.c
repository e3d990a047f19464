/*
 * usage: submit [PEER.so...]   what a submit costs, against the floor and against other tracers
 *        submit --first        what a thread's first submit costs, in the default budget
 *        submit --count N      only submits N records singly and N in batches, for callgrind
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/task_record.h"
#include "tests/bench/timing.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    ROUNDS = 400,
    BATCH = 16,
    PEERS_MAX = 2,
    NAMED_OBJECTS = 1000,
};

struct target {
    TraHandle object;
    uint32_t size;
};

static void run_submit(void *context, uint32_t count)
{
    const struct target target = *(const struct target *)context;
    _Alignas(64) uint64_t record[128] = {0};
    for (uint32_t i = 0; i < count; i++) {
        record[0] = i;
        UtraceSubmit(target.object, record, target.size);
    }
}

static void run_submit_many(void *context, uint32_t count)
{
    const struct target target = *(const struct target *)context;
    _Alignas(64) uint64_t records[BATCH][8] = {0};
    for (uint32_t i = 0; i < count; i += BATCH) {
        records[0][0] = i;
        UtraceSubmitMany(target.object, 0, records, sizeof *records, BATCH);
    }
}

/* Like the address of a buffer, and another in each thread. */
static uint64_t first_key(void)
{
    static _Thread_local char place;
    return (uintptr_t)&place << 16;
}

/* The next contender releases what this one has kept, so a round's keys are all kept at once. */
static void run_keep(void *context, uint32_t count)
{
    const struct target target = *(const struct target *)context;
    _Alignas(64) uint64_t record[8] = {0};
    for (uint32_t i = 0; i < count; i++) {
        record[0] = i;
        UtraceKeep(target.object, 0, first_key() + i * UINT64_C(4096), record, sizeof record);
    }
}

static void run_release(void *context, uint32_t count)
{
    const struct target target = *(const struct target *)context;
    for (uint32_t i = 0; i < count; i++)
        UtraceRelease(target.object, first_key() + i * UINT64_C(4096));
}

static void run_get_handle(void *context, uint32_t count)
{
    const char(*names)[TRACE_NAME_LENGTH] = context;
    for (uint32_t i = 0, name = 0; i < count; i++, name = name + 1 < NAMED_OBJECTS ? name + 1 : 0) {
        if (UtraceGetHandle(TRACER_TYPE_PROGRESS, names[name]) <= 0)
            abort();
    }
}

static struct target make_target(uint16_t records, uint16_t size, uint16_t room)
{
    const TraHandle object =
        UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "bench", &(TraceAttr){.msgNum = records, .msgSize = room});
    if (object < 0) {
        fprintf(stderr, "%s\n", UtraceLastError());
        exit(EXIT_FAILURE);
    }
    return (struct target){object, size};
}

static void show(const struct contender *contender, const struct contender *floor, const char *target)
{
    figure(contender->label, target, "%6.1f ns  %5.2fx floor", contender->best_ns,
           contender->best_ns / floor->best_ns);
}

static void race_peers(unsigned threads, char **peers, int peer_count)
{
    struct target task = {task_record_create_object("task", 0), sizeof(struct task_record)};
    struct contender contenders[3 + PEERS_MAX] = {
        {.label = "  floor", .run = run_floor},
        {.label = "  UtraceSubmit", .run = run_submit, .context = &task},
        {.label = "  UtraceSubmitMany, each of 16", .run = run_submit_many, .context = &task},
    };
    const char *targets[COUNT_OF(contenders)] = {NULL};
    size_t count = 3;
    for (int i = 0; i < peer_count && i < PEERS_MAX; i++, count++) {
        void *peer = dlopen(peers[i], RTLD_NOW);
        if (!peer) {
            fprintf(stderr, "%s\n", dlerror());
            exit(EXIT_FAILURE);
        }
        contenders[count] =
            (struct contender){.label = dlsym(peer, "peer_label"), .run = dlsym(peer, "peer_run")};
        targets[count] = dlsym(peer, "peer_target");
    }
    printf("A 64-byte record, %u %s\n", threads, threads == 1 ? "thread" : "threads on one object");
    race(contenders, count, threads, ROUNDS);
    show(&contenders[0], &contenders[0], NULL);
    show(&contenders[1], &contenders[0], "1.2x floor or less");
    show(&contenders[2], &contenders[0], "0.5x floor or less");
    for (size_t i = 3; i < count; i++)
        figure(contenders[i].label, targets[i], "%6.1f ns  %5.2fx ours", contenders[i].best_ns,
               contenders[i].best_ns / contenders[1].best_ns);
}

static void race_keeping(unsigned threads)
{
    struct target target = make_target(0, 64, 0);
    struct contender contenders[] = {
        {"  floor", run_floor, NULL, 0},
        {"  UtraceKeep", run_keep, &target, 0},
        {"  UtraceRelease", run_release, &target, 0},
    };
    printf("Kept records of 64 bytes, 20,000 at a time in %s\n",
           threads == 1 ? "1 thread" : "each of 2 threads");
    race(contenders, COUNT_OF(contenders), threads, ROUNDS / 4);
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        show(&contenders[i], &contenders[0], i > 0 && threads == 1 ? "4x floor or less" : NULL);
}

static void race_variants(void)
{
    static char names[NAMED_OBJECTS][TRACE_NAME_LENGTH];
    struct target sizes[] = {make_target(0, 16, 0), make_target(0, 112, 0), make_target(0, 1024, 1024)};
    /* A slot for each 1,056 bytes: 66 MiB, which the records cross with a stride that no cache holds. */
    struct target huge = make_target(UINT16_MAX, 64, 1024);
    struct target deep = make_target(UINT16_MAX, 64, 0);
    struct target off = make_target(0, 64, 0);
    UtraceSetEnabled(off.object, false);
    for (int i = 0; i < NAMED_OBJECTS; i++) {
        snprintf(names[i], sizeof names[i], "device%d_queue%d", i / 50, i % 50);
        UtraceCreate(TRACER_TYPE_PROGRESS, names[i]);
    }
    struct contender contenders[] = {
        {"  floor", run_floor, NULL, 0},
        {"  16 bytes", run_submit, &sizes[0], 0},
        {"  112 bytes", run_submit, &sizes[1], 0},
        {"  1,024 bytes", run_submit, &sizes[2], 0},
        {"  64 bytes, a lane of 9 MiB", run_submit, &deep, 0},
        {"  64 bytes, a lane of 66 MiB", run_submit, &huge, 0},
        {"  a switched-off object", run_submit, &off, 0},
        {"  UtraceGetHandle, each of 1,000 objects in turn", run_get_handle, names, 0},
    };
    const char *const targets[COUNT_OF(contenders)] = {[6] = "0.3x floor or less", [7] = "2x floor or less"};
    puts("Other cases, 1 thread");
    race(contenders, COUNT_OF(contenders), 1, ROUNDS / 2);
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        show(&contenders[i], &contenders[0], targets[i]);
}

static int ascending(const void *left, const void *right)
{
    return (*(const uint32_t *)left > *(const uint32_t *)right) -
           (*(const uint32_t *)left < *(const uint32_t *)right);
}

static void measure_percentiles(void)
{
    enum {
        SAMPLES = 4000000
    };
    static uint32_t counts[SAMPLES];
    struct target target = make_target(0, 64, 0);
    const struct task_record record = task_record_make(1);
    memset(counts, 1, sizeof counts);
    run_submit(&target, 10000);
    const int64_t start_ns = now_ns();
    const uint64_t start = read_counter();
    uint64_t before = start;
    for (size_t i = 0; i < SAMPLES; i++) {
        UtraceSubmit(target.object, &record, sizeof record);
        const uint64_t after = read_counter();
        counts[i] = (uint32_t)(after - before);
        before = after;
    }
    const double ns_per_count = (double)(now_ns() - start_ns) / (double)(before - start);
    qsort(counts, SAMPLES, sizeof *counts, ascending);
    const uint32_t median = counts[SAMPLES / 2], tail = counts[SAMPLES - SAMPLES / 10000];
    figure("  one submit and the counter read that times it: median", NULL, "%6.0f ns",
           median * ns_per_count);
    figure("  the same: 99.99th percentile", NULL, "%6.0f ns", tail * ns_per_count);
}

static void *submit_first(void *target)
{
    const int64_t start = now_ns();
    run_submit(target, 1);
    return (void *)(intptr_t)(now_ns() - start);
}

static void measure_first_submit(void)
{
    uint32_t times[101];
    struct target target = make_target(0, 64, 0);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        pthread_t thread;
        void *elapsed_ns;
        pthread_create(&thread, NULL, submit_first, &target);
        pthread_join(thread, &elapsed_ns);
        times[i] = (uint32_t)(intptr_t)elapsed_ns;
    }
    qsort(times, COUNT_OF(times), sizeof *times, ascending);
    const uint32_t median = times[COUNT_OF(times) / 2], slow = times[COUNT_OF(times) - COUNT_OF(times) / 10];
    figure("  a thread's first submit: median", "50 us or less", "%6.1f us", median / 1000.0);
    figure("  the same: 90th percentile", NULL, "%6.1f us", slow / 1000.0);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--count") == 0) {
        struct target task = {task_record_create_object("task", 0), sizeof(struct task_record)};
        run_submit(&task, (uint32_t)strtoul(argv[2], NULL, 10));
        run_submit_many(&task, (uint32_t)strtoul(argv[2], NULL, 10));
        return EXIT_SUCCESS;
    }
    if (argc == 2 && strcmp(argv[1], "--first") == 0) {
        measure_first_submit();
        return EXIT_SUCCESS;
    }
    setenv("UTRACE_BUDGET", "256M", 1);
    race_peers(1, argv + 1, argc - 1);
    race_peers(2, argv + 1, argc - 1);
    race_keeping(1);
    race_keeping(2);
    race_variants();
    measure_percentiles();
    return EXIT_SUCCESS;
}
