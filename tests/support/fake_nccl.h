/* Calls a profiler plug-in in the order of NCCL's src/enqueue.cc, src/plugin/profiler.cc and
 * src/transport/profiler.cc, which cannot run without a GPU. */
#ifndef UTRACE_TESTS_SUPPORT_FAKE_NCCL_H
#define UTRACE_TESTS_SUPPORT_FAKE_NCCL_H

#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "runtime/adapters/nccl/profiler_interface.h"

struct fake_communicator {
    const struct nccl_profiler *plugin;
    int version;
    int rank;
    int mask;
    void *context;
};

static inline void must_succeed(enum nccl_result result)
{
    if (result != NCCL_SUCCEEDED)
        abort();
}

static inline struct fake_communicator fake_init(int version, uint64_t id, const char *name, int size,
                                                 int rank)
{
    void *library = dlopen(getenv("NCCL_PROFILER_PLUGIN"), RTLD_NOW | RTLD_LOCAL);
    assert(library);
    struct fake_communicator made = {dlsym(library, version == 4 ? "ncclProfiler_v4" : "ncclProfiler_v5"),
                                     version, rank, 0, NULL};
    must_succeed(version == 4
                     ? made.plugin->init.v4(&made.context, &made.mask, name, id, 1, size, rank, NULL)
                     : made.plugin->init.v5(&made.context, id, &made.mask, name, 1, size, rank, NULL));
    return made;
}

static inline void *fake_start(const struct fake_communicator *communicator, enum nccl_event_type type,
                               void *parent, struct nccl_event *event)
{
    void *handle = NULL;
    if (communicator->version == 4 && type > UINT8_MAX)
        return NULL;
    /* What follows the narrow type of version 4 is padding. */
    event->type.v5 = communicator->version == 4 ? type | ~UINT64_C(0xff) : type;
    event->parent = parent;
    event->rank = communicator->rank;
    must_succeed(communicator->plugin->start_event(communicator->context, &handle, event));
    return handle;
}

static inline void fake_stop(const struct fake_communicator *communicator, void *handle)
{
    if (handle)
        must_succeed(communicator->plugin->stop_event(handle));
}

/* The events of the launching thread, up to the start of the operation's own. The caller stops that one. */
static inline void *fake_enqueue(const struct fake_communicator *communicator, enum nccl_event_type type,
                                 struct nccl_event *event, bool is_in_graph)
{
    struct nccl_event parent = {0};
    void *group_call = fake_start(communicator, NCCL_EVENT_GROUP_CALL, NULL, &parent);
    const bool is_message = type == NCCL_EVENT_MESSAGE;
    *(is_message ? &parent.message_call.is_in_graph : &parent.collective_call.is_in_graph) = is_in_graph;
    void *call = fake_start(communicator, is_message ? NCCL_EVENT_MESSAGE_CALL : NCCL_EVENT_COLLECTIVE_CALL,
                            group_call, &parent);
    fake_stop(communicator, call);
    void *group = fake_start(communicator, NCCL_EVENT_GROUP, NULL, &parent);
    void *operation = fake_start(communicator, type, communicator->version == 4 ? group : call, event);
    fake_stop(communicator, group);
    fake_stop(communicator, group_call);
    return operation;
}

/* The events of the proxy thread. */
static inline void *fake_start_channel(const struct fake_communicator *communicator, void *operation)
{
    struct nccl_event event = {0};
    return communicator->mask & NCCL_EVENT_KERNEL_CHANNEL
               ? fake_start(communicator, NCCL_EVENT_KERNEL_CHANNEL, operation, &event)
               : NULL;
}

static inline void fake_stop_channel(const struct fake_communicator *communicator, void *channel)
{
    enum {
        KERNEL_CHANNEL_STOP = 22
    };
    if (channel)
        must_succeed(communicator->plugin->record_event_state(channel, KERNEL_CHANNEL_STOP, &(uint64_t){0}));
    fake_stop(communicator, channel);
}

#endif
