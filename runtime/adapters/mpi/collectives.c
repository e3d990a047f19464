/* Each collective, blocking and not, with the arguments that all its members must agree on. */
#include "recorder.h"

struct operation issue_collective(MPI_Comm comm, struct rec_collective collective)
{
    struct operation operation = {.communicator = communicator_of(comm), .collective = collective};
    if (operation.communicator) {
        operation.collective.comm = operation.communicator->id;
        operation.collective.seq = operation.communicator->collectives++;
    }
    record(&operation, REC_PHASE_ISSUED);
    return operation;
}

static uint8_t reduction_of(MPI_Op op)
{
    const MPI_Op known[] = {MPI_OP_NULL, MPI_MAX, MPI_MIN,  MPI_SUM,  MPI_PROD,   MPI_LAND,  MPI_BAND,
                            MPI_LOR,     MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
    uint8_t reduction = 0;
    while (reduction < REC_REDUCTION_USER && known[reduction] != op)
        reduction++;
    return reduction;
}

/* The root's own buffer may be MPI_IN_PLACE, and only the root need describe the one for all ranks. */
static bool is_root(MPI_Comm comm, int root)
{
    const struct communicator *communicator = communicator_of(comm);
    return communicator && communicator->rank == root;
}

#define UNWRAP(...) __VA_ARGS__

/* `size` is evaluated only on a recorded communicator: on others, its arguments may not be valid. */
#define ISSUE(kind, is_nonblocking, root_rank, op, size)                                                     \
    issue_collective(comm, (struct rec_collective){.call = REC_CALL_##kind,                                  \
                                                   .nonblocking = (is_nonblocking),                          \
                                                   .reduction = reduction_of(op),                            \
                                                   .root = (root_rank),                                      \
                                                   .bytes = communicator_of(comm) ? (size) : 0})

#define COLLECTIVE(name, nonblocking_name, kind, root_rank, op, size, parameters, arguments)                 \
    int MPI_##name parameters                                                                                \
    {                                                                                                        \
        struct operation operation = ISSUE(kind, false, root_rank, op, size);                                \
        record(&operation, REC_PHASE_STARTED);                                                               \
        const int result = PMPI_##name arguments;                                                            \
        record(&operation, REC_PHASE_FINISHED);                                                              \
        return result;                                                                                       \
    }                                                                                                        \
    int MPI_##nonblocking_name(UNWRAP parameters, MPI_Request *request)                                      \
    {                                                                                                        \
        struct operation operation = ISSUE(kind, true, root_rank, op, size);                                 \
        return follow_request(&operation, PMPI_##nonblocking_name(UNWRAP arguments, request), request);      \
    }

/* clang-format off */
#define SEND const void *from, int send_count, MPI_Datatype send_type
#define SEND_V const void *from, const int send_counts[], const int send_places[], MPI_Datatype send_type
#define RECEIVE void *to, int count, MPI_Datatype type
#define RECEIVE_V void *to, const int counts[], const int places[], MPI_Datatype type
#define REDUCTION const void *from, void *to, int count, MPI_Datatype type, MPI_Op op

COLLECTIVE(Barrier, Ibarrier, BARRIER, -1, MPI_OP_NULL, 0, (MPI_Comm comm), (comm))
COLLECTIVE(Bcast, Ibcast, BCAST, root, MPI_OP_NULL, bytes_of(count, type),
           (RECEIVE, int root, MPI_Comm comm), (to, count, type, root, comm))
COLLECTIVE(Reduce, Ireduce, REDUCE, root, op, bytes_of(count, type),
           (REDUCTION, int root, MPI_Comm comm), (from, to, count, type, op, root, comm))
COLLECTIVE(Allreduce, Iallreduce, ALLREDUCE, -1, op, bytes_of(count, type),
           (REDUCTION, MPI_Comm comm), (from, to, count, type, op, comm))
COLLECTIVE(Scan, Iscan, SCAN, -1, op, bytes_of(count, type),
           (REDUCTION, MPI_Comm comm), (from, to, count, type, op, comm))
COLLECTIVE(Exscan, Iexscan, EXSCAN, -1, op, bytes_of(count, type),
           (REDUCTION, MPI_Comm comm), (from, to, count, type, op, comm))
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER_BLOCK, -1, op, bytes_of(count, type),
           (REDUCTION, MPI_Comm comm), (from, to, count, type, op, comm))
COLLECTIVE(Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER, -1, op, 0,
           (const void *from, void *to, const int counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm),
           (from, to, counts, type, op, comm))
COLLECTIVE(Gather, Igather, GATHER, root, MPI_OP_NULL,
           is_root(comm, root) ? bytes_of(count, type) : bytes_of(send_count, send_type),
           (SEND, RECEIVE, int root, MPI_Comm comm), (from, send_count, send_type, to, count, type, root, comm))
COLLECTIVE(Scatter, Iscatter, SCATTER, root, MPI_OP_NULL,
           is_root(comm, root) ? bytes_of(send_count, send_type) : bytes_of(count, type),
           (SEND, RECEIVE, int root, MPI_Comm comm), (from, send_count, send_type, to, count, type, root, comm))
COLLECTIVE(Gatherv, Igatherv, GATHERV, root, MPI_OP_NULL, 0,
           (SEND, RECEIVE_V, int root, MPI_Comm comm),
           (from, send_count, send_type, to, counts, places, type, root, comm))
COLLECTIVE(Scatterv, Iscatterv, SCATTERV, root, MPI_OP_NULL, 0,
           (SEND_V, RECEIVE, int root, MPI_Comm comm),
           (from, send_counts, send_places, send_type, to, count, type, root, comm))
COLLECTIVE(Allgather, Iallgather, ALLGATHER, -1, MPI_OP_NULL, bytes_of(count, type),
           (SEND, RECEIVE, MPI_Comm comm), (from, send_count, send_type, to, count, type, comm))
COLLECTIVE(Allgatherv, Iallgatherv, ALLGATHERV, -1, MPI_OP_NULL, 0,
           (SEND, RECEIVE_V, MPI_Comm comm), (from, send_count, send_type, to, counts, places, type, comm))
COLLECTIVE(Alltoall, Ialltoall, ALLTOALL, -1, MPI_OP_NULL, bytes_of(count, type),
           (SEND, RECEIVE, MPI_Comm comm), (from, send_count, send_type, to, count, type, comm))
COLLECTIVE(Alltoallv, Ialltoallv, ALLTOALLV, -1, MPI_OP_NULL, 0,
           (SEND_V, RECEIVE_V, MPI_Comm comm),
           (from, send_counts, send_places, send_type, to, counts, places, type, comm))
COLLECTIVE(Alltoallw, Ialltoallw, ALLTOALLW, -1, MPI_OP_NULL, 0,
           (const void *from, const int send_counts[], const int send_places[], const MPI_Datatype send_types[],
            void *to, const int counts[], const int places[], const MPI_Datatype types[], MPI_Comm comm),
           (from, send_counts, send_places, send_types, to, counts, places, types, comm))
/* clang-format on */
