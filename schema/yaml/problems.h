/* What is wrong with a schema file, where, and what was probably meant. */
#ifndef UTRACE_SCHEMA_YAML_PROBLEMS_H
#define UTRACE_SCHEMA_YAML_PROBLEMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both count from 1. Line 0 stands for the whole file. */
struct ut_place {
    uint32_t line;
    uint32_t column;
};

struct ut_problems {
    /* The message quotes the file, and needs escaping. */
    void (*report)(void *context, struct ut_place place, const char *message);
    void *context;
    uint32_t count;
    bool gave_up; /* After too many, or one that leaves no sense in going on. */
};

/* Both return false. */
bool ut_problem(struct ut_problems *problems, struct ut_place place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool ut_problem_no_memory(struct ut_problems *problems);

/* Insertions, deletions, changes and swaps of neighbours, whatever the case. Of long texts, the start counts.
 */
size_t ut_edit_distance(const char *a, const char *b);

/* Finds the likeliest of several candidates for a mistyped word. Initialise with `{.word = ...}`. */
struct ut_guess {
    const char *word;
    const char *best; /* Null while none is close. */
    size_t distance;
};

/* `meaning` is what to suggest if `spelling` is the closest. */
void ut_guess_consider(struct ut_guess *guess, const char *spelling, const char *meaning);

/* Reports "unknown KIND 'word'" with the best guess or, if there is none, with `choices`. */
bool ut_problem_unknown(struct ut_problems *problems, struct ut_place place, const char *kind,
                        const struct ut_guess *guess, const char *choices);

#endif
