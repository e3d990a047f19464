#include "decoder/support/progress.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_DELAY_MS = 500,
    REDRAW_MS = 100,
};

static bool allowed;
static _Atomic bool visible;
static _Atomic int64_t next_draw_ms;

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void progress_allow(void)
{
    allowed = isatty(STDERR_FILENO);
    next_draw_ms = now_ms() + FIRST_DELAY_MS;
}

void progress_show(const char *activity, uint64_t done, uint64_t total)
{
    if (!allowed || now_ms() < next_draw_ms)
        return;
    next_draw_ms = now_ms() + REDRAW_MS;
    visible = true;
    if (total == 0)
        fprintf(stderr, "\r%s: %" PRIu64 "\033[K", activity, done);
    else
        fprintf(stderr, "\r%s: %.0f%%\033[K", activity,
                done < total ? 100.0 * (double)done / (double)total : 100.0);
}

void progress_clear(void)
{
    if (!visible)
        return;
    fputs("\r\033[K", stderr);
    visible = false;
}

void print_message(void *context, enum diag_kind kind, const char *message)
{
    (void)context;
    progress_clear();
    fprintf(stderr, "utrace: %s%s\n", kind == DIAG_WARNING ? "warning: " : "", message);
}
