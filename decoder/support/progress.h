/* Stderr: messages, and one progress line, which shows only in the command, on a terminal, for long work. */
#ifndef UTRACE_SUPPORT_PROGRESS_H
#define UTRACE_SUPPORT_PROGRESS_H

#include "decoder/support/diag.h"

/* Called by the command; the libraries never show progress. */
void progress_allow(void);

/* Reads the clock, so call it every few thousand items. `total` is 0 when unknown. */
void progress_show(const char *activity, uint64_t done, uint64_t total);

void progress_clear(void);

/* The listener that prints to stderr, in place of the progress line. */
diag_listener print_message;

#endif
