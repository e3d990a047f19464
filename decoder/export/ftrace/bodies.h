/* Writes the bodies of hiprofiler events. A row of the event table becomes a plan, which one loop follows. */
#ifndef UTRACE_EXPORT_FTRACE_BODIES_H
#define UTRACE_EXPORT_FTRACE_BODIES_H

#include "decoder/reader/htrace/ftrace_events.h"
#include "decoder/reader/htrace/htrace.h"
#include "decoder/reader/input/protobuf_reader.h"
#include "decoder/support/output.h"

struct body_plan;

/* With `plain`, or for a kind with no template: `name: field=value...`. Null for want of memory; free it. */
struct body_plan *body_plan_create(const struct ftrace_kind *kind, bool plain);

/* Neither ends the line. `file` gives the kernel's symbols. */
void body_write(const struct body_plan *plan, struct wire_reader body, const struct htrace *file,
                struct output *output);
void body_write_unknown(uint32_t kind, struct wire_reader body, struct output *output);

#endif
