/* Reads the text that the kernel's own tracer writes, as in /sys/kernel/tracing/trace, a line at a time. */
#ifndef UTRACE_READER_HTRACE_FTRACE_TEXT_H
#define UTRACE_READER_HTRACE_FTRACE_TEXT_H

#include "decoder/reader/input/store_window.h"

enum {
    FTRACE_TEXT_LINE_MAX = 1 << 20
};

struct ftrace_text_part {
    const char *bytes;
    size_t size;
};

struct ftrace_text_event {
    uint64_t time_ns;
    int32_t pid;
    int32_t tgid; /* 0 if not given. */
    uint32_t cpu;
    struct ftrace_text_part comm;
    struct ftrace_text_part flags; /* May be empty. */
    struct ftrace_text_part body;  /* From the event's name on. */
};

enum ftrace_text_line {
    FTRACE_TEXT_END, /* Also after an error. */
    FTRACE_TEXT_EVENT,
    FTRACE_TEXT_MORE,    /* `body` goes on with the event before, as the lines of a stack do. */
    FTRACE_TEXT_COMMENT, /* `body` is the line. Blank lines are comments too. */
    FTRACE_TEXT_TOO_LONG,
};

/* Whether a file that starts with these bytes is such text. */
bool ftrace_text_recognises(const void *start, size_t size);

/* Reads the line at `*offset`, and moves that to the next. The event points into the window. */
enum ftrace_text_line ftrace_text_read(struct store_window *window, uint64_t *offset,
                                       struct ftrace_text_event *event);

#endif
