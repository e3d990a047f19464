/* The fast way to print a record that holds all of its fields: one flat list of labels and places. */
#ifndef UTRACE_EXPORT_RECORDS_SHORTCUTS_H
#define UTRACE_EXPORT_RECORDS_SHORTCUTS_H

#include "decoder/export/common/value_print.h"

/* Set `pool` and `reading`, and zero the rest. */
struct shortcuts {
    struct literal_pool *pool;
    enum ut_reading reading;
    ARRAY_OF(struct shortcut) steps;
    ARRAY_OF(struct column) columns; /* One for each step. */
    struct literal ending;
    uint32_t whole_size; /* The least record that they serve; UINT32_MAX if none. */
    size_t room;         /* They write no more than this. */
};

/* `printer` writes to the pool's draft, and what that holds comes before the column. */
void shortcuts_add(struct shortcuts *shortcuts, struct value_printer *printer, const struct column *column);

/* What the draft holds comes last. */
void shortcuts_finish(struct shortcuts *shortcuts);
void shortcuts_release(struct shortcuts *shortcuts);

/* Goes on at `to`, where the output has `room`, and returns the end. */
char *shortcuts_print(const struct shortcuts *shortcuts, struct output *output, char *to,
                      struct record_view *view);

#endif
