/* A layout as a C struct whose members lie at the same offsets. */
#include <stdlib.h>
#include <sys/param.h>

#include "schema/cgen/c_writer.h"

struct member {
    const struct ut_field *field;
    const struct c_struct *nested;
    const char *name;
    struct ut_bit_range range;
    uint32_t alignment;
    bool is_written;
};

struct shape {
    struct c_writer *writer;
    struct table names;
    struct member *members; /* By offset. */
    uint32_t count;
    uint32_t size;
    bool is_packed;
    bool has_union;
    bool has_bits;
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
    return a->range.start != b->range.start ? COMPARE(a->range.start, b->range.start)
                                            : COMPARE(a->field, b->field);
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
        member->range = ut_field_range(field, reading);
        member->alignment = member->nested ? member->nested->alignment : ut_type_size(field->type);
        shape->has_bits |= field->bits != 0;
    }
    name_members(shape, source);
    array_sort(shape->members, shape->count, sizeof *shape->members, compare_members);

    struct ut_placer placer = {.packed = source->arrangement == UT_ARRANGEMENT_PACKED};
    for (const struct member *member = shape->members; member < shape->members + shape->count; member++) {
        shape->has_union |= member->range.start < placer.end_bit;
        ut_placer_add(&placer, member->range, member->alignment, member->field->bits);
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
        output_string(output, member->nested->type);
    else if (ut_type_is_float(field->type))
        output_string(output, field->type == UT_TYPE_FLOAT32 ? "float" : "double");
    else
        output_format(output, "%s%s", ut_type_name(field->type), field->type == UT_TYPE_CHAR ? "" : "_t");
    output_format(output, " %s", member->name);
    if (field->is_array)
        output_format(output, "[%u]", field->count);
    if (field->bits != 0)
        output_format(output, " : %u", field->bits);
    output_char(output, ';');
    if (field->unit && is_safe_in_comment(field->unit))
        output_format(output, " /* %s */", field->unit);
    output_char(output, '\n');
}

static void write_gap(struct shape *shape, uint32_t from, uint32_t to, int indent)
{
    struct output *output = shape->writer->output;
    const uint32_t first_byte = MIN(ut_round_up(from, 8), to), last_byte = MAX(to / 8 * 8, first_byte);
    if (first_byte > from)
        output_format(output, "%*suint8_t : %u;\n", indent, "", first_byte - from);
    if (last_byte > first_byte)
        output_format(output, "%*suint8_t %s[%u];\n", indent, "",
                      claim_member_name(shape, (struct c_name){"padding"}), (last_byte - first_byte) / 8);
    if (to > last_byte)
        output_format(output, "%*suint8_t : %u;\n", indent, "", to - last_byte);
}

/* Padding that the compiler adds by itself is left to it, so that initialisers need not name it. */
static void pad_to(struct shape *shape, uint32_t from, uint32_t to, uint32_t alignment, uint32_t bits)
{
    if (ut_placer_start(&(struct ut_placer){.packed = shape->is_packed, .next_bit = from}, alignment, bits) !=
        to)
        write_gap(shape, from, to, 4);
}

static struct member *next_in_row(struct member *member, const struct member *after, uint32_t from)
{
    while (member < after && (member->is_written || member->range.start < from))
        member++;
    return member;
}

/* Members that can follow each other share a struct, so that one initialiser can set them all. */
static void write_union(struct shape *shape, struct member *first, const struct member *after)
{
    struct output *output = shape->writer->output;
    const uint32_t start = first->range.start / 8 * 8;
    output_string(output, "    union __attribute__((packed)) {\n");
    for (; (first = next_in_row(first, after, 0)) < after; first++) {
        if (first->range.start == start && next_in_row(first, after, first->range.end) == after) {
            write_member(shape, first, 8);
            continue;
        }
        output_string(output, "        struct __attribute__((packed)) {\n");
        uint32_t end = start;
        for (struct member *member = first; (member = next_in_row(member, after, end)) < after;) {
            write_gap(shape, end, member->range.start, 12);
            write_member(shape, member, 12);
            member->is_written = true;
            end = member->range.end;
        }
        output_string(output, "        };\n");
    }
    output_string(output, "    };\n");
}

static void write_members(struct shape *shape, uint32_t alignment)
{
    const struct member *last = shape->members + shape->count;
    uint32_t end = 0;
    for (struct member *first = shape->members, *after; first < last; first = after) {
        /* A union takes whole bytes, so it has all the members that share one. */
        uint32_t reach = first->range.end;
        bool overlap = false;
        for (after = first + 1; after < last && after->range.start < ut_round_up(reach, 8); after++) {
            overlap |= after->range.start < reach;
            reach = MAX(reach, after->range.end);
        }
        if (overlap) {
            pad_to(shape, end, first->range.start / 8 * 8, 1, 0);
            write_union(shape, first, after);
            end = ut_round_up(reach, 8);
        }
        for (; !overlap && first < after; end = first++->range.end) {
            pad_to(shape, end, first->range.start, first->alignment, first->field->bits);
            write_member(shape, first, 4);
        }
    }
    pad_to(shape, end, 8 * shape->size, alignment, 0);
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
    if (layout->c_type) {
        result->alignment = source->alignment;
        c_checks_write(writer, source);
        return;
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
    output_format(output, "%sstruct %s%s {\n", shape.has_union || shape.has_bits ? "__extension__ " : "",
                  shape.is_packed ? "__attribute__((packed)) " : "", result->type + strlen("struct "));
    write_members(&shape, result->alignment);
    output_format(output, "};\n%s(sizeof(%s) == %u);\n", writer->assert_macro, result->type, shape.size);
    for (const struct member *member = shape.members; member < shape.members + shape.count; member++) {
        if (member->field->bits == 0)
            output_format(output, "%s(offsetof(%s, %s) == %u);\n", writer->assert_macro, result->type,
                          member->name, member->range.start / 8);
    }
    output_char(output, '\n');
    table_release(&shape.names);
    free(shape.members);
}
