#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "device.h"
#include "driver_trace.h"

enum {
    FENCES = 64, /* That may be outstanding. */
    ALIGNMENT = 2 << 20,
};

static const char *const queue_names[DEVICE_QUEUES] = {"compute 0", "compute 1"};

/* The submitting thread's own. */
static uint64_t next_address = 0x7f0000000000;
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
    const struct fault_record fault = {fence, interrupt->fault_address, interrupt->status,
                                       interrupt->fault_on_write ? 'W' : 'R', "page not present"};
    UtraceSubmitByType(queue_trace, RECORD_FAULT, &fault, sizeof fault);
    if (UtraceEventReport(fault_event) != TRACE_SUCCESS)
        fprintf(stderr, "accelerator: no dump: %s\n", UtraceLastError());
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

static void change_mapping(const struct buffer *buffer, bool present)
{
    struct mapping_record record = {.address = buffer->address, .bytes = buffer->bytes};
    snprintf(record.label, sizeof record.label, "%s", buffer->label);
    UtraceSubmitByType(memory_trace, present ? RECORD_MAP : RECORD_UNMAP, &record, sizeof record);
    device_set_mapping(buffer->address, present);
    bytes_mapped = present ? bytes_mapped + buffer->bytes : bytes_mapped - buffer->bytes;
    UTRACE_COUNTER(device_category, "mapped KiB", bytes_mapped / 1024);
}

struct buffer driver_allocate(const char *label, uint32_t bytes)
{
    const struct buffer buffer = {next_address, bytes, label};
    next_address += ALIGNMENT;
    change_mapping(&buffer, true);
    return buffer;
}

void driver_free(const struct buffer *buffer)
{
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
    UtraceSubmitByType(queue_trace, RECORD_LAUNCH, &record, sizeof record);
    UTRACE_INSTANT(api_category, "enqueue", UTRACE_FLOW(fence));
    return fence;
}

void driver_flush(uint32_t queue)
{
    const struct doorbell_record record = {(uint8_t)queue, tails[queue]};
    UtraceSubmitByType(queue_trace, RECORD_DOORBELL, &record, sizeof record);
    device_ring_doorbell(queue, tails[queue]);
}

bool driver_wait(uint64_t fence)
{
    pthread_mutex_lock(&lock);
    while (!faulted && signalled[fence % FENCES] < fence)
        pthread_cond_wait(&changed, &lock);
    const bool is_healthy = !faulted;
    pthread_mutex_unlock(&lock);
    return is_healthy;
}
