/* Takes the entries of one block into a drafted dump. */
#ifndef UTRACE_READER_DUMPS_DUMP_ENTRIES_H
#define UTRACE_READER_DUMPS_DUMP_ENTRIES_H

#include "decoder/reader/dumps/trace_index.h"

/* False if any is malformed. */
bool dump_take_entries(struct trace *trace, struct dump_draft *draft, const uint8_t *bytes, uint32_t size);

#endif
