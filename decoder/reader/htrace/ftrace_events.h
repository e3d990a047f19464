/* The kinds of ftrace event that hiprofiler traces hold. ftrace_events.def has the rows and their syntax. */
#ifndef UTRACE_READER_HTRACE_FTRACE_EVENTS_H
#define UTRACE_READER_HTRACE_FTRACE_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FTRACE_KIND_FIRST = 100,
    FTRACE_KIND_LAST = 4025,
    FTRACE_FIELDS_MAX = 32,
};

/* Generations of writers, oldest first. Each has the variants of those before it. */
enum ftrace_event_set {
    FTRACE_EVENTS_BASE,
    FTRACE_EVENTS_LATER,
    FTRACE_EVENTS_LINUX_6_6,
};

enum ftrace_type {
    FTRACE_INT32,
    FTRACE_INT64,
    FTRACE_UINT32,
    FTRACE_UINT64,
    FTRACE_STRING,
    FTRACE_UINT64_LIST,
};

struct ftrace_kind {
    uint32_t number;
    enum ftrace_event_set first_set;
    const char *name;
    const char *fields;
    const char *kernel_template; /* Or null. */
};

struct ftrace_field {
    const char *name; /* With no NUL after it. */
    size_t name_size;
    enum ftrace_type type;
};

/* Null for an unknown number. */
const struct ftrace_kind *ftrace_kind_find(uint32_t number, enum ftrace_event_set set);

/* Fills in the fields, from number 1 on, and returns their count. */
size_t ftrace_kind_fields(const struct ftrace_kind *kind, struct ftrace_field fields[FTRACE_FIELDS_MAX]);

/* "base", "later" or "linux6.6". */
const char *ftrace_event_set_name(enum ftrace_event_set set);

/* The likeliest set for a writer that gave this kernel release. The first writers gave none: "". */
enum ftrace_event_set ftrace_event_set_of_release(const char *release);

#endif
