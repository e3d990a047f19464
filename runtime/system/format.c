#include "runtime/system/format.h"

#include <stdint.h>

struct text {
    char *next;
    char *last;
    bool cut;
};

static void put(struct text *text, char character)
{
    if (text->next < text->last)
        *text->next++ = character;
    else
        text->cut = true;
}

static void put_number(struct text *text, uint64_t value, unsigned base, unsigned width)
{
    char digits[20];
    unsigned count = 0;
    do
        digits[count++] = "0123456789abcdef"[value % base];
    while ((value /= base) != 0);
    for (; width > count; width--)
        put(text, '0');
    while (count > 0)
        put(text, digits[--count]);
}

bool ut_vformat(char *text, size_t size, const char *format, va_list arguments)
{
    struct text out = {text, text + size - 1, false};
    for (; *format; format++) {
        if (*format != '%') {
            put(&out, *format);
            continue;
        }
        unsigned width = 0;
        while (*++format >= '0' && *format <= '9')
            width = width * 10 + (unsigned)(*format - '0');
        const bool is_long = *format == 'l';
        format += is_long;
        if (*format == 's') {
            for (const char *string = va_arg(arguments, const char *); *string; string++)
                put(&out, *string);
        } else if (*format == 'd') {
            const int64_t value = is_long ? va_arg(arguments, long) : (long)va_arg(arguments, int);
            if (value < 0)
                put(&out, '-');
            put_number(&out, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, width);
        } else {
            const uint64_t value =
                is_long ? va_arg(arguments, unsigned long) : (unsigned long)va_arg(arguments, unsigned);
            put_number(&out, value, *format == 'x' ? 16 : 10, width);
        }
    }
    *out.next = '\0';
    return !out.cut;
}

bool ut_format(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const bool whole = ut_vformat(text, size, format, arguments);
    va_end(arguments);
    return whole;
}
