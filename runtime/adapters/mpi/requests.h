/* The operations behind MPI's requests. All these need the lock. */
#ifndef UTRACE_ADAPTERS_MPI_REQUESTS_H
#define UTRACE_ADAPTERS_MPI_REQUESTS_H

#include "runtime/adapters/mpi/recorder.h"

struct request {
    struct operation operations[2]; /* MPI_Isendrecv has two. */
    size_t count;
    uint64_t key;
    uint64_t marked_at; /* When `waiting_any` was last recorded, by recorder.progress; or 0. */
    struct poll poll;
    MPI_Comm made;
    bool is_persistent;
    bool is_active;
    bool needs_status;
    bool may_be_cancelled;
    bool is_claimed; /* A call has it in hand, and MPI may free its handle at any moment. */
    struct request *next_free;
};

void request_record(const struct call *call, struct request *request, uint8_t phase);

/* Records its end, if it is active. `status` may be null. */
void request_end(const struct call *call, struct request *request, uint8_t phase, const MPI_Status *status);
void request_forget(struct request *request);

/* Of a claimed request that MPI has completed. It drops the lock where it must ask MPI something. */
void request_complete(const struct call *call, struct request *request, int error, const MPI_Status *status);

#endif
