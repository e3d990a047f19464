/* When records may have been lost. Times are Unix times, as in struct record. */
#ifndef UTRACE_READER_TIMELINE_LOSSES_H
#define UTRACE_READER_TIMELINE_LOSSES_H

#include "decoder/reader/dumps/trace.h"

struct loss {
    int64_t from_ns;
    int64_t to_ns; /* INT64_MAX if nothing tells when it ended. */
};

/* In order, and apart from each other. Zero-initialise it; free `items`. */
typedef ARRAY_OF(struct loss) loss_set;

/* False for want of memory. */
bool losses_add(loss_set *losses, const loss_set *more);

bool losses_between(const loss_set *losses, int64_t from_ns, int64_t to_ns);

/* The end of the last loss that has one, or 0. */
int64_t losses_end(const loss_set *losses);

/* The losses of each lane by its number, from what the dumps count. Null for want of memory. */
loss_set *lane_losses_create(const struct trace *trace);
void lane_losses_free(loss_set *lanes, const struct trace *trace);

#endif
