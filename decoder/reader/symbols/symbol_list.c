#include "decoder/reader/symbols/symbol_list.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 1 << 20
};

bool symbol_list_load(struct symbol_list *list, const char *path)
{
    struct stat status;
    const int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                       : -1;
    if (fd < 0)
        return true;
    bool has_room;
    for (ssize_t got; (has_room = ARRAY_RESERVE(&list->text, list->text.count + READ_SIZE)) &&
                      (got = read(fd, list->text.items + list->text.count, READ_SIZE)) > 0;)
        list->text.count += (size_t)got;
    close(fd);
    return has_room;
}

/* Cuts the line at `*offset` off the text, whatever its line end. Null after the last. */
static char *take_line(struct symbol_list *list, size_t *offset)
{
    char *line = list->text.items + *offset, *end = memchr(line, '\n', list->text.count - *offset);
    if (!end)
        return NULL;
    *offset += (size_t)(end - line) + 1;
    end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
    return line;
}

/* strtoull took a tenth of a whole report's time on the kernel's list. */
static uint64_t take_lower_hex(char **text)
{
    uint64_t value = 0;
    for (unsigned digit; (digit = (unsigned)**text - '0') < 10 || digit - ('a' - '0') < 6; ++*text)
        value = value << 4 | ((digit & 0xf) + 9 * (digit >> 5));
    return value;
}

/* A line is "address type name", and for a module a tab and its name. */
static bool add_kernel_symbol(struct symbol_list *list, char *line, const char *anchor_name)
{
    char *rest = line;
    const uint64_t address = take_lower_hex(&rest);
    if (address == 0 || rest[0] != ' ' || rest[1] == '\0' || rest[2] != ' ')
        return true;
    const char type = rest[1];
    char *name = rest + 3;
    *strchrnul(name, '\t') = '\0';
    if (list->anchor_address == 0 && strcmp(name, anchor_name) == 0)
        list->anchor_address = address;
    if ((type != 'T' && type != 't' && type != 'W' && type != 'w') || *name == '$')
        return true;
    /* Of aliases, perf reports the last. */
    struct symbol_table *table = &list->table;
    if (table->count > 0 && table->items[table->count - 1].start == address)
        table->count--;
    return ARRAY_PUSH(table, (struct symbol){.start = address, .name = name});
}

bool symbol_list_parse_kallsyms(struct symbol_list *list, const char *anchor_name)
{
    bool going = ARRAY_PUSH(&list->text, '\n');
    size_t offset = 0;
    for (char *line; going && (line = take_line(list, &offset));)
        going = add_kernel_symbol(list, line, anchor_name);
    symbol_table_finish(&list->table);
    return going;
}

/* A line is "start size name", with the numbers in hex. */
static bool add_compiled_code(struct symbol_list *list, char *line)
{
    char *size, *name;
    struct symbol symbol = {.start = strtoull(line, &size, 16)};
    symbol.size = strtoull(size, &name, 16);
    symbol.name = name + strspn(name, " \t");
    return symbol.size == 0 || symbol.name == name || *symbol.name == '\0' ||
           ARRAY_PUSH(&list->table, symbol);
}

/* Names lie in the text, so the later line's has the higher address. */
static int by_start_then_newest(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->name, a->name);
}

bool symbol_list_parse_perf_map(struct symbol_list *list)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    bool going = ARRAY_PUSH(&list->text, '\n');
    size_t offset = 0;
    for (char *line; going && (line = take_line(list, &offset));)
        going = add_compiled_code(list, line + strspn(line, byte_order_mark));
    struct symbol_table *table = &list->table;
    ARRAY_SORT(table, by_start_then_newest);
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct symbol *symbol = &table->items[i], *last = kept > 0 ? &table->items[kept - 1] : NULL;
        if (!last || symbol->start - last->start >= last->size || symbol->name > last->name)
            table->items[kept++] = *symbol;
    }
    table->count = kept;
    return going;
}

void symbol_list_release(struct symbol_list *list)
{
    free(list->table.items);
    free(list->text.items);
    *list = (struct symbol_list){0};
}
