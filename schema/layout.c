#include "schema/layout.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    uint32_t size;
} types[] = {
    [UT_TYPE_CHAR] = {"char", 1},       [UT_TYPE_INT8] = {"int8", 1},       [UT_TYPE_UINT8] = {"uint8", 1},
    [UT_TYPE_INT16] = {"int16", 2},     [UT_TYPE_UINT16] = {"uint16", 2},   [UT_TYPE_INT32] = {"int32", 4},
    [UT_TYPE_UINT32] = {"uint32", 4},   [UT_TYPE_INT64] = {"int64", 8},     [UT_TYPE_UINT64] = {"uint64", 8},
    [UT_TYPE_FLOAT32] = {"float32", 4}, [UT_TYPE_FLOAT64] = {"float64", 8}, [UT_TYPE_STRUCT] = {"struct", 0},
    [UT_TYPE_STRING] = {"string", 2},
};

uint32_t ut_type_size(enum ut_type type)
{
    return type <= UT_TYPE_STRUCT ? types[type].size : 0;
}

const char *ut_type_name(enum ut_type type)
{
    return type <= UT_TYPE_STRUCT ? types[type].name : NULL;
}

uint64_t ut_type_load(enum ut_type type, const void *bytes)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } raw;
    const bool is_signed = ut_type_is_signed(type);
    switch (ut_type_size(type)) {
    case 1:
        memcpy(&raw, bytes, 1);
        return is_signed ? (uint64_t)(int8_t)raw.u8 : raw.u8;
    case 2:
        memcpy(&raw, bytes, 2);
        return is_signed ? (uint64_t)(int16_t)raw.u16 : raw.u16;
    case 4:
        memcpy(&raw, bytes, 4);
        return is_signed ? (uint64_t)(int32_t)raw.u32 : raw.u32;
    case 8:
        memcpy(&raw, bytes, 8);
        return raw.u64;
    default:
        return 0;
    }
}

double ut_type_load_float(enum ut_type type, const void *bytes)
{
    if (type == UT_TYPE_FLOAT32) {
        float single;
        memcpy(&single, bytes, sizeof single);
        return single;
    }
    double value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

uint64_t ut_field_narrow(const struct ut_field *field, uint64_t value)
{
    const uint32_t spare = 64 - ut_field_bits(field);
    return ut_type_is_signed(field->type) ? (uint64_t)((int64_t)(value << spare) >> spare)
                                          : value << spare >> spare;
}

bool ut_layout_string(const struct ut_layout *layout, const struct ut_field *field, const uint8_t *payload,
                      uint32_t size, struct ut_string *string)
{
    uint32_t start = ut_layout_size(layout);
    for (const struct ut_field *other = layout->fields; other <= field; other++) {
        if (other->type != UT_TYPE_STRING)
            continue;
        uint16_t word;
        if (other->offset[UT_READING_PACKED] + sizeof word > size)
            return false;
        memcpy(&word, payload + other->offset[UT_READING_PACKED], sizeof word);
        *string = (struct ut_string){0};
        if (word == UT_STRING_NULL)
            continue;
        start = start < size ? start : size;
        const uint32_t length = word & UT_STRING_LENGTH_MASK, held = size - start;
        *string = (struct ut_string){(const char *)payload + start, length < held ? length : held,
                                     (word & UT_STRING_CUT) || length > held};
        start += length;
    }
    return true;
}

struct ut_layout *ut_layout_create(const char *name)
{
    struct ut_layout *layout = calloc(1, sizeof *layout);
    if (!layout)
        return NULL;
    layout->alignment = 1;
    layout->name = strdup(name);
    if (!layout->name) {
        free(layout);
        return NULL;
    }
    return layout;
}

void ut_field_release(struct ut_field *field)
{
    for (uint32_t i = 0; i < field->value_count; i++)
        free(field->values[i].name);
    free(field->values);
    free(field->name);
    free(field->unit);
    free(field->clock);
    free(field->enum_name);
    ut_layout_free(field->nested);
    *field = (struct ut_field){0};
}

void ut_layout_free(struct ut_layout *layout)
{
    if (!layout)
        return;
    for (uint32_t i = 0; i < layout->field_count; i++)
        ut_field_release(&layout->fields[i]);
    free(layout->fields);
    free(layout->name);
    free(layout->format);
    free(layout->c_type);
    free(layout);
}

static uint32_t round_up(uint32_t value, uint32_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static const char *check_bits(const struct ut_field *field)
{
    if (field->type > UT_TYPE_UINT64 || field->is_array || field->nested)
        return "only a single integer can be a bit-field";
    if (field->bits > 8 * ut_type_size(field->type))
        return "it has more bits than its type";
    return field->bit_offset > 7 || field->declared_offset == UT_NO_OFFSET ? "its bits have no place" : NULL;
}

static const char *check_field(const struct ut_field *field)
{
    if (!field->name || field->name[0] == '\0')
        return "it has no name";
    if (strlen(field->name) > UT_LAYOUT_TEXT_MAX)
        return "its name is longer than 4096 bytes";
    if (!ut_type_name(field->type))
        return "its type is unknown";
    if (field->show > UT_SHOW_BOOL)
        return "its show mode is unknown";
    if (field->count == 0 || (field->count > 1 && !field->is_array))
        return "its length does not fit its type";
    if ((field->type == UT_TYPE_STRUCT) != (field->nested != NULL))
        return "its type and its nested struct disagree";
    if (field->bits != 0)
        return check_bits(field);
    if (field->type == UT_TYPE_STRING && (field->is_array || field->declared_offset == UT_NO_OFFSET))
        return "a string must be single, and have an offset";
    if (!field->nested)
        return NULL;
    if (field->nested->declared_size == 0 || field->nested->has_strings || field->nested->format ||
        field->nested->readings_differ ||
        field->nested->declared_size < field->nested->end[UT_READING_PACKED])
        return "its struct has no fixed size";
    return field->nested->depth + 1 >= UT_LAYOUT_DEPTH_MAX ? "structs nest more than 16 deep" : NULL;
}

static uint32_t field_alignment(const struct ut_field *field)
{
    return field->nested ? field->nested->alignment : ut_type_size(field->type);
}

static const char *place_field(const struct ut_layout *layout, struct ut_field *field)
{
    field->element_size = field->nested ? field->nested->declared_size : ut_type_size(field->type);
    if (field->bits != 0)
        field->element_size = (field->bit_offset + field->bits + 7U) / 8;
    const struct ut_field *before = layout->field_count ? &layout->fields[layout->field_count - 1] : NULL;
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++) {
        uint32_t offset = before ? before->offset[reading] + before->element_size * before->count : 0;
        if (field->declared_offset != UT_NO_OFFSET)
            offset = field->declared_offset;
        else if (reading == UT_READING_NATURAL)
            offset = round_up(offset, field_alignment(field));
        if (offset + (uint64_t)field->element_size * field->count > UT_LAYOUT_SIZE_MAX)
            return "it ends more than 1 MiB into the struct";
        field->offset[reading] = offset;
    }
    return NULL;
}

static const char *make_room(struct ut_layout *layout)
{
    const uint32_t count = layout->field_count;
    if (count == UT_LAYOUT_FIELDS_MAX)
        return "the struct has more than 4096 fields";
    if ((count & (count - 1)) != 0)
        return NULL;
    /* The capacity is the next power of two. */
    struct ut_field *fields = realloc(layout->fields, (count ? 2 * count : 1) * sizeof *fields);
    if (!fields)
        return "out of memory";
    layout->fields = fields;
    return NULL;
}

static uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

const char *ut_layout_add(struct ut_layout *layout, struct ut_field *field)
{
    const uint64_t values =
        layout->value_count + (uint64_t)field->count * (field->nested ? field->nested->value_count + 1 : 1);
    const char *refusal = check_field(field);
    if (!refusal)
        refusal = place_field(layout, field);
    if (!refusal && values > UT_LAYOUT_VALUES_MAX)
        refusal = "the struct holds more than 1048576 values";
    if (!refusal)
        refusal = make_room(layout);
    if (refusal) {
        ut_field_release(field);
        return refusal;
    }
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++)
        layout->end[reading] =
            larger(layout->end[reading], field->offset[reading] + field->element_size * field->count);
    layout->alignment = larger(layout->alignment, field_alignment(field));
    layout->depth = larger(layout->depth, field->nested ? field->nested->depth + 1 : 0);
    layout->value_count = (uint32_t)values;
    layout->readings_differ |= field->offset[UT_READING_PACKED] != field->offset[UT_READING_NATURAL];
    layout->has_strings |= field->type == UT_TYPE_STRING;
    layout->fields[layout->field_count++] = *field;
    *field = (struct ut_field){0};
    return NULL;
}

uint32_t ut_layout_size(const struct ut_layout *layout)
{
    return layout->declared_size ? layout->declared_size
                                 : round_up(layout->end[UT_READING_NATURAL], layout->alignment);
}

enum ut_reading ut_layout_reading(const struct ut_layout *layout, uint32_t length, bool *guessed)
{
    *guessed = false;
    if (!layout->readings_differ || length == layout->end[UT_READING_PACKED])
        return UT_READING_PACKED;
    if (length == layout->end[UT_READING_NATURAL] || length == ut_layout_size(layout))
        return UT_READING_NATURAL;
    *guessed = true;
    return UT_READING_PACKED;
}

bool ut_layout_fits(const struct ut_layout *layout, uint32_t length)
{
    const uint32_t size = ut_layout_size(layout);
    if (length == size || length == layout->end[UT_READING_PACKED] ||
        length == layout->end[UT_READING_NATURAL])
        return true;
    if (layout->declared_size != 0 || layout->readings_differ)
        return layout->has_strings && length > size;
    if (layout->field_count == 0)
        return true;
    /* With the macros a closing array may be submitted in part, and TRACE_STRUCT_DEFINE_MEMBER may leave
     * members out. */
    const struct ut_field *last = &layout->fields[layout->field_count - 1];
    return length > layout->end[UT_READING_PACKED]
               ? last->declared_offset != UT_NO_OFFSET
               : last->is_array && length >= last->offset[UT_READING_PACKED];
}

const char *ut_field_value_name(const struct ut_field *field, uint64_t value)
{
    if (field->naming != UT_NAMING_ENUM)
        return NULL;
    for (uint32_t i = 0; i < field->value_count; i++) {
        if (field->values[i].value == value)
            return field->values[i].name;
    }
    return NULL;
}
