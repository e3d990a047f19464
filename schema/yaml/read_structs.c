/* One struct: its fields as a whole, where they lie, and its size. */
#include "schema/yaml/reader.h"

struct draft {
    struct ut_reader *reader;
    struct ut_schema_struct *result;
    struct ut_layout *layout;
    struct ut_placer placer;
    struct ut_name_index names;            /* Of the node of each field's name. */
    const struct ut_node *roles[UT_ROLES]; /* Likewise. */
    bool failed;
};

void ut_guess_struct(const struct ut_reader *reader, struct ut_guess *guess)
{
    for (size_t i = 0; i < reader->schema->struct_count; i++)
        ut_guess_consider(guess, reader->schema->structs[i].key, reader->schema->structs[i].key);
}

static bool check_unique(struct draft *draft, const struct ut_keyed *keys, enum ut_role role)
{
    struct ut_problems *problems = draft->reader->problems;
    const struct ut_node *name = keys->at[UT_KEY_NAME];
    void **first = ut_name_index_slot(&draft->names, name->text);
    if (!first)
        return ut_problem_no_memory(problems);
    if (*first)
        return ut_problem(problems, name->place, "duplicate field '%.80s', first on line %u", name->text,
                          ((const struct ut_node *)*first)->place.line);
    *first = (void *)name;
    if (role == UT_ROLE_NONE || role == UT_ROLE_MATCH)
        return true;
    if (draft->roles[role])
        return ut_problem(problems, keys->at[UT_KEY_ROLE]->place, "field '%.80s' already has the role '%s'",
                          draft->roles[role]->text, ut_word_name(&ut_role_words, (int)role));
    draft->roles[role] = name;
    return true;
}

static bool read_position(struct draft *draft, const struct ut_keyed *keys, uint32_t alignment,
                          struct ut_field *field)
{
    struct ut_reader *reader = draft->reader;
    const struct ut_node *offset_node = keys->at[UT_KEY_OFFSET], *bit_node = keys->at[UT_KEY_BIT_OFFSET];
    if (bit_node && (!offset_node || field->bits == 0))
        return ut_problem(reader->problems, bit_node->place, "'bit_offset' needs '%s'",
                          offset_node ? "bits" : "offset");
    if (!offset_node && draft->result->arrangement == UT_ARRANGEMENT_AUTO) {
        field->declared_offset = UT_NO_OFFSET;
        return field->bits == 0 || ut_problem(reader->problems, keys->at[UT_KEY_BITS]->place,
                                              "under 'layout: auto' a bit-field needs an 'offset'");
    }
    uint32_t offset = 0, bit = offset_node ? 0 : ut_placer_start(&draft->placer, alignment, field->bits);
    if (!ut_read_number(reader, offset_node, "'offset'", 0, UT_LAYOUT_SIZE_MAX - 1, &offset) ||
        !ut_read_number(reader, bit_node, "'bit_offset'", 0, 8 * UT_LAYOUT_SIZE_MAX - 1, &bit))
        return false;
    field->declared_offset = offset + bit / 8;
    field->bit_offset = bit % 8;
    return true;
}

static bool place_field(struct draft *draft, const struct ut_keyed *keys, struct ut_field *field,
                        const struct ut_schema_field *details)
{
    struct ut_reader *reader = draft->reader;
    struct ut_layout *layout = draft->layout;
    const struct ut_place place = keys->at[keys->at[UT_KEY_OFFSET] ? UT_KEY_OFFSET : UT_KEY_NAME]->place;
    const uint32_t alignment = details->nested ? details->nested->alignment : ut_type_size(field->type);
    int may_overlap = false;
    if (!read_position(draft, keys, alignment, field) ||
        !ut_read_word(reader, keys->at[UT_KEY_OVERLAPS], &ut_truth_words, &may_overlap))
        return false;
    const uint32_t index = layout->field_count;
    const char *refusal = ut_layout_add(layout, field);
    if (refusal)
        return ut_problem(reader->problems, place, "field '%.80s': %s", details->name, refusal);
    draft->result->fields[index] = *details;

    const struct ut_field *added = &layout->fields[index];
    const struct ut_bit_range range = ut_field_range(added, UT_READING_PACKED);
    /* After a failure the implied offsets are off, and an overlap would be a false alarm. */
    const bool is_suspect = range.start < draft->placer.end_bit && !may_overlap && !draft->failed;
    const struct ut_field *other = is_suspect ? ut_overlapped_field(layout, index) : NULL;
    ut_placer_add(&draft->placer, range, alignment, added->bits);
    if (!other)
        return true;
    const struct ut_bit_range taken = ut_field_range(other, UT_READING_PACKED);
    const uint32_t unit = added->bits != 0 || other->bits != 0 ? 1 : 8;
    return ut_problem(
        reader->problems, place,
        "field '%.80s' at %s %u overlaps '%.80s', %s %u to %u; for a union, add 'overlaps: true'",
        details->name, unit == 1 ? "bit" : "offset", range.start / unit,
        draft->result->fields[other - layout->fields].name, unit == 1 ? "bits" : "bytes", taken.start / unit,
        taken.end / unit - 1);
}

static bool add_field(struct draft *draft, const struct ut_node *node)
{
    struct ut_reader *reader = draft->reader;
    struct ut_keyed keys;
    if (!ut_read_kind(reader, node, UT_NODE_MAPPING, "a field, such as {name: id, type: uint32},"))
        return false;
    const bool keys_known = ut_read_keys(reader, node, &ut_field_keys, &keys);
    if (!keys.at[UT_KEY_NAME] || !keys.at[UT_KEY_TYPE])
        return keys_known && ut_problem(reader->problems, node->place, "the field has no '%s'",
                                        keys.at[UT_KEY_NAME] ? "type" : "name");
    struct ut_field field = {0};
    struct ut_schema_field details;
    const bool added = ut_read_field(reader, &keys, &field, &details) &&
                       check_unique(draft, &keys, field.role) && place_field(draft, &keys, &field, &details);
    ut_field_release(&field);
    return added && keys_known;
}

/* A list within the list is spliced in, so that an alias can stand for fields that structs share. */
static void add_fields(struct draft *draft, const struct ut_node *list)
{
    for (uint32_t i = 0; i < list->count && !draft->reader->problems->gave_up; i++) {
        if (list->children[i]->kind == UT_NODE_LIST)
            add_fields(draft, list->children[i]);
        else if (!add_field(draft, list->children[i]))
            draft->failed = true;
    }
}

static size_t count_fields(const struct ut_node *list)
{
    size_t count = 0;
    for (uint32_t i = 0; i < list->count; i++)
        count += list->children[i]->kind == UT_NODE_LIST ? count_fields(list->children[i]) : 1;
    return count;
}

static bool read_fields(struct draft *draft, const struct ut_node *list)
{
    struct ut_reader *reader = draft->reader;
    if (!ut_read_kind(reader, list, UT_NODE_LIST, "'fields'"))
        return false;
    const size_t count = count_fields(list);
    if (count == 0 && draft->result->arrangement != UT_ARRANGEMENT_AUTO)
        return ut_problem(reader->problems, list->place, "'fields' is empty");
    if (count > UT_LAYOUT_FIELDS_MAX)
        return ut_problem(reader->problems, list->place, "%zu fields pass the limit of %d", count,
                          UT_LAYOUT_FIELDS_MAX);
    draft->result->fields = ut_reader_allocate(reader, count, sizeof *draft->result->fields);
    if (!draft->result->fields)
        return false;
    add_fields(draft, list);
    ut_name_index_release(&draft->names);
    return !draft->failed && !reader->problems->gave_up;
}

static bool read_size(struct draft *draft, const struct ut_node *node)
{
    struct ut_layout *layout = draft->layout;
    if (draft->result->arrangement != UT_ARRANGEMENT_AUTO)
        layout->declared_size = ut_placer_size(&draft->placer);
    if (!ut_read_number(draft->reader, node, "'size'", 1, UT_LAYOUT_SIZE_MAX, &layout->declared_size))
        return false;
    draft->result->alignment = ut_placer_alignment(&draft->placer, layout->declared_size);
    const uint32_t end = layout->end[UT_READING_NATURAL];
    return !node || layout->declared_size >= end ||
           ut_problem(draft->reader->problems, node->place, "'size' is %u, but the fields take %u bytes",
                      layout->declared_size, end);
}

static bool read_c_type(struct draft *draft, const struct ut_node *node)
{
    if (!node)
        return true;
    if (!ut_read_text(draft->reader, node, "'c_type'", false))
        return false;
    if (!ut_schema_is_c_type(node->text))
        return ut_problem(
            draft->reader->problems, node->place,
            "'c_type' must be a type's name, such as 'struct hw_cqe', 'cqe_t' or 'hw::Cqe', not '%.80s'",
            node->text);
    return (draft->layout->c_type = strdup(node->text)) || ut_problem_no_memory(draft->reader->problems);
}

static bool read_body(struct ut_reader *reader, const struct ut_node *node, struct ut_schema_struct *result)
{
    struct ut_keyed keys;
    if (node->kind == UT_NODE_LIST)
        return ut_problem(reader->problems, node->place, "a struct's list goes under the key 'fields'");
    if (!ut_read_kind(reader, node, UT_NODE_MAPPING, "a struct"))
        return false;
    bool good = ut_read_keys(reader, node, &ut_struct_keys, &keys);
    if (!keys.at[UT_KEY_FIELDS])
        return good &&
               ut_problem(reader->problems, result->place, "struct '%.80s' has no 'fields'", result->key);

    const struct ut_node *label = keys.at[UT_KEY_LABEL];
    int arrangement = UT_ARRANGEMENT_NATURAL;
    good &= !label || ut_read_text(reader, label, "'label'", true);
    good &= ut_read_word(reader, keys.at[UT_KEY_LAYOUT], &ut_arrangement_words, &arrangement);
    good &=
        ut_read_number(reader, keys.at[UT_KEY_REPLACES], "'replaces'", 0, UINT32_MAX, &result->fingerprint);
    result->has_fingerprint = keys.at[UT_KEY_REPLACES] != NULL;
    result->arrangement = (enum ut_arrangement)arrangement;

    struct draft draft = {.reader = reader, .result = result, .failed = !good};
    draft.placer.packed = arrangement == UT_ARRANGEMENT_PACKED;
    result->layout = draft.layout = ut_layout_create(label ? label->text : result->key);
    if (!draft.layout)
        return ut_problem_no_memory(reader->problems);
    draft.failed |= !read_c_type(&draft, keys.at[UT_KEY_C_TYPE]);
    return read_fields(&draft, keys.at[UT_KEY_FIELDS]) && read_size(&draft, keys.at[UT_KEY_SIZE]);
}

bool ut_read_struct(struct ut_reader *reader, struct ut_struct_source *source, struct ut_place use)
{
    if (source->progress == UT_PROGRESS_READING)
        return ut_problem(reader->problems, use, "struct '%.80s' contains itself", source->result->key);
    if (source->progress != UT_PROGRESS_UNREAD)
        return source->progress == UT_PROGRESS_READ;
    if (reader->depth == UT_LAYOUT_DEPTH_MAX)
        return ut_problem(reader->problems, use, "structs nest more than %d deep", UT_LAYOUT_DEPTH_MAX);
    source->progress = UT_PROGRESS_READING;
    reader->depth++;
    const bool read = read_body(reader, source->node, source->result);
    reader->depth--;
    source->progress = read ? UT_PROGRESS_READ : UT_PROGRESS_FAILED;
    return read;
}
