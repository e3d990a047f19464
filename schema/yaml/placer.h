/* Where a schema puts the fields that state no offset, and how large it makes a struct that states no size.
 */
#ifndef UTRACE_SCHEMA_YAML_PLACER_H
#define UTRACE_SCHEMA_YAML_PLACER_H

#include "schema/layout.h"

enum ut_arrangement {
    UT_ARRANGEMENT_NATURAL,
    UT_ARRANGEMENT_PACKED,
    UT_ARRANGEMENT_AUTO, /* Either, by each record's length, as for the TRACE_STRUCT_* macros. */
};

/* Initialise with `{.packed = ...}`. */
struct ut_placer {
    bool packed;
    bool misaligned;
    uint32_t next_bit; /* The end of the last field. */
    uint32_t end_bit;  /* Of the furthest. */
    uint32_t widest_alignment;
};

static inline uint32_t ut_round_up(uint32_t value, uint32_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Where a field of a layout starts and ends, in bits from the start of the struct. */
struct ut_bit_range {
    uint32_t start;
    uint32_t end;
};

static inline struct ut_bit_range ut_field_range(const struct ut_field *field, enum ut_reading reading)
{
    const uint32_t start = 8 * field->offset[reading] + field->bit_offset;
    return (struct ut_bit_range){
        start, start + (field->bits != 0 ? field->bits : 8 * field->element_size * field->count)};
}

/* The first bit of the next field, unless it states an offset. `bits` is 0 unless it is a bit-field. */
uint32_t ut_placer_start(const struct ut_placer *placer, uint32_t alignment, uint32_t bits);

void ut_placer_add(struct ut_placer *placer, struct ut_bit_range range, uint32_t alignment, uint32_t bits);

/* The size of the struct, unless it states one. */
uint32_t ut_placer_size(const struct ut_placer *placer);

/* The alignment of the struct: 1 if no unpacked C struct could have these offsets and this size. */
uint32_t ut_placer_alignment(const struct ut_placer *placer, uint32_t size);

/* An earlier field that shares a bit with field `index`, or null. */
const struct ut_field *ut_overlapped_field(const struct ut_layout *layout, uint32_t index);

#endif
