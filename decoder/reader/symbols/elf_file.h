/*
 * One ELF file, with its separate debug file if it has one. Addresses are the file's own: those of the
 * process minus the load bias. An open file holds no descriptor.
 */
#ifndef UTRACE_READER_SYMBOLS_ELF_FILE_H
#define UTRACE_READER_SYMBOLS_ELF_FILE_H

#include "decoder/reader/symbols/elf_symbols.h"
#include "decoder/reader/symbols/source_lines.h"
#include "schema/build_id.h"

struct elf_file {
    Elf *elf;
    char *path;
    char build_id[BUILD_ID_TEXT_SIZE]; /* "" if it has none. */
    uint16_t machine;

    /* It owns these two, which may be null. Set them before anything is looked up. */
    struct elf_file *debug;      /* Has its symbols and lines. */
    struct elf_file *supplement; /* Has what dwz took out of them. */

    /* Private. */
    void *image; /* For a file in memory. */
    ARRAY_OF(GElf_Phdr) segments;
    bool has_symbols;
    struct elf_symbols symbols;
    struct source_lines *lines;
    Dwarf_CFI *eh_frame;
    bool was_dwarf_sought;
    Elf *dwarf_elf;
    Dwarf *dwarf;
    ARRAY_OF(void *) unpacked; /* Sections of `dwarf_elf`. */
};

/* Whether two ids in hex are the same. Older perf pads a short id with zeros, and cuts a long one to 20
 * bytes. */
bool build_id_matches(const char *recorded, const char *actual);

/* Null unless `path` is a regular ELF file that can be read. */
struct elf_file *elf_file_open(const char *path);

/* The same for an image in memory, which is copied. */
struct elf_file *elf_file_open_image(const char *name, const void *image, size_t size);

void elf_file_close(struct elf_file *file);

/* The build id of the file in which dwz has put what this one's debug information shares with others, or "".
 */
void elf_file_supplement_id(const struct elf_file *file, char build_id[BUILD_ID_TEXT_SIZE]);

bool elf_file_has_section(const struct elf_file *file, const char *name);

/* The address at which the byte at `offset` is loaded. */
uint64_t elf_file_address(const struct elf_file *file, uint64_t offset);

/* Functions and PLT entries, read at the first call. Null for want of memory. */
const struct symbol_table *elf_file_symbols(struct elf_file *file);

/* The address of the symbol of that name, of any type, or 0. It searches linearly. */
uint64_t elf_file_symbol_address(const struct elf_file *file, const char *name);

/* The call frame information for an address, to be freed before the file is closed; or null. */
Dwarf_Frame *elf_file_frame_rules(struct elf_file *file, uint64_t address);

/*
 * The functions and lines at an address; for a return address, pass one less. Functions may be mangled, and
 * the strings last as long as the file. False for want of memory.
 */
bool elf_file_source_chain(struct elf_file *file, uint64_t address, struct source_chain *chain);

#endif
