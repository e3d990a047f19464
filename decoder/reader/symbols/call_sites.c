#include "decoder/reader/symbols/call_sites.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/symbols/binaries.h"
#include "decoder/reader/symbols/packed_frames.h"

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
    struct binaries binaries;
    struct table callers;   /* caller_key -> caller */
    struct table by_module; /* caller_key -> const struct call_site * */
    struct table packed;    /* caller_key -> const struct trace_entry * */
    struct table indexed;   /* The processes that `packed` covers. */
    struct table sites;     /* Each distinct call_site. */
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
        .callers = {.value_size = sizeof(struct caller)},
        .by_module = {.value_size = sizeof(struct call_site *)},
        .packed = {.value_size = sizeof(struct trace_entry *)},
        .sites = {.value_size = sizeof(struct call_site)},
    };
    if (binaries_start(&sites->binaries, symbol_dirs, symbol_dir_count, diag))
        return sites;
    call_sites_free(sites);
    return NULL;
}

void call_sites_free(struct call_sites *sites)
{
    if (!sites)
        return;
    struct table *const tables[] = {&sites->callers, &sites->by_module, &sites->packed, &sites->indexed,
                                    &sites->sites};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_release(tables[i]);
    binaries_release(&sites->binaries);
    free(sites);
}

struct binaries *call_sites_binaries(struct call_sites *sites)
{
    return &sites->binaries;
}

struct diag *call_sites_diag(const struct call_sites *sites)
{
    return sites->diag;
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
        const struct ut_call_site *rival = *slot ? (const void *)(*slot)->body : NULL;
        if (!rival || (site->line != 0 && site->inlined_count >= rival->inlined_count) ||
            *packed_function(*slot) == '\0')
            *slot = entry;
    }
    return table_add(&sites->indexed, &process, sizeof process) != TABLE_NONE;
}

/* Returns the number of frames. */
static size_t unpack(const struct trace_entry *entry, struct source_frame frames[INLINE_DEPTH_MAX])
{
    const struct ut_call_site *site = (const void *)entry->body;
    const char *function = packed_function(entry), *end = (const char *)entry->body + entry->size;
    frames[0] = (struct source_frame){function, function + strlen(function) + 1, site->line};
    const char *next = memchr(frames[0].file, '\0', (size_t)(end - frames[0].file));
    size_t count = 1;
    for (next = next ? next + 1 : end; count <= site->inlined_count && count < INLINE_DEPTH_MAX &&
                                       (next = packed_frame_read(next, end, &frames[count]));)
        count++;
    return count;
}

static const struct call_site *describe(struct call_sites *sites, const struct caller_key *key,
                                        const struct ut_module *module, const char *path)
{
    const struct trace_entry *const *packed = table_get(&sites->packed, key, sizeof *key);
    struct call_site site = {
        .offset = module ? key->caller - module->start + module->file_offset : key->caller,
        .module = binaries_keep_text(&sites->binaries, module ? path : ""),
        .is_resolved = packed != NULL,
    };
    struct source_frame unpacked[INLINE_DEPTH_MAX] = {{"", "", 0}};
    const struct source_frame *frames = unpacked;
    size_t count = packed ? unpack(*packed, unpacked) : 1;
    const struct trace_kind *kind = trace_kind(key->process, key->caller);
    if (kind) {
        unpacked[0] = (struct source_frame){kind->function, kind->file, kind->line};
        site.offset = 0;
    } else if (!module && !packed) {
        unpacked[0].function = binaries_generated_name(&sites->binaries, key->process, key->caller - 1);
        site.is_resolved = *unpacked[0].function != '\0';
    }
    struct elf_file *file = module && frames->line == 0
                                ? binaries_find(&sites->binaries, key->process, module, path, !packed)
                                : NULL;
    if (file) {
        /* The return address may already belong to the next line, or the next function. */
        const struct code_place *place =
            binaries_describe(&sites->binaries, file, elf_file_address(file, site.offset - 1));
        if (!place)
            return NULL;
        site.is_resolved = true;
        if (place->frames[place->wrappers].line != 0 || !*frames->function) {
            frames = place->frames + place->wrappers;
            count = place->count - place->wrappers;
        }
    }
    if (!site.module || !(frames = binaries_keep_frames(&sites->binaries, frames, count)))
        return NULL;
    site.function = frames->function;
    site.file = frames->file;
    site.line = frames->line;
    site.inlined_into = frames + 1;
    site.inlined_count = (uint32_t)count - 1;
    const uint64_t identity[] = {site.offset, (uintptr_t)site.module, (uintptr_t)frames, site.is_resolved};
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

static const char *name_function(void *sites, const struct record *record, uint64_t address)
{
    if (!trace_module(record->lane->process, address, record->counter, NULL))
        return NULL;
    struct record call = *record;
    call.caller = address + 1; /* A call site is looked up by the byte before it. */
    const struct call_site *site = call_sites_find(sites, &call);
    const char *name = !site                     ? ""
                       : site->inlined_count > 0 ? site->inlined_into[site->inlined_count - 1].function
                                                 : site->function;
    return *name ? name : NULL;
}

void call_sites_name_symbols(struct call_sites *sites, const struct trace *trace)
{
    for (size_t i = 0; i < trace->processes.count; i++)
        trace->processes.items[i]->namer = (struct symbol_namer){name_function, sites};
}

uint32_t call_sites_caller_count(const struct call_sites *sites)
{
    return table_count(&sites->by_module);
}

uint32_t call_sites_encode(const struct call_sites *sites, uint32_t index, char body[UT_ENTRY_MAX])
{
    const struct caller_key *key = table_key(&sites->by_module, index, NULL);
    const struct call_site *site = *(const struct call_site **)table_value(&sites->by_module, index);
    const struct trace_entry *const *packed = table_get(&sites->packed, key, sizeof *key);
    /* A site of which the binary says nothing is stored too, so that readers do not ask for that binary. */
    if (!site || !site->is_resolved)
        return 0;
    struct ut_call_site fixed = {key->caller, key->seen_counter, site->line, 0};
    char *end = stpcpy(stpcpy(body + sizeof fixed, site->function) + 1, site->file) + 1;
    while (fixed.inlined_count < site->inlined_count &&
           packed_frame_size(&site->inlined_into[fixed.inlined_count]) <= (size_t)(body + UT_ENTRY_MAX - end))
        end = packed_frame_write(end, &site->inlined_into[fixed.inlined_count++]);
    memcpy(body, &fixed, sizeof fixed);
    const uint32_t size = (uint32_t)(end - body);
    return packed && (*packed)->size == size && memcmp((*packed)->body, body, size) == 0 ? 0 : size;
}
