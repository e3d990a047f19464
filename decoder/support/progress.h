/* One progress line on stderr. It shows only on a terminal, only in the command, and only for long work. */
#ifndef UTRACE_SUPPORT_PROGRESS_H
#define UTRACE_SUPPORT_PROGRESS_H

#include <stdint.h>

/* Called by the command; the libraries never show progress. */
void progress_allow(void);

/* Reads the clock, so call it every few thousand items. `total` is 0 when unknown. */
void progress_show(const char *activity, uint64_t done, uint64_t total);

void progress_clear(void);

#endif
