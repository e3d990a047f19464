#include "decoder/export/schema.h"

#include <stdlib.h>

#include "decoder/support/escape.h"
#include "schema/cgen/unique_names.h"
#include "schema/yaml/schema.h"
#include "schema/yaml/vocabulary.h"

/* What all the objects of one name have in common. */
struct object_use {
    struct ut_schema_object object;
    bool disputed[UT_BUFFER_TYPES];
};

/* Functions that fail do so for want of memory. */
struct export_plan {
    struct table by_encoding;                    /* Of struct ut_schema_struct. */
    struct table by_address;                     /* Of pointers to those. */
    ARRAY_OF(struct ut_schema_struct *) structs; /* Nested ones before their holders. */
    struct table enums;                          /* By name: struct ut_schema_enum. */
    struct table objects;                        /* By name: struct object_use. */
    struct table spans;                          /* By name: struct ut_schema_span. */
    struct table keys;
    struct table label_counts;
    const struct trace_process *last_process; /* Its kinds have been added. */
    ARRAY_OF(void *) owned;
};

/* Takes over new memory, or null. */
static void *own(struct export_plan *plan, void *memory)
{
    if (memory && ARRAY_PUSH(&plan->owned, memory))
        return memory;
    free(memory);
    return NULL;
}

static struct ut_schema_constant constant_of(const struct ut_field *field, const struct ut_named_value *named)
{
    struct ut_schema_constant constant = {.name = named->name, .value = named->value};
    if (field->naming == UT_NAMING_FLAGS)
        constant.value &= UINT64_MAX >> (64 - ut_field_bits(field));
    else
        constant.is_negative = ut_type_is_signed(field->type) && (int64_t)named->value < 0;
    constant.is_bits = field->naming == UT_NAMING_FLAGS || field->show == UT_SHOW_HEX;
    return constant;
}

static bool same_constants(const struct ut_schema_enum *a, const struct ut_schema_enum *b)
{
    for (uint32_t i = 0; a->count == b->count && i < a->count; i++) {
        const struct ut_schema_constant *left = &a->constants[i];
        const struct ut_schema_constant *right = &b->constants[i];
        if (left->value != right->value || left->is_negative != right->is_negative ||
            strcmp(left->name, right->name) != 0)
            return false;
    }
    return a->count == b->count;
}

/* The first enum of a name keeps it. A different one of that name is written inside its field. */
static const struct ut_schema_enum *add_enum(struct export_plan *plan, const struct ut_field *field)
{
    struct ut_schema_enum *names = own(plan, calloc(1, sizeof *names));
    if (!names || !(names->constants = own(plan, calloc(field->value_count, sizeof *names->constants))))
        return NULL;
    for (; names->count < field->value_count; names->count++)
        names->constants[names->count] = constant_of(field, &field->values[names->count]);
    if (!field->enum_name)
        return names;
    struct ut_schema_enum *shared = table_put(&plan->enums, field->enum_name, strlen(field->enum_name));
    if (shared && !shared->name)
        *shared = (struct ut_schema_enum){field->enum_name, names->constants, names->count};
    return !shared || same_constants(shared, names) ? shared : names;
}

/* The first field of each name keeps it, and the repeats get what is left. */
static bool name_fields(struct export_plan *plan, struct ut_schema_struct *added)
{
    struct table names = UNIQUE_NAMES;
    bool named = true;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; named && i < added->layout->field_count; i++) {
            const char *label = added->layout->fields[i].name;
            if (added->fields[i].name || (pass == 0 && name_is_taken(&names, label)))
                continue;
            const char *name = unique_name(&names, label);
            added->fields[i].name = name ? own(plan, strdup(name)) : NULL;
            named = added->fields[i].name != NULL;
        }
    }
    table_release(&names);
    return named;
}

static enum ut_arrangement choose_arrangement(const struct ut_schema_struct *added)
{
    const struct ut_layout *layout = added->layout;
    bool is_fixed = layout->declared_size > 0 && layout->field_count > 0;
    for (uint32_t i = 0; i < layout->field_count; i++)
        is_fixed &= layout->fields[i].declared_offset != UT_NO_OFFSET;
    if (!is_fixed)
        return UT_ARRANGEMENT_AUTO;
    struct ut_placer placer;
    if (ut_schema_place(added, UT_ARRANGEMENT_NATURAL, &placer) &&
        ut_placer_size(&placer) <= layout->declared_size)
        return UT_ARRANGEMENT_NATURAL;
    return ut_schema_place(added, UT_ARRANGEMENT_PACKED, &placer) ? UT_ARRANGEMENT_PACKED
                                                                  : UT_ARRANGEMENT_NATURAL;
}

static struct ut_schema_struct *add_layout(struct export_plan *plan, const struct ut_layout *layout);

static bool describe_struct(struct export_plan *plan, struct ut_schema_struct *added)
{
    const struct ut_layout *layout = added->layout;
    added->fields = own(plan, calloc(layout->field_count + 1, sizeof *added->fields));
    if (!added->fields || !name_fields(plan, added))
        return false;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct ut_field *field = &layout->fields[i];
        const bool has_names =
            field->naming != UT_NAMING_NONE && field->value_count > 0 && field->type <= UT_TYPE_UINT64;
        if ((field->nested && !(added->fields[i].nested = add_layout(plan, field->nested))) ||
            (has_names && !(added->fields[i].names = add_enum(plan, field))))
            return false;
    }
    added->arrangement = choose_arrangement(added);
    struct ut_placer placer;
    ut_schema_place(added, added->arrangement, &placer);
    added->alignment = ut_placer_alignment(&placer, layout->declared_size);
    uint32_t *label_count = table_put(&plan->label_counts, layout->name, strlen(layout->name));
    return label_count && ++*label_count && ARRAY_PUSH(&plan->structs, added);
}

static struct ut_schema_struct *add_layout(struct export_plan *plan, const struct ut_layout *layout)
{
    struct ut_schema_struct **known = table_put(&plan->by_address, &layout, sizeof layout);
    if (!known || *known)
        return known ? *known : NULL;
    size_t size;
    uint8_t *bytes = ut_schema_encode(layout, &size);
    *known = bytes ? table_put(&plan->by_encoding, bytes, size) : NULL;
    free(bytes);
    if (!*known || (*known)->layout)
        return *known;
    (*known)->layout = layout;
    return describe_struct(plan, *known) ? *known : NULL;
}

static bool add_spans(struct export_plan *plan, const struct trace_process *process)
{
    for (size_t i = 0; process && i < process->entries.count; i++) {
        const struct trace_entry *entry = &process->entries.items[i];
        struct ut_span_declaration declared;
        if (entry->kind != UT_ENTRY_SPAN ||
            !ut_span_decode((const char *)entry->body, entry->size, &declared))
            continue;
        struct ut_schema_span *span = table_put(&plan->spans, declared.name, strlen(declared.name));
        if (!span)
            return false;
        span->declared = declared;
    }
    return true;
}

static bool add_lane(struct export_plan *plan, const struct trace_lane *lane)
{
    const char *name = lane->info.object.name;
    struct object_use *use = table_put(&plan->objects, name, strlen(name));
    if (!use)
        return false;
    for (size_t type = 0; type < UT_BUFFER_TYPES; type++) {
        const struct ut_schema_struct *added =
            lane->layouts[type] ? add_layout(plan, lane->layouts[type]) : NULL;
        if (lane->layouts[type] && !added)
            return false;
        use->disputed[type] |= use->object.glob && use->object.structs[type] != added;
        use->object.structs[type] = use->disputed[type] ? NULL : added;
    }
    use->object.glob = name;
    const struct trace_process *process = lane->process;
    for (size_t i = 0; process && process != plan->last_process && i < process->kinds.count; i++) {
        const struct ut_layout *layout = process->kinds.items[i].layout;
        if (layout && !layout->has_strings && !add_layout(plan, layout))
            return false;
    }
    plan->last_process = process;
    return true;
}

/* Structs that can have their recorded name as their key choose first. */
static bool choose_keys(struct export_plan *plan)
{
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < plan->structs.count; i++) {
            struct ut_schema_struct *keyed = plan->structs.items[i];
            const char *label = keyed->layout->name;
            const bool is_usable = *label && ut_word_value(&ut_type_words, label) == UT_NO_WORD;
            if (keyed->key || (pass == 0 && (!is_usable || name_is_taken(&plan->keys, label))))
                continue;
            const uint32_t *label_count = table_get(&plan->label_counts, label, strlen(label));
            keyed->key = unique_name(&plan->keys, is_usable ? label : "record");
            keyed->has_fingerprint = *label_count > 1;
            if (!keyed->key || !ut_schema_fingerprint(keyed->layout, &keyed->fingerprint))
                return false;
        }
    }
    return true;
}

/* `objects` is there for `schema gen`. It must not claim what another object of that name has otherwise. */
static bool is_worth_listing(const struct ut_schema_object *object)
{
    bool has_struct = false;
    for (size_t type = 0; type < UT_BUFFER_TYPES; type++)
        has_struct |= object->structs[type] != NULL;
    return has_struct && *object->glob && !ut_schema_is_glob(object->glob);
}

static char *write_plan(struct export_plan *plan, size_t *size)
{
    struct ut_schema schema = {
        .enums = own(plan, calloc(table_count(&plan->enums) + 1, sizeof *schema.enums)),
        .structs = own(plan, calloc(plan->structs.count + 1, sizeof *schema.structs)),
        .objects = own(plan, calloc(table_count(&plan->objects) + 1, sizeof *schema.objects)),
        .spans = own(plan, calloc(table_count(&plan->spans) + 1, sizeof *schema.spans)),
    };
    if (!schema.spans || !schema.enums || !schema.structs || !schema.objects)
        return NULL;
    for (uint32_t i = 0; i < table_count(&plan->enums); i++)
        schema.enums[schema.enum_count++] = *(const struct ut_schema_enum *)table_value(&plan->enums, i);
    for (size_t i = 0; i < plan->structs.count; i++)
        schema.structs[schema.struct_count++] = *plan->structs.items[i];
    for (uint32_t i = 0; i < table_count(&plan->objects); i++) {
        const struct object_use *use = table_value(&plan->objects, i);
        if (is_worth_listing(&use->object))
            schema.objects[schema.object_count++] = use->object;
    }
    for (uint32_t i = 0; i < table_count(&plan->spans); i++)
        schema.spans[schema.span_count++] = *(const struct ut_schema_span *)table_value(&plan->spans, i);
    return ut_schema_write(&schema, is_plain_text, size);
}

static char *export_all(struct trace_lane *const *lanes, size_t count, struct ut_layout *const *layouts,
                        size_t layout_count, size_t *size)
{
    struct export_plan plan = {
        .by_encoding = {.value_size = sizeof(struct ut_schema_struct)},
        .by_address = {.value_size = sizeof(struct ut_schema_struct *)},
        .enums = {.value_size = sizeof(struct ut_schema_enum)},
        .objects = {.value_size = sizeof(struct object_use)},
        .spans = {.value_size = sizeof(struct ut_schema_span)},
        .keys = UNIQUE_NAMES,
        .label_counts = {.value_size = sizeof(uint32_t)},
    };
    bool planned = true;
    for (size_t i = 0; planned && i < count; i++)
        planned = add_lane(&plan, lanes[i]) && ((i > 0 && lanes[i]->process == lanes[i - 1]->process) ||
                                                add_spans(&plan, lanes[i]->process));
    for (size_t i = 0; planned && i < layout_count; i++)
        planned = add_layout(&plan, layouts[i]) != NULL;
    char *text = planned && choose_keys(&plan) ? write_plan(&plan, size) : NULL;
    struct table *tables[] = {&plan.by_encoding, &plan.by_address, &plan.enums,       &plan.spans,
                              &plan.objects,     &plan.keys,       &plan.label_counts};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_release(tables[i]);
    for (size_t i = 0; i < plan.owned.count; i++)
        free(plan.owned.items[i]);
    free(plan.owned.items);
    free(plan.structs.items);
    return text;
}

char *schema_export(struct trace_lane *const *lanes, size_t count, size_t *size)
{
    return export_all(lanes, count, NULL, 0, size);
}

char *schema_of_layouts(struct ut_layout *const *layouts, size_t count, size_t *size)
{
    return export_all(NULL, 0, layouts, count, size);
}
