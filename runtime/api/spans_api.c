/* Calls that declare spans, and that tie devices' clocks to the host's. */
#include <stddef.h>

#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/ring/catalog.h"
#include "runtime/system/sys.h"
#include "schema/span_format.h"
#include "utrace.h"

enum {
    CLOCKS_MAX = 64
};

struct clock {
    char name[UT_CLOCK_NAME_SIZE];
    uint64_t ring_id; /* A forked child has a ring of its own. */
    uint8_t *pairs;   /* In that ring's catalog, aligned only to four bytes. */
    uint64_t syncs;
};

static struct clock clocks[CLOCKS_MAX];
static uint32_t clock_count;

static TraStatus declare(const struct ut_span_declaration *span)
{
    if (!span->name || !*span->name || !span->begin || !span->end || !span->key || !span->address ||
        !span->size)
        return ut_fail(TRACE_INVALID_PARAM, 0,
                       "cannot declare a span: its name is empty, or an argument is null");
    if (strcmp(span->begin, span->end) == 0)
        return ut_fail(TRACE_INVALID_PARAM, 0,
                       "cannot declare span '%s': one struct cannot both begin and end it", span->name);
    char body[UT_SPAN_SIZE_MAX];
    const uint32_t size = ut_span_encode(span, body);
    if (size == 0)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot declare a span: a name is longer than %d bytes",
                       UT_SPAN_TEXT_MAX);
    ut_start();
    struct ut_ring *ring = ut_ring_ensure();
    if (ring && ut_catalog_replace(ring, UT_ENTRY_SPAN, body, size, (uint32_t)strlen(span->name) + 1) == 0)
        return ut_fail(TRACE_FAILURE, 0, "cannot declare span '%s': UTRACE_BUDGET is used up", span->name);
    return ring ? TRACE_SUCCESS : TRACE_FAILURE;
}

TraStatus UtraceDeclareSpan(const char *name, const char *begin, const char *end, const char *key)
{
    return declare(&(struct ut_span_declaration){name, begin, end, key, "", ""});
}

TraStatus UtraceDeclareRangeSpan(const char *name, const char *begin, const char *end, const char *key,
                                 const char *address, const char *size)
{
    return declare(&(struct ut_span_declaration){name, begin, end, key, address, size});
}

static struct clock *find_clock(const char *name)
{
    /* Pairs with the store in prepare_clock: the names are whole. */
    const uint32_t count = __atomic_load_n(&clock_count, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(clocks[i].name, name) == 0)
            return &clocks[i];
    return NULL;
}

static uint8_t *add_entry(struct ut_ring *ring, const char *name)
{
    static struct ut_device_clock empty; /* Too large for a small stack. */
    strncpy(empty.name, name, sizeof empty.name - 1);
    const uint32_t id = ut_catalog_intern(ring, UT_ENTRY_DEVICE_CLOCK, &empty, sizeof empty);
    for (struct ut_catalog_walk walk = {0}; id != 0 && ut_ring_view_next_entry(&ring->view, &walk);)
        if (walk.entry.id == id && walk.entry.size == sizeof empty)
            return (uint8_t *)walk.body + offsetof(struct ut_device_clock, pairs);
    return NULL;
}

/* Needs the mutex. Null after ut_fail. */
static struct clock *prepare_clock(struct ut_ring *ring, const char *name)
{
    struct clock *clock = find_clock(name);
    if (!clock && clock_count == CLOCKS_MAX) {
        ut_fail(TRACE_FAILURE, 0, "cannot sync clock '%s': a process has at most %d", name, CLOCKS_MAX);
        return NULL;
    }
    if (!clock) {
        clock = &clocks[clock_count];
        strncpy(clock->name, name, sizeof clock->name - 1);
        /* Pairs with the load in find_clock. */
        __atomic_store_n(&clock_count, clock_count + 1, __ATOMIC_RELEASE);
    }
    if (clock->ring_id == ring->header->process.ring_id)
        return clock;
    if (!(clock->pairs = add_entry(ring, name))) {
        ut_fail(TRACE_FAILURE, 0, "cannot sync clock '%s': UTRACE_BUDGET is used up", name);
        return NULL;
    }
    clock->syncs = 0;
    /* Pairs with the load in UtraceClockSync, and publishes the two. */
    __atomic_store_n(&clock->ring_id, ring->header->process.ring_id, __ATOMIC_RELEASE);
    return clock;
}

/* Readers go by the check, so the order of these stores does not matter. */
static void store_pair(const struct clock *clock, uint64_t slot, const struct ut_clock_pair *pair)
{
    uint32_t words[sizeof *pair / sizeof(uint32_t)];
    memcpy(words, pair, sizeof words);
    uint32_t *to = (uint32_t *)(clock->pairs + slot * sizeof *pair);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        __atomic_store_n(&to[i], words[i], __ATOMIC_RELAXED);
}

TraStatus UtraceClockSync(const char *name, uint64_t ticks)
{
    /* First of all, since starting the runtime takes a while. */
    struct ut_clock_pair pair = {ut_clock_ns(CLOCK_BOOTTIME), ticks, 0};
    pair.check = ut_clock_pair_check(&pair);
    if (!name || !*name || strnlen(name, UT_CLOCK_NAME_SIZE) == UT_CLOCK_NAME_SIZE)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot sync a clock: its name must have 1 to %d bytes",
                       UT_CLOCK_NAME_SIZE - 1);
    ut_start();
    struct ut_ring *ring = ut_ring_ensure();
    if (!ring)
        return TRACE_FAILURE;
    struct clock *clock = find_clock(name);
    /* Pairs with the last store of prepare_clock. */
    if (!clock || __atomic_load_n(&clock->ring_id, __ATOMIC_ACQUIRE) != ring->header->process.ring_id) {
        ut_lock();
        clock = prepare_clock(ring, name);
        ut_unlock();
    }
    if (!clock)
        return TRACE_FAILURE;
    uint64_t number = __atomic_fetch_add(&clock->syncs, 1, __ATOMIC_RELAXED);
    if (number < UT_FIRST_CLOCK_PAIRS)
        store_pair(clock, number, &pair);
    for (uint64_t level = 0; level < UT_CLOCK_LEVELS; level++, number /= 4) {
        store_pair(clock,
                   UT_FIRST_CLOCK_PAIRS + level * UT_CLOCK_PAIRS_PER_LEVEL +
                       number % UT_CLOCK_PAIRS_PER_LEVEL,
                   &pair);
        if (number % 4 != 0)
            break;
    }
    return TRACE_SUCCESS;
}
