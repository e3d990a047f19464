/* The layout of ftrace text: its header, and the columns that start each line. */
#ifndef UTRACE_EXPORT_FTRACE_LINES_H
#define UTRACE_EXPORT_FTRACE_LINES_H

#include "decoder/support/output.h"

enum {
    FTRACE_FLAGS_SIZE = 4,
    FTRACE_COMM_WIDTH = 16,
    FTRACE_KNOWN_TASKS = 1024,
};

/* The columns from TASK to TGID, as last written for a pid. */
struct ftrace_task {
    int32_t pid;
    int32_t tgid;
    uint32_t comm_size;
    uint32_t text_size; /* 0 while unused. */
    char text[48];
};

/* Zero all after the switches. */
struct ftrace_lines {
    struct output output;
    bool show_tgid;
    bool show_flags;
    /* The last time written, to the millisecond. */
    uint64_t milliseconds;
    char time_text[DECIMAL_MAX + 4];
    size_t time_size;
    struct ftrace_task tasks[FTRACE_KNOWN_TASKS]; /* By the pid's low bits. */
};

struct ftrace_totals {
    uint64_t in_buffer;
    uint64_t written;
    uint32_t cpus;
};

struct ftrace_origin {
    uint64_t time_ns;
    const void *comm; /* Recorded text. */
    size_t comm_size;
    int32_t pid;
    int32_t tgid; /* 0 if unknown. */
    uint32_t cpu;
    char flags[FTRACE_FLAGS_SIZE]; /* Zeros if unknown. */
};

void ftrace_write_header(struct ftrace_lines *lines, const struct ftrace_totals *totals);

/* All of a line up to the event's name. */
void ftrace_start_line(struct ftrace_lines *lines, const struct ftrace_origin *origin);

/* From the two common fields of a kernel event. */
void ftrace_spell_flags(char letters[FTRACE_FLAGS_SIZE], uint32_t flags, uint32_t preempt_count);

/* Recorded text, kept within its line: a final newline is dropped, and other control bytes are escaped. */
void ftrace_write_text(struct output *output, const void *text, size_t size);

/* Like put_unsigned, with zeros in front up to three digits. */
static inline char *put_three_digits(char *to, uint64_t value)
{
    if (value >= 1000)
        return put_unsigned(to, value);
    return (char *)memcpy(to, four_digits + 4 * value + 1, 3) + 3;
}

#endif
