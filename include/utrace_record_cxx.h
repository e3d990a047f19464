/* How UTRACE_RECORD types and packs its values in C++. Include utrace.h. */
#ifndef UTRACE_RECORD_CXX_H
#define UTRACE_RECORD_CXX_H

#define UTRACE_ASSERT_(condition, message) static_assert(condition, message)

/* One expression, so that a temporary string lives until it is copied; braces, so that it runs left to right.
 */
#define UTRACE_SUBMIT_(count, ...)                                                                           \
    static_cast<void>(                                                                                       \
        UtraceSubmission_{utraceHandle_, &utraceSite_ UTRACE_EACH_(count, UTRACE_PASS_, __VA_ARGS__)});
#define UTRACE_PASS_(i, x) UTRACE_CALL_(UTRACE_PASS_AS_, UTRACE_PARTS_("", x))
#define UTRACE_PASS_AS_(mode, name, x, mark) , UtraceValue_<mode>(x)

extern "C++" {
#include <type_traits>

template <typename T, bool = std::is_enum<T>::value> struct UtraceType_ {
    static const int value = std::is_same<T, char>::value     ? TRACE_STRUCT_FIELD_TYPE_CHAR
                             : std::is_same<T, float>::value  ? TRACE_STRUCT_FIELD_TYPE_FLOAT32
                             : std::is_same<T, double>::value ? TRACE_STRUCT_FIELD_TYPE_FLOAT64
                             : std::is_integral<T>::value || std::is_pointer<T>::value
                                 ? UTRACE_INTEGER_TYPE_(sizeof(T), std::is_signed<T>::value)
                                 : UTRACE_UNKNOWN_TYPE_;
};
template <typename T> struct UtraceType_<T, true> : UtraceType_<typename std::underlying_type<T>::type> {
};
template <typename T, size_t N> struct UtraceType_<T[N], false> {
    static const int value =
        TRACE_STRUCT_ARRAY_TYPE_CHAR + UtraceType_<T>::value % TRACE_STRUCT_ARRAY_TYPE_CHAR;
};

/* Unnamed, because gcc makes a template's static data unique in the process, which disables dlclose. */
namespace
{

template <typename T> struct UtraceNumber_ {
    static const uint8_t type = std::is_same<T, bool>::value ? UTRACE_BOOL_
                                : std::is_pointer<T>::value  ? UTRACE_POINTER_
                                                             : UtraceType_<T>::value;
    static_assert(type != UTRACE_UNKNOWN_TYPE_, UTRACE_UNRECORDABLE_);
    T value;

    void pack(uint8_t *&end, UtraceString_ *&) const
    {
        __builtin_memcpy(end, &value, sizeof(T));
        end += sizeof(T);
    }
};

struct UtraceText_ {
    static const uint8_t type = UTRACE_FIELD_TYPE_STRING;
    UtraceString_ value;

    void pack(uint8_t *&end, UtraceString_ *&string) const
    {
        *string++ = value;
        end += 2;
    }
};

template <int Mode, typename T> struct UtraceIsCString_ {
    static const bool value =
        Mode == 0 && (std::is_same<T, char *>::value || std::is_same<T, const char *>::value);
};

/* Like std::string and std::string_view, whose headers need not be included for this. */
template <typename T, typename = char> struct UtraceIsString_ : std::false_type {
};
template <typename T>
struct UtraceIsString_<T, typename T::traits_type::char_type> : std::is_same<typename T::value_type, char> {
};

/* By value, which suits bit-fields, packed members and constants that have no definition. */
template <int Mode, typename T,
          typename std::enable_if<!std::is_class<T>::value && !UtraceIsCString_<Mode, T>::value &&
                                      !std::is_same<T, decltype(nullptr)>::value,
                                  int>::type = 0>
inline UtraceNumber_<T> UtraceValue_(T value)
{
    return {value};
}

/* The bytes of a nullptr_t are unspecified. */
template <int Mode, typename T,
          typename std::enable_if<std::is_same<T, decltype(nullptr)>::value, int>::type = 0>
inline UtraceNumber_<void *> UtraceValue_(T)
{
    return {nullptr};
}

template <int Mode, typename T, typename std::enable_if<UtraceIsCString_<Mode, T>::value, int>::type = 0>
inline UtraceText_ UtraceValue_(T text)
{
    return {UtraceCString_(text, 0)};
}

template <int Mode, typename T, size_t N, typename std::enable_if<Mode == 0, int>::type = 0>
inline UtraceText_ UtraceValue_(T (&array)[N])
{
    static_assert(std::is_same<const T, const char>::value, UTRACE_UNRECORDABLE_);
    return {UtraceCString_(array, N)};
}

template <int Mode, typename T, typename std::enable_if<std::is_class<T>::value, int>::type = 0>
inline UtraceText_ UtraceValue_(const T &string)
{
    static_assert(UtraceIsString_<T>::value, UTRACE_UNRECORDABLE_);
    return {{string.data(), string.size()}};
}

struct UtraceSubmission_ {
    UtraceSubmission_(TraHandle handle, UtraceSite_ *site)
    {
        static const uint8_t noTypes = 0;
        UtraceSiteRecord_(handle, site, "", 1, &noTypes);
    }

    template <typename... Values>
    __attribute__((always_inline)) UtraceSubmission_(TraHandle handle, UtraceSite_ *site, Values... values)
    {
        static const uint8_t types[] = {Values::type...};
        uint8_t bytes[8 * sizeof...(Values)], *end = bytes;
        UtraceString_ strings[sizeof...(Values)], *string = strings;
        const bool inOrder[] = {(values.pack(end, string), true)...};
        static_cast<void>(inOrder);
        if (string == strings)
            UtraceSiteRecord_(handle, site, bytes, static_cast<uint32_t>(end - bytes), types);
        else
            UtraceSiteRecordStrings_(handle, site, bytes, strings, types);
    }
};

} /* namespace */
}

#endif
