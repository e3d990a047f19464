/* Strings and floats as each format writes them, and pieces of output that are made once and copied often. */
#ifndef UTRACE_EXPORT_COMMON_LITERAL_H
#define UTRACE_EXPORT_COMMON_LITERAL_H

#include "decoder/export/common/digits.h"
#include "decoder/support/output.h"
#include "decoder/support/table.h"

enum syntax {
    SYNTAX_TEXT,
    SYNTAX_JSON,
    SYNTAX_CELL,         /* A whole CSV cell, which never becomes a formula. */
    SYNTAX_JSON_IN_CELL, /* JSON inside a quoted CSV cell: each quote is doubled. */
};

enum {
    LITERAL_SLACK = 32,
    LITERAL_STEP = 16,      /* Unaligned stores are what printing waits for, so it makes none in vain. */
    STRING_MAX = 4096 + 64, /* Any payload, or any name with a suffix. */
    STRING_ROOM = ESCAPE_GROWTH * STRING_MAX + 8,
    NUMBER_ROOM = 96, /* Holds any number, in binary too, with what digits.h scribbles after it. */
};

/* Each of these writes at most STRING_ROOM bytes and returns their end. Text past STRING_MAX is cut. */
char *put_string(char *to, const void *text, size_t size, enum syntax syntax);
/* The same, except that text leaves a single word unquoted. */
char *put_word(char *to, const void *text, size_t size, enum syntax syntax);
/* Escaped for a terminal, and never quoted. */
char *put_bare(char *to, const char *text);

/* put_string, at any length. */
void output_quoted(struct output *output, const void *text, size_t size, enum syntax syntax);

void output_hex_bytes(struct output *output, const uint8_t *bytes, size_t size);

/* The fewest digits that read back as the same float or double. JSON gets "nan" and "inf" as strings. */
char *put_float(char *to, double value, bool is_single, enum syntax syntax);

#define PUT_CONSTANT(to, text) ((char *)memcpy(to, text, sizeof(text) - 1) + sizeof(text) - 1)

/* LITERAL_SLACK more bytes may be read at `text`. */
struct literal {
    const char *text;
    uint32_t size;
};

/* Owns literals. Zero-initialise it, and release `kept` at the end. */
struct literal_pool {
    struct table kept;
    size_t ready_size; /* What its users have spent on other ready-made text. */
    struct output draft;
    char draft_bytes[2 * OUTPUT_RESERVE_MAX + LITERAL_SLACK];
};

/* An output with no file, in which to compose the next literal. */
struct output *literal_draft(struct literal_pool *pool);

/*
 * Both empty the draft. The first one's result lasts until that is written again. The text is null if it is
 * too long for one output_reserve, or for want of memory.
 */
struct literal literal_take(struct literal_pool *pool);
struct literal literal_keep(struct literal_pool *pool);

/* Needs room for LITERAL_SLACK more bytes: a copy of fixed size is no call, and most literals are short. */
static inline char *put_literal(char *to, struct literal literal)
{
    memcpy(to, literal.text, LITERAL_STEP);
    for (size_t at = LITERAL_STEP; at < literal.size; at += LITERAL_STEP)
        memcpy(to + at, literal.text + at, LITERAL_STEP);
    return to + literal.size;
}

/* output_commit(to) and output_reserve(size), for loops that keep their place in a register. */
static inline char *output_room(struct output *output, char *to, size_t size)
{
    if (__builtin_expect((size_t)(output->end - to) >= size, 1))
        return to;
    output_commit(output, to);
    output_flush(output);
    return output->next;
}

static inline void output_literal(struct output *output, struct literal literal)
{
    output_commit(output, put_literal(output_reserve(output, literal.size + LITERAL_SLACK), literal));
}

#define COLOUR_FAINT "\033[2m"
#define COLOUR_BOLD "\033[1m"
#define COLOUR_YELLOW "\033[33m"
#define COLOUR_MAGENTA "\033[35m"
#define COLOUR_CYAN "\033[36m"
#define COLOUR_GREEN "\033[32m"
#define COLOUR_END "\033[m"

static inline char *put_colour(char *to, const char *code, bool colour)
{
    return colour ? stpcpy(to, code) : to;
}

#endif
