/*
 * Sends, receives and probes. Messages of one communicator, sender, receiver and tag do not overtake each
 * other, so counting them gives each one the same number on both ends.
 */
#include <stdlib.h>

#include "runtime/adapters/mpi/recorder.h"

enum {
    /* Tags that differ by a multiple of this share a count, which bounds the memory where each step has its
     * own. */
    TAG_CLASSES = 4093
};

static struct channel *find_channel(struct group *group, uint8_t direction, int peer, int tag)
{
    const uint64_t key = (uint64_t)(uint32_t)peer << 32 |
                         (tag < 0 ? TAG_CLASSES : (uint32_t)tag % TAG_CLASSES) << 1 | direction;
    struct channel *channel = map_get(&group->channels, key);
    if (!channel && (channel = calloc(1, sizeof *channel)) && !map_put(&group->channels, key, channel)) {
        free(channel);
        return NULL;
    }
    return channel;
}

/* Needs the lock. It has no group if the communicator is unknown, or the peer is none, as MPI_PROC_NULL is.
 */
static inline void describe(struct operation *operation, struct group *group, uint8_t direction, int peer,
                            int tag, uint64_t bytes)
{
    const bool is_any = direction == REC_DIRECTION_RECEIVE && peer == MPI_ANY_SOURCE;
    peer = is_any ? -1 : peer;
    tag = tag == MPI_ANY_TAG ? -1 : tag;
    const bool is_known = group && (is_any || (peer >= 0 && peer < group->peer_count));
    operation->channel = is_known ? find_channel(group, direction, peer, tag) : NULL;
    operation->group = operation->channel ? group : NULL;
    operation->earlier = operation->later = NULL;
    if (operation->channel)
        operation->message = (struct rec_message){.comm = group->id,
                                                  .direction = direction,
                                                  .peer = is_any ? -1 : group->members[peer],
                                                  .tag = tag,
                                                  .bytes = bytes};
    else
        operation->collective = (struct rec_collective){.call = REC_CALL_MESSAGE, .root = -1};
}

static inline void describe_on(struct operation *operation, MPI_Comm comm, uint8_t direction, int peer,
                               int tag, uint64_t bytes)
{
    describe(operation, map_get(&recorder.communicators, KEY_OF(comm)), direction, peer, tag, bytes);
}

static inline void take_number(struct operation *operation)
{
    operation->message.seq = operation->channel->count++;
    operation->channel->probe.first_ns = 0;
    operation->posted_at = recorder.progress;
}

void post_message(const struct call *call, struct operation *operation)
{
    struct channel *channel = operation->channel;
    take_number(operation);
    operation->earlier = channel->last;
    operation->later = NULL;
    if (channel->last)
        channel->last->later = operation;
    channel->last = operation;
    record(call, operation, REC_PHASE_POSTED);
}

/* The messages that were posted after it move up, so it is the channel's last number that falls out of use.
 */
static void withdraw(const struct call *call, const struct operation *operation)
{
    struct operation last = *operation;
    if (!is_wildcard(operation)) {
        for (struct operation *later = operation->later; later; later = later->later)
            later->message.seq--;
        last.message.seq = --operation->channel->count;
    }
    record(call, &last, REC_PHASE_CANCELLED);
}

/* A receive with a wildcard takes its message ahead of the receives that were posted after it. */
static void count_arrival(const struct call *call, const struct operation *wildcard, const MPI_Status *status)
{
    struct operation taken;
    describe(&taken, wildcard->group, REC_DIRECTION_RECEIVE, status->MPI_SOURCE, status->MPI_TAG,
             wildcard->message.bytes);
    if (!taken.channel || is_wildcard(&taken))
        return;
    take_number(&taken);
    struct operation *last = taken.channel->last;
    for (struct operation *later = last; later && later->posted_at > wildcard->posted_at;
         later = later->earlier) {
        const uint64_t number = later->message.seq;
        later->message.seq = taken.message.seq;
        taken.message.seq = number;
    }
    if (last && last->posted_at > wildcard->posted_at)
        record(call, last, REC_PHASE_POSTED);
    record(call, &taken, REC_PHASE_FINISHED);
}

void end_message(const struct call *call, struct operation *operation, uint8_t phase,
                 const MPI_Status *status)
{
    if (phase == REC_PHASE_CANCELLED)
        withdraw(call, operation);
    else
        record(call, operation, phase);
    if (phase == REC_PHASE_FINISHED && status && is_wildcard(operation))
        count_arrival(call, operation, status);
    if (operation->earlier)
        operation->earlier->later = operation->later;
    if (operation->later)
        operation->later->earlier = operation->earlier;
    else if (operation->channel->last == operation)
        operation->channel->last = operation->earlier;
}

/* The group is held, since another thread may free the communicator while this one waits. */
static inline void begin(const struct call *call, struct operation *operation, MPI_Comm comm,
                         uint8_t direction, int peer, int tag, uint64_t bytes)
{
    lock();
    describe_on(operation, comm, direction, peer, tag, bytes);
    if (operation->channel) {
        operation->group->users++;
        take_number(operation);
    }
    operation->is_void = peer == MPI_PROC_NULL;
    if (!operation->is_void)
        record(call, operation, operation->channel ? REC_PHASE_ISSUED : REC_PHASE_ENTERED);
    unlock();
}

static inline int end(const struct call *call, struct operation *operation, int result,
                      const MPI_Status *status)
{
    lock();
    if (operation->channel)
        end_message(call, operation, result == MPI_SUCCESS ? REC_PHASE_FINISHED : REC_PHASE_FAILED, status);
    else if (!operation->is_void)
        record(call, operation, REC_PHASE_LEFT);
    group_release(operation->group);
    unlock();
    return result;
}

/* Only a receive with a wildcard needs a status that the program does not want. */
#define STATUS_FOR(operation)                                                                                \
    (status == MPI_STATUS_IGNORE && is_wildcard(operation) ? &(MPI_Status){0} : status)

static int follow(const struct call *call, int result, const MPI_Request *request, enum start start,
                  MPI_Comm comm, uint8_t direction, int peer, int tag, uint64_t bytes)
{
    struct operation operation;
    lock();
    describe_on(&operation, comm, direction, peer, tag, bytes);
    unlock();
    return follow_request(call, result, request, start, &operation, 1, MPI_COMM_NULL);
}

#define MESSAGE(buffer_type, count_type)                                                                     \
    buffer_type buffer, count_type count, MPI_Datatype type, int peer, int tag, MPI_Comm comm

#define WITH_REQUEST(name, buffer_type, count_type, direction, start)                                        \
    RECORDER(name, MESSAGE(buffer_type, count_type), MPI_Request *request)                                   \
    {                                                                                                        \
        const int result = NEXT(name)(buffer, count, type, peer, tag, comm, request);                        \
        return result != MPI_SUCCESS ? result                                                                \
                                     : follow(call, result, request, start, comm, direction, peer, tag,      \
                                              bytes_of(count, type));                                        \
    }

#define SENDS(name, nonblocking_name, suffix, count_type)                                                    \
    RECORDER(name##suffix, MESSAGE(const void *, count_type))                                                \
    {                                                                                                        \
        struct operation send;                                                                               \
        begin(call, &send, comm, REC_DIRECTION_SEND, peer, tag, bytes_of(count, type));                      \
        return end(call, &send, NEXT(name##suffix)(buffer, count, type, peer, tag, comm), NULL);             \
    }                                                                                                        \
    WITH_REQUEST(nonblocking_name##suffix, const void *, count_type, REC_DIRECTION_SEND, START_NOW)          \
    WITH_REQUEST(name##_init##suffix, const void *, count_type, REC_DIRECTION_SEND, START_LATER)

#define BOTH(count_type)                                                                                     \
    const void *from, count_type send_count, MPI_Datatype send_type, int receiver, int send_tag, void *to,   \
        count_type count, MPI_Datatype type, int sender, int tag, MPI_Comm comm
#define BOTH_ARGUMENTS from, send_count, send_type, receiver, send_tag, to, count, type, sender, tag, comm
#define REPLACING(count_type)                                                                                \
    void *to, count_type count, MPI_Datatype type, int receiver, int send_tag, int sender, int tag,          \
        MPI_Comm comm
#define REPLACING_ARGUMENTS to, count, type, receiver, send_tag, sender, tag, comm

#define SENDS_AND_RECEIVES(name, parameters, arguments, sent_bytes)                                          \
    RECORDER(name, parameters, MPI_Status *status)                                                           \
    {                                                                                                        \
        struct operation send, receive;                                                                      \
        begin(call, &send, comm, REC_DIRECTION_SEND, receiver, send_tag, sent_bytes);                        \
        begin(call, &receive, comm, REC_DIRECTION_RECEIVE, sender, tag, bytes_of(count, type));              \
        status = STATUS_FOR(&receive);                                                                       \
        return end(call, &receive, end(call, &send, NEXT(name)(arguments, status), NULL), status);           \
    }

#define ALL_MESSAGES(suffix, count_type)                                                                     \
    SENDS(Send, Isend, suffix, count_type)                                                                   \
    SENDS(Ssend, Issend, suffix, count_type)                                                                 \
    SENDS(Bsend, Ibsend, suffix, count_type)                                                                 \
    SENDS(Rsend, Irsend, suffix, count_type)                                                                 \
    RECORDER(Recv##suffix, MESSAGE(void *, count_type), MPI_Status *status)                                  \
    {                                                                                                        \
        struct operation receive;                                                                            \
        begin(call, &receive, comm, REC_DIRECTION_RECEIVE, peer, tag, bytes_of(count, type));                \
        status = STATUS_FOR(&receive);                                                                       \
        return end(call, &receive, NEXT(Recv##suffix)(buffer, count, type, peer, tag, comm, status),         \
                   status);                                                                                  \
    }                                                                                                        \
    WITH_REQUEST(Irecv##suffix, void *, count_type, REC_DIRECTION_RECEIVE, START_NOW)                        \
    WITH_REQUEST(Recv_init##suffix, void *, count_type, REC_DIRECTION_RECEIVE, START_LATER)                  \
    SENDS_AND_RECEIVES(Sendrecv##suffix, BOTH(count_type), BOTH_ARGUMENTS, bytes_of(send_count, send_type))  \
    SENDS_AND_RECEIVES(Sendrecv_replace##suffix, REPLACING(count_type), REPLACING_ARGUMENTS,                 \
                       bytes_of(count, type))

ALL_MESSAGES(, int)

#if MPI_VERSION >= 4
ALL_MESSAGES(_c, MPI_Count)

#define POSTS_BOTH(name, parameters, arguments, sent_bytes)                                                  \
    RECORDER(name, parameters, MPI_Request *request)                                                         \
    {                                                                                                        \
        const int result = NEXT(name)(arguments, request);                                                   \
        if (result != MPI_SUCCESS)                                                                           \
            return result;                                                                                   \
        const uint64_t sent = sent_bytes, received = bytes_of(count, type);                                  \
        struct operation both[2];                                                                            \
        lock();                                                                                              \
        describe_on(&both[0], comm, REC_DIRECTION_SEND, receiver, send_tag, sent);                           \
        describe_on(&both[1], comm, REC_DIRECTION_RECEIVE, sender, tag, received);                           \
        unlock();                                                                                            \
        return follow_request(call, result, request, START_NOW, both, 2, MPI_COMM_NULL);                     \
    }

POSTS_BOTH(Isendrecv, BOTH(int), BOTH_ARGUMENTS, bytes_of(send_count, send_type))
POSTS_BOTH(Isendrecv_c, BOTH(MPI_Count), BOTH_ARGUMENTS, bytes_of(send_count, send_type))
POSTS_BOTH(Isendrecv_replace, REPLACING(int), REPLACING_ARGUMENTS, bytes_of(count, type))
POSTS_BOTH(Isendrecv_replace_c, REPLACING(MPI_Count), REPLACING_ARGUMENTS, bytes_of(count, type))
#endif

/* It waits for the channel's next message, as a receive does, and then leaves the number to the real one. */
RECORDER(Probe, int peer, int tag, MPI_Comm comm, MPI_Status *status)
{
    struct operation probe;
    begin(call, &probe, comm, REC_DIRECTION_RECEIVE, peer, tag, 0);
    const int result = NEXT(Probe)(peer, tag, comm, status);
    lock();
    if (probe.channel)
        withdraw(call, &probe);
    else if (!probe.is_void)
        record(call, &probe, REC_PHASE_LEFT);
    group_release(probe.group);
    unlock();
    return result;
}

/* It takes the message, which MPI_Mrecv then only copies. */
RECORDER(Mprobe, int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    struct operation receive;
    begin(call, &receive, comm, REC_DIRECTION_RECEIVE, peer, tag, 0);
    status = STATUS_FOR(&receive);
    return end(call, &receive, NEXT(Mprobe)(peer, tag, comm, message, status), status);
}

/* `taken` is the status of a message that the probe took, or null. */
static void note_probe(const struct call *call, MPI_Comm comm, int peer, int tag, bool found,
                       const MPI_Status *taken)
{
    struct operation probe;
    lock();
    describe_on(&probe, comm, REC_DIRECTION_RECEIVE, peer, tag, 0);
    if (probe.channel && found && taken) {
        take_number(&probe);
        record(call, &probe, REC_PHASE_POSTED);
        end_message(call, &probe, REC_PHASE_FINISHED, taken);
    } else if (probe.channel) {
        struct poll *poll = &probe.channel->probe;
        probe.message.seq = probe.channel->count;
        if (found ? poll->first_ns != 0 && poll->recorded_ns > poll->first_ns : is_time_to_record(poll))
            record(call, &probe, found ? REC_PHASE_CANCELLED : REC_PHASE_POLLING);
        poll->first_ns = found ? 0 : poll->first_ns;
    }
    unlock();
}

RECORDER(Iprobe, int peer, int tag, MPI_Comm comm, int *found, MPI_Status *status)
{
    const int result = NEXT(Iprobe)(peer, tag, comm, found, status);
    if (result == MPI_SUCCESS)
        note_probe(call, comm, peer, tag, *found, NULL);
    return result;
}

RECORDER(Improbe, int peer, int tag, MPI_Comm comm, int *found, MPI_Message *message, MPI_Status *status)
{
    status = status == MPI_STATUS_IGNORE ? &(MPI_Status){0} : status;
    const int result = NEXT(Improbe)(peer, tag, comm, found, message, status);
    if (result == MPI_SUCCESS)
        note_probe(call, comm, peer, tag, *found, status);
    return result;
}
