#include "decoder/analysis/profile/library/call.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/support/escape.h"
#include "decoder/support/progress.h"
#include "include/utrace_report.h"

#define LOG_PATH "utrace_report.log"

/* It guards no other data, so any ordering would do. */
static atomic_bool is_logging;

void call_set_logging(bool is_on)
{
    is_logging = is_on;
}

/* A closed pipe or a file size limit would kill the host. Blocked, they only make the write fail. */
static const int write_signals[] = {SIGPIPE, SIGXFSZ};

bool call_begin(struct call *call, const char *function, const char *input)
{
    *call = (struct call){.function = function, .input = input ? input : "", .diag.listener = print_message};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(write_signals); i++)
        sigaddset(&blocked, write_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &call->host_mask);
    /* Numbers keep their decimal point, and what the host has printed comes before what we do. */
    call->plain_locale = newlocale(LC_ALL_MASK, "C", NULL);
    call->host_locale = uselocale(call->plain_locale);
    fflush(stdout);
    return *call->input != '\0' || diag_error(&call->diag, "%s: no input is named", function);
}

static void log_call(const struct call *call, int result)
{
    char *input = escape_copy(call->input, ESCAPE_QUOTED);
    FILE *log = input ? fopen(LOG_PATH, "ae") : NULL;
    if (log) {
        fprintf(log,
                "%s(\"%s\") = %d, with %" PRIu64 " errors, %" PRIu64 " damaged places and %" PRIu64
                " warnings\n",
                call->function, input, result, call->diag.errors, call->diag.damages, call->diag.warnings);
        fclose(log);
    }
    free(input);
}

int call_end(struct call *call)
{
    const enum exit_status status = diag_status(&call->diag);
    const int result = status == EXIT_WHOLE      ? UTRACE_REPORT_WHOLE
                       : status == EXIT_SALVAGED ? UTRACE_REPORT_SALVAGED
                                                 : UTRACE_REPORT_FAILED;
    if (is_logging)
        log_call(call, result);
    uselocale(call->host_locale);
    if (call->plain_locale)
        freelocale(call->plain_locale);
    for (size_t i = 0; i < COUNT_OF(write_signals); i++) {
        sigset_t raised;
        sigemptyset(&raised);
        sigaddset(&raised, write_signals[i]);
        if (!sigismember(&call->host_mask, write_signals[i]))
            sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &call->host_mask, NULL);
    return result;
}

bool words_split(struct words *words, const char *line, struct diag *diag)
{
    char *to = words->text = malloc(strlen(line) + 1);
    if (!to)
        return diag_no_memory(diag);
    for (const char *from = line; *from != '\0';) {
        if (isspace((unsigned char)*from)) {
            from++;
            continue;
        }
        if (!ARRAY_PUSH(words, to))
            return diag_no_memory(diag);
        char quote = '\0';
        for (; *from != '\0' && (quote || !isspace((unsigned char)*from)); from++) {
            if (quote ? *from != quote : *from != '"' && *from != '\'')
                *to++ = *from;
            else
                quote = (char)(quote ? '\0' : *from);
        }
        *to++ = '\0';
        if (quote)
            return diag_error(diag, "a quote is not closed in: %s", line);
    }
    return true;
}
