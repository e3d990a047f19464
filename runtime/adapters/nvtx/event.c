#include "runtime/adapters/nvtx/event.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    UTF8_SIZE_MAX = 4,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
    CODE_POINT_MAX = 0x10ffff,
    REPLACEMENT_CHARACTER = 0xfffd,
};

static void add(struct event *event, union argument argument)
{
    if (event->argument_count < ARGUMENTS_MAX)
        event->arguments[event->argument_count++] = argument;
    else
        event->is_trimmed = true;
}

void event_add_unsigned(struct event *event, const char *name, uint64_t value)
{
    add(event, (union argument){.natural = {{PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_UINT64}, name, value}});
}

void event_add_signed(struct event *event, const char *name, int64_t value)
{
    add(event, (union argument){.integer = {{PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_INT64}, name, value}});
}

void event_add_real(struct event *event, const char *name, double value)
{
    add(event, (union argument){.real = {{PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_DOUBLE}, name, value}});
}

void event_add_address(struct event *event, const char *name, uint64_t value)
{
    add(event, (union argument){.address = {{PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_POINTER}, name, value}});
}

void event_add_string(struct event *event, const char *name, const char *value)
{
    if (value)
        add(event, (union argument){.string = {{PERFETTO_TE_HL_EXTRA_TYPE_DEBUG_ARG_STRING}, name, value}});
}

/* The last byte is never given away, so that there is always room for an empty text. */
static const char *keep_text(struct event *event, size_t length)
{
    char *text = event->text + event->text_size;
    text[length] = '\0';
    event->text_size += (uint32_t)length;
    event->text_size += event->text_size < EVENT_TEXT_SIZE - 1;
    return text;
}

const char *event_format(struct event *event, const char *format, ...)
{
    const size_t room = EVENT_TEXT_SIZE - event->text_size;
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(event->text + event->text_size, room, format, arguments);
    va_end(arguments);
    event->is_trimmed |= length >= room;
    return keep_text(event, length < room ? length : room - 1);
}

/* The C library's converters depend on the host's locale, or take a lock. */
static size_t put_utf8(char *to, uint32_t code)
{
    if (code > CODE_POINT_MAX || code >> (SURROGATE_BITS + 1) == HIGH_SURROGATE >> (SURROGATE_BITS + 1))
        code = REPLACEMENT_CHARACTER;
    const size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t index = size - 1; index > 0; index--, code >>= 6)
        to[index] = (char)(0x80 | (code & 0x3f));
    to[0] = (char)(size == 1 ? code : 0xf00U >> size | code);
    return size;
}

static uint32_t unit_at(const void *units, size_t unit_size, size_t index, size_t count)
{
    uint32_t unit = 0;
    if (index < count)
        memcpy(&unit, (const char *)units + index * unit_size, unit_size);
    return unit;
}

const char *event_text(struct event *event, const void *units, size_t unit_size, size_t count)
{
    char *text = event->text + event->text_size;
    size_t length = 0;
    uint32_t code;
    for (size_t index = 0; (code = unit_at(units, unit_size, index, count)) != 0; index++) {
        if (event->text_size + length + UTF8_SIZE_MAX >= EVENT_TEXT_SIZE) {
            event->is_trimmed = true;
            break;
        }
        if (unit_size == 2 && code >> SURROGATE_BITS == HIGH_SURROGATE >> SURROGATE_BITS) {
            const uint32_t low = unit_at(units, unit_size, index + 1, count);
            if (low >> SURROGATE_BITS == LOW_SURROGATE >> SURROGATE_BITS) {
                code = 0x10000 + ((code - HIGH_SURROGATE) << SURROGATE_BITS) + (low - LOW_SURROGATE);
                index++;
            }
        }
        if (unit_size == 1)
            text[length++] = (char)code;
        else
            length += put_utf8(text + length, code);
    }
    return keep_text(event, length);
}
