#include "runtime/process/forks.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/dump/crash.h"
#include "runtime/dump/dead_rings.h"
#include "runtime/dump/retention.h"
#include "runtime/process/clock.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/objects.h"
#include "runtime/process/signals.h"
#include "runtime/process/static_tls.h"
#include "runtime/ring/catalog.h"

enum {
    WIPE_ON_FORK = 18, /* MADV_WIPEONFORK, which older headers lack. */
    LOADER_PAUSES_MAX = 2000,
};

struct ut_life ut_life;

static uint32_t generation;
static uint32_t forks_under_way;
static uint32_t loader_users;

static void leave_parent(void)
{
    struct ut_ring *parents = ut_ring_latest();
    if (forks_under_way == 0) /* No fork handler has run. */
        ut_objects_before_fork(parents);
    forks_under_way = loader_users = 0;
    ut_lifecycle_after_fork();
    ut_catalog_inherit(parents);
    ut_threads_after_fork();
    ut_ring_leave_parents();
    ut_objects_after_fork();
    ut_clock_after_fork();
    ut_retention_after_fork();
    ut_crash_after_fork();
}

void ut_settle_slowly(void)
{
    struct ut_undisturbed before;
    ut_undisturbed_begin(&before);
    madvise(&ut_life, sizeof ut_life, WIPE_ON_FORK);
    uint32_t settling = UT_UNSETTLED;
    if (__atomic_compare_exchange_n(&ut_life.settling, &settling, UT_SETTLING, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        ut_life.pid = (uint32_t)getpid();
        ut_life.generation = ++generation;
        if (generation > 1)
            leave_parent();
        /* Pairs with ut_writer_at_hand: no thread is bound to a lane of the parent's any more. */
        __atomic_store_n(&ut_life.writer_offset, ut_writer_offset(), __ATOMIC_RELEASE);
        /* Pairs with ut_settle, and with the load below. */
        __atomic_store_n(&ut_life.settling, UT_SETTLED, __ATOMIC_RELEASE);
    }
    /* Only where a child has started threads and no fork handler has run. */
    while (__atomic_load_n(&ut_life.settling, __ATOMIC_ACQUIRE) != UT_SETTLED)
        ut_pause();
    ut_undisturbed_end(&before);
}

/* Sequentially consistent, as is before_fork: either it sees this use, or this sees the fork. */
bool ut_loader_use_begin(void)
{
    __atomic_add_fetch(&loader_users, 1, __ATOMIC_SEQ_CST);
    if (generation == 1 && __atomic_load_n(&forks_under_way, __ATOMIC_SEQ_CST) == 0)
        return true;
    ut_loader_use_end();
    return false;
}

void ut_loader_use_end(void)
{
    __atomic_sub_fetch(&loader_users, 1, __ATOMIC_SEQ_CST);
}

static void before_fork(void)
{
    ut_settle();
    __atomic_add_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    for (int pauses = 0; pauses < LOADER_PAUSES_MAX && __atomic_load_n(&loader_users, __ATOMIC_SEQ_CST) != 0;
         pauses++)
        ut_pause();
    ut_objects_before_fork(ut_ring_current());
}

static void in_parent(void)
{
    __atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_RELAXED);
    ut_dead_rings_after_fork();
}

/* At once, so that a child which never records does not hold its parent's ring. */
static void in_child(void)
{
    if (ut_life.pid != (uint32_t)getpid()) /* Emulators leave the page as it was. */
        memset(&ut_life, 0, offsetof(struct ut_life, ring_due_ns) + sizeof ut_life.ring_due_ns);
    ut_settle();
}

__attribute__((constructor(101))) static void watch_forks(void)
{
    ut_settle();
    pthread_atfork(before_fork, in_parent, in_child);
}
