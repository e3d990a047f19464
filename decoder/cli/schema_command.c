#include <stdio.h>
#include <stdlib.h>

#include "decoder/cli/command.h"
#include "decoder/export/schema.h"
#include "decoder/reader/input/overwrite.h"
#include "decoder/reader/input/schema_file.h"
#include "schema/cgen/c_header.h"
#include "schema/cgen/c_names.h"

static const char help[] =
    "usage: utrace schema check FILE...\n"
    "       utrace schema gen [-o HEADER] [--prefix NAME] FILE\n"
    "       utrace schema export [-o FILE] PATH...\n"
    "\n"
    "A schema is a YAML file that describes records: their fields, enums, flags, units and roles.\n"
    "\n"
    "  check    Reports each problem with its line and column. Prints nothing if there is none.\n"
    "  gen      Writes a C header with the structs, and functions that register and submit them.\n"
    "  export   Writes the layouts of dumps, ring files or core files as a schema.\n"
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
    OPTION_PREFIX = 0x100,
    PREFIX_MAX = 64,
};

struct request {
    const char *output;
    const char *prefix;
    char **paths;
    size_t path_count;
    struct diag diag;
};

static bool open_output(struct request *request, struct output *output)
{
    return output_spares(request->output, request->paths, request->path_count, &request->diag) &&
           output_open(output, request->output, &request->diag);
}

static enum exit_status check(struct request *request)
{
    if (request->output)
        return usage_error("schema", "check writes no output");
    for (size_t i = 0; i < request->path_count; i++)
        ut_schema_free(schema_file_read(request->paths[i], &request->diag));
    return diag_status(&request->diag);
}

/* The file's name up to its last dot. */
static struct c_name default_prefix(const char *path)
{
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(base, '.');
    char stem[PREFIX_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s", (int)(dot ? (size_t)(dot - base) : strlen(base)), base);
    struct c_name prefix = {""};
    c_name_append(&prefix, stem);
    return c_name_is_prefix(prefix.text) ? prefix : (struct c_name){"schema"};
}

static enum exit_status generate(struct request *request)
{
    if (request->path_count > 1)
        return usage_error("schema", "gen takes one FILE; name the header with -o");
    if (request->prefix && (!c_name_is_prefix(request->prefix) || strlen(request->prefix) > PREFIX_MAX))
        return usage_error("schema",
                           "--prefix needs a letter, then letters, digits or underscores, %d in all at most",
                           PREFIX_MAX);
    const char *path = request->paths[0];
    const struct c_name from_path = default_prefix(path);
    struct ut_schema *schema = schema_file_read(path, &request->diag);
    struct output output;
    if (schema && c_header_check(schema, path, &request->diag) && open_output(request, &output)) {
        c_header_write(schema, path, request->prefix ? request->prefix : from_path.text, &output,
                       &request->diag);
        output_close(&output, &request->diag);
    }
    ut_schema_free(schema);
    return diag_status(&request->diag);
}

static void write_export(struct request *request, const char *text, size_t size)
{
    struct output output;
    if (!open_output(request, &output))
        return;
    output_bytes(&output, text, size);
    if (!output_close(&output, &request->diag))
        return;
    /* A layout that was encoded by hand can break rules of schemas. The user can mend those lines. */
    struct ut_schema *schema = schema_file_parse(output.path, text, size, &request->diag);
    if (schema && schema->struct_count == 0)
        diag_warning(&request->diag, "no layouts are recorded");
    ut_schema_free(schema);
}

static enum exit_status export_layouts(struct request *request)
{
    struct trace *trace = trace_open(request->paths, request->path_count, &request->diag);
    if (!trace)
        return EXIT_FAILED;
    size_t size;
    char *text = schema_export(trace->lanes.items, trace->lanes.count, &size);
    if (text)
        write_export(request, text, size);
    else
        diag_no_memory(&request->diag);
    free(text);
    trace_free(trace);
    return diag_status(&request->diag);
}

static enum exit_status run(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"prefix", required_argument, NULL, OPTION_PREFIX},
        {0},
    };
    static const struct {
        const char *name;
        const char *operand;
        enum exit_status (*run)(struct request *request);
    } actions[] = {
        {"check", "FILE", check},
        {"gen", "FILE", generate},
        {"export", "PATH", export_layouts},
    };

    struct request request = {0};
    for (int option; (option = next_option(argc, argv, "o:", options)) != -1;) {
        if (option == '?')
            return EXIT_USAGE;
        *(option == 'o' ? &request.output : &request.prefix) = optarg;
    }
    if (optind == argc)
        return usage_error("schema", "say what to do: check, gen or export");
    request.paths = argv + optind + 1;
    request.path_count = (size_t)(argc - optind - 1);
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(argv[optind], actions[i].name) != 0)
            continue;
        if (request.path_count == 0)
            return usage_error("schema", "%s needs a %s", actions[i].name, actions[i].operand);
        if (request.prefix && actions[i].run != generate)
            return usage_error("schema", "--prefix goes with gen only");
        return actions[i].run(&request);
    }
    return usage_error("schema", "unknown action '%s'; expected check, gen or export", argv[optind]);
}

const struct command schema_command = {"schema", "Check a YAML schema, make a C header of it, or export one",
                                       help, run};
