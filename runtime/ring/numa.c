/*
 * Only libnuma's thin wrappers of system calls are used: its numa_* functions print when they fail. It is
 * loaded only where it is needed, since its constructor sets a memory policy, which some sandboxes answer
 * with a kill.
 */
#include "runtime/ring/numa.h"

#include <dlfcn.h>
#include <errno.h>
#include <numaif.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/settings.h"
#include "runtime/ring/lane_memory.h"

/* A fully static program cannot load libnuma, and has these two if it was linked with them. */
#pragma weak mbind
#pragma weak move_pages
#pragma weak dlopen
#pragma weak dlsym

enum {
    NODES_MAX = 1024,
    WRAPS_BEFORE_MOVE = 3,
    MOVE_INTERVAL_MS = 1000,
};

bool ut_numa_matters;
static int16_t only_node = UT_NODE_UNKNOWN;
static __typeof__(mbind) *call_mbind;
static __typeof__(move_pages) *call_move_pages;

static bool load_libnuma(void)
{
    void *library = !mbind && dlopen && dlsym && getauxval(AT_BASE) != 0
                        ? dlopen("libnuma.so.1", RTLD_NOW | RTLD_NODELETE)
                        : NULL;
    call_mbind = library ? (__typeof__(mbind) *)dlsym(library, "mbind") : mbind;
    call_move_pages = library ? (__typeof__(move_pages) *)dlsym(library, "move_pages") : move_pages;
    if (call_mbind && call_move_pages)
        return true;
    dlerror(); /* Leave the host no stale message. */
    ut_log(0, "lanes lie where they are first touched: cannot load libnuma.so.1");
    return false;
}

void ut_numa_start(void)
{
    char nodes[16];
    ut_read_file("/sys/devices/system/node/online", nodes, sizeof nodes);
    if (strcmp(nodes, "0\n") == 0)
        only_node = 0;
    ut_numa_matters = strpbrk(nodes, ",-") && ut_settings.numa && load_libnuma();
}

static int16_t node_of_this_thread(void)
{
    unsigned node;
    return (int16_t)(syscall(SYS_getcpu, NULL, &node, NULL) == 0 && node < NODES_MAX ? (int)node
                                                                                     : UT_NODE_UNKNOWN);
}

/* Narrows the range to its whole pages. False, leaving it as it is, if it has none. */
static bool whole_pages(void **start, size_t *size)
{
    const uintptr_t mask = getauxval(AT_PAGESZ) - 1;
    const uintptr_t first = ((uintptr_t)*start + mask) & ~mask, end = ((uintptr_t)*start + *size) & ~mask;
    if (first >= end)
        return false;
    *start = (void *)first;
    *size = end - first;
    return true;
}

static bool bind_pages(void *start, size_t size, int16_t node)
{
    static bool refusal_logged;
    unsigned long mask[NODES_MAX / 64] = {0};
    if (node < 0)
        return false;
    mask[node / 64] = 1UL << (node % 64);
    /* Preferred, not bound: a full node must not become an out-of-memory kill. */
    if (call_mbind(start, size, MPOL_PREFERRED, mask, NODES_MAX + 1, MPOL_MF_MOVE) == 0)
        return true;
    if (!__atomic_test_and_set(&refusal_logged, __ATOMIC_RELAXED))
        ut_log(errno, "lanes lie where they are first touched: mbind is refused");
    return false;
}

enum ut_placement ut_numa_place(void *start, size_t size, int16_t *node)
{
    *node = only_node;
    if (!ut_numa_matters)
        return UT_PLACEMENT_FIRST_TOUCH;
    *node = node_of_this_thread();
    if (!whole_pages(&start, &size))
        return UT_PLACEMENT_FIRST_TOUCH;
    return bind_pages(start, size, *node) ? UT_PLACEMENT_BOUND : UT_PLACEMENT_REFUSED;
}

int16_t ut_numa_locate(void *start, size_t size)
{
    enum {
        SAMPLES = 16
    };
    if (!ut_numa_matters)
        return only_node;
    whole_pages(&start, &size);
    void *pages[SAMPLES];
    int nodes[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        pages[i] = (uint8_t *)start + (size - 1) * i / (SAMPLES - 1);
    if (call_move_pages(0, SAMPLES, pages, NULL, nodes, 0) != 0)
        return UT_NODE_UNKNOWN;
    for (size_t i = 0; i < SAMPLES; i++) {
        if (nodes[i] < 0 || nodes[i] != nodes[0])
            return nodes[i] < 0 ? UT_NODE_UNKNOWN : UT_NODE_MIXED;
    }
    return (int16_t)nodes[0];
}

static int16_t join_nodes(int16_t node, int16_t other)
{
    return node == other                                         ? node
           : node == UT_NODE_UNKNOWN || other == UT_NODE_UNKNOWN ? UT_NODE_UNKNOWN
                                                                 : UT_NODE_MIXED;
}

void ut_numa_note_growth(struct ut_lane_info *info, void *start, size_t size, enum ut_placement placement,
                         int16_t node)
{
    if (placement == UT_PLACEMENT_FIRST_TOUCH)
        return;
    const int16_t found = ut_numa_locate(start, size);
    info->node = info->placement == UT_PLACEMENT_FIRST_TOUCH ? found : join_nodes(info->node, found);
    info->placement = (uint16_t)placement;
    info->writer_node = node;
}

static void move_lane(struct ut_lane *lane, int16_t node)
{
    const struct ut_ring *ring = ut_ring_of(lane);
    struct ut_lane_info *info = &lane->info;
    info->placement = UT_PLACEMENT_FIRST_TOUCH;
    for (struct ut_piece piece = {0}; ring && piece.first + piece.count < lane->shape.slot_count;) {
        piece = ut_lane_piece(ring, lane, piece.first + piece.count, piece.unit);
        const uint32_t unit = piece.unit ? piece.unit : ut_ring_unit_of(ring, lane);
        void *start = ut_ring_unit(ring, unit);
        size_t size = (size_t)ut_extent_units(ring->extents[unit]) * ring->view.geometry.unit_size;
        if (whole_pages(&start, &size))
            ut_numa_note_growth(info, start, size,
                                bind_pages(start, size, node) ? UT_PLACEMENT_BOUND : UT_PLACEMENT_REFUSED,
                                node);
    }
}

/* Through the vDSO where there is a getcpu in it. */
static int node_of_this_cpu(void)
{
#if defined(__x86_64__) && __GLIBC_PREREQ(2, 29)
    unsigned node;
    return getcpu(NULL, &node) == 0 ? (int)node : UT_NODE_UNKNOWN;
#else
    return node_of_this_thread();
#endif
}

void ut_numa_follow(struct ut_lane *lane, struct ut_numa_watch *watch)
{
    struct ut_lane_info *info = &lane->info;
    const uint16_t cpu = (uint16_t)(sched_getcpu() + 1);
    if (info->placement != UT_PLACEMENT_BOUND || cpu == watch->home_cpu) {
        watch->wraps_away = 0;
        return;
    }
    const uint32_t now_ms = (uint32_t)(ut_counter() / ut_clock.counts_per_ms);
    if (watch->moved_ms != 0 && now_ms - watch->moved_ms < MOVE_INTERVAL_MS)
        return;
    const int node = node_of_this_cpu();
    if (node == info->node || node < 0 || node >= NODES_MAX) {
        *watch = (struct ut_numa_watch){.home_cpu = cpu};
        return;
    }
    if (++watch->wraps_away < WRAPS_BEFORE_MOVE)
        return;
    const int16_t before = info->node;
    move_lane(lane, (int16_t)node);
    info->moves = (uint16_t)(info->moves + (info->node != before));
    /* Pages that a reader has mapped stay put, and are tried again later. */
    *watch =
        (struct ut_numa_watch){.moved_ms = now_ms | 1, .home_cpu = info->node == UT_NODE_UNKNOWN ? cpu : 0};
}
