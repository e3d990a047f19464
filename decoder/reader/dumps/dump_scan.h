/* Walks the blocks of a store, finds its way past damage, and drafts a dump from each run of blocks. */
#ifndef UTRACE_READER_DUMPS_DUMP_SCAN_H
#define UTRACE_READER_DUMPS_DUMP_SCAN_H

#include "decoder/reader/dumps/trace.h"

/* Adds every dump in a filled store of trace->stores to an unfinished trace. */
void dump_scan(struct trace *trace, uint32_t store);

#endif
