#include "schema/cgen/c_header.h"

#include <stdio.h>
#include <stdlib.h>

#include "schema/cgen/c_writer.h"
#include "schema/layout_codec.h"

enum {
    BYTES_PER_LINE = 16
};

/* With no `objects`, one object has all structs that are not part of another. Returns the first that does not
 * fit. */
static const struct ut_schema_struct *fill_implied_object(const struct ut_schema *schema,
                                                          struct ut_schema_object *object)
{
    *object = (struct ut_schema_object){.glob = ""};
    size_t type = 0;
    for (size_t i = 0; i < schema->struct_count; i++) {
        if (schema->structs[i].is_nested)
            continue;
        if (type == UT_BUFFER_TYPES)
            return &schema->structs[i];
        object->structs[type++] = &schema->structs[i];
    }
    return NULL;
}

bool c_header_check(const struct ut_schema *schema, const char *path, struct diag *diag)
{
    struct ut_schema_object implied;
    const struct ut_schema_struct *surplus =
        schema->object_count ? NULL : fill_implied_object(schema, &implied);
    bool good = !surplus ||
                diag_error(diag, "%s:%u:%u: an object has at most %d structs; divide them up under 'objects'",
                           path, surplus->place.line, surplus->place.column, UT_BUFFER_TYPES);
    for (size_t i = 0; i < schema->struct_count; i++) {
        const struct ut_schema_struct *source = &schema->structs[i];
        if (source->layout->c_type)
            good &= c_checks_are_possible(source, path, diag);
        if (ut_layout_encode(source->layout, NULL, 0) > UT_ENTRY_MAX)
            good = diag_error(
                diag, "%s:%u:%u: the names in struct '%.80s' pass the %d KiB that a dump can carry", path,
                source->place.line, source->place.column, source->key, UT_ENTRY_MAX / 1024);
        else if (ut_layout_size(source->layout) > UT_PAYLOAD_MAX)
            diag_warning(diag, "%s:%u:%u: struct '%.80s' has %u bytes; its records will be cut at %d", path,
                         source->place.line, source->place.column, source->key,
                         ut_layout_size(source->layout), UT_PAYLOAD_MAX);
    }
    return c_spans_check(schema, path, diag) && good;
}

static struct c_name joined(struct c_name name, const char *first, const char *second)
{
    c_name_append(&name, first);
    c_name_append(&name, second);
    return name;
}

static const char *claim_global(struct c_writer *writer, struct c_name name)
{
    c_name_settle(&name);
    const char *claimed = unique_name(&writer->globals, name.text);
    writer->lacks_memory |= !claimed;
    return claimed ? claimed : "";
}

const char *c_writer_claim(struct c_writer *writer, const char *first, const char *second)
{
    return claim_global(writer, joined(writer->prefix, first, second));
}

static const char *name_type(struct c_writer *writer, const struct ut_schema_struct *source)
{
    if (source->layout->c_type)
        return source->layout->c_type;
    char type[sizeof "struct " + sizeof(struct c_name) + 16];
    snprintf(type, sizeof type, "struct %s", c_writer_claim(writer, source->key, ""));
    const uint32_t number = table_add(&writer->types, type, strlen(type));
    writer->lacks_memory |= number == TABLE_NONE;
    return number != TABLE_NONE ? table_key(&writer->types, number, NULL) : "struct ";
}

static const char *claim_macro(struct c_writer *writer, struct c_name name)
{
    c_name_to_upper(&name);
    const char *claimed = claim_global(writer, name);
    writer->lacks_memory |= table_add(&writer->macros, claimed, strlen(claimed)) == TABLE_NONE;
    return claimed;
}

static void write_opening(struct c_writer *writer)
{
    const char *guard = claim_macro(writer, joined(writer->prefix, "utrace_schema_h", ""));
    const char *assert = writer->assert_macro =
        claim_macro(writer, joined(writer->prefix, "assert_layout", ""));
    output_format(writer->output,
                  "/* Written by `utrace schema gen`. Edit the schema, not this file. */\n"
                  "#ifndef %s\n#define %s\n\n#include <utrace.h>\n\n"
                  "#if defined(__cplusplus)\n"
                  "#define %s(condition) static_assert(condition, #condition)\n"
                  "#elif __STDC_VERSION__ >= 201112L\n"
                  "#define %s(condition) _Static_assert(condition, #condition)\n"
                  "#else\n"
                  "#define %s(condition) extern char %s[(condition) ? 1 : -1]\n"
                  "#endif\n\n",
                  guard, guard, assert, assert, assert,
                  claim_global(writer, joined(writer->prefix, "layout_is_as_in_schema", "")));
}

static void write_constants(struct c_writer *writer, struct c_name stem, const struct ut_schema_enum *names)
{
    for (const struct ut_schema_constant *constant = names->constants;
         constant < names->constants + names->count; constant++) {
        ut_number_text number;
        ut_schema_spell(constant, number);
        const struct c_name named = joined(stem, constant->name, "");
        const bool has_letters = strcmp(named.text, stem.text) != 0;
        const char *name = claim_macro(writer, has_letters ? named : joined(stem, number, ""));
        if (constant->is_negative && (int64_t)constant->value == INT64_MIN)
            output_format(writer->output, "#define %s INT64_MIN\n", name);
        else if (constant->is_negative)
            output_format(writer->output, "#define %s (%s)\n", name, number);
        else
            output_format(writer->output, "#define %s %s%s\n", name, number,
                          constant->value > INT64_MAX ? "u" : "");
    }
    output_char(writer->output, '\n');
}

static void write_all_constants(struct c_writer *writer)
{
    const struct ut_schema *schema = writer->schema;
    for (size_t i = 0; i < schema->enum_count; i++)
        write_constants(writer, joined(writer->prefix, schema->enums[i].name, ""), &schema->enums[i]);
    for (size_t i = 0; i < schema->struct_count; i++) {
        const struct ut_schema_struct *source = &schema->structs[i];
        for (uint32_t f = 0; f < source->layout->field_count; f++) {
            const struct ut_schema_field *field = &source->fields[f];
            if (field->names && !field->names->name)
                write_constants(writer, joined(writer->prefix, source->key, field->name), field->names);
        }
    }
}

static void write_register_function(struct c_writer *writer, const struct ut_schema_struct *source)
{
    struct output *output = writer->output;
    size_t size;
    uint8_t *bytes = ut_schema_encode(source->layout, &size);
    if (!bytes) {
        writer->lacks_memory = true;
        return;
    }
    const char *name = claim_global(writer, joined(writer->prefix, "register", source->key));
    c_struct_of(writer, source)->register_function = name;
    output_format(output,
                  "/* Gives `entry` the layout, with its enums, flags, units and roles. */\n"
                  "static inline __attribute__((unused)) void %s(TraceStructEntry *entry)\n"
                  "{\n    static const unsigned char layout[] = {",
                  name);
    for (size_t i = 0; i < size; i++)
        output_format(output, "%s0x%02x,", i % BYTES_PER_LINE == 0 ? "\n        " : " ", bytes[i]);
    output_string(output, "\n    };\n"
                          "    UTRACE_IF_PRESENT_(UtraceStructEntryLoad, entry, layout, sizeof layout);\n");
    if (c_struct_of(writer, source)->bits_function)
        output_format(
            output,
            "    if (!%s())\n"
            "        UTRACE_ITEM_(*entry, \"(the bit-fields of the C type differ from the schema)\", "
            "UTRACE_UNKNOWN_TYPE_, 0, 0);\n",
            c_struct_of(writer, source)->bits_function);
    output_string(output, "}\n\n");
    free(bytes);
}

static void write_create_function(struct c_writer *writer, struct c_name stem,
                                  const struct ut_schema_object *object)
{
    struct output *output = writer->output;
    output_format(output,
                  "/* UtraceTryCreate with the layouts registered. `attr` may be null. */\n"
                  "static inline __attribute__((unused)) TraHandle\n"
                  "%s(TracerType type, const char *name, const TraceAttr *attr)\n{\n"
                  "    TraceAttr all;\n"
                  "    TraHandle handle;\n",
                  claim_global(writer, joined(stem, "create_object", "")));
    for (int type = 0; type < UT_BUFFER_TYPES; type++) {
        if (object->structs[type])
            output_format(output, "    TRACE_STRUCT_DEFINE_ENTRY(entry%d);\n", type);
    }
    output_string(output, "    if (attr)\n        all = *attr;\n"
                          "    else\n        __builtin_memset(&all, 0, sizeof all);\n");
    for (int type = 0; type < UT_BUFFER_TYPES; type++) {
        if (object->structs[type])
            output_format(output, "    %s(&entry%d);\n    all.handle[%d] = &entry%d;\n",
                          c_struct_of(writer, object->structs[type])->register_function, type, type, type);
    }
    output_string(output, "    handle = UtraceTryCreate(type, name, &all);\n");
    for (int type = 0; type < UT_BUFFER_TYPES; type++) {
        if (object->structs[type])
            output_format(output, "    TRACE_STRUCT_UNDEFINE_ENTRY(entry%d);\n", type);
    }
    c_spans_write(writer, object);
    output_string(output, "    return handle;\n}\n\n");
}

/* Submits are inlined and artificial, so that a record's call site is their caller. */
static void write_object(struct c_writer *writer, const struct ut_schema_object *object)
{
    const struct c_name stem = joined(writer->prefix, object->glob, "");
    write_create_function(writer, stem, object);
    for (int type = 0; type < UT_BUFFER_TYPES; type++) {
        const struct ut_schema_struct *source = object->structs[type];
        if (!source)
            continue;
        output_format(writer->output,
                      "static inline __attribute__((unused, always_inline, artificial)) TraStatus\n"
                      "%s(TraHandle handle, const %s *record)\n"
                      "{\n    return UtraceTrySubmit(handle, %d, record, sizeof *record);\n}\n\n",
                      claim_global(writer, joined(stem, "submit", source->key)),
                      c_struct_of(writer, source)->type, type);
    }
}

static void write_header(struct c_writer *writer)
{
    const struct ut_schema *schema = writer->schema;
    write_opening(writer);
    write_all_constants(writer);
    for (size_t i = 0; i < schema->struct_count; i++)
        writer->structs[i].type = name_type(writer, &schema->structs[i]);
    for (size_t i = 0; i < schema->struct_count; i++)
        c_struct_write(writer, &schema->structs[i]);
    for (size_t i = 0; i < schema->struct_count; i++)
        write_register_function(writer, &schema->structs[i]);
    if (writer->lacks_memory)
        return;
    for (size_t i = 0; i < schema->object_count; i++)
        write_object(writer, &schema->objects[i]);
    if (schema->object_count == 0) {
        struct ut_schema_object implied;
        fill_implied_object(schema, &implied);
        write_object(writer, &implied);
    }
    if (schema->span_count > 0) {
        output_format(writer->output,
                      "/* For objects that are made in other ways than by the functions above. */\n"
                      "static inline __attribute__((unused)) void %s(void)\n{\n",
                      c_writer_claim(writer, "declare_spans", ""));
        c_spans_write(writer, NULL);
        output_string(writer->output, "}\n\n");
    }
    output_format(writer->output, "#undef %s\n#endif\n", writer->assert_macro);
}

bool c_header_write(const struct ut_schema *schema, const char *path, const char *prefix,
                    struct output *output, struct diag *diag)
{
    struct c_writer writer = {
        .schema = schema, .path = path, .diag = diag, .output = output, .globals = UNIQUE_NAMES};
    c_name_append(&writer.prefix, prefix);
    writer.structs = calloc(schema->struct_count + 1, sizeof *writer.structs);
    if (!writer.structs)
        return diag_no_memory(diag);
    write_header(&writer);
    table_release(&writer.globals);
    table_release(&writer.macros);
    table_release(&writer.types);
    free(writer.structs);
    return !writer.lacks_memory || diag_no_memory(diag);
}
