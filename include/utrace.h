/* utrace, a flight recorder: the whole API. */
#ifndef UTRACE_H
#define UTRACE_H

#include "atrace_types.h"
#include "utrace_api.h"
#include "utrace_kinds.h"
#include "utrace_pub.h"
#include "utrace_record.h"

#define UTRACE_VERSION_MAJOR 0
#define UTRACE_VERSION_MINOR 2
#define UTRACE_VERSION_PATCH 0
#define UTRACE_VERSION_STRING "0.2.0"

/* For #if, as in UTRACE_VERSION >= UTRACE_MAKE_VERSION(0, 2, 0). */
#define UTRACE_MAKE_VERSION(major, minor, patch) (10000 * (major) + 100 * (minor) + (patch))
#define UTRACE_VERSION UTRACE_MAKE_VERSION(UTRACE_VERSION_MAJOR, UTRACE_VERSION_MINOR, UTRACE_VERSION_PATCH)

#define TRACE_STRUCT_ARRAY_TYPE_FLOAT32 132
#define TRACE_STRUCT_ARRAY_TYPE_FLOAT64 133

#ifdef __cplusplus
extern "C" {
#endif

/* Why this thread's last failed call failed, or "". The text lasts until the thread's next failure. */
UTRACE_API const char *UtraceLastError(void);

/* Copies the path of the process's newest dump. Fails if there is none, or if it does not fit. */
UTRACE_API TraStatus UtraceLastDumpPath(char *path, size_t size);

/* As UtraceSubmitByType, for wrappers: pass __builtin_return_address(0) to credit the wrapper's caller. */
UTRACE_API TraStatus UtraceSubmitFrom(TraHandle handle, uint8_t bufferType, const void *buffer, uint32_t size,
                                      const void *callSite);

/* Submits `count` records of `size` bytes each, which lie one after another. All get one timestamp. */
UTRACE_API TraStatus UtraceSubmitMany(TraHandle handle, uint8_t bufferType, const void *records,
                                      uint32_t size, uint32_t count);

/*
 * A submit whose record also stays in the ring, safe from wraps and kills, until any thread releases its key.
 * It takes the place of an earlier record of that object and key. Past the limit the record is an ordinary
 * one.
 */
UTRACE_API TraStatus UtraceKeep(TraHandle handle, uint8_t bufferType, uint64_t key, const void *buffer,
                                uint32_t size);

/* Makes the record an ordinary one, which wraps may already have overwritten. A key that is not kept is no
 * error. */
UTRACE_API TraStatus UtraceRelease(TraHandle handle, uint64_t key);

/* As UtraceStructItemSet, for a field that starts `offset` bytes into the record. */
UTRACE_API void UtraceStructItemSetAt(TraceStructEntry *entry, const char *name, uint8_t type, uint8_t mode,
                                      uint16_t length, size_t offset);

/* Replaces the entry's name and fields with an encoded layout, as `utrace schema gen` writes it. */
UTRACE_API void UtraceStructEntryLoad(TraceStructEntry *entry, const void *layout, size_t size);

/* Sets a pair of the identity, such as `rank`, `world_size`, `job`, `attempt`, `node` or `device`. */
UTRACE_API TraStatus UtraceSetIdentity(const char *key, const char *value);

/*
 * Declares the ranks of a group, for `utrace diagnose`. A record's group field holds `group` or, if it is
 * text, `name`, which may be null.
 */
UTRACE_API TraStatus UtraceDeclareGroup(uint64_t group, const char *name, const uint32_t *ranks,
                                        uint32_t count);

/*
 * Says that this process is `rank` of `size` within a group, where no member knows the others. Its records'
 * peers are then ranks within the group. A process that holds several ranks joins once for each.
 */
UTRACE_API TraStatus UtraceJoinGroup(uint64_t group, const char *name, uint32_t rank, uint32_t size);

/*
 * Declares a span for `utrace spans`: it starts at a record of the struct `begin`, and stops at one of the
 * struct `end` that has the same value in the field `key`. Any threads and objects may record the two.
 */
UTRACE_API TraStatus UtraceDeclareSpan(const char *name, const char *begin, const char *end, const char *key);

/* The same for a range of memory, which two more fields of the begin give. */
UTRACE_API TraStatus UtraceDeclareRangeSpan(const char *name, const char *begin, const char *end,
                                            const char *key, const char *address, const char *size);

/* Says that this device clock reads `ticks` now. Two calls or more let readers convert the fields that name
 * it. */
UTRACE_API TraStatus UtraceClockSync(const char *clock, uint64_t ticks);

/* Submits to an object that is switched off succeed and record nothing. */
UTRACE_API TraStatus UtraceSetEnabled(TraHandle handle, bool enabled);

/* Dumps all objects on a fatal signal, then passes the signal on. The same as UTRACE_CRASH=1. */
UTRACE_API TraStatus UtraceInstallCrashHandler(void);

#ifdef __cplusplus
}
#endif

#ifndef UTRACE_BUILDING_LIBRARY

static inline bool UtraceIsPresent(void)
{
    return UTRACE_HAS_(UtraceCreate);
}

/* Forms that need no library. Without it they give TRACE_UNSUPPORTED or TRACE_UNSUPPORTED_HANDLE. */

/* `attr` may be null. */
static inline TraHandle UtraceTryCreate(TracerType type, const char *name, const TraceAttr *attr)
{
    if (!UtraceIsPresent())
        return TRACE_UNSUPPORTED_HANDLE;
    return attr != UTRACE_NULL_ ? UtraceCreateWithAttr(type, name, attr) : UtraceCreate(type, name);
}

static inline __attribute__((always_inline, artificial)) TraStatus
UtraceTrySubmit(TraHandle handle, uint8_t bufferType, const void *buffer, uint32_t size)
{
    TraStatus status = TRACE_UNSUPPORTED;
    if (UTRACE_HAS_(UtraceSubmitByType))
        status = UtraceSubmitByType(handle, bufferType, buffer, size);
    __asm__ volatile(""); /* A tail call would record the caller's caller as the call site. */
    return status;
}

static inline void UtraceTryDestroy(TraHandle handle)
{
    UTRACE_IF_PRESENT_(UtraceDestroy, handle);
}

static inline TraEventHandle UtraceTryEventCreate(const char *name)
{
    return UtraceIsPresent() ? UtraceEventCreate(name) : TRACE_UNSUPPORTED_HANDLE;
}

static inline TraStatus UtraceTryEventBindTrace(TraEventHandle event, TraHandle handle)
{
    return UtraceIsPresent() ? UtraceEventBindTrace(event, handle) : TRACE_UNSUPPORTED;
}

static inline TraStatus UtraceTryEventReport(TraEventHandle event)
{
    return UtraceIsPresent() ? UtraceEventReport(event) : TRACE_UNSUPPORTED;
}

static inline void UtraceTryEventDestroy(TraEventHandle event)
{
    UTRACE_IF_PRESENT_(UtraceEventDestroy, event);
}

/*
 * Appends `member` of the struct `type`, with the type, size and offset that the compiler gives it: an
 * integer, enum, bool, pointer, float or double, or an array of integers or floats. Any other type draws a
 * warning, and spoils the entry.
 */
#define TRACE_STRUCT_DEFINE_MEMBER(en, type, member, mode)                                                   \
    do {                                                                                                     \
        UTRACE_WARN_UNLESS_KNOWN_(UTRACE_TYPE_OF_(UTRACE_MEMBER_(type, member)));                            \
        UTRACE_IF_PRESENT_(UtraceStructItemSetAt, &(en), #member,                                            \
                           UTRACE_TYPE_OF_(UTRACE_MEMBER_(type, member)), mode,                              \
                           UtraceLength_(UTRACE_SIZE_OF_(type, member)), offsetof(type, member));            \
    } while (0)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a type. */
#define UTRACE_MEMBER_(type, member) UTRACE_CAST_(type *, UTRACE_NULL_)->member

/* For the headers of `utrace schema gen`, to check an existing type. */
#define UTRACE_SIZE_OF_(type, member) sizeof(__typeof__(UTRACE_MEMBER_(type, member)))
#define UTRACE_IS_OF_TYPE_(type, member, code)                                                               \
    UTRACE_AGREES_(UTRACE_TYPE_OF_(UTRACE_MEMBER_(type, member)) % TRACE_STRUCT_ARRAY_TYPE_CHAR, code)
#define UTRACE_AGREES_(actual, code)                                                                         \
    ((actual) == (code) || (actual) == TRACE_STRUCT_FIELD_TYPE_CHAR || (actual) == UTRACE_UNKNOWN_TYPE_)
#if defined(__clang__) && __clang_major__ < 14
#define UTRACE_ERROR_(message)
#else
#define UTRACE_ERROR_(message) __attribute__((error(message)))
#endif
#if defined(__clang__) || defined(__OPTIMIZE__)
#define UTRACE_FOLDED_ __attribute__((used))
#else
#define UTRACE_FOLDED_ __attribute__((used, optimize("O2")))
#endif

/* Only the second's member is deprecated, so naming it through the type that a member's code chooses warns.
 */
struct UtraceRecordable_ {
    char typeOfMember;
};
struct UtraceUnrecordable_ {
    char typeOfMember
        __attribute__((deprecated("utrace cannot record a member of this type, and the create will fail")));
};
#define UTRACE_IS_KNOWN_(code) ((code) % TRACE_STRUCT_ARRAY_TYPE_CHAR != UTRACE_UNKNOWN_TYPE_)

/* gcc hides that warning where this is a system header, as an installed one is, but not one of an overflow.
 */
typedef uint8_t utrace_cannot_record_a_member_of_this_type_;
#define UTRACE_WARN_UNLESS_KNOWN_(code)                                                                      \
    do {                                                                                                     \
        const utrace_cannot_record_a_member_of_this_type_ utraceCheck_ = UTRACE_IS_KNOWN_(code) ? 0 : 256;   \
        UTRACE_CAST_(void, utraceCheck_);                                                                    \
        UTRACE_CAST_(void, sizeof(UTRACE_JUDGE_(code)->typeOfMember));                                       \
    } while (0)

#ifdef __cplusplus
#define UTRACE_JUDGE_(code)                                                                                  \
    static_cast<                                                                                             \
        typename std::conditional<UTRACE_IS_KNOWN_(code), UtraceRecordable_, UtraceUnrecordable_>::type *>(  \
        nullptr)
#define UTRACE_TYPE_OF_(member) UtraceType_<typename std::remove_cv<decltype(member)>::type>::value
#else
#define UTRACE_JUDGE_(code)                                                                                  \
    __builtin_choose_expr(UTRACE_IS_KNOWN_(code), (struct UtraceRecordable_ *)0,                             \
                          (struct UtraceUnrecordable_ *)0)
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#define UTRACE_MATCH_(member, type, code)                                                                    \
    __builtin_types_compatible_p(__typeof__(member), type)     ? (code)                                      \
    : __builtin_types_compatible_p(__typeof__(member), type[]) ? (code) + TRACE_STRUCT_ARRAY_TYPE_CHAR       \
                                                               :
#define UTRACE_MATCH_INTEGERS_(member, type)                                                                 \
    UTRACE_MATCH_(member, signed type, UTRACE_INTEGER_TYPE_(sizeof(type), 1))                                \
    UTRACE_MATCH_(member, unsigned type, UTRACE_INTEGER_TYPE_(sizeof(type), 0))
/* NOLINTEND(bugprone-macro-parentheses) */

/* An array is classed as a pointer too, but only a pointer keeps its type in a conditional. */
#define UTRACE_IS_POINTER_(member)                                                                           \
    (__builtin_classify_type(member) == __builtin_classify_type((void *)0) &&                                \
     __builtin_types_compatible_p(__typeof__(member), __typeof__(1 ? (member) : (member))))

/* clang-format off */
#define UTRACE_TYPE_OF_(member) ((uint8_t)(                                            \
    UTRACE_MATCH_(member, char, TRACE_STRUCT_FIELD_TYPE_CHAR)                          \
    UTRACE_MATCH_(member, _Bool, TRACE_STRUCT_FIELD_TYPE_UINT8)                        \
    UTRACE_MATCH_(member, float, TRACE_STRUCT_FIELD_TYPE_FLOAT32)                      \
    UTRACE_MATCH_(member, double, TRACE_STRUCT_FIELD_TYPE_FLOAT64)                     \
    UTRACE_MATCH_INTEGERS_(member, char) UTRACE_MATCH_INTEGERS_(member, short)         \
    UTRACE_MATCH_INTEGERS_(member, int) UTRACE_MATCH_INTEGERS_(member, long)           \
    UTRACE_MATCH_INTEGERS_(member, long long)                                          \
    UTRACE_IS_POINTER_(member) ? TRACE_STRUCT_FIELD_TYPE_UINT64 : UTRACE_UNKNOWN_TYPE_))
/* clang-format on */
#endif

#endif /* UTRACE_BUILDING_LIBRARY */
#endif
