/* Gives each word its meaning for each layout: a number, an enum's name, flags, text or another field. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/query/name_list.h"
#include "decoder/reader/query/where_tree.h"

static const struct {
    const char *name;
    bool is_number;
} properties[PROPERTIES] = {
    [PROPERTY_HOST] = {"host", false},
    [PROPERTY_RANK] = {"rank", true},
    [PROPERTY_PID] = {"pid", true},
    [PROPERTY_TID] = {"tid", true},
    [PROPERTY_OBJECT] = {"object", false},
    [PROPERTY_LANE] = {"lane", true},
    [PROPERTY_SEQ] = {"seq", true},
    [PROPERTY_STRUCT] = {"struct", false},
    [PROPERTY_TEXT] = {"text", false},
    [PROPERTY_EVENT] = {"event", false},
    [PROPERTY_CATEGORY] = {"category", false},
    [PROPERTY_NAME] = {"name", false},
    [PROPERTY_TRACK] = {"track", false},
    [PROPERTY_VALUE] = {"value", true},
    [PROPERTY_FLOW] = {"flow", true},
};

/* Decimal, 0x or 0b. Returns the end, or null. */
static const char *read_unsigned(const char *text, uint64_t *value, int *base)
{
    const int marker = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    *base = marker == 'x' ? 16 : marker == 'b' && isdigit((unsigned char)text[2]) ? 2 : 10;
    const char *digits = *base == 10 ? text : text + 2;
    char *end;
    errno = 0;
    *value = strtoull(digits, &end, *base);
    return isxdigit((unsigned char)*digits) && end > digits && errno == 0 ? end : NULL;
}

/* The number may carry the field's unit, as text output does. */
static bool ends_number(const char *end, const struct ut_field *field)
{
    return end && (*end == '\0' || (field && field->unit && strcmp(end, field->unit) == 0));
}

static long double signed_as(const struct ut_field *field, uint64_t bits)
{
    if (!field || !ut_type_is_signed(field->type) || bits > field_mask(field))
        return bits;
    return (int64_t)ut_type_load(field->type, &bits);
}

/* `is_masked`: the number meets bits, which have no sign. */
static bool read_number(const char *text, const struct ut_field *field, bool is_masked, long double *number)
{
    const bool is_negative = *text == '-';
    uint64_t magnitude;
    int base;
    if (ends_number(read_unsigned(text + is_negative, &magnitude, &base), field)) {
        /* A signed field that is shown in hex shows its bits, so those bits must find it. */
        *number = is_negative ? -(long double)magnitude
                              : signed_as(base == 10 || is_masked ? NULL : field, magnitude);
    } else {
        char *end;
        *number = strtod(text, &end);
        if (end == text || !ends_number(end, field))
            return false;
    }
    if (field && field->type == UT_TYPE_FLOAT32)
        *number = (float)*number;
    return true;
}

static bool find_name(const struct ut_field *field, const char *name, size_t size, uint64_t *bits)
{
    int (*const comparisons[])(const char *, const char *, size_t) = {strncmp, strncasecmp};
    for (size_t pass = 0; field && pass < COUNT_OF(comparisons); pass++) {
        for (uint32_t i = 0; i < field->value_count; i++) {
            if (strlen(field->values[i].name) == size &&
                comparisons[pass](field->values[i].name, name, size) == 0) {
                *bits = field->values[i].value & field_mask(field);
                return true;
            }
        }
    }
    return false;
}

/* Names and numbers, joined by `|`. */
static bool read_bits(const struct word *word, const struct ut_field *field, uint64_t *bits)
{
    if (find_name(field, word->text, word->size, bits))
        return true;
    *bits = 0;
    for (const char *part = word->text;; part++) {
        const size_t size = strcspn(part, "|");
        uint64_t value;
        int base;
        if (!find_name(field, part, size, &value) && read_unsigned(part, &value, &base) != part + size)
            return false;
        *bits |= value;
        part += size;
        if (*part == '\0')
            return true;
    }
}

static bool resolve_number(const struct word *word, const struct ut_field *field,
                           struct comparison *comparison)
{
    struct operand *value = &comparison->value;
    uint64_t bits = 0;
    /* A name comes first: an enum may well call a value `inf` or `nan`. */
    const bool is_name = find_name(field, word->text, word->size, &bits);
    if (!is_name && read_number(word->text, field, comparison->has_mask, &value->number))
        return value->is_number = true;
    if (!is_name && !read_bits(word, field, &bits)) {
        if (strcmp(word->text, "true") != 0 && strcmp(word->text, "false") != 0)
            return false;
        bits = word->text[0] == 't';
    }
    value->number = signed_as(comparison->has_mask ? NULL : field, bits);
    return value->is_number = true;
}

static bool holds_text(const struct field_ref *ref)
{
    const struct ut_field *field = ref->field;
    return field->type == UT_TYPE_CHAR || (field->show == UT_SHOW_CHAR && !ut_type_is_float(field->type) &&
                                           (!ref->is_array || field->element_size == 1));
}

static bool bind_other(const struct test *test, const struct ut_layout *layout, struct bound_test *bound)
{
    struct field_ref other;
    if (test->value.is_quoted || test->relation == RELATION_GLOB ||
        !field_find(layout, test->value.text, &other))
        return false;
    const bool both_text = holds_text(&bound->field) && holds_text(&other) && !test->mask.text;
    if (!both_text &&
        (other.is_array || other.field->nested || (holds_text(&bound->field) && bound->field.is_array)))
        return false;
    bound->other = other;
    bound->reads_text = both_text;
    return true;
}

/* False if the words mean nothing for this field. */
static bool bind_test(const struct test *test, const struct ut_layout *layout, struct bound_test *bound)
{
    const struct ut_field *field = bound->field.field;
    struct comparison *comparison = &bound->comparison;
    comparison->has_mask = test->mask.text != NULL;
    if (field->nested || (comparison->has_mask && (ut_type_is_float(field->type) ||
                                                   !read_bits(&test->mask, field, &comparison->mask)))) {
        bound->field.field = NULL;
        return false;
    }
    const bool may_be_text = holds_text(&bound->field) && !comparison->has_mask;
    const bool is_string = may_be_text && bound->field.is_array;
    bound->reads_text = may_be_text;
    if (test->relation == RELATION_SET)
        return true;
    const bool wants_text = is_string || (may_be_text && test->value.is_quoted);
    if (test->relation != RELATION_GLOB && !wants_text && resolve_number(&test->value, field, comparison)) {
        bound->reads_text = false;
        return true;
    }
    if (bind_other(test, layout, bound))
        return true;
    comparison->value = (struct operand){.is_text = true, .text = test->value.text, .size = test->value.size};
    return may_be_text || (test->relation == RELATION_GLOB && field->naming == UT_NAMING_ENUM);
}

/* False if no number could pass the test. */
static bool bind_plain(struct test *test)
{
    struct comparison *plain = &test->plain;
    plain->has_mask = test->mask.text != NULL;
    if (plain->has_mask && !read_bits(&test->mask, NULL, &plain->mask)) {
        plain->mask = 0;
        return false;
    }
    if (test->relation == RELATION_SET)
        return true;
    plain->value = (struct operand){.is_text = true, .text = test->value.text, .size = test->value.size};
    return test->relation != RELATION_GLOB && resolve_number(&test->value, NULL, plain);
}

static enum property find_property(const struct test *test)
{
    const bool is_marked = test->name[0] == '@';
    for (enum property property = PROPERTY_HOST; property < PROPERTIES; property++) {
        /* A field called `seq` must not turn into the record's number wherever a struct lacks it. */
        const bool yields = test->is_field && property < PROPERTY_TEXT;
        if (!yields && strcmp(test->name + is_marked, properties[property].name) == 0)
            return property;
    }
    return PROPERTY_NONE;
}

static bool refuse_words(const struct test *test, const struct ut_field *field, struct diag *diag)
{
    if (field && field->nested)
        return diag_error(diag, "--where: '%s' is a struct; name one of its members, as in %s%s.%s",
                          test->name, test->name, field->is_array && !strchr(test->name, '[') ? "[0]" : "",
                          field->nested->field_count > 0 ? field->nested->fields[0].name : "x");
    uint64_t bits;
    if (test->mask.text && field && ut_type_is_float(field->type))
        return diag_error(diag, "--where: '%s' is a float, and has no bits to test", test->name);
    const bool blames_mask = test->mask.text && (!test->value.text || !read_bits(&test->mask, field, &bits));
    if (!blames_mask && test->relation == RELATION_GLOB)
        return diag_error(diag, "--where: ~ needs text or an enum, and '%s' is a number", test->name);
    struct name_list names = {0};
    for (uint32_t i = 0; field && i < field->value_count; i++)
        name_list_add(&names, field->values[i].name);
    return diag_error(diag, "--where: '%s' is neither a number nor a name for a value of '%s'%s%s",
                      blames_mask ? test->mask.text : test->value.text, test->name,
                      names.size > 0 ? ", which has " : "", names.text);
}

static bool bind_everywhere(struct where *where, size_t index, const struct ut_layout *const *layouts,
                            size_t layout_count, bool has_track_events, struct diag *diag)
{
    struct test *test = &where->tests.items[index];
    const struct ut_field *example = NULL;
    bool is_understood = false;
    for (size_t i = 0; i < layout_count; i++) {
        struct bound_test *bound = &where->bound[i * where->tests.count + index];
        struct field_ref ref;
        if (!field_find(layouts[i], test->name, &ref))
            continue;
        if (!example || example->value_count == 0)
            example = ref.field;
        bound->field = ref;
        is_understood |= bind_test(test, layouts[i], bound);
    }
    test->is_field = example != NULL;
    test->property = find_property(test);
    const bool suits_numbers = bind_plain(test);
    if (test->property >= PROPERTY_EVENT && !has_track_events)
        test->property = PROPERTY_NONE;
    if (test->property != PROPERTY_NONE)
        is_understood |= suits_numbers || (!properties[test->property].is_number && !test->mask.text);
    else if (!example && has_track_events)
        is_understood = suits_numbers || !test->mask.text;
    else if (!example)
        return refuse_unknown_field("--where", test->name, layouts, layout_count, diag);
    return is_understood || refuse_words(test, example, diag);
}

bool where_bind(struct where *where, const struct ut_layout *const *layouts, size_t layout_count,
                bool has_track_events, struct diag *diag)
{
    if (!(where->bound = calloc(layout_count + 1, where->tests.count * sizeof *where->bound)))
        return diag_no_memory(diag);
    for (size_t i = 0; i < layout_count; i++) {
        if (table_add(&where->layouts, &layouts[i], sizeof layouts[i]) == TABLE_NONE)
            return diag_no_memory(diag);
    }
    for (size_t i = 0; i < where->tests.count; i++) {
        if (!bind_everywhere(where, i, layouts, layout_count, has_track_events, diag))
            return false;
    }
    return true;
}

void where_warn_unseen(const struct where *where, struct diag *diag)
{
    for (size_t i = 0; i < where->tests.count; i++) {
        const struct test *test = &where->tests.items[i];
        if (test->was_tried && !test->was_found && !test->is_field && test->property == PROPERTY_NONE)
            diag_warning(diag, "--where: no record that was tested has a field or an argument '%s'",
                         test->name);
    }
}
