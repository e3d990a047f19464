#include "runtime/process/lifecycle.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/api/events.h"
#include "runtime/dump/crash.h"
#include "runtime/dump/dead_rings.h"
#include "runtime/dump/dump_file.h"
#include "runtime/dump/retention.h"
#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/identity.h"
#include "runtime/process/objects.h"
#include "runtime/process/settings.h"
#include "runtime/process/thread.h"
#include "runtime/ring/catalog.h"
#include "runtime/ring/numa.h"

/* Weak, so that a fully static program does not pull in the loader. */
#pragma weak dladdr1
#pragma weak dlopen

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_once = PTHREAD_ONCE_INIT;
static bool has_started;
static bool guards_forks;
static sigset_t mask_before_fork;
static uint64_t ringless_drops;

static void before_fork(void)
{
    pthread_mutex_lock(&mutex);
    ut_catalog_before_fork();
    ut_objects_before_fork(ut_ring_current());
    /* Until in_child has run, a signal handler of the child would submit into the parent's ring. */
    sigset_t blocked;
    sigfillset(&blocked);
    const int synchronous[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < sizeof synchronous / sizeof *synchronous; i++)
        sigdelset(&blocked, synchronous[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &mask_before_fork);
}

static void after_fork(void)
{
    const sigset_t mask = mask_before_fork;
    ut_catalog_after_fork();
    pthread_mutex_unlock(&mutex);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void in_parent(void)
{
    after_fork();
    ut_dead_rings_after_fork();
}

static void in_child(void)
{
    ut_catalog_inherit(ut_ring_current());
    ut_threads_after_fork();
    ut_ring_leave_parents();
    ut_objects_after_fork();
    ut_events_after_fork();
    ut_clock_after_fork();
    ut_retention_after_fork();
    ut_crash_after_fork();
    ringless_drops = 0;
    after_fork();
}

static bool is_saved_at_exit(void *context, const struct ut_lane_info *lane)
{
    (void)context;
    return ut_object_saves_at_exit(lane->object.handle);
}

/*
 * Only an exit handler learns the status, and only a destructor is sure to run after the host's handlers,
 * which may yet record, hang or crash. Either can come first, and the second acts.
 */
static void leave(void)
{
    static int calls;
    struct ut_ring *ring = ut_ring_current();
    /* A child made without the fork handlers still has its parent's ring. */
    if (++calls != 2 || !ring || ring->header->process.pid != (uint32_t)getpid())
        return;
    ut_crash_await();
    if (ut_objects_any_saved_at_exit())
        ut_dump(&(struct ut_dump_order){.reason = UT_REASON_EXIT, .select = is_saved_at_exit});
    const struct ut_status *status = &ring->header->status;
    const bool succeeded = status->exited && status->exit_status == 0 &&
                           !__atomic_load_n(&ring->holds_unsaved, __ATOMIC_RELAXED);
    if (ut_settings.keep == UT_KEEP_NEVER || (ut_settings.keep == UT_KEEP_ON_FAILURE && succeeded))
        ut_ring_remove_file(ring);
}

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    struct ut_ring *ring = ut_ring_current();
    if (ring && ring->header->process.pid == (uint32_t)getpid()) {
        ring->header->status.exit_status = (uint16_t)(status & 0xff);
        ring->header->status.exited = 1;
    }
    leave();
}

__attribute__((destructor(101))) static void on_unload(void)
{
    leave();
}

/* libutrace.so is linked with -z nodelete. This does the same for a plugin that holds libutrace.a. */
static void stay_loaded(void)
{
    Dl_info symbol;
    struct link_map *self;
    const bool is_library = dladdr1 && dlopen &&
                            dladdr1(&mutex, &symbol, (void **)&self, RTLD_DL_LINKMAP) != 0 &&
                            self->l_name[0] != '\0';
    if (is_library && !dlopen(self->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror(); /* Leave the host no stale message. */
}

static void guard_forks(void)
{
    /* We allocate under the mutex, so an allocator with fork handlers has to register its own first. */
    void *volatile first_allocation = malloc(1);
    free(first_allocation);
    guards_forks = pthread_atfork(before_fork, in_parent, in_child) == 0;
}

/*
 * Fork handlers that are registered after ours run outside ours. So the host's may call the library, and take
 * locks that the host holds around its calls.
 */
__attribute__((constructor(101))) static void on_load(void)
{
    stay_loaded();
    pthread_once(&fork_once, guard_forks);
}

static void seed_pair(const void *body, uint32_t size)
{
    ut_catalog_seed(UT_ENTRY_PAIR, body, size);
}

/* Under the mutex, so that no fork finds it half done. */
static void start(void)
{
    ut_settings_load();
    ut_clock_start();
    ut_numa_start();
    ut_threads_start();
    ut_dump_start();
    ut_dead_rings_recover();
    ut_identity_from_environment(seed_pair);
    if (on_exit(on_process_exit, NULL) != 0)
        ut_log(0, "cannot register an exit handler, so the ring file will be left behind");
    if (ut_settings.crash_handler)
        ut_crash_install();
}

void ut_start(void)
{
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
    pthread_once(&fork_once, guard_forks);
    pthread_mutex_lock(&mutex);
}

void ut_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

void ut_count_ringless_drop(void)
{
    ut_count(&ringless_drops);
}

/* Threads that race here each make a ring, and all but one discard theirs. So none has to wait. */
struct ut_ring *ut_ring_ensure(void)
{
    struct ut_ring *ring = ut_ring_current();
    if (ring)
        return ring;
    if (!guards_forks) {
        ut_fail(TRACE_FAILURE, 0, "cannot register fork handlers: out of memory");
        return NULL;
    }
    ring = ut_ring_create();
    if (!ring)
        return NULL;
    ring->header->status.dropped_records = __atomic_load_n(&ringless_drops, __ATOMIC_RELAXED);
    if (ut_catalog_plant(ring) && ut_objects_plant(ring))
        return ut_ring_adopt(ring);
    ut_ring_discard(ring);
    ut_fail(TRACE_FAILURE, 0, "no memory for the catalog and objects of a new ring");
    return NULL;
}
