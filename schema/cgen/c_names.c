#include "schema/cgen/c_names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "decoder/support/array.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS "0123456789_"

/* Keywords up to C23 and C++20, predefined macros, and the C library's types and lower-case macros. */
static const char taken_words[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype default delete do double dynamic_cast else enum explicit export extern false float for friend "
    "goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires restrict return short signed sizeof static "
    "static_assert static_cast struct switch template this thread_local throw true try typedef typeid "
    "typename typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq "
    "linux unix NULL EOF errno stdin stdout stderr complex imaginary noreturn "
    "size_t ptrdiff_t max_align_t nullptr_t intptr_t uintptr_t intmax_t uintmax_t ";

/* An underscore at the end frees a name from these. */
static const char *const taken_globs[] = {
    "int[0-9_]*_t",
    "uint[0-9_]*_t",
    "INT*_[MW][AI][XND]",
    "UINT*_MAX",
    "*INT*_C",
    "*INT*_WIDTH",
    "SIZE_MAX",
    "SIZE_WIDTH",
    "PTRDIFF_*[XNH]",
    "SIG_ATOMIC_*[XNH]",
    "WCHAR_*[XNH]",
    "WINT_*[XNH]",
    "TRACE_SUCCESS",
    "TRACE_FAILURE",
    "TRACE_EXPORT",
    "TRACE_NAME_LENGTH",
    "TRACE_INVALID_*[!_]",
    "TRACE_UNSUPPORTED*[!_]",
    "TRACE_UNSUPPORTED",
    "TRACE_LOCK_*[!_]",
    "TRACE_STRUCT_*[!_]",
    "TRACER_TYPE_*[!_]",
    "*ATRACE_*[!_]",
    "UTRACE_H",
    "UTRACE_API*[!_]",
    "UTRACE_API",
    "UTRACE_PUB_H",
    "UTRACE_KINDS_H",
    "UTRACE_RECORD_*H",
    "UTRACE_FIELD_TYPE_*[!_]",
    "UTRACE_SHOW_MODE_*[!_]",
    "UTRACE_ROLE_*[!_]",
    "UTRACE_VERSION",
    "UTRACE_VERSION_*[!_]",
    "UTRACE_STRONG",
};

/* These need a letter in front. */
static const char *const taken_starts[] = {"", "[0-9]*", "_[_A-Z]*", "UTRACE_*_"};

static bool matches_any(const char *const *globs, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++) {
        if ((globs[i][0] == '*' || globs[i][0] == '[' || globs[i][0] == text[0]) &&
            fnmatch(globs[i], text, 0) == 0)
            return true;
    }
    return false;
}

void c_name_append(struct c_name *name, const char *word)
{
    size_t length = strlen(name->text);
    bool needs_gap = true;
    for (; *word && length + 2 <= C_NAME_MAX; word++) {
        if (!strchr(NAME_CHARACTERS, *word)) {
            needs_gap = true;
            continue;
        }
        if (needs_gap && length > 0 && name->text[length - 1] != '_')
            name->text[length++] = '_';
        name->text[length++] = *word;
        needs_gap = false;
    }
    name->text[length] = '\0';
}

void c_name_to_upper(struct c_name *name)
{
    for (char *next = name->text; *next; next++)
        *next = (char)(*next >= 'a' && *next <= 'z' ? *next - 'a' + 'A' : *next);
}

void c_name_settle(struct c_name *name)
{
    if (matches_any(taken_starts, COUNT_OF(taken_starts), name->text)) {
        memmove(name->text + 1, name->text, strlen(name->text) + 1);
        name->text[0] = 'x';
    }
    char spaced[sizeof name->text + 2];
    snprintf(spaced, sizeof spaced, " %s ", name->text);
    if (strstr(taken_words, spaced) || matches_any(taken_globs, COUNT_OF(taken_globs), name->text))
        memcpy(name->text + strlen(name->text), "_", 2);
}

bool c_name_is_prefix(const char *text)
{
    return strspn(text, LETTERS) > 0 && text[strspn(text, NAME_CHARACTERS)] == '\0';
}
