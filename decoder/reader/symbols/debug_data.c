#include "decoder/reader/symbols/debug_data.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum {
    SECTION_PACKED_WITH_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which older headers lack. */
};

/* libelf unpacks zlib, but zstd only since 0.189 and where it was built to. A damaged section stays packed.
 */
static void unpack_zstd(struct debug_data *data, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getchdr(section, &packing) || packing.ch_type != SECTION_PACKED_WITH_ZSTD ||
        !gelf_getshdr(section, &header))
        return;
    const size_t start = gelf_fsize(data->elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *views[] = {elf_rawdata(section, NULL), elf_getdata(section, NULL)};
    void *bytes = views[0] && views[1] && views[0]->d_size > start ? malloc(packing.ch_size) : NULL;
    if (!bytes ||
        ZSTD_decompress(bytes, packing.ch_size, (char *)views[0]->d_buf + start, views[0]->d_size - start) !=
            packing.ch_size ||
        !ARRAY_PUSH(&data->unpacked, bytes)) {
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

/* The file is opened anew because libdw learns from the descriptor in which folder to seek .dwo files. */
Dwarf *debug_data_open(struct debug_data *data, const char *path)
{
    if (data->was_sought)
        return data->dwarf;
    data->was_sought = true;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    data->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(data->elf, section));)
        unpack_zstd(data, section);
    data->dwarf = data->elf ? dwarf_begin_elf(data->elf, DWARF_C_READ, NULL) : NULL;
    elf_cntl(data->elf, ELF_C_FDREAD);
    close(fd);
    return data->dwarf;
}

void debug_data_release(struct debug_data *data)
{
    dwarf_end(data->dwarf);
    elf_end(data->elf);
    for (size_t i = 0; i < data->unpacked.count; i++)
        free(data->unpacked.items[i]);
    free(data->unpacked.items);
}
