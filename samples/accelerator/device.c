#include "device.h"

#include <pthread.h>
#include <time.h>

enum {
    NS_PER_BLOCK = 400,
    BYTES_PER_NS = 8,
};

struct descriptor device_queues[DEVICE_QUEUES][QUEUE_SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t engine;
static bool powered;
static uint32_t mapped_bytes[DEVICE_PAGES];
static uint64_t silent_fence;
static uint32_t heads[DEVICE_QUEUES];
static uint32_t tails[DEVICE_QUEUES];
static bool interrupt_pending;
static struct interrupt interrupt_registers;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void spend(long ns)
{
    nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
}

static uint32_t *page_of(uint64_t address)
{
    return &mapped_bytes[address / DEVICE_PAGE_BYTES % DEVICE_PAGES];
}

static void execute(uint32_t queue)
{
    struct interrupt result = {.queue = queue, .slot = heads[queue]++ % QUEUE_SLOTS, .start_ns = now_ns()};
    const struct descriptor *work = &device_queues[queue][result.slot];
    const bool can_read = work->blocks * BLOCK_BYTES <= *page_of(work->input);
    if (can_read && *page_of(work->output) > 0) {
        pthread_mutex_unlock(&lock);
        spend((long)work->blocks * NS_PER_BLOCK);
        pthread_mutex_lock(&lock);
        result.status = STATUS_DONE;
    } else {
        result.status = STATUS_PAGE_FAULT | STATUS_QUEUE_HALTED;
        result.fault_address = can_read ? work->output : work->input + *page_of(work->input);
        result.fault_on_write = can_read;
    }
    result.end_ns = now_ns();
    interrupt_registers = result;
    interrupt_pending = work->fence != silent_fence;
    pthread_cond_broadcast(&changed);
}

static void *run_engine(void *unused)
{
    pthread_mutex_lock(&lock);
    while (powered) {
        uint32_t queue = 0;
        while (queue < DEVICE_QUEUES && heads[queue] == tails[queue])
            queue++;
        if (queue < DEVICE_QUEUES && !interrupt_pending)
            execute(queue);
        else
            pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

bool device_power_on(void)
{
    powered = true;
    return pthread_create(&engine, NULL, run_engine, NULL) == 0;
}

void device_power_off(void)
{
    pthread_mutex_lock(&lock);
    powered = false;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    pthread_join(engine, NULL);
}

void device_set_mapping(uint64_t address, uint32_t bytes)
{
    pthread_mutex_lock(&lock);
    *page_of(address) = bytes;
    pthread_mutex_unlock(&lock);
}

void device_lose_interrupt(uint64_t fence)
{
    pthread_mutex_lock(&lock);
    silent_fence = fence;
    pthread_mutex_unlock(&lock);
}

void device_copy(uint32_t bytes)
{
    spend(bytes / BYTES_PER_NS);
}

void device_ring_doorbell(uint32_t queue, uint32_t tail)
{
    pthread_mutex_lock(&lock);
    tails[queue] = tail;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

bool device_wait_interrupt(struct interrupt *interrupt)
{
    pthread_mutex_lock(&lock);
    while (powered && !interrupt_pending)
        pthread_cond_wait(&changed, &lock);
    const bool raised = interrupt_pending;
    *interrupt = interrupt_registers;
    interrupt_pending = false;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return raised;
}
