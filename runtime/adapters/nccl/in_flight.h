/*
 * The operations that NCCL has issued and whose kernels have yet to end. NCCL never says that it is done with
 * a handle, and some operations get no kernel events at all. So a handle is a serial number, which finds its
 * operation in a table of fixed size, or finds nothing once a newer one has taken its place.
 */
#ifndef UTRACE_RUNTIME_ADAPTERS_NCCL_IN_FLIGHT_H
#define UTRACE_RUNTIME_ADAPTERS_NCCL_IN_FLIGHT_H

#include "nccl_records.h"

struct operation {
    union {
        struct rec_nccl_collective collective;
        struct rec_nccl_message message;
    };
    bool is_message;
};

/* Its serial number; 0 if there is no room. */
uint64_t in_flight_add(const struct operation *operation, uint8_t channels);

enum channel_start {
    CHANNEL_OF_NOTHING,
    CHANNEL_FIRST,
    CHANNEL_FURTHER,
};

/* Copies the operation if this is its first channel. */
enum channel_start in_flight_start_channel(uint64_t serial, struct operation *operation);

/* Only for a channel that has started. True, with a copy of the operation, if that was its last. */
bool in_flight_stop_channel(uint64_t serial, struct operation *operation);

#endif
