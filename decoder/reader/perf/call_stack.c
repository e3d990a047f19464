#include "decoder/reader/perf/call_stack.h"

enum {
    NODE_ADDRESS_BITS = 40,
    NODE_INDEX_BITS = 23,
    EARLY_NODE_INDEX_BITS = 20,
};

/* Goes through the entries of a callchain, markers included. */
struct walk {
    struct perf_call_stack *stack;
    size_t depth_max;
    enum perf_side side;
    uint32_t pid;
    struct cursor server_pids;
    bool has_started;
    bool skips_next; /* The next address repeats the sample's own, or is no address. */
};

static inline void add_frame(struct walk *walk, uint64_t address)
{
    struct perf_call_stack *stack = walk->stack;
    stack->addresses[stack->depth] = address;
    stack->sides[stack->depth] = (uint8_t)walk->side;
    stack->pids[stack->depth++] = walk->pid;
}

static bool is_full(const struct walk *walk)
{
    return walk->stack->depth >= walk->depth_max;
}

static void pass_marker(struct walk *walk, uint64_t marker)
{
    const enum perf_side side = marker == CONTEXT_KERNEL ? SIDE_KERNEL
                                : marker == CONTEXT_USER ? SIDE_USER
                                                         : SIDE_OTHER;
    walk->skips_next = marker == CONTEXT_USER_DEFERRED || (walk->skips_next && side == walk->side);
    walk->side = side;
    if (walk->has_started && walk->server_pids.left > 0)
        walk->pid = (uint32_t)cursor_u64(&walk->server_pids);
}

static inline void add_entry(struct walk *walk, uint64_t entry)
{
    if (entry >= CONTEXT_LOWEST)
        pass_marker(walk, entry);
    else if (walk->skips_next)
        walk->skips_next = false;
    else if (entry > 1)
        add_frame(walk, entry);
    walk->has_started = true;
}

static bool add_table_entries(struct walk *walk, const struct perf_recording *recording,
                              const struct perf_sample *sample)
{
    const unsigned index_bits = recording->has_early_stack_table ? EARLY_NODE_INDEX_BITS : NODE_INDEX_BITS;
    const uint64_t index_mask = (UINT64_C(1) << index_bits) - 1,
                   address_mask = (UINT64_C(1) << NODE_ADDRESS_BITS) - 1;
    const uint64_t count = sample->stack_id >> index_bits;
    uint32_t key[] = {sample->pid, (uint32_t)(sample->stack_id & index_mask)};
    for (uint64_t i = 0; i < count && i < PERF_DEPTH_MAX && key[1] != 0 && !is_full(walk); i++) {
        const uint64_t *node = table_get(&recording->stack_nodes, key, sizeof key);
        if (!node)
            return false;
        add_entry(walk,
                  (*node & address_mask) | (*node >> (NODE_ADDRESS_BITS + index_bits) ? ~address_mask : 0));
        key[1] = (uint32_t)(*node >> NODE_ADDRESS_BITS & index_mask);
    }
    return true;
}

/* With `--call-graph lbr` each branch is a call that has not returned. */
static void add_open_calls(struct walk *walk, struct cursor branches)
{
    for (bool is_first = true; branches.left > 0 && !is_full(walk); is_first = false) {
        struct cursor branch = cursor_take(&branches, 1, PERF_BRANCH_SIZE);
        const uint64_t source = cursor_u64(&branch), target = cursor_u64(&branch);
        if (is_first && walk->stack->sides[walk->stack->depth - 1] != SIDE_USER)
            add_frame(walk, target);
        if (!is_full(walk))
            add_frame(walk, source);
    }
}

static void add_unwound(struct walk *walk, const struct perf_sample *sample, const struct perf_view *view,
                        struct perf_unwinder *unwinder)
{
    /* These replace whatever user frames there are: the sampled address, or a callchain from frame pointers.
     */
    struct perf_call_stack *stack = walk->stack;
    size_t first = 0;
    while (first < stack->depth && stack->sides[first] == SIDE_KERNEL)
        first++;
    const size_t end =
        first + perf_unwind(unwinder, view, sample, &stack->addresses[first], walk->depth_max - first);
    if (end == first)
        return;
    for (stack->depth = first; stack->depth < end;)
        add_frame(walk, stack->addresses[stack->depth]);
    if (first == 0 && sample->mode == MISC_USER)
        stack->addresses[0] = sample->ip;
}

/* The kernel's callchains always do, but not those that simpleperf has unwound. */
static bool starts_with_own_address(const struct perf_sample *sample)
{
    struct cursor chain = sample->callchain;
    const uint64_t first = cursor_u64(&chain);
    return (first < CONTEXT_LOWEST ? first : cursor_u64(&chain)) == sample->ip;
}

bool perf_call_stack_read(struct perf_call_stack *stack, size_t depth_max,
                          const struct perf_recording *recording, const struct perf_sample *sample,
                          const struct perf_view *view, struct perf_unwinder *unwinder)
{
    struct walk walk = {stack, depth_max, SIDE_EITHER, sample->pid, sample->server_pids, false, false};
    stack->depth = 0;
    if (walk.server_pids.left > 0)
        walk.pid = (uint32_t)cursor_u64(&walk.server_pids);
    /* Linux perf counts a sample where its ip is, and hiperf where its callchain starts. */
    if (!recording->is_hiperf) {
        if (sample->mode != 0)
            walk.side = sample->mode == MISC_KERNEL ? SIDE_KERNEL
                        : sample->mode == MISC_USER ? SIDE_USER
                                                    : SIDE_OTHER;
        add_frame(&walk, sample->ip);
        walk.skips_next = !recording->is_simpleperf || starts_with_own_address(sample);
    }
    for (struct cursor chain = sample->callchain; chain.left > 0 && !is_full(&walk);)
        add_entry(&walk, cursor_u64(&chain));
    const bool is_whole = sample->stack_id == 0 || add_table_entries(&walk, recording, sample);
    if (stack->depth == 0) {
        walk.side = SIDE_EITHER;
        add_frame(&walk, sample->ip);
    }
    walk.side = SIDE_USER;
    if (sample->event->branch_type & BRANCH_CALL_STACK)
        add_open_calls(&walk, sample->branches);
    else if (unwinder && sample->stack.left > 0 && sample->registers.left > 0)
        add_unwound(&walk, sample, view, unwinder);
    return is_whole;
}
