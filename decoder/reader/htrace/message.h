/* Walks a protobuf message that lies in a store and may be far larger than the window on it. */
#ifndef UTRACE_READER_HTRACE_MESSAGE_H
#define UTRACE_READER_HTRACE_MESSAGE_H

#include <sys/param.h>

#include "decoder/reader/htrace/htrace.h"
#include "decoder/reader/input/protobuf_reader.h"

_Static_assert((int)STORE_WINDOW_SLACK >= (int)WIRE_SLACK, "messages are parsed in the window");

struct htrace_span {
    uint64_t start;
    uint64_t end;
};

struct htrace_field {
    uint32_t tag;
    uint64_t value;
    struct htrace_span content; /* Of UT_WIRE_LEN. */
    bool is_cut;                /* The content would run past the message, and ends with it. */
};

static inline uint64_t htrace_span_size(struct htrace_span span)
{
    return span.end - span.start;
}

/* Takes a field off the front of `message`. False when that is empty or malformed, or the store has failed.
 */
WIRE_INLINE bool htrace_next_field(struct store_window *window, struct htrace_span *message,
                                   struct htrace_field *field)
{
    const size_t size = MIN(htrace_span_size(*message), WIRE_HEAD_MAX);
    const uint8_t *bytes = size > 0 ? store_window_view(window, message->start, size) : NULL;
    struct wire_field head;
    if (!bytes || !wire_read_head(&(struct wire_reader){bytes, bytes + size}, &head))
        return false;
    const uint64_t start = message->start + (uint64_t)(head.bytes - bytes);
    const uint64_t content_size = wire_type(head.tag) == UT_WIRE_LEN ? head.value : 0;
    const bool is_cut = content_size > message->end - start;
    message->start = is_cut ? message->end : start + content_size;
    *field = (struct htrace_field){head.tag, head.value, {start, message->start}, is_cut};
    return true;
}

/* Brings a field's content into the window. False if it is cut or too large, or the store has failed. */
static inline bool htrace_load_field(struct store_window *window, const struct htrace_field *field,
                                     struct wire_reader *content)
{
    const uint64_t size = htrace_span_size(field->content);
    if (field->is_cut || size > HTRACE_MESSAGE_MAX)
        return false;
    const uint8_t *bytes =
        size > 0 ? store_window_view(window, field->content.start, size) : (const void *)"";
    if (!bytes)
        return false;
    *content = (struct wire_reader){bytes, bytes + size};
    return true;
}

/* Cuts the text to fit. */
static inline void htrace_copy_text(char *to, size_t capacity, struct wire_reader text)
{
    const size_t size = MIN(wire_size(text), capacity - 1);
    memcpy(to, text.next, size);
    to[size] = '\0';
}

#endif
