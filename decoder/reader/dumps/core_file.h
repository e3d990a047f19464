/* Finds the rings of the process that an ELF core file was taken from. */
#ifndef UTRACE_READER_DUMPS_CORE_FILE_H
#define UTRACE_READER_DUMPS_CORE_FILE_H

#include "decoder/reader/dumps/trace.h"

/*
 * Adds the rings that the core holds, and the ring files that it only names. Those are looked for where they
 * were, beside the core, and in UTRACE_RING_DIR. For what it cannot find, it says what to do.
 */
void core_file_add(struct trace *trace, const char *name, const char *path);

#endif
