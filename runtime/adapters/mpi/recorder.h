/*
 * libutrace-mpi.so records an unchanged MPI program for `utrace diagnose`. It defines MPI's functions, and
 * each calls its PMPI twin between two records.
 *
 *   mpirun -x LD_PRELOAD=libutrace-mpi.so ./program
 *   mpirun --pernode utrace dump --all -o FOLDER     # once it hangs
 *   utrace diagnose FOLDER
 *
 * To build a copy:
 *
 *   utrace schema gen mpi_records.yaml --prefix rec -o mpi_records.h
 *   mpicc -shared -fPIC *.c $(pkg-config --cflags --libs utrace) -o libutrace-mpi.so
 */
#ifndef RECORDER_H
#define RECORDER_H

#include <mpi.h>
#include <stdatomic.h>

#include "mpi_records.h"

struct peer {
    uint32_t world_rank;
    atomic_uint_least64_t messages[2]; /* So far, by direction. */
};

/* Kept with each communicator whose making was seen. */
struct communicator {
    atomic_int users; /* MPI, and each request in flight. */
    uint64_t id;      /* The same on all members. */
    uint64_t collectives;
    atomic_uint_least64_t wildcard_receives;
    int rank;
    int size;
    struct peer peers[];
};

/* A collective or a message. Nothing is recorded of one whose `communicator` is null. */
struct operation {
    struct communicator *communicator;
    bool is_message;
    union {
        struct rec_collective collective;
        struct rec_message message;
    };
};

/* communicators.c */
struct communicator *communicator_of(MPI_Comm comm);
void communicator_release(struct communicator *communicator);
void record(struct operation *operation, uint8_t phase);

/* collectives.c: fills in the communicator and the sequence number, and records the issue. */
struct operation issue_collective(MPI_Comm comm, struct rec_collective collective);

/* messages.c: records the end. `status` tells who sent to a receive from any rank, and may be null. */
void finish(struct operation *operation, const MPI_Status *status);

/* requests.c: passes `result` on, and keeps the operation until a wait or a test finishes the request. */
int follow_request(struct operation *operation, int result, const MPI_Request *request);

static inline uint64_t bytes_of(int count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return (uint64_t)count * (uint64_t)size;
}

#endif
