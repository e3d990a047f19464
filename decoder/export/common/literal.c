#include "decoder/export/common/literal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool holds_any(const uint8_t *text, size_t size, const char *characters)
{
    for (; *characters; characters++) {
        if (memchr(text, *characters, size))
            return true;
    }
    return false;
}

/* A leading apostrophe is guarded too, so that dropping one always gives the text back. */
static bool could_be_formula(const uint8_t *text, size_t size)
{
    while (size > 1 && *text == ' ')
        text++, size--;
    return size > 0 && holds_any(text, 1, "=+-@'");
}

static char *double_quotes(char *start, char *end)
{
    size_t quotes = 0;
    for (const char *at = start; at < end; at++)
        quotes += *at == '"';
    char *const new_end = end + quotes;
    for (char *to = new_end; to > end;) {
        *--to = *--end;
        if (*to == '"')
            *--to = '"';
    }
    return new_end;
}

static char *put_quote(char *to, enum syntax syntax)
{
    return syntax == SYNTAX_JSON_IN_CELL ? PUT_CONSTANT(to, "\"\"") : PUT_CONSTANT(to, "\"");
}

static char *put_inside(char *to, const void *text, size_t size, enum syntax syntax)
{
    static const enum escape_style styles[] = {
        [SYNTAX_TEXT] = ESCAPE_QUOTED,
        [SYNTAX_JSON] = ESCAPE_JSON,
        [SYNTAX_CELL] = ESCAPE_BARE,
        [SYNTAX_JSON_IN_CELL] = ESCAPE_JSON,
    };
    char *end = escape_into(to, text, size, styles[syntax]);
    return syntax == SYNTAX_CELL || syntax == SYNTAX_JSON_IN_CELL ? double_quotes(to, end) : end;
}

char *put_string(char *to, const void *text, size_t size, enum syntax syntax)
{
    size = size < STRING_MAX ? size : STRING_MAX;
    const bool is_quoted = syntax != SYNTAX_CELL || size == 0 || holds_any(text, size, "\",; ");
    if (is_quoted)
        to = put_quote(to, syntax);
    if (syntax == SYNTAX_CELL && could_be_formula(text, size))
        *to++ = '\'';
    to = put_inside(to, text, size, syntax);
    return is_quoted ? put_quote(to, syntax) : to;
}

char *put_word(char *to, const void *text, size_t size, enum syntax syntax)
{
    if (syntax != SYNTAX_TEXT || size == 0 || size > STRING_MAX || holds_any(text, size, " \"="))
        return put_string(to, text, size, syntax);
    return escape_into(to, text, size, ESCAPE_BARE);
}

char *put_bare(char *to, const char *text)
{
    return escape_into(to, text, strnlen(text, STRING_MAX), ESCAPE_BARE);
}

void output_quoted(struct output *output, const void *text, size_t size, enum syntax syntax)
{
    char *to = output_reserve(output, STRING_ROOM);
    if (size <= STRING_MAX) {
        output_commit(output, put_string(to, text, size, syntax));
        return;
    }
    to = put_quote(to, syntax);
    if (syntax == SYNTAX_CELL && could_be_formula(text, size))
        *to++ = '\'';
    for (const uint8_t *from = text; size > 0;) {
        size_t part = size < STRING_MAX ? size : STRING_MAX;
        /* Do not split a UTF-8 character. */
        while (part < size && part > STRING_MAX - 3 && (from[part] & 0xc0) == 0x80)
            part--;
        to = put_inside(output_room(output, to, STRING_ROOM), from, part, syntax);
        from += part;
        size -= part;
    }
    output_commit(output, put_quote(to, syntax));
}

void output_hex_bytes(struct output *output, const uint8_t *bytes, size_t size)
{
    char *to = output->next;
    for (size_t i = 0; i < size; i++) {
        to = output_room(output, to, 2);
        *to++ = "0123456789abcdef"[bytes[i] >> 4];
        *to++ = "0123456789abcdef"[bytes[i] & 0xf];
    }
    output_commit(output, to);
}

/*
 * For a magnitude of `mantissa` / 2^`shift`. Scaled by a power of ten it is exact in 128 bits, and a decimal
 * reads back as the same number if it is nearer than half the gap to the neighbours.
 */
static char *put_fixed_point(char *to, uint64_t mantissa, unsigned shift)
{
    typedef unsigned __int128 wide;
    const wide one = (wide)1 << shift;
    /* Below a power of two, the neighbour is twice as near. */
    const unsigned margin = (mantissa & (mantissa - 1)) == 0 ? 4 : 2;
    wide scaled = mantissa;
    unsigned decimals = 0;
    for (wide gap = 1;; gap *= 10, scaled *= 10, decimals++) {
        const wide below = scaled & (one - 1);
        if ((below < one - below ? below : one - below) * margin < gap)
            break;
    }
    char digits[DECIMAL_MAX];
    const unsigned count = (unsigned)(put_unsigned(digits, (uint64_t)((scaled + one / 2) >> shift)) - digits);
    const unsigned whole = count > decimals ? count - decimals : 0;
    to = whole > 0 ? mempcpy(to, digits, whole) : PUT_CONSTANT(to, "0");
    if (decimals > 0)
        *to++ = '.';
    for (unsigned zeros = count; zeros < decimals; zeros++)
        *to++ = '0';
    return mempcpy(to, digits + whole, count - whole);
}

/* Ten times slower, so only for very small and very large numbers. */
static char *put_scientific(char *to, double value, bool is_single)
{
    for (int digits = is_single ? FLT_DIG : DBL_DIG;; digits++) {
        const int length = snprintf(to, NUMBER_ROOM - 1, "%.*g", digits, value);
        if (digits == DBL_DECIMAL_DIG || (is_single ? strtof(to, NULL) : strtod(to, NULL)) == value)
            return to + length;
    }
}

char *put_float(char *to, double value, bool is_single, enum syntax syntax)
{
    if (!isfinite(value)) {
        const char *name = isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
        return put_word(to, name, strlen(name), syntax);
    }
    if (signbit(value))
        *to++ = '-';
    const double magnitude = fabs(value);
    if (magnitude == 0)
        return PUT_CONSTANT(to, "0");
    int exponent;
    const double fraction = frexp(magnitude, &exponent);
    const int bits = is_single ? FLT_MANT_DIG : DBL_MANT_DIG;
    if (magnitude < 1e-4 || exponent > bits)
        return put_scientific(to, magnitude, is_single);
    return put_fixed_point(to, (uint64_t)(fraction * (double)(UINT64_C(1) << bits)),
                           (unsigned)(bits - exponent));
}

struct output *literal_draft(struct literal_pool *pool)
{
    char *const bytes = pool->draft_bytes;
    pool->draft = (struct output){
        .next = bytes, .end = bytes + 2 * (size_t)OUTPUT_RESERVE_MAX, .buffer = bytes, .fd = -1};
    return &pool->draft;
}

struct literal literal_take(struct literal_pool *pool)
{
    const size_t size = (size_t)(pool->draft.next - pool->draft.buffer);
    const bool fits = pool->draft.error == 0 && size <= OUTPUT_RESERVE_MAX - LITERAL_SLACK;
    memset(pool->draft.next, 0, LITERAL_SLACK);
    literal_draft(pool);
    return fits ? (struct literal){pool->draft_bytes, (uint32_t)size} : (struct literal){0};
}

struct literal literal_keep(struct literal_pool *pool)
{
    const struct literal draft = literal_take(pool);
    const uint32_t number =
        draft.text ? table_add(&pool->kept, draft.text, draft.size + LITERAL_SLACK) : TABLE_NONE;
    return number == TABLE_NONE ? (struct literal){0}
                                : (struct literal){table_key(&pool->kept, number, NULL), draft.size};
}
