/* Gives each kept record of a dump its place in its lane, where the lane's cursor finds it. */
#ifndef UTRACE_READER_DUMPS_KEPT_RECORDS_H
#define UTRACE_READER_DUMPS_KEPT_RECORDS_H

#include "decoder/reader/dumps/trace_index.h"

/* Notes the body of an entry in the draft. False if it is malformed. */
bool kept_take_entry(struct trace *trace, struct dump_draft *draft, const uint8_t *body, uint32_t size);

/* Once the dump's lanes are joined. These two are false for want of memory. */
bool kept_join(struct trace *trace, struct dump_draft *draft);

/* Once the process has all its dumps: sorts the records, and finds which have been released since. */
bool kept_settle(struct trace_process *process);

#endif
