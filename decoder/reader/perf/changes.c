#include "decoder/reader/perf/changes.h"

#include "decoder/reader/perf/events.h"

enum {
    FILE_IDENTITY_SIZE = 24,
    KSYMBOL_UNREGISTER = 1,
};

struct perf_mapping perf_mapping_parse(const struct perf_record *record)
{
    struct cursor body = record->body;
    struct perf_mapping mapping = {.pid = cursor_u32(&body)};
    mapping.tid = cursor_u32(&body);
    mapping.start = cursor_u64(&body);
    mapping.length = cursor_u64(&body);
    mapping.file_offset = cursor_u64(&body);
    if (record->type == RECORD_MMAP2) {
        struct cursor identity = cursor_take(&body, FILE_IDENTITY_SIZE, 1);
        if (record->misc & MISC_MMAP_HAS_BUILD_ID) {
            uint8_t size_and_padding[4];
            cursor_copy(&identity, size_and_padding, sizeof size_and_padding);
            mapping.build_id = cursor_take(&identity, size_and_padding[0], 1);
        } else {
            cursor_u64(&identity); /* The device. */
            mapping.inode = cursor_u64(&identity);
        }
        mapping.protection = cursor_u32(&body);
        cursor_u32(&body); /* Flags. */
    }
    mapping.path = body;
    return mapping;
}

static uint64_t end_of(uint64_t start, uint64_t length)
{
    return length > UINT64_MAX - start ? UINT64_MAX : start + length;
}

static struct perf_module *map_module(struct perf_recording *recording, const char *path,
                                      const char *build_id, enum perf_module_kind kind)
{
    struct perf_module *module = perf_module_named(recording, path, build_id);
    if (!module || module->is_mapped)
        return module;
    module->is_mapped = true;
    module->kind = kind;
    recording->failed |= !ARRAY_PUSH(&recording->mapped, module);
    return module;
}

/* Kept apart from the other maps, since it may claim all addresses, those of the modules included. */
static void map_kernel(struct perf_recording *recording, const struct perf_mapping *mapping, const char *path,
                       const char *build_id)
{
    /* perf writes zeros when the kernel hides its addresses. */
    const bool is_hidden = mapping->start == 0 && mapping->length == 0;
    const uint64_t end = is_hidden ? UINT64_MAX : end_of(mapping->start, mapping->length);
    if (end == mapping->start)
        return;
    struct perf_kernel *kernel = &recording->kernel;
    kernel->start = mapping->start;
    kernel->end = end;
    kernel->anchor_name = path + strlen(PERF_KERNEL_NAME);
    kernel->anchor_address = mapping->file_offset;
    kernel->module = map_module(recording, PERF_KERNEL_NAME, build_id, MODULE_KERNEL);
}

static bool names_a_file(struct perf_recording *recording, const char *path)
{
    /* Android names memory that holds code, and simpleperf has its symbols. */
    const char *key[] = {path, perf_keep_string(recording, "")};
    const struct perf_module *module = table_get(&recording->modules, key, sizeof key);
    if (recording->is_simpleperf && module && module->symbols.count > 0)
        return true;
    if (*path == '[')
        return strcmp(path, "[vdso]") == 0;
    return *path != '\0' && strcmp(path, "//anon") != 0 &&
           !(strchr(path, ':') && (recording->is_hiperf || *path != '/'));
}

static void parse_map(struct perf_recording *recording, const struct perf_record *record,
                      const struct perf_mapping *mapping, struct perf_change *change)
{
    const unsigned mode = record->misc & MISC_MODE_MASK;
    if (mapping->path.overrun || mode > MISC_USER) /* Guests' maps have their own modes. */
        return;
    const char *path = perf_keep_text(recording, mapping->path);
    const char *build_id = perf_keep_build_id(recording, mapping->build_id.next, mapping->build_id.left);
    const bool in_kernel = mode == MISC_KERNEL;
    if (in_kernel && strncmp(path, PERF_KERNEL_NAME, strlen(PERF_KERNEL_NAME)) == 0) {
        map_kernel(recording, mapping, path, build_id);
        return;
    }
    const bool is_file = in_kernel ? *path != '\0' : names_a_file(recording, path);
    if (!is_file && recording->is_hiperf)
        return;
    change->kind = in_kernel ? CHANGE_KERNEL_MAP : CHANGE_USER_MAP;
    change->pid = mapping->pid;
    struct perf_module *module =
        is_file ? map_module(recording, path, build_id, in_kernel ? MODULE_KERNEL_EXTENSION : MODULE_USER)
                : NULL;
    change->map = (struct perf_map){.start = mapping->start,
                                    .end = end_of(mapping->start, mapping->length),
                                    .file_offset = mapping->file_offset,
                                    .module = module};
    if (module && module->inode == 0)
        module->inode = mapping->inode;
    /* The symbols of such code have the process's own addresses. Each batch is a part, "CACHE:FROM-TO". */
    if (module && recording->is_simpleperf && mapping->protection & PROTECTION_SIMPLEPERF_JIT) {
        module->exec_address = module->exec_offset = 0;
        change->map.file_offset = mapping->start;
        const struct cursor cache = {.next = (const uint8_t *)path, .left = strcspn(path, ":")};
        module->path = perf_keep_text(recording, cache);
    }
}

static void parse_kernel_symbol(struct perf_recording *recording, struct cursor *body,
                                struct perf_change *change)
{
    const uint64_t start = cursor_u64(body), length = cursor_u32(body);
    cursor_u16(body); /* Its type. */
    if (cursor_u16(body) & KSYMBOL_UNREGISTER || body->overrun)
        return;
    const struct perf_module *module =
        map_module(recording, perf_keep_text(recording, *body), "", MODULE_KERNEL_FUNCTION);
    change->kind = CHANGE_KERNEL_MAP;
    change->map = (struct perf_map){.start = start, .end = end_of(start, length), .module = module};
}

struct perf_change perf_change_parse(struct perf_recording *recording, const struct perf_record *record,
                                     struct cursor *body)
{
    struct perf_change change = {.time = perf_record_time(recording, record), .number = record->number};
    if (record->type == RECORD_COMM) {
        change.kind = CHANGE_NAME;
        change.pid = cursor_u32(body);
        change.tid = cursor_u32(body);
        change.name = perf_keep_text(recording, *body);
    } else if (record->type == RECORD_FORK) {
        change.kind = CHANGE_FORK;
        change.pid = cursor_u32(body);
        change.fork.parent_pid = cursor_u32(body);
        change.tid = cursor_u32(body);
        change.fork.parent_tid = cursor_u32(body);
        change.fork.inherits_maps = !(record->misc & MISC_FORK_SYNTHESISED);
    } else if (record->type == RECORD_KSYMBOL) {
        parse_kernel_symbol(recording, body, &change);
    } else {
        const struct perf_mapping mapping = perf_mapping_parse(record);
        parse_map(recording, record, &mapping, &change);
        *body = mapping.path;
    }
    return change;
}
