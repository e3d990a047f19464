#include "schema/dwarf/import.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/dwarf/type_layout.h"
#include "schema/yaml/problems.h"

enum {
    SUGGESTIONS = 5,
    SHOWN_NAME_MAX = 120,
};

struct import {
    const char *path;
    struct diag *diag;
    struct table index;
    bool has_units;
    bool failed;
};

static int add_module(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr start, void *context)
{
    (void)user, (void)name, (void)start;
    struct import *import = context;
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (!dwarf)
        return DWARF_CB_OK;
    const char *identity = elf_getident(dwarf_getelf(dwarf), NULL);
    if (identity && identity[EI_DATA] != ELFDATA2LSB) {
        import->failed = !diag_error(import->diag, "%s: it is big-endian, and records are not", import->path);
        return DWARF_CB_ABORT;
    }
    const int units = type_index_add(&import->index, dwarf);
    import->has_units |= units > 0;
    import->failed = units < 0 && !diag_no_memory(import->diag);
    return import->failed ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* libdwfl applies the relocations of an object file, without which its DWARF has no names. */
static Dwfl *open_binary(struct import *import)
{
    /* Unlike libdwfl's standard search, this one asks no server. */
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    const int fd = open(import->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        diag_error(import->diag, "%s: %s", import->path, fd < 0 ? strerror(errno) : "not a regular file");
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    Dwfl *dwfl = dwfl_begin(&callbacks);
    if (dwfl && dwfl_report_offline(dwfl, "", import->path, fd) && dwfl_report_end(dwfl, NULL, NULL) == 0)
        return dwfl;
    diag_error(import->diag, "%s: %s; give a program, library or object file that was compiled with -g",
               import->path, dwfl_errmsg(-1));
    dwfl_end(dwfl);
    return NULL;
}

/* `Entry` of `hw::Queue::Entry`, and `Ring<hw::Cqe>` of itself. */
static const char *unqualified(const char *name)
{
    const char *colon = memrchr(name, ':', strcspn(name, "<"));
    return colon ? colon + 1 : name;
}

static bool ends_in(const char *qualified, const char *name)
{
    const size_t length = strlen(qualified), wanted = strlen(name);
    return length > wanted && qualified[length - wanted - 1] == ':' &&
           strcmp(qualified + length - wanted, name) == 0;
}

/* Lower is nearer. A name that holds the one asked for is near, however long it is. */
static size_t distance_to(const char *name, const char *candidate)
{
    const size_t edits = ut_edit_distance(unqualified(name), unqualified(candidate));
    return ends_in(candidate, name) ? 0 : strcasestr(candidate, name) ? 3 * 100 + edits : 100 * edits + 1;
}

static void list_nearest(const struct import *import, const char *name, size_t most, char *list, size_t size)
{
    struct candidate {
        const char *name;
        size_t distance;
    } nearest[SUGGESTIONS + 1];
    size_t count = 0;
    for (uint32_t i = 0; i < table_count(&import->index); i++) {
        const char *key = table_key(&import->index, i, NULL);
        const struct candidate candidate = {key, distance_to(name, key)};
        size_t at = count;
        for (; at > 0 && nearest[at - 1].distance > candidate.distance; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = candidate;
        count += count < most;
    }
    for (size_t i = 0, used = 0; i < count; i++)
        used += (size_t)snprintf(list + used, size - used, "%s%.*s", i > 0 ? ", " : "", SHOWN_NAME_MAX,
                                 nearest[i].name);
}

static struct indexed_type *find_type(const struct import *import, const char *name)
{
    struct indexed_type *found = table_get(&import->index, name, strlen(name));
    if (found)
        return found;
    size_t matches = 0;
    for (uint32_t i = 0; i < table_count(&import->index); i++) {
        if (ends_in(table_key(&import->index, i, NULL), name) && matches++ == 0)
            found = table_value(&import->index, i);
    }
    if (matches == 1)
        return found;
    char list[SUGGESTIONS * (SHOWN_NAME_MAX + 2) + 1] = "";
    list_nearest(import, name, matches > 0 && matches < SUGGESTIONS ? matches : SUGGESTIONS, list,
                 sizeof list);
    if (matches > 1)
        diag_error(import->diag, "%s: %zu types are named '%.200s'; choose among %s", import->path, matches,
                   name, list);
    else
        diag_error(import->diag,
                   "%s: no struct '%.200s'; %s%s. Compilers drop unused types: define a variable of it, or "
                   "compile with -fno-eliminate-unused-debug-types",
                   import->path, name, list[0] ? "the nearest are " : "it has none at all", list);
    return NULL;
}

static const char *without_keyword(const char *name)
{
    static const char *const keywords[] = {"struct ", "union ", "class ", "::"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        name += strspn(name, " ");
        name += strncmp(name, keywords[i], strlen(keywords[i])) == 0 ? strlen(keywords[i]) : 0;
    }
    return name;
}

static struct ut_layout *import_type(struct import *import, const char *name)
{
    struct indexed_type *type = find_type(import, without_keyword(name));
    if (!type)
        return NULL;
    if (type->other_size != 0)
        diag_warning(import->diag,
                     "%s: '%.200s' is defined with %d bytes and also with %d; taking the first. To choose, "
                     "import from an object file",
                     import->path, name, dwarf_bytesize(&type->die), type->other_size);
    return type_layout(&import->index, &type->die, import->path, import->diag);
}

bool dwarf_import(const char *path, char *const *names, size_t count, struct ut_layout **layouts,
                  struct diag *diag)
{
    struct import import = {.path = path, .diag = diag, .index = TYPE_INDEX};
    memset(layouts, 0, count * sizeof *layouts);
    Dwfl *dwfl = open_binary(&import);
    if (!dwfl)
        return false;
    dwfl_getmodules(dwfl, add_module, &import, 0);
    const bool is_indexed =
        !import.failed &&
        (import.has_units ||
         diag_error(
             diag,
             "%s: it has no debug information; compile with -g and without -flto, or give its .debug file",
             path));
    bool imported = is_indexed;
    for (size_t i = 0; is_indexed && i < count; i++)
        imported &= (layouts[i] = import_type(&import, names[i])) != NULL;
    table_release(&import.index);
    dwfl_end(dwfl);
    return imported;
}
