#include <stdio.h>
#include <stdlib.h>

#include "decoder/cli/command.h"
#include "decoder/export/schema.h"
#include "decoder/reader/input/input.h"
#include "decoder/reader/input/schema_file.h"
#include "decoder/reader/query/selection.h"
#include "schema/cgen/c_header.h"
#include "schema/cgen/c_names.h"
#include "schema/dwarf/import.h"

static const char help[] =
    "usage: utrace schema check FILE...\n"
    "       utrace schema gen [-o HEADER] [--prefix NAME] FILE\n"
    "       utrace schema export [OPTION...] PATH...\n"
    "       utrace schema import [-o FILE] BINARY STRUCT...\n"
    "\n"
    "A schema is a YAML file that describes records: their fields, enums, flags, units and roles.\n"
    "\n"
    "  check    Reports each problem with its line and column. Prints nothing if there is none.\n"
    "  gen      Writes a C header with the structs, and functions that register and submit them.\n"
    "  export   Writes the layouts of dumps, ring files or core files as a schema. Only this\n"
    "           takes the options for input and records, which choose lanes.\n"
    "  import   Writes a schema of C or C++ structs, from the debug information of a binary.\n"
    "\n"
    "  -o, --output FILE   write to FILE, not to stdout\n"
    "      --prefix NAME   start the header's names with NAME; the default is FILE's base name\n"
    "\n"
    "Example:\n"
    "  version: 1\n"
    "  enums:\n"
    "    opcode: {0: nop, 1: launch, 2: copy}\n"
    "  structs:\n"
    "    task:\n"
    "      fields:\n"
    "        - {name: op, type: uint8, enum: opcode}\n"
    "        - {name: status, type: uint32, show: hex, flags: {0x1: done, 0x4: fault}}\n"
    "        - {name: kernel, type: char, count: 24}\n"
    "        - {name: elapsed, type: float64, unit: ms}\n"
    "  objects:                # optional: structs by object name and buffer type\n"
    "    queue: {0: task}\n";

enum {
    PREFIX_MAX = 64,
};

struct request {
    const char *output;
    const char *prefix;
    struct read_options reading;
    struct diag *diag;
};

static bool open_output(struct request *request, struct output *output)
{
    return output_spares_input(request->output, &request->reading, request->diag) &&
           output_open(output, request->output, request->diag);
}

static bool check(struct request *request)
{
    if (request->output)
        return diag_usage(request->diag, "check writes no output");
    for (size_t i = 0; i < request->reading.paths.count; i++)
        ut_schema_free(schema_file_read(request->reading.paths.items[i], request->diag));
    return request->diag->errors == 0;
}

/* The file's name up to its last dot. */
static struct c_name default_prefix(const char *path)
{
    const char *base = basename(path);
    const char *dot = strrchr(base, '.');
    char stem[PREFIX_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s", (int)(dot ? (size_t)(dot - base) : strlen(base)), base);
    struct c_name prefix = {""};
    c_name_append(&prefix, stem);
    return c_name_is_prefix(prefix.text) ? prefix : (struct c_name){"schema"};
}

static bool generate(struct request *request)
{
    if (request->reading.paths.count > 1)
        return diag_usage(request->diag, "gen takes one FILE; name the header with -o");
    if (request->prefix && (!c_name_is_prefix(request->prefix) || strlen(request->prefix) > PREFIX_MAX))
        return diag_usage(request->diag,
                          "--prefix needs a letter, then letters, digits or underscores, %d in all at most",
                          PREFIX_MAX);
    const char *path = request->reading.paths.items[0];
    const struct c_name from_path = default_prefix(path);
    struct ut_schema *schema = schema_file_read(path, request->diag);
    struct output output;
    if (schema && c_header_check(schema, path, request->diag) && open_output(request, &output)) {
        c_header_write(schema, path, request->prefix ? request->prefix : from_path.text, &output,
                       request->diag);
        output_close(&output, request->diag);
    }
    ut_schema_free(schema);
    return request->diag->errors == 0;
}

/* Takes over the text, which is null for want of memory. */
static void write_schema(struct request *request, char *text, size_t size)
{
    struct output output;
    struct ut_schema *schema = NULL;
    if (!text) {
        diag_no_memory(request->diag);
    } else if (open_output(request, &output)) {
        output_bytes(&output, text, size);
        /* A layout that was encoded by hand can break rules of schemas. The user can mend those lines. */
        if (output_close(&output, request->diag))
            schema = schema_file_parse(output.path, text, size, request->diag);
    }
    if (schema && schema->struct_count == 0)
        diag_warning(request->diag, "no layouts are recorded");
    ut_schema_free(schema);
    free(text);
}

static bool export_layouts(struct request *request)
{
    struct input *input = input_open(&request->reading, INPUT_RECORDS, request->diag);
    struct selection *selection = input ? selection_open(input->trace, &request->reading.filter) : NULL;
    if (selection) {
        size_t size = 0;
        const struct selection_scope *scope = selection_scope(selection);
        char *text = schema_export(scope->lanes.items, scope->lanes.count, &size);
        write_schema(request, text, size);
    }
    selection_free(selection);
    input_close(input);
    return request->diag->errors == 0;
}

static bool import_structs(struct request *request)
{
    char *const *operands = request->reading.paths.items;
    const size_t count = request->reading.paths.count - 1;
    if (count == 0)
        return diag_usage(request->diag, "import needs a STRUCT after the BINARY");
    struct ut_layout **layouts = calloc(count, sizeof *layouts);
    if (!layouts)
        return diag_no_memory(request->diag);
    request->reading.paths.count = 1; /* The names are no files, so the output may be called like one. */
    if (dwarf_import(operands[0], operands + 1, count, layouts, request->diag)) {
        size_t size = 0;
        char *text = schema_of_layouts(layouts, count, &size);
        write_schema(request, text, size);
    }
    for (size_t i = 0; i < count; i++)
        ut_layout_free(layouts[i]);
    free(layouts);
    return request->diag->errors == 0;
}

static bool act(struct request *request, const char *action)
{
    static const struct {
        const char *name;
        const char *operand;
        bool (*run)(struct request *request);
    } actions[] = {
        {"check", "FILE", check},
        {"gen", "FILE", generate},
        {"export", "PATH", export_layouts},
        {"import", "BINARY", import_structs},
    };
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(action, actions[i].name) != 0)
            continue;
        if (request->reading.paths.count == 0)
            return diag_usage(request->diag, "%s needs a %s", actions[i].name, actions[i].operand);
        if (request->prefix && actions[i].run != generate)
            return diag_usage(request->diag, "--prefix goes with gen only");
        return actions[i].run(request);
    }
    return diag_usage(request->diag, "unknown action '%s'; expected check, gen, export or import", action);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    static const struct option_row rows[] = {
        {"-o --output", option_text, offsetof(struct request, output), NULL},
        {"--prefix", option_text, offsetof(struct request, prefix), NULL},
        {0},
    };
    struct request request = {.diag = diag};
    word_list operands = {0};
    const struct option_table tables[] = {{rows, &request}, {read_option_rows, &request.reading}, {0}};
    bool is_ready =
        options_parse(tables, words, count, &operands, diag) && read_options_finish(&request.reading, diag);
    for (size_t i = 1; is_ready && i < operands.count; i++)
        is_ready = ARRAY_PUSH(&request.reading.paths, operands.items[i]) || diag_no_memory(diag);
    if (is_ready && operands.count == 0)
        diag_usage(diag, "say what to do: check, gen, export or import");
    else if (is_ready)
        act(&request, operands.items[0]);
    free(operands.items);
    read_options_release(&request.reading);
}

const struct command schema_command = {
    "schema", "Check a YAML schema, make a C header of it, or export or import one", help, run, true};
