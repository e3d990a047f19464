/* Reads protobuf's wire format in place, a field at a time, with no allocation. The bytes are untrusted. */
#ifndef UTRACE_READER_INPUT_PROTOBUF_READER_H
#define UTRACE_READER_INPUT_PROTOBUF_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "schema/protobuf_wire.h"

enum {
    WIRE_HEAD_MAX = 20, /* A tag and a varint, both padded. */
    WIRE_SLACK = 8,
};

/* For `switch (field.tag)`: a field with another wire type than expected is then an unknown one. */
#define WIRE_TAG(number, type) ((uint32_t)(number) << 3 | (type))

/* Unless it is empty, WIRE_SLACK more bytes must be readable at `end`. Their values do not matter. */
struct wire_reader {
    const uint8_t *next;
    const uint8_t *end;
};

struct wire_field {
    uint32_t tag;
    uint64_t value;       /* For UT_WIRE_LEN, their number. */
    const uint8_t *bytes; /* What follows the head. */
};

static inline uint32_t wire_number(uint32_t tag)
{
    return tag >> 3;
}

static inline enum ut_wire_type wire_type(uint32_t tag)
{
    return (enum ut_wire_type)(tag & 7);
}

#define WIRE_INLINE static inline __attribute__((always_inline))

/* Each reading function leaves the reader as it was when it fails. */
WIRE_INLINE bool wire_read_varint(struct wire_reader *reader, uint64_t *value)
{
    const uint8_t *next = reader->next;
    if (next == reader->end)
        return false;
    /* Up to eight bytes take no branch on their number, which the processor could not predict. */
    uint64_t bits;
    memcpy(&bits, next, sizeof bits);
    const uint64_t last_bytes = ~bits & UINT64_C(0x8080808080808080);
    if (last_bytes != 0) {
        const ptrdiff_t size = __builtin_ctzll(last_bytes) / 8 + 1;
        if (size > reader->end - next)
            return false;
        bits &= last_bytes ^ (last_bytes - 1);
        bits = (bits & UINT64_C(0x007f007f007f007f)) | (bits & UINT64_C(0x7f007f007f007f00)) >> 1;
        bits = (bits & UINT64_C(0x00003fff00003fff)) | (bits & UINT64_C(0x3fff00003fff0000)) >> 2;
        *value = (bits & UINT64_C(0x000000000fffffff)) | (bits & UINT64_C(0x0fffffff00000000)) >> 4;
        reader->next += size;
        return true;
    }
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && next < reader->end; shift += 7) {
        sum |= (uint64_t)(*next & 0x7f) << shift;
        if (*next++ < 0x80) {
            *value = sum;
            reader->next = next;
            return true;
        }
    }
    return false;
}

/* The same, for what is nearly always one byte: tags and sizes. */
WIRE_INLINE bool wire_read_short_varint(struct wire_reader *reader, uint64_t *value)
{
    if (reader->next == reader->end || *reader->next >= 0x80)
        return wire_read_varint(reader, value);
    *value = *reader->next++;
    return true;
}

/* A field without the content of UT_WIRE_LEN, which need not be at hand. Groups count as malformed. */
WIRE_INLINE bool wire_read_head(struct wire_reader *reader, struct wire_field *field)
{
    struct wire_reader rest = *reader;
    uint64_t tag;
    if (!wire_read_short_varint(&rest, &tag) || tag < WIRE_TAG(1, 0) || tag > UINT32_MAX)
        return false;
    field->tag = (uint32_t)tag;
    const enum ut_wire_type type = wire_type(field->tag);
    if (type == UT_WIRE_VARINT) {
        if (!wire_read_varint(&rest, &field->value))
            return false;
    } else if (type == UT_WIRE_LEN) {
        if (!wire_read_short_varint(&rest, &field->value))
            return false;
    } else if (type == UT_WIRE_I64 && rest.end - rest.next >= 8) {
        memcpy(&field->value, rest.next, 8);
        rest.next += 8;
    } else if (type == UT_WIRE_I32 && rest.end - rest.next >= 4) {
        uint32_t value;
        memcpy(&value, rest.next, 4);
        field->value = value;
        rest.next += 4;
    } else {
        return false;
    }
    field->bytes = reader->next = rest.next;
    return true;
}

/* False at the end of the message, and at a malformed field: wire_is_done tells which. */
WIRE_INLINE bool wire_read_field(struct wire_reader *reader, struct wire_field *field)
{
    struct wire_reader rest = *reader;
    if (!wire_read_head(&rest, field))
        return false;
    if (wire_type(field->tag) == UT_WIRE_LEN) {
        if (field->value > (uint64_t)(rest.end - rest.next))
            return false;
        rest.next += field->value;
    }
    *reader = rest;
    return true;
}

/*
 * wire_read_field if the next field has this tag, below 2^14, of a varint or of UT_WIRE_LEN. For
 * messages whose fields mostly come in one order, it is faster than a loop over any tag. `is_short` is a
 * hint: see wire_read_short_varint.
 */
WIRE_INLINE bool wire_take_field(struct wire_reader *reader, uint32_t tag, bool is_short,
                                 struct wire_field *field)
{
    const ptrdiff_t size = tag < 0x80 ? 1 : 2;
    if (reader->end - reader->next <= size ||
        (size == 1 ? reader->next[0] != tag
                   : reader->next[0] != (uint8_t)(tag | 0x80) || reader->next[1] != tag >> 7))
        return false;
    struct wire_reader rest = {reader->next + size, reader->end};
    const bool has_content = wire_type(tag) == UT_WIRE_LEN;
    if (!(is_short ? wire_read_short_varint(&rest, &field->value) : wire_read_varint(&rest, &field->value)) ||
        (has_content && field->value > (uint64_t)(rest.end - rest.next)))
        return false;
    field->tag = tag;
    field->bytes = rest.next;
    reader->next = rest.next + (has_content ? field->value : 0);
    return true;
}

static inline bool wire_is_done(const struct wire_reader *reader)
{
    return reader->next == reader->end;
}

/* The content of a UT_WIRE_LEN field that wire_read_field gave. */
static inline struct wire_reader wire_content(const struct wire_field *field)
{
    return (struct wire_reader){field->bytes, field->bytes + field->value};
}

static inline size_t wire_size(struct wire_reader reader)
{
    return (size_t)(reader.end - reader.next);
}

WIRE_INLINE bool wire_is_well_formed(struct wire_reader message)
{
    struct wire_field field;
    while (wire_read_field(&message, &field))
        continue;
    return wire_is_done(&message);
}

#endif
