/*
 * The part of NCCL's profiler interface, versions 4 and 5, that the plug-in uses. NCCL does not install its
 * headers for it. `make check-nccl-headers` compares these declarations with NCCL's source.
 */
#ifndef UTRACE_RUNTIME_ADAPTERS_NCCL_PROFILER_INTERFACE_H
#define UTRACE_RUNTIME_ADAPTERS_NCCL_PROFILER_INTERFACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum nccl_result {
    NCCL_SUCCEEDED = 0,
};

/* An event's type, and its bit in the mask of wanted events. */
enum nccl_event_type {
    NCCL_EVENT_GROUP = 1 << 0,
    NCCL_EVENT_COLLECTIVE = 1 << 1,
    NCCL_EVENT_MESSAGE = 1 << 2,
    NCCL_EVENT_KERNEL_CHANNEL = 1 << 6,
    /* From version 5: the program's calls, which are the parents of the events above. */
    NCCL_EVENT_GROUP_CALL = 1 << 8,
    NCCL_EVENT_COLLECTIVE_CALL = 1 << 9,
    NCCL_EVENT_MESSAGE_CALL = 1 << 10,
};

struct nccl_collective {
    uint64_t number_in_function;
    const char *function;
    const void *send_buffer;
    void *receive_buffer;
    size_t count;
    int root;
    const char *data_type;
    uint8_t channels;
};

struct nccl_message {
    const char *function;
    void *buffer;
    const char *data_type;
    size_t count;
    int peer;
    uint8_t channels;
};

struct nccl_collective_call {
    const char *function;
    size_t count;
    const char *data_type;
    int root;
    void *stream;
    bool is_in_graph;
};

struct nccl_message_call {
    const char *function;
    size_t count;
    const char *data_type;
    void *stream;
    bool is_in_graph;
};

/* Both versions have these members at the same places. They differ in the width of the type. */
struct nccl_event {
    union {
        uint8_t v4;
        uint64_t v5;
    } type;
    void *parent;
    int rank;
    union {
        struct nccl_collective collective;
        struct nccl_message message;
        struct nccl_collective_call collective_call;
        struct nccl_message_call message_call;
    };
};

struct nccl_profiler {
    const char *name;
    union {
        enum nccl_result (*v4)(void **context, int *mask, const char *name, uint64_t id, int nodes, int size,
                               int rank, void *log);
        enum nccl_result (*v5)(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                               int rank, void *log);
    } init;
    enum nccl_result (*start_event)(void *context, void **handle, struct nccl_event *event);
    enum nccl_result (*stop_event)(void *handle);
    enum nccl_result (*record_event_state)(void *handle, int state, void *arguments);
    enum nccl_result (*finalize)(void *context);
};

#endif
