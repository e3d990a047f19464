/* For messages about a name that nothing has: a short list of those that there are. */
#ifndef UTRACE_READER_QUERY_NAME_LIST_H
#define UTRACE_READER_QUERY_NAME_LIST_H

#include "decoder/support/diag.h"
#include "schema/layout.h"

/* Zero-initialise it. `text` reads "a, b, c", without repeats, and ends in "..." once it is full. */
struct name_list {
    char text[400];
    size_t size;
    bool is_full;
};

void name_list_add(struct name_list *list, const char *name);

/* Reports that no layout has the field, and returns false. */
bool refuse_unknown_field(const char *option, const char *name, const struct ut_layout *const *layouts,
                          size_t layout_count, struct diag *diag);

#endif
