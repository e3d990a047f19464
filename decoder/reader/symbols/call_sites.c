#include "decoder/reader/symbols/call_sites.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/symbols/elf_finder.h"

enum {
    RECENT_BITS = 12
};

struct caller_key {
    const struct trace_process *process;
    uint64_t caller;
    uint64_t seen_counter; /* Of the module; 0 where the key is for the address alone. */
};

struct caller {
    struct caller_key key;
    const struct call_site *site;
    bool is_ambiguous; /* Several modules held the address in turn, so the record's time decides. */
};

struct call_sites {
    /* By a hash of the key, for lookups that take no lock. A caller that is here never changes. */
    _Atomic(const struct caller *) recent[1 << RECENT_BITS];
    pthread_mutex_t lock; /* Guards all that follows. */
    struct diag *diag;
    struct elf_finder *finder;
    struct table callers;   /* caller_key -> caller */
    struct table by_module; /* caller_key -> const struct call_site * */
    struct table packed;    /* caller_key -> const struct trace_entry * */
    struct table indexed;   /* The processes that `packed` covers. */
    struct table resolved;  /* ELF file and offset -> call_site: ranks that run one binary share the work. */
    struct table sites;     /* Each distinct call_site. */
    struct table strings;
    struct table missing; /* The modules warned about. */
};

struct call_sites *call_sites_create(char *const *symbol_dirs, size_t symbol_dir_count, struct diag *diag)
{
    struct call_sites *sites = malloc(sizeof *sites);
    if (!sites) {
        diag_no_memory(diag);
        return NULL;
    }
    *sites = (struct call_sites){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .diag = diag,
        .finder = elf_finder_create(diag),
        .callers = {.value_size = sizeof(struct caller)},
        .by_module = {.value_size = sizeof(struct call_site *)},
        .packed = {.value_size = sizeof(struct trace_entry *)},
        .resolved = {.value_size = sizeof(struct call_site)},
        .sites = {.value_size = sizeof(struct call_site)},
    };
    bool ready = sites->finder != NULL;
    for (size_t i = 0; ready && i < symbol_dir_count; i++)
        ready = elf_finder_add_folders(sites->finder, symbol_dirs[i]);
    if (ready)
        return sites;
    call_sites_free(sites);
    return NULL;
}

void call_sites_free(struct call_sites *sites)
{
    if (!sites)
        return;
    struct table *const tables[] = {&sites->callers,  &sites->by_module, &sites->packed,  &sites->indexed,
                                    &sites->resolved, &sites->sites,     &sites->strings, &sites->missing};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_release(tables[i]);
    if (sites->finder)
        elf_finder_free(sites->finder);
    free(sites);
}

/* Equal strings become one pointer. Null for want of memory. */
static const char *keep(struct call_sites *sites, const char *text)
{
    const uint32_t number = table_add(&sites->strings, text, strnlen(text, UT_CALL_SITE_TEXT_MAX));
    return number == TABLE_NONE ? NULL : table_key(&sites->strings, number, NULL);
}

static const char *packed_function(const struct trace_entry *entry)
{
    return (const char *)entry->body + sizeof(struct ut_call_site);
}

static bool is_call_site(const struct trace_entry *entry)
{
    return entry->kind == UT_ENTRY_CALL_SITE && entry->size > sizeof(struct ut_call_site) &&
           strlen(packed_function(entry)) < entry->size - sizeof(struct ut_call_site);
}

static bool index_packed(struct call_sites *sites, const struct trace_process *process)
{
    if (table_find(&sites->indexed, &process, sizeof process) != TABLE_NONE)
        return true;
    for (size_t i = 0; i < process->entries.count; i++) {
        const struct trace_entry *entry = &process->entries.items[i];
        if (!is_call_site(entry))
            continue;
        const struct ut_call_site *site = (const void *)entry->body;
        const struct caller_key key = {process, site->caller, site->seen_counter};
        const struct trace_entry **slot = table_put(&sites->packed, &key, sizeof key);
        if (!slot)
            return false;
        /* A pack that was packed again, with debug files at hand, holds both. */
        if (!*slot || site->line != 0 || *packed_function(*slot) == '\0')
            *slot = entry;
    }
    return table_add(&sites->indexed, &process, sizeof process) != TABLE_NONE;
}

static bool read_binary(struct call_sites *sites, struct elf_file *file, struct call_site *site)
{
    /* The return address may already belong to the next line, or the next function. */
    const uint64_t address = elf_file_address(file, site->offset) - 1;
    const struct symbol_table *symbols = elf_file_symbols(file);
    if (!symbols)
        return false;
    const struct symbol *symbol = symbol_table_find(symbols, address);
    struct source_place place = {0};
    elf_file_source_place(file, address, &place);
    char *function = demangle(place.function ? place.function : symbol ? symbol->name : "");
    site->function = function ? keep(sites, function) : NULL;
    site->file = keep(sites, place.file ? place.file : "");
    site->line = place.line;
    free(function);
    return site->function && site->file;
}

/* Fills in what the binary says, if it is here. False for want of memory. */
static bool resolve(struct call_sites *sites, const struct ut_module *module, struct call_site *site)
{
    char build_id[BUILD_ID_TEXT_SIZE];
    build_id_format(build_id, module->build_id,
                    module->build_id_size < UT_BUILD_ID_MAX ? module->build_id_size : UT_BUILD_ID_MAX);
    struct elf_file *file = elf_finder_find(sites->finder, site->module, build_id, ELF_SEARCH_ALL);
    if (!file) {
        if (site->is_resolved ||
            table_find(&sites->missing, &site->module, sizeof site->module) != TABLE_NONE)
            return true;
        diag_warning(sites->diag, "no binary for %s (build id %s); name its folder with --symbol-dir",
                     site->module, *build_id ? build_id : "none");
        return table_add(&sites->missing, &site->module, sizeof site->module) != TABLE_NONE;
    }
    const uint64_t key[] = {(uintptr_t)file, site->offset};
    struct call_site *known = table_put(&sites->resolved, key, sizeof key);
    if (!known)
        return false;
    if (!known->function || !known->file) {
        known->offset = site->offset;
        if (!read_binary(sites, file, known))
            return false;
    }
    site->is_resolved = true;
    if (known->line != 0 || !*site->function) {
        site->function = known->function;
        site->file = known->file;
        site->line = known->line;
    }
    return true;
}

static const struct call_site *describe(struct call_sites *sites, const struct caller_key *key,
                                        const struct ut_module *module, const char *path)
{
    const struct trace_entry *const *packed = table_get(&sites->packed, key, sizeof *key);
    const char *function = packed ? packed_function(*packed) : "";
    struct call_site site = {
        .line = packed ? ((const struct ut_call_site *)(const void *)(*packed)->body)->line : 0,
        .offset = module ? key->caller - module->start + module->file_offset : key->caller,
        .module = keep(sites, module ? path : ""),
        .function = keep(sites, function),
        .file = keep(sites, packed ? function + strlen(function) + 1 : ""),
        .is_resolved = packed != NULL,
    };
    if (!site.module || !site.function || !site.file)
        return NULL;
    if (module && site.line == 0 && !resolve(sites, module, &site))
        return NULL;
    const uint64_t identity[] = {
        site.line,       site.offset, (uintptr_t)site.module, (uintptr_t)site.function, (uintptr_t)site.file,
        site.is_resolved};
    const uint32_t number = table_add(&sites->sites, identity, sizeof identity);
    if (number == TABLE_NONE)
        return NULL;
    site.number = number;
    struct call_site *kept = table_value(&sites->sites, number);
    if (!kept->module) /* Else other threads may be reading it. */
        *kept = site;
    return kept;
}

static bool is_ambiguous(const struct trace_process *process, uint64_t address)
{
    unsigned holders = 0;
    for (size_t i = 0; i < process->entries.count; i++) {
        const struct trace_entry *entry = &process->entries.items[i];
        const struct ut_module *module = (const void *)entry->body;
        if (entry->kind == UT_ENTRY_MODULE && entry->size >= sizeof *module)
            holders += module->start <= address && address < module->end;
    }
    return holders > 1;
}

static const struct call_site *find_by_module(struct call_sites *sites, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    const char *path = "";
    const struct ut_module *module = trace_module(process, record->caller, record->counter, &path);
    const struct caller_key key = {process, record->caller, module ? module->seen_counter : 0};
    const struct call_site **site = table_put(&sites->by_module, &key, sizeof key);
    if (site && !*site && index_packed(sites, process))
        *site = describe(sites, &key, module, path);
    return site ? *site : NULL;
}

static const struct call_site *find_locked(struct call_sites *sites, const struct record *record,
                                           _Atomic(const struct caller *) *recent)
{
    const struct caller_key key = {record->lane->process, record->caller, 0};
    struct caller *caller = table_put(&sites->callers, &key, sizeof key);
    if (!caller)
        return NULL;
    if (!caller->site)
        *caller = (struct caller){key, find_by_module(sites, record), is_ambiguous(key.process, key.caller)};
    if (caller->is_ambiguous)
        return find_by_module(sites, record);
    /* Pairs with the acquire in call_sites_find, and publishes the caller, its site and their strings. */
    if (caller->site)
        atomic_store_explicit(recent, caller, memory_order_release);
    return caller->site;
}

const struct call_site *call_sites_find(struct call_sites *sites, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    _Atomic(const struct caller *) *recent =
        &sites->recent[(record->caller + process->number) * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];
    /* Pairs with the release in find_locked. */
    const struct caller *caller = atomic_load_explicit(recent, memory_order_acquire);
    if (caller && caller->key.caller == record->caller && caller->key.process == process)
        return caller->site;
    pthread_mutex_lock(&sites->lock);
    const struct call_site *site = find_locked(sites, record, recent);
    if (!site)
        diag_no_memory(sites->diag);
    pthread_mutex_unlock(&sites->lock);
    return site;
}

uint32_t call_sites_caller_count(const struct call_sites *sites)
{
    return table_count(&sites->by_module);
}

uint32_t call_sites_encode(const struct call_sites *sites, uint32_t index, char body[UT_CALL_SITE_MAX])
{
    const struct caller_key *key = table_key(&sites->by_module, index, NULL);
    const struct call_site *site = *(const struct call_site **)table_value(&sites->by_module, index);
    const struct trace_entry *const *packed = table_get(&sites->packed, key, sizeof *key);
    /* A site of which the binary says nothing is stored too, so that readers do not ask for that binary. */
    if (!site || !site->is_resolved)
        return 0;
    const struct ut_call_site fixed = {key->caller, key->seen_counter, site->line, 0};
    char *end = stpcpy(stpcpy(mempcpy(body, &fixed, sizeof fixed), site->function) + 1, site->file) + 1;
    const uint32_t size = (uint32_t)(end - body);
    return packed && (*packed)->size == size && memcmp((*packed)->body, body, size) == 0 ? 0 : size;
}
