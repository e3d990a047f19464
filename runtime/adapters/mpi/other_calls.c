/* Windows, files and other jobs. Of these calls only the group matters, so their arguments stay words. */
#include "runtime/adapters/mpi/recorder.h"

#define KEY_IN(type, word) KEY_OF((type)(word))
#define KEY_AT(type, word) ((word) ? KEY_OF(*(const type *)(word)) : 0)

#define COLLECTIVE_ON(name, group, kind)                                                                     \
    RECORDER(name, WORDS)                                                                                    \
    {                                                                                                        \
        struct operation operation = plain_collective(group, REC_CALL_##kind);                               \
        begin_collective(call, &operation);                                                                  \
        return end_collective(call, &operation, NEXT_BY_WORDS());                                            \
    }

#if MPI_VERSION >= 4
#define COUNTED(define, name, ...) define(name, __VA_ARGS__) define(name##_c, __VA_ARGS__)
#else
#define COUNTED(define, name, ...) define(name, __VA_ARGS__)
#endif

#define ENTERED(name, kind) COLLECTIVE_ON(name, NULL, kind)
#define ON_FILE(name, kind) COLLECTIVE_ON(name, group_of(&recorder.files, KEY_IN(MPI_File, a0)), kind)
#define COMMUNICATOR_IN(word) group_of(&recorder.communicators, KEY_IN(MPI_Comm, word))

static void keep(struct map *handles, uint64_t key, struct group *group)
{
    lock();
    struct group *stale = map_get(handles, key);
    map_remove(handles, key, stale);
    group_release(stale);
    if (group && !map_put(handles, key, group))
        group_release(group);
    unlock();
}

#define OPENS(name, kind, handles, type, comm, made)                                                         \
    RECORDER(name, WORDS)                                                                                    \
    {                                                                                                        \
        struct operation making = plain_collective(COMMUNICATOR_IN(comm), REC_CALL_##kind);                  \
        begin_collective(call, &making);                                                                     \
        const int result = end_collective(call, &making, NEXT_BY_WORDS());                                   \
        if (result == MPI_SUCCESS)                                                                           \
            keep(&recorder.handles, KEY_AT(type, made), group_like(&making, #name));                         \
        return result;                                                                                       \
    }

/* The handle is given up first, since another thread may get it as soon as MPI has freed it. */
#define CLOSES(name, kind, handles, type)                                                                    \
    RECORDER(name, WORDS)                                                                                    \
    {                                                                                                        \
        const uint64_t key = KEY_AT(type, a0);                                                               \
        struct operation operation = plain_collective(group_of(&recorder.handles, key), REC_CALL_##kind);    \
        begin_collective(call, &operation);                                                                  \
        keep(&recorder.handles, key, NULL);                                                                  \
        return end_collective(call, &operation, NEXT_BY_WORDS());                                            \
    }

/* Its own group waits for every member, and then all wait for another job. */
#define MEETS_A_JOB(name, kind, comm)                                                                        \
    RECORDER(name, WORDS)                                                                                    \
    {                                                                                                        \
        struct operation own = plain_collective(COMMUNICATOR_IN(comm), REC_CALL_##kind);                     \
        struct operation other = plain_collective(NULL, REC_CALL_##kind);                                    \
        begin_collective(call, &own);                                                                        \
        begin_collective(call, &other);                                                                      \
        return end_collective(call, &own, end_collective(call, &other, NEXT_BY_WORDS()));                    \
    }

/* clang-format off */
COUNTED(OPENS, Win_create, NEW_WINDOW, windows, MPI_Win, a4, a5)
COUNTED(OPENS, Win_allocate, NEW_WINDOW, windows, MPI_Win, a3, a5)
COUNTED(OPENS, Win_allocate_shared, NEW_WINDOW, windows, MPI_Win, a3, a5)
OPENS(Win_create_dynamic, NEW_WINDOW, windows, MPI_Win, a1, a2)
COLLECTIVE_ON(Win_fence, group_of(&recorder.windows, KEY_IN(MPI_Win, a1)), WIN_FENCE)
CLOSES(Win_free, WIN_FREE, windows, MPI_Win)
ENTERED(Win_start, WIN_SYNC) ENTERED(Win_complete, WIN_SYNC) ENTERED(Win_wait, WIN_SYNC)
ENTERED(Win_lock, WIN_SYNC) ENTERED(Win_unlock, WIN_SYNC)
ENTERED(Win_lock_all, WIN_SYNC) ENTERED(Win_unlock_all, WIN_SYNC)
ENTERED(Win_flush, WIN_SYNC) ENTERED(Win_flush_all, WIN_SYNC)
ENTERED(Win_flush_local, WIN_SYNC) ENTERED(Win_flush_local_all, WIN_SYNC)

OPENS(File_open, FILE_OPEN, files, MPI_File, a0, a4)
CLOSES(File_close, FILE_CLOSE, files, MPI_File)
ON_FILE(File_set_view, FILE_CONTROL) ON_FILE(File_set_size, FILE_CONTROL) ON_FILE(File_set_info, FILE_CONTROL)
ON_FILE(File_set_atomicity, FILE_CONTROL) ON_FILE(File_preallocate, FILE_CONTROL)
ON_FILE(File_sync, FILE_CONTROL) ON_FILE(File_seek_shared, FILE_CONTROL)

#define TRANSFERS(name, kind) COUNTED(ON_FILE, name, kind) COUNTED(ON_FILE, name##_begin, kind) ON_FILE(name##_end, kind)
TRANSFERS(File_read_all, FILE_READ) TRANSFERS(File_read_at_all, FILE_READ) TRANSFERS(File_read_ordered, FILE_READ)
TRANSFERS(File_write_all, FILE_WRITE) TRANSFERS(File_write_at_all, FILE_WRITE) TRANSFERS(File_write_ordered, FILE_WRITE)

MEETS_A_JOB(Comm_spawn, SPAWN, a5)
MEETS_A_JOB(Comm_spawn_multiple, SPAWN, a6)
MEETS_A_JOB(Comm_accept, CONNECT, a3)
MEETS_A_JOB(Comm_connect, CONNECT, a3)
ENTERED(Comm_join, CONNECT)
ENTERED(Comm_disconnect, DISCONNECT)
COUNTED(ENTERED, Mrecv, MESSAGE)
COUNTED(ENTERED, Buffer_detach, MESSAGE)
    /* clang-format on */
