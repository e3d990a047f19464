/* Keeps a mistyped -o from destroying evidence. */
#ifndef UTRACE_READER_INPUT_OVERWRITE_H
#define UTRACE_READER_INPUT_OVERWRITE_H

#include <stddef.h>

#include "decoder/support/diag.h"

/*
 * False, after an error, if writing to `output` would destroy one of these inputs, or a recording of any kind
 * that utrace reads. Null or "-" is stdout.
 */
bool output_spares(const char *output, char *const *inputs, size_t count, struct diag *diag);

#endif
