/* Keeps recorded text text: no byte of it can steer a terminal, end a line or break out of a string. */
#ifndef UTRACE_SUPPORT_ESCAPE_H
#define UTRACE_SUPPORT_ESCAPE_H

#include <stdbool.h>
#include <stddef.h>

enum escape_style {
    /* Control characters, direction overrides and bad UTF-8 become \n, \t, \r or \xNN. */
    ESCAPE_BARE,
    /* The same, and \" and \\: for text between double quotes. */
    ESCAPE_QUOTED,
    /* For a JSON string, also inside HTML. A byte of bad UTF-8 becomes the four characters \xNN. */
    ESCAPE_JSON,
    /* For typed data: only that. */
    ESCAPE_UTF8,
};

enum {
    ESCAPE_GROWTH = 6
};

/* Writes at most ESCAPE_GROWTH * size bytes, with no quotes and no NUL, and returns their end. */
char *escape_into(char *to, const void *text, size_t size, enum escape_style style);

/* The same as a new string, or null. */
char *escape_copy(const char *text, enum escape_style style);

/* Whether the bytes are valid UTF-8 with no control characters but tabs and line ends. */
bool is_plain_text(const void *text, size_t size);

#endif
