/*
 * Builds a protobuf message in memory, field by field. For per-record paths only: protobuf-c needs 800 ns to
 * pack an event with nine arguments.
 */
#ifndef UTRACE_EXPORT_PROTOBUF_WRITER_H
#define UTRACE_EXPORT_PROTOBUF_WRITER_H

#include <string.h>

#include "decoder/support/array.h"
#include "schema/protobuf_wire.h"

/* Zero-initialise it; free `bytes.items`. Want of memory sticks in `failed`, and spoils the message. */
struct pb_writer {
    ARRAY_OF(uint8_t) bytes;
    bool failed;
};

static inline size_t pb_varint_size(uint64_t value)
{
    return (size_t)(63 - __builtin_clzll(value | 1)) / 7 + 1;
}

/* Room for a tag, a varint and `size` more bytes, or null. Pass the end of what was written to pb_commit. */
static inline uint8_t *pb_room(struct pb_writer *writer, size_t size)
{
    if (__builtin_expect(ARRAY_RESERVE(&writer->bytes, writer->bytes.count + UT_WIRE_HEAD_MAX + size), true))
        return writer->bytes.items + writer->bytes.count;
    writer->failed = true;
    return NULL;
}

static inline void pb_commit(struct pb_writer *writer, const uint8_t *end)
{
    writer->bytes.count = (size_t)(end - writer->bytes.items);
}

static inline void pb_varint(struct pb_writer *writer, uint32_t field, uint64_t value)
{
    uint8_t *to = pb_room(writer, 0);
    if (to)
        pb_commit(writer, ut_put_varint(ut_put_tag(to, field, UT_WIRE_VARINT), value));
}

static inline void pb_fixed64(struct pb_writer *writer, uint32_t field, uint64_t bits)
{
    uint8_t *to = pb_room(writer, 0);
    if (!to)
        return;
    to = ut_put_tag(to, field, UT_WIRE_I64);
    memcpy(to, &bits, sizeof bits);
    pb_commit(writer, to + sizeof bits);
}

static inline void pb_bytes(struct pb_writer *writer, uint32_t field, const void *bytes, size_t size)
{
    uint8_t *to = pb_room(writer, size);
    if (!to)
        return;
    to = ut_put_varint(ut_put_tag(to, field, UT_WIRE_LEN), size);
    memcpy(to, bytes, size);
    pb_commit(writer, to + size);
}

/* Starts a nested message. Pass the result to pb_close. */
static inline size_t pb_open(struct pb_writer *writer, uint32_t field)
{
    uint8_t *to = pb_room(writer, 0);
    if (to)
        pb_commit(writer, ut_put_tag(to, field, UT_WIRE_LEN) + 1);
    return writer->bytes.count;
}

/* pb_open left one byte for the length, so a longer message moves up. */
static inline void pb_close(struct pb_writer *writer, size_t start)
{
    if (!pb_room(writer, 0) || writer->failed)
        return;
    const size_t size = writer->bytes.count - start;
    uint8_t *body = writer->bytes.items + start;
    if (size >= 0x80) {
        const size_t shift = pb_varint_size(size) - 1;
        memmove(body + shift, body, size);
        writer->bytes.count += shift;
    }
    ut_put_varint(body - 1, size);
}

#endif
