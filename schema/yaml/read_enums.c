/* Enums and flags: lists of named values, and the copy of one that a field takes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "schema/yaml/reader.h"

/* `0: nop`, or in C's order `nop: 0`. */
static bool read_pair(struct ut_reader *reader, const struct ut_node *key, const struct ut_node *value,
                      struct ut_schema_constant *constant)
{
    if (ut_node_is_empty(value) && strchr(key->text, ':'))
        return ut_problem(reader->problems, key->place, "'%.80s' needs a space after its colon", key->text);
    const bool name_first = !ut_node_is_number(key) && ut_node_is_number(value);
    const struct ut_node *name = name_first ? key : value;
    constant->name = name->text;
    return ut_read_constant(reader, name_first ? value : key, "a value", constant) &&
           ut_read_text(reader, name, "a value's name", false);
}

static int compare_constants(const void *left, const void *right)
{
    const struct ut_schema_constant *a = left;
    const struct ut_schema_constant *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    if (a->place.line != b->place.line)
        return a->place.line < b->place.line ? -1 : 1;
    return (a->place.column > b->place.column) - (a->place.column < b->place.column);
}

/* Sorts the constants. */
static bool check_distinct(struct ut_reader *reader, struct ut_schema_constant *constants, uint32_t count)
{
    qsort(constants, count, sizeof *constants, compare_constants);
    for (uint32_t i = 1; i < count; i++) {
        ut_number_text text;
        if (constants[i].value == constants[i - 1].value)
            return ut_problem(
                reader->problems, constants[i].place, "%s already has the name '%.80s', on line %u",
                ut_schema_spell(&constants[i], text), constants[i - 1].name, constants[i - 1].place.line);
    }
    return true;
}

/* With `field`, the values are compared as that field holds them. */
static bool check_values(struct ut_reader *reader, const struct ut_schema_enum *names,
                         const struct ut_field *field)
{
    struct ut_schema_constant *sorted = calloc(names->count, sizeof *sorted);
    if (!sorted)
        return ut_problem_no_memory(reader->problems);
    for (uint32_t i = 0; i < names->count; i++) {
        sorted[i] = names->constants[i];
        sorted[i].value = field ? field->values[i].value : sorted[i].value;
    }
    const bool distinct = check_distinct(reader, sorted, names->count);
    free(sorted);
    return distinct;
}

bool ut_read_enum(struct ut_reader *reader, const struct ut_node *node, struct ut_schema_enum *result)
{
    const bool is_list = node->kind == UT_NODE_LIST;
    if (!is_list && !ut_read_kind(reader, node, UT_NODE_MAPPING, "an enum"))
        return false;
    const uint32_t count = is_list ? node->count : node->count / 2;
    if (count == 0)
        return ut_problem(reader->problems, node->place, "no values are named");
    struct ut_schema_constant *constants = ut_reader_allocate(reader, count, sizeof *constants);
    bool good = constants != NULL;
    for (uint32_t i = 0; constants && i < count && !reader->problems->gave_up; i++) {
        if (is_list) {
            const struct ut_node *name = node->children[i];
            constants[i] = (struct ut_schema_constant){.name = name->text, .value = i, .place = name->place};
            good &= ut_read_text(reader, name, "a value's name", false);
        } else {
            good &= read_pair(reader, node->children[2 * i], node->children[2 * i + 1], &constants[i]);
        }
    }
    const struct ut_schema_enum read = {result->name, constants, count};
    if (!good || reader->problems->gave_up || !check_values(reader, &read, NULL))
        return false;
    *result = read;
    return true;
}

static const struct ut_schema_enum *find_enum(struct ut_reader *reader, const struct ut_node *node,
                                              const char *what)
{
    if (!ut_read_text(reader, node, what, false))
        return NULL;
    const struct ut_schema_enum *names = ut_name_index_find(&reader->enums, node->text);
    if (names)
        return names->count > 0 ? names : NULL;
    struct ut_guess guess = {.word = node->text};
    for (size_t i = 0; i < reader->schema->enum_count; i++)
        ut_guess_consider(&guess, reader->schema->enums[i].name, reader->schema->enums[i].name);
    ut_problem_unknown(reader->problems, node->place, "enum", &guess, "define it under 'enums'");
    return NULL;
}

static bool fits(const struct ut_schema_constant *constant, const struct ut_field *field)
{
    const uint64_t loaded = ut_field_narrow(field, constant->value);
    const bool is_signed = ut_type_is_signed(field->type);
    if (constant->is_negative)
        return is_signed && loaded == constant->value;
    const bool may_set_sign = constant->is_bits || field->naming == UT_NAMING_FLAGS;
    const uint64_t most = UINT64_MAX >> (64 - ut_field_bits(field)) >> (is_signed && !may_set_sign);
    return constant->value <= most;
}

static bool copy_values(struct ut_reader *reader, const struct ut_schema_enum *names, struct ut_place use,
                        struct ut_field *field)
{
    field->values = calloc(names->count, sizeof *field->values);
    field->enum_name = names->name ? strdup(names->name) : NULL;
    if (!field->values || (names->name && !field->enum_name))
        return ut_problem_no_memory(reader->problems);
    for (uint32_t i = 0; i < names->count; i++) {
        const struct ut_schema_constant *constant = &names->constants[i];
        ut_number_text text;
        char bits[16] = "";
        if (field->bits != 0)
            snprintf(bits, sizeof bits, "%u bits of ", field->bits);
        if (!fits(constant, field))
            return ut_problem(reader->problems, names->name ? use : constant->place,
                              "'%.80s' is %s, which does not fit in %s%s", constant->name,
                              ut_schema_spell(constant, text), bits, ut_type_name(field->type));
        if (!ut_reader_charge(reader, use, sizeof *field->values + strlen(constant->name)))
            return false;
        struct ut_named_value *named = &field->values[field->value_count++];
        *named = (struct ut_named_value){ut_field_narrow(field, constant->value), strdup(constant->name)};
        if (!named->name)
            return ut_problem_no_memory(reader->problems);
    }
    return !ut_type_is_signed(field->type) || check_values(reader, names, field);
}

const struct ut_schema_enum *ut_read_field_names(struct ut_reader *reader, const struct ut_node *node,
                                                 struct ut_field *field)
{
    const char *what = field->naming == UT_NAMING_ENUM ? "'enum'" : "'flags'";
    if (field->nested || ut_type_is_float(field->type)) {
        ut_problem(reader->problems, node->place, "%s needs an integer type, not %s", what,
                   ut_type_name(field->type));
        return NULL;
    }
    if (node->kind == UT_NODE_LIST && field->naming == UT_NAMING_FLAGS) {
        ut_problem(reader->problems, node->place, "flags need their masks, as in {0x1: done, 0x4: fault}");
        return NULL;
    }
    const struct ut_schema_enum *names;
    if (node->kind == UT_NODE_SCALAR) {
        names = find_enum(reader, node, what);
    } else {
        struct ut_schema_enum *own = ut_reader_allocate(reader, 1, sizeof *own);
        names = own && ut_read_enum(reader, node, own) ? own : NULL;
    }
    return names && copy_values(reader, names, node->place, field) ? names : NULL;
}
