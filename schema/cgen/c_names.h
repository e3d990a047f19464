/* Turns a schema's names, which may be any bytes, into identifiers that mean nothing yet in C or C++. */
#ifndef UTRACE_SCHEMA_CGEN_C_NAMES_H
#define UTRACE_SCHEMA_CGEN_C_NAMES_H

#include <stdbool.h>

enum {
    C_NAME_MAX = 255
};

struct c_name {
    char text[C_NAME_MAX + 3]; /* With room for what c_name_settle adds. */
};

/* Appends an underscore, unless the name is empty, and `word`. Bytes that C refuses become underscores. */
void c_name_append(struct c_name *name, const char *word);

void c_name_to_upper(struct c_name *name);

/* Changes a name that is empty, a keyword, reserved, or defined by the headers that utrace.h includes. */
void c_name_settle(struct c_name *name);

/* Whether it is an identifier that starts with a letter. */
bool c_name_is_prefix(const char *text);

#endif
