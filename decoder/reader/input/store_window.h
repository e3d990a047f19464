/* A buffer that slides over a store, so that a file of any size is parsed in place in little memory. */
#ifndef UTRACE_READER_INPUT_STORE_WINDOW_H
#define UTRACE_READER_INPUT_STORE_WINDOW_H

#include <stddef.h>

#include "decoder/reader/input/stores.h"

enum {
    STORE_WINDOW_SLACK = 8 /* So many bytes after any view may be read, for loads of whole words. */
};

/* What the windows on one store share. */
struct windowed_store {
    struct stores *stores;
    uint32_t number;
    uint64_t size;
    const char *name;
    struct diag *diag;
    bool failed; /* After an error: a read failed, or memory ran out. No window moves any more. */
};

struct store_window {
    struct windowed_store *store;
    size_t read_size;    /* A move reads this much, if less was asked for, */
    uint64_t read_limit; /* but not beyond this offset. */
    uint8_t *bytes;
    size_t capacity;
    uint64_t offset;
    size_t size;
};

struct windowed_store windowed_store_of(struct stores *stores, uint32_t number, struct diag *diag);

/* Reports that memory ran out, unless the store has failed before. Returns false. */
bool windowed_store_no_memory(struct windowed_store *store);

struct store_window store_window_on(struct windowed_store *store, size_t read_size);
void store_window_release(struct store_window *window);

const uint8_t *store_window_move(struct store_window *window, uint64_t offset, size_t size);

/* Bytes that lie within the store, valid until the next call. Null once the store has failed. */
static inline const uint8_t *store_window_view(struct store_window *window, uint64_t offset, size_t size)
{
    const uint64_t start = offset - window->offset;
    if (start < window->size && size <= window->size - start)
        return window->bytes + start;
    return store_window_move(window, offset, size);
}

#endif
