/* Builds the payload of one track event record: on the stack, and in a mapping if it outgrows that. */
#ifndef UTRACE_RUNTIME_ADAPTERS_PERFETTO_ENCODER_H
#define UTRACE_RUNTIME_ADAPTERS_PERFETTO_ENCODER_H

#include <stdbool.h>

#include "runtime/adapters/perfetto/interning.h"
#include "schema/track_event_format.h"

/* docs/timelines.md states these limits. */
enum {
    NAME_SIZE_MAX = 4096,
    VALUE_SIZE_MAX = 32 * 1024,
    /* Arguments, flows and fields end here, so that category, name and track always fit after them. */
    LISTS_SIZE_MAX = 44 * 1024,
    EVENT_SIZE_MAX = UT_SPANNING_MAX - sizeof(uint32_t), /* Less the item that marks it as trimmed. */
    STACK_ROOM = 512,
};

struct encoder {
    uint8_t *bytes;
    uint32_t size;
    uint32_t room;  /* How far `size` can go with no call to encoder_grow. */
    uint32_t limit; /* How far it can go at all. */
    bool trimmed;
    uint8_t on_stack[STACK_ROOM + sizeof(uint32_t)];
};

static inline void encoder_start(struct encoder *encoder)
{
    encoder->bytes = encoder->on_stack;
    encoder->size = 0;
    encoder->room = STACK_ROOM;
    encoder->limit = LISTS_SIZE_MAX;
    encoder->trimmed = false;
}

bool encoder_grow(struct encoder *encoder, size_t more);
void encoder_give_back(struct encoder *encoder);

static inline void encoder_release(struct encoder *encoder)
{
    if (__builtin_expect(encoder->bytes != encoder->on_stack, false))
        encoder_give_back(encoder);
}

/* Where `size` more bytes can go; null, with the event marked as trimmed, if nowhere. `bytes` may move. */
static inline uint8_t *encoder_reserve(struct encoder *encoder, size_t size)
{
    if (__builtin_expect(size > encoder->room - encoder->size, false) && !encoder_grow(encoder, size))
        return NULL;
    return encoder->bytes + encoder->size;
}

static inline void encoder_commit(struct encoder *encoder, const uint8_t *end)
{
    encoder->size = (uint32_t)(end - encoder->bytes);
}

static inline uint8_t *put_head(uint8_t *to, uint32_t kind_and_flags, uint32_t text)
{
    const uint32_t head = kind_and_flags | text << UT_ITEM_TEXT_SHIFT;
    memcpy(to, &head, sizeof head);
    return to + sizeof head;
}

/* `kind` is an enum ut_item_kind. `number` counts only if UT_ITEM_HAS_NUMBER is added to it. */
static inline uint8_t *put_item(uint8_t *to, uint32_t kind, uint32_t text, uint64_t number)
{
    to = put_head(to, kind, text);
    if (!(kind & UT_ITEM_HAS_NUMBER))
        return to;
    memcpy(to, &number, sizeof number);
    return to + sizeof number;
}

enum {
    ITEM_SIZE_MAX = sizeof(uint32_t) + sizeof(uint64_t) /* Without an inline text. */
};

/* These four are false if the item was left out. */
static inline bool encode_item(struct encoder *encoder, uint32_t kind, uint32_t text_id, uint64_t number)
{
    uint8_t *to = encoder_reserve(encoder, ITEM_SIZE_MAX);
    if (to)
        encoder_commit(encoder, put_item(to, kind, text_id, number));
    return to;
}

static inline bool encode_number(struct encoder *encoder, enum ut_item_kind kind, uint64_t number)
{
    return encode_item(encoder, kind | UT_ITEM_HAS_NUMBER, 0, number);
}

/* A null string is left out of its item, and a longer one than `limit` is cut. */
bool encode_inline(struct encoder *encoder, uint32_t kind, const char *string, uint32_t limit,
                   uint64_t number);

/* An item whose text belongs in the catalog. */
bool encode_named(struct encoder *encoder, uint32_t kind, const char *name, uint64_t number);

/* How much of a string is kept: at most `limit` bytes, with no UTF-8 character split. Null counts as trimmed.
 */
uint32_t encoder_measure(struct encoder *encoder, const char *string, uint32_t limit);

#endif
