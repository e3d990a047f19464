#include "schema/printf_format.h"

#include <string.h>

enum ut_type ut_argument_field_type(enum ut_argument_type type)
{
    static const enum ut_type field_types[] = {
        [UT_ARGUMENT_INT] = UT_TYPE_INT32,           [UT_ARGUMENT_LONG] = UT_TYPE_INT64,
        [UT_ARGUMENT_POINTER] = UT_TYPE_UINT64,      [UT_ARGUMENT_DOUBLE] = UT_TYPE_FLOAT64,
        [UT_ARGUMENT_LONG_DOUBLE] = UT_TYPE_FLOAT64, [UT_ARGUMENT_STRING] = UT_TYPE_STRING,
        [UT_ARGUMENT_WIDE_STRING] = UT_TYPE_STRING,  [UT_ARGUMENT_ERRNO] = UT_TYPE_INT32,
    };
    return field_types[type];
}

uint32_t ut_utf8_encode(uint32_t code, char bytes[UT_UTF8_MAX])
{
    code = code <= 0x10ffff ? code : 0xfffd;
    const uint32_t more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    bytes[0] = (char)(more == 0 ? code : 0xff80U >> more | code >> 6 * more);
    for (uint32_t i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    return more + 1;
}

static bool is_one_of(char letter, const char *letters)
{
    return letter != '\0' && strchr(letters, letter);
}

static int32_t take_number(const char **at)
{
    int64_t number = UT_PRINTF_NONE;
    for (; **at >= '0' && **at <= '9'; ++*at) {
        number = (number < 0 ? 0 : 10 * number) + (**at - '0');
        number = number < INT32_MAX ? number : INT32_MAX;
    }
    return (int32_t)number;
}

/* The argument that "N$" names. */
static int32_t take_position(const char **at)
{
    const char *after = *at;
    const int32_t number = take_number(&after);
    if (number <= 0 || *after != '$')
        return UT_PRINTF_NONE;
    *at = after + 1;
    return number - 1;
}

static void take_amount(struct ut_printf_walk *walk, const char **at, int32_t *amount, int32_t *argument)
{
    if (**at != '*') {
        *amount = take_number(at);
        return;
    }
    ++*at;
    *argument = take_position(at);
    if (*argument == UT_PRINTF_NONE)
        *argument = walk->next_argument++;
}

static bool take_type(const char **at, struct ut_conversion *conversion)
{
    const char size = is_one_of(**at, "hlqLjzZt") ? *(*at)++ : (char)0;
    const bool is_doubled = is_one_of(size, "hl") && **at == size;
    *at += is_doubled;
    const bool is_long = size != '\0' && size != 'h';
    const char letter = conversion->letter = *(*at)++;
    conversion->shorts = size == 'h' ? (uint8_t)(1 + is_doubled) : 0;
    if (is_long && is_one_of(letter, "cs"))
        conversion->letter = letter == 'c' ? 'C' : 'S';

    if (is_one_of(letter, "diouxXbB"))
        conversion->type = is_long ? UT_ARGUMENT_LONG : UT_ARGUMENT_INT;
    else if (is_one_of(letter, "cC"))
        conversion->type = UT_ARGUMENT_INT;
    else if (is_one_of(letter, "aAeEfFgG"))
        conversion->type =
            is_one_of(size, "Lq") || (is_long && is_doubled) ? UT_ARGUMENT_LONG_DOUBLE : UT_ARGUMENT_DOUBLE;
    else if (is_one_of(letter, "sS"))
        conversion->type = conversion->letter == 'S' ? UT_ARGUMENT_WIDE_STRING : UT_ARGUMENT_STRING;
    else if (is_one_of(letter, "pn"))
        conversion->type = UT_ARGUMENT_POINTER;
    else if (letter == 'm')
        conversion->type = UT_ARGUMENT_ERRNO;
    return conversion->type != UT_ARGUMENT_NONE || letter == '%';
}

bool ut_printf_next(struct ut_printf_walk *walk, struct ut_conversion *conversion)
{
    const char *at = strchr(walk->rest, '%');
    if (!at || walk->conversions == UT_PRINTF_CONVERSIONS_MAX)
        return false;
    *conversion = (struct ut_conversion){
        .start = at++,
        .width = UT_PRINTF_NONE,
        .precision = UT_PRINTF_NONE,
        .width_argument = UT_PRINTF_NONE,
        .precision_argument = UT_PRINTF_NONE,
    };
    conversion->argument = take_position(&at);
    for (; is_one_of(*at, "-+ #0'I"); at++) {
        if (!strchr(conversion->flags, *at))
            conversion->flags[strlen(conversion->flags)] = *at;
    }
    take_amount(walk, &at, &conversion->width, &conversion->width_argument);
    if (*at == '.') {
        at++;
        take_amount(walk, &at, &conversion->precision, &conversion->precision_argument);
        if (conversion->precision == UT_PRINTF_NONE && conversion->precision_argument == UT_PRINTF_NONE)
            conversion->precision = 0;
    }
    if (!take_type(&at, conversion))
        return false;
    if (conversion->type == UT_ARGUMENT_NONE || conversion->type == UT_ARGUMENT_ERRNO)
        conversion->argument = UT_PRINTF_NONE;
    else if (conversion->argument == UT_PRINTF_NONE)
        conversion->argument = walk->next_argument++;
    if (conversion->argument >= UT_PRINTF_ARGUMENTS_MAX ||
        conversion->width_argument >= UT_PRINTF_ARGUMENTS_MAX ||
        conversion->precision_argument >= UT_PRINTF_ARGUMENTS_MAX)
        return false;
    walk->rest = at;
    walk->conversions++;
    return true;
}
