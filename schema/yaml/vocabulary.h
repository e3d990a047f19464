/* The words of a schema file. Case never matters in them. */
#ifndef UTRACE_SCHEMA_YAML_VOCABULARY_H
#define UTRACE_SCHEMA_YAML_VOCABULARY_H

#include "schema/yaml/problems.h"

#define UT_NO_WORD (-1)

struct ut_word {
    int value;
    const char *name;
    const char *synonyms; /* Accepted too. Spaces part them, and '+' stands for a space within one. */
    const char *mistakes; /* Refused, with `name` as the suggestion. */
};

struct ut_vocabulary {
    const char *kind;
    const struct ut_word *words;
    size_t count;
};

enum ut_key {
    UT_KEY_VERSION,
    UT_KEY_ENUMS,
    UT_KEY_STRUCTS,
    UT_KEY_OBJECTS,
    UT_KEY_FIELDS,
    UT_KEY_LAYOUT,
    UT_KEY_SIZE,
    UT_KEY_LABEL,
    UT_KEY_REPLACES,
    UT_KEY_C_TYPE,
    UT_KEY_NAME,
    UT_KEY_TYPE,
    UT_KEY_COUNT,
    UT_KEY_OFFSET,
    UT_KEY_BITS,
    UT_KEY_BIT_OFFSET,
    UT_KEY_OVERLAPS,
    UT_KEY_SHOW,
    UT_KEY_ENUM,
    UT_KEY_FLAGS,
    UT_KEY_UNIT,
    UT_KEY_ROLE,
    UT_KEY_CLOCK,
    UT_KEY_SPANS,
    UT_KEY_BEGIN,
    UT_KEY_END,
    UT_KEY_KEY,
    UT_KEY_RANGE,
    UT_KEYS,
};

extern const struct ut_vocabulary ut_schema_keys, ut_struct_keys, ut_field_keys, ut_span_keys;
extern const struct ut_vocabulary ut_type_words, ut_show_words, ut_role_words, ut_arrangement_words,
    ut_truth_words;

/* The value of a name or synonym, or UT_NO_WORD. */
int ut_word_value(const struct ut_vocabulary *vocabulary, const char *text);
const char *ut_word_name(const struct ut_vocabulary *vocabulary, int value);

/* Reports that the guess's word is not in the vocabulary. The guess may have seen other candidates. */
bool ut_word_refuse(const struct ut_vocabulary *vocabulary, struct ut_guess *guess, struct ut_place place,
                    struct ut_problems *problems);

#endif
