#include "decoder/reader/query/printf_text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "schema/printf_format.h"

struct formatter {
    const struct ut_layout *layout;
    const uint8_t *payload;
    uint32_t size;
    char *text;
    uint32_t length;
    uint32_t room; /* Without that for CUT_MARK, which also holds the NUL of snprintf. */
    bool is_full;
};

static void advance(struct formatter *formatter, size_t length)
{
    formatter->is_full |= length > formatter->room - formatter->length;
    formatter->length += (uint32_t)MIN(length, formatter->room - formatter->length);
}

static void put_bytes(struct formatter *formatter, const char *bytes, size_t length)
{
    memcpy(formatter->text + formatter->length, bytes, MIN(length, formatter->room - formatter->length));
    advance(formatter, length);
}

static void put_spaces(struct formatter *formatter, size_t count)
{
    memset(formatter->text + formatter->length, ' ', MIN(count, formatter->room - formatter->length));
    advance(formatter, count);
}

/* Null unless the record holds `count` numbers of that type there. */
static const uint8_t *find_numbers(const struct formatter *formatter, int32_t argument, enum ut_type type,
                                   uint32_t count)
{
    if ((uint32_t)argument >= formatter->layout->field_count)
        return NULL;
    const struct ut_field *field = &formatter->layout->fields[argument];
    const uint32_t offset = field->offset[UT_READING_PACKED];
    return field->type == type && offset + count * ut_type_size(type) <= formatter->size
               ? formatter->payload + offset
               : NULL;
}

static bool read_amount(const struct formatter *formatter, int32_t argument, int32_t *amount)
{
    const uint8_t *bytes = find_numbers(formatter, argument, UT_TYPE_INT32, 1);
    if (bytes)
        memcpy(amount, bytes, sizeof *amount);
    return bytes || argument == UT_PRINTF_NONE;
}

/* Neither is left beyond the room, since snprintf takes time and memory in proportion to them. */
static bool settle_amounts(const struct formatter *formatter, struct ut_conversion *conversion)
{
    const int32_t most = (int32_t)formatter->room + 1;
    conversion->width = MAX(conversion->width, 0);
    if (!read_amount(formatter, conversion->width_argument, &conversion->width) ||
        !read_amount(formatter, conversion->precision_argument, &conversion->precision))
        return false;
    conversion->width = MAX(MIN(conversion->width, most), -most);
    if (strchr(conversion->flags, '-'))
        conversion->width = -abs(conversion->width);
    conversion->precision = MAX(MIN(conversion->precision, most), UT_PRINTF_NONE);
    return true;
}

static void put_padded(struct formatter *formatter, const struct ut_conversion *conversion,
                       struct ut_string string)
{
    const uint32_t width = (uint32_t)abs(conversion->width),
                   padding = width > string.length ? width - string.length : 0;
    put_spaces(formatter, conversion->width > 0 ? padding : 0);
    put_bytes(formatter, string.bytes, string.length);
    put_bytes(formatter, CUT_MARK, string.is_cut ? strlen(CUT_MARK) : 0);
    put_spaces(formatter, conversion->width < 0 ? padding : 0);
}

static void put_string(struct formatter *formatter, const struct ut_conversion *conversion,
                       struct ut_string string)
{
    const uint32_t most = (uint32_t)conversion->precision;
    if (!string.bytes)
        string = (struct ut_string){"(null)", most >= 6 ? 6 : 0, false};
    if (string.length >= most)
        string = (struct ut_string){string.bytes, most, false};
    put_padded(formatter, conversion, string);
}

static bool put_recorded_string(struct formatter *formatter, const struct ut_conversion *conversion)
{
    struct ut_string string;
    if (!find_numbers(formatter, conversion->argument, UT_TYPE_STRING, 1) ||
        !ut_layout_string(formatter->layout, &formatter->layout->fields[conversion->argument],
                          formatter->payload, formatter->size, &string))
        return false;
    put_string(formatter, conversion, string);
    return true;
}

static bool put_errno(struct formatter *formatter, const struct ut_conversion *conversion)
{
    const uint8_t *bytes =
        find_numbers(formatter, (int32_t)formatter->layout->field_count - 1, UT_TYPE_INT32, 1);
    if (!bytes)
        return false;
    char room[64];
    const char *message = strerror_r((int)ut_type_load(UT_TYPE_INT32, bytes), room, sizeof room);
    put_string(formatter, conversion, (struct ut_string){message, (uint32_t)strlen(message), false});
    return true;
}

static void put_character(struct formatter *formatter, const struct ut_conversion *conversion, uint32_t code)
{
    char bytes[UT_UTF8_MAX] = {(char)code};
    const uint32_t length = conversion->letter == 'C' ? ut_utf8_encode(code, bytes) : 1;
    put_padded(formatter, conversion, (struct ut_string){bytes, length, false});
}

/* Of the dump's text, only flags and a letter that ut_printf_next has vetted reach snprintf. */
#define PUT_NUMBER(size, value)                                                                              \
    do {                                                                                                     \
        char format[24];                                                                                     \
        snprintf(format, sizeof format, "%%%s*.*%s%c", conversion->flags, size, conversion->letter);         \
        const int length =                                                                                   \
            snprintf(formatter->text + formatter->length, formatter->room - formatter->length + 1, format,   \
                     conversion->width, conversion->precision, value);                                       \
        advance(formatter, (size_t)MAX(length, 0));                                                          \
    } while (0)

static bool put_number(struct formatter *formatter, const struct ut_conversion *conversion)
{
    const enum ut_type type = ut_argument_field_type(conversion->type);
    const bool is_pair = conversion->type == UT_ARGUMENT_LONG_DOUBLE;
    const uint8_t *bytes = find_numbers(formatter, conversion->argument, type, is_pair ? 2 : 1);
    if (!bytes)
        return false;
    const uint64_t bits = ut_type_load(type, bytes);
    if (is_pair) {
        const long double high = ut_type_load_float(type, bytes),
                          low = ut_type_load_float(type, bytes + sizeof(double));
        PUT_NUMBER("L", low != 0 ? high + low : high); /* Adding would take the sign from -0. */
    } else if (conversion->type == UT_ARGUMENT_DOUBLE) {
        PUT_NUMBER("", ut_type_load_float(type, bytes));
    } else if (conversion->type == UT_ARGUMENT_LONG) {
        PUT_NUMBER("l", (long)bits);
    } else if (conversion->letter == 'p') {
        PUT_NUMBER("", (void *)bits);
    } else if (conversion->letter == 'c' || conversion->letter == 'C') {
        put_character(formatter, conversion, (uint32_t)bits);
    } else if (conversion->letter != 'n') {
        PUT_NUMBER(&"hh"[2 - conversion->shorts], (int)bits);
    }
    return true;
}

static bool put_conversion(struct formatter *formatter, struct ut_conversion *conversion)
{
    if (!settle_amounts(formatter, conversion))
        return false;
    switch (conversion->type) {
    case UT_ARGUMENT_NONE:
        put_bytes(formatter, "%", 1);
        return true;
    case UT_ARGUMENT_STRING:
    case UT_ARGUMENT_WIDE_STRING:
        return put_recorded_string(formatter, conversion);
    case UT_ARGUMENT_ERRNO:
        return put_errno(formatter, conversion);
    default:
        return put_number(formatter, conversion);
    }
}

struct text printf_text(const struct ut_layout *arguments, const uint8_t *payload, uint32_t size, char *text,
                        uint32_t room)
{
    struct formatter formatter = {arguments, payload, size, text, 0, room - (uint32_t)strlen(CUT_MARK),
                                  false};
    struct ut_printf_walk walk = {.rest = arguments->format ? arguments->format : ""};
    struct ut_conversion conversion;
    const char *plain = walk.rest;
    for (; !formatter.is_full && ut_printf_next(&walk, &conversion); plain = walk.rest) {
        put_bytes(&formatter, plain, (size_t)(conversion.start - plain));
        if (!put_conversion(&formatter, &conversion))
            put_bytes(&formatter, conversion.start, (size_t)(walk.rest - conversion.start));
    }
    put_bytes(&formatter, plain, strlen(plain));
    if (!formatter.is_full)
        return (struct text){text, formatter.length};
    memcpy(text + formatter.length, CUT_MARK, sizeof CUT_MARK - 1);
    return (struct text){text, room};
}
