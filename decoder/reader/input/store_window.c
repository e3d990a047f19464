#include "decoder/reader/input/store_window.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct windowed_store windowed_store_of(struct stores *stores, uint32_t number, struct diag *diag)
{
    return (struct windowed_store){stores, number, stores_size(stores, number), stores_name(stores, number),
                                   diag,   false};
}

bool windowed_store_no_memory(struct windowed_store *store)
{
    if (!store->failed)
        diag_no_memory(store->diag);
    store->failed = true;
    return false;
}

struct store_window store_window_on(struct windowed_store *store, size_t read_size)
{
    return (struct store_window){
        .store = store, .read_size = MIN(read_size, store->size + 1), .read_limit = store->size};
}

void store_window_release(struct store_window *window)
{
    free(window->bytes);
    window->bytes = NULL;
    window->capacity = window->size = 0;
}

const uint8_t *store_window_move(struct store_window *window, uint64_t offset, size_t size)
{
    struct windowed_store *store = window->store;
    if (store->failed)
        return NULL;
    const size_t ahead =
        window->read_limit > offset ? MIN(window->read_limit - offset, window->read_size) : 0;
    const size_t wanted = MAX(size, ahead);
    const size_t capacity = MAX(wanted, window->read_size);
    if (capacity != window->capacity) {
        store_window_release(window);
        if (!(window->bytes = calloc(1, capacity + STORE_WINDOW_SLACK))) {
            windowed_store_no_memory(store);
            return NULL;
        }
        window->capacity = capacity;
    }
    const ssize_t got = stores_read(store->stores, store->number, offset, window->bytes, wanted);
    if (got < (ssize_t)size) {
        window->size = 0;
        store->failed = true;
        diag_error(store->diag, "%s: cannot read at byte %" PRIu64 ": %s", store->name, offset,
                   got < 0 ? strerror(errno) : "the file has shrunk");
        return NULL;
    }
    window->offset = offset;
    window->size = (size_t)got;
    return window->bytes;
}
