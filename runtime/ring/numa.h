/* Puts a lane's pages on its writer's node, and keeps them there. Async-signal-safe but for ut_numa_start. */
#ifndef UTRACE_RUNTIME_NUMA_H
#define UTRACE_RUNTIME_NUMA_H

#include <stdbool.h>

#include "schema/ring_format.h"

/* The writer's own notes. */
struct ut_numa_watch {
    uint32_t moved_ms; /* By the counter; wraps. */
    uint16_t home_cpu; /* One more than a CPU known to be on the lane's node. */
    uint16_t wraps_away;
};

/* There is more than one node, and UTRACE_NUMA is not 0. Otherwise nothing here makes a system call. */
extern bool ut_numa_matters __attribute__((visibility("hidden")));

void ut_numa_start(void);

/* Only pages that lie wholly in a range are placed, as the others are a neighbour's too. */

/* Asks for the pages to be on the calling thread's node, and moves those that are not. Gives that node. */
enum ut_placement ut_numa_place(void *start, size_t size, int16_t *node);

/* Where the kernel says that the pages are: a node, UT_NODE_MIXED or UT_NODE_UNKNOWN. */
int16_t ut_numa_locate(void *start, size_t size);

/* Adds to a lane's description where its new segment lies. */
void ut_numa_note_growth(struct ut_lane_info *info, void *start, size_t size, enum ut_placement placement,
                         int16_t node);

/* Called by a lane's writer at each wrap. */
void ut_numa_follow(struct ut_lane *lane, struct ut_numa_watch *watch);

#endif
