/* Records in one line. Include utrace.h. Names that end in an underscore serve the macros, and are not API.
 */
#ifndef UTRACE_RECORD_H
#define UTRACE_RECORD_H

#include "utrace_api.h"
#include "utrace_kinds.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The word at handle & mask is the handle if its object is on, and that with bit 63 set if it is off. */
typedef struct UtraceGates_ {
    const uint64_t *table;
    uint64_t mask;
} UtraceGates_;

/* One use of a macro. The library fills in the first two members, and keeps no pointer to it. */
typedef struct UtraceSite_ {
    const UtraceGates_ *gates;
    const UtraceKind *kind;
    const char *name;   /* Or the format. */
    const char *text;   /* The name and the values, as they were written. */
    const char *labels; /* For each value: its show mode as a digit, a name if it was given one, and a NUL. */
    const char *file;
    const char *function;
    uint32_t line;
} UtraceSite_;

typedef struct UtraceString_ {
    const char *bytes;
    size_t length; /* SIZE_MAX: up to its NUL. */
} UtraceString_;

/* `types` has a field type for each label. In `bytes`, each string has two bytes that are not read. */
UTRACE_API bool UtraceSiteIsOn_(TraHandle handle, UtraceSite_ *site);
UTRACE_API void UtraceSiteRecord_(TraHandle handle, UtraceSite_ *site, const void *bytes, uint32_t size,
                                  const uint8_t *types);
UTRACE_API void UtraceSiteRecordStrings_(TraHandle handle, UtraceSite_ *site, const void *bytes,
                                         UtraceString_ *strings, const uint8_t *types);
UTRACE_API void UtraceSitePrintf_(TraHandle handle, UtraceSite_ *site, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#ifdef __cplusplus
}
#endif

#ifndef UTRACE_BUILDING_LIBRARY

/*
 * UTRACE_RECORD(handle, "name", values...) records up to 16 values, each named after its variable: integers,
 * bools, enums, floats, pointers, C strings, std::string and std::string_view. Each is evaluated once, in
 * order, and not at all if the library is absent or the object is off. Never blocks; async-signal-safe; keeps
 * errno.
 */
#define UTRACE_RECORD(handle, ...)                                                                           \
    UTRACE_RECORD_(handle, #__VA_ARGS__, UTRACE_VALUES_(__VA_ARGS__), __VA_ARGS__, ~)

/* Around a value: another name, or another way to show it. They nest. A char * in the last two is an address.
 */
#define UTRACE_AS(name, value) UTRACE_APPLY_(UTRACE_RENAME_, #name, UTRACE_PARTS_("", value))
#define UTRACE_HEX(value) UTRACE_APPLY_(UTRACE_RESHOW_, 2, UTRACE_PARTS_(#value, value))
#define UTRACE_SYMBOL(value) UTRACE_APPLY_(UTRACE_RESHOW_, 4, UTRACE_PARTS_(#value, value))

/* UTRACE_PRINTF(handle, "format", arguments...) likewise records the arguments, for the decoder to format. */
#define UTRACE_PRINTF(handle, ...)                                                                           \
    do {                                                                                                     \
        static UtraceSite_ utraceSite_ =                                                                     \
            UTRACE_SITE_(UTRACE_FIRST_(__VA_ARGS__, ~), UTRACE_NULL_, UTRACE_NULL_);                         \
        const TraHandle utraceHandle_ = (handle);                                                            \
        if (UtraceIsOn_(utraceHandle_, &utraceSite_))                                                        \
            UtraceSitePrintf_(utraceHandle_, &utraceSite_, __VA_ARGS__);                                     \
    } while (0)

static inline __attribute__((always_inline)) bool UtraceIsOn_(TraHandle handle, UtraceSite_ *site)
{
    const UtraceGates_ *gates = __atomic_load_n(&site->gates, __ATOMIC_RELAXED);
    if (__builtin_expect(gates != UTRACE_NULL_, 1)) {
        const uint64_t bits = UTRACE_CAST_(uint64_t, handle);
        /* Pairs with the library's release of the mask: the table is at least as large as that says. */
        const uint64_t mask = __atomic_load_n(&gates->mask, __ATOMIC_ACQUIRE);
        const uint64_t *table = __atomic_load_n(&gates->table, __ATOMIC_RELAXED);
        const uint64_t difference = __atomic_load_n(&table[bits & mask], __ATOMIC_RELAXED) ^ bits;
        if (__builtin_expect(difference << 1 == 0, 1))
            return difference == 0;
    }
    return UTRACE_HAS_(UtraceSiteIsOn_) && UtraceSiteIsOn_(handle, site);
}

/* A full array has no NUL. A size of 0 or 1 is that of a flexible member, and says nothing. */
static inline UtraceString_ UtraceCString_(const char *bytes, size_t arraySize)
{
    UtraceString_ string = {bytes, SIZE_MAX};
    if (arraySize > 1 && __builtin_memchr(bytes, 0, arraySize) == UTRACE_NULL_)
        string.length = arraySize;
    return string;
}

/* clang-format off */
#define UTRACE_SITE_(name, text, labels) {UTRACE_NULL_, UTRACE_NULL_, "" name, text, labels, __FILE__, __func__, __LINE__}
/* clang-format on */

#define UTRACE_RECORD_(handle, text, count, name, ...)                                                       \
    do {                                                                                                     \
        static UtraceSite_ utraceSite_ =                                                                     \
            UTRACE_SITE_(name, text, "" UTRACE_EACH_(count, UTRACE_LABEL_, __VA_ARGS__));                    \
        const TraHandle utraceHandle_ = (handle);                                                            \
        UTRACE_ASSERT_(count <= 16, "UTRACE_RECORD takes at most 16 values");                                \
        if (UtraceIsOn_(utraceHandle_, &utraceSite_)) {                                                      \
            UTRACE_SUBMIT_(count, __VA_ARGS__)                                                               \
        }                                                                                                    \
    } while (0)

/* A wrapped value is (mode, "name", (value), UTRACE_WRAPPED_). UTRACE_PARTS_ gives those four of any value.
 */
#define UTRACE_APPLY_(macro, ...) macro(__VA_ARGS__)
#define UTRACE_CALL_(macro, ...) macro(__VA_ARGS__)
#define UTRACE_OPEN_(...) __VA_ARGS__
#define UTRACE_FIRST_(first, ...) first
#define UTRACE_FOURTH_(...) UTRACE_FOURTH_OF_(__VA_ARGS__)
#define UTRACE_FOURTH_OF_(a, b, c, fourth, ...) fourth
#define UTRACE_PARTS_(name, x)                                                                               \
    UTRACE_FOURTH_(UTRACE_OPEN_ x, UTRACE_PLAIN_, UTRACE_PLAIN_, UTRACE_PLAIN_, ~)(name, x)
#define UTRACE_PLAIN_(name, x) 0, name, (x), ~
#define UTRACE_WRAPPED_(name, x) UTRACE_UNWRAP_ x
#define UTRACE_UNWRAP_(mode, name, x, mark) mode, name, x, ~
#define UTRACE_RENAME_(newName, mode, name, x, mark) (mode, newName, x, UTRACE_WRAPPED_)
#define UTRACE_RESHOW_(newMode, mode, name, x, mark) (newMode, name, x, UTRACE_WRAPPED_)
#define UTRACE_LABEL_(i, x) UTRACE_CALL_(UTRACE_LABEL_OF_, UTRACE_PARTS_("", x))
#define UTRACE_LABEL_OF_(mode, name, x, mark) #mode name "\0"

/* clang-format off */
#define UTRACE_VALUES_(...) UTRACE_VALUES_OF_(__VA_ARGS__, 17, 17, 17, 17, 17, 17, 17, 17, 17, 17, 17, 17, 17, 17, \
                                              16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define UTRACE_VALUES_OF_(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, \
                          q, r, s, t, u, v, w, x, y, z, aa, bb, cc, dd, count, ...) count
#define UTRACE_EACH_(count, m, ...) UTRACE_EACH##count##_(m, __VA_ARGS__)
#define UTRACE_EACH0_(m, ...)
#define UTRACE_EACH1_(m, x, ...) m(1, x) UTRACE_EACH0_(m, __VA_ARGS__)
#define UTRACE_EACH2_(m, x, ...) m(2, x) UTRACE_EACH1_(m, __VA_ARGS__)
#define UTRACE_EACH3_(m, x, ...) m(3, x) UTRACE_EACH2_(m, __VA_ARGS__)
#define UTRACE_EACH4_(m, x, ...) m(4, x) UTRACE_EACH3_(m, __VA_ARGS__)
#define UTRACE_EACH5_(m, x, ...) m(5, x) UTRACE_EACH4_(m, __VA_ARGS__)
#define UTRACE_EACH6_(m, x, ...) m(6, x) UTRACE_EACH5_(m, __VA_ARGS__)
#define UTRACE_EACH7_(m, x, ...) m(7, x) UTRACE_EACH6_(m, __VA_ARGS__)
#define UTRACE_EACH8_(m, x, ...) m(8, x) UTRACE_EACH7_(m, __VA_ARGS__)
#define UTRACE_EACH9_(m, x, ...) m(9, x) UTRACE_EACH8_(m, __VA_ARGS__)
#define UTRACE_EACH10_(m, x, ...) m(10, x) UTRACE_EACH9_(m, __VA_ARGS__)
#define UTRACE_EACH11_(m, x, ...) m(11, x) UTRACE_EACH10_(m, __VA_ARGS__)
#define UTRACE_EACH12_(m, x, ...) m(12, x) UTRACE_EACH11_(m, __VA_ARGS__)
#define UTRACE_EACH13_(m, x, ...) m(13, x) UTRACE_EACH12_(m, __VA_ARGS__)
#define UTRACE_EACH14_(m, x, ...) m(14, x) UTRACE_EACH13_(m, __VA_ARGS__)
#define UTRACE_EACH15_(m, x, ...) m(15, x) UTRACE_EACH14_(m, __VA_ARGS__)
#define UTRACE_EACH16_(m, x, ...) m(16, x) UTRACE_EACH15_(m, __VA_ARGS__)
#define UTRACE_EACH17_(m, ...)
/* clang-format on */

/* Beside the field types, a site's `types` may hold these two. */
#define UTRACE_BOOL_ 254
#define UTRACE_POINTER_ 255
#define UTRACE_UNKNOWN_TYPE_ 99
#define UTRACE_INTEGER_TYPE_(size, isSigned)                                                                 \
    (((size) == 1   ? 2                                                                                      \
      : (size) == 2 ? 4                                                                                      \
      : (size) == 4 ? 6                                                                                      \
      : (size) == 8 ? 8                                                                                      \
                    : UTRACE_UNKNOWN_TYPE_ + ((isSigned) ? 1 : 0)) -                                         \
     ((isSigned) ? 1 : 0))
#define UTRACE_UNRECORDABLE_                                                                                 \
    "utrace cannot record a value of this type: it takes integers, bools, enums, float, double, pointers "   \
    "and strings"

#ifdef __cplusplus
#include "utrace_record_cxx.h"
#else
#include "utrace_record_c.h"
#endif

#endif /* UTRACE_BUILDING_LIBRARY */
#endif
