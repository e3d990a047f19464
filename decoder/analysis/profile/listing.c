#include "decoder/analysis/profile/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/export/records/record_printer.h"
#include "decoder/reader/perf/changes.h"
#include "decoder/reader/perf/features.h"
#include "decoder/reader/perf/sample.h"

static void print_text(struct output *output, const char *label, const char *text, size_t size)
{
    output_string(output, label);
    output_escaped(output, text, strnlen(text, size), ESCAPE_BARE);
    output_char(output, '\n');
}

static void list_header(const struct perf_recording *recording, struct output *output)
{
    output_format(output,
                  "magic: PERFILE2\nformat: %s, %s-endian\ndata: offset %" PRIu64 ", size %" PRIu64 "\n",
                  recording->is_pipe ? "pipe" : "file", recording->swapped ? "big" : "little",
                  recording->data.offset, recording->data.size);
    for (size_t i = 0; i < recording->events.count; i++) {
        const struct perf_event *event = &recording->events.items[i];
        output_format(output, "attr %zu:", i);
        print_text(output, " ", event->name, SIZE_MAX);
        output_format(output,
                      "  type %" PRIu32 ", config 0x%" PRIx64 ", period or frequency %" PRIu64
                      ", sample_type 0x%" PRIx64 ", read_format 0x%" PRIx64 ", sample_id_all %d\n",
                      event->type, event->config, event->period, event->sample_type, event->read_format,
                      event->sample_id_all);
    }
}

static const char *record_name(uint32_t type)
{
    static const char *const names[] = {
        [RECORD_MMAP] = "mmap",         [RECORD_LOST] = "lost",
        [RECORD_COMM] = "comm",         [RECORD_EXIT] = "exit",
        [RECORD_THROTTLE] = "throttle", [RECORD_UNTHROTTLE] = "unthrottle",
        [RECORD_FORK] = "fork",         [RECORD_SAMPLE] = "sample",
        [RECORD_MMAP2] = "mmap2",       [RECORD_LOST_SAMPLES] = "lost_samples",
        [RECORD_KSYMBOL] = "ksymbol",   [RECORD_FINISHED_ROUND] = "finished_round",
        [RECORD_AUXTRACE] = "auxtrace",
    };
    return type < COUNT_OF(names) && names[type] ? names[type] : "other";
}

static void list_sample(const struct perf_recording *recording, const struct perf_record *record,
                        struct output *output)
{
    struct perf_sample sample;
    const char *fault = perf_sample_parse(recording, record, &sample);
    if (fault) {
        diag_damage(recording->diag, "%s: offset %" PRIu64 ": a sample is damaged: %s", record->path,
                    record->offset, fault);
        return;
    }
    output_format(output,
                  "  attr %td, pid %" PRId32 ", tid %" PRId32 ", time %" PRIu64 ", ip 0x%" PRIx64
                  ", period %" PRIu64 "\n",
                  sample.event - recording->events.items, (int32_t)sample.pid, (int32_t)sample.tid,
                  sample.time, sample.ip, sample.period);
    while (sample.callchain.left > 0)
        output_format(output, "  callchain 0x%" PRIx64 "\n", cursor_u64(&sample.callchain));
    while (sample.branches.left > 0) {
        struct cursor branch = cursor_take(&sample.branches, 1, PERF_BRANCH_SIZE);
        output_format(output, "  branch 0x%" PRIx64, cursor_u64(&branch));
        output_format(output, " -> 0x%" PRIx64 "\n", cursor_u64(&branch));
    }
    if (sample.stack.left > 0)
        output_format(output, "  raw stack of %zu bytes\n", sample.stack.left);
    if (sample.stack_id != 0)
        output_format(output, "  stack id 0x%" PRIx64 "\n", sample.stack_id);
}

static void list_record(const struct perf_recording *recording, const struct perf_record *record,
                        struct output *output)
{
    struct cursor body = record->body;
    output_format(output, "record %s: type %" PRIu32 ", misc 0x%x, size %zu\n", record_name(record->type),
                  record->type, record->misc, PERF_RECORD_HEADER_SIZE + body.left);
    if (record->type == RECORD_SAMPLE) {
        list_sample(recording, record, output);
    } else if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2) {
        const struct perf_mapping mapping = perf_mapping_parse(record);
        output_format(output,
                      "  pid %" PRId32 ", start 0x%" PRIx64 ", length 0x%" PRIx64 ", offset 0x%" PRIx64,
                      (int32_t)mapping.pid, mapping.start, mapping.length, mapping.file_offset);
        print_text(output, ", path ", (const char *)mapping.path.next, mapping.path.left);
    } else if (record->type == RECORD_COMM) {
        output_format(output, "  pid %" PRIu32, cursor_u32(&body));
        output_format(output, ", tid %" PRIu32, cursor_u32(&body));
        print_text(output, ", name ", (const char *)body.next, body.left);
    } else if (record->type == RECORD_FORK || record->type == RECORD_EXIT) {
        output_format(output, "  pid %" PRIu32, cursor_u32(&body));
        output_format(output, ", parent pid %" PRIu32, cursor_u32(&body));
        output_format(output, ", tid %" PRIu32 "\n", cursor_u32(&body));
    }
}

static void list_module(const struct perf_module *module, size_t number, struct output *output)
{
    output_format(output, "  fileid: %zu\n", number);
    print_text(output, "    path: ", module->path, SIZE_MAX);
    if (*module->build_id != '\0')
        print_text(output, "    buildId: ", module->build_id, SIZE_MAX);
    for (size_t i = 0; i < module->symbols.count; i++) {
        const struct symbol *symbol = &module->symbols.items[i];
        output_format(output, "    0x%" PRIx64 " %" PRIu64, symbol->start, symbol->size);
        print_text(output, " ", symbol->name, SIZE_MAX);
    }
}

static void list_features(const struct perf_recording *recording, struct output *output)
{
    for (unsigned feature = 0; feature < PERF_FEATURES; feature++) {
        if (!recording->has_feature[feature])
            continue;
        output_format(output, "feature: %u (%s), size %" PRIu64 "\n", feature, perf_feature_name(feature),
                      recording->feature_sizes[feature]);
        if (recording->feature_texts[feature])
            print_text(output, "  ", recording->feature_texts[feature], SIZE_MAX);
        for (size_t i = 0; feature == FEATURE_HIPERF_SYMBOLS && i < recording->embedded.count; i++)
            list_module(recording->embedded.items[i], i, output);
        for (uint32_t i = 0; feature == FEATURE_BUILD_ID && i < table_count(&recording->modules); i++) {
            const struct perf_module *module = table_value(&recording->modules, i);
            if (*module->build_id != '\0')
                list_module(module, i, output);
        }
    }
}

static void list_recording(const struct perf_recording *recording, struct output *output)
{
    list_header(recording, output);
    struct perf_reader *reader = perf_reader_open(recording, false);
    for (const struct perf_record *record;
         reader && output->error == 0 && (record = perf_reader_next(reader));)
        list_record(recording, record, output);
    perf_reader_close(reader);
    list_features(recording, output);
}

static void list_trace(struct trace *trace, struct output *output)
{
    const struct print_options options = {0};
    struct record_printer *printer = record_printer_create(trace, &options, output);
    struct merge *merge = printer ? merge_open(trace, trace->lanes.items, trace->lanes.count) : NULL;
    for (const struct record *record;
         merge && (record = merge_next(merge)) && record_printer_print(printer, record);)
        continue;
    if (merge)
        merge_close(merge);
    record_printer_free(printer);
}

void list_input(char *path, const char *output_path, struct diag *diag)
{
    struct input *input = output_spares(output_path, &(word_list){.items = &path, .count = 1}, diag)
                              ? input_open_path(path, INPUT_RECORDS | INPUT_PERF, diag)
                              : NULL;
    struct output output;
    if (input && output_open(&output, output_path, diag)) {
        if (input->recording)
            list_recording(input->recording, &output);
        else
            list_trace(input->trace, &output);
        output_close(&output, diag);
    }
    input_close(input);
}

/* Adds "[path,id]" to the set. */
static bool add_symbol_file(struct table *files, const char *path, const char *build_id)
{
    char *entry;
    const int length = asprintf(&entry, "[%s,%s]", path, build_id);
    if (length < 0)
        return false;
    const bool added = table_add(files, entry, (size_t)length) != TABLE_NONE;
    free(entry);
    return added;
}

static bool add_modules(struct table *files, const struct trace_process *process)
{
    for (size_t i = 0; i < process->entries.count; i++) {
        const struct trace_entry *entry = &process->entries.items[i];
        const struct ut_module *module = (const void *)entry->body;
        if (entry->kind != UT_ENTRY_MODULE || entry->size <= sizeof *module)
            continue;
        char build_id[BUILD_ID_TEXT_SIZE];
        ut_build_id_format(build_id, module->build_id,
                           module->build_id_size < UT_BUILD_ID_MAX ? module->build_id_size : UT_BUILD_ID_MAX);
        if (!add_symbol_file(files, (const char *)(module + 1), build_id))
            return false;
    }
    return true;
}

static char *join(const struct table *files)
{
    size_t size = 1;
    for (uint32_t i = 0; i < table_count(files); i++)
        size += strlen(table_key(files, i, NULL)) + 1;
    char *list = calloc(size, 1), *end = list;
    for (uint32_t i = 0; list && i < table_count(files); i++)
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), table_key(files, i, NULL));
    return list;
}

char *list_symbol_files(char *path, struct diag *diag)
{
    struct input *input = input_open_path(path, INPUT_RECORDS | INPUT_PERF, diag);
    if (!input)
        return NULL;
    struct table files = {0};
    bool added = true;
    for (size_t i = 0; added && input->recording && i < input->recording->embedded.count; i++)
        added = add_symbol_file(&files, input->recording->embedded.items[i]->path,
                                input->recording->embedded.items[i]->build_id);
    for (size_t i = 0; added && input->trace && i < input->trace->processes.count; i++)
        added = add_modules(&files, input->trace->processes.items[i]);
    char *list = added ? join(&files) : NULL;
    if (!list)
        diag_no_memory(diag);
    table_release(&files);
    input_close(input);
    return list;
}
