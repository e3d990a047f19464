/* Sends and receives. Both ends count the messages between them, which gives each one number on both. */
#include "recorder.h"

static struct operation issue_message(struct communicator *communicator, uint8_t direction, int peer, int tag,
                                      uint64_t bytes)
{
    struct operation operation = {.is_message = true,
                                  .message = {.direction = direction, .tag = tag, .bytes = bytes}};
    if (communicator && peer >= 0 && peer < communicator->size) {
        operation.message.peer = (int32_t)communicator->peers[peer].world_rank;
        operation.message.seq = communicator->peers[peer].messages[direction]++;
    } else if (communicator && peer == MPI_ANY_SOURCE && direction == REC_DIRECTION_RECEIVE) {
        operation.message.peer = -1;
        operation.message.seq = communicator->wildcard_receives++;
    } else {
        return operation;
    }
    operation.communicator = communicator;
    operation.message.comm = communicator->id;
    record(&operation, REC_PHASE_ISSUED);
    return operation;
}

static struct operation issue_send(MPI_Comm comm, int peer, int tag, int count, MPI_Datatype type)
{
    return issue_message(communicator_of(comm), REC_DIRECTION_SEND, peer, tag, bytes_of(count, type));
}

static struct operation issue_receive(MPI_Comm comm, int peer, int tag, int count, MPI_Datatype type)
{
    return issue_message(communicator_of(comm), REC_DIRECTION_RECEIVE, peer, tag, bytes_of(count, type));
}

void finish(struct operation *operation, const MPI_Status *status)
{
    if (operation->is_message && operation->message.peer == -1 && status && status->MPI_SOURCE >= 0) {
        struct operation arrival =
            issue_message(operation->communicator, REC_DIRECTION_RECEIVE, status->MPI_SOURCE, status->MPI_TAG,
                          operation->message.bytes);
        record(&arrival, REC_PHASE_FINISHED);
    }
    record(operation, REC_PHASE_FINISHED);
}

#define SEND(name, nonblocking_name)                                                                         \
    int MPI_##name(const void *from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)         \
    {                                                                                                        \
        struct operation send = issue_send(comm, peer, tag, count, type);                                    \
        record(&send, REC_PHASE_STARTED);                                                                    \
        const int result = PMPI_##name(from, count, type, peer, tag, comm);                                  \
        finish(&send, NULL);                                                                                 \
        return result;                                                                                       \
    }                                                                                                        \
    int MPI_##nonblocking_name(const void *from, int count, MPI_Datatype type, int peer, int tag,            \
                               MPI_Comm comm, MPI_Request *request)                                          \
    {                                                                                                        \
        struct operation send = issue_send(comm, peer, tag, count, type);                                    \
        return follow_request(&send, PMPI_##nonblocking_name(from, count, type, peer, tag, comm, request),   \
                              request);                                                                      \
    }

SEND(Send, Isend)
SEND(Ssend, Issend)
SEND(Bsend, Ibsend)
SEND(Rsend, Irsend)

int MPI_Recv(void *to, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status *status)
{
    MPI_Status own_status = {.MPI_SOURCE = -1};
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    struct operation receive = issue_receive(comm, peer, tag, count, type);
    record(&receive, REC_PHASE_STARTED);
    const int result = PMPI_Recv(to, count, type, peer, tag, comm, status);
    finish(&receive, status);
    return result;
}

int MPI_Irecv(void *to, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
{
    struct operation receive = issue_receive(comm, peer, tag, count, type);
    return follow_request(&receive, PMPI_Irecv(to, count, type, peer, tag, comm, request), request);
}

int MPI_Sendrecv(const void *from, int send_count, MPI_Datatype send_type, int receiver, int send_tag,
                 void *to, int count, MPI_Datatype type, int sender, int tag, MPI_Comm comm,
                 MPI_Status *status)
{
    MPI_Status own_status = {.MPI_SOURCE = -1};
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    struct operation send = issue_send(comm, receiver, send_tag, send_count, send_type);
    struct operation receive = issue_receive(comm, sender, tag, count, type);
    record(&send, REC_PHASE_STARTED);
    record(&receive, REC_PHASE_STARTED);
    const int result = PMPI_Sendrecv(from, send_count, send_type, receiver, send_tag, to, count, type, sender,
                                     tag, comm, status);
    finish(&send, NULL);
    finish(&receive, status);
    return result;
}

int MPI_Sendrecv_replace(void *buffer, int count, MPI_Datatype type, int receiver, int send_tag, int sender,
                         int tag, MPI_Comm comm, MPI_Status *status)
{
    MPI_Status own_status = {.MPI_SOURCE = -1};
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    struct operation send = issue_send(comm, receiver, send_tag, count, type);
    struct operation receive = issue_receive(comm, sender, tag, count, type);
    record(&send, REC_PHASE_STARTED);
    record(&receive, REC_PHASE_STARTED);
    const int result =
        PMPI_Sendrecv_replace(buffer, count, type, receiver, send_tag, sender, tag, comm, status);
    finish(&send, NULL);
    finish(&receive, status);
    return result;
}

/* It takes no message, and so no number: it waits as a receive from any rank does. */
int MPI_Probe(int peer, int tag, MPI_Comm comm, MPI_Status *status)
{
    struct operation probe = issue_receive(comm, MPI_ANY_SOURCE, tag, 0, MPI_DATATYPE_NULL);
    record(&probe, REC_PHASE_STARTED);
    const int result = PMPI_Probe(peer, tag, comm, status);
    finish(&probe, NULL);
    return result;
}

/* It takes the message, which MPI_Mrecv then only copies. */
int MPI_Mprobe(int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    MPI_Status own_status = {.MPI_SOURCE = -1};
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    struct operation receive = issue_receive(comm, peer, tag, 0, MPI_DATATYPE_NULL);
    record(&receive, REC_PHASE_STARTED);
    const int result = PMPI_Mprobe(peer, tag, comm, message, status);
    finish(&receive, status);
    return result;
}
