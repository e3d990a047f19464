#include "decoder/reader/dumps/core_image.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* The NT_FILE note: this header, `count` ranges, then as many paths. */
struct file_note_header {
    uint64_t count;
    uint64_t page_size;
};

struct file_note_range {
    uint64_t start;
    uint64_t end;
    uint64_t first_page;
};

static bool add_mappings(struct core_image *core, const char *note, size_t size)
{
    struct file_note_header header;
    if (size < sizeof header)
        return true;
    memcpy(&header, note, sizeof header);
    if (header.count > (size - sizeof header) / sizeof(struct file_note_range))
        return true;
    const char *ranges = note + sizeof header;
    const char *path = ranges + header.count * sizeof(struct file_note_range);
    for (uint64_t i = 0; i < header.count; i++) {
        const char *path_end = memchr(path, '\0', (size_t)(note + size - path));
        if (!path_end)
            break;
        struct file_note_range range;
        memcpy(&range, ranges + i * sizeof range, sizeof range);
        if (range.first_page == 0 &&
            !ARRAY_PUSH(&core->mappings, (struct core_mapping){range.start, range.end - range.start, path}))
            return false;
        path = path_end + 1;
    }
    return true;
}

static bool add_notes(struct core_image *core, uint64_t offset, uint64_t size)
{
    Elf_Data *notes = elf_getdata_rawchunk(core->elf, (int64_t)offset, size, ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name_at, body_at;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name_at, &body_at)) > 0;) {
        const char *bytes = notes->d_buf;
        const bool lists_files = note.n_type == NT_FILE && note.n_namesz == sizeof "CORE" &&
                                 memcmp(bytes + name_at, "CORE", sizeof "CORE") == 0;
        if (lists_files && !add_mappings(core, bytes + body_at, note.n_descsz))
            return false;
    }
    return true;
}

static int compare_segments(const void *a, const void *b)
{
    return COMPARE(((const struct core_segment *)a)->address, ((const struct core_segment *)b)->address);
}

static bool sort_segments(struct core_image *core)
{
    ARRAY_SORT(&core->segments, compare_segments);
    uint64_t end = 0;
    for (size_t i = 0; i < core->segments.count; i++) {
        const struct core_segment *segment = &core->segments.items[i];
        if (segment->address < end || __builtin_add_overflow(segment->address, segment->size, &end))
            return false;
    }
    return true;
}

static bool refuse(struct diag *diag, const char *path, const char *cause)
{
    diag_damage(diag, "%s: cannot read the core file: %s", path, cause);
    return false;
}

static bool read_program_headers(struct core_image *core, const char *path, uint64_t file_size,
                                 struct diag *diag)
{
    size_t count;
    if (elf_getphdrnum(core->elf, &count) != 0 || count == 0)
        return refuse(diag, path, "its program headers are missing");
    uint64_t unclaimed = file_size;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(core->elf, (int)i, &header))
            return refuse(diag, path, "it ends within its program headers");
        if (header.p_type != PT_LOAD && header.p_type != PT_NOTE)
            continue;
        const uint64_t held =
            header.p_offset < file_size ? MIN(header.p_filesz, file_size - header.p_offset) : 0;
        core->is_cut |= held < header.p_filesz;
        if (held == 0)
            continue;
        /* Else a small file could offer the same bytes any number of times. */
        if (held > unclaimed)
            return refuse(diag, path, "its segments overlap in the file");
        unclaimed -= held;
        const bool added =
            header.p_type == PT_NOTE
                ? add_notes(core, header.p_offset, held)
                : ARRAY_PUSH(&core->segments, (struct core_segment){header.p_vaddr, header.p_offset, held});
        if (!added)
            return diag_no_memory(diag);
    }
    return sort_segments(core) || refuse(diag, path, "its segments overlap in memory");
}

bool core_image_open(struct core_image *core, const char *name, const char *path, struct diag *diag)
{
    *core = (struct core_image){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (core->fd < 0 || fstat(core->fd, &status) != 0)
        return refuse(diag, name, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return refuse(diag, name, "it is not a regular file; save it to one first");
    elf_version(EV_CURRENT);
    /* Read, not mapped: the file may shrink. */
    core->elf = elf_begin(core->fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (!core->elf || !gelf_getehdr(core->elf, &header) || header.e_type != ET_CORE)
        return refuse(diag, name, "its ELF header is cut or malformed");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return refuse(diag, name, "utrace records only in 64-bit little-endian processes");
    return read_program_headers(core, name, (uint64_t)status.st_size, diag);
}

void core_image_close(struct core_image *core)
{
    elf_end(core->elf);
    if (core->fd >= 0)
        close(core->fd);
    free(core->segments.items);
    free(core->mappings.items);
}

/* The index of the first segment that ends after `address`. */
static size_t find_segment(const struct core_image *core, uint64_t address)
{
    const struct core_segment *segments = core->segments.items;
    return BISECT(core->segments.count, at, segments[at].address + segments[at].size <= address);
}

uint64_t core_image_span(const struct core_image *core, uint64_t address, uint64_t size)
{
    uint64_t end = address;
    for (size_t i = find_segment(core, address); i < core->segments.count && end - address < size; i++) {
        const struct core_segment *segment = &core->segments.items[i];
        if (segment->address > end)
            break;
        end = segment->address + segment->size;
    }
    return MIN(end - address, size);
}

uint64_t core_image_copy(const struct core_image *core, uint64_t address, void *bytes, uint64_t size)
{
    uint64_t copied = 0;
    for (size_t i = find_segment(core, address); i < core->segments.count; i++) {
        const struct core_segment *segment = &core->segments.items[i];
        const uint64_t start = MAX(address, segment->address);
        if (start - address >= size)
            break;
        const uint64_t end = MIN(segment->address + segment->size - address, size);
        for (uint64_t at = start - address; at < end;) {
            const ssize_t count = pread(core->fd, (char *)bytes + at, end - at,
                                        (off_t)(segment->offset + (address + at - segment->address)));
            if (count <= 0)
                return copied;
            at += (uint64_t)count;
            copied += (uint64_t)count;
        }
    }
    return copied;
}
