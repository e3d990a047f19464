#include "maintenance.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <time.h>

#include "device.h"
#include "driver_trace.h"

struct traced_lock {
    pthread_mutex_t mutex;
    struct lock_record record;
};

static struct traced_lock page_tables = {PTHREAD_MUTEX_INITIALIZER, {"page tables"}};
static struct traced_lock queues = {PTHREAD_MUTEX_INITIALIZER, {"queues"}};
static atomic_long rounds;
static atomic_int waiters;

static void take(struct traced_lock *lock)
{
    UtraceSubmitByType(lock_trace, RECORD_LOCK_WANTED, &lock->record, sizeof lock->record);
    waiters++;
    pthread_mutex_lock(&lock->mutex);
    waiters--;
    UtraceSubmitByType(lock_trace, RECORD_LOCK_TAKEN, &lock->record, sizeof lock->record);
}

static void give_up(struct traced_lock *lock)
{
    UtraceSubmitByType(lock_trace, RECORD_LOCK_GIVEN_UP, &lock->record, sizeof lock->record);
    pthread_mutex_unlock(&lock->mutex);
}

static _Noreturn void work_under(struct traced_lock *first, struct traced_lock *second)
{
    for (;; rounds++) {
        take(first);
        device_copy(1 << 20);
        take(second);
        give_up(second);
        give_up(first);
    }
}

static void *evict_memory(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "evict");
    work_under(&page_tables, &queues);
}

/* The bug: it takes the same two locks in the other order. */
static void *reset_queues(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "reset");
    work_under(&queues, &page_tables);
}

bool maintenance_start(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, evict_memory, NULL) == 0 &&
           pthread_create(&thread, NULL, reset_queues, NULL) == 0;
}

void maintenance_watch(long timeout_ms)
{
    for (long seen = -1; seen != rounds || waiters < 2;) {
        seen = rounds;
        nanosleep(&(struct timespec){timeout_ms / 1000, timeout_ms % 1000 * 1000000}, NULL);
    }
    driver_trace_report(timeout_event);
}
