/* Streams the events of one CPU of a hiprofiler trace, in the order of the file. */
#ifndef UTRACE_READER_HTRACE_EVENTS_H
#define UTRACE_READER_HTRACE_EVENTS_H

#include "decoder/reader/htrace/message.h"

enum {
    HTRACE_BATCH_EVENT = WIRE_TAG(2, UT_WIRE_LEN)
};

struct htrace_event {
    uint64_t time_ns;
    int32_t pid;
    int32_t tgid;
    uint32_t flags;
    uint32_t preempt_count;
    struct wire_reader comm;
    uint32_t kind;           /* See decoder/reader/htrace/ftrace_events.h; 0 if it has no body. */
    struct wire_reader body; /* Well-formed, if the kind is known. */
};

/* Whether a cursor would yield this event message. */
bool htrace_event_is_sound(struct wire_reader message);

struct htrace_cursor {
    struct htrace_event event; /* Valid until the cursor moves. */
    struct store_window window;
    bool has_bad_events;
    struct htrace_span batch;  /* What is left of the current one. */
    struct wire_reader coming; /* What is left of the CPU's `batches`. */
};

/* It stands before the first event. The CPU has some. */
void htrace_cursor_start(struct htrace_cursor *cursor, struct htrace *file, uint32_t cpu);
void htrace_cursor_release(struct htrace_cursor *cursor);

/* False at the end, or after an error. It passes over what htrace_open has reported as lost. */
bool htrace_cursor_advance(struct htrace_cursor *cursor);

#endif
