#include "decoder/export/info/info.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/reader/htrace/ftrace_events.h"
#include "decoder/reader/htrace/htrace.h"
#include "decoder/support/json.h"

#define NS_PER_SECOND UINT64_C(1000000000)
#define ROW "    %-18s" /* Takes a label. */

static const char *const clock_names[HTRACE_CLOCKS] = {
    "boottime", "realtime", "realtime_coarse", "monotonic", "monotonic_coarse", "monotonic_raw",
};

static const char *const digest_verdicts[] = {
    [HTRACE_DIGEST_ABSENT] = "absent",
    [HTRACE_DIGEST_RIGHT] = "matches",
    [HTRACE_DIGEST_WRONG] = "differs",
};

/* The header's members that are not ready for printing as they are. */
struct header_texts {
    const char *content;
    char digest[2 * sizeof((struct htrace_header *)0)->digest + 1];
    char plugin_name[sizeof((struct htrace_header *)0)->plugin_name + 1];
    char plugin_version[sizeof((struct htrace_header *)0)->plugin_version + 1];
};

static struct header_texts texts_of(const struct htrace_header *header)
{
    struct header_texts texts = {.content = header->content == HTRACE_CONTENT_RECORDS       ? "records"
                                            : header->content == HTRACE_CONTENT_PERF_DATA   ? "perf.data"
                                            : header->content == HTRACE_CONTENT_PLUGIN_DATA ? "plugin data"
                                                                                            : "unknown"};
    for (size_t i = 0; i < sizeof header->digest; i++)
        snprintf(texts.digest + 2 * i, 3, "%02x", header->digest[i]);
    memcpy(texts.plugin_name, header->plugin_name, sizeof header->plugin_name);
    memcpy(texts.plugin_version, header->plugin_version, sizeof header->plugin_version);
    return texts;
}

static void print_text_row(struct output *output, const char *label, const char *text)
{
    if (*text)
        info_next_line(output, ROW "%s", label, text);
}

static void print_time_row(struct output *output, const char *label, uint64_t ns)
{
    if (ns != 0)
        info_next_line(output, ROW "%" PRIu64 ".%09" PRIu64 " s", label, ns / NS_PER_SECOND,
                       ns % NS_PER_SECOND);
}

static void print_count_row(struct output *output, const char *label, uint64_t found, uint64_t claimed)
{
    info_next_line(output, ROW "%" PRIu64, label, found);
    if (claimed != found)
        output_format(output, " (the header says %" PRIu64 ")", claimed);
}

static void print_section(struct output *output, const struct htrace_section *section)
{
    const struct htrace_header *header = &section->header;
    const struct header_texts texts = texts_of(header);
    info_next_line(output, "  section at byte %" PRIu64 "%s", section->offset,
                   section->damaged ? " (damaged)" : "");
    info_next_line(output, ROW "0x%08" PRIx32, "version", header->version);
    print_text_row(output, "content", texts.content);
    print_count_row(output, "length", section->length, header->length);
    if (header->content == HTRACE_CONTENT_RECORDS)
        print_count_row(output, "records", section->records, header->pieces / 2);
    print_text_row(output, "SHA-256", digest_verdicts[section->digest]);
    if (section->digest != HTRACE_DIGEST_ABSENT)
        output_format(output, " (the header says %s)", texts.digest);
    print_text_row(output, "plugin", texts.plugin_name);
    print_text_row(output, "plugin version", texts.plugin_version);
    print_time_row(output, "duration", header->duration_ns);
    for (size_t clock = 0; clock < HTRACE_CLOCKS; clock++)
        print_time_row(output, clock_names[clock], header->clocks_ns[clock]);
}

static void print_text(const struct htrace *file, struct output *output)
{
    output_name(output, file->store.name);
    output_string(output, ": hiprofiler trace (" HTRACE_MAGIC ")");
    for (size_t i = 0; i < file->sections.count; i++)
        print_section(output, &file->sections.items[i]);
    if (table_count(&file->plugins) > 0)
        info_next_line(output, "  plugins");
    for (uint32_t i = 0; i < table_count(&file->plugins); i++) {
        const struct htrace_plugin *plugin = table_value(&file->plugins, i);
        const char *name = table_key(&file->plugins, i, NULL);
        info_next_line(output, "    %s%s%s: %" PRIu64 " record%s, %" PRIu64 " bytes",
                       *name ? name : "(unnamed)", *plugin->version ? " " : "", plugin->version,
                       plugin->records, plugin->records == 1 ? "" : "s", plugin->payload_bytes);
    }
    info_next_line(output, "  ftrace");
    info_next_line(output, ROW "%" PRIu64, "events", file->events);
    if (file->cpus.count > 0) {
        info_next_line(output, ROW "%zu", "CPUs", file->cpus.count);
        info_next_line(output, ROW "%zu", "kernel symbols", file->symbols.count);
        print_text_row(output, "trace clock", file->trace_clock);
        print_text_row(output, "kernel release", file->kernel_release);
        print_text_row(output, "event set",
                       ftrace_event_set_name(ftrace_event_set_of_release(file->kernel_release)));
    }
    output_char(output, '\n');
}

static void add_text_or_null(struct json_node node, const char *key, const char *text)
{
    json_add_text(node, key, *text ? text : NULL);
}

static void add_section(struct json_node node, const struct htrace_section *section)
{
    const struct htrace_header *header = &section->header;
    const struct header_texts texts = texts_of(header);
    json_add_unsigned(node, "offset", section->offset);
    json_add_unsigned(node, "version", header->version);
    json_add_text(node, "content", texts.content);
    json_add_unsigned(node, "length", section->length);
    json_add_unsigned(node, "header_length", header->length);
    json_add_unsigned(node, "records", section->records);
    json_add_unsigned(node, "header_records", header->pieces / 2);
    json_add_text(node, "digest", digest_verdicts[section->digest]);
    json_add_text(node, "header_digest", texts.digest);
    json_add_bool(node, "damaged", section->damaged);
    add_text_or_null(node, "plugin", texts.plugin_name);
    add_text_or_null(node, "plugin_version", texts.plugin_version);
    json_add_unsigned(node, "duration_ns", header->duration_ns);
    const struct json_node clocks = json_add_object(node, "clocks_ns");
    for (size_t clock = 0; clock < HTRACE_CLOCKS; clock++)
        json_add_unsigned(clocks, clock_names[clock], header->clocks_ns[clock]);
}

static void print_json(const struct htrace *file, struct output *output)
{
    bool failed = false;
    const struct json_node top = json_start(&failed);
    json_add_text(top, "path", file->store.name);
    json_add_text(top, "format", "hiprofiler");
    const struct json_node sections = json_add_array(top, "sections");
    for (size_t i = 0; i < file->sections.count; i++)
        add_section(json_add_object(sections, NULL), &file->sections.items[i]);
    const struct json_node plugins = json_add_array(top, "plugins");
    for (uint32_t i = 0; i < table_count(&file->plugins); i++) {
        const struct htrace_plugin *plugin = table_value(&file->plugins, i);
        const struct json_node node = json_add_object(plugins, NULL);
        json_add_text(node, "name", table_key(&file->plugins, i, NULL));
        add_text_or_null(node, "version", plugin->version);
        json_add_unsigned(node, "records", plugin->records);
        json_add_unsigned(node, "bytes", plugin->payload_bytes);
    }
    const struct json_node ftrace = json_add_object(top, "ftrace");
    json_add_unsigned(ftrace, "events", file->events);
    json_add_unsigned(ftrace, "cpus", file->cpus.count);
    json_add_unsigned(ftrace, "symbols", file->symbols.count);
    add_text_or_null(ftrace, "trace_clock", file->trace_clock);
    add_text_or_null(ftrace, "kernel_release", file->kernel_release);
    json_finish(top, output, file->store.diag);
}

void info_print_htrace(struct stores *stores, uint32_t store, bool is_json, struct output *output,
                       struct diag *diag)
{
    struct htrace *file = htrace_open(stores, store, diag);
    if (file)
        (is_json ? print_json : print_text)(file, output);
    htrace_free(file);
}
