/* A nonblocking operation has started when the program waits for it, and finished when its request is freed.
 */
#include <pthread.h>
#include <stdlib.h>

#include "recorder.h"

enum {
    BUCKETS = 1021
};

struct pending {
    struct pending *next;
    MPI_Request request;
    struct operation operation;
};

/* Oldest first: MPI may give one handle to all operations that are complete at once. */
static struct pending *buckets[BUCKETS];
static pthread_mutex_t buckets_lock = PTHREAD_MUTEX_INITIALIZER;

/* The link to the oldest entry of the request or, with `to_end`, the link after all entries. */
static struct pending **find(MPI_Request request, bool to_end)
{
    struct pending **link = &buckets[(uintptr_t)request % BUCKETS];
    while (*link && (to_end || (*link)->request != request))
        link = &(*link)->next;
    return link;
}

int follow_request(struct operation *operation, int result, const MPI_Request *request)
{
    struct pending *pending =
        operation->communicator && result == MPI_SUCCESS ? malloc(sizeof *pending) : NULL;
    if (!pending) {
        finish(operation, NULL);
        return result;
    }
    *pending = (struct pending){.request = *request, .operation = *operation};
    operation->communicator->users++;
    pthread_mutex_lock(&buckets_lock);
    *find(*request, true) = pending;
    pthread_mutex_unlock(&buckets_lock);
    return result;
}

static void start_request(MPI_Request request)
{
    pthread_mutex_lock(&buckets_lock);
    struct pending *pending = *find(request, false);
    if (pending)
        record(&pending->operation, REC_PHASE_STARTED);
    pthread_mutex_unlock(&buckets_lock);
}

/* `before` is what the handle was before the call that may have freed it. */
static void finish_if_freed(MPI_Request before, MPI_Request after, const MPI_Status *status)
{
    if (before == MPI_REQUEST_NULL || after != MPI_REQUEST_NULL)
        return;
    pthread_mutex_lock(&buckets_lock);
    struct pending **link = find(before, false), *pending = *link;
    if (pending)
        *link = pending->next;
    pthread_mutex_unlock(&buckets_lock);
    if (pending) {
        finish(&pending->operation, status);
        communicator_release(pending->operation.communicator);
        free(pending);
    }
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    MPI_Status own_status;
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    MPI_Request before = *request;
    start_request(before);
    const int result = PMPI_Wait(request, status);
    finish_if_freed(before, *request, status);
    return result;
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    MPI_Status own_status;
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    MPI_Request before = *request;
    const int result = PMPI_Test(request, done, status);
    finish_if_freed(before, *request, status);
    return result;
}

int MPI_Request_free(MPI_Request *request)
{
    MPI_Request before = *request;
    const int result = PMPI_Request_free(request);
    finish_if_freed(before, *request, NULL);
    return result;
}

/* The handles of a call on several requests, and room for the statuses that the program does not want. */
struct batch {
    int count;
    const MPI_Request *requests;
    MPI_Status *statuses;
    MPI_Request *before;
};

static struct batch begin_batch(int count, const MPI_Request *requests, MPI_Status *statuses)
{
    struct batch batch = {count, requests, statuses, NULL};
    if (count > 0)
        batch.before = calloc((size_t)count, sizeof(MPI_Request) + sizeof(MPI_Status));
    for (int i = 0; batch.before && i < count; i++)
        batch.before[i] = requests[i];
    if (batch.before && statuses == MPI_STATUSES_IGNORE)
        batch.statuses = (MPI_Status *)(batch.before + count);
    return batch;
}

/* Status n is that of request `indices[n]` or, with no indices, of request n. */
static int end_batch(struct batch *batch, int result, int status_count, const int *indices)
{
    for (int n = 0; batch->before && n < status_count; n++) {
        const int i = indices ? indices[n] : n;
        if (i >= 0 && i < batch->count)
            finish_if_freed(batch->before[i], batch->requests[i], &batch->statuses[n]);
    }
    free(batch->before);
    return result;
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
    struct batch batch = begin_batch(count, requests, statuses);
    for (int i = 0; i < count; i++)
        start_request(requests[i]);
    return end_batch(&batch, PMPI_Waitall(count, requests, batch.statuses), count, NULL);
}

int MPI_Testall(int count, MPI_Request requests[], int *done, MPI_Status statuses[])
{
    struct batch batch = begin_batch(count, requests, statuses);
    return end_batch(&batch, PMPI_Testall(count, requests, done, batch.statuses), count, NULL);
}

int MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    MPI_Status own_status;
    struct batch batch = begin_batch(count, requests, status == MPI_STATUS_IGNORE ? &own_status : status);
    return end_batch(&batch, PMPI_Waitany(count, requests, index, batch.statuses), 1, index);
}

int MPI_Testany(int count, MPI_Request requests[], int *index, int *done, MPI_Status *status)
{
    MPI_Status own_status;
    struct batch batch = begin_batch(count, requests, status == MPI_STATUS_IGNORE ? &own_status : status);
    return end_batch(&batch, PMPI_Testany(count, requests, index, done, batch.statuses), 1, index);
}

int MPI_Waitsome(int count, MPI_Request requests[], int *done_count, int indices[], MPI_Status statuses[])
{
    struct batch batch = begin_batch(count, requests, statuses);
    const int result = PMPI_Waitsome(count, requests, done_count, indices, batch.statuses);
    return end_batch(&batch, result, *done_count, indices);
}

int MPI_Testsome(int count, MPI_Request requests[], int *done_count, int indices[], MPI_Status statuses[])
{
    struct batch batch = begin_batch(count, requests, statuses);
    const int result = PMPI_Testsome(count, requests, done_count, indices, batch.statuses);
    return end_batch(&batch, result, *done_count, indices);
}
