/* The name and the arguments of one track event, gathered on the stack. */
#ifndef UTRACE_RUNTIME_ADAPTERS_NVTX_EVENT_H
#define UTRACE_RUNTIME_ADAPTERS_NVTX_EVENT_H

#include "utrace_perfetto.h"

/* docs/nvtx.md states these limits. */
enum {
    ARGUMENTS_MAX = 64,
    EVENT_TEXT_SIZE = 4096,
};

union argument {
    struct PerfettoTeHlExtraDebugArgUint64 natural;
    struct PerfettoTeHlExtraDebugArgInt64 integer;
    struct PerfettoTeHlExtraDebugArgDouble real;
    struct PerfettoTeHlExtraDebugArgPointer address;
    struct PerfettoTeHlExtraDebugArgString string;
};

struct event {
    const char *name;
    uint32_t argument_count;
    uint32_t text_size;
    bool is_trimmed;
    union argument arguments[ARGUMENTS_MAX];
    char text[EVENT_TEXT_SIZE];
};

static inline void event_start(struct event *event)
{
    event->name = NULL;
    event->argument_count = event->text_size = 0;
    event->is_trimmed = false;
}

/* Names and strings must last as long as the event. */
void event_add_unsigned(struct event *event, const char *name, uint64_t value);
void event_add_signed(struct event *event, const char *name, int64_t value);
void event_add_real(struct event *event, const char *name, double value);
void event_add_address(struct event *event, const char *name, uint64_t value);
void event_add_string(struct event *event, const char *name, const char *value);

/* These two give text that lasts as long as the event, cut to the room that it has left. */
__attribute__((format(printf, 2, 3))) const char *event_format(struct event *event, const char *format, ...);

/* UTF-8 of the code units, of 1, 2 or 4 bytes each, before the first zero; of at most `count` of them. */
const char *event_text(struct event *event, const void *units, size_t unit_size, size_t count);

static inline const char *event_wide_text(struct event *event, const wchar_t *text)
{
    return text ? event_text(event, text, sizeof *text, SIZE_MAX) : NULL;
}

#endif
