/* Each communicator is declared to utrace as a group, under an id that its members work out with no message.
 */
#include <stdlib.h>

#include "runtime/adapters/mpi/recorder.h"

static MPI_Group world_group;
static int attribute = MPI_KEYVAL_INVALID;
static struct map makers;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* 48 bits, which any JSON reader holds exactly. The two sides of an inter-communicator list its members in
 * turn. */
static uint64_t derive_id(uint64_t parent, uint64_t sequence, const struct group *group)
{
    uint64_t members = 0;
    for (int i = 0; i < group->member_count; i++)
        members += mix(mix(0, (uint64_t)group->members[i]), 0);
    return mix(mix(mix(0, parent), sequence), members) >> 16;
}

struct group *group_of(const struct map *handles, uint64_t key)
{
    lock();
    struct group *group = map_get(handles, key);
    unlock();
    return group;
}

void group_release(struct group *group)
{
    while (group && --group->users == 0) {
        struct group *base = group->base;
        for (size_t i = 0; i < group->channels.size; i++)
            free(group->channels.slots[i].value);
        free(group->channels.slots);
        free(group);
        group = base;
    }
}

/* MPI calls it however the communicator is freed, and before its handle can be used again. */
static int forget(MPI_Comm comm, int key, void *group, void *extra)
{
    (void)key, (void)extra;
    lock();
    map_remove(&recorder.communicators, KEY_OF(comm), group);
    group_release(group);
    unlock();
    return MPI_SUCCESS;
}

void groups_start(MPI_Group world)
{
    world_group = world;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &attribute, NULL);
}

static bool find_world_ranks(MPI_Group group, int size, int *world_ranks)
{
    int *ranks = size > 0 ? malloc((size_t)size * sizeof *ranks) : NULL;
    for (int i = 0; ranks && i < size; i++)
        ranks[i] = i;
    bool good = size == 0 || (ranks && PMPI_Group_translate_ranks(group, size, ranks, world_group,
                                                                  world_ranks) == MPI_SUCCESS);
    for (int i = 0; good && i < size; i++)
        good = world_ranks[i] != MPI_UNDEFINED;
    free(ranks);
    return good;
}

/* Null for want of memory, or if a member is of another job, as after MPI_Comm_spawn. */
static struct group *make_group(MPI_Group peers, MPI_Group others)
{
    int peer_count = 0, other_count = 0;
    if (attribute == MPI_KEYVAL_INVALID || peers == MPI_GROUP_NULL || others == MPI_GROUP_NULL)
        return NULL;
    PMPI_Group_size(peers, &peer_count);
    PMPI_Group_size(others, &other_count);
    struct group *group = calloc(1, sizeof *group + ((size_t)peer_count + (size_t)other_count) * sizeof(int));
    if (!group || peer_count == 0 || !find_world_ranks(peers, peer_count, group->members) ||
        !find_world_ranks(others, other_count, group->members + peer_count)) {
        free(group);
        return NULL;
    }
    group->users = 1;
    group->peer_count = peer_count;
    group->member_count = peer_count + other_count;
    group->is_inter = other_count > 0;
    return group;
}

static void declare(const struct group *group, const char *name)
{
    const struct group *base = group->base ? group->base : group;
    UtraceDeclareGroup(group->id, name, (const uint32_t *)base->members, (uint32_t)base->member_count);
}

static struct group *describe(MPI_Comm comm)
{
    MPI_Group local, remote = MPI_GROUP_EMPTY;
    int is_inter;
    PMPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_group(comm, &local);
    if (is_inter)
        PMPI_Comm_remote_group(comm, &remote);
    struct group *group = is_inter ? make_group(remote, local) : make_group(local, remote);
    PMPI_Group_free(&local);
    if (is_inter)
        PMPI_Group_free(&remote);
    if (group)
        PMPI_Comm_rank(comm, &group->rank);
    return group;
}

static void attach(MPI_Comm comm, struct group *group, const char *name)
{
    declare(group, name);
    PMPI_Comm_set_attr(comm, attribute, group);
    lock();
    map_put(&recorder.communicators, KEY_OF(comm), group);
    unlock();
}

void adopt(MPI_Comm comm, uint64_t id, const char *name)
{
    struct group *group = describe(comm);
    if (group) {
        group->id = id;
        attach(comm, group, name);
    }
}

void adopt_made(MPI_Comm comm, const struct rec_collective *making, const char *name)
{
    struct group *group = comm != MPI_COMM_NULL ? describe(comm) : NULL;
    if (group) {
        group->id = derive_id(making->comm, making->seq, group);
        attach(comm, group, name);
    }
}

struct group *group_like(const struct operation *making, const char *name)
{
    struct group *group = making->group ? malloc(sizeof *group) : NULL;
    if (!group)
        return NULL;
    *group = (struct group){.id = derive_id(making->collective.comm, making->collective.seq, making->group),
                            .base = making->group,
                            .users = 1};
    lock();
    group->base->users++;
    unlock();
    declare(group, name);
    return group;
}

struct group *group_of_makers(MPI_Group first, MPI_Group second, uint64_t salt, const char *name)
{
    struct group *group = make_group(first, second);
    if (!group)
        return NULL;
    group->id = derive_id(salt, UINT64_MAX, group);
    lock();
    struct group *known = map_get(&makers, group->id);
    const bool is_new = !known && map_put(&makers, group->id, group);
    unlock();
    if (is_new)
        declare(group, name);
    else
        free(group);
    return is_new ? group : known;
}
