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

static bool is_one_string(struct cursor content)
{
    cursor_counted(&content);
    return !content.overrun && content.left == 0;
}

static void add_command_line(struct perf_recording *recording, struct cursor *content)
{
    char *line = malloc(content->left + 1), *end = line;
    recording->failed |= !line;
    if (!line)
        return;
    for (uint32_t left = cursor_u32(content); left > 0 && !content->overrun; left--) {
        const struct cursor word = cursor_counted(content);
        if (end > line)
            *end++ = ' ';
        end = mempcpy(end, word.next, cursor_text_length(&word));
    }
    *end = '\0';
    recording->feature_texts[FEATURE_CMDLINE] = perf_keep_string(recording, line);
    free(line);
}

void perf_add_build_id(struct perf_recording *recording, uint16_t misc, struct cursor body)
{
    uint8_t id[BUILD_ID_FIELD_SIZE];
    cursor_u32(&body); /* A guest's pid. */
    cursor_copy(&body, id, sizeof id);
    const unsigned mode = misc & MISC_MODE_MASK;
    if (body.overrun || mode > MISC_USER)
        return;
    const char *path = perf_keep_text(recording, body);
    /* Where perf found the kernel's image, the entry has that path. */
    if (mode == MISC_KERNEL && *path != '[' && strstr(basename(path), "vmlinux")) {
        recording->kernel.image_path = path;
        path = PERF_KERNEL_NAME;
    }
    const bool has_size = misc & MISC_BUILD_ID_HAS_SIZE && id[BUILD_ID_SIZE] < BUILD_ID_SIZE;
    struct perf_module *module = perf_module_named(recording, path, "");
    if (module)
        module->build_id = perf_keep_build_id(recording, id, has_size ? id[BUILD_ID_SIZE] : BUILD_ID_SIZE);
}

static void add_build_ids(struct perf_recording *recording, struct cursor *content)
{
    while (content->left > 0) {
        cursor_u32(content); /* The record type. */
        const uint16_t misc = cursor_u16(content);
        const uint64_t size = cursor_u16(content);
        perf_add_build_id(recording, misc, cursor_take(content, size - PERF_RECORD_HEADER_SIZE, 1));
    }
}

static void link_kernel_module(struct perf_recording *recording, const struct perf_module *module)
{
    const char *name = basename(module->path), *ending = strrchr(name, '.');
    if (!ending || strcmp(ending, ".ko") != 0)
        return;
    const struct cursor stem = {.next = (const uint8_t *)name, .left = (size_t)(ending - name)};
    struct perf_module *mapped = perf_module_named(recording, perf_keep_text(recording, stem), "");
    if (mapped)
        mapped->described_by = module;
}

static void add_symbol_files(struct perf_recording *recording, struct cursor *content)
{
    for (uint32_t files = cursor_u32(content); files > 0; files--) {
        const struct cursor path = cursor_counted(content);
        cursor_u32(content); /* Its kind, whose numbers changed between versions. */
        const uint64_t exec_address = cursor_u64(content), exec_offset = cursor_u64(content);
        const struct cursor build_id = cursor_counted(content);
        struct perf_module *module = content->overrun ? NULL : perf_embed_module(recording, path);
        if (!module)
            return;
        link_kernel_module(recording, module);
        module->build_id = perf_keep_text(recording, build_id);
        module->exec_address = exec_address;
        module->exec_offset = exec_offset;
        for (uint32_t symbols = cursor_u32(content); symbols > 0; symbols--) {
            const uint64_t start = cursor_u64(content), size = cursor_u32(content);
            const struct cursor name = cursor_counted(content);
            if (content->overrun)
                return;
            perf_embed_symbol(recording, module, start, size, name);
        }
    }
}

static void add_stack_tables(struct perf_recording *recording, struct cursor *content)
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
            recording->failed |= !place;
            if (!place)
                return;
            *place = node;
            bits_used |= node;
        }
    }
    /* Every call stack has a context marker, whose node has the kernel's flag: bit 63, but at first bit 60.
     */
    recording->has_early_stack_table = bits_used >> 60 == 1;
}

static void check_compression(struct perf_recording *recording, struct cursor *content)
{
    cursor_u32(content); /* The version. */
    const uint32_t method = cursor_u32(content);
    if (method > COMPRESSION_ZSTD) {
        diag_error(recording->diag, "%s: compression method %" PRIu32 " is not supported; only zstd is",
                   recording->path, method);
        recording->failed = true;
    }
}

/* A feature that has both forms is a text if it is just one string. */
static const struct feature_form {
    void (*add)(struct perf_recording *recording, struct cursor *content);
    bool is_text;
} forms[PERF_FEATURES] = {
    [FEATURE_BUILD_ID] = {.add = add_build_ids},
    [FEATURE_HOSTNAME... FEATURE_ARCH] = {.is_text = true},
    [FEATURE_CPUDESC... FEATURE_CPUID] = {.is_text = true},
    [FEATURE_CMDLINE] = {.add = add_command_line, .is_text = true},
    [FEATURE_EVENT_DESC] = {.add = perf_name_events},
    [FEATURE_COMPRESSED] = {.add = check_compression},
    [FEATURE_SIMPLEPERF_FILES] = {.add = simpleperf_add_plain_files},
    [FEATURE_SIMPLEPERF_VALUES] = {.add = simpleperf_add_values},
    [FEATURE_SIMPLEPERF_PROTOBUF_FILES] = {.add = simpleperf_add_protobuf_files},
    [FEATURE_HIPERF_SYMBOLS] = {.add = add_symbol_files},
    [FEATURE_HIPERF_WORKLOAD... FEATURE_HIPERF_TIME] = {.is_text = true},
    /* Until November 2023 this number was the stack table's. */
    [FEATURE_HIPERF_DEVHOST] = {.add = add_stack_tables, .is_text = true},
    [FEATURE_HIPERF_STACK_TABLE] = {.add = add_stack_tables},
};

bool perf_feature_is_used(unsigned feature)
{
    return forms[feature].add || forms[feature].is_text;
}

void perf_add_feature(struct perf_recording *recording, unsigned feature, struct cursor content,
                      uint64_t offset)
{
    recording->has_feature[feature] = true;
    recording->feature_sizes[feature] = content.left;
    /* Some versions of perf set the bit of a feature that they then fail to write. */
    if (content.left == 0)
        return;
    const struct feature_form *form = &forms[feature];
    if (form->is_text && (!form->add || is_one_string(content))) {
        const struct cursor text = cursor_counted(&content);
        if (!text.overrun)
            recording->feature_texts[feature] = perf_keep_text(recording, text);
    } else if (form->add) {
        form->add(recording, &content);
    }
    if (content.overrun && !recording->failed)
        diag_damage(recording->diag, "%s: offset %" PRIu64 ": feature %u (%s) claims more than it holds",
                    recording->path, offset, feature, perf_feature_name(feature));
}
