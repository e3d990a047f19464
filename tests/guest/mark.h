/* The record that all programs of these tests write, and their way of failing. */
#ifndef UTRACE_TESTS_GUEST_MARK_H
#define UTRACE_TESTS_GUEST_MARK_H

#include <stdio.h>
#include <unistd.h>

#include <utrace.h>

enum {
    CHECK_FAILED = 99,
    MARK_ECHOES = 6,
};

#define CHECK(condition)                                                                                     \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            dprintf(STDERR_FILENO, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                           \
            _exit(CHECK_FAILED);                                                                             \
        }                                                                                                    \
    } while (0)

/* Each echo is writer + number, so a mix of two records shows. */
struct mark {
    uint64_t writer;
    uint64_t number;
    uint64_t echoes[MARK_ECHOES];
};

static inline TraHandle mark_try_create(const char *name, TraceAttr attr)
{
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "mark");
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, writer, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, number, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_ARRAY_UINT64(entry, echoes, TRACE_STRUCT_SHOW_MODE_DEC,
                                     MARK_ECHOES * sizeof(uint64_t));
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    const TraHandle object = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
    return object;
}

static inline TraHandle mark_create(const char *name, TraceAttr attr)
{
    const TraHandle object = mark_try_create(name, attr);
    CHECK(object > 0);
    return object;
}

static inline struct mark mark_make(uint64_t writer, uint64_t number)
{
    struct mark mark = {.writer = writer, .number = number};
    for (int i = 0; i < MARK_ECHOES; i++)
        mark.echoes[i] = writer + number;
    return mark;
}

/* Submits the numbers from `first` up to `end`. */
static inline void mark_submit(TraHandle object, uint64_t writer, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++) {
        const struct mark mark = mark_make(writer, number);
        CHECK(UtraceSubmit(object, &mark, sizeof mark) == TRACE_SUCCESS);
    }
}

#endif
