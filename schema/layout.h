/* The layout of a struct record: its fields, and where they lie in a record of a given length. */
#ifndef UTRACE_SCHEMA_LAYOUT_H
#define UTRACE_SCHEMA_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    UT_LAYOUT_SIZE_MAX = 1 << 20,
    UT_LAYOUT_FIELDS_MAX = 4096,
    UT_LAYOUT_DEPTH_MAX = 16,
    UT_LAYOUT_VALUES_MAX = 1 << 20, /* With nested structs and arrays written out. */
    UT_LAYOUT_TEXT_MAX = 4096,      /* Of any name or unit. */
};

#define UT_NO_OFFSET UINT32_MAX

/* These four enums' values are those of the format, and for types and modes those of the API as well. */
enum ut_type {
    UT_TYPE_CHAR = 0,
    UT_TYPE_INT8 = 1,
    UT_TYPE_UINT8 = 2,
    UT_TYPE_INT16 = 3,
    UT_TYPE_UINT16 = 4,
    UT_TYPE_INT32 = 5,
    UT_TYPE_UINT32 = 6,
    UT_TYPE_INT64 = 7,
    UT_TYPE_UINT64 = 8,
    UT_TYPE_FLOAT32 = 32,
    UT_TYPE_FLOAT64 = 33,
    UT_TYPE_STRING = 48, /* A uint16_t of UT_STRING_*. The bytes follow the struct, in field order. */
    UT_TYPE_STRUCT = 64,
};

enum ut_show {
    UT_SHOW_DEC = 0,
    UT_SHOW_BIN = 1,
    UT_SHOW_HEX = 2,
    UT_SHOW_CHAR = 3,
    UT_SHOW_SYMBOL = 4, /* An address in the recording process. */
    UT_SHOW_BOOL = 5,
};

enum {
    UT_STRING_LENGTH_MASK = 0x7fff,
    UT_STRING_CUT = 0x8000,
    UT_STRING_NULL = 0xffff,
};

enum ut_role {
    UT_ROLE_NONE = 0,
    UT_ROLE_GROUP = 1,
    UT_ROLE_SEQUENCE = 2,
    UT_ROLE_PHASE = 3,
    UT_ROLE_MATCH = 4,
    UT_ROLE_PEER = 5,
    UT_ROLE_DIRECTION = 6,
    UT_ROLE_TAG = 7,
    UT_ROLE_RANK = 8,
    UT_ROLE_SITE = 9,
    UT_ROLE_SENT = 10,
    UT_ROLE_RECEIVED = 11,
    UT_ROLE_FAULT_ADDRESS = 12,
    UT_ROLES,
};

enum ut_naming {
    UT_NAMING_NONE = 0,
    UT_NAMING_ENUM = 1,
    UT_NAMING_FLAGS = 2,
};

/* Where fields with no declared offset lie. */
enum ut_reading {
    UT_READING_PACKED = 0,
    UT_READING_NATURAL = 1,
    UT_READINGS = 2,
};

struct ut_named_value {
    uint64_t value; /* As ut_type_load gives it. */
    char *name;
};

/* A field owns all that it points to. */
struct ut_field {
    char *name;
    char *unit;      /* Or null. */
    char *clock;     /* The device's clock that it is a time on, or null. */
    char *enum_name; /* What a schema calls `values`, or null. */
    enum ut_type type;
    enum ut_show show;
    enum ut_role role;
    enum ut_naming naming;
    bool is_array;
    uint8_t bits;             /* Of a bit-field, which needs a declared offset; else 0. */
    uint8_t bit_offset;       /* 0 to 7: its lowest bit, in the byte at its offset. */
    uint32_t count;           /* Elements; 1 unless an array. */
    uint32_t declared_offset; /* Or UT_NO_OFFSET: after the field before. */
    struct ut_named_value *values;
    uint32_t value_count;
    struct ut_layout *nested; /* For UT_TYPE_STRUCT. It must have a declared size. */

    /* Set by ut_layout_add. */
    uint32_t element_size; /* Of a bit-field: the 1 to 9 bytes that it touches. */
    uint32_t offset[UT_READINGS];
};

struct ut_layout {
    char *name;
    char *format; /* Or null. The fields are its arguments, as printf_format.h lists them. */
    char *c_type; /* Or null. The existing C type that it describes. Schemas have this, and dumps do not. */
    uint32_t declared_size; /* With tail padding; 0 if not declared. */
    struct ut_field *fields;
    uint32_t field_count;

    /* Kept by ut_layout_add. */
    uint32_t end[UT_READINGS]; /* Of the furthest field. */
    uint32_t alignment;
    uint32_t depth;       /* Levels of struct below this one. */
    uint32_t value_count; /* With nested structs and arrays written out. */
    bool readings_differ;
    bool has_strings;
};

/* Null for want of memory. */
struct ut_layout *ut_layout_create(const char *name);
void ut_layout_free(struct ut_layout *layout);
void ut_field_release(struct ut_field *field);

/* Appends the field, taking over what it owns in either case. Returns null, or why the field is refused. */
const char *ut_layout_add(struct ut_layout *layout, struct ut_field *field);

/* The size of the C struct: the declared one, else that under natural alignment with tail padding. */
uint32_t ut_layout_size(const struct ut_layout *layout);

/* How to read a record of `length` bytes as submitted. `*guessed`: it fits neither reading, and they differ.
 */
enum ut_reading ut_layout_reading(const struct ut_layout *layout, uint32_t length, bool *guessed);

/* 0 for a struct or an unknown type. */
uint32_t ut_type_size(enum ut_type type);

/* As in a schema, such as "uint32"; null for an unknown type. */
const char *ut_type_name(enum ut_type type);

static inline bool ut_type_is_signed(enum ut_type type)
{
    return type <= UT_TYPE_UINT64 && type % 2 == 1;
}

static inline bool ut_type_is_float(enum ut_type type)
{
    return type == UT_TYPE_FLOAT32 || type == UT_TYPE_FLOAT64;
}

/* One element, at any alignment. Signed types are sign-extended; floats give their bits. */
uint64_t ut_type_load(enum ut_type type, const void *bytes);
double ut_type_load_float(enum ut_type type, const void *bytes);

/* The width of one element. */
static inline uint32_t ut_field_bits(const struct ut_field *field)
{
    return field->bits != 0 ? field->bits : 8 * ut_type_size(field->type);
}

/* What an integer field gives back once `value` is stored in it: its low bits, sign-extended if it is signed.
 */
uint64_t ut_field_narrow(const struct ut_field *field, uint64_t value);

struct ut_string {
    const char *bytes; /* Null for a null pointer. */
    uint32_t length;
    bool is_cut;
};

/* The value of one of the layout's own string fields. False if the payload does not hold the field. */
bool ut_layout_string(const struct ut_layout *layout, const struct ut_field *field, const uint8_t *payload,
                      uint32_t size, struct ut_string *string);

/* Whether a record of `length` bytes, as submitted, can be one of this struct. */
bool ut_layout_fits(const struct ut_layout *layout, uint32_t length);

/* The name that an enum field gives to `value`, or null. */
const char *ut_field_value_name(const struct ut_field *field, uint64_t value);

#endif
