#include "runtime/adapters/mpi/requests.h"

#include <stdlib.h>
#include <time.h>

static const int64_t POLL_RECORDS_APART_NS = 20000000;

static struct request *free_requests;

/* The polls' age starts anew with any other record, so that a rank that polls between its steps is not
 * waiting. */
bool is_time_to_record(struct poll *poll)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const int64_t now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    if (poll->first_ns == 0 || poll->progress != recorder.progress)
        *poll = (struct poll){now_ns, now_ns, recorder.progress};
    const int64_t since_ns = now_ns - poll->recorded_ns;
    if (since_ns < POLL_RECORDS_APART_NS || since_ns < (poll->recorded_ns - poll->first_ns) / 2)
        return false;
    poll->recorded_ns = now_ns;
    return true;
}

void request_record(const struct call *call, struct request *request, uint8_t phase)
{
    for (size_t i = 0; i < request->count; i++)
        record(call, &request->operations[i], phase);
}

static void start_request(const struct call *call, struct request *request)
{
    request->is_active = true;
    request->may_be_cancelled = false;
    request->marked_at = 0;
    request->poll.first_ns = 0;
    for (struct operation *operation = request->operations; operation < request->operations + request->count;
         operation++) {
        if (operation->channel) {
            post_message(call, operation);
        } else {
            operation->collective.comm = operation->group->id;
            operation->collective.seq = operation->group->collectives++;
            record(call, operation, REC_PHASE_POSTED);
        }
    }
}

void request_end(const struct call *call, struct request *request, uint8_t phase, const MPI_Status *status)
{
    for (size_t i = 0; request->is_active && i < request->count; i++) {
        if (request->operations[i].channel)
            end_message(call, &request->operations[i], phase, status);
        else
            record(call, &request->operations[i], phase);
    }
    request->is_active = false;
}

void request_forget(struct request *request)
{
    map_remove(&recorder.requests, request->key, request);
    for (size_t i = 0; i < request->count; i++)
        group_release(request->operations[i].group);
    request->next_free = free_requests;
    free_requests = request;
}

void request_complete(const struct call *call, struct request *request, int error, const MPI_Status *status)
{
    int is_cancelled = 0;
    if (request->is_active && error == MPI_SUCCESS &&
        (request->may_be_cancelled || request->made != MPI_COMM_NULL)) {
        unlock();
        if (request->may_be_cancelled && status)
            PMPI_Test_cancelled(status, &is_cancelled);
        adopt_made(request->made, &request->operations[0].collective, "Comm_idup");
        lock();
    }
    request_end(call, request,
                error != MPI_SUCCESS ? REC_PHASE_FAILED
                : is_cancelled       ? REC_PHASE_CANCELLED
                                     : REC_PHASE_FINISHED,
                status);
}

/* MPI may give one handle to all requests that are complete at once. So one whose handle recurs has ended. */
static void displace(const struct call *call, uint64_t key)
{
    struct request *earlier = map_get(&recorder.requests, key);
    if (earlier && earlier->is_claimed) {
        map_remove(&recorder.requests, key, earlier);
    } else if (earlier) {
        request_end(call, earlier, REC_PHASE_FINISHED, NULL);
        request_forget(earlier);
    }
}

static void add_request(const struct call *call, uint64_t key, enum start start,
                        const struct operation *operations, size_t count, MPI_Comm made)
{
    struct request *request = free_requests ? free_requests : calloc(1, sizeof *request);
    if (!request)
        return;
    free_requests = request->next_free;
    request->count = 0;
    request->key = key;
    request->made = made;
    request->is_persistent = start == START_LATER;
    request->is_active = request->is_claimed = request->needs_status = request->may_be_cancelled = false;
    for (size_t i = 0; i < count; i++) {
        if (operations[i].group) {
            request->operations[request->count++] = operations[i];
            request->needs_status |= is_wildcard(&operations[i]);
            operations[i].group->users++;
        }
    }
    if (request->count == 0 || !map_put(&recorder.requests, key, request))
        request_forget(request);
    else if (start == START_NOW)
        start_request(call, request);
}

int follow_request(const struct call *call, int result, const MPI_Request *request, enum start start,
                   const struct operation *operations, size_t count, MPI_Comm made)
{
    if (result == MPI_SUCCESS) {
        lock();
        displace(call, KEY_OF(*request));
        add_request(call, KEY_OF(*request), start, operations, count, made);
        unlock();
    }
    return result;
}

/* Open MPI may give a persistent request a new handle when it starts. */
static void restart(const struct call *call, uint64_t old_key, uint64_t key)
{
    struct request *request = map_get(&recorder.requests, old_key);
    if (!request || !request->is_persistent)
        return;
    request_end(call, request, REC_PHASE_FINISHED, NULL);
    if (key != old_key) {
        map_remove(&recorder.requests, old_key, request);
        displace(call, key);
        request->key = key;
        map_put(&recorder.requests, key, request);
    }
    start_request(call, request);
}

RECORDER(Start, MPI_Request *handle)
{
    const uint64_t old_key = handle ? KEY_OF(*handle) : 0;
    const int result = NEXT(Start)(handle);
    lock();
    if (handle && result == MPI_SUCCESS)
        restart(call, old_key, KEY_OF(*handle));
    unlock();
    return result;
}

RECORDER(Startall, int count, MPI_Request handles[])
{
    uint64_t on_stack[64];
    uint64_t *old_keys = count > 64 ? malloc((size_t)count * sizeof *old_keys) : on_stack;
    const int known_count = old_keys && handles ? count : 0;
    for (int i = 0; i < known_count; i++)
        old_keys[i] = KEY_OF(handles[i]);
    const int result = NEXT(Startall)(count, handles);
    lock();
    for (int i = 0; result == MPI_SUCCESS && i < known_count; i++)
        restart(call, old_keys[i], KEY_OF(handles[i]));
    unlock();
    if (old_keys != on_stack)
        free(old_keys);
    return result;
}

/*
 * Later receives are numbered by whether this one was cancelled, so that is asked at once. With threads,
 * another may be about to free the request, and will then see its status itself.
 */
RECORDER(Cancel, MPI_Request *handle)
{
    lock();
    struct request *request = handle ? map_get(&recorder.requests, KEY_OF(*handle)) : NULL;
    if (request)
        request->may_be_cancelled = request->needs_status = true;
    unlock();
    const int result = NEXT(Cancel)(handle);
    int is_done = 0;
    MPI_Status status;
    if (request && !recorder.is_threaded && result == MPI_SUCCESS)
        PMPI_Request_get_status(*handle, &is_done, &status);
    if (is_done)
        request_complete(call, request, MPI_SUCCESS, &status);
    return result;
}

/* An active operation goes on unseen, and the rank will never wait for it. */
RECORDER(Request_free, MPI_Request *handle)
{
    lock();
    struct request *request = handle ? map_get(&recorder.requests, KEY_OF(*handle)) : NULL;
    if (request && !request->is_claimed) {
        request_end(call, request, request->may_be_cancelled ? REC_PHASE_CANCELLED : REC_PHASE_FINISHED,
                    NULL);
        request_forget(request);
    }
    unlock();
    return NEXT(Request_free)(handle);
}
