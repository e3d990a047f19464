#include "decoder/reader/perf/features.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/reader/perf/events.h"
#include "decoder/reader/perf/simpleperf.h"

enum {
    COMPRESSION_ZSTD = 1,
    BUILD_ID_FIELD_SIZE = 24,
    BUILD_ID_SIZE = 20,
};

const char *perf_feature_name(unsigned feature)
{
    static const char *const linux_names[] = {
        "reserved",        "tracing_data", "build_id",     "hostname",     "osrelease",
        "version",         "arch",         "nrcpus",       "cpudesc",      "cpuid",
        "total_mem",       "cmdline",      "event_desc",   "cpu_topology", "numa_topology",
        "branch_stack",    "pmu_mappings", "group_desc",   "auxtrace",     "stat",
        "cache",           "sample_time",  "mem_topology", "clockid",      "dir_format",
        "bpf_prog_info",   "bpf_btf",      "compressed",   "cpu_pmu_caps", "clock_data",
        "hybrid_topology", "pmu_caps"};
    static const char *const hiperf_names[] = {"hiperf_files_symbol", "hiperf_workloader_cmd",
                                               "hiperf_record_time",  "hiperf_cpu_off",
                                               "hiperf_hm_devhost",   "hiperf_stack_table"};
    if (feature < COUNT_OF(linux_names))
        return linux_names[feature];
    if (feature == FEATURE_SIMPLEPERF_VALUES)
        return "simpleperf";
    if (feature == FEATURE_SIMPLEPERF_FILES || feature == FEATURE_SIMPLEPERF_PROTOBUF_FILES)
        return "simpleperf_files";
    return feature - FEATURE_HIPERF_SYMBOLS < COUNT_OF(hiperf_names)
               ? hiperf_names[feature - FEATURE_HIPERF_SYMBOLS]
               : "unknown";
}

static bool is_text(unsigned feature)
{
    return (feature >= FEATURE_HOSTNAME && feature <= FEATURE_ARCH) || feature == FEATURE_CPUDESC ||
           feature == FEATURE_CPUID || feature == FEATURE_HIPERF_WORKLOAD || feature == FEATURE_HIPERF_TIME;
}

bool perf_feature_is_used(unsigned feature)
{
    return is_text(feature) || feature == FEATURE_BUILD_ID || feature == FEATURE_CMDLINE ||
           feature == FEATURE_EVENT_DESC || feature == FEATURE_COMPRESSED ||
           feature == FEATURE_HIPERF_SYMBOLS || feature == FEATURE_HIPERF_DEVHOST ||
           feature == FEATURE_HIPERF_STACK_TABLE || feature == FEATURE_SIMPLEPERF_FILES ||
           feature == FEATURE_SIMPLEPERF_VALUES || feature == FEATURE_SIMPLEPERF_PROTOBUF_FILES;
}

static bool is_one_string(struct cursor content)
{
    cursor_counted(&content);
    return !content.overrun && content.left == 0;
}

static bool add_text(struct perf_recording *recording, unsigned feature, struct cursor *content)
{
    const struct cursor text = cursor_counted(content);
    return text.overrun || (recording->feature_texts[feature] = perf_keep_text(recording, text));
}

static bool add_command_line(struct perf_recording *recording, struct cursor *content)
{
    char *line = malloc(content->left + 1), *end = line;
    if (!line)
        return diag_no_memory(recording->diag);
    for (uint32_t left = cursor_u32(content); left > 0 && !content->overrun; left--) {
        const struct cursor word = cursor_counted(content);
        if (end > line)
            *end++ = ' ';
        end = mempcpy(end, word.next, cursor_text_length(&word));
    }
    *end = '\0';
    recording->feature_texts[FEATURE_CMDLINE] = perf_keep_string(recording, line);
    free(line);
    return recording->feature_texts[FEATURE_CMDLINE] != NULL;
}

bool perf_add_build_id(struct perf_recording *recording, uint16_t misc, struct cursor body)
{
    uint8_t id[BUILD_ID_FIELD_SIZE];
    cursor_u32(&body); /* A guest's pid. */
    cursor_copy(&body, id, sizeof id);
    const unsigned mode = misc & MISC_MODE_MASK;
    if (body.overrun || mode > MISC_USER)
        return true;
    const char *path = perf_keep_text(recording, body);
    if (!path)
        return false;
    /* Where perf found the kernel's image, the entry has that path. */
    if (mode == MISC_KERNEL && *path != '[' && strstr(basename(path), "vmlinux")) {
        recording->kernel.image_path = path;
        path = PERF_KERNEL_NAME;
    }
    const bool has_size = misc & MISC_BUILD_ID_HAS_SIZE && id[BUILD_ID_SIZE] < BUILD_ID_SIZE;
    const char *text = perf_keep_build_id(recording, id, has_size ? id[BUILD_ID_SIZE] : BUILD_ID_SIZE);
    struct perf_module *module = perf_module_named(recording, path, "");
    if (!text || !module)
        return false;
    module->build_id = text;
    return true;
}

static bool add_build_ids(struct perf_recording *recording, struct cursor *content)
{
    while (content->left > 0) {
        cursor_u32(content); /* The record type. */
        const uint16_t misc = cursor_u16(content);
        const uint64_t size = cursor_u16(content);
        if (!perf_add_build_id(recording, misc, cursor_take(content, size - PERF_RECORD_HEADER_SIZE, 1)))
            return false;
    }
    return true;
}

static bool link_kernel_module(struct perf_recording *recording, const struct perf_module *module)
{
    const char *name = basename(module->path), *ending = strrchr(name, '.');
    if (!ending || strcmp(ending, ".ko") != 0)
        return true;
    const char *stem = perf_keep_text(
        recording, (struct cursor){.next = (const uint8_t *)name, .left = (size_t)(ending - name)});
    struct perf_module *mapped = stem ? perf_module_named(recording, stem, "") : NULL;
    if (mapped)
        mapped->described_by = module;
    return mapped != NULL;
}

static bool add_symbol_file(struct perf_recording *recording, struct cursor *content)
{
    const char *path = perf_keep_text(recording, cursor_counted(content));
    cursor_u32(content); /* Its kind, whose numbers changed between versions. */
    const uint64_t exec_address = cursor_u64(content), exec_offset = cursor_u64(content);
    const char *build_id = perf_keep_text(recording, cursor_counted(content));
    if (content->overrun)
        return true;
    struct perf_module *module = path && build_id ? perf_embed_module(recording, path) : NULL;
    if (!module || !link_kernel_module(recording, module))
        return false;
    module->build_id = build_id;
    module->exec_address = exec_address;
    module->exec_offset = exec_offset;
    for (uint32_t left = cursor_u32(content); left > 0; left--) {
        struct symbol symbol = {.start = cursor_u64(content)};
        symbol.size = cursor_u32(content);
        if (!(symbol.name = perf_keep_text(recording, cursor_counted(content))))
            return false;
        if (content->overrun)
            break;
        if (!ARRAY_PUSH(&module->symbols, symbol))
            return diag_no_memory(recording->diag);
    }
    return true;
}

static bool add_symbol_files(struct perf_recording *recording, struct cursor *content)
{
    for (uint32_t left = cursor_u32(content); left > 0 && !content->overrun; left--) {
        if (!add_symbol_file(recording, content))
            return false;
    }
    return true;
}

static bool add_stack_tables(struct perf_recording *recording, struct cursor *content)
{
    uint64_t bits_used = 0;
    for (uint32_t tables = cursor_u32(content); tables > 0 && !content->overrun; tables--) {
        const uint32_t pid = cursor_u32(content);
        cursor_u32(content); /* The capacity that the writer had. */
        for (uint32_t nodes = cursor_u32(content); nodes > 0; nodes--) {
            const uint32_t key[] = {pid, cursor_u32(content)};
            const uint64_t node = cursor_u64(content);
            if (content->overrun)
                break;
            uint64_t *place = table_put(&recording->stack_nodes, key, sizeof key);
            if (!place)
                return diag_no_memory(recording->diag);
            *place = node;
            bits_used |= node;
        }
    }
    /* Every call stack has a context marker, whose node has the kernel's flag: bit 63, but at first bit 60.
     */
    recording->has_early_stack_table = bits_used >> 60 == 1;
    return true;
}

static bool check_compression(struct perf_recording *recording, struct cursor *content)
{
    cursor_u32(content); /* The version. */
    const uint32_t method = cursor_u32(content);
    return method <= COMPRESSION_ZSTD ||
           diag_error(recording->diag, "%s: compression method %" PRIu32 " is not supported; only zstd is",
                      recording->path, method);
}

static bool add_content(struct perf_recording *recording, unsigned feature, struct cursor *content)
{
    switch (feature) {
    case FEATURE_BUILD_ID:
        return add_build_ids(recording, content);
    case FEATURE_CMDLINE:
        return is_one_string(*content) ? add_text(recording, feature, content)
                                       : add_command_line(recording, content);
    case FEATURE_EVENT_DESC:
        return perf_name_events(recording, content);
    case FEATURE_COMPRESSED:
        return check_compression(recording, content);
    case FEATURE_SIMPLEPERF_FILES:
    case FEATURE_SIMPLEPERF_VALUES:
    case FEATURE_SIMPLEPERF_PROTOBUF_FILES:
        return simpleperf_add_feature(recording, feature, content);
    case FEATURE_HIPERF_SYMBOLS:
        return add_symbol_files(recording, content);
    case FEATURE_HIPERF_DEVHOST: /* Until November 2023 this number was the stack table's. */
        return is_one_string(*content) ? add_text(recording, feature, content)
                                       : add_stack_tables(recording, content);
    case FEATURE_HIPERF_STACK_TABLE:
        return add_stack_tables(recording, content);
    default:
        return !is_text(feature) || add_text(recording, feature, content);
    }
}

bool perf_add_feature(struct perf_recording *recording, unsigned feature, struct cursor content,
                      uint64_t offset)
{
    recording->has_feature[feature] = true;
    recording->feature_sizes[feature] = content.left;
    /* Some versions of perf set the bit of a feature that they then fail to write. */
    if (content.left == 0)
        return true;
    if (!add_content(recording, feature, &content))
        return false;
    if (content.overrun)
        diag_damage(recording->diag, "%s: offset %" PRIu64 ": feature %u (%s) claims more than it holds",
                    recording->path, offset, feature, perf_feature_name(feature));
    return true;
}
