/*
 * Numbers as text, eight digits at a time in one register, with few branches on their length: a trace's
 * values vary too much to predict. Unlike output.h's, these may scribble on up to 16 bytes after the end
 * returned.
 */
#ifndef UTRACE_EXPORT_COMMON_DIGITS_H
#define UTRACE_EXPORT_COMMON_DIGITS_H

#include <stdint.h>
#include <string.h>

#include "decoder/support/output.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define EIGHT_DIGITS UINT64_C(100000000)

ALWAYS_INLINE void store_word(char *to, uint64_t word)
{
    memcpy(to, &word, sizeof word);
}

/* Of a value below 10^8. */
ALWAYS_INLINE uint64_t decimal_digits(uint32_t value)
{
    uint32_t high, low;
    memcpy(&high, four_digits + 4 * (size_t)(value / 10000), sizeof high);
    memcpy(&low, four_digits + 4 * (size_t)(value % 10000), sizeof low);
    return high | (uint64_t)low << 32;
}

ALWAYS_INLINE char *fast_eight_digits(char *to, uint32_t value)
{
    store_word(to, decimal_digits(value));
    return to + 8;
}

ALWAYS_INLINE char *fast_leading_digits(char *to, uint32_t value)
{
    const uint64_t digits = decimal_digits(value);
    const unsigned zero_bits = (unsigned)__builtin_ctzll(digits ^ (EACH_BYTE('0') >> 8)) & ~7U;
    store_word(to, digits >> zero_bits);
    return to + 8 - zero_bits / 8;
}

ALWAYS_INLINE char *fast_unsigned(char *to, uint64_t value)
{
    if (value < EIGHT_DIGITS)
        return fast_leading_digits(to, (uint32_t)value);
    const uint64_t high = value / EIGHT_DIGITS;
    if (high < EIGHT_DIGITS)
        to = fast_leading_digits(to, (uint32_t)high);
    else
        to = fast_eight_digits(fast_leading_digits(to, (uint32_t)(high / EIGHT_DIGITS)),
                               (uint32_t)(high % EIGHT_DIGITS));
    return fast_eight_digits(to, (uint32_t)(value % EIGHT_DIGITS));
}

ALWAYS_INLINE char *fast_signed(char *to, int64_t value)
{
    *to = '-';
    return fast_unsigned(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Exactly nine digits. */
ALWAYS_INLINE char *fast_nanoseconds(char *to, uint32_t value)
{
    *to = (char)('0' + value / EIGHT_DIGITS);
    return fast_eight_digits(to + 1, (uint32_t)(value % EIGHT_DIGITS));
}

typedef int8_t byte_vector __attribute__((vector_size(16)));

/* With the prefix 0x. */
ALWAYS_INLINE char *fast_hex(char *to, uint64_t value)
{
    typedef uint8_t eight_bytes __attribute__((vector_size(8)));
    typedef uint16_t eight_pairs __attribute__((vector_size(16)));
    const unsigned zero_bits = (unsigned)__builtin_clzll(value | 1) & ~3U;
    const eight_pairs bytes =
        __builtin_convertvector((eight_bytes)__builtin_bswap64(value << zero_bits), eight_pairs);
    const byte_vector nibbles = (byte_vector)(bytes >> 4 | bytes << 8) & 15;
    const byte_vector digits = nibbles + '0' + ((nibbles > 9) & ('a' - '0' - 10));
    memcpy(mempcpy(to, "0x", 2), &digits, sizeof digits);
    return to + 18 - zero_bits / 4;
}

/* With the prefix 0b. */
ALWAYS_INLINE char *fast_binary(char *to, uint64_t value)
{
    const unsigned zero_bits = (unsigned)__builtin_clzll(value | 1);
    char *const end = to + 66 - zero_bits;
    store_word(to, '0' | 'b' << 8);
    for (to += 2, value <<= zero_bits; to < end; to += 8, value <<= 8)
        store_word(to, ((value >> 56) * UINT64_C(0x8040201008040201) >> 7 & EACH_BYTE(1)) | EACH_BYTE('0'));
    return end;
}

#endif
