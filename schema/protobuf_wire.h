/* The primitives of protobuf's wire format, which both the track event library and the exporter write. */
#ifndef UTRACE_SCHEMA_PROTOBUF_WIRE_H
#define UTRACE_SCHEMA_PROTOBUF_WIRE_H

#include <stdint.h>

enum ut_wire_type {
    UT_WIRE_VARINT = 0,
    UT_WIRE_I64 = 1,
    UT_WIRE_LEN = 2,
    UT_WIRE_I32 = 5,
};

enum {
    UT_WIRE_FIELD_MAX = (1 << 29) - 1,
    UT_WIRE_HEAD_MAX = 15, /* Of a tag and a varint. */
    UT_PADDED_VARINT_SIZE = 4,
    UT_PADDED_VARINT_MAX = (1 << 28) - 1,
};

/* Each returns the end of what it wrote. */
static inline uint8_t *ut_put_varint(uint8_t *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

static inline uint8_t *ut_put_tag(uint8_t *to, uint32_t field, enum ut_wire_type type)
{
    return ut_put_varint(to, (uint64_t)field << 3 | type);
}

/* A varint of fixed size, for a value that is known only after what follows it has been written. */
static inline uint8_t *ut_put_padded_varint(uint8_t *to, uint32_t value)
{
    for (int index = 1; index < UT_PADDED_VARINT_SIZE; index++, value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = value & 0x7f;
    return to;
}

#endif
