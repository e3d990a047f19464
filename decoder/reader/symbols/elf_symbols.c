#include "decoder/reader/symbols/elf_symbols.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    *header = (GElf_Shdr){0};
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found = gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

static const char *keep_name(struct elf_symbols *symbols, const char *name)
{
    const uint32_t number = table_add(&symbols->made_names, name, strlen(name));
    return number == TABLE_NONE ? NULL : table_key(&symbols->made_names, number, NULL);
}

/* Adds the entry if it names code. */
static bool add_entry(struct elf_symbols *symbols, Elf *elf, const GElf_Sym *entry, const char *name)
{
    const unsigned type = GELF_ST_TYPE(entry->st_info), binding = GELF_ST_BIND(entry->st_info);
    GElf_Ehdr file;
    GElf_Shdr section;
    /* Names that start with $ mark instruction sets on Arm and RISC-V. */
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !name || *name == '\0' ||
        (type == STT_NOTYPE && (*name == '$' || *name == '.')) || !gelf_getehdr(elf, &file) ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) || !(section.sh_flags & SHF_EXECINSTR))
        return true;
    struct symbol symbol = {
        .start = file.e_machine == EM_ARM ? entry->st_value & ~UINT64_C(1) : entry->st_value, /* Thumb. */
        .size = entry->st_size,
        .name = name,
        .binding = binding == STB_WEAK    ? SYMBOL_WEAK
                   : binding == STB_LOCAL ? SYMBOL_LOCAL
                                          : SYMBOL_GLOBAL,
        .is_label = entry->st_size == 0,
    };
    if (symbol.start - section.sh_addr >= section.sh_size)
        return true;
    if (symbol.is_label)
        symbol.size = section.sh_addr + section.sh_size - symbol.start;
    return ARRAY_PUSH(&symbols->table, symbol);
}

static bool add_section(struct elf_symbols *symbols, Elf *elf, const char *section_name)
{
    GElf_Ehdr file;
    GElf_Shdr header, text_header;
    Elf_Data *data = elf_getdata(elf_section_named(elf, section_name, &header), NULL);
    if (!data || !gelf_getehdr(elf, &file))
        return true;
    /* In a kernel module each section counts from 0, and the one that is loaded first is .text. */
    const size_t text = elf_ndxscn(elf_section_named(elf, ".text", &text_header));
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        if ((file.e_type != ET_REL || entry.st_shndx == text) &&
            !add_entry(symbols, elf, &entry, elf_strptr(elf, header.sh_link, entry.st_name)))
            return false;
    }
    return true;
}

static int lend_elf(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base, char **path,
                    Elf **lent)
{
    (void)module, (void)name, (void)base, (void)path;
    /* This only counts one more user. */
    *lent = elf_begin(-1, ELF_C_READ_MMAP, *elf);
    return -1;
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)crc, (void)found;
    return -1;
}

/* Fedora and OpenHarmony leave a compressed symbol table in stripped files, which libdwfl unpacks. */
static bool add_mini_debug_info(struct elf_symbols *symbols, Elf *elf)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = lend_elf, .find_debuginfo = find_no_debug_file};
    GElf_Shdr header;
    if (!elf_section_named(elf, ".gnu_debugdata", &header))
        return true;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, UINT64_MAX) : NULL;
    void **data;
    bool added = module && dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
    if (added)
        *data = elf;
    const int count = added ? dwfl_module_getsymtab(module) : 0;
    for (int i = 0; added && i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        Elf *owner;
        const char *name = dwfl_module_getsym_info(module, i, &entry, &address, NULL, &owner, NULL);
        if (name)
            added = (name = keep_name(symbols, name)) && add_entry(symbols, owner, &entry, name);
    }
    dwfl_end(session);
    return added;
}

/* Where the stubs lie that call other modules: one for each PLT relocation, in order, after a header. */
static bool locate_stubs(Elf *elf, uint64_t *start, uint64_t *size)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    if (!gelf_getehdr(elf, &file))
        return false;
    const bool is_x86 = file.e_machine == EM_X86_64 || file.e_machine == EM_386;
    const bool is_split = is_x86 && elf_section_named(elf, ".plt.sec", &header);
    if (!is_split && !elf_section_named(elf, ".plt", &header))
        return false;
    *size = 16;
    *start = header.sh_addr + (is_split ? 0 : is_x86 ? 16 : 32);
    return is_x86 || file.e_machine == EM_AARCH64 || file.e_machine == EM_RISCV;
}

/* A stub's place follows that of its slot in the global offset table, which the relocation names. */
static bool add_stubs(struct elf_symbols *symbols, Elf *elf)
{
    GElf_Shdr header, names;
    uint64_t start, size;
    Elf_Scn *section = elf_section_named(elf, ".rela.plt", &header);
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *entries = elf_getdata(elf_section_named(elf, ".dynsym", &names), NULL);
    if (!relocations || !entries || !locate_stubs(elf, &start, &size))
        return true;
    GElf_Rela relocation;
    uint64_t first_slot = UINT64_MAX;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
        first_slot = relocation.r_offset < first_slot ? relocation.r_offset : first_slot;
    const uint64_t slot_size = gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT);
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        GElf_Sym entry;
        const char *target = gelf_getsym(entries, (int)GELF_R_SYM(relocation.r_info), &entry)
                                 ? elf_strptr(elf, names.sh_link, entry.st_name)
                                 : NULL;
        char *name;
        if (!target || *target == '\0')
            continue;
        if (asprintf(&name, "%s@plt", target) < 0)
            return false;
        const struct symbol stub = {.start = start + (relocation.r_offset - first_slot) / slot_size * size,
                                    .size = size,
                                    .name = keep_name(symbols, name)};
        free(name);
        if (!stub.name || !ARRAY_PUSH(&symbols->table, stub))
            return false;
    }
    return true;
}

bool elf_symbols_read(struct elf_symbols *symbols, Elf *elf, Elf *debug)
{
    const struct symbol_table *table = &symbols->table;
    if (!add_section(symbols, elf, ".symtab") ||
        (table->count == 0 && debug && !add_section(symbols, debug, ".symtab")) ||
        (table->count == 0 && !add_mini_debug_info(symbols, elf)) ||
        (table->count == 0 && !add_section(symbols, elf, ".dynsym")) || !add_stubs(symbols, elf))
        return false;
    symbol_table_finish(&symbols->table);
    return true;
}

void elf_symbols_release(struct elf_symbols *symbols)
{
    free(symbols->table.items);
    table_release(&symbols->made_names);
    *symbols = (struct elf_symbols){0};
}
