#include "decoder/reader/perf/kernel_symbols.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    READ_SIZE = 1 << 20,
    NOTES_MAX = 4096,
};

static bool read_text(struct kernel_symbols *symbols, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool has_room;
    while ((has_room = ARRAY_RESERVE(&symbols->text, symbols->text.count + READ_SIZE + 1))) {
        const ssize_t got = fd < 0 ? 0 : read(fd, symbols->text.items + symbols->text.count, READ_SIZE);
        if (got <= 0)
            break;
        symbols->text.count += (size_t)got;
    }
    if (fd >= 0)
        close(fd);
    return has_room;
}

/* A line is "address type name", and for a module a tab and its name. */
static bool add_line(struct kernel_symbols *symbols, char *line, const char *anchor_name)
{
    char *rest;
    const uint64_t address = strtoull(line, &rest, 16);
    if (address == 0 || rest[0] != ' ' || rest[1] == '\0' || rest[2] != ' ')
        return true;
    const char type = rest[1];
    char *name = rest + 3;
    *strchrnul(name, '\t') = '\0';
    if (symbols->anchor_address == 0 && strcmp(name, anchor_name) == 0)
        symbols->anchor_address = address;
    if ((type != 'T' && type != 't' && type != 'W' && type != 'w') || *name == '$')
        return true;
    /* Of aliases, perf reports the last. */
    struct symbol_table *table = &symbols->table;
    if (table->count > 0 && table->items[table->count - 1].start == address)
        table->count--;
    return ARRAY_PUSH(table, (struct symbol){.start = address, .name = name});
}

bool kernel_symbols_read(struct kernel_symbols *symbols, const char *path, const char *anchor_name)
{
    if (!read_text(symbols, path))
        return false;
    char *const end = symbols->text.items + symbols->text.count;
    for (char *line = symbols->text.items, *line_end; (line_end = memchr(line, '\n', (size_t)(end - line)));
         line = line_end + 1) {
        *line_end = '\0';
        if (!add_line(symbols, line, anchor_name))
            return false;
    }
    symbol_table_finish(&symbols->table);
    return true;
}

void kernel_symbols_release(struct kernel_symbols *symbols)
{
    free(symbols->table.items);
    free(symbols->text.items);
    *symbols = (struct kernel_symbols){0};
}

void running_kernel_build_id(char build_id[BUILD_ID_TEXT_SIZE])
{
    *build_id = '\0';
    const int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    uint8_t bytes[NOTES_MAX];
    const ssize_t got = read(fd, bytes, sizeof bytes);
    close(fd);
    const struct ut_build_id id = ut_build_id_in_notes(bytes, got < 0 ? 0 : (size_t)got, 4);
    build_id_format(build_id, id.bytes, id.size);
}

struct elf_file *running_kernel_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    /* The section headers end the image. */
    return header
               ? elf_file_open_image("[vdso]", header, header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)))
               : NULL;
}
