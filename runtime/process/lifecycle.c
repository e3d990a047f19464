#include "runtime/process/lifecycle.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/dump/crash.h"
#include "runtime/dump/dead_rings.h"
#include "runtime/dump/dump_file.h"
#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/exit.h"
#include "runtime/process/identity.h"
#include "runtime/process/objects.h"
#include "runtime/process/settings.h"
#include "runtime/process/signals.h"
#include "runtime/process/thread.h"
#include "runtime/ring/catalog.h"
#include "runtime/ring/numa.h"

#define RING_PATIENCE_NS INT64_C(5000000000)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool has_started;
static uint64_t ringless_drops;

static void seed_pair(const void *body, uint32_t size)
{
    ut_catalog_seed(UT_ENTRY_PAIR, body, size);
}

/* A child that finds this half done does it all again. */
static void start(void)
{
    ut_settings_load();
    ut_clock_start();
    ut_numa_start();
    ut_threads_start();
    ut_dump_start();
    ut_dead_rings_recover();
    ut_identity_from_environment(seed_pair);
    ut_exit_start();
    if (ut_settings.crash_handler)
        ut_crash_install();
}

void ut_start(void)
{
    ut_settle();
    /* Pairs with the store below, and protects all that start sets up. */
    if (__atomic_load_n(&has_started, __ATOMIC_ACQUIRE))
        return;
    ut_lock_tables();
    if (!has_started) {
        start();
        __atomic_store_n(&has_started, true, __ATOMIC_RELEASE);
    }
    ut_unlock();
}

void ut_lock(void)
{
    ut_start();
    pthread_mutex_lock(&mutex);
}

void ut_lock_tables(void)
{
    ut_settle();
    pthread_mutex_lock(&mutex);
}

void ut_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

void ut_pause(void)
{
    const int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50 * 1000}, NULL);
    errno = saved_errno;
}

void ut_lifecycle_after_fork(void)
{
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    ringless_drops = 0;
}

void ut_count_drop(void)
{
    struct ut_ring *ring = ut_ring_current();
    ut_count(ring ? &ring->header->status.dropped_records : &ringless_drops);
}

static void make_ring(void)
{
    struct ut_ring *ring = ut_ring_create();
    if (!ring)
        return;
    if (!ut_catalog_plant(ring) || !ut_objects_plant(ring)) {
        ut_ring_discard(ring);
        ut_fail(TRACE_FAILURE, 0, "no memory for the catalog and objects of a new ring");
        return;
    }
    ring->header->status.dropped_records = __atomic_load_n(&ringless_drops, __ATOMIC_RELAXED);
    ut_ring_adopt(ring);
    ut_objects_close_stale_gates(ring);
    ut_ring_open_gates(ring);
    ut_catalog_add_posted();
}

/* False if another thread is at it. Then `*due_ns` is how long that is worth waiting for. */
static bool try_to_make_ring(int64_t *due_ns)
{
    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    *due_ns = 0;
    /* Pairs with the store below: a thread that has its turn sees a ring that was made before. */
    const bool has_turn = __atomic_compare_exchange_n(&ut_life.ring_due_ns, due_ns,
                                                      ut_clock_ns(CLOCK_MONOTONIC) + RING_PATIENCE_NS, false,
                                                      __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
    if (has_turn) {
        if (!ut_ring_current())
            make_ring();
        __atomic_store_n(&ut_life.ring_due_ns, 0, __ATOMIC_RELEASE);
    }
    ut_undisturbed_end(&before);
    return has_turn;
}

/* One thread makes the ring. The others wait for it, which takes no longer than making their own would. */
struct ut_ring *ut_ring_ensure(void)
{
    ut_settle();
    for (int64_t due_ns; !ut_ring_current() && !try_to_make_ring(&due_ns); ut_pause()) {
        if (ut_clock_ns(CLOCK_MONOTONIC) > due_ns) {
            ut_fail(TRACE_FAILURE, 0, "another thread has been making the ring for more than 5 seconds");
            break;
        }
    }
    return ut_ring_current();
}
