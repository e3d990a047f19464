#include "decoder/support/escape.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The length of the multi-byte character at `text`, or 0 if it is not valid. mbrtowc would follow the locale.
 */
static size_t decode_utf8(const uint8_t *text, size_t size, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || length > size)
        return 0;
    *code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
    const bool breaks_or_turns_a_line =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || breaks_or_turns_a_line;
}

static char *put_hex(char *to, const char *prefix, uint32_t value, int digits)
{
    while (*prefix)
        *to++ = *prefix++;
    while (digits-- > 0)
        *to++ = "0123456789abcdef"[(value >> (4 * digits)) & 0xf];
    return to;
}

static char *put_ascii(char *to, uint8_t byte, enum escape_style style)
{
    const bool is_delimiter = (byte == '"' || byte == '\\') && style != ESCAPE_BARE;
    if (byte == '\n' || byte == '\t' || byte == '\r' || is_delimiter) {
        *to++ = '\\';
        *to++ = (char)(byte == '\n' ? 'n' : byte == '\t' ? 't' : byte == '\r' ? 'r' : byte);
    } else if (style == ESCAPE_JSON && (is_control(byte) || byte == '<')) {
        to = put_hex(to, "\\u", byte, 4);
    } else if (is_control(byte)) {
        to = put_hex(to, "\\x", byte, 2);
    } else {
        *to++ = (char)byte;
    }
    return to;
}

char *escape_into(char *to, const void *text, size_t size, enum escape_style style)
{
    const uint8_t *next = text;
    while (size > 0) {
        const uint8_t byte = *next;
        uint32_t code;
        size_t length = 1;
        if (byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\' && byte != '<') {
            *to++ = (char)byte;
        } else if (byte < 0x80) {
            to = style == ESCAPE_UTF8 ? mempcpy(to, next, 1) : put_ascii(to, byte, style);
        } else if ((length = decode_utf8(next, size, &code)) != 0 &&
                   (style == ESCAPE_UTF8 || !is_control(code))) {
            memcpy(to, next, length);
            to += length;
        } else if (length != 0 && style == ESCAPE_JSON) {
            to = put_hex(to, "\\u", code, 4);
        } else {
            to = put_hex(to, style == ESCAPE_JSON ? "\\\\x" : "\\x", byte, 2);
            length = 1;
        }
        next += length;
        size -= length;
    }
    return to;
}

char *escape_copy(const char *text, enum escape_style style)
{
    const size_t size = strlen(text);
    char *copy = malloc(ESCAPE_GROWTH * size + 1);
    if (copy)
        *escape_into(copy, text, size, style) = '\0';
    return copy;
}

bool is_plain_text(const void *text, size_t size)
{
    const uint8_t *bytes = text;
    size_t at = 0;
    while (at < size && bytes[at] >= 0x20 && bytes[at] < 0x7f)
        at++;
    for (size_t length; at < size; at += length) {
        uint32_t code = bytes[at];
        length = code < 0x80 ? 1 : decode_utf8(bytes + at, size - at, &code);
        if (length == 0 || (is_control(code) && code != '\n' && code != '\t' && code != '\r'))
            return false;
    }
    return true;
}
