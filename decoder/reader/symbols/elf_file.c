#include "decoder/reader/symbols/elf_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "decoder/reader/symbols/demangle.h"

enum {
    PERF_ID_DIGITS = 40,
    SECTION_PACKED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack. */
};

bool build_id_matches(const char *recorded, const char *actual)
{
    const size_t recorded_length = strlen(recorded), actual_length = strlen(actual);
    if (recorded_length != PERF_ID_DIGITS || actual_length == 0)
        return strcasecmp(recorded, actual) == 0;
    const size_t shared = actual_length < PERF_ID_DIGITS ? actual_length : PERF_ID_DIGITS;
    return strncasecmp(recorded, actual, shared) == 0 &&
           strspn(recorded + shared, "0") == PERF_ID_DIGITS - shared;
}

static void take_build_id(struct elf_file *file, const Elf_Data *notes, uint64_t alignment)
{
    if (!notes || !notes->d_buf)
        return;
    const struct ut_build_id id = ut_build_id_in_notes(notes->d_buf, notes->d_size, alignment);
    ut_build_id_format(file->build_id, id.bytes, id.size);
}

/* A debug file's segments may point at nothing, and a stripped file may have no sections. */
static void read_build_id(struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !*file->build_id && (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            take_build_id(file, elf_getdata(section, NULL), header.sh_addralign);
    }
    GElf_Phdr segment;
    for (int i = 0; !*file->build_id && gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_NOTE)
            take_build_id(file,
                          elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset, segment.p_filesz,
                                               segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR),
                          segment.p_align);
    }
}

/* Takes over `elf` and `image`. */
static struct elf_file *adopt(Elf *elf, const char *path, void *image)
{
    struct elf_file *file = calloc(1, sizeof *file);
    if (!file) {
        elf_end(elf);
        free(image);
        return NULL;
    }
    *file = (struct elf_file){.elf = elf, .path = strdup(path), .image = image};
    GElf_Ehdr header;
    bool usable = file->path && elf_kind(elf) == ELF_K_ELF && gelf_getehdr(elf, &header);
    GElf_Phdr segment;
    for (int i = 0; usable && gelf_getphdr(elf, i, &segment); i++)
        usable = segment.p_type != PT_LOAD || ARRAY_PUSH(&file->segments, segment);
    if (!usable) {
        elf_file_close(file);
        return NULL;
    }
    file->machine = header.e_machine;
    read_build_id(file);
    return file;
}

struct elf_file *elf_file_open(const char *path)
{
    /* Paths come from recordings, and merely opening a device can act on it. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const bool in_memory = elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0;
    close(fd);
    if (in_memory)
        return adopt(elf, path, NULL);
    elf_end(elf);
    return NULL;
}

struct elf_file *elf_file_open_image(const char *name, const void *image, size_t size)
{
    char *copy = malloc(size);
    if (!copy)
        return NULL;
    elf_version(EV_CURRENT);
    return adopt(elf_memory(memcpy(copy, image, size), size), name, copy);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    source_lines_free(file->lines);
    dwarf_cfi_end(file->eh_frame);
    dwarf_end(file->dwarf);
    elf_end(file->dwarf_elf);
    for (size_t i = 0; i < file->unpacked.count; i++)
        free(file->unpacked.items[i]);
    free(file->unpacked.items);
    elf_symbols_release(&file->symbols);
    elf_end(file->elf);
    elf_file_close(file->debug);
    elf_file_close(file->supplement);
    free(file->segments.items);
    free(file->image);
    free(file->path);
    free(file);
}

/* The section holds a path, a NUL and the id. */
void elf_file_supplement_id(const struct elf_file *file, char build_id[BUILD_ID_TEXT_SIZE])
{
    GElf_Shdr header;
    const Elf_Data *link = elf_getdata(
        elf_section_named(file->debug ? file->debug->elf : file->elf, ".gnu_debugaltlink", &header), NULL);
    const size_t start = link && link->d_buf ? strnlen(link->d_buf, link->d_size) + 1 : SIZE_MAX;
    *build_id = '\0';
    if (link && start < link->d_size)
        ut_build_id_format(build_id, (const char *)link->d_buf + start, link->d_size - start);
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    return elf_section_named(file->elf, name, &header) && header.sh_type != SHT_NOBITS;
}

uint64_t elf_file_address(const struct elf_file *file, uint64_t offset)
{
    for (size_t i = 0; i < file->segments.count; i++) {
        const GElf_Phdr *segment = &file->segments.items[i];
        if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz)
            return offset - segment->p_offset + segment->p_vaddr;
    }
    /* A debug file alone has lost its offsets. Linkers nearly always keep the first segment's difference. */
    return file->segments.count > 0 ? offset + file->segments.items[0].p_vaddr : offset;
}

const struct symbol_table *elf_file_symbols(struct elf_file *file)
{
    if (!file->has_symbols &&
        !elf_symbols_read(&file->symbols, file->elf, file->debug ? file->debug->elf : NULL)) {
        elf_symbols_release(&file->symbols);
        return NULL;
    }
    file->has_symbols = true;
    return &file->symbols.table;
}

uint64_t elf_file_symbol_address(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    GElf_Sym entry;
    for (; file; file = file->debug) {
        Elf_Data *data = elf_getdata(elf_section_named(file->elf, ".symtab", &header), NULL);
        for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
            const char *found = elf_strptr(file->elf, header.sh_link, entry.st_name);
            if (found && strcmp(found, name) == 0)
                return entry.st_value;
        }
    }
    return 0;
}

/* libelf unpacks zlib, but zstd only since 0.189 and where it was built to. A damaged section stays packed.
 */
static void unpack_zstd(struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getchdr(section, &packing) || packing.ch_type != SECTION_PACKED_WITH_ZSTD ||
        !gelf_getshdr(section, &header))
        return;
    const size_t start = gelf_fsize(file->dwarf_elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *views[] = {elf_rawdata(section, NULL), elf_getdata(section, NULL)};
    void *bytes = views[0] && views[1] && views[0]->d_size > start ? malloc(packing.ch_size) : NULL;
    if (!bytes ||
        ZSTD_decompress(bytes, packing.ch_size, (char *)views[0]->d_buf + start, views[0]->d_size - start) !=
            packing.ch_size ||
        !ARRAY_PUSH(&file->unpacked, bytes)) {
        free(bytes);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        views[i]->d_buf = bytes;
        views[i]->d_size = packing.ch_size;
    }
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

/* Null if there is none. The first call unpacks all compressed sections, and later ones cost nothing. */
static Dwarf *dwarf_of(struct elf_file *file)
{
    if (file->was_dwarf_sought || file->image)
        return file->dwarf;
    file->was_dwarf_sought = true;
    /* The file is opened anew because libdw learns from the descriptor in which folder to seek .dwo files. */
    const int fd =
        open((file->debug ? file->debug : file)->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    file->dwarf_elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->dwarf_elf, section));)
        unpack_zstd(file, section);
    file->dwarf = file->dwarf_elf ? dwarf_begin_elf(file->dwarf_elf, DWARF_C_READ, NULL) : NULL;
    elf_cntl(file->dwarf_elf, ELF_C_FDREAD);
    close(fd);
    if (file->dwarf && file->supplement)
        dwarf_setalt(file->dwarf, dwarf_of(file->supplement));
    return file->dwarf;
}

Dwarf_Frame *elf_file_frame_rules(struct elf_file *file, uint64_t address)
{
    if (!file->eh_frame)
        file->eh_frame = dwarf_getcfi_elf(file->elf);
    Dwarf_Frame *rules;
    if (dwarf_cfi_addrframe(file->eh_frame, address, &rules) == 0)
        return rules;
    if (!elf_file_has_section(file->debug ? file->debug : file, ".debug_frame"))
        return NULL;
    return dwarf_cfi_addrframe(dwarf_getcfi(dwarf_of(file)), address, &rules) == 0 ? rules : NULL;
}

bool elf_file_source_chain(struct elf_file *file, uint64_t address, struct source_chain *chain)
{
    if (!file->lines)
        file->lines = source_lines_read(dwarf_of(file));
    const struct symbol_table *symbols = elf_file_symbols(file);
    if (!file->lines || !symbols || !source_lines_find(file->lines, address, chain))
        return false;
    /* Of a C++ function that no other file can call, gcc's DWARF has only the last part of the name. */
    const struct symbol *symbol = symbol_table_find(symbols, address);
    const char **function = &chain->frames[chain->count - 1].function;
    if (symbol && (**function == '\0' || (is_mangled(symbol->name) && !is_mangled(*function))))
        *function = symbol->name;
    return true;
}
