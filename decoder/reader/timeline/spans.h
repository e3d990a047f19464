/* Spans: a begin and an end record with one key, from any threads and objects of a process. */
#ifndef UTRACE_READER_TIMELINE_SPANS_H
#define UTRACE_READER_TIMELINE_SPANS_H

#include "decoder/reader/query/record_type.h"
#include "decoder/reader/timeline/pairs.h"
#include "schema/span_format.h"

/* A declaration that suits the trace's structs. Processes may declare one name in different ways. */
struct span_kind {
    struct ut_span_declaration declared;
    uint32_t number; /* Counts from 0, for arrays of per-kind state. */
};

/*
 * By pair.state: CLOSED has both records. OPEN has its begin, and its end was never recorded. BEGIN_LOST has
 * only its end. UNKNOWN has its begin, and also an end if it is unsure only whether that one is its own.
 */
struct span {
    struct pair pair;
    const struct span_kind *kind;
    const struct trace_process *process;
    const struct column *key; /* Of the begin, or of the end if that is alone. */
    /* Where the kind has a range, and that record holds it. An end with only the address has a size of 0. */
    bool has_range;
    uint64_t address;
    uint64_t size;
};

struct spans;

/*
 * Gathers the declarations of the schemas and the processes. One whose structs or fields do not exist is left
 * out: with an error if `is_strict` or it is a schema's, else with a warning. Null for want of memory.
 */
struct spans *spans_create(struct trace *trace, bool is_strict);
void spans_free(struct spans *spans);

size_t spans_kind_count(const struct spans *spans);
const struct span_kind *spans_kind(const struct spans *spans, size_t number);

/* The span lasts only for the call; see span_copy. False stops the reading. */
typedef bool span_visitor(void *context, const struct span *span);

/* Visits each span of the process once, in no set order. False after an error, or if the visitor is. */
bool spans_read(struct spans *spans, const struct trace_process *process, span_visitor *visit, void *context);

/* A copy with its records, valid as long as `spans`. Free it. Null for want of memory. */
struct span *span_copy(const struct span *span);

/* The record that `key` is a column of. */
static inline const struct record *span_first_record(const struct span *span)
{
    return span->pair.begin.lane ? &span->pair.begin : &span->pair.end;
}

#endif
