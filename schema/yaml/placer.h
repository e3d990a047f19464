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
    uint32_t next; /* The end of the last field. */
    uint32_t end;  /* Of the furthest. */
    uint32_t widest_alignment;
};

static inline uint32_t ut_round_up(uint32_t value, uint32_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* The offset of the next field, unless it states one. */
uint32_t ut_placer_offset(const struct ut_placer *placer, uint32_t alignment);

void ut_placer_add(struct ut_placer *placer, uint32_t offset, uint32_t size, uint32_t alignment);

/* The size of the struct, unless it states one. */
uint32_t ut_placer_size(const struct ut_placer *placer);

/* The alignment of the struct: 1 if no unpacked C struct could have these offsets and this size. */
uint32_t ut_placer_alignment(const struct ut_placer *placer, uint32_t size);

/* An earlier field that shares a byte with field `index`, or null. */
const struct ut_field *ut_overlapped_field(const struct ut_layout *layout, uint32_t index);

#endif
