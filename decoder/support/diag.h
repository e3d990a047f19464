/* Messages on stderr, and the exit status that they add up to. Control bytes in a message are escaped. */
#ifndef UTRACE_SUPPORT_DIAG_H
#define UTRACE_SUPPORT_DIAG_H

#include <stdbool.h>
#include <stdint.h>

enum exit_status {
    EXIT_WHOLE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_SALVAGED = 3,
};

/* Zero-initialise it. */
struct diag {
    bool quiet; /* Count, but print nothing. */
    uint64_t warnings;
    uint64_t damages;
    uint64_t errors;
};

#define DIAG_FORMAT __attribute__((format(printf, 2, 3)))

/* Nothing was lost. */
void diag_warning(struct diag *diag, const char *format, ...) DIAG_FORMAT;

/* Some input was lost, and the work goes on. Name the file, the place and the cause. */
void diag_damage(struct diag *diag, const char *format, ...) DIAG_FORMAT;

/* The work has failed. Both return false, for `return diag_error(...)`. */
bool diag_error(struct diag *diag, const char *format, ...) DIAG_FORMAT;
bool diag_no_memory(struct diag *diag);

enum exit_status diag_status(const struct diag *diag);

#endif
