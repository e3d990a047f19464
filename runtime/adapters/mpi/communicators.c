/* Start-up, and communicators: each is declared to utrace as a group, under an id that costs no message. */
#include <stdlib.h>

#include "recorder.h"

enum {
    RECORDS_PER_THREAD = 4096
};

static TraHandle object = TRACE_INVALID_HANDLE;
static int attribute = MPI_KEYVAL_INVALID;

void record(struct operation *operation, uint8_t phase)
{
    if (operation->communicator && operation->is_message) {
        operation->message.phase = phase;
        rec_submit_message(object, &operation->message);
    } else if (operation->communicator) {
        operation->collective.phase = phase;
        rec_submit_collective(object, &operation->collective);
    }
}

struct communicator *communicator_of(MPI_Comm comm)
{
    void *communicator = NULL;
    int found = 0;
    if (attribute != MPI_KEYVAL_INVALID && comm != MPI_COMM_NULL)
        PMPI_Comm_get_attr(comm, attribute, &communicator, &found);
    return found ? communicator : NULL;
}

void communicator_release(struct communicator *communicator)
{
    if (atomic_fetch_sub(&communicator->users, 1) == 1)
        free(communicator);
}

static int delete_attribute(MPI_Comm comm, int key, void *communicator, void *extra)
{
    (void)comm, (void)key, (void)extra;
    communicator_release(communicator);
    return MPI_SUCCESS;
}

static void find_world_ranks(MPI_Comm comm, int size, int *ranks, int *world_ranks)
{
    MPI_Group group, world;
    PMPI_Comm_group(comm, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < size; i++)
        ranks[i] = i;
    PMPI_Group_translate_ranks(group, size, ranks, world, world_ranks);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
}

/* 48 bits, which any JSON reader holds exactly. */
static uint64_t derive_id(const struct rec_collective *making, int first_member)
{
    const uint64_t parts[] = {making->comm, making->seq, (uint64_t)first_member};
    uint64_t id = 1;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        id = (id + parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
        id ^= id >> 32;
    }
    return id >> 16;
}

/* `making` is the collective on its parent that made it; null for MPI_COMM_WORLD, whose id is 0. */
static void adopt(MPI_Comm comm, const struct rec_collective *making, const char *name)
{
    int size;
    PMPI_Comm_size(comm, &size);
    struct communicator *communicator = calloc(1, sizeof *communicator + (size_t)size * sizeof(struct peer));
    int *ranks = calloc(2 * (size_t)size, sizeof *ranks);
    if (communicator && ranks) {
        int *world_ranks = ranks + size;
        find_world_ranks(comm, size, ranks, world_ranks);
        communicator->users = 1;
        communicator->id = making ? derive_id(making, world_ranks[0]) : 0;
        communicator->size = size;
        PMPI_Comm_rank(comm, &communicator->rank);
        for (int i = 0; i < size; i++)
            communicator->peers[i].world_rank = (uint32_t)world_ranks[i];
        UtraceDeclareGroup(communicator->id, name, (const uint32_t *)world_ranks, (uint32_t)size);
        PMPI_Comm_set_attr(comm, attribute, communicator);
    } else {
        free(communicator);
    }
    free(ranks);
}

/* The rank, the world size and the job come from the launcher's variables. */
static int start(int result)
{
    if (result == MPI_SUCCESS)
        object = rec_create_object(TRACER_TYPE_SCHEDULE, "mpi", &(TraceAttr){.msgNum = RECORDS_PER_THREAD});
    if (object >= 0) {
        PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_attribute, &attribute, NULL);
        adopt(MPI_COMM_WORLD, NULL, "world");
    }
    return result;
}

int MPI_Init(int *argc, char ***argv)
{
    return start(PMPI_Init(argc, argv));
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return start(PMPI_Init_thread(argc, argv, required, provided));
}

/* A rank that has skipped a collective often ends up here. */
int MPI_Finalize(void)
{
    struct operation operation =
        issue_collective(MPI_COMM_WORLD, (struct rec_collective){.call = REC_CALL_FINALIZE, .root = -1});
    record(&operation, REC_PHASE_STARTED);
    attribute = MPI_KEYVAL_INVALID;
    const int result = PMPI_Finalize();
    record(&operation, REC_PHASE_FINISHED);
    return result;
}

#define MAKES_COMMUNICATOR(name, parameters, arguments)                                                      \
    int MPI_##name parameters                                                                                \
    {                                                                                                        \
        struct operation operation =                                                                         \
            issue_collective(comm, (struct rec_collective){.call = REC_CALL_NEW_COMMUNICATOR, .root = -1});  \
        record(&operation, REC_PHASE_STARTED);                                                               \
        const int result = PMPI_##name arguments;                                                            \
        record(&operation, REC_PHASE_FINISHED);                                                              \
        if (result == MPI_SUCCESS && operation.communicator && *made != MPI_COMM_NULL)                       \
            adopt(*made, &operation.collective, #name);                                                      \
        return result;                                                                                       \
    }

/* clang-format off */
MAKES_COMMUNICATOR(Comm_dup, (MPI_Comm comm, MPI_Comm *made), (comm, made))
MAKES_COMMUNICATOR(Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made), (comm, info, made))
MAKES_COMMUNICATOR(Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *made), (comm, group, made))
MAKES_COMMUNICATOR(Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm *made), (comm, colour, key, made))
MAKES_COMMUNICATOR(Comm_split_type, (MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *made),
                   (comm, kind, key, info, made))
MAKES_COMMUNICATOR(Cart_create,
                   (MPI_Comm comm, int count, const int dims[], const int periods[], int reorder, MPI_Comm *made),
                   (comm, count, dims, periods, reorder, made))
MAKES_COMMUNICATOR(Cart_sub, (MPI_Comm comm, const int kept_dims[], MPI_Comm *made), (comm, kept_dims, made))
/* clang-format on */
