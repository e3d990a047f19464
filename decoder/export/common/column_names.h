/* Names for the columns of a table, where SQL and spreadsheets take no account of letter case. */
#ifndef UTRACE_EXPORT_COMMON_COLUMN_NAMES_H
#define UTRACE_EXPORT_COMMON_COLUMN_NAMES_H

#include "decoder/support/table.h"

/* Set the first two members and zero the rest. */
struct column_names {
    const char *taken; /* The table's own columns, in lower case: ",time,host,". */
    const char *prefix;
    struct table folded;
    struct table given;
};

/*
 * The name, with the prefix before it if it is taken, and `#2` after it if it repeats an earlier one. It
 * lasts as long as `names`. Null for want of memory.
 */
const char *column_names_add(struct column_names *names, const char *name);
void column_names_release(struct column_names *names);

#endif
