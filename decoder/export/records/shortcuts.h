/* For whole_lines.c: a struct as one flat list of labels and places. */
#ifndef UTRACE_EXPORT_RECORDS_SHORTCUTS_H
#define UTRACE_EXPORT_RECORDS_SHORTCUTS_H

#include "decoder/export/common/value_print.h"

enum {
    SHORT_STRING_MAX = 32
};

enum form {
    FORM_UNSIGNED,
    FORM_SIGNED,
    FORM_HEX,
    FORM_SHORT_STRING, /* At most SHORT_STRING_MAX bytes, and that many lie in the record. */
    FORM_STRING,
    FORM_CELL, /* A string that is a whole cell of CSV. */
    FORM_OTHER,
    FORM_END, /* After the last field. */
};

struct ready_text {
    char text[LITERAL_SLACK - 1];
    uint8_t size;
};

struct shortcut {
    struct column_word word;
    /* Most numbers in records are small, so their text is made beforehand, with label, name and unit. */
    uint64_t small_count;
    struct ready_text *small;
    char label_start[LITERAL_STEP];
    struct literal label;
    enum form form;
    enum syntax syntax;
    uint32_t string_size;
};

/* Set `pool` and `reading`, and zero the rest. */
struct shortcuts {
    struct literal_pool *pool;
    enum ut_reading reading;
    ARRAY_OF(struct shortcut) steps;
    ARRAY_OF(struct column) columns; /* One for each step but the last. */
    uint32_t whole_size;             /* The least record that they serve; UINT32_MAX if none. */
    size_t room;                     /* They write no more than this. */
};

/* `printer` writes to the pool's draft, and what that holds comes before the column. */
void shortcuts_add(struct shortcuts *shortcuts, struct value_printer *printer, const struct column *column);

/* What the draft holds comes last. */
void shortcuts_finish(struct shortcuts *shortcuts);
void shortcuts_release(struct shortcuts *shortcuts);

#endif
