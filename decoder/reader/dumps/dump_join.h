/* Joins a drafted dump to the process and lanes that earlier dumps of the same ring have made. */
#ifndef UTRACE_READER_DUMPS_DUMP_JOIN_H
#define UTRACE_READER_DUMPS_DUMP_JOIN_H

#include "decoder/reader/dumps/trace_index.h"

void dump_join(struct trace *trace, struct dump_draft *draft);

#endif
