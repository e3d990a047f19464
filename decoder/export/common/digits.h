/*
 * Numbers as text, eight digits at a time in one register, with few branches on their length: a trace's
 * values vary too much to predict. Unlike output.h's, these may scribble on up to 16 bytes after the end
 * returned.
 */
#ifndef UTRACE_EXPORT_COMMON_DIGITS_H
#define UTRACE_EXPORT_COMMON_DIGITS_H

#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define EIGHT_DIGITS UINT64_C(100000000)

ALWAYS_INLINE void store_word(char *to, uint64_t word)
{
    memcpy(to, &word, sizeof word);
}

/* One digit of `value`, which is below 10^8, in each byte. The factors divide by 100 and 10 in each part. */
ALWAYS_INLINE uint64_t decimal_digits(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

ALWAYS_INLINE char *fast_eight_digits(char *to, uint32_t value)
{
    store_word(to, decimal_digits(value) | EACH_BYTE('0'));
    return to + 8;
}

ALWAYS_INLINE char *fast_leading_digits(char *to, uint32_t value)
{
    const uint64_t digits = decimal_digits(value);
    const unsigned zero_bits = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) & ~7U;
    store_word(to, (digits | EACH_BYTE('0')) >> zero_bits);
    return to + 8 - zero_bits / 8;
}

ALWAYS_INLINE char *fast_unsigned(char *to, uint64_t value)
{
    if (value < 100) {
        const uint32_t tens = (uint32_t)value * 103 >> 10, is_short = value < 10;
        store_word(to, (tens + ((uint32_t)value - tens * 10) * 256 + 0x3030) >> 8 * is_short);
        return to + 2 - is_short;
    }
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

ALWAYS_INLINE uint64_t hex_digits(uint32_t value)
{
    uint64_t nibbles = (value | (uint64_t)value << 16) & UINT64_C(0x0000ffff0000ffff);
    nibbles = (nibbles | nibbles << 8) & UINT64_C(0x00ff00ff00ff00ff);
    nibbles = __builtin_bswap64((nibbles | nibbles << 4) & EACH_BYTE(0x0f));
    const uint64_t letters = (nibbles + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);
    return nibbles + EACH_BYTE('0') + letters * ('a' - '0' - 10);
}

/* With the prefix 0x. */
ALWAYS_INLINE char *fast_hex(char *to, uint64_t value)
{
    const unsigned zero_bits = (unsigned)__builtin_clzll(value | 1) & ~3U;
    value <<= zero_bits;
    store_word(to, '0' | 'x' << 8);
    store_word(to + 2, hex_digits((uint32_t)(value >> 32)));
    store_word(to + 10, hex_digits((uint32_t)value));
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
