/* One field by itself: its name, its type, and how it is shown. */
#include <stdlib.h>
#include <string.h>

#include "schema/layout_codec.h"
#include "schema/yaml/reader.h"

static bool copy_text(struct ut_reader *reader, const struct ut_node *node, const char *what, char **copy)
{
    if (!node)
        return true;
    if (!ut_read_text(reader, node, what, false))
        return false;
    *copy = strdup(node->text);
    return *copy || ut_problem_no_memory(reader->problems);
}

/* The memory of a layout is mostly its fields, and its encoding has at least 27 bytes for each. */
static size_t memory_of_encoding(size_t size)
{
    return 3 * size;
}

static bool read_nested(struct ut_reader *reader, struct ut_struct_source *source, struct ut_place use,
                        struct ut_field *field)
{
    if (!ut_read_struct(reader, source, use))
        return false;
    size_t size;
    uint8_t *bytes = ut_schema_encode(source->result->layout, &size);
    if (!bytes)
        return ut_problem_no_memory(reader->problems);
    const char *refusal = NULL;
    if (ut_reader_charge(reader, use, memory_of_encoding(size)))
        field->nested = ut_layout_decode(bytes, size, &refusal);
    free(bytes);
    if (refusal)
        ut_problem(reader->problems, use, "%s", refusal);
    field->type = UT_TYPE_STRUCT;
    source->result->is_nested = true;
    return field->nested != NULL;
}

static bool read_type(struct ut_reader *reader, const struct ut_node *node, struct ut_field *field,
                      struct ut_schema_field *details)
{
    if (!ut_read_text(reader, node, "'type'", false))
        return false;
    struct ut_struct_source *source = ut_name_index_find(&reader->structs, node->text);
    const int built_in = ut_word_value(&ut_type_words, node->text);
    if (source && built_in != UT_NO_WORD)
        return ut_problem(reader->problems, node->place,
                          "'%s' names both a struct and a built-in type; rename the struct", node->text);
    if (source) {
        details->nested = source->result;
        return read_nested(reader, source, node->place, field);
    }
    if (built_in != UT_NO_WORD) {
        field->type = (enum ut_type)built_in;
        return true;
    }
    if (strchr(node->text, '['))
        return ut_problem(reader->problems, node->place,
                          "unknown type '%.80s'; write an array as in 'type: char, count: 24'", node->text);
    if (ut_name_index_find(&reader->enums, node->text))
        return ut_problem(reader->problems, node->place,
                          "'%.80s' is an enum, which has no size; write 'type: uint32, enum: %.80s'",
                          node->text, node->text);
    struct ut_guess guess = {.word = node->text};
    ut_guess_struct(reader, &guess);
    return ut_word_refuse(&ut_type_words, &guess, node->place, reader->problems);
}

static bool read_naming(struct ut_reader *reader, const struct ut_keyed *keys, struct ut_field *field,
                        struct ut_schema_field *details)
{
    const struct ut_node *values = keys->at[UT_KEY_ENUM];
    const struct ut_node *flags = keys->at[UT_KEY_FLAGS];
    if (values && flags)
        return ut_problem(reader->problems, flags->place, "a field has 'enum' or 'flags', not both");
    if (!values && !flags)
        return true;
    field->naming = values ? UT_NAMING_ENUM : UT_NAMING_FLAGS;
    details->names = ut_read_field_names(reader, values ? values : flags, field);
    return details->names != NULL;
}

static bool read_role(struct ut_reader *reader, const struct ut_node *node, struct ut_field *field)
{
    int role = UT_ROLE_NONE;
    if (!ut_read_word(reader, node, &ut_role_words, &role))
        return false;
    field->role = (enum ut_role)role;
    if (role == UT_ROLE_SITE)
        return field->type == UT_TYPE_CHAR ||
               ut_problem(reader->problems, node->place, "the role '%s' needs an array of char", node->text);
    const bool may_be_array = role == UT_ROLE_PEER || role == UT_ROLE_SENT || role == UT_ROLE_RECEIVED;
    const bool is_integer = field->type <= UT_TYPE_UINT64 && (!field->is_array || may_be_array);
    if (role == UT_ROLE_NONE || role == UT_ROLE_MATCH || is_integer ||
        (role == UT_ROLE_GROUP && field->type == UT_TYPE_CHAR))
        return true;
    return ut_problem(reader->problems, node->place, "the role '%s' needs a single integer%s", node->text,
                      role == UT_ROLE_GROUP ? " or an array of char" : "");
}

static bool read_clock(struct ut_reader *reader, const struct ut_node *node, struct ut_field *field)
{
    if (node && (field->type > UT_TYPE_UINT64 || field->type == UT_TYPE_CHAR || field->is_array))
        return ut_problem(reader->problems, node->place, "'clock' needs a single integer");
    return copy_text(reader, node, "'clock'", &field->clock) &&
           (!node || strlen(field->clock) < UT_CLOCK_NAME_SIZE ||
            ut_problem(reader->problems, node->place, "a clock's name has at most %d bytes",
                       UT_CLOCK_NAME_SIZE - 1));
}

static bool read_show(struct ut_reader *reader, const struct ut_node *node, struct ut_field *field)
{
    if (node && field->nested)
        return ut_problem(reader->problems, node->place, "'show' belongs on the fields of the nested struct");
    int show = field->type == UT_TYPE_CHAR ? UT_SHOW_CHAR : UT_SHOW_DEC;
    const bool good = ut_read_word(reader, node, &ut_show_words, &show);
    field->show = (enum ut_show)show;
    if (node && show >= UT_SHOW_SYMBOL && (field->type > UT_TYPE_UINT64 || field->type == UT_TYPE_CHAR))
        return ut_problem(reader->problems, node->place, "'show: %s' needs an integer type", node->text);
    return good;
}

static bool read_bits(struct ut_reader *reader, const struct ut_node *node, struct ut_field *field)
{
    if (!node)
        return true;
    if (node->kind != UT_NODE_SCALAR)
        return ut_problem(reader->problems, node->place,
                          "'bits' is the width of a bit-field; name bits under 'flags'");
    if (field->type > UT_TYPE_UINT64 || field->type == UT_TYPE_CHAR || field->is_array)
        return ut_problem(reader->problems, node->place, "'bits' needs a single integer, not %s",
                          field->is_array ? "an array" : ut_type_name(field->type));
    uint32_t bits = 0;
    const bool good = ut_read_number(reader, node, "'bits'", 1, 8 * ut_type_size(field->type), &bits);
    field->bits = (uint8_t)bits;
    return good;
}

bool ut_read_field(struct ut_reader *reader, const struct ut_keyed *keys, struct ut_field *field,
                   struct ut_schema_field *details)
{
    const struct ut_node *name = keys->at[UT_KEY_NAME];
    const struct ut_node *label = keys->at[UT_KEY_LABEL];
    *details = (struct ut_schema_field){.name = name->text, .place = name->place};
    field->count = 1;
    field->is_array = keys->at[UT_KEY_COUNT] != NULL;
    bool good = !label || ut_read_text(reader, name, "'name'", false);
    good &= copy_text(reader, label ? label : name, label ? "'label'" : "'name'", &field->name);
    good &= copy_text(reader, keys->at[UT_KEY_UNIT], "'unit'", &field->unit);
    good &= ut_read_number(reader, keys->at[UT_KEY_COUNT], "'count'", 1, UT_LAYOUT_SIZE_MAX, &field->count);
    if (!read_type(reader, keys->at[UT_KEY_TYPE], field, details) ||
        !read_bits(reader, keys->at[UT_KEY_BITS], field))
        return false;
    good &= read_show(reader, keys->at[UT_KEY_SHOW], field);
    good &= read_clock(reader, keys->at[UT_KEY_CLOCK], field);
    good &= read_role(reader, keys->at[UT_KEY_ROLE], field);
    return read_naming(reader, keys, field, details) && good;
}
