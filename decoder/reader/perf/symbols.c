#include "decoder/reader/perf/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "decoder/reader/symbols/running_kernel.h"

struct module_symbols {
    bool is_loaded;
    struct elf_file *elf;
    const struct symbol_table *table; /* Null if there is none. */
    uint64_t shift;                   /* From a recorded kernel address to one in the table. */
};

/* What a process says of the code that it made as it ran. */
struct generated_code {
    struct perf_module module;
    const struct symbol_table *table; /* Null if it has no map. */
    char path[PERF_MAP_PATH_SIZE];
};

struct perf_symbols {
    const struct perf_recording *recording;
    struct elf_finder finder;
    bool is_same_host;
    bool is_same_release;
    struct symbol_list saved_list; /* perf's copy of /proc/kallsyms. */
    struct symbol_list live_list;
    bool has_read_live_list;
    struct table generated;          /* struct generated_code, by pid. */
    struct module_symbols modules[]; /* By number. */
};

static bool feature_is(const struct perf_recording *recording, enum perf_feature feature, const char *text)
{
    const char *recorded = recording->feature_texts[feature];
    return recorded && strcmp(recorded, text) == 0;
}

struct perf_symbols *perf_symbols_create(const struct perf_recording *recording, const word_list *symbol_dirs)
{
    struct perf_symbols *symbols =
        calloc(1, sizeof *symbols + table_count(&recording->modules) * sizeof *symbols->modules);
    if (!symbols) {
        diag_no_memory(recording->diag);
        return NULL;
    }
    symbols->recording = recording;
    symbols->generated.value_size = sizeof(struct generated_code);
    struct utsname host = {0};
    uname(&host);
    symbols->is_same_host = feature_is(recording, FEATURE_HOSTNAME, host.nodename);
    symbols->is_same_release = feature_is(recording, FEATURE_OSRELEASE, host.release);
    if (elf_finder_start(&symbols->finder, symbol_dirs->items, symbol_dirs->count, recording->diag))
        return symbols;
    perf_symbols_free(symbols);
    return NULL;
}

void perf_symbols_free(struct perf_symbols *symbols)
{
    if (!symbols)
        return;
    symbol_list_release(&symbols->saved_list);
    symbol_list_release(&symbols->live_list);
    table_release(&symbols->generated);
    elf_finder_release(&symbols->finder);
    free(symbols);
}

/* For the kernel and its vDSO. Pipes carry no build ids, so there the host and its release must do. */
static bool is_running_here(const struct perf_symbols *symbols, const char *recorded_id,
                            const char *running_id)
{
    return *recorded_id != '\0' ? build_id_matches(recorded_id, running_id)
                                : symbols->is_same_host && symbols->is_same_release;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* perf notes a build id only for files that a sample hit, and none in a pipe. Others are judged by their
 * inode. */
static struct elf_file *find_without_id(struct perf_symbols *symbols, const struct perf_module *module)
{
    const struct perf_recording *recording = symbols->recording;
    struct elf_file *elf = elf_finder_find(&symbols->finder, module->path, "", ELF_SEARCH_FOLDERS_ONLY);
    struct stat status;
    if (elf || *module->path != '/' || stat(module->path, &status) != 0)
        return elf;
    const bool same_inode = status.st_ino == module->inode;
    if (!same_inode && !symbols->is_same_host)
        return NULL;
    if (is_later(status.st_mtim, recording->modified) ||
        (!same_inode && is_later(status.st_ctim, recording->modified))) {
        diag_warning(recording->diag,
                     "%s is not used: it has changed since %s was made, which has no build id for it",
                     module->path, recording->path);
        return NULL;
    }
    elf = elf_finder_find(&symbols->finder, module->path, "", ELF_SEARCH_TRUSTING_PATH);
    if (elf && !same_inode)
        diag_warning(recording->diag, "%s is used unchecked: %s has no build id for it", module->path,
                     recording->path);
    return elf;
}

static struct elf_file *find_elf(struct perf_symbols *symbols, const struct perf_module *module)
{
    const char *path = module->path, *image = symbols->recording->kernel.image_path;
    if (module->kind == MODULE_KERNEL)
        path = image ? image : "vmlinux";
    if (module->symbols.count > 0)
        return elf_finder_find(&symbols->finder, path, module->build_id, ELF_SEARCH_FOLDERS_ONLY);
    struct elf_file *elf = *module->build_id == '\0'
                               ? find_without_id(symbols, module)
                               : elf_finder_find(&symbols->finder, path, module->build_id, ELF_SEARCH_ALL);
    if (!elf && *module->build_id == '\0' && module->kind == MODULE_KERNEL)
        return elf_finder_find(&symbols->finder, path, "", ELF_SEARCH_FOLDERS_ONLY);
    if (elf || strcmp(path, "[vdso]") != 0)
        return elf;
    elf = elf_finder_vdso(&symbols->finder);
    return elf && is_running_here(symbols, module->build_id, elf->build_id) ? elf : NULL;
}

static void read_list(struct perf_symbols *symbols, struct symbol_list *list, const char *path)
{
    if (!symbol_list_load(list, path) ||
        !symbol_list_parse_kallsyms(list, symbols->recording->kernel.anchor_name)) {
        diag_no_memory(symbols->recording->diag);
        symbol_list_release(list);
    }
}

static const struct symbol_list *live_list(struct perf_symbols *symbols)
{
    const struct perf_module *kernel = symbols->recording->kernel.module;
    if (!symbols->has_read_live_list && kernel) {
        char running_id[BUILD_ID_TEXT_SIZE];
        running_kernel_build_id(running_id);
        if (is_running_here(symbols, kernel->build_id, running_id))
            read_list(symbols, &symbols->live_list, "/proc/kallsyms");
    }
    symbols->has_read_live_list = true;
    return &symbols->live_list;
}

/* `perf record` saves the list by build id. The copy outlasts an upgrade, and is far quicker to read. */
static const struct symbol_list *kernel_list(struct perf_symbols *symbols, const char *build_id)
{
    const char *home = getenv("HOME");
    char path[PATH_MAX];
    if (home && *build_id != '\0' && build_id[strspn(build_id, "0123456789abcdef")] == '\0' &&
        snprintf(path, sizeof path, "%s/.debug/" PERF_KERNEL_NAME "/%s/kallsyms", home, build_id) < PATH_MAX)
        read_list(symbols, &symbols->saved_list, path);
    return symbols->saved_list.anchor_address != 0 ? &symbols->saved_list : live_list(symbols);
}

/* The kernel lies at another address in each boot. The anchor is a symbol whose address was recorded. */
static void place_kernel(struct perf_symbols *symbols, const struct perf_module *module,
                         struct module_symbols *loaded)
{
    const struct perf_kernel *kernel = &symbols->recording->kernel;
    uint64_t anchor_address = 0;
    if (loaded->elf) {
        anchor_address = elf_file_symbol_address(loaded->elf, kernel->anchor_name);
    } else if (kernel->list.table.count > 0) {
        loaded->table = &kernel->list.table;
    } else if (module->symbols.count == 0) {
        const struct symbol_list *list = kernel_list(symbols, module->build_id);
        /* A list from some earlier boot is of no use without an anchor. */
        if (kernel->anchor_address == 0)
            list = live_list(symbols);
        loaded->table = &list->table;
        anchor_address = list->anchor_address;
    }
    if (anchor_address != 0 && kernel->anchor_address != 0)
        loaded->shift = anchor_address - kernel->anchor_address;
}

static const struct module_symbols *load(struct perf_symbols *symbols, const struct perf_module *module)
{
    struct module_symbols *loaded = &symbols->modules[module->number];
    if (loaded->is_loaded)
        return loaded;
    loaded->is_loaded = true;
    loaded->elf = find_elf(symbols, module);
    loaded->table = loaded->elf ? elf_file_symbols(loaded->elf) : NULL;
    if (loaded->elf && !loaded->table)
        diag_no_memory(symbols->recording->diag);
    if (!loaded->table || loaded->table->count == 0)
        loaded->table = &module->symbols;
    if (module->kind == MODULE_KERNEL)
        place_kernel(symbols, module, loaded);
    return loaded;
}

/* `key` is the place's address as the table counts. */
static void name_place(struct perf_place *place, const struct symbol *symbol, uint64_t key)
{
    if (symbol) {
        place->function = symbol->name;
        place->function_start = place->file_address - (key - symbol->start);
    }
}

/* The kernel's list also has the modules' symbols, at the addresses of one boot. */
static void name_from_kernel_list(struct perf_symbols *symbols, const struct perf_map *map, uint64_t address,
                                  struct perf_place *place)
{
    const struct perf_kernel *kernel = &symbols->recording->kernel;
    if (!kernel->module)
        return;
    const struct symbol_table *table =
        kernel->list.table.count > 0 ? &kernel->list.table : &kernel->module->symbols;
    if (table->count == 0 && live_list(symbols)->anchor_address == kernel->anchor_address)
        table = &symbols->live_list.table;
    const struct symbol *symbol = symbol_table_find(table, address);
    name_place(place, symbol && symbol->start >= map->start ? symbol : NULL, address);
}

static struct perf_place locate_in_map(struct perf_symbols *symbols, const struct perf_map *map,
                                       uint64_t address)
{
    struct perf_place place = {.module = map->module, .file_address = address - map->start};
    if (map->module->kind == MODULE_KERNEL_FUNCTION) {
        place.function = map->module->path;
        return place;
    }
    const bool in_kernel = map->module->kind == MODULE_KERNEL_EXTENSION;
    const struct perf_module *module =
        in_kernel && map->module->described_by ? map->module->described_by : map->module;
    const struct module_symbols *loaded = load(symbols, module);
    place.elf = loaded->elf;
    if (module->exec_offset == UINT64_MAX && symbols->recording->is_simpleperf) {
        place.file_address += module->exec_address;
    } else if (in_kernel) {
        if (symbols->recording->is_simpleperf && module->is_embedded)
            place.file_address += module->exec_address - module->exec_offset;
    } else {
        place.file_address += map->file_offset;
        if (module->exec_address != UINT64_MAX)
            place.file_address += module->exec_address - module->exec_offset;
        else if (place.elf)
            place.file_address = elf_file_address(place.elf, place.file_address);
    }
    name_place(&place, symbol_table_find(loaded->table, place.file_address), place.file_address);
    if (in_kernel && !place.function)
        name_from_kernel_list(symbols, map, address, &place);
    return place;
}

static const struct symbol_table *find_perf_map(struct perf_symbols *symbols, uint32_t pid, const char *path)
{
    const struct perf_recording *recording = symbols->recording;
    for (size_t i = 0; recording->is_simpleperf && i < recording->embedded.count; i++) {
        if (strcmp(basename(recording->embedded.items[i]->path), basename(path)) == 0)
            return &recording->embedded.items[i]->symbols;
    }
    return elf_finder_perf_map(&symbols->finder, pid, symbols->is_same_host, recording->modified.tv_sec);
}

static void name_generated_code(struct perf_symbols *symbols, uint32_t pid, uint64_t address,
                                struct perf_place *place)
{
    struct generated_code *code = table_put(&symbols->generated, &pid, sizeof pid);
    if (!code) {
        diag_no_memory(symbols->recording->diag);
        return;
    }
    if (!code->module.path) {
        snprintf(code->path, sizeof code->path, PERF_MAP_PATH, pid);
        code->module.path = code->path;
        code->module.number = table_count(&symbols->recording->modules) + table_count(&symbols->generated);
        code->table = find_perf_map(symbols, pid, code->path);
    }
    const struct symbol *symbol = code->table ? symbol_table_find(code->table, address) : NULL;
    if (symbol)
        *place = (struct perf_place){&code->module, address, NULL, symbol->name, symbol->start};
}

struct perf_place perf_symbols_locate(struct perf_symbols *symbols, const struct perf_view *view,
                                      enum perf_side side, uint64_t address)
{
    const struct perf_map *map = side & SIDE_USER ? address_space_find(view->user, address) : NULL;
    if (!map && side & SIDE_KERNEL)
        map = address_space_find(view->kernel, address);
    const struct perf_kernel *kernel = &symbols->recording->kernel;
    if (map || !(side & SIDE_KERNEL) || !kernel->module || address < kernel->start ||
        address >= kernel->end) {
        struct perf_place place =
            map && map->module ? locate_in_map(symbols, map, address) : (struct perf_place){0};
        /* Generated code may lie in anonymous memory, or in a file that is no binary, such as a memfd. */
        if (!place.function && !place.elf && side & SIDE_USER && view->user.space)
            name_generated_code(symbols, view->pid, address, &place);
        return place;
    }
    const struct module_symbols *loaded = load(symbols, kernel->module);
    struct perf_place place = {.module = kernel->module, .file_address = address};
    name_place(&place, symbol_table_find(loaded->table, address + loaded->shift), address + loaded->shift);
    return place;
}
