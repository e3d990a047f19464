/* Reads the functions of an ELF file into a symbol table. Used through elf_file.h. */
#ifndef UTRACE_READER_SYMBOLS_ELF_SYMBOLS_H
#define UTRACE_READER_SYMBOLS_ELF_SYMBOLS_H

#include <gelf.h>

#include "decoder/reader/symbols/symbol_table.h"
#include "decoder/support/table.h"

/* Zero-initialise it. */
struct elf_symbols {
    struct symbol_table table;
    struct table made_names; /* Names that are not in the mapped file. */
};

/* `debug` may be null. Both must outlive the symbols. False for want of memory. */
bool elf_symbols_read(struct elf_symbols *symbols, Elf *elf, Elf *debug);
void elf_symbols_release(struct elf_symbols *symbols);

/* The section of that name, with its header, or null. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

#endif
