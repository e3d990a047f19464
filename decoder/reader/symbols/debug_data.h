/* Opens a file's DWARF for libdw. Used through elf_file.h. */
#ifndef UTRACE_READER_SYMBOLS_DEBUG_DATA_H
#define UTRACE_READER_SYMBOLS_DEBUG_DATA_H

#include <elfutils/libdw.h>

#include "decoder/support/array.h"

/* Zero-initialise it. */
struct debug_data {
    bool was_sought;
    Elf *elf;
    Dwarf *dwarf;
    ARRAY_OF(void *) unpacked;
};

/* Null if the file has none. The first call unpacks all compressed sections, and later ones cost nothing. */
Dwarf *debug_data_open(struct debug_data *data, const char *path);
void debug_data_release(struct debug_data *data);

#endif
