#include "runtime/process/clock.h"

#include "runtime/dump/crash.h"

#define CLOCKSOURCE "/sys/devices/system/clocksource/clocksource0/"

enum {
    CALIBRATION_NS = 200 * 1000,
    ANCHOR_INTERVAL_MS = 50,
    READINGS_PER_ANCHOR = 3,
    THINNING = 4, /* Each level keeps every fourth anchor of the one below. */
};

_Alignas(64) struct ut_clock ut_clock;
static struct ut_anchor first_anchor;
static uint64_t last_number = UT_FIRST_ANCHORS;
static bool publishing;

static enum ut_counter_kind choose_counter(void)
{
#if defined(__x86_64__)
    char source[128];
    ut_read_file(CLOCKSOURCE "current_clocksource", source, sizeof source);
    /* A KVM guest may prefer its host's clock, and still lists the TSC for as long as it trusts it. */
    if (strcmp(source, "kvm-clock\n") == 0)
        ut_read_file(CLOCKSOURCE "available_clocksource", source, sizeof source);
    return strcmp(source, "tsc\n") == 0 || strstr(source, " tsc ") ? UT_COUNTER_TSC : UT_COUNTER_MONOTONIC;
#elif defined(__aarch64__)
    return UT_COUNTER_CNTVCT;
#else
    return UT_COUNTER_MONOTONIC;
#endif
}

/* The reading that took least time, which no interrupt has split. */
static struct ut_anchor read_anchor(int readings)
{
    struct ut_anchor best = {0};
    uint64_t best_width = UINT64_MAX;
    while (readings-- > 0) {
        const uint64_t before = ut_counter();
        const int64_t monotonic_ns = ut_clock_ns(CLOCK_MONOTONIC);
        const int64_t boot_ns = ut_clock_ns(CLOCK_BOOTTIME);
        const int64_t real_ns = ut_clock_ns(CLOCK_REALTIME);
        const uint64_t width = ut_counter() - before;
        if (width < best_width) {
            best_width = width;
            best = (struct ut_anchor){0, before + width / 2, boot_ns, monotonic_ns, real_ns};
        }
    }
    return best;
}

void ut_clock_start(void)
{
    ut_clock.kind = choose_counter();
    first_anchor = read_anchor(4 * READINGS_PER_ANCHOR);
    struct ut_anchor later;
    int spins = 0; /* Bounded, for a host that has frozen the clocks. */
    do
        later = read_anchor(READINGS_PER_ANCHOR);
    while (later.boot_ns - first_anchor.boot_ns < CALIBRATION_NS && ++spins < 10000);
    const uint64_t elapsed_ns = (uint64_t)(later.boot_ns - first_anchor.boot_ns) | 1;
    ut_clock.counts_per_ms = (later.counter - first_anchor.counter) * 1000000 / elapsed_ns + 1;
}

static void store_anchor(struct ut_anchor *slot, struct ut_anchor anchor, uint64_t number)
{
    __atomic_store_n(&slot->number, 0, __ATOMIC_RELAXED);
    /* Pairs with the fence in copy_anchors (snapshot.c), which then sees that the number has changed. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *slot = anchor;
    /* Pairs with the first load of copy_anchors, and publishes the readings. */
    __atomic_store_n(&slot->number, number, __ATOMIC_RELEASE);
}

static void schedule_next(uint64_t counter)
{
    __atomic_store_n(&ut_clock.anchor_due, counter + ANCHOR_INTERVAL_MS * ut_clock.counts_per_ms,
                     __ATOMIC_RELAXED);
}

void ut_clock_anchor_ring(struct ut_ring_header *header)
{
    const struct ut_anchor now = read_anchor(4 * READINGS_PER_ANCHOR);
    store_anchor(&header->anchors[0], first_anchor, 1);
    store_anchor(&header->anchors[1], now, 2);
    schedule_next(now.counter);
}

void ut_clock_refresh(struct ut_ring_header *header)
{
    /* Pairs with the clear below, and protects last_number and the anchor slots. */
    if (!ut_anchor_is_due(ut_counter()) || __atomic_test_and_set(&publishing, __ATOMIC_ACQUIRE))
        return;
    schedule_next(ut_counter());
    const struct ut_anchor now = read_anchor(READINGS_PER_ANCHOR);
    const uint64_t number = ++last_number;
    struct ut_anchor *level = &header->anchors[UT_FIRST_ANCHORS];
    for (uint64_t turn = number; level < header->anchors + UT_ANCHOR_SLOTS;
         level += UT_ANCHORS_PER_LEVEL, turn /= THINNING) {
        store_anchor(&level[turn % UT_ANCHORS_PER_LEVEL], now, number);
        if (turn % THINNING != 0)
            break;
    }
    __atomic_clear(&publishing, __ATOMIC_RELEASE);
    if (header->status.fault_is_handed_on)
        ut_crash_notice_survival(&header->status);
}

void ut_clock_after_fork(void)
{
    last_number = UT_FIRST_ANCHORS;
    publishing = false;
}
