/* Options, from tables. It keeps no state, so the libraries use it too, with words or with names and values.
 */
#ifndef UTRACE_SUPPORT_OPTIONS_H
#define UTRACE_SUPPORT_OPTIONS_H

#include "decoder/support/array.h"
#include "decoder/support/diag.h"

/* An option as it was given. */
struct option_use {
    const char *name;
    const char *value; /* Null for a switch. It must outlive what it is stored in. */
    const char *detail;
    struct diag *diag;
};

/* Stores the value in a member of the table's target. False after an error. */
typedef bool option_taker(void *member, const struct option_use *use);

/* A table ends with a zeroed row. */
struct option_row {
    const char *names; /* Such as "-o --output". */
    option_taker *take;
    size_t offset; /* Of the member. */
    const char *detail;
};

struct option_table {
    const struct option_row *rows;
    void *target;
};

option_taker option_switch; /* bool. The only one that takes no value. */
option_taker option_text;   /* const char *. */
option_taker option_words;  /* word_list; each use adds one. */
option_taker option_count;  /* uint64_t. `detail` says what it counts, as in "a count of records". */
option_taker option_choice; /* An enum, numbered as in `detail`: "text|json". Case does not matter. */

/* For `--format text|json`, with option_choice. */
enum text_or_json {
    AS_TEXT,
    AS_JSON,
};

/* Reports that the option takes `wanted`, and not its value. Returns false. */
bool option_refuse(const struct option_use *use, const char *wanted);

/*
 * Takes words as getopt_long does, and _ for - within a name. `tables` ends with a zeroed one. Other words
 * are added to `operands`, or refused if that is null. False after an error.
 */
bool options_parse(const struct option_table *tables, char *const *words, size_t count, word_list *operands,
                   struct diag *diag);

/* The same up to the first other word, or past "--". `taken` is set to how many words that is. */
bool options_parse_leading(const struct option_table *tables, char *const *words, size_t count, size_t *taken,
                           struct diag *diag);

/* The same for one option, such as "--where". A switch has a null value. */
bool option_set(const struct option_table *tables, const char *name, const char *value, struct diag *diag);

#endif
