/* Writes hiprofiler traces, dumps and ring files as ftrace text. */
#ifndef UTRACE_OUTPUTS_FTRACE_CONVERT_H
#define UTRACE_OUTPUTS_FTRACE_CONVERT_H

#include "decoder/support/diag.h"

/*
 * `utrace convert [-g] [-f] -i input -o output`; "-" is stdin or stdout. The outcome is diag_status(diag).
 * The output is not touched unless the input is usable.
 */
void ftrace_convert_file(const char *input, const char *output, bool show_tgid, bool show_flags,
                         struct diag *diag);

#endif
