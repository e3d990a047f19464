/* Turns a struct record into an instant, with its fields as arguments. */
#ifndef UTRACE_EXPORT_PERFETTO_STRUCT_RECORDS_H
#define UTRACE_EXPORT_PERFETTO_STRUCT_RECORDS_H

#include "decoder/export/perfetto/packet.h"

/* Zero-initialise it. */
struct struct_records {
    struct table plans; /* By layout. */
    const struct argument_plan *last_plan;
};

void struct_records_release(struct struct_records *records);

/* Adds the title and the arguments to the event that `packets` has started. */
void struct_records_add(struct struct_records *records, struct packets *packets, const struct record *record);

#endif
