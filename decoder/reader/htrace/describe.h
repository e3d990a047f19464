/* What `utrace info` says of a hiprofiler trace file. */
#ifndef UTRACE_READER_HTRACE_DESCRIBE_H
#define UTRACE_READER_HTRACE_DESCRIBE_H

#include "decoder/reader/input/stores.h"
#include "decoder/support/output.h"

/* Prints the file's name, headers and plugins. Damage, a wrong digest and errors go to `diag`. */
void htrace_describe(struct stores *stores, uint32_t store, bool is_json, struct output *output,
                     struct diag *diag);

#endif
