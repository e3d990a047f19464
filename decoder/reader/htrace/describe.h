/* What `utrace info` says of a hiprofiler trace file. */
#ifndef UTRACE_READER_HTRACE_DESCRIBE_H
#define UTRACE_READER_HTRACE_DESCRIBE_H

#include "decoder/support/output.h"

/* Whether `path` is a regular file that starts as a hiprofiler trace does. It reports nothing. */
bool htrace_is_file(const char *path);

/* Prints the file's name, headers and plugins. Damage, a wrong digest and errors go to `diag`. */
void htrace_describe(const char *path, struct output *output, struct diag *diag);

/* The same as one line of JSON. */
void htrace_describe_json(const char *path, struct output *output, struct diag *diag);

#endif
