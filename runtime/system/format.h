/* snprintf is not async-signal-safe; this is. It knows %s, %d, %u and %x, with `l` and a zero-filled width.
 */
#ifndef UTRACE_RUNTIME_FORMAT_H
#define UTRACE_RUNTIME_FORMAT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* False if the text was cut to fit. */
bool ut_format(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool ut_vformat(char *text, size_t size, const char *format, va_list arguments);

#endif
