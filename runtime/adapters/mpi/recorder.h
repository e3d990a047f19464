/* Records an unchanged MPI program for `utrace diagnose`. preload.c loads it; docs/mpi.md says what it
 * records. */
#ifndef UTRACE_ADAPTERS_MPI_RECORDER_H
#define UTRACE_ADAPTERS_MPI_RECORDER_H

#include <mpi.h>
#include <pthread.h>

#include "mpi_records.h"
#include "runtime/adapters/mpi/call.h"
#include "runtime/adapters/mpi/map.h"

/* Defines what stands in for MPI_name. */
#define RECORDER(name, ...)                                                                                  \
    __attribute__((visibility("default"))) int utrace_MPI_##name(const struct call *call, ##__VA_ARGS__);    \
    CALLS_BY_WORDS int utrace_MPI_##name(const struct call *call, ##__VA_ARGS__)

/* The function that it stands in for. */
#define NEXT(name) ((__typeof__(MPI_##name) *)call->next)
#define NEXT_BY_WORDS() ((int (*)(WORDS))call->next)(PASS_WORDS)

#define UNWRAP(...) __VA_ARGS__

/* A communicator, or what has members and collectives like one: a window, a file or a persistent collective.
 */
struct group {
    uint64_t id;          /* The same on all members. */
    uint64_t collectives; /* So far. */
    struct map channels;
    struct group *base; /* That holds the members in its place, or null. */
    int users;          /* MPI's handle, each request, and each group that is based on it. */
    int rank;
    int peer_count;
    int member_count;
    bool is_inter;
    int members[]; /* In MPI_COMM_WORLD. The peers come first: in an inter-communicator, the remote group. */
};

/* When to record the next unsuccessful poll. */
struct poll {
    int64_t first_ns; /* 0 before the first. */
    int64_t recorded_ns;
    uint64_t progress; /* recorder.progress at `first_ns`. */
};

/* The messages of one direction, peer and tag, which MPI matches in order. */
struct channel {
    uint64_t count;
    struct operation *last; /* Of those that are posted and not yet finished. */
    struct poll probe;
};

/* A collective or a message. */
struct operation {
    struct group *group;     /* Null if its partners are unknown. */
    struct channel *channel; /* Null in a collective. */
    union {
        struct rec_collective collective;
        struct rec_message message;
    };
    bool is_void; /* A blocking call with MPI_PROC_NULL, which waits for nothing. */
    /* Of a posted message. */
    struct operation *earlier;
    struct operation *later;
    uint64_t posted_at; /* By recorder.progress. */
};

enum {
    TYPE_COLLECTIVE,
    TYPE_MESSAGE,
    TYPE_SIZES,
};

/* The lock guards all of this, and all groups, channels and requests. It is never held across a call of MPI.
 */
extern __attribute__((visibility("hidden"))) struct recorder {
    bool is_threaded;
    TraHandle object;
    TraHandle sizes_object;
    uint64_t progress; /* Counts the records, polls aside. */
    struct map communicators;
    struct map windows;
    struct map files;
    struct map requests;
    pthread_mutex_t lock;
} recorder;

static inline void lock(void)
{
    if (recorder.is_threaded)
        pthread_mutex_lock(&recorder.lock);
}

static inline void unlock(void)
{
    if (recorder.is_threaded)
        pthread_mutex_unlock(&recorder.lock);
}

/* Needs the lock. */
static inline void record(const struct call *call, struct operation *operation, uint8_t phase)
{
    recorder.progress += phase != REC_PHASE_POLLING;
    if (operation->channel) {
        operation->message.phase = phase;
        UtraceSubmitFrom(recorder.object, TYPE_MESSAGE, &operation->message, sizeof operation->message,
                         call->site);
    } else {
        operation->collective.phase = phase;
        UtraceSubmitFrom(recorder.object, TYPE_COLLECTIVE, &operation->collective,
                         sizeof operation->collective, call->site);
    }
}

static inline uint64_t bytes_of(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL && type)
        PMPI_Type_size_x(type, &size);
    return (uint64_t)count * (uint64_t)size;
}

/* groups.c. These take the lock, but for group_release. */
struct group *group_of(const struct map *handles, uint64_t key);
void group_release(struct group *group);
void groups_start(MPI_Group world);
void adopt(MPI_Comm comm, uint64_t id, const char *name);

/* For a communicator that `making`, a collective on its parent, has made. */
void adopt_made(MPI_Comm comm, const struct rec_collective *making, const char *name);

/* A group with the members of `making`'s, and a numbering of its own. Null for want of memory. */
struct group *group_like(const struct operation *making, const char *name);

/* Stands for the ranks that make a communicator with no common parent, and numbers their makings. May be
 * null. */
struct group *group_of_makers(MPI_Group first, MPI_Group second, uint64_t salt, const char *name);

/* collectives.c. With a null group these record only that a call was entered and left. They take the lock. */
void begin_collective(const struct call *call, struct operation *operation);
int end_collective(const struct call *call, struct operation *operation, int result);

static inline struct operation plain_collective(struct group *group, uint8_t kind)
{
    return (struct operation){.group = group, .collective = {.call = kind, .root = -1}};
}

/* messages.c. These need the lock. */
void post_message(const struct call *call, struct operation *operation);
void end_message(const struct call *call, struct operation *operation, uint8_t phase,
                 const MPI_Status *status);

static inline bool is_wildcard(const struct operation *operation)
{
    return operation->channel && (operation->message.peer < 0 || operation->message.tag < 0);
}

/* requests.c */
enum start {
    START_NOW,
    START_LATER, /* The request is persistent. */
};

/*
 * If `result` is a success, keeps the operations until the request ends, and posts them when they start.
 * `made` is a communicator that the request makes, or MPI_COMM_NULL. Takes the lock, and passes `result` on.
 */
int follow_request(const struct call *call, int result, const MPI_Request *request, enum start start,
                   const struct operation *operations, size_t count, MPI_Comm made);

/* Needs the lock. */
bool is_time_to_record(struct poll *poll);

#endif
