/* Gathers what a dump's blocks say, and joins it to what earlier dumps of the same ring have made. */
#ifndef UTRACE_READER_DUMPS_DUMP_DRAFT_H
#define UTRACE_READER_DUMPS_DUMP_DRAFT_H

#include "decoder/reader/dumps/trace_index.h"

/* Takes the entries of one block. False if any is malformed. */
bool draft_take_entries(struct trace *trace, struct dump_draft *draft, const uint8_t *bytes, uint32_t size);

/* Joins the draft to the trace, and releases it. */
void draft_finish(struct trace *trace, struct dump_draft *draft);

#endif
