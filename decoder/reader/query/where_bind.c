/* Gives each word its meaning for each layout: a number, an enum's name, flags, text or another field. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/query/name_list.h"
#include "decoder/reader/query/where_tree.h"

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
    return end && (*end == '\0' || (field->unit && strcmp(end, field->unit) == 0));
}

static long double signed_as(const struct column *column, uint64_t bits)
{
    const unsigned spare = 64U - column->bits;
    if (column->type != VALUE_INT || bits > column_mask(column))
        return bits;
    return (int64_t)(bits << spare) >> spare;
}

/* `is_masked`: the number meets bits, which have no sign. */
static bool read_number(const char *text, const struct column *column, bool is_masked, long double *number)
{
    const bool is_negative = *text == '-';
    uint64_t magnitude;
    int base;
    if (ends_number(read_unsigned(text + is_negative, &magnitude, &base), column->field)) {
        /* A signed field that is shown in hex shows its bits, so those bits must find it. */
        *number = is_negative               ? -(long double)magnitude
                  : base == 10 || is_masked ? magnitude
                                            : signed_as(column, magnitude);
    } else {
        char *end;
        *number = strtod(text, &end);
        if (end == text || !ends_number(end, column->field))
            return false;
    }
    if (column->type == VALUE_DOUBLE && column->bits == 32)
        *number = (float)*number;
    return true;
}

static bool find_name(const struct column *column, const char *name, size_t size, uint64_t *bits)
{
    const struct ut_field *field = column->field;
    int (*const comparisons[])(const char *, const char *, size_t) = {strncmp, strncasecmp};
    for (size_t pass = 0; pass < COUNT_OF(comparisons); pass++) {
        for (uint32_t i = 0; i < field->value_count; i++) {
            if (strlen(field->values[i].name) == size &&
                comparisons[pass](field->values[i].name, name, size) == 0) {
                *bits = field->values[i].value & column_mask(column);
                return true;
            }
        }
    }
    return false;
}

/* Names and numbers, joined by `|`. */
static bool read_bits(const struct word *word, const struct column *column, uint64_t *bits)
{
    if (find_name(column, word->text, word->size, bits))
        return true;
    *bits = 0;
    for (const char *part = word->text;; part++) {
        const size_t size = strcspn(part, "|");
        uint64_t value;
        int base;
        if (!find_name(column, part, size, &value) && read_unsigned(part, &value, &base) != part + size)
            return false;
        *bits |= value;
        part += size;
        if (*part == '\0')
            return true;
    }
}

static bool resolve_number(const struct word *word, const struct column *column,
                           struct comparison *comparison)
{
    uint64_t bits = 0;
    /* A name comes first: an enum may well call a value `inf` or `nan`. */
    const bool is_name = find_name(column, word->text, word->size, &bits);
    if (!is_name && read_number(word->text, column, comparison->has_mask, &comparison->number))
        return comparison->is_number = true;
    if (!is_name && !read_bits(word, column, &bits)) {
        if (strcmp(word->text, "true") != 0 && strcmp(word->text, "false") != 0)
            return false;
        bits = word->text[0] == 't';
    }
    comparison->number = comparison->has_mask ? bits : signed_as(column, bits);
    return comparison->is_number = true;
}

static bool bind_other(const struct test *test, const struct record_type *type, const struct column *column,
                       struct bound_test *bound)
{
    struct column other;
    if (test->value.is_quoted || test->relation == RELATION_GLOB ||
        !column_find(type, test->value.text, &other))
        return false;
    if (column_holds_text(column) && column_holds_text(&other) && !test->mask.text) {
        bound->other = column_as_text(&other);
        return true;
    }
    const struct column numbers = column_as_numbers(column);
    other = column_as_numbers(&other);
    if (other.is_list || other.members || (column_holds_text(column) && numbers.is_list))
        return false;
    bound->column = numbers;
    bound->other = other;
    return true;
}

/* False if the words mean nothing for this column. */
static bool bind_test(const struct test *test, const struct record_type *type, const struct column *column,
                      struct bound_test *bound)
{
    struct comparison *comparison = &bound->comparison;
    comparison->has_mask = test->mask.text != NULL;
    if (column->members || (comparison->has_mask && (column->type == VALUE_DOUBLE ||
                                                     !read_bits(&test->mask, column, &comparison->mask))))
        return false;
    const struct column numbers = column_as_numbers(column);
    const bool may_be_text = column_holds_text(column) && !comparison->has_mask;
    const bool wants_text =
        may_be_text && (numbers.is_list || numbers.type == VALUE_STRING || test->value.is_quoted);
    bound->column = may_be_text ? column_as_text(column) : numbers;
    if (test->relation == RELATION_SET)
        return true;
    if (test->relation != RELATION_GLOB && !wants_text && resolve_number(&test->value, column, comparison)) {
        bound->column = numbers;
        return true;
    }
    if (bind_other(test, type, column, bound))
        return true;
    comparison->text = (struct text){test->value.text, (uint32_t)test->value.size};
    return may_be_text || (column->field->show == UT_SHOW_SYMBOL && !comparison->has_mask) ||
           (test->relation == RELATION_GLOB && column->field->naming == UT_NAMING_ENUM);
}

/* False if no number could pass the test. */
static bool bind_plain(struct test *test)
{
    const struct column *unnamed = &builtin_columns[BUILTIN_NONE];
    struct comparison *plain = &test->plain;
    plain->has_mask = test->mask.text != NULL;
    if (plain->has_mask && !read_bits(&test->mask, unnamed, &plain->mask)) {
        plain->mask = 0;
        return false;
    }
    if (test->relation == RELATION_SET)
        return true;
    plain->text = (struct text){test->value.text, (uint32_t)test->value.size};
    return test->relation != RELATION_GLOB && resolve_number(&test->value, unnamed, plain);
}

static enum builtin find_builtin(const struct test *test, bool has_track_events)
{
    const char *name = test->name + (test->name[0] == '@');
    /* A field called `seq` must not turn into the record's number wherever a struct lacks it. */
    for (enum builtin builtin = test->is_field ? BUILTIN_TEXT : BUILTIN_TIME;
         builtin < (has_track_events ? BUILTINS : BUILTIN_EVENT); builtin++) {
        if (strcmp(name, builtin == BUILTIN_FLOWS ? "flow" : builtin_columns[builtin].name) == 0)
            return builtin;
    }
    return BUILTIN_NONE;
}

static bool refuse_words(const struct test *test, const struct column *column, struct diag *diag)
{
    if (column->members)
        return diag_error(diag, "--where: '%s' is a struct; name one of its members, as in %s%s.%s",
                          test->name, test->name, column->is_list ? "[0]" : "",
                          column->members->fields.count > 0 ? column->members->fields.items[0].name : "x");
    uint64_t bits;
    if (test->mask.text && column->type == VALUE_DOUBLE)
        return diag_error(diag, "--where: '%s' is a float, and has no bits to test", test->name);
    const bool blames_mask = test->mask.text && (!test->value.text || !read_bits(&test->mask, column, &bits));
    if (!blames_mask && test->relation == RELATION_GLOB)
        return diag_error(diag, "--where: ~ needs text or an enum, and '%s' is a number", test->name);
    struct name_list names = {0};
    for (uint32_t i = 0; i < column->field->value_count; i++)
        name_list_add(&names, column->field->values[i].name);
    return diag_error(diag, "--where: '%s' is neither a number nor a name for a value of '%s'%s%s",
                      blames_mask ? test->mask.text : test->value.text, test->name,
                      names.size > 0 ? ", which has " : "", names.text);
}

static bool bind_everywhere(struct where *where, size_t index, const struct ut_layout *const *layouts,
                            size_t layout_count, bool has_track_events, struct diag *diag)
{
    struct test *test = &where->tests.items[index];
    struct column example = builtin_columns[BUILTIN_NONE], column;
    bool is_understood = false;
    for (size_t i = 0; i < layout_count; i++) {
        const struct record_type *type = record_types_get(&where->types, layouts[i]);
        if (!type)
            return diag_no_memory(diag);
        if (!column_find(type, test->name, &column))
            continue;
        test->is_field = true;
        if (example.field->value_count == 0)
            example = column;
        is_understood |= bind_test(test, type, &column, &where->bound[i * where->tests.count + index]);
    }
    test->builtin = find_builtin(test, has_track_events);
    const bool suits_numbers = bind_plain(test);
    /* A track event's argument may be of any type, and of any name but those that are plainly numbers. */
    const enum builtin builtin = test->builtin;
    const bool is_number = builtin == BUILTIN_RANK || builtin == BUILTIN_PID || builtin == BUILTIN_TID ||
                           builtin == BUILTIN_LANE || builtin == BUILTIN_SEQ || builtin == BUILTIN_VALUE ||
                           builtin == BUILTIN_FLOWS;
    if (builtin != BUILTIN_NONE || (has_track_events && !test->is_field))
        is_understood |= suits_numbers || (!is_number && !test->mask.text);
    else if (!test->is_field)
        return refuse_unknown_field("--where", test->name, layouts, layout_count, diag);
    return is_understood || refuse_words(test, &example, diag);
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
        if (test->was_tried && !test->was_found && !test->is_field && test->builtin == BUILTIN_NONE)
            diag_warning(diag, "--where: no record that was tested has a field or an argument '%s'",
                         test->name);
    }
}
