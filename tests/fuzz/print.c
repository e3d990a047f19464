/* The input describes a layout, then holds a record. Whatever they are, each format must stay well formed. */
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/export/records/record_printer.h"

struct input {
    const uint8_t *next;
    size_t left;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static uint8_t take(struct input *input)
{
    return input->left > 0 ? (input->left--, *input->next++) : 0;
}

/* A few bytes, or one byte as often as a name may have it. */
static char *take_name(struct input *input)
{
    const uint8_t choice = take(input);
    char *name = calloc(1, UT_LAYOUT_TEXT_MAX + 1);
    require(name);
    for (int i = 0; i <= choice % 8; i++)
        name[i] = (char)take(input);
    return choice >= 250 ? memset(name, name[0], UT_LAYOUT_TEXT_MAX) : name;
}

static struct ut_layout *take_layout(struct input *input, unsigned depth)
{
    static const enum ut_type others[] = {UT_TYPE_FLOAT32, UT_TYPE_FLOAT64, UT_TYPE_STRUCT};
    struct ut_layout *layout = ut_layout_create("s");
    for (int count = take(input) % 8; count > 0; count--) {
        const uint8_t type = take(input) % (depth < 2 ? 12 : 11), style = take(input);
        struct ut_field field = {.type = type <= UT_TYPE_UINT64 ? type : others[type - 9], .show = style & 3};
        field.name = take_name(input);
        field.is_array = style & 4;
        field.count = field.is_array ? take(input) % (depth > 0 ? 4 : 40) + 1U : 1;
        field.declared_offset = (style & 8) || depth > 0 ? take(input) : UT_NO_OFFSET;
        field.unit = style & 16 ? take_name(input) : NULL;
        field.naming = (style >> 5) % 3;
        if (field.naming != UT_NAMING_NONE && (field.values = calloc(3, sizeof *field.values))) {
            for (; field.value_count < 3; field.value_count++) {
                field.values[field.value_count].value = (uint64_t)(int8_t)take(input);
                field.values[field.value_count].name = take_name(input);
            }
        }
        if (field.type == UT_TYPE_STRUCT) {
            field.nested = take_layout(input, depth + 1);
            field.nested->declared_size = ut_layout_size(field.nested);
        }
        ut_layout_add(layout, &field);
    }
    return layout;
}

static size_t count_cells(const char *line)
{
    size_t cells = 1;
    bool is_quoted = false;
    for (const char *at = line; *at; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && *at == ',') {
            cells++;
            require(!strchr("=+@", at[1 + (at[1] == '"')]));
        }
    }
    require(!is_quoted);
    return cells;
}

static void check_lines(FILE *file, enum record_format format)
{
    char *line = NULL;
    size_t capacity = 0, lines = 0, cells = 0;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0; lines++) {
        require(is_plain_text(line, (size_t)size) && !strpbrk(line, "\t\r"));
        if (format == RECORD_FORMAT_CSV) {
            cells = lines == 0 ? count_cells(line) : cells;
            require(count_cells(line) == cells);
        } else if (format == RECORD_FORMAT_JSON) {
            struct json_tokener *tokener = json_tokener_new();
            json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
            require(json_object_put(json_tokener_parse_ex(tokener, line, (int)size)));
            json_tokener_free(tokener);
        }
    }
    require(lines == (format == RECORD_FORMAT_CSV ? 4 : 3));
    free(line);
}

static void print(const struct trace *trace, const struct print_options *options, struct record record,
                  size_t room)
{
    FILE *file = tmpfile();
    struct output output;
    require(file && output_open(&output, NULL, trace->diag));
    output.fd = fileno(file);
    /* Start near the buffer's end, where a write past the room reserved would show. */
    output.next = output.end - room;
    const long padding = output.next - output.buffer;
    struct record_printer *printer = record_printer_create(trace, options, &output);
    /* The first line of a layout takes another path than those after it. Type 1 has no layout. */
    for (int i = 0; i < 3; i++) {
        record.buffer_type = i == 2;
        record.layout = record.lane->layouts[record.buffer_type];
        require(printer && record_printer_print(printer, &record));
    }
    record_printer_free(printer);
    require(output_close(&output, trace->diag) && fseek(file, padding, SEEK_SET) == 0);
    check_lines(file, options->format);
    fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    const uint8_t style = take(&input);
    const size_t room = (size_t)take(&input) * (style & 1 ? 4 : 200);
    struct ut_layout *layout = take_layout(&input, 0);
    struct trace_process process = {.rank = TRACE_NO_RANK};
    struct trace_lane lane = {.process = &process, .layouts = {layout}};
    const struct trace trace = {.diag = &(struct diag){0}, .lanes = {&(struct trace_lane *){&lane}, 1, 1}};
    const uint32_t held = input.left < UT_PAYLOAD_MAX ? (uint32_t)input.left : UT_PAYLOAD_MAX;
    const struct record record = {
        .lane = &lane, .length = held + (style & 2), .size = held, .payload = input.next};
    struct print_options options = {.raw = style & 4, .layouts = lane.layouts, .layout_count = 1};
    for (; options.format <= RECORD_FORMAT_CSV; options.format++)
        print(&trace, &options, record, room);
    ut_layout_free(layout);
    return 0;
}
