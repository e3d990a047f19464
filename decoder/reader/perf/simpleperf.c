#include "decoder/reader/perf/simpleperf.h"

#include <stdlib.h>

#include "decoder/reader/input/protobuf_reader.h"
#include "decoder/reader/perf/events.h"

enum file_type {
    FILE_KERNEL = 0,
    FILE_KERNEL_MODULE = 1,
    FILE_ELF = 2,
    FILE_DEX = 3,
};

/* The fields of the message that describes a file, and of the one for a symbol. */
enum {
    TAG_PATH = WIRE_TAG(1, UT_WIRE_LEN),
    TAG_TYPE = WIRE_TAG(2, UT_WIRE_VARINT),
    TAG_LOWEST_ADDRESS = WIRE_TAG(3, UT_WIRE_VARINT),
    TAG_SYMBOL = WIRE_TAG(4, UT_WIRE_LEN),
    TAG_ELF = WIRE_TAG(6, UT_WIRE_LEN),
    TAG_KERNEL_MODULE = WIRE_TAG(7, UT_WIRE_LEN),
    TAG_START = WIRE_TAG(1, UT_WIRE_VARINT),
    TAG_SIZE = WIRE_TAG(2, UT_WIRE_VARINT),
    TAG_NAME = WIRE_TAG(3, UT_WIRE_LEN),
};

static struct cursor take_string(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_text_length(cursor) + 1, 1);
}

static bool text_is(struct cursor text, const char *string)
{
    return cursor_text_length(&text) == strlen(string) && memcmp(text.next, string, strlen(string)) == 0;
}

/* `offset` is where `lowest_address` lies in the file, or in a kernel module's memory; or UINT64_MAX. */
static void place_file(struct perf_module *module, uint64_t type, uint64_t lowest_address, uint64_t offset)
{
    const bool is_placed = type == FILE_ELF || (type == FILE_KERNEL_MODULE && offset != UINT64_MAX);
    module->exec_address = is_placed ? lowest_address : 0;
    module->exec_offset = is_placed ? offset : 0;
}

static void add_plain_file(struct perf_recording *recording, struct cursor *file)
{
    struct perf_module *module = perf_embed_module(recording, take_string(file));
    if (!module)
        return;
    const uint32_t type = cursor_u32(file);
    const uint64_t lowest_address = cursor_u64(file);
    for (uint32_t left = cursor_u32(file); left > 0 && !file->overrun; left--) {
        const uint64_t start = cursor_u64(file), size = cursor_u32(file);
        perf_embed_symbol(recording, module, start, size, take_string(file));
    }
    place_file(module, type, lowest_address,
               type != FILE_DEX && file->left > 0 ? cursor_u64(file) : UINT64_MAX);
}

/* The last field with that tag. Its value is 0 if there is none. */
static struct wire_field field_of(struct wire_reader message, uint32_t tag)
{
    struct wire_field found = {.bytes = message.next};
    for (struct wire_field field; wire_read_field(&message, &field);) {
        if (field.tag == tag)
            found = field;
    }
    return found;
}

static struct cursor text_of(struct wire_reader message, uint32_t tag)
{
    const struct wire_field field = field_of(message, tag);
    return (struct cursor){.next = field.bytes, .left = field.value};
}

static void add_protobuf_file(struct perf_recording *recording, struct cursor *file)
{
    const struct wire_reader message = {file->next, file->next + file->left};
    file->overrun = !wire_is_well_formed(message);
    struct perf_module *module =
        file->overrun ? NULL : perf_embed_module(recording, text_of(message, TAG_PATH));
    if (!module)
        return;
    uint64_t offset = UINT64_MAX;
    struct wire_field field;
    for (struct wire_reader rest = message; wire_read_field(&rest, &field);) {
        if (wire_type(field.tag) != UT_WIRE_LEN)
            continue;
        const struct wire_reader part = wire_content(&field);
        if (field.tag == TAG_ELF || field.tag == TAG_KERNEL_MODULE)
            offset = field_of(part, TAG_START).value;
        if (field.tag == TAG_SYMBOL)
            perf_embed_symbol(recording, module, field_of(part, TAG_START).value,
                              field_of(part, TAG_SIZE).value, text_of(part, TAG_NAME));
    }
    place_file(module, field_of(message, TAG_TYPE).value, field_of(message, TAG_LOWEST_ADDRESS).value,
               offset);
}

static void add_files(struct perf_recording *recording, struct cursor *content,
                      void (*add_file)(struct perf_recording *, struct cursor *))
{
    while (content->left > 0 && !content->overrun) {
        struct cursor file = cursor_counted(content);
        if (!file.overrun)
            add_file(recording, &file);
        content->overrun |= file.overrun;
    }
}

void simpleperf_add_plain_files(struct perf_recording *recording, struct cursor *content)
{
    add_files(recording, content, add_plain_file);
}

void simpleperf_add_protobuf_files(struct perf_recording *recording, struct cursor *content)
{
    add_files(recording, content, add_protobuf_file);
}

/* Each line is "name,type,config". */
static void name_events(struct perf_recording *recording, struct cursor list)
{
    struct table names = {.value_size = sizeof(const char *)};
    char *text = strndup((const char *)list.next, list.left), *rest = text;
    recording->failed |= !text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *config = strrchr(line, ','),
             *type = config ? memrchr(line, ',', (size_t)(config - line)) : NULL;
        if (!type)
            continue;
        *type = '\0';
        const uint64_t key[] = {strtoull(type + 1, NULL, 10), strtoull(config + 1, NULL, 10)};
        const char **name = table_put(&names, key, sizeof key);
        recording->failed |= !name;
        if (name)
            *name = perf_keep_string(recording, line);
    }
    for (size_t i = 0; i < recording->events.count; i++) {
        struct perf_event *event = &recording->events.items[i];
        const uint64_t key[] = {event->type, event->config};
        const char *const *name = table_get(&names, key, sizeof key);
        event->name = name ? *name : event->name;
    }
    table_release(&names);
    free(text);
}

void simpleperf_add_values(struct perf_recording *recording, struct cursor *content)
{
    struct cursor event_list = cursor_take(content, 0, 1);
    while (content->left > 0) {
        const struct cursor key = take_string(content), value = take_string(content);
        recording->is_off_cpu |= text_is(key, "trace_offcpu") && text_is(value, "true");
        if (text_is(key, "event_type_info"))
            event_list = value;
        if (text_is(key, "simpleperf_version"))
            recording->feature_texts[FEATURE_SIMPLEPERF_VALUES] = perf_keep_text(recording, value);
    }
    name_events(recording, event_list);
}

/* False for want of memory. */
static bool read_kernel_symbols(struct symbol_list *list, struct cursor text)
{
    symbol_list_release(list);
    if (!ARRAY_RESERVE(&list->text, text.left + 1))
        return false;
    memcpy(list->text.items, text.next, list->text.count = text.left);
    return symbol_list_parse_kallsyms(list, "");
}

static void add_event_ids(struct perf_recording *recording, struct cursor *body)
{
    for (uint64_t left = cursor_u64(body); left > 0 && !body->overrun; left--) {
        const uint64_t event = cursor_u64(body), id = cursor_u64(body);
        if (!body->overrun && event < recording->events.count)
            perf_add_event_id(recording, id, event);
    }
}

/* Early versions wrote files and symbols as records. */
static void add_file_record(struct perf_recording *recording, struct cursor *body)
{
    const uint64_t type = cursor_u64(body), id = cursor_u64(body), lowest_address = cursor_u64(body);
    struct perf_module **module = table_put(&recording->modules_by_id, &id, sizeof id);
    recording->failed |= !module;
    if (module && (*module = perf_embed_module(recording, *body)))
        place_file(*module, type, lowest_address, UINT64_MAX);
}

static void add_symbol_record(struct perf_recording *recording, struct cursor *body)
{
    const uint64_t start = cursor_u64(body), size = cursor_u64(body), id = cursor_u64(body);
    struct perf_module *const *module = table_get(&recording->modules_by_id, &id, sizeof id);
    if (module)
        perf_embed_symbol(recording, *module, start, size, *body);
}

/* The other types help to debug simpleperf itself, or describe tracepoints' fields. */
void simpleperf_add_record(struct perf_recording *recording, uint32_t type, struct cursor *body)
{
    if (type == RECORD_SIMPLEPERF_KALLSYMS)
        recording->failed |= !read_kernel_symbols(&recording->kernel.list, cursor_counted(body));
    else if (type == RECORD_SIMPLEPERF_FILE)
        add_file_record(recording, body);
    else if (type == RECORD_SIMPLEPERF_SYMBOL)
        add_symbol_record(recording, body);
    else if (type == RECORD_SIMPLEPERF_EVENT_IDS)
        add_event_ids(recording, body);
}
