#include "schema/layout_codec.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIELD_IS_ARRAY = 1,
    FIELD_IS_SYMBOL = 2, /* Its show mode says hex, which the first release knows. */
    FIELD_HAS_BITS = 4,
    FIELD_IS_BOOL = 8, /* Its show mode says decimal. */
    FIELD_HAS_CLOCK = 32,
    NAMED_VALUE_SIZE_MIN = 10,
};

static const uint8_t supplement_mark[] = {'M', 'O', 'R', 'E'};

struct encoder {
    uint8_t *bytes;
    size_t capacity;
    size_t size;
};

static void put_at(struct encoder *encoder, size_t offset, const void *bytes, size_t size)
{
    if (size > 0 && offset + size <= encoder->capacity)
        memcpy(encoder->bytes + offset, bytes, size);
}

static void put_integer(struct encoder *encoder, uint64_t value, size_t size)
{
    put_at(encoder, encoder->size, &value, size);
    encoder->size += size;
}

static void put_text(struct encoder *encoder, const char *text)
{
    const size_t length = text ? strnlen(text, UT_LAYOUT_TEXT_MAX) : 0;
    put_integer(encoder, length, 2);
    put_at(encoder, encoder->size, text, length);
    encoder->size += length;
}

/* What the first release would misread goes in a supplement after the other fields, where it does not look.
 */
static bool is_supplementary(const struct ut_field *field)
{
    return field->bits != 0 || field->type == UT_TYPE_STRING;
}

static uint32_t count_supplementary(const struct ut_layout *layout)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < layout->field_count; i++)
        count += is_supplementary(&layout->fields[i]);
    return count;
}

static uint8_t flags_of(const struct ut_field *field)
{
    return (field->is_array ? FIELD_IS_ARRAY : 0) | (field->clock ? FIELD_HAS_CLOCK : 0) |
           (field->show == UT_SHOW_SYMBOL ? FIELD_IS_SYMBOL : 0) | (field->bits != 0 ? FIELD_HAS_BITS : 0) |
           (field->show == UT_SHOW_BOOL ? FIELD_IS_BOOL : 0);
}

static void put_layout(struct encoder *encoder, const struct ut_layout *layout);

static void put_field(struct encoder *encoder, const struct ut_field *field)
{
    const size_t start = encoder->size;
    put_integer(encoder, 0, 4);
    put_integer(encoder, field->type, 1);
    put_integer(encoder,
                field->show == UT_SHOW_SYMBOL ? UT_SHOW_HEX
                : field->show == UT_SHOW_BOOL ? UT_SHOW_DEC
                                              : field->show,
                1);
    put_integer(encoder, field->role, 1);
    put_integer(encoder, field->naming, 1);
    put_integer(encoder, flags_of(field), 1);
    put_integer(encoder, field->count, 4);
    put_integer(encoder, field->declared_offset, 4);
    put_text(encoder, field->name);
    put_text(encoder, field->unit);
    put_text(encoder, field->enum_name);
    put_integer(encoder, field->value_count, 4);
    for (uint32_t i = 0; i < field->value_count; i++) {
        put_integer(encoder, field->values[i].value, 8);
        put_text(encoder, field->values[i].name);
    }
    if (field->nested)
        put_layout(encoder, field->nested);
    if (field->bits != 0) {
        put_integer(encoder, field->bits, 1);
        put_integer(encoder, field->bit_offset, 1);
    }
    if (field->clock)
        put_text(encoder, field->clock);
    const uint32_t size = (uint32_t)(encoder->size - start - 4);
    put_at(encoder, start, &size, sizeof size);
}

static void put_layout(struct encoder *encoder, const struct ut_layout *layout)
{
    put_text(encoder, layout->name);
    put_integer(encoder, layout->declared_size, 4);
    const uint32_t supplementary = count_supplementary(layout);
    put_integer(encoder, layout->field_count - supplementary, 4);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (!is_supplementary(&layout->fields[i]))
            put_field(encoder, &layout->fields[i]);
    }
    if (supplementary == 0 && !layout->format)
        return;
    put_at(encoder, encoder->size, supplement_mark, sizeof supplement_mark);
    encoder->size += sizeof supplement_mark;
    put_text(encoder, layout->format);
    put_integer(encoder, supplementary, 4);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (is_supplementary(&layout->fields[i])) {
            put_integer(encoder, i, 4);
            put_field(encoder, &layout->fields[i]);
        }
    }
}

size_t ut_layout_encode(const struct ut_layout *layout, void *bytes, size_t capacity)
{
    struct encoder encoder = {bytes, capacity, 0};
    put_layout(&encoder, layout);
    return encoder.size;
}

/* After the first refusal, reads yield nothing. */
struct decoder {
    const uint8_t *bytes;
    size_t left;
    const char *refusal;
};

static void refuse(struct decoder *decoder, const char *why)
{
    if (!decoder->refusal)
        decoder->refusal = why;
}

static const uint8_t *take(struct decoder *decoder, size_t size)
{
    if (size > decoder->left)
        refuse(decoder, "it is cut short");
    if (decoder->refusal)
        return NULL;
    decoder->bytes += size;
    decoder->left -= size;
    return decoder->bytes - size;
}

static uint64_t take_integer(struct decoder *decoder, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = take(decoder, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

/* Null for an empty text. */
static char *take_text(struct decoder *decoder)
{
    const size_t length = take_integer(decoder, 2);
    if (length > UT_LAYOUT_TEXT_MAX)
        refuse(decoder, "a name is longer than 4096 bytes");
    const char *bytes = (const char *)take(decoder, length);
    if (!bytes || length == 0)
        return NULL;
    char *text = strndup(bytes, length);
    if (!text)
        refuse(decoder, "out of memory");
    return text;
}

static void take_values(struct decoder *decoder, struct ut_field *field)
{
    const uint32_t count = (uint32_t)take_integer(decoder, 4);
    if (count > decoder->left / NAMED_VALUE_SIZE_MIN)
        refuse(decoder, "it is cut short");
    if (count == 0 || decoder->refusal)
        return;
    field->values = calloc(count, sizeof *field->values);
    if (!field->values) {
        refuse(decoder, "out of memory");
        return;
    }
    field->value_count = count;
    for (uint32_t i = 0; i < count; i++) {
        field->values[i].value = take_integer(decoder, 8);
        field->values[i].name = take_text(decoder);
        if (!field->values[i].name)
            refuse(decoder, "a value has no name");
    }
}

static struct ut_layout *take_layout(struct decoder *decoder, uint32_t depth);

/* Bytes after the parts known here, and unknown roles and namings, are a later release's and are ignored. */
static void take_field(struct decoder *outer, struct ut_layout *layout, uint32_t depth)
{
    const size_t size = take_integer(outer, 4);
    const uint8_t *bytes = take(outer, size);
    struct decoder decoder = {bytes, size, outer->refusal};
    struct ut_field field = {0};
    field.type = (enum ut_type)take_integer(&decoder, 1);
    field.show = (enum ut_show)take_integer(&decoder, 1);
    const uint64_t role = take_integer(&decoder, 1);
    field.role = role < UT_ROLES ? (enum ut_role)role : UT_ROLE_NONE;
    const uint64_t naming = take_integer(&decoder, 1);
    field.naming = naming <= UT_NAMING_FLAGS ? (enum ut_naming)naming : UT_NAMING_NONE;
    const uint64_t flags = take_integer(&decoder, 1);
    field.is_array = flags & FIELD_IS_ARRAY;
    if (flags & (FIELD_IS_SYMBOL | FIELD_IS_BOOL))
        field.show = flags & FIELD_IS_BOOL ? UT_SHOW_BOOL : UT_SHOW_SYMBOL;
    field.count = (uint32_t)take_integer(&decoder, 4);
    field.declared_offset = (uint32_t)take_integer(&decoder, 4);
    field.name = take_text(&decoder);
    field.unit = take_text(&decoder);
    field.enum_name = take_text(&decoder);
    take_values(&decoder, &field);
    if (field.type == UT_TYPE_STRUCT)
        field.nested = take_layout(&decoder, depth + 1);
    if (flags & FIELD_HAS_BITS) {
        field.bits = (uint8_t)take_integer(&decoder, 1);
        field.bit_offset = (uint8_t)take_integer(&decoder, 1);
    }
    if (flags & FIELD_HAS_CLOCK)
        field.clock = take_text(&decoder);
    refuse(outer, decoder.refusal ? decoder.refusal : ut_layout_add(layout, &field));
    ut_field_release(&field);
}

/* Each field of the supplement says its place among all. */
static void take_fields(struct decoder *decoder, struct ut_layout *layout, uint32_t depth)
{
    uint64_t plain_left = take_integer(decoder, 4), supplementary_left = 0;
    struct decoder plain = *decoder;
    for (uint64_t i = 0; i < plain_left && !decoder->refusal; i++)
        take(decoder, take_integer(decoder, 4));
    if (!decoder->refusal && decoder->left >= sizeof supplement_mark &&
        memcmp(decoder->bytes, supplement_mark, sizeof supplement_mark) == 0) {
        take(decoder, sizeof supplement_mark);
        layout->format = take_text(decoder);
        supplementary_left = take_integer(decoder, 4);
    }
    while (!decoder->refusal && plain_left + supplementary_left > 0) {
        const uint64_t place = supplementary_left > 0 ? take_integer(decoder, 4) : UINT64_MAX;
        for (; plain_left > 0 && layout->field_count < place && !plain.refusal; plain_left--)
            take_field(&plain, layout, depth);
        refuse(decoder, plain.refusal);
        if (supplementary_left > 0) {
            take_field(decoder, layout, depth);
            supplementary_left--;
        }
    }
}

static struct ut_layout *take_layout(struct decoder *decoder, uint32_t depth)
{
    if (depth >= UT_LAYOUT_DEPTH_MAX)
        refuse(decoder, "structs nest more than 16 deep");
    char *name = take_text(decoder);
    struct ut_layout *layout = ut_layout_create(name ? name : "");
    free(name);
    if (!layout) {
        refuse(decoder, "out of memory");
        return NULL;
    }
    layout->declared_size = (uint32_t)take_integer(decoder, 4);
    if (layout->declared_size > UT_LAYOUT_SIZE_MAX)
        refuse(decoder, "the struct is larger than 1 MiB");
    take_fields(decoder, layout, depth);
    if (decoder->refusal) {
        ut_layout_free(layout);
        return NULL;
    }
    return layout;
}

struct ut_layout *ut_layout_decode(const void *bytes, size_t size, const char **refusal)
{
    struct decoder decoder = {bytes, size, NULL};
    struct ut_layout *layout = take_layout(&decoder, 0);
    *refusal = decoder.refusal;
    return layout;
}
