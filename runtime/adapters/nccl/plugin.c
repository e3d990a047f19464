/*
 * libnccl-profiler-utrace.so, which NCCL loads when NCCL_PROFILER_PLUGIN is `utrace` or its path. An
 * operation is issued when its event starts, started at its first kernel channel event, and finished when its
 * last one stops. No function here fails or waits: without memory, a communicator goes unrecorded.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/adapters/nccl/in_flight.h"
#include "runtime/adapters/nccl/profiler_interface.h"
#include "schema/operation_format.h"

enum {
    RECORDS_KEPT = 8192,
    MESSAGE_PART_ALIGNMENT = 4096, /* Of the part of a message that NCCL gives to one channel. */
};

/* The structs of nccl_records.yaml, in its order. */
enum buffer_type {
    COLLECTIVE_TYPE,
    MESSAGE_TYPE,
};

/* A handle is an operation's serial number, then these bits. */
enum handle_kind {
    HANDLE_OPERATION = 1,
    HANDLE_CHANNEL = 2,
    HANDLE_GRAPH_CALL = 3,
    HANDLE_KIND_BITS = 2,
};

struct communicator {
    uint64_t id;
    int rank;
    int size;
    uint64_t collectives;
    uint64_t messages[][2]; /* So far, by peer and direction. */
};

static TraHandle object;
static bool has_kernel_events;

static void *make_handle(uint64_t serial, enum handle_kind kind)
{
    return (void *)(serial << HANDLE_KIND_BITS | kind);
}

/* 0 if the handle is of another kind. */
static uint64_t serial_of(const void *handle, enum handle_kind kind)
{
    const uint64_t serial = (uintptr_t)handle >> HANDLE_KIND_BITS;
    return make_handle(serial, kind) == handle ? serial : 0;
}

/* Records have no call site: ours and NCCL's would tell the user nothing. */
static void record(struct operation *operation, enum ut_phase phase)
{
    if (operation->is_message) {
        operation->message.phase = (uint8_t)phase;
        UtraceSubmitFrom(object, MESSAGE_TYPE, &operation->message, sizeof operation->message, NULL);
    } else {
        operation->collective.phase = (uint8_t)phase;
        UtraceSubmitFrom(object, COLLECTIVE_TYPE, &operation->collective, sizeof operation->collective, NULL);
    }
}

static void *issue(struct operation *operation, uint8_t channels)
{
    const uint64_t serial = has_kernel_events ? in_flight_add(operation, channels) : 0;
    record(operation, serial != 0 ? UT_PHASE_ISSUED : UT_PHASE_QUEUED);
    return serial != 0 ? make_handle(serial, HANDLE_OPERATION) : NULL;
}

static void copy_name(char *to, size_t size, const char *name)
{
    if (name)
        memcpy(to, name, strnlen(name, size));
}

/* NCCL's own numbers count each function apart, so they do not give the order. */
static void *issue_collective(struct communicator *communicator, const struct nccl_collective *collective)
{
    struct operation operation = {
        .collective = {
            .comm = communicator->id,
            .seq = __atomic_fetch_add(&communicator->collectives, 1, __ATOMIC_RELAXED),
            .rank = communicator->rank,
            .root = collective->root,
            .count = collective->count,
        }};
    copy_name(operation.collective.call, sizeof operation.collective.call, collective->function);
    copy_name(operation.collective.type, sizeof operation.collective.type, collective->data_type);
    return issue(&operation, collective->channels);
}

/* The first number in a name such as ncclFloat8e4m3 is its bits. NCCL calls ncclUint8 "Unknown". */
static uint64_t element_size(const char *data_type)
{
    const char *bits = data_type ? strpbrk(data_type, "123456789") : NULL;
    return bits ? strtoul(bits, NULL, 10) / 8 : 1;
}

/* A channel whose part of the message is empty gives no event. */
static uint8_t channels_in_use(uint64_t bytes, uint8_t channels)
{
    if (channels <= 1 || bytes == 0)
        return channels;
    const uint64_t pages = (bytes - 1) / MESSAGE_PART_ALIGNMENT + 1, pages_each = (pages - 1) / channels + 1;
    return (uint8_t)((pages - 1) / pages_each + 1);
}

/* A message to oneself is a copy, which waits for nobody and gives no kernel event. */
static void *issue_message(struct communicator *communicator, const struct nccl_message *message)
{
    if (message->peer < 0 || message->peer >= communicator->size || message->peer == communicator->rank)
        return NULL;
    const uint8_t direction = message->function && strcmp(message->function, "Recv") == 0;
    struct operation operation = {
        .is_message = true,
        .message = {
            .comm = communicator->id,
            .seq = __atomic_fetch_add(&communicator->messages[message->peer][direction], 1, __ATOMIC_RELAXED),
            .rank = communicator->rank,
            .direction = direction,
            .peer = message->peer,
            .bytes = message->count * element_size(message->data_type),
        }};
    return issue(&operation, channels_in_use(operation.message.bytes, message->channels));
}

static void *start_channel(uint64_t serial)
{
    struct operation operation;
    const enum channel_start start = in_flight_start_channel(serial, &operation);
    if (start == CHANNEL_FIRST)
        record(&operation, UT_PHASE_STARTED);
    return start != CHANNEL_OF_NOTHING ? make_handle(serial, HANDLE_CHANNEL) : NULL;
}

/*
 * Without kernel events, NCCL tells of a graph's replays only on ranks that use the network. Counting those
 * would make the ranks' numbers drift apart, so the operations of a call that a graph captured are left out.
 */
static void *start_event(struct communicator *communicator, uint64_t type, const struct nccl_event *event)
{
    void *const graph_call = make_handle(0, HANDLE_GRAPH_CALL);
    if (!communicator || event->parent == graph_call)
        return NULL;
    switch (type) {
    case NCCL_EVENT_COLLECTIVE:
        return issue_collective(communicator, &event->collective);
    case NCCL_EVENT_MESSAGE:
        return issue_message(communicator, &event->message);
    case NCCL_EVENT_KERNEL_CHANNEL:
        return start_channel(serial_of(event->parent, HANDLE_OPERATION));
    case NCCL_EVENT_COLLECTIVE_CALL:
        return !has_kernel_events && event->collective_call.is_in_graph ? graph_call : NULL;
    case NCCL_EVENT_MESSAGE_CALL:
        return !has_kernel_events && event->message_call.is_in_graph ? graph_call : NULL;
    default:
        return NULL;
    }
}

static enum nccl_result start_event_v4(void *context, void **handle, struct nccl_event *event)
{
    *handle = start_event(context, event->type.v4, event);
    return NCCL_SUCCEEDED;
}

static enum nccl_result start_event_v5(void *context, void **handle, struct nccl_event *event)
{
    *handle = start_event(context, event->type.v5, event);
    return NCCL_SUCCEEDED;
}

/* For an operation this means only that it is enqueued. */
static enum nccl_result stop_event(void *handle)
{
    const uint64_t serial = serial_of(handle, HANDLE_CHANNEL);
    struct operation operation;
    if (serial != 0 && in_flight_stop_channel(serial, &operation))
        record(&operation, UT_PHASE_FINISHED);
    return NCCL_SUCCEEDED;
}

static enum nccl_result record_event_state(void *handle, int state, void *arguments)
{
    (void)handle;
    (void)state;
    (void)arguments;
    return NCCL_SUCCEEDED;
}

static void start_recording(void)
{
    const char *setting = getenv("UTRACE_NCCL_KERNELS");
    has_kernel_events = !setting || strcmp(setting, "0") != 0;
    object = rec_create_object(TRACER_TYPE_SCHEDULE, "nccl", &(TraceAttr){.msgNum = RECORDS_KEPT});
}

static enum nccl_result init_v5(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                                int rank, void *log)
{
    (void)nodes;
    (void)log;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_recording);
    /* NCCL has one mask for the process, which its other threads are reading. */
    __atomic_store_n(mask,
                     object <= 0 ? 0
                                 : NCCL_EVENT_COLLECTIVE | NCCL_EVENT_MESSAGE |
                                       (has_kernel_events ? NCCL_EVENT_KERNEL_CHANNEL : 0),
                     __ATOMIC_RELAXED);

    struct communicator *communicator =
        object > 0 && rank >= 0 && rank < size
            ? calloc(1, sizeof *communicator + (size_t)size * sizeof *communicator->messages)
            : NULL;
    if (communicator) {
        *communicator = (struct communicator){.id = id, .rank = rank, .size = size};
        char short_name[sizeof((struct ut_group){0}.name)];
        snprintf(short_name, sizeof short_name, "%s", name ? name : "");
        UtraceJoinGroup(id, short_name, (uint32_t)rank, (uint32_t)size);
    }
    *context = communicator;
    return NCCL_SUCCEEDED;
}

static enum nccl_result init_v4(void **context, int *mask, const char *name, uint64_t id, int nodes, int size,
                                int rank, void *log)
{
    return init_v5(context, id, mask, name, nodes, size, rank, log);
}

static enum nccl_result finalize(void *context)
{
    free(context);
    return NCCL_SUCCEEDED;
}

TRACE_EXPORT const struct nccl_profiler ncclProfiler_v4 = {"utrace",   {.v4 = init_v4},    start_event_v4,
                                                           stop_event, record_event_state, finalize};
TRACE_EXPORT const struct nccl_profiler ncclProfiler_v5 = {"utrace",   {.v5 = init_v5},    start_event_v5,
                                                           stop_event, record_event_state, finalize};
