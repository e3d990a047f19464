/*
 * Runs in the two-node guest. Submits from each node, moves a writer across, and asks the kernel where every
 * page of the lanes is. Prints "TID NODE" for each writer as it ends, for comparison with `utrace info`.
 */
#include <numaif.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <utrace.h>

#include "schema/ring_format.h"

static TraHandle object;

static void fail(const char *what, long detail)
{
    printf("FAILED: %s (%ld)\n", what, detail);
    exit(EXIT_FAILURE);
}

/* CPU n is the only one of node n. */
static void run_on(size_t cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        fail("sched_setaffinity", (long)cpu);
}

static const struct ut_ring_header *find_ring(void)
{
    char line[512];
    uintptr_t start = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && start == 0 && fgets(line, sizeof line, maps)) {
        const bool is_ring = strstr(line, UT_RING_SUFFIX) || strstr(line, UT_RING_MEMFD_PREFIX);
        if (is_ring && strstr(line, "rw-s 00000000"))
            start = strtoul(line, NULL, 16);
    }
    if (!maps || fclose(maps) != 0 || start == 0)
        fail("no ring is mapped", 0);
    return (const struct ut_ring_header *)start;
}

static void expect_own_lane_on(int node)
{
    const struct ut_ring_header *ring = find_ring();
    const uint32_t *extents = (const uint32_t *)((const char *)ring + ring->geometry.extents_offset);
    uint32_t pages = 0;
    for (size_t unit = 0; unit < ring->geometry.unit_count; unit++) {
        const char *start = (const char *)ring + unit * ring->geometry.unit_size;
        const struct ut_lane *lane = (const struct ut_lane *)start;
        if (ut_extent_state(extents[unit]) == UT_EXTENT_SEGMENT)
            lane = (const void *)((const char *)ring + (size_t)((const struct ut_segment *)start)->lane_unit *
                                                           ring->geometry.unit_size);
        else if (!ut_extent_is_lane(extents[unit]))
            continue;
        if (lane->info.tid != (uint32_t)gettid())
            continue;
        /* A page that it shares with another extent can lie anywhere. */
        const uintptr_t end =
            (uintptr_t)start + (size_t)ut_extent_units(extents[unit]) * ring->geometry.unit_size;
        for (uintptr_t page = ((uintptr_t)start + 4095) & ~(uintptr_t)4095; page + 4096 <= end;
             page += 4096, pages++) {
            int found = -1;
            if (move_pages(0, 1, &(void *){(void *)page}, NULL, &found, 0) != 0 || found != node)
                fail("a page of the lane is on another node", found);
        }
    }
    if (pages == 0)
        fail("the thread has no lane", gettid());
}

static void submit_laps(int laps)
{
    for (int i = 0; i < laps * 1100; i++)
        UtraceSubmit(object, &i, sizeof i);
}

static void *stay(void *node)
{
    run_on((size_t)node);
    submit_laps(5);
    expect_own_lane_on((int)(size_t)node);
    return NULL;
}

static void *stay_and_tell(void *node)
{
    stay(node);
    printf("%d %zu\n", gettid(), (size_t)node);
    return NULL;
}

static void *wander(void *unused)
{
    stay((void *)0);
    run_on(1);
    submit_laps(1);
    expect_own_lane_on(0); /* One wrap elsewhere is not yet a move. */
    stay((void *)1);
    sleep(2); /* Moves are a second apart at least. */
    stay((void *)0);
    sleep(2);
    stay_and_tell((void *)1);
    return unused;
}

static void run(void *(*work)(void *), size_t node)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, (void *)node) != 0 || pthread_join(thread, NULL) != 0)
        fail("pthread_create", 0);
}

int main(void)
{
    run_on(0);
    object = UtraceCreate(TRACER_TYPE_SCHEDULE, "numa");
    /* More than the budget holds, so that later lanes take over memory from the other node. */
    for (size_t i = 0; i < 16; i++)
        run(stay, i / 3 % 2);
    run(stay_and_tell, 0);
    run(stay_and_tell, 1);
    run(wander, 0);
    return UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}
