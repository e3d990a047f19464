/* Turns a dump of PyTorch's flight recorder, as a pickle or as JSON, into a dump of ours. */
#ifndef UTRACE_READER_TORCH_FLIGHT_RECORDER_H
#define UTRACE_READER_TORCH_FLIGHT_RECORDER_H

#include "decoder/reader/dumps/trace.h"

bool torch_recognises(const void *start, size_t size);

/* The store's name gives the rank, and its file's time that of the dump. A fault counts as damage. */
void torch_add_store(struct trace *trace, uint32_t store);

#endif
