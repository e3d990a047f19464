/* From an address to its source file and line, by DWARF. Used through elf_file.h. */
#ifndef UTRACE_READER_SYMBOLS_SOURCE_LINES_H
#define UTRACE_READER_SYMBOLS_SOURCE_LINES_H

#include "decoder/reader/symbols/elf_file.h"

struct source_lines;

/* A null `dwarf` gives an index that finds nothing. Null for want of memory. */
struct source_lines *source_lines_read(Dwarf *dwarf);
void source_lines_free(struct source_lines *lines);

bool source_lines_find(const struct source_lines *lines, uint64_t address, struct source_place *place);

#endif
