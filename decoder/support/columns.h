/* A small table for people to read, whose columns are as wide as their widest cell. Cells are escaped. */
#ifndef UTRACE_SUPPORT_COLUMNS_H
#define UTRACE_SUPPORT_COLUMNS_H

#include "decoder/support/array.h"
#include "decoder/support/output.h"

enum {
    COLUMNS_MAX = 16
};

/* Initialise with `{.alignment = "rrl"}`: a letter for each column, for left or right. */
struct columns {
    const char *alignment;
    ARRAY_OF(char *) cells;
    size_t widths[COLUMNS_MAX];
    bool failed;
};

/* Cells fill the rows from left to right. */
void columns_add(struct columns *columns, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints and frees the cells. */
void columns_finish(struct columns *columns, const char *indent, struct output *output, struct diag *diag);

/* Short forms for cells, such as "1.5M", and "250ms" or "3h05m". */
struct short_text {
    char text[24];
};
struct short_text short_size(uint64_t bytes);
struct short_text short_duration(uint64_t ns);
struct short_text precise_duration(uint64_t ns); /* To three digits or more, such as "1.25ms". */

#endif
