/* Writes hiprofiler traces, dumps and ring files as ftrace text. */
#ifndef UTRACE_EXPORT_FTRACE_CONVERT_H
#define UTRACE_EXPORT_FTRACE_CONVERT_H

#include "decoder/reader/htrace/ftrace_events.h"
#include "decoder/reader/query/read_options.h"

enum ftrace_clock {
    FTRACE_CLOCK_DEFAULT, /* The boot clock, but a hiprofiler trace on its own keeps its times. */
    FTRACE_CLOCK_BOOT,
    FTRACE_CLOCK_MONO,
};

/* The options of `utrace convert`. Zero is the default of all but the output. */
struct ftrace_options {
    const char *output;
    bool show_tgid;
    bool show_flags;
    bool plain;
    bool show_stats;
    const struct filter *filter; /* Set by ftrace_convert. */
    enum ftrace_clock clock;
    bool has_event_set;
    enum ftrace_event_set event_set;
};

/* The outcome is diag_status(diag). The output is not touched unless the inputs are usable. */
void ftrace_convert(const struct read_options *reading, struct ftrace_options *options, struct diag *diag);

/* The same for `utrace convert [-g] [-f] -i input -o output`; "-" is stdin or stdout. */
void ftrace_convert_file(const char *input, const char *output, bool show_tgid, bool show_flags,
                         struct diag *diag);

#endif
