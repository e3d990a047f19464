/* Why a call failed, kept for UtraceLastError, and the log that UTRACE_LOG=1 asks for. */
#ifndef UTRACE_RUNTIME_PROCESS_ERRORS_H
#define UTRACE_RUNTIME_PROCESS_ERRORS_H

#include "atrace_types.h"

/* Both are async-signal-safe and keep errno. `cause` is an errno value of either sign, or 0. */
TraStatus ut_fail(TraStatus status, int cause, const char *format, ...)
    __attribute__((cold, format(printf, 3, 4)));
void ut_log(int cause, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));

#endif
