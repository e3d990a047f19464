/* Messages, and the exit status that they add up to. Any thread may report. Nothing here prints. */
#ifndef UTRACE_SUPPORT_DIAG_H
#define UTRACE_SUPPORT_DIAG_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum exit_status {
    EXIT_WHOLE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_SALVAGED = 3,
};

enum diag_kind {
    DIAG_WARNING,
    DIAG_DAMAGE,
    DIAG_ERROR,
};

/* Gets one message at a time, as one line with its control bytes escaped, and at most 201 of each kind. */
typedef void diag_listener(void *context, enum diag_kind kind, const char *message);

/* Set the first two members, and zero the rest. With no listener it only counts. */
struct diag {
    diag_listener *listener;
    void *context;
    _Atomic uint64_t warnings;
    _Atomic uint64_t damages;
    _Atomic uint64_t errors;
    _Atomic bool is_misused;
    pthread_mutex_t listener_lock;
};

#define DIAG_FORMAT __attribute__((format(printf, 2, 3)))

/* Nothing was lost. */
void diag_warning(struct diag *diag, const char *format, ...) DIAG_FORMAT;

/* Some input was lost, and the work goes on. Name the file, the place and the cause. */
void diag_damage(struct diag *diag, const char *format, ...) DIAG_FORMAT;

/* The work has failed; with diag_usage, because it was wrongly asked for. All return false. */
bool diag_error(struct diag *diag, const char *format, ...) DIAG_FORMAT;
bool diag_usage(struct diag *diag, const char *format, ...) DIAG_FORMAT;
bool diag_no_memory(struct diag *diag);

/* Makes a usage error of an error that has been reported. Returns false. */
bool diag_blame_usage(struct diag *diag);

/* A diag with the same listener, and counts of its own. */
static inline struct diag diag_like(const struct diag *diag)
{
    return (struct diag){.listener = diag->listener, .context = diag->context};
}

enum exit_status diag_status(const struct diag *diag);

#endif
