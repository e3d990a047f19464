/* debuginfod's cache of binaries and debug files, and its servers. */
#ifndef UTRACE_READER_SYMBOLS_DEBUGINFOD_H
#define UTRACE_READER_SYMBOLS_DEBUGINFOD_H

#include "decoder/reader/symbols/elf_file.h"

enum debuginfod_part {
    DEBUGINFOD_BINARY,
    DEBUGINFOD_DEBUG_FILE,
};

/* From the cache, or else from a server if the user has named any in DEBUGINFOD_URLS. Null if there is none.
 */
struct elf_file *debuginfod_open(const char *build_id, enum debuginfod_part part);

#endif
