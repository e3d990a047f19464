/* What a call into the library sets up, so that it works in any host and leaves the host as it was. */
#ifndef UTRACE_ANALYSIS_PROFILE_LIBRARY_CALL_H
#define UTRACE_ANALYSIS_PROFILE_LIBRARY_CALL_H

#include <locale.h>
#include <signal.h>

#include "decoder/support/array.h"
#include "decoder/support/diag.h"

struct call {
    const char *function;
    const char *input;
    struct diag diag;
    locale_t plain_locale;
    locale_t host_locale;
    sigset_t host_mask;
};

/* False, after an error, for a null input. Pass the call to call_end in either case. */
bool call_begin(struct call *call, const char *function, const char *input);

/* Returns UTRACE_REPORT_WHOLE, _FAILED or _SALVAGED. */
int call_end(struct call *call);

void call_set_logging(bool is_on);

/* Zero-initialise it; free `items` and `text`. */
struct words {
    char **items;
    size_t count;
    size_t capacity;
    char *text;
};

/* Appends the words of `line`, once. White space parts them, except between quotes. False after an error. */
bool words_split(struct words *words, const char *line, struct diag *diag);

#endif
