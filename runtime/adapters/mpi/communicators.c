/* MPI's start and end, and every way to make a communicator. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/adapters/mpi/recorder.h"

enum {
    RECORDS_PER_THREAD = 4096,
    SIZE_RECORDS_PER_THREAD = 1024,
};

struct recorder recorder = {
    .object = TRACE_INVALID_HANDLE, .sizes_object = TRACE_INVALID_HANDLE, .lock = PTHREAD_MUTEX_INITIALIZER};

static void set_number(const char *key, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    UtraceSetIdentity(key, text);
}

/* The sizes have an object of their own, so that their slots do not set the size of all others. */
static void create_objects(void)
{
    TRACE_STRUCT_DEFINE_ENTRY(collective);
    TRACE_STRUCT_DEFINE_ENTRY(message);
    TRACE_STRUCT_DEFINE_ENTRY(sizes);
    rec_register_collective(&collective);
    rec_register_message(&message);
    rec_register_sizes(&sizes);
    const TraceAttr steps = {.msgNum = RECORDS_PER_THREAD,
                             .handle = {[TYPE_COLLECTIVE] = &collective, [TYPE_MESSAGE] = &message}};
    recorder.object = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "mpi", &steps);
    recorder.sizes_object = UtraceCreateWithAttr(
        TRACER_TYPE_SCHEDULE, "mpi_sizes",
        &(TraceAttr){.msgNum = SIZE_RECORDS_PER_THREAD, .handle = {[TYPE_SIZES] = &sizes}});
    TRACE_STRUCT_UNDEFINE_ENTRY(collective);
    TRACE_STRUCT_UNDEFINE_ENTRY(message);
    TRACE_STRUCT_UNDEFINE_ENTRY(sizes);
}

/* It keeps `world`. The launcher's variables may be those of an outer job, so they do not give the rank. */
static void start_once(MPI_Group world)
{
    static bool has_started;
    if (__atomic_test_and_set(&has_started, __ATOMIC_RELAXED)) {
        PMPI_Group_free(&world);
        return;
    }
    int rank, size;
    PMPI_Group_rank(world, &rank);
    PMPI_Group_size(world, &size);
    set_number("rank", rank);
    set_number("world_size", size);
    create_objects();
    groups_start(world);
}

/* Spawned processes count their ranks from 0 again, so they are a job of their own. */
static void name_spawned_job(void)
{
    MPI_Comm parent;
    PMPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL)
        return;
    const char *space = getenv("PMIX_NAMESPACE");
    char name[128];
    snprintf(name, sizeof name, "spawned%s%s", space ? "-" : "", space ? space : "");
    UtraceSetIdentity("job", name);
}

static int start_world(int result)
{
    if (result != MPI_SUCCESS)
        return result;
    int level, rank;
    MPI_Group world;
    PMPI_Query_thread(&level);
    recorder.is_threaded |= level == MPI_THREAD_MULTIPLE;
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    start_once(world);
    name_spawned_job();
    adopt(MPI_COMM_WORLD, 0, "world");
    adopt(MPI_COMM_SELF, 1 + (uint64_t)rank, "self");
    return result;
}

RECORDER(Init, int *argc, char ***argv)
{
    return start_world(NEXT(Init)(argc, argv));
}

RECORDER(Init_thread, int *argc, char ***argv, int required, int *provided)
{
    return start_world(NEXT(Init_thread)(argc, argv, required, provided));
}

static struct operation collective_on(const struct call *call, MPI_Comm comm, uint8_t kind)
{
    struct operation operation = plain_collective(group_of(&recorder.communicators, KEY_OF(comm)), kind);
    begin_collective(call, &operation);
    return operation;
}

/* A rank that has skipped a collective often ends up here. */
RECORDER(Finalize)
{
    struct operation operation = collective_on(call, MPI_COMM_WORLD, REC_CALL_FINALIZE);
    return end_collective(call, &operation, NEXT(Finalize)());
}

static int end_making(const struct call *call, struct operation *making, int result, const MPI_Comm *made,
                      const char *name)
{
    if (end_collective(call, making, result) == MPI_SUCCESS && making->group)
        adopt_made(*made, &making->collective, name);
    return result;
}

#define MAKES_COMMUNICATOR(name, parameters, arguments)                                                      \
    RECORDER(name, MPI_Comm comm, UNWRAP parameters)                                                         \
    {                                                                                                        \
        struct operation making = collective_on(call, comm, REC_CALL_NEW_COMMUNICATOR);                      \
        return end_making(call, &making, NEXT(name)(comm, UNWRAP arguments), made, #name);                   \
    }

/* clang-format off */
MAKES_COMMUNICATOR(Comm_dup, (MPI_Comm *made), (made))
MAKES_COMMUNICATOR(Comm_dup_with_info, (MPI_Info info, MPI_Comm *made), (info, made))
MAKES_COMMUNICATOR(Comm_create, (MPI_Group group, MPI_Comm *made), (group, made))
MAKES_COMMUNICATOR(Comm_split, (int colour, int key, MPI_Comm *made), (colour, key, made))
MAKES_COMMUNICATOR(Comm_split_type, (int kind, int key, MPI_Info info, MPI_Comm *made), (kind, key, info, made))
MAKES_COMMUNICATOR(Intercomm_merge, (int high, MPI_Comm *made), (high, made))
MAKES_COMMUNICATOR(Cart_create, (int count, const int dims[], const int periods[], int reorder, MPI_Comm *made),
                   (count, dims, periods, reorder, made))
MAKES_COMMUNICATOR(Cart_sub, (const int kept_dims[], MPI_Comm *made), (kept_dims, made))
MAKES_COMMUNICATOR(Graph_create, (int count, const int ends[], const int edges[], int reorder, MPI_Comm *made),
                   (count, ends, edges, reorder, made))
MAKES_COMMUNICATOR(Dist_graph_create,
                   (int count, const int sources[], const int degrees[], const int targets[], const int weights[],
                    MPI_Info info, int reorder, MPI_Comm *made),
                   (count, sources, degrees, targets, weights, info, reorder, made))
MAKES_COMMUNICATOR(Dist_graph_create_adjacent,
                   (int in_count, const int sources[], const int in_weights[], int out_count, const int targets[],
                    const int out_weights[], MPI_Info info, int reorder, MPI_Comm *made),
                   (in_count, sources, in_weights, out_count, targets, out_weights, info, reorder, made))
/* clang-format on */

static int follow_making(const struct call *call, MPI_Comm comm, int result, const MPI_Comm *made,
                         const MPI_Request *request)
{
    struct operation making =
        plain_collective(group_of(&recorder.communicators, KEY_OF(comm)), REC_CALL_NEW_COMMUNICATOR);
    making.collective.nonblocking = 1;
    return result == MPI_SUCCESS ? follow_request(call, result, request, START_NOW, &making, 1, *made)
                                 : result;
}

RECORDER(Comm_idup, MPI_Comm comm, MPI_Comm *made, MPI_Request *request)
{
    return follow_making(call, comm, NEXT(Comm_idup)(comm, made, request), made, request);
}

/* A rank that is not in the group may call these too, and gets no communicator. */
static struct operation collective_of_makers(const struct call *call, MPI_Group first, MPI_Group second,
                                             uint64_t salt, const char *name)
{
    int rank = MPI_UNDEFINED;
    if (first != MPI_GROUP_NULL)
        PMPI_Group_rank(first, &rank);
    struct operation making = plain_collective(
        rank == MPI_UNDEFINED ? NULL : group_of_makers(first, second, salt, name), REC_CALL_NEW_COMMUNICATOR);
    begin_collective(call, &making);
    return making;
}

RECORDER(Comm_create_group, MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made)
{
    const struct group *parent = group_of(&recorder.communicators, KEY_OF(comm));
    struct operation making =
        collective_of_makers(call, group, MPI_GROUP_EMPTY, (parent ? parent->id << 16 : 0) + (uint64_t)tag,
                             "makers of Comm_create_group");
    return end_making(call, &making, NEXT(Comm_create_group)(comm, group, tag, made), made,
                      "Comm_create_group");
}

/* Until it returns, only the leader knows anything of the other side. */
RECORDER(Intercomm_create, MPI_Comm comm, int leader, MPI_Comm bridge, int remote_leader, int tag,
         MPI_Comm *made)
{
    struct operation local = collective_on(call, comm, REC_CALL_NEW_COMMUNICATOR);
    struct operation remote = collective_on(call, MPI_COMM_NULL, REC_CALL_NEW_COMMUNICATOR);
    const int result = NEXT(Intercomm_create)(comm, leader, bridge, remote_leader, tag, made);
    end_collective(call, &remote, result);
    if (end_collective(call, &local, result) != MPI_SUCCESS || *made == MPI_COMM_NULL)
        return result;
    MPI_Group sides[2];
    PMPI_Comm_group(*made, &sides[0]);
    PMPI_Comm_remote_group(*made, &sides[1]);
    struct operation making = collective_of_makers(call, sides[0], sides[1], 0, "makers of Intercomm_create");
    PMPI_Group_free(&sides[0]);
    PMPI_Group_free(&sides[1]);
    return end_making(call, &making, result, made, "Intercomm_create");
}

#if MPI_VERSION >= 4
RECORDER(Session_init, MPI_Info info, MPI_Errhandler handler, MPI_Session *session)
{
    const int result = NEXT(Session_init)(info, handler, session);
    MPI_Group world;
    if (!recorder.is_threaded)
        recorder.is_threaded = true;
    if (result == MPI_SUCCESS && PMPI_Group_from_session_pset(*session, "mpi://WORLD", &world) == MPI_SUCCESS)
        start_once(world);
    return result;
}

RECORDER(Comm_idup_with_info, MPI_Comm comm, MPI_Info info, MPI_Comm *made, MPI_Request *request)
{
    return follow_making(call, comm, NEXT(Comm_idup_with_info)(comm, info, made, request), made, request);
}

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 1;
    while (text && *text)
        hash = hash * 257 + (unsigned char)*text++;
    return hash;
}

RECORDER(Comm_create_from_group, MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler,
         MPI_Comm *made)
{
    struct operation making = collective_of_makers(call, group, MPI_GROUP_EMPTY, hash_text(tag),
                                                   "makers of Comm_create_from_group");
    return end_making(call, &making, NEXT(Comm_create_from_group)(group, tag, info, handler, made), made,
                      "Comm_create_from_group");
}

RECORDER(Intercomm_create_from_groups, MPI_Group local, int leader, MPI_Group remote, int remote_leader,
         const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *made)
{
    struct operation making =
        collective_of_makers(call, local, remote, hash_text(tag), "makers of Intercomm_create_from_groups");
    return end_making(
        call, &making,
        NEXT(Intercomm_create_from_groups)(local, leader, remote, remote_leader, tag, info, handler, made),
        made, "Intercomm_create_from_groups");
}
#endif
