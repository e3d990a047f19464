/* Packs and submits the records of kinds. Async-signal-safe. */
#include <errno.h>
#include <stdarg.h>
#include <sys/param.h>
#include <wchar.h>

#include "runtime/api/sites.h"
#include "runtime/api/submit.h"
#include "runtime/process/errors.h"
#include "runtime/process/objects.h"
#include "runtime/ring/lane_write.h"
#include "schema/layout.h"
#include "schema/printf_format.h"

static inline TraStatus submit(TraHandle handle, const UtraceKind *kind, const void *bytes, uint32_t size)
{
    return ut_submit(handle, UT_KIND_BUFFER_TYPE, bytes, size, (const void *)kind->key);
}

static __attribute__((noinline)) void record_first(TraHandle handle, UtraceSite_ *site, const void *bytes,
                                                   uint32_t size, const uint8_t *types)
{
    const UtraceKind *kind = ut_site_describe(site, types);
    if (kind)
        submit(handle, kind, bytes, size);
}

/* Only jumps onwards, so that it needs no stack frame. */
void UtraceSiteRecord_(TraHandle handle, UtraceSite_ *site, const void *bytes, uint32_t size,
                       const uint8_t *types)
{
    const UtraceKind *kind = ut_site_known_kind(site);
    if (__builtin_expect(kind != NULL, 1))
        submit(handle, kind, bytes, size);
    else
        record_first(handle, site, bytes, size, types);
}

/* What is left for strings of the slots that the numbers need. */
static inline uint32_t room_for_strings(TraHandle handle, const UtraceKind *kind)
{
    const uint32_t slot = ut_object_payload_size((uint64_t)handle);
    if (__builtin_expect(kind->size <= slot, 1))
        return slot - kind->size;
    return slot != 0 ? roundup(kind->size, slot) - kind->size : 0;
}

/* The greatest length that leaves room for all, if longer strings are cut to it. */
static __attribute__((noinline)) size_t fair_length(const UtraceString_ *strings, uint32_t count, size_t room)
{
    for (size_t share = room / count;;) {
        size_t left = room, longer = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (strings[i].length > share)
                longer++;
            else
                left -= strings[i].length;
        }
        if (longer == 0 || left / longer == share)
            return share;
        share = left / longer;
    }
}

/* `text` is longer than `length`. A UTF-8 sequence is not split. */
static size_t cut_length(const char *text, size_t length)
{
    for (size_t back = 0; back < 4 && back <= length; back++) {
        if (((uint8_t)text[length - back] & 0xc0) != 0x80)
            return length - back;
    }
    return length;
}

static inline __attribute__((always_inline)) void copy(uint8_t *to, const void *from, size_t size)
{
    if (__builtin_expect(size - 8 <= 8, 1)) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, (const uint8_t *)from + size - 8, 8);
    } else if (size - 1 < UT_QUICK_SIZE_MAX)
        ut_copy_quickly(to, from, size);
    else if (size != 0)
        memcpy(to, from, size);
}

/* `record` holds the numbers, and has `room` bytes more. The strings' lengths are known, and add up to
 * `total`. */
static inline __attribute__((always_inline)) TraStatus
submit_measured(TraHandle handle, const UtraceKind *kind, uint8_t *record, const UtraceString_ *strings,
                size_t total, size_t room)
{
    const uint32_t count = kind->string_count;
    const size_t share = __builtin_expect(total <= room, 1) ? room : fair_length(strings, count, room);
    size_t size = kind->size;
    for (uint32_t i = 0; i < count; i++) {
        size_t length = strings[i].bytes ? strings[i].length : 0;
        uint16_t word = strings[i].bytes ? (uint16_t)length : UT_STRING_NULL;
        if (__builtin_expect(length > share, 0)) {
            length = cut_length(strings[i].bytes, share);
            word = (uint16_t)(length | UT_STRING_CUT);
        }
        memcpy(record + kind->strings[i].offset, &word, sizeof word);
        copy(record + size, strings[i].bytes, length);
        size += length;
    }
    return submit(handle, kind, record, (uint32_t)size);
}

/* `bytes` has the kind's size. */
static TraStatus submit_strings(TraHandle handle, const UtraceKind *kind, const void *bytes,
                                UtraceString_ *strings)
{
    const size_t room = room_for_strings(handle, kind);
    uint8_t record[kind->size + room];
    copy(record, bytes, kind->size);
    size_t total = 0;
    for (UtraceString_ *string = strings; string < strings + kind->string_count; string++) {
        if (string->length == SIZE_MAX)
            string->length = string->bytes ? strnlen(string->bytes, room + 1) : 0;
        else if (!string->bytes)
            *string = (UtraceString_){"", 0};
        total += string->length;
    }
    return submit_measured(handle, kind, record, strings, total, room);
}

void UtraceSiteRecordStrings_(TraHandle handle, UtraceSite_ *site, const void *bytes, UtraceString_ *strings,
                              const uint8_t *types)
{
    const UtraceKind *kind = ut_site_kind(site, types);
    if (kind)
        submit_strings(handle, kind, bytes, strings);
}

static TraStatus refuse_size(uint32_t size, size_t expected)
{
    return ut_fail(TRACE_INVALID_PARAM, 0, "cannot submit %u bytes: the kind's fields take %lu", size,
                   expected);
}

TraStatus UtraceSubmitKind(TraHandle handle, const UtraceKind *kind, const void *bytes, uint32_t size)
{
    if (!kind || (!bytes && kind->field_count != 0))
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot submit a null %s", kind ? "buffer" : "kind");
    if (kind->field_count == 0)
        return size == 0 ? submit(handle, kind, "", 1) : refuse_size(size, 0);
    if (size < kind->size)
        return refuse_size(size, kind->size);
    UtraceString_ strings[kind->string_count + 1];
    size_t end = kind->size;
    for (uint32_t i = 0; i < kind->string_count; i++) {
        uint16_t length;
        memcpy(&length, (const char *)bytes + kind->strings[i].offset, sizeof length);
        strings[i] = length == UT_STRING_NULL ? (UtraceString_){NULL, SIZE_MAX}
                                              : (UtraceString_){(const char *)bytes + MIN(end, size), length};
        end += length == UT_STRING_NULL ? 0 : length;
    }
    if (end != size)
        return refuse_size(size, end);
    return kind->string_count > 0 ? submit_strings(handle, kind, bytes, strings)
                                  : submit(handle, kind, bytes, size);
}

/* Writes whole characters of `wide`, up to `limit` bytes, and returns how many. */
static __attribute__((noinline)) size_t encode_utf8(char *text, size_t limit, const wchar_t *wide)
{
    size_t length = 0;
    for (; length < limit && *wide != 0; wide++) {
        const uint32_t size = ut_utf8_encode((uint32_t)*wide, text + length);
        if (length + size > limit)
            break;
        length += size;
    }
    return length;
}

static inline size_t limit_of(const struct ut_kind_string *string, const uint8_t *record, size_t most)
{
    uint32_t precision = 0; /* A negative one counts as none. */
    if (string->limit_offset >= 0)
        memcpy(&precision, record + string->limit_offset, sizeof precision);
    return MIN(MAX(string->limit, precision), most);
}

#define PUT(type, value)                                                                                     \
    do {                                                                                                     \
        const type put = (value);                                                                            \
        at = (uint8_t *)memcpy(at, &put, sizeof put) + sizeof put;                                           \
    } while (0)

static __attribute__((noinline)) void submit_arguments(TraHandle handle, const UtraceKind *kind,
                                                       va_list arguments)
{
    const size_t room = room_for_strings(handle, kind);
    uint8_t record[kind->size + room], *at = record;
    UtraceString_ strings[kind->string_count + 1], *string = strings;
    memset(strings, 0, sizeof strings);
    record[0] = 0;
    for (const uint8_t *type = kind->argument_types, *end = type + kind->field_count; type < end; type++) {
        if (*type == UT_ARGUMENT_INT) {
            PUT(int, va_arg(arguments, int));
        } else if (*type <= UT_ARGUMENT_POINTER) {
            PUT(uint64_t, va_arg(arguments, uint64_t));
        } else if (*type == UT_ARGUMENT_STRING || *type == UT_ARGUMENT_WIDE_STRING) {
            *string++ = (UtraceString_){va_arg(arguments, const char *), *type == UT_ARGUMENT_WIDE_STRING};
            at += sizeof(uint16_t);
        } else if (*type == UT_ARGUMENT_DOUBLE) {
            PUT(double, va_arg(arguments, double));
        } else if (*type == UT_ARGUMENT_LONG_DOUBLE) {
            const long double value = va_arg(arguments, long double);
            PUT(double, (double)value);
            PUT(double, __builtin_isfinite((double)value) ? (double)(value - (double)value) : 0);
        } else {
            PUT(int, errno);
        }
    }

    size_t total = 0;
    for (uint32_t i = 0; strings + i < string; i++) {
        const bool is_wide = strings[i].length;
        if (!strings[i].bytes) {
            strings[i].length = 0;
        } else if (__builtin_expect(is_wide, 0)) {
            /* One character more than the room, so that a cut is noticed. */
            const size_t limit = limit_of(&kind->strings[i], record, room + UT_UTF8_MAX);
            char *text = __builtin_alloca(limit + UT_UTF8_MAX);
            strings[i] = (UtraceString_){
                text, encode_utf8(text, limit, (const wchar_t *)(const void *)strings[i].bytes)};
        } else {
            strings[i].length = strnlen(strings[i].bytes, limit_of(&kind->strings[i], record, room + 1));
        }
        total += strings[i].length;
    }
    submit_measured(handle, kind, record, strings, total, room);
}

static inline __attribute__((always_inline)) void put_word(const UtraceKind *kind, uint8_t *record,
                                                           uint64_t *words, uint32_t index, uint64_t word)
{
    words[index] = word;
    memcpy(record + kind->word_offsets[index], &word, sizeof word);
}

/*
 * The usual format, with few jumps, which are what such short work costs. In both ABIs an integer or a
 * pointer takes a whole word, and the first three come in registers, which can be read even if the call has
 * fewer. Each word is written whole, and what follows it overwrites the surplus. Returns 0 if a string is
 * null or long.
 */
static inline __attribute__((always_inline)) size_t pack_words(const UtraceKind *kind, uint8_t *record,
                                                               va_list arguments)
{
    uint64_t words[UT_KIND_WORDS_MAX];
    put_word(kind, record, words, 0, va_arg(arguments, uint64_t));
    put_word(kind, record, words, 1, va_arg(arguments, uint64_t));
    put_word(kind, record, words, 2, va_arg(arguments, uint64_t));
    for (uint32_t i = 3; __builtin_expect(i < kind->field_count, 0); i++)
        put_word(kind, record, words, i, va_arg(arguments, uint64_t));
    size_t size = kind->size;
    for (const struct ut_kind_string *string = kind->strings, *end = string + kind->string_count;
         string < end; string++) {
        const uint8_t *text = (const uint8_t *)words[string->field];
        if (__builtin_expect(!text, 0))
            return 0;
        const size_t length = strnlen((const char *)text, UT_QUICK_SIZE_MAX);
        if (__builtin_expect(length > UT_QUICK_SIZE_MAX - size, 0))
            return 0;
        memcpy(record + string->offset, &(uint16_t){(uint16_t)length}, sizeof(uint16_t));
        copy(record + size, text, length);
        size += length;
    }
    return size;
}

void UtraceSitePrintf_(TraHandle handle, UtraceSite_ *site, const char *format, ...)
{
    const UtraceKind *kind = ut_site_kind(site, NULL);
    if (!kind)
        return;
    va_list arguments;
    uint8_t record[UT_QUICK_SIZE_MAX + sizeof(uint64_t)];
    if (__builtin_expect(kind->has_only_words, 1)) {
        va_start(arguments, format);
        const size_t size = pack_words(kind, record, arguments);
        va_end(arguments);
        if (__builtin_expect(size - 1 < ut_object_payload_size((uint64_t)handle), 1)) {
            submit(handle, kind, record, (uint32_t)size);
            return;
        }
    }
    va_start(arguments, format);
    submit_arguments(handle, kind, arguments);
    va_end(arguments);
}
