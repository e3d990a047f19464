/* Puts the processes of one boot of one machine on one boot clock and one wall clock. */
#ifndef UTRACE_READER_DUMPS_BOOTS_H
#define UTRACE_READER_DUMPS_BOOTS_H

#include "decoder/reader/dumps/trace.h"

/* Call it once the processes are settled. False for want of memory. */
bool boots_settle(struct trace *trace);

#endif
