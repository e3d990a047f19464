/* The value of --since or --until: a time, or a span before the fault. */
#ifndef UTRACE_READER_QUERY_TIME_BOUND_H
#define UTRACE_READER_QUERY_TIME_BOUND_H

#include <stdbool.h>
#include <stdint.h>

enum bound_kind {
    BOUND_NONE,
    BOUND_SPAN,        /* `ns` before the fault. */
    BOUND_TIME,        /* Unix time. */
    BOUND_TIME_OF_DAY, /* `ns` after midnight, on the day that brings it nearest to the fault. */
    BOUND_COMPLETE,    /* From when no lane has lost a record. A selection works that out. */
};

struct time_bound {
    enum bound_kind kind;
    int64_t ns;
    bool is_utc;
};

/* A time that names no zone is local, unless `is_utc`. False if the text is none of the forms. */
bool time_bound_parse(const char *text, bool is_utc, struct time_bound *bound);

/* Unix time, or `otherwise` for BOUND_NONE. */
int64_t time_bound_resolve(const struct time_bound *bound, int64_t fault_ns, int64_t otherwise);

#endif
