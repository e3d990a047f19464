/* A layout as a C struct whose members lie at the same offsets. */
#include <stdlib.h>

#include "schema/cgen/c_writer.h"

struct member {
    const struct ut_field *field;
    const struct c_struct *nested;
    const char *name;
    uint32_t start;
    uint32_t end;
    uint32_t alignment;
};

struct shape {
    struct c_writer *writer;
    struct table names;
    struct member *members; /* By offset. */
    uint32_t count;
    uint32_t size;
    bool is_packed;
    bool has_union;
};

static const char *claim_member_name(struct shape *shape, struct c_name name)
{
    c_name_settle(&name);
    const char *claimed = unique_name(&shape->names, name.text);
    while (claimed && name_is_taken(&shape->writer->macros, claimed))
        claimed = unique_name(&shape->names, name.text);
    shape->writer->lacks_memory |= !claimed;
    return claimed ? claimed : "";
}

/* Names that C takes as they are choose first, so that they keep their spelling. */
static void name_members(struct shape *shape, const struct ut_schema_struct *source)
{
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < shape->count; i++) {
            if (shape->members[i].name)
                continue;
            struct c_name name = {""};
            c_name_append(&name, source->fields[i].name);
            c_name_settle(&name);
            if (pass == 1 || strcmp(name.text, source->fields[i].name) == 0)
                shape->members[i].name = claim_member_name(shape, name);
        }
    }
    for (uint32_t i = 0; i < shape->count; i++) {
        if (strcmp(shape->members[i].name, source->fields[i].name) != 0)
            diag_warning(shape->writer->diag,
                         "%s:%u:%u: field '%.80s' is %s in C; to choose, give it a 'name' and a 'label'",
                         shape->writer->path, source->fields[i].place.line, source->fields[i].place.column,
                         source->fields[i].name, shape->members[i].name);
    }
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->field, b->field);
}

/* Returns the alignment that the compiler will give the struct. */
static uint32_t arrange_members(struct shape *shape, const struct ut_schema_struct *source)
{
    const struct ut_layout *layout = source->layout;
    bool guessed;
    const enum ut_reading reading = ut_layout_reading(layout, shape->size, &guessed);
    for (uint32_t i = 0; i < shape->count; i++) {
        struct member *member = &shape->members[i];
        const struct ut_field *field = member->field = &layout->fields[i];
        member->nested = field->nested ? c_struct_of(shape->writer, source->fields[i].nested) : NULL;
        member->start = field->offset[reading];
        member->end = member->start + field->element_size * field->count;
        member->alignment = member->nested ? member->nested->alignment : field->element_size;
    }
    name_members(shape, source);
    array_sort(shape->members, shape->count, sizeof *shape->members, compare_members);

    struct ut_placer placer = {.packed = source->arrangement == UT_ARRANGEMENT_PACKED};
    for (const struct member *member = shape->members; member < shape->members + shape->count; member++) {
        shape->has_union |= member->start < placer.end;
        ut_placer_add(&placer, member->start, member->end - member->start, member->alignment);
    }
    const uint32_t alignment = shape->has_union ? 1 : ut_placer_alignment(&placer, shape->size);
    shape->is_packed = alignment < placer.widest_alignment;
    return alignment;
}

/* Only what cannot end a comment, or continue it on the next line. */
static bool is_safe_in_comment(const char *text)
{
    return text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 /%._-")] == '\0';
}

static void write_member(struct shape *shape, const struct member *member, int indent)
{
    struct output *output = shape->writer->output;
    const struct ut_field *field = member->field;
    output_format(output, "%*s", indent, "");
    if (member->nested)
        output_format(output, "struct %s", member->nested->tag);
    else if (ut_type_is_float(field->type))
        output_string(output, field->type == UT_TYPE_FLOAT32 ? "float" : "double");
    else
        output_format(output, "%s%s", ut_type_name(field->type), field->type == UT_TYPE_CHAR ? "" : "_t");
    output_format(output, " %s", member->name);
    if (field->is_array)
        output_format(output, "[%u]", field->count);
    output_char(output, ';');
    if (field->unit && is_safe_in_comment(field->unit))
        output_format(output, " /* %s */", field->unit);
    output_char(output, '\n');
}

static void write_padding(struct shape *shape, uint32_t size, int indent)
{
    output_format(shape->writer->output, "%*suint8_t %s[%u];\n", indent, "",
                  claim_member_name(shape, (struct c_name){"padding"}), size);
}

/* Padding that the compiler adds by itself is left to it, so that initialisers need not name it. */
static void pad_to(struct shape *shape, uint32_t from, uint32_t to, uint32_t alignment)
{
    if (ut_round_up(from, shape->is_packed ? 1 : alignment) != to)
        write_padding(shape, to - from, 4);
}

static void write_union(struct shape *shape, const struct member *first, const struct member *after)
{
    struct output *output = shape->writer->output;
    output_string(output, "    union __attribute__((packed)) {\n");
    for (const struct member *member = first; member < after; member++) {
        if (member->start == first->start) {
            write_member(shape, member, 8);
            continue;
        }
        output_string(output, "        struct __attribute__((packed)) {\n");
        write_padding(shape, member->start - first->start, 12);
        write_member(shape, member, 12);
        output_string(output, "        };\n");
    }
    output_string(output, "    };\n");
}

static void write_members(struct shape *shape, uint32_t alignment)
{
    const struct member *last = shape->members + shape->count;
    uint32_t end = 0;
    for (const struct member *first = shape->members, *after; first < last; first = after) {
        pad_to(shape, end, first->start, first->alignment);
        end = first->end;
        for (after = first + 1; after < last && after->start < end; after++)
            end = after->end > end ? after->end : end;
        if (after == first + 1)
            write_member(shape, first, 4);
        else
            write_union(shape, first, after);
    }
    pad_to(shape, end, shape->size, alignment);
}

void c_struct_write(struct c_writer *writer, const struct ut_schema_struct *source)
{
    const struct ut_layout *layout = source->layout;
    struct c_struct *result = c_struct_of(writer, source);
    if (result->alignment != 0)
        return;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (source->fields[i].nested)
            c_struct_write(writer, source->fields[i].nested);
    }
    struct shape shape = {.writer = writer, .names = UNIQUE_NAMES, .count = layout->field_count};
    shape.size = ut_layout_size(layout) > 0 ? ut_layout_size(layout) : 1; /* C has no empty struct. */
    shape.members = writer->lacks_memory ? NULL : calloc(shape.count + 1, sizeof *shape.members);
    if (!shape.members) {
        writer->lacks_memory = true;
        return;
    }
    result->alignment = arrange_members(&shape, source);

    struct output *output = writer->output;
    output_format(output, "%sstruct %s%s {\n", shape.has_union ? "__extension__ " : "",
                  shape.is_packed ? "__attribute__((packed)) " : "", result->tag);
    write_members(&shape, result->alignment);
    output_format(output, "};\n%s(sizeof(struct %s) == %u);\n", writer->assert_macro, result->tag,
                  shape.size);
    for (uint32_t i = 0; i < shape.count; i++)
        output_format(output, "%s(offsetof(struct %s, %s) == %u);\n", writer->assert_macro, result->tag,
                      shape.members[i].name, shape.members[i].start);
    output_char(output, '\n');
    table_release(&shape.names);
    free(shape.members);
}
