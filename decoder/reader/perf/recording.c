#include "decoder/reader/perf/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decoder/reader/input/protobuf_reader.h"
#include "decoder/reader/perf/events.h"
#include "decoder/reader/perf/features.h"
#include "decoder/reader/perf/survey.h"
#include "decoder/reader/perf/tasks.h"

enum {
    MAGIC_SIZE = 8,
    SECTION_SIZE_MAX = 1 << 30,
};

static bool has_magic(const void *start, const char *magic)
{
    return memcmp(start, magic, MAGIC_SIZE) == 0;
}

bool perf_recognises(const void *start, size_t size)
{
    return size >= MAGIC_SIZE &&
           (has_magic(start, "PERFILE2") || has_magic(start, "2ELIFREP") || has_magic(start, "PERFFILE"));
}

const char *perf_keep_text(struct perf_recording *recording, struct cursor text)
{
    const uint32_t number = table_add(&recording->texts, text.next, cursor_text_length(&text));
    recording->failed |= number == TABLE_NONE;
    return number == TABLE_NONE ? "" : table_key(&recording->texts, number, NULL);
}

const char *perf_keep_string(struct perf_recording *recording, const char *string)
{
    return perf_keep_text(recording,
                          (struct cursor){.next = (const uint8_t *)string, .left = strlen(string)});
}

const char *perf_keep_build_id(struct perf_recording *recording, const void *id, size_t size)
{
    char text[BUILD_ID_TEXT_SIZE];
    ut_build_id_format(text, id, size);
    return perf_keep_string(recording, text[strspn(text, "0")] == '\0' ? "" : text);
}

struct perf_module *perf_module_named(struct perf_recording *recording, const char *path,
                                      const char *mapped_id)
{
    /* Kept strings are equal when their addresses are. */
    const char *key[] = {perf_keep_string(recording, path), perf_keep_string(recording, mapped_id)};
    struct perf_module *module = table_put(&recording->modules, key, sizeof key);
    recording->failed |= !module;
    if (module && !module->path)
        *module = (struct perf_module){.number = table_count(&recording->modules) - 1,
                                       .path = key[0],
                                       .build_id = key[1],
                                       .exec_address = UINT64_MAX};
    return module;
}

struct perf_module *perf_embed_module(struct perf_recording *recording, struct cursor path)
{
    struct perf_module *module = perf_module_named(recording, perf_keep_text(recording, path), "");
    if (module && !module->is_embedded) {
        module->is_embedded = true;
        recording->failed |= !ARRAY_PUSH(&recording->embedded, module);
    }
    return module;
}

void perf_embed_symbol(struct perf_recording *recording, struct perf_module *module, uint64_t start,
                       uint64_t size, struct cursor name)
{
    const struct symbol symbol = {.start = start, .size = size, .name = perf_keep_text(recording, name)};
    recording->failed |= !name.overrun && !ARRAY_PUSH(&module->symbols, symbol);
}

static struct perf_section take_section(struct cursor *cursor)
{
    const uint64_t offset = cursor_u64(cursor);
    return (struct perf_section){offset, cursor_u64(cursor)};
}

static bool lies_in_file(const struct perf_recording *recording, struct perf_section section)
{
    return section.offset <= recording->file_size && section.size <= recording->file_size - section.offset;
}

/* Returns the bytes, to be freed, and sets `cursor` on them. Null after reporting damage or an error. */
static uint8_t *load_section(struct perf_recording *recording, struct perf_section section, const char *name,
                             struct cursor *cursor)
{
    const char *fault = !lies_in_file(recording, section) ? "it reaches past the end of the file"
                        : section.size > SECTION_SIZE_MAX ? "it is larger than 1 GiB"
                                                          : NULL;
    uint8_t *bytes = fault ? NULL : calloc(1, section.size + WIRE_SLACK);
    if (!fault && !bytes) {
        diag_no_memory(recording->diag);
        return NULL;
    }
    if (!fault) {
        const ssize_t got = pread(recording->fd, bytes, section.size, (off_t)section.offset);
        *cursor = (struct cursor){.next = bytes, .left = section.size, .swapped = recording->swapped};
        if (got == (ssize_t)section.size)
            return bytes;
        fault = got < 0 ? strerror(errno) : "the file has shrunk";
    }
    diag_damage(recording->diag, "%s: offset %" PRIu64 ": cannot read %s: %s", recording->path,
                section.offset, name, fault);
    free(bytes);
    return NULL;
}

static bool read_events(struct perf_recording *recording, struct perf_section section, uint64_t entry_size)
{
    if (entry_size < PERF_ATTR_SIZE_MIN + PERF_SECTION_SIZE || entry_size > section.size)
        return diag_error(recording->diag,
                          "%s: offset 16: %" PRIu64 " is not the size of an event description",
                          recording->path, entry_size);
    struct cursor entries, ids;
    uint8_t *bytes = load_section(recording, section, "the list of events", &entries);
    uint64_t id_bytes_left = recording->file_size; /* Lists that overlap must not multiply the work. */
    while (bytes && !recording->failed && entries.left >= entry_size) {
        const struct cursor attr = cursor_take(&entries, entry_size - PERF_SECTION_SIZE, 1);
        const struct perf_section id_section = take_section(&entries);
        uint8_t *id_bytes = id_section.size <= id_bytes_left
                                ? load_section(recording, id_section, "an event's ids", &ids)
                                : NULL;
        id_bytes_left -= id_bytes ? id_section.size : 0;
        perf_add_event(recording, attr, id_bytes ? ids : cursor_take(&entries, 0, 1));
        free(id_bytes);
    }
    free(bytes);
    return !recording->failed;
}

/* The bitmap is an array of the writer's `long`, whose width shows only in the other byte order. */
static void read_feature_bits(struct perf_recording *recording, struct cursor bitmap)
{
    struct cursor probe = bitmap;
    const unsigned width = recording->swapped && cursor_u32(&probe) & 1U << FEATURE_HOSTNAME ? 32 : 64;
    for (unsigned first = 0; first < PERF_FEATURES; first += width) {
        const uint64_t word = width == 32 ? cursor_u32(&bitmap) : cursor_u64(&bitmap);
        for (unsigned bit = 0; bit < width; bit++)
            recording->has_feature[first + bit] = word >> bit & 1;
    }
    for (unsigned feature = FEATURE_HIPERF_SYMBOLS; feature <= FEATURE_HIPERF_STACK_TABLE; feature++)
        recording->is_hiperf |= recording->has_feature[feature];
    for (unsigned feature = FEATURE_SIMPLEPERF_FILES; feature <= FEATURE_SIMPLEPERF_PROTOBUF_FILES; feature++)
        recording->is_simpleperf |= recording->has_feature[feature];
    recording->is_off_cpu = recording->has_feature[FEATURE_HIPERF_OFF_CPU];
}

static bool read_features(struct perf_recording *recording)
{
    struct perf_section index = {.offset = recording->data.offset + recording->data.size};
    for (unsigned feature = 0; feature < PERF_FEATURES; feature++)
        index.size += recording->has_feature[feature] ? PERF_SECTION_SIZE : 0;
    struct cursor sections, content;
    uint8_t *index_bytes = load_section(recording, index, "the list of features", &sections);
    for (unsigned feature = 0; index_bytes && !recording->failed && feature < PERF_FEATURES; feature++) {
        if (!recording->has_feature[feature])
            continue;
        const struct perf_section section = take_section(&sections);
        recording->feature_sizes[feature] = section.size;
        if (!perf_feature_is_used(feature) && lies_in_file(recording, section))
            continue;
        char name[64];
        snprintf(name, sizeof name, "feature %u (%s)", feature, perf_feature_name(feature));
        uint8_t *bytes = load_section(recording, section, name, &content);
        if (bytes)
            perf_add_feature(recording, feature, content, section.offset);
        free(bytes);
    }
    free(index_bytes);
    return !recording->failed;
}

static bool read_file_header(struct perf_recording *recording, struct cursor header)
{
    const uint64_t entry_size = cursor_u64(&header);
    const struct perf_section events = take_section(&header);
    recording->data = take_section(&header);
    take_section(&header); /* Event types, long unused. */
    read_feature_bits(recording, header);
    if (!read_events(recording, events, entry_size))
        return false;
    if (recording->data.offset < PERF_FILE_HEADER_SIZE || recording->data.offset > recording->file_size)
        return diag_error(recording->diag, "%s: its records would start at offset %" PRIu64 " of %" PRIu64,
                          recording->path, recording->data.offset, recording->file_size);
    if (recording->data.size > 0 && lies_in_file(recording, recording->data))
        return read_features(recording);
    diag_damage(recording->diag,
                "%s: offset %" PRIu64 ": %s; event names, build ids and embedded symbols are lost",
                recording->path, recording->file_size,
                recording->data.size == 0 ? "the recording was never finished" : "the file is cut short");
    recording->data.size = recording->file_size - recording->data.offset;
    return true;
}

static bool read_header(struct perf_recording *recording)
{
    uint8_t bytes[PERF_FILE_HEADER_SIZE];
    struct stat status;
    const ssize_t got = pread(recording->fd, bytes, sizeof bytes, 0);
    if (got < 0 || fstat(recording->fd, &status) != 0)
        return diag_error(recording->diag, "%s: cannot read: %s", recording->path, strerror(errno));
    if (!perf_recognises(bytes, (size_t)got))
        return diag_error(recording->diag, "%s: not a perf.data file", recording->path);
    if (has_magic(bytes, "PERFFILE"))
        return diag_error(recording->diag, "%s: the first perf.data format (PERFFILE) is not supported",
                          recording->path);
    recording->file_size = (uint64_t)status.st_size;
    recording->modified = status.st_mtim;
    recording->swapped = has_magic(bytes, "2ELIFREP");
    struct cursor header = {bytes + MAGIC_SIZE, (size_t)got - MAGIC_SIZE, recording->swapped, false};
    const uint64_t size = cursor_u64(&header);
    recording->is_pipe = size == PERF_PIPE_HEADER_SIZE;
    if (recording->is_pipe) {
        recording->data = (struct perf_section){size, recording->file_size - size};
        return true;
    }
    if (got < PERF_FILE_HEADER_SIZE)
        return diag_error(recording->diag, "%s: offset %zd: the file ends inside its header", recording->path,
                          got);
    if (size < PERF_FILE_HEADER_SIZE)
        return diag_error(recording->diag, "%s: offset 8: a header of %" PRIu64 " bytes is not supported",
                          recording->path, size);
    return read_file_header(recording, header);
}

static bool find_parts(struct perf_recording *recording)
{
    for (size_t number = 0; recording->has_feature[FEATURE_DIR_FORMAT]; number++) {
        char *path;
        if (asprintf(&path, "%s.%zu", recording->path, number) < 0)
            return diag_no_memory(recording->diag);
        struct stat status;
        const bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);
        if (exists && ARRAY_PUSH(&recording->part_paths, path))
            continue;
        if (!exists && number == 0)
            diag_damage(recording->diag, "%s: its samples are in %s, which is missing", recording->path,
                        path);
        free(path);
        return !exists || diag_no_memory(recording->diag);
    }
    return true;
}

static bool read_descriptions(struct perf_recording *recording)
{
    const uint64_t errors = recording->diag->errors;
    if (read_header(recording) && find_parts(recording))
        perf_survey_records(recording);
    if (recording->diag->errors > errors)
        return false;
    if (recording->failed)
        return diag_no_memory(recording->diag);
    if (recording->events.count == 0)
        return diag_error(recording->diag, "%s: it describes no event, so its samples cannot be read",
                          recording->path);
    if (recording->has_feature[FEATURE_STAT])
        return diag_error(recording->diag, "%s: it was written by `perf stat record`, and holds no samples",
                          recording->path);
    for (size_t i = 0; i < recording->embedded.count; i++)
        symbol_table_finish(&recording->embedded.items[i]->symbols);
    perf_finish_events(recording);
    return !recording->failed || diag_no_memory(recording->diag);
}

struct perf_recording *perf_recording_open(int fd, const char *path, struct diag *diag)
{
    struct perf_recording *recording = calloc(1, sizeof *recording);
    if (!recording) {
        diag_no_memory(diag);
        return NULL;
    }
    recording->diag = diag;
    recording->path = path;
    recording->fd = fd;
    recording->event_ids.value_size = sizeof(uint32_t);
    recording->stack_nodes.value_size = sizeof(uint64_t);
    recording->modules.value_size = sizeof(struct perf_module);
    recording->modules_by_id.value_size = sizeof(struct perf_module *);
    if (read_descriptions(recording))
        return recording;
    perf_recording_close(recording);
    return NULL;
}

void perf_recording_close(struct perf_recording *recording)
{
    if (!recording)
        return;
    for (uint32_t i = 0; i < table_count(&recording->modules); i++)
        free(((struct perf_module *)table_value(&recording->modules, i))->symbols.items);
    for (size_t i = 0; i < recording->part_paths.count; i++)
        free(recording->part_paths.items[i]);
    perf_tasks_free(recording->tasks);
    table_release(&recording->event_ids);
    table_release(&recording->stack_nodes);
    table_release(&recording->modules);
    table_release(&recording->modules_by_id);
    symbol_list_release(&recording->kernel.list);
    table_release(&recording->texts);
    free(recording->part_paths.items);
    free(recording->events.items);
    free(recording->embedded.items);
    free(recording->mapped.items);
    free(recording);
}
