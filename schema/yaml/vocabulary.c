#include "schema/yaml/vocabulary.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "schema/yaml/placer.h"

#define VOCABULARY(variable, kind, ...)                                                                      \
    static const struct ut_word variable##_list[] = {__VA_ARGS__};                                           \
    const struct ut_vocabulary variable = {kind, variable##_list,                                            \
                                           sizeof variable##_list / sizeof *variable##_list}

/* clang-format off */
VOCABULARY(ut_schema_keys, "key",
    {UT_KEY_VERSION, "version", "", ""},
    {UT_KEY_ENUMS, "enums", "", "flags constants"},
    {UT_KEY_STRUCTS, "structs", "", "types records events layouts"},
    {UT_KEY_OBJECTS, "objects", "", ""},
    {UT_KEY_SPANS, "spans", "", "pairs slices"});

VOCABULARY(ut_span_keys, "key",
    {UT_KEY_BEGIN, "begin", "", "start from open"},
    {UT_KEY_END, "end", "", "stop finish to close"},
    {UT_KEY_KEY, "key", "", "id by match"},
    {UT_KEY_RANGE, "range", "", "address extent"});

VOCABULARY(ut_struct_keys, "key",
    {UT_KEY_FIELDS, "fields", "", "members items"},
    {UT_KEY_LAYOUT, "layout", "", "packed packing align alignment"},
    {UT_KEY_SIZE, "size", "", "length bytes"},
    {UT_KEY_LABEL, "label", "", "name"},
    {UT_KEY_C_TYPE, "c_type", "", "type ctype typedef"},
    {UT_KEY_REPLACES, "replaces", "", ""});

VOCABULARY(ut_field_keys, "key",
    {UT_KEY_NAME, "name", "", ""},
    {UT_KEY_TYPE, "type", "", "struct"},
    {UT_KEY_COUNT, "count", "", "len length size array elements"},
    {UT_KEY_OFFSET, "offset", "", "at position"},
    {UT_KEY_BITS, "bits", "", "width bitfield bit_size"},
    {UT_KEY_BIT_OFFSET, "bit_offset", "", "bit shift lsb"},
    {UT_KEY_OVERLAPS, "overlaps", "", "union"},
    {UT_KEY_SHOW, "show", "", "format display mode base radix"},
    {UT_KEY_ENUM, "enum", "", "values"},
    {UT_KEY_FLAGS, "flags", "", "mask"},
    {UT_KEY_UNIT, "unit", "", ""},
    {UT_KEY_CLOCK, "clock", "", "time timebase"},
    {UT_KEY_ROLE, "role", "", ""},
    {UT_KEY_LABEL, "label", "", ""});

/* C's own types have their sizes under LP64, the only data model of utrace. */
VOCABULARY(ut_type_words, "type",
    {UT_TYPE_CHAR, "char", "", "string str text"},
    {UT_TYPE_UINT8, "uint8", "uint8_t u8 __u8 unsigned+char bool", "byte boolean"},
    {UT_TYPE_UINT16, "uint16", "uint16_t u16 __u16 unsigned+short", "float16 bfloat16 half"},
    {UT_TYPE_UINT32, "uint32", "uint32_t u32 __u32 unsigned unsigned+int", "uint"},
    {UT_TYPE_UINT64, "uint64", "uint64_t u64 __u64 unsigned+long unsigned+long+long size_t uintptr_t",
     "pointer ptr void* address"},
    {UT_TYPE_INT8, "int8", "int8_t i8 s8 __s8 signed+char", ""},
    {UT_TYPE_INT16, "int16", "int16_t i16 s16 __s16 short", ""},
    {UT_TYPE_INT32, "int32", "int32_t i32 s32 __s32 int", "integer"},
    {UT_TYPE_INT64, "int64", "int64_t i64 s64 __s64 long long+long ssize_t intptr_t", ""},
    {UT_TYPE_FLOAT32, "float32", "float32_t f32 float", "fp32"},
    {UT_TYPE_FLOAT64, "float64", "float64_t f64 double", "fp64"});

VOCABULARY(ut_show_words, "show mode",
    {UT_SHOW_DEC, "dec", "decimal", ""},
    {UT_SHOW_HEX, "hex", "hexadecimal", ""},
    {UT_SHOW_BIN, "bin", "binary", ""},
    {UT_SHOW_CHAR, "char", "", "string str text ascii"},
    {UT_SHOW_SYMBOL, "symbol", "", "sym function pointer"},
    {UT_SHOW_BOOL, "bool", "boolean", ""});

VOCABULARY(ut_role_words, "role",
    {UT_ROLE_GROUP, "group", "", "comm communicator"},
    {UT_ROLE_SEQUENCE, "sequence", "", "seq"},
    {UT_ROLE_PHASE, "phase", "", "state stage"},
    {UT_ROLE_MATCH, "match", "", ""},
    {UT_ROLE_PEER, "peer", "", ""},
    {UT_ROLE_DIRECTION, "direction", "", "dir"},
    {UT_ROLE_TAG, "tag", "", ""},
    {UT_ROLE_RANK, "rank", "", ""},
    {UT_ROLE_SITE, "site", "", "caller stack"},
    {UT_ROLE_SENT, "sent", "", ""},
    {UT_ROLE_RECEIVED, "received", "", ""},
    {UT_ROLE_FAULT_ADDRESS, "fault_address", "", "fault address"});

VOCABULARY(ut_arrangement_words, "layout",
    {UT_ARRANGEMENT_NATURAL, "natural", "", "aligned padded default"},
    {UT_ARRANGEMENT_PACKED, "packed", "", ""},
    {UT_ARRANGEMENT_AUTO, "auto", "", ""});

VOCABULARY(ut_truth_words, "truth value",
    {true, "true", "yes on", ""},
    {false, "false", "no off", ""});
/* clang-format on */

typedef char spelling_buffer[32];

/* Copies the next spelling of a list, and moves past it. */
static bool next_spelling(const char **list, spelling_buffer spelling)
{
    size_t length = 0;
    for (; **list != '\0' && **list != ' '; ++*list)
        spelling[length++] = (char)(**list == '+' ? ' ' : **list);
    spelling[length] = '\0';
    *list += **list == ' ';
    return length > 0;
}

int ut_word_value(const struct ut_vocabulary *vocabulary, const char *text)
{
    for (const struct ut_word *word = vocabulary->words; word < vocabulary->words + vocabulary->count;
         word++) {
        if (strcasecmp(text, word->name) == 0)
            return word->value;
        spelling_buffer spelling;
        for (const char *list = word->synonyms; next_spelling(&list, spelling);) {
            if (strcasecmp(text, spelling) == 0)
                return word->value;
        }
    }
    return UT_NO_WORD;
}

const char *ut_word_name(const struct ut_vocabulary *vocabulary, int value)
{
    for (size_t i = 0; i < vocabulary->count; i++) {
        if (vocabulary->words[i].value == value)
            return vocabulary->words[i].name;
    }
    return "";
}

bool ut_word_refuse(const struct ut_vocabulary *vocabulary, struct ut_guess *guess, struct ut_place place,
                    struct ut_problems *problems)
{
    char choices[256] = "expected";
    for (size_t i = 0; i < vocabulary->count; i++) {
        const struct ut_word *word = &vocabulary->words[i];
        const size_t used = strlen(choices);
        const char *separator = i == 0 ? " " : i + 1 < vocabulary->count ? ", " : " or ";
        snprintf(choices + used, sizeof choices - used, "%s%s", separator, word->name);
        ut_guess_consider(guess, word->name, word->name);
    }
    for (const struct ut_word *word = vocabulary->words; word < vocabulary->words + vocabulary->count;
         word++) {
        spelling_buffer spelling;
        for (const char *list = word->synonyms; next_spelling(&list, spelling);)
            ut_guess_consider(guess, spelling, word->name);
        for (const char *list = word->mistakes; next_spelling(&list, spelling);)
            ut_guess_consider(guess, spelling, word->name);
    }
    return ut_problem_unknown(problems, place, vocabulary->kind, guess, choices);
}
