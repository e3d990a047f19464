#include "decoder/export/records/field_plan.h"

#include <ctype.h>
#include <stdlib.h>

char *put_label(char *to, const char *name, size_t size, enum syntax syntax, bool colour)
{
    if (syntax != SYNTAX_TEXT)
        return PUT_CONSTANT(put_string(PUT_CONSTANT(to, ","), name, size, syntax), ":");
    to = put_colour(PUT_CONSTANT(to, " "), COLOUR_CYAN, colour);
    return PUT_CONSTANT(put_colour(put_word(to, name, size, syntax), COLOUR_END, colour), "=");
}

static enum value_form choose_form(const struct field_ref *ref, enum syntax syntax)
{
    const struct ut_field *field = ref->field;
    if (field->nested)
        return FORM_STRUCT;
    if (ut_type_is_float(field->type))
        return FORM_FLOAT;
    const enum ut_show show = syntax == SYNTAX_TEXT ? field->show : UT_SHOW_DEC;
    if (show == UT_SHOW_HEX || show == UT_SHOW_BIN)
        return show == UT_SHOW_HEX ? FORM_HEX : FORM_BINARY;
    if (field->type == UT_TYPE_CHAR || show == UT_SHOW_CHAR)
        return ref->is_array && field->element_size == 1 ? FORM_STRING : FORM_CHARACTER;
    return ut_type_is_signed(field->type) ? FORM_SIGNED : FORM_UNSIGNED;
}

static int compare_names(const void *left, const void *right)
{
    const struct plan_name *a = left, *b = right;
    return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(a->position, b->position);
}

static bool compile_names(struct plan_step *step, struct literal_pool *pool)
{
    const struct ut_field *field = step->field;
    step->names = calloc(field->value_count, sizeof *step->names);
    if (!step->names)
        return false;
    for (uint32_t i = 0; i < field->value_count; i++) {
        const char *name = field->values[i].name;
        const struct literal text =
            literal_keep(pool, put_word(pool->draft, name, strlen(name), step->syntax));
        step->names[i] = (struct plan_name){field->values[i].value & field_mask(field), i, text};
    }
    array_sort(step->names, field->value_count, sizeof *step->names, compare_names);
    return true;
}

static struct literal compile_unit(const struct plan_step *step, struct literal_pool *pool)
{
    const char *unit = step->field->unit;
    char *to = pool->draft;
    if (unit && *unit && step->syntax == SYNTAX_TEXT) {
        /* `0x10B` and `51/s` would read as other numbers. */
        if (step->form == FORM_HEX || isdigit((unsigned char)*unit))
            *to++ = ' ';
        to = put_bare(to, unit);
    }
    return literal_keep(pool, to);
}

static bool compile_nested(struct plan_step *step, const struct field_plan *outer)
{
    step->nested = malloc(sizeof *step->nested);
    if (!step->nested)
        return false;
    *step->nested = (struct field_plan){
        .pool = outer->pool, .syntax = step->syntax, .colour = outer->colour, .opens = true};
    return field_plan_add_all(step->nested, step->field->nested);
}

static bool add_shortcuts(struct field_plan *plan, const struct plan_step *step, bool is_plain)
{
    const bool is_integer = step->form <= FORM_BINARY && is_plain;
    const bool is_string = step->form == FORM_STRING && step->syntax != SYNTAX_JSON_IN_CELL;
    const uint32_t size = step->field->element_size * step->count;
    const bool opens = plan->opens && plan->steps.count == 1;
    struct shortcut shortcut = {.form = FORM_OTHER};
    if ((is_integer || is_string) && step->label.size <= sizeof shortcut.label) {
        shortcut.form = step->form;
        shortcut.label_size = step->label.size - opens;
        shortcut.right_shift = is_integer ? (uint8_t)(64 - 8 * size) : 0;
        memcpy(shortcut.label, step->label.text + opens, shortcut.label_size);
    }
    plan->room += step->label.size + LITERAL_SLACK + NUMBER_ROOM + (is_string ? size : 0);
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++) {
        /* The word ends where the field does, and so stays within the record. */
        const uint32_t end = step->offset[reading] + size, word_end = end > 8 ? end : 8;
        shortcut.word_offset = word_end - 8;
        shortcut.left_shift = (uint8_t)(8 * (word_end - end));
        if (word_end > plan->whole_size[reading])
            plan->whole_size[reading] = word_end;
        if (!ARRAY_PUSH(&plan->shortcuts[reading], shortcut))
            return false;
    }
    return true;
}

bool field_plan_add(struct field_plan *plan, struct literal label, const struct field_ref *ref)
{
    const struct ut_field *field = ref->field;
    const enum value_form form = choose_form(ref, plan->syntax);
    const bool is_list = ref->is_array && form != FORM_STRING;
    const bool is_compound = is_list || form == FORM_STRUCT;
    const struct plan_step draft = {
        .label = label,
        .offset = {ref->offset[UT_READING_PACKED], ref->offset[UT_READING_NATURAL]},
        .least_size = form == FORM_STRUCT ? 1 : field->element_size,
        .form = form,
        .is_list = is_list,
        .count = ref->count,
        .syntax = plan->syntax == SYNTAX_CELL && is_compound ? SYNTAX_JSON_IN_CELL : plan->syntax,
        .field = field,
    };
    if (!ARRAY_PUSH(&plan->steps, draft))
        return false;
    struct plan_step *step = &plan->steps.items[plan->steps.count - 1];
    step->unit = compile_unit(step, plan->pool);
    const bool is_named = field->naming != UT_NAMING_NONE && field->value_count > 0;
    if (!add_shortcuts(plan, step, !is_list && !is_named && step->unit.size == 0))
        return false;
    if (is_named && field->naming == UT_NAMING_ENUM && !compile_names(step, plan->pool))
        return false;
    return (form != FORM_STRUCT || compile_nested(step, plan)) && !plan->pool->failed;
}

bool field_plan_add_named(struct field_plan *plan, const char *name, const struct field_ref *ref)
{
    char *end = put_label(plan->pool->draft, name, strlen(name), plan->syntax, plan->colour);
    return field_plan_add(plan, literal_keep(plan->pool, end), ref);
}

bool field_plan_add_all(struct field_plan *plan, const struct ut_layout *layout)
{
    struct table labels = {0};
    bool added = field_labels(layout, &labels);
    for (uint32_t i = 0; added && i < layout->field_count; i++) {
        const struct field_ref ref = field_ref_of(&layout->fields[i], NULL);
        added = field_plan_add_named(plan, table_key(&labels, i, NULL), &ref);
    }
    table_release(&labels);
    return added;
}

void field_plan_release(struct field_plan *plan)
{
    for (size_t i = 0; i < plan->steps.count; i++) {
        struct plan_step *step = &plan->steps.items[i];
        if (step->nested)
            field_plan_release(step->nested);
        free(step->nested);
        free(step->names);
    }
    free(plan->steps.items);
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++)
        free(plan->shortcuts[reading].items);
}
