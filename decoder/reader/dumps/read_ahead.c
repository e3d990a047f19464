#include "decoder/reader/dumps/read_ahead.h"

void read_ahead_order(struct read_ahead *ahead, struct block_order *order, const struct trace_chunk *chunk,
                      uint32_t size_max)
{
    pthread_mutex_lock(&ahead->lock);
    order->chunk = chunk;
    order->size_max = size_max;
    order->state = ORDER_PLACED;
    if (!order->is_queued) {
        *(ahead->first ? &ahead->last->next : &ahead->first) = order;
        ahead->last = order;
        order->next = NULL;
        order->is_queued = true;
    }
    pthread_mutex_unlock(&ahead->lock);
}

bool read_ahead_collect(struct read_ahead *ahead, struct block_order *order, const struct trace_chunk *chunk,
                        struct ut_block_header *header, byte_buffer *raw)
{
    pthread_mutex_lock(&ahead->lock);
    while (order->state == ORDER_BUSY)
        pthread_cond_wait(&ahead->order_done, &ahead->lock);
    const bool is_loaded = order->state == ORDER_DONE && order->chunk == chunk;
    order->state = ORDER_NONE;
    pthread_mutex_unlock(&ahead->lock);
    if (is_loaded) {
        const byte_buffer spare = *raw;
        *raw = order->raw;
        order->raw = spare;
        *header = order->header;
    }
    return is_loaded;
}

/* After a fault the cursor loads the block again, and so reports it in the order of the records. */
bool read_ahead_help(struct read_ahead *ahead, char stored[WHOLE_BLOCK_MAX])
{
    pthread_mutex_lock(&ahead->lock);
    struct block_order *order = ahead->first;
    if (order) {
        ahead->first = order->next;
        order->is_queued = false;
    }
    if (order && order->state == ORDER_PLACED) {
        order->state = ORDER_BUSY;
        pthread_mutex_unlock(&ahead->lock);
        const bool is_loaded = byte_buffer_fit(&order->raw, order->size_max) &&
                               !block_load(ahead->stores, order->chunk->place, &order->header, stored,
                                           order->raw.items, order->size_max);
        pthread_mutex_lock(&ahead->lock);
        order->state = is_loaded ? ORDER_DONE : ORDER_NONE;
        pthread_cond_signal(&ahead->order_done);
    }
    pthread_mutex_unlock(&ahead->lock);
    return order != NULL;
}
