/* The Wait and Test families. Each looks its requests up before the call, which may free their handles. */
#include <stdlib.h>

#include "runtime/adapters/mpi/requests.h"

enum {
    BATCH_ON_STACK = 32,
    /* A mark is renewed after this many records, long before the ring can lose it. */
    MARK_LIFE = 1024,
};

enum manner {
    WAIT_FOR_ALL,
    WAIT_FOR_ANY,
    POLL,
};

struct batch {
    const struct call *call;
    int count;
    struct request **requests; /* Null where there is none. */
    MPI_Status *statuses;      /* For the call. */
    bool has_statuses;
    bool has_entered; /* It waits for a request that is not recorded. */
    void *heap;
    struct request *own_requests[BATCH_ON_STACK];
    MPI_Status own_statuses[BATCH_ON_STACK];
};

static bool has_unknown(const struct batch *batch, const MPI_Request *handles)
{
    for (int i = 0; i < batch->count; i++) {
        int is_done = 1;
        if (!batch->requests[i] && handles[i] != MPI_REQUEST_NULL)
            PMPI_Request_get_status(handles[i], &is_done, MPI_STATUS_IGNORE);
        if (!is_done)
            return true;
    }
    return false;
}

static void record_stay(const struct call *call, uint8_t phase)
{
    struct operation unknown = plain_collective(NULL, REC_CALL_WAIT);
    record(call, &unknown, phase);
}

static void mark_waits(struct batch *batch, enum manner manner)
{
    struct request *unmarked = NULL;
    const uint64_t before = recorder.progress;
    for (int i = 0; i < batch->count; i++) {
        struct request *request = batch->requests[i];
        if (!request || !request->is_active)
            continue;
        if (manner == WAIT_FOR_ALL) {
            request_record(batch->call, request, REC_PHASE_WAITING);
        } else if (request->marked_at == 0 || before - request->marked_at > MARK_LIFE) {
            request_record(batch->call, request, REC_PHASE_WAITING_ANY);
            request->marked_at = before;
        } else {
            unmarked = request;
        }
    }
    if (unmarked && recorder.progress == before)
        request_record(batch->call, unmarked, REC_PHASE_WAITING_ANY);
}

/* Without the memory for a large batch, its requests stay posted until their handles recur. */
static void find_room(struct batch *batch, int count, MPI_Status **statuses)
{
    const bool is_large = count > BATCH_ON_STACK;
    batch->heap = is_large ? malloc((size_t)count * (sizeof(struct request *) + sizeof(MPI_Status))) : NULL;
    batch->count = is_large && !batch->heap ? 0 : count;
    batch->requests = batch->heap ? batch->heap : batch->own_requests;
    *statuses = batch->heap ? (MPI_Status *)(batch->requests + count) : batch->own_statuses;
}

static inline void begin(struct batch *batch, const struct call *call, enum manner manner, int count,
                         const MPI_Request *handles, MPI_Status *statuses, bool ignores_statuses)
{
    MPI_Status *own_statuses;
    find_room(batch, handles ? count : 0, &own_statuses);
    batch->call = call;
    batch->has_entered = false;
    bool needs_statuses = false, knows_all = true;
    lock();
    for (int i = 0; handles && i < batch->count; i++) {
        struct request *request = map_get(&recorder.requests, KEY_OF(handles[i]));
        batch->requests[i] = request && !request->is_claimed ? request : NULL;
        knows_all &= request || handles[i] == MPI_REQUEST_NULL;
        if (batch->requests[i]) {
            request->is_claimed = true;
            needs_statuses |= request->needs_status || recorder.is_threaded; /* Another may cancel it. */
        }
    }
    if (manner != POLL && !knows_all) {
        unlock();
        batch->has_entered = has_unknown(batch, handles);
        lock();
    }
    if (batch->has_entered)
        record_stay(call, REC_PHASE_ENTERED);
    if (manner != POLL)
        mark_waits(batch, manner);
    batch->has_statuses = !ignores_statuses || needs_statuses;
    batch->statuses = ignores_statuses && needs_statuses ? own_statuses : statuses;
    unlock();
}

static inline void complete(struct batch *batch, int index, int result, const MPI_Status *status)
{
    struct request *request = index >= 0 && index < batch->count ? batch->requests[index] : NULL;
    const int error = result == MPI_ERR_IN_STATUS && status ? status->MPI_ERROR : result;
    if (!request || error == MPI_ERR_PENDING)
        return;
    request_complete(batch->call, request, error, status);
    if (!request->is_persistent) {
        request_forget(request);
        batch->requests[index] = NULL;
    }
}

/* Status n is that of request `indices[n]` or, with no indices, of request n. */
static inline int end(struct batch *batch, enum manner manner, int result, int done_count, const int *indices)
{
    lock();
    for (int n = 0; n < done_count && n < batch->count; n++)
        complete(batch, indices ? indices[n] : n, result, batch->has_statuses ? &batch->statuses[n] : NULL);
    for (int i = 0; i < batch->count; i++) {
        struct request *request = batch->requests[i];
        if (!request)
            continue;
        request->is_claimed = false;
        if (manner == POLL && done_count == 0 && request->is_active && is_time_to_record(&request->poll))
            request_record(batch->call, request, REC_PHASE_POLLING);
    }
    if (batch->has_entered)
        record_stay(batch->call, REC_PHASE_LEFT);
    unlock();
    if (batch->heap)
        free(batch->heap);
    return result;
}

/* After any other error, the outputs of a call on several requests tell nothing. */
static bool has_outputs(int result)
{
    return result == MPI_SUCCESS || result == MPI_ERR_IN_STATUS;
}

RECORDER(Wait, MPI_Request *handle, MPI_Status *status)
{
    struct batch batch;
    begin(&batch, call, WAIT_FOR_ALL, 1, handle, status, status == MPI_STATUS_IGNORE);
    return end(&batch, WAIT_FOR_ALL, NEXT(Wait)(handle, batch.statuses), 1, NULL);
}

RECORDER(Test, MPI_Request *handle, int *done, MPI_Status *status)
{
    struct batch batch;
    begin(&batch, call, POLL, 1, handle, status, status == MPI_STATUS_IGNORE);
    const int result = NEXT(Test)(handle, done, batch.statuses);
    return end(&batch, POLL, result, result != MPI_SUCCESS || *done, NULL);
}

RECORDER(Waitall, int count, MPI_Request handles[], MPI_Status statuses[])
{
    struct batch batch;
    begin(&batch, call, WAIT_FOR_ALL, count, handles, statuses, statuses == MPI_STATUSES_IGNORE);
    const int result = NEXT(Waitall)(count, handles, batch.statuses);
    return end(&batch, WAIT_FOR_ALL, result, count, NULL);
}

RECORDER(Testall, int count, MPI_Request handles[], int *done, MPI_Status statuses[])
{
    struct batch batch;
    begin(&batch, call, POLL, count, handles, statuses, statuses == MPI_STATUSES_IGNORE);
    const int result = NEXT(Testall)(count, handles, done, batch.statuses);
    return end(&batch, POLL, result,
               result == MPI_ERR_IN_STATUS || (result == MPI_SUCCESS && *done) ? count : 0, NULL);
}

RECORDER(Waitany, int count, MPI_Request handles[], int *index, MPI_Status *status)
{
    struct batch batch;
    begin(&batch, call, WAIT_FOR_ANY, count, handles, status, status == MPI_STATUS_IGNORE);
    const int result = NEXT(Waitany)(count, handles, index, batch.statuses);
    return end(&batch, WAIT_FOR_ANY, result, index != NULL, index);
}

RECORDER(Testany, int count, MPI_Request handles[], int *index, int *done, MPI_Status *status)
{
    struct batch batch;
    begin(&batch, call, POLL, count, handles, status, status == MPI_STATUS_IGNORE);
    const int result = NEXT(Testany)(count, handles, index, done, batch.statuses);
    return end(&batch, POLL, result, index && done && *done, index);
}

RECORDER(Waitsome, int count, MPI_Request handles[], int *done_count, int indices[], MPI_Status statuses[])
{
    struct batch batch;
    begin(&batch, call, WAIT_FOR_ANY, count, handles, statuses, statuses == MPI_STATUSES_IGNORE);
    const int result = NEXT(Waitsome)(count, handles, done_count, indices, batch.statuses);
    return end(&batch, WAIT_FOR_ANY, result, has_outputs(result) ? *done_count : 0, indices);
}

RECORDER(Testsome, int count, MPI_Request handles[], int *done_count, int indices[], MPI_Status statuses[])
{
    struct batch batch;
    begin(&batch, call, POLL, count, handles, statuses, statuses == MPI_STATUSES_IGNORE);
    const int result = NEXT(Testsome)(count, handles, done_count, indices, batch.statuses);
    return end(&batch, POLL, result, has_outputs(result) ? *done_count : 0, indices);
}

/* A test that leaves the request to a later call to free. */
RECORDER(Request_get_status, MPI_Request handle, int *done, MPI_Status *status)
{
    struct batch batch;
    begin(&batch, call, POLL, 1, &handle, status, status == MPI_STATUS_IGNORE);
    const int result = NEXT(Request_get_status)(handle, done, batch.statuses);
    if (batch.requests[0] && result == MPI_SUCCESS && *done) {
        lock();
        request_complete(call, batch.requests[0], result, batch.has_statuses ? batch.statuses : NULL);
        unlock();
    }
    return end(&batch, POLL, result, 0, NULL);
}
