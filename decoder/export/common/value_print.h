/* Values as text, as JSON or as a cell of CSV. */
#ifndef UTRACE_EXPORT_COMMON_VALUE_PRINT_H
#define UTRACE_EXPORT_COMMON_VALUE_PRINT_H

#include "decoder/export/common/literal.h"
#include "decoder/reader/query/record_view.h"

struct value_printer {
    struct output *output;
    enum syntax syntax;
    bool colour;
    bool opens; /* The next label is the first of its group, and has no separator. */
};

/* For text, take the value from types that are `as_shown`. An absent value prints nothing. */
void value_print(struct value_printer *printer, const struct value *value);

/* What stands before a value: ` name=`, `,"name":`, or in CSV a comma. */
void value_print_label(struct value_printer *printer, struct text name);

/* Both of those. An absent value gives nothing but CSV's comma. */
void value_print_member(struct value_printer *printer, const char *name, struct value value);

/* The content of a record that is no track event, as text: ` id=7 op=launch`, or ` link is down`. */
void value_print_content(struct output *output, const struct record_type *type, struct record_view *view);

/* For those that take a list or a group apart themselves. The first returns the printer for its items. */
struct value_printer value_print_open(const struct value_printer *printer, enum value_type type);
void value_print_between(struct value_printer *items);
void value_print_close(const struct value_printer *printer, enum value_type type);

#endif
