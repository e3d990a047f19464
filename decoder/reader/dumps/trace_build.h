/* Makes a trace in steps. input.h does that for paths. */
#ifndef UTRACE_READER_DUMPS_TRACE_BUILD_H
#define UTRACE_READER_DUMPS_TRACE_BUILD_H

#include "decoder/reader/dumps/trace.h"

struct trace *trace_create(struct diag *diag);
void trace_add_dump_bytes(struct trace *trace, const char *name, const void *bytes, size_t size);
void trace_add_ring_file(struct trace *trace, const char *name, const char *path);
/* `bytes` is aligned to 8 and, unlike a ring file's, also holds the volatile extents if `with_volatile`. */
void trace_add_ring_bytes(struct trace *trace, const char *name, const void *bytes, size_t size,
                          enum ut_reason reason, bool with_volatile);

/* False, after an error, if it is empty. */
bool trace_finish(struct trace *trace);

/* Takes null. */
void trace_free(struct trace *trace);

#endif
