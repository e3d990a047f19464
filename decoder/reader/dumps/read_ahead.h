/* Lets other threads decompress the blocks that the cursors of a merge will want next. */
#ifndef UTRACE_READER_DUMPS_READ_AHEAD_H
#define UTRACE_READER_DUMPS_READ_AHEAD_H

#include <pthread.h>

#include "decoder/reader/dumps/dump_block.h"
#include "decoder/reader/dumps/trace.h"

/* One cursor's next block. Zero-initialise it, and free `raw.items` once nobody helps any more. */
struct block_order {
    const struct trace_chunk *chunk;
    uint32_t size_max;
    enum {
        ORDER_NONE,
        ORDER_PLACED,
        ORDER_BUSY,
        ORDER_DONE,
    } state;
    bool is_queued;
    struct block_order *next;
    struct ut_block_header header;
    byte_buffer raw;
};

/* Set `stores`, and zero the rest. */
struct read_ahead {
    struct stores *stores;
    pthread_mutex_t lock;
    pthread_cond_t order_done;
    struct block_order *first;
    struct block_order *last;
};

/* The order's last block has been collected. */
void read_ahead_order(struct read_ahead *ahead, struct block_order *order, const struct trace_chunk *chunk,
                      uint32_t size_max);

/* Ends the order. True if a helper has loaded that chunk with no fault; `raw` is then swapped for its bytes.
 */
bool read_ahead_collect(struct read_ahead *ahead, struct block_order *order, const struct trace_chunk *chunk,
                        struct ut_block_header *header, byte_buffer *raw);

/* For any thread: carries out one order. False if there is none. */
bool read_ahead_help(struct read_ahead *ahead, char stored[WHOLE_BLOCK_MAX]);

#endif
