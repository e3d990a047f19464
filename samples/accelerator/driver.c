#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

#include "device.h"
#include "driver_trace.h"

enum {
    FENCES = 4096, /* That may be outstanding. */
    SCRATCH_BYTES = 4096,
    SCRATCH_PAGES = 8,
    FREED_REMEMBERED = 16,
};

static const uint64_t first_address = 0x7f0000000000;
static const char *const queue_names[DEVICE_QUEUES] = {"compute 0", "compute 1"};

/* The submitting thread's own. */
static uint64_t buffers_made;
static uint64_t scratch_made;
static uint64_t last_fence;
static uint32_t tails[DEVICE_QUEUES];
static uint64_t bytes_mapped;

/* Shared with the DMA and completion threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static const char *kernels[DEVICE_QUEUES][QUEUE_SLOTS];
static struct copy_record copies[FENCES];
static uint32_t copies_head;
static uint32_t copies_tail;
static uint64_t signalled[FENCES];
static bool faulted;
static bool closing;
static pthread_t dma_thread;
static pthread_t completion_thread;

static void signal_fence(uint64_t fence, bool is_fault)
{
    pthread_mutex_lock(&lock);
    signalled[fence % FENCES] = fence;
    faulted |= is_fault;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static bool next_copy(struct copy_record *copy)
{
    pthread_mutex_lock(&lock);
    while (!closing && copies_head == copies_tail)
        pthread_cond_wait(&changed, &lock);
    const bool found = copies_head != copies_tail;
    if (found)
        *copy = copies[copies_head++ % FENCES];
    pthread_mutex_unlock(&lock);
    return found;
}

static void *run_dma(void *unused)
{
    prctl(PR_SET_NAME, "dma");
    for (struct copy_record copy; next_copy(&copy);) {
        UTRACE_SLICE_BEGIN(device_category, "upload");
        UtraceSubmitByType(memory_trace, RECORD_COPY, &copy, sizeof copy);
        device_copy(copy.bytes);
        UTRACE_SLICE_END(device_category);
        signal_fence(copy.fence, false);
    }
    return unused;
}

static void report_fault(const struct interrupt *interrupt, uint64_t fence)
{
    driver_trace_fault(fence, interrupt->fault_address, interrupt->status,
                       interrupt->fault_on_write ? 'W' : 'R', "page not present");
    driver_trace_report(fault_event);
}

/* The device gives the times of a kernel afterwards. One that faulted has no end, so its slice stays open. */
static void *run_completions(void *unused)
{
    prctl(PR_SET_NAME, "completion");
    for (struct interrupt interrupt; device_wait_interrupt(&interrupt);) {
        const uint64_t fence = device_queues[interrupt.queue][interrupt.slot].fence;
        const char *track = queue_names[interrupt.queue];
        const bool is_done = interrupt.status & STATUS_DONE;
        UTRACE_SLICE_BEGIN(device_category, kernels[interrupt.queue][interrupt.slot],
                           UTRACE_ON_TRACK(track, 0), UTRACE_AT(interrupt.start_ns), UTRACE_FLOW_END(fence));
        if (is_done) {
            UTRACE_SLICE_END(device_category, UTRACE_ON_TRACK(track, 0), UTRACE_AT(interrupt.end_ns));
            const struct completion_record completion = {fence, interrupt.status};
            UtraceSubmitByType(queue_trace, RECORD_COMPLETION, &completion, sizeof completion);
            UtraceRelease(queue_trace, fence);
        } else {
            report_fault(&interrupt, fence);
        }
        signal_fence(fence, !is_done);
    }
    return unused;
}

bool driver_open(void)
{
    if (!driver_trace_open()) {
        fprintf(stderr, "accelerator: cannot record: %s\n", UtraceLastError());
        return false;
    }
    if (!device_power_on() || pthread_create(&dma_thread, NULL, run_dma, NULL) != 0 ||
        pthread_create(&completion_thread, NULL, run_completions, NULL) != 0) {
        fputs("accelerator: cannot start a thread\n", stderr);
        return false;
    }
    return true;
}

void driver_close(void)
{
    pthread_mutex_lock(&lock);
    closing = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    device_power_off();
    pthread_join(dma_thread, NULL);
    pthread_join(completion_thread, NULL);
    driver_trace_close();
}

static struct mapping_record describe(const struct buffer *buffer)
{
    struct mapping_record record = {.address = buffer->address, .bytes = buffer->bytes};
    for (size_t i = 0; i + 1 < sizeof record.label && buffer->label[i]; i++)
        record.label[i] = buffer->label[i];
    return record;
}

static void change_mapping(const struct buffer *buffer, bool present)
{
    device_set_mapping(buffer->address, present ? buffer->bytes : 0);
    bytes_mapped = present ? bytes_mapped + buffer->bytes : bytes_mapped - buffer->bytes;
    UTRACE_COUNTER(device_category, "mapped KiB", bytes_mapped / 1024);
}

/* The record is kept, so that no number of later ones erases it while the buffer lives. */
struct buffer driver_allocate(const char *label, uint32_t bytes)
{
    const uint64_t page = bytes > SCRATCH_BYTES ? buffers_made++ % (DEVICE_PAGES - SCRATCH_PAGES)
                                                : DEVICE_PAGES - 1 - scratch_made++ % SCRATCH_PAGES;
    const struct buffer buffer = {first_address + page * DEVICE_PAGE_BYTES, bytes, label};
    const struct mapping_record record = describe(&buffer);
    UtraceKeep(memory_trace, RECORD_MAP, buffer.address, &record, sizeof record);
    change_mapping(&buffer, true);
    return buffer;
}

/* A stale pointer may be used long after. So both records of the last few large buffers stay kept. */
void driver_free(const struct buffer *buffer)
{
    static uint64_t freed[FREED_REMEMBERED], freed_count;
    const struct mapping_record record = describe(buffer);
    if (buffer->bytes <= SCRATCH_BYTES) {
        UtraceSubmitByType(memory_trace, RECORD_UNMAP, &record, sizeof record);
        UtraceRelease(memory_trace, buffer->address);
    } else {
        UtraceKeep(memory_trace, RECORD_UNMAP, ~buffer->address, &record, sizeof record);
        uint64_t *oldest = &freed[freed_count++ % FREED_REMEMBERED];
        if (*oldest != 0) {
            UtraceRelease(memory_trace, *oldest);
            UtraceRelease(memory_trace, ~*oldest);
        }
        *oldest = buffer->address;
    }
    change_mapping(buffer, false);
}

uint64_t driver_upload(const struct buffer *buffer)
{
    pthread_mutex_lock(&lock);
    copies[copies_tail++ % FENCES] = (struct copy_record){++last_fence, buffer->address, buffer->bytes};
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return last_fence;
}

uint64_t driver_launch(uint32_t queue, const char *kernel, const struct buffer *input,
                       const struct buffer *output, uint16_t blocks)
{
    const uint64_t fence = ++last_fence;
    const uint32_t slot = tails[queue]++ % QUEUE_SLOTS;
    device_queues[queue][slot] = (struct descriptor){fence, input->address, output->address, blocks};
    kernels[queue][slot] = kernel;

    struct launch_record record = {fence,          (uint8_t)queue,  "",
                                   input->address, output->address, {blocks, 1, 1}};
    snprintf(record.kernel, sizeof record.kernel, "%s", kernel);
    UtraceKeep(queue_trace, RECORD_LAUNCH, fence, &record, sizeof record);
    UTRACE_INSTANT(api_category, "enqueue", UTRACE_FLOW(fence));
    return fence;
}

void driver_flush(uint32_t queue)
{
    const struct doorbell_record record = {(uint8_t)queue, tails[queue]};
    UtraceSubmitByType(queue_trace, RECORD_DOORBELL, &record, sizeof record);
    device_ring_doorbell(queue, tails[queue]);
}

bool driver_wait(uint64_t fence, long timeout_ms)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    const long ns = deadline.tv_nsec + timeout_ms * 1000000;
    deadline = (struct timespec){deadline.tv_sec + ns / 1000000000, ns % 1000000000};
    bool is_late = false;
    pthread_mutex_lock(&lock);
    while (!faulted && !is_late && signalled[fence % FENCES] < fence)
        is_late = pthread_cond_timedwait(&changed, &lock, &deadline) != 0;
    const bool is_healthy = !faulted && !is_late;
    pthread_mutex_unlock(&lock);
    if (is_late)
        driver_trace_report(timeout_event);
    return is_healthy;
}
