/* How UTRACE_RECORD types and packs its values in C. Include utrace.h. */
#ifndef UTRACE_RECORD_C_H
#define UTRACE_RECORD_C_H

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */
#define UTRACE_ASSERT_(condition, message) __extension__ _Static_assert(condition, message)
#define UTRACE_SAME_(a, b) __builtin_types_compatible_p(__typeof__(a), __typeof__(b))

/* By class and size, because gcc gives each bit-field a type of its own. Classes 1 to 4 are the integers. */
#define UTRACE_IS_INTEGER_(v) (__builtin_classify_type(v) >= 1 && __builtin_classify_type(v) <= 4)
#define UTRACE_IS_ADDRESS_(v) (__builtin_classify_type(v) == __builtin_classify_type(""))
#define UTRACE_IS_REAL_(v) (__builtin_classify_type(v) == __builtin_classify_type(0.0))
#define UTRACE_IS_STRING_(v, mode) ((mode) == 0 && (UTRACE_SAME_(v, char *) || UTRACE_SAME_(v, const char *)))
#define UTRACE_AS_INTEGER_(v) __builtin_choose_expr(UTRACE_IS_INTEGER_(v), v, 0)

/* `Written` is the type of a pointer before it decayed. An array of numbers is refused, not taken for its
 * address. */
/* clang-format off */
#define UTRACE_VALUE_TYPE_(v, Written, mode) (                                                               \
    UTRACE_IS_STRING_(v, mode) ? UTRACE_FIELD_TYPE_STRING :                                                  \
    UTRACE_SAME_(v, _Bool) ? UTRACE_BOOL_ :                                                                  \
    UTRACE_SAME_(v, char) ? TRACE_STRUCT_FIELD_TYPE_CHAR :                                                   \
    UTRACE_IS_INTEGER_(v) ? UTRACE_INTEGER_TYPE_(sizeof(v), (__typeof__(UTRACE_AS_INTEGER_(v)))-1 < 1) :     \
    UTRACE_IS_REAL_(v) && sizeof(v) == 4 ? TRACE_STRUCT_FIELD_TYPE_FLOAT32 :                                 \
    UTRACE_IS_REAL_(v) && sizeof(v) == 8 ? TRACE_STRUCT_FIELD_TYPE_FLOAT64 :                                 \
    UTRACE_IS_ADDRESS_(v) && ((mode) != 0 || UTRACE_SAME_(v, Written) || UTRACE_SAME_(v, Written *))         \
        ? UTRACE_POINTER_ : UTRACE_UNKNOWN_TYPE_)
/* clang-format on */

/* An array of unknown size is compatible with char[1]. */
#define UTRACE_ARRAY_SIZE_(v, Written)                                                                       \
    sizeof(*__builtin_choose_expr(UTRACE_SAME_(v, Written) || UTRACE_SAME_(v, Written *) ||                  \
                                      UTRACE_SAME_(Written, char[1]) ||                                      \
                                      UTRACE_SAME_(Written, const char[1]),                                  \
                                  "", (Written *)0))

/* The comma drops qualifiers, and lets a bit-field through. */
#define UTRACE_DECLARE_(i, x)                                                                                \
    UTRACE_CALL_(UTRACE_DECLARE_AS_, utraceValue##i##_, UtraceWritten##i##_, utraceType##i##_,               \
                 UTRACE_PARTS_("", x))
#define UTRACE_DECLARE_AS_(v, Written, type, mode, name, x, mark)                                            \
    __extension__ __auto_type v = ((void)0, x);                                                              \
    typedef __typeof__(__builtin_choose_expr(UTRACE_IS_ADDRESS_(v), x, "")) Written;                         \
    enum {                                                                                                   \
        type = UTRACE_VALUE_TYPE_(v, Written, mode)                                                          \
    };                                                                                                       \
    UTRACE_ASSERT_(type != UTRACE_UNKNOWN_TYPE_, UTRACE_UNRECORDABLE_);

#define UTRACE_LIST_TYPE_(i, x) utraceType##i##_,
#define UTRACE_PACK_(i, x) UTRACE_PACK_AS_(utraceValue##i##_, UtraceWritten##i##_, utraceType##i##_)
#define UTRACE_PACK_AS_(v, Written, type)                                                                    \
    utraceEnd_ = __builtin_choose_expr(                                                                      \
        type == UTRACE_FIELD_TYPE_STRING,                                                                    \
        (*utraceString_++ = UtraceCString_(__builtin_choose_expr(type == UTRACE_FIELD_TYPE_STRING, v, ""),   \
                                           UTRACE_ARRAY_SIZE_(v, Written)),                                  \
         utraceEnd_ + 2),                                                                                    \
        UtracePut_(                                                                                          \
            utraceEnd_,                                                                                      \
            __builtin_choose_expr(UTRACE_IS_INTEGER_(v), &(uint64_t){(uint64_t)UTRACE_AS_INTEGER_(v)}, &v),  \
            sizeof(__typeof__(v))));

static inline __attribute__((always_inline)) uint8_t *UtracePut_(uint8_t *to, const void *value, size_t size)
{
    __builtin_memcpy(to, value, size);
    return to + size;
}

static inline __attribute__((always_inline)) void UtraceSubmitPacked_(TraHandle handle, UtraceSite_ *site,
                                                                      uint8_t *bytes, const uint8_t *end,
                                                                      UtraceString_ *strings,
                                                                      const uint8_t *types)
{
    if (end == bytes)
        UtraceSiteRecord_(handle, site, "", 1, types);
    else if (strings == NULL)
        UtraceSiteRecord_(handle, site, bytes, (uint32_t)(end - bytes), types);
    else
        UtraceSiteRecordStrings_(handle, site, bytes, strings, types);
}

#define UTRACE_SUBMIT_(count, ...)                                                                           \
    UTRACE_EACH_(count, UTRACE_DECLARE_, __VA_ARGS__)                                                        \
    static const uint8_t utraceTypes_[] = {UTRACE_EACH_(count, UTRACE_LIST_TYPE_, __VA_ARGS__) 0};           \
    uint8_t utraceBytes_[8 * count + 1], *utraceEnd_ = utraceBytes_;                                         \
    UtraceString_ utraceStrings_[count + 1], *utraceString_ = utraceStrings_;                                \
    UTRACE_EACH_(count, UTRACE_PACK_, __VA_ARGS__)                                                           \
    UtraceSubmitPacked_(utraceHandle_, &utraceSite_, utraceBytes_, utraceEnd_,                               \
                        utraceString_ != utraceStrings_ ? utraceStrings_ : NULL, utraceTypes_);
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
