/* Each collective, blocking, non-blocking and persistent, with what all its members must agree on. */
#include "runtime/adapters/mpi/recorder.h"

enum form {
    FORM_BLOCKING,
    FORM_NONBLOCKING,
    FORM_PERSISTENT,
};

/* What a rank sends to each peer, or receives from each. Zeroed, it is nothing. */
struct shares {
    const void *counts; /* By peer, or null: then `count` is for `only_peer`. */
    size_t count_size;
    MPI_Count count;
    int only_peer;
    const MPI_Datatype *types; /* By peer, or null. */
    MPI_Datatype type;
};

struct exchange {
    struct shares sent;
    struct shares received;
};

void begin_collective(const struct call *call, struct operation *operation)
{
    lock();
    if (operation->group) {
        operation->collective.comm = operation->group->id;
        operation->collective.seq = operation->group->collectives++;
    }
    record(call, operation, operation->group ? REC_PHASE_ISSUED : REC_PHASE_ENTERED);
    unlock();
}

int end_collective(const struct call *call, struct operation *operation, int result)
{
    lock();
    record(call, operation,
           !operation->group       ? REC_PHASE_LEFT
           : result == MPI_SUCCESS ? REC_PHASE_FINISHED
                                   : REC_PHASE_FAILED);
    unlock();
    return result;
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

static MPI_Count count_for(const struct shares *shares, int peer)
{
    if (!shares->counts)
        return peer == shares->only_peer ? shares->count : 0;
    return shares->count_size == sizeof(int) ? ((const int *)shares->counts)[peer]
                                             : ((const MPI_Count *)shares->counts)[peer];
}

static uint64_t total_bytes(const struct group *group, struct shares shares)
{
    MPI_Count total = 0;
    for (int peer = 0; peer < group->peer_count; peer++)
        total += count_for(&shares, peer);
    return bytes_of(total, shares.type);
}

/* `unit` is the size of the one type, once it is known. A type that nothing is sent of may be invalid. */
static uint64_t bytes_for(const struct shares *shares, int peer, uint64_t *unit)
{
    const MPI_Count count = count_for(shares, peer);
    if (shares->types)
        return bytes_of(count, shares->types[peer]);
    if (count > 0 && *unit == 0)
        *unit = bytes_of(1, shares->type);
    return (uint64_t)count * *unit;
}

/* Of the group's next collective. Its own share is left out, since a root may leave that in place. */
static void record_sizes(const struct call *call, const struct group *group, const struct exchange *exchange)
{
    struct rec_sizes sizes = {.comm = group->id, .seq = group->collectives};
    const size_t room = sizeof sizes.peer / sizeof *sizes.peer;
    const bool has_all = exchange->sent.counts || exchange->received.counts;
    const int first = has_all ? 0 : exchange->sent.only_peer + exchange->received.only_peer;
    const int end = has_all ? group->peer_count : first + 1;
    uint64_t units[2] = {0};
    for (int peer = first; peer >= 0 && peer < end && peer < group->peer_count;) {
        for (size_t i = 0; i < room; i++, peer++) {
            const bool is_used = peer < end && peer != group->rank;
            sizes.peer[i] = is_used ? group->members[peer] : -1;
            sizes.sent[i] = is_used ? bytes_for(&exchange->sent, peer, &units[0]) : 0;
            sizes.received[i] = is_used ? bytes_for(&exchange->received, peer, &units[1]) : 0;
        }
        UtraceSubmitFrom(recorder.sizes_object, TYPE_SIZES, &sizes, sizeof sizes, call->site);
    }
}

#if MPI_VERSION >= 4
/* Ranks may start persistent collectives in any order, so each has a numbering of its own. */
static int follow_persistent(const struct call *call, struct operation *making, int result,
                             const MPI_Request *request)
{
    struct operation operation = *making;
    if (end_collective(call, making, result) != MPI_SUCCESS)
        return result;
    operation.group = group_like(making, "persistent collective");
    follow_request(call, result, request, START_LATER, &operation, 1, MPI_COMM_NULL);
    lock();
    group_release(operation.group);
    unlock();
    return result;
}
#endif

/*
 * `agreed` and `sizes` are evaluated only on a known intra-communicator. On an inter-communicator the two
 * sides rightly pass different roots and sizes.
 */
#define DESCRIBE(kind, form, agreed, sizes)                                                                  \
    struct group *group = group_of(&recorder.communicators, KEY_OF(comm));                                   \
    struct operation operation = plain_collective(group, REC_CALL_##kind);                                   \
    operation.collective.nonblocking = form;                                                                 \
    if (group && !group->is_inter) {                                                                         \
        agreed;                                                                                              \
        sizes;                                                                                               \
    }

#define AGREE(root_rank, op, size)                                                                           \
    (operation.collective.root = (root_rank), operation.collective.reduction = reduction_of(op),             \
     operation.collective.bytes = (size))
#define NOTHING (void)0
#define IS_ROOT (group->rank == root)
#define EACH(array, one_type)                                                                                \
    ((struct shares){.counts = (array), .count_size = sizeof *(array), .type = (one_type)})
#define EACH_TYPED(array, all_types)                                                                         \
    ((struct shares){.counts = (array), .count_size = sizeof *(array), .types = (all_types)})
#define ROOTS(number, one_type) ((struct shares){.count = (number), .only_peer = root, .type = (one_type)})
#define NONE ((struct shares){0})
#define SIZES(sent, received) record_sizes(call, group, &(struct exchange){sent, received})

#define TWO_FORMS(name, nonblocking_name, kind, agreed, sizes, parameters, arguments)                        \
    RECORDER(name, UNWRAP parameters)                                                                        \
    {                                                                                                        \
        DESCRIBE(kind, FORM_BLOCKING, agreed, sizes)                                                         \
        begin_collective(call, &operation);                                                                  \
        return end_collective(call, &operation, NEXT(name)(UNWRAP arguments));                               \
    }                                                                                                        \
    RECORDER(nonblocking_name, UNWRAP parameters, MPI_Request *request)                                      \
    {                                                                                                        \
        DESCRIBE(kind, FORM_NONBLOCKING, agreed, sizes)                                                      \
        return follow_request(call, NEXT(nonblocking_name)(UNWRAP arguments, request), request, START_NOW,   \
                              &operation, 1, MPI_COMM_NULL);                                                 \
    }

#if MPI_VERSION >= 4
#define PERSISTENT_FORM(name, kind, agreed, parameters, arguments)                                           \
    RECORDER(name, UNWRAP parameters, MPI_Info info, MPI_Request *request)                                   \
    {                                                                                                        \
        DESCRIBE(kind, FORM_PERSISTENT, agreed, NOTHING)                                                     \
        begin_collective(call, &operation);                                                                  \
        return follow_persistent(call, &operation, NEXT(name)(UNWRAP arguments, info, request), request);    \
    }
#else
#define PERSISTENT_FORM(...)
#endif

TWO_FORMS(Barrier, Ibarrier, BARRIER, NOTHING, NOTHING, (MPI_Comm comm), (comm))
PERSISTENT_FORM(Barrier_init, BARRIER, NOTHING, (MPI_Comm comm), (comm))

#define COUNT int
#define PLACE int
#define COLLECTIVE(name, nonblocking_name, kind, agreed, sizes, parameters, arguments)                       \
    TWO_FORMS(name, nonblocking_name, kind, agreed, sizes, parameters, arguments)                            \
    PERSISTENT_FORM(name##_init, kind, agreed, parameters, arguments)
#include "runtime/adapters/mpi/collectives.def"

#if MPI_VERSION >= 4
#undef COUNT
#undef PLACE
#undef COLLECTIVE
#define COUNT MPI_Count
#define PLACE MPI_Aint
#define COLLECTIVE(name, nonblocking_name, kind, agreed, sizes, parameters, arguments)                       \
    TWO_FORMS(name##_c, nonblocking_name##_c, kind, agreed, sizes, parameters, arguments)                    \
    PERSISTENT_FORM(name##_init_c, kind, agreed, parameters, arguments)
#include "runtime/adapters/mpi/collectives.def"
#endif
