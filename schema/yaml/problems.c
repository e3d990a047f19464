#include "schema/yaml/problems.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    PROBLEMS_MAX = 20,
    GUESSED_LENGTH_MAX = 64,
};

bool ut_problem(struct ut_problems *problems, struct ut_place place, const char *format, ...)
{
    if (problems->gave_up)
        return false;
    char message[1024] = "there are more problems, which are not shown";
    problems->gave_up = ++problems->count > PROBLEMS_MAX;
    if (!problems->gave_up) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
    }
    problems->report(problems->context, place, message);
    return false;
}

bool ut_problem_no_memory(struct ut_problems *problems)
{
    ut_problem(problems, (struct ut_place){0}, "out of memory");
    problems->gave_up = true;
    return false;
}

static size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][GUESSED_LENGTH_MAX + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] =
                lesser(lesser(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = lesser(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

size_t ut_edit_distance(const char *a, const char *b)
{
    return edit_distance(a, strnlen(a, GUESSED_LENGTH_MAX), b, strnlen(b, GUESSED_LENGTH_MAX));
}

void ut_guess_consider(struct ut_guess *guess, const char *spelling, const char *meaning)
{
    const size_t word_length = strnlen(guess->word, GUESSED_LENGTH_MAX + 1);
    const size_t length = strnlen(spelling, GUESSED_LENGTH_MAX + 1);
    if (word_length > GUESSED_LENGTH_MAX || length > GUESSED_LENGTH_MAX)
        return;
    const size_t distance = edit_distance(guess->word, word_length, spelling, length);
    const size_t longer = word_length > length ? word_length : length;
    if (3 * distance <= longer && (!guess->best || distance < guess->distance)) {
        guess->best = meaning;
        guess->distance = distance;
    }
}

bool ut_problem_unknown(struct ut_problems *problems, struct ut_place place, const char *kind,
                        const struct ut_guess *guess, const char *choices)
{
    if (guess->best)
        return ut_problem(problems, place, "unknown %s '%.80s'; did you mean '%s'?", kind, guess->word,
                          guess->best);
    return ut_problem(problems, place, "unknown %s '%.80s'; %s", kind, guess->word, choices);
}
