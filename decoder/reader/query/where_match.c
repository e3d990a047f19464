#include <fnmatch.h>
#include <string.h>

#include "decoder/reader/query/where_tree.h"

/* An absent value fails a test and its opposite alike. */
enum verdict {
    VERDICT_ABSENT,
    VERDICT_FAILS,
    VERDICT_PASSES,
};

static enum verdict verdict_of(bool passes)
{
    return passes ? VERDICT_PASSES : VERDICT_FAILS;
}

static enum verdict better(enum verdict a, enum verdict b)
{
    return a > b ? a : b;
}

static bool relates(long double left, enum relation relation, long double right)
{
    return relation == RELATION_EQUAL     ? left == right
           : relation == RELATION_LESS    ? left < right
           : relation == RELATION_AT_MOST ? left <= right
           : relation == RELATION_GREATER ? left > right
                                          : relation == RELATION_AT_LEAST && left >= right;
}

static bool matches_glob(const char *glob, struct text text)
{
    char copy[UT_SPANNING_MAX + 1];
    *(char *)mempcpy(copy, text.bytes, text.size < UT_SPANNING_MAX ? text.size : UT_SPANNING_MAX) = '\0';
    return fnmatch(glob, copy, 0) == 0;
}

static bool text_passes(enum relation relation, struct text text, struct text other)
{
    if (relation == RELATION_SET || !other.bytes || !text.bytes)
        return relation == RELATION_SET && text.size > 0;
    if (relation == RELATION_GLOB)
        return matches_glob(other.bytes, text);
    const int order = memcmp(text.bytes, other.bytes, text.size < other.size ? text.size : other.size);
    return relates(order != 0 ? order : COMPARE(text.size, other.size), relation, 0);
}

static enum verdict test_value(enum relation relation, const struct comparison *comparison,
                               struct value value)
{
    if (value.type == VALUE_NONE || value.type == VALUE_GROUP ||
        (value.type == VALUE_STRING && comparison->has_mask))
        return VERDICT_ABSENT;
    if (value.type == VALUE_STRING)
        return verdict_of(text_passes(relation, value.as_string, comparison->text));
    if (value.type == VALUE_LIST) {
        enum verdict verdict = VERDICT_FAILS;
        for (struct value_item item; verdict != VERDICT_PASSES && value_next(&value, &item);)
            verdict = better(verdict, test_value(relation, comparison, item.value));
        return verdict;
    }
    const bool is_symbol = value.column && value.column->field->show == UT_SHOW_SYMBOL;
    if (relation == RELATION_GLOB || (is_symbol && relation != RELATION_SET && !comparison->is_number)) {
        char room[VALUE_NAME_MAX];
        return verdict_of(text_passes(relation, value_name(&value, room), comparison->text));
    }
    const uint64_t bits = value.type == VALUE_DOUBLE ? 0 : value_bits(&value);
    const long double number = comparison->has_mask ? bits & comparison->mask : value_number(&value);
    return verdict_of(relation == RELATION_SET
                          ? number != 0
                          : comparison->is_number && relates(number, relation, comparison->number));
}

static enum verdict test_field(enum relation relation, const struct bound_test *bound,
                               struct record_view *view)
{
    if (!bound->other.field)
        return test_value(relation, &bound->comparison, column_value(&bound->column, view));
    const struct value other = column_value(&bound->other, view);
    struct comparison comparison = bound->comparison;
    if (other.type == VALUE_NONE)
        return VERDICT_ABSENT;
    if ((comparison.is_number = other.type != VALUE_STRING))
        comparison.number = value_number(&other);
    else
        comparison.text = other.as_string;
    return test_value(relation, &comparison, column_value(&bound->column, view));
}

static enum verdict test_builtin(const struct test *test, enum builtin builtin, struct record_view *view)
{
    struct value value = builtin == BUILTIN_TEXT ? value_from_text(record_view_line(view))
                                                 : column_value(&builtin_columns[builtin], view);
    const enum verdict verdict = test_value(test->relation, &test->plain, value);
    return builtin == BUILTIN_FLOWS ? better(verdict, test_builtin(test, BUILTIN_FLOW_ENDS, view)) : verdict;
}

static bool passes(struct where *where, uint32_t index, struct record_view *view)
{
    struct test *test = &where->tests.items[index];
    enum verdict verdict = VERDICT_ABSENT;
    if (where->last_bound && where->last_bound[index].column.field) {
        verdict = test_field(test->relation, &where->last_bound[index], view);
    } else {
        struct value arguments = column_value(&builtin_columns[BUILTIN_ARGS], view);
        for (struct value_item item; arguments.type == VALUE_GROUP && value_next(&arguments, &item);) {
            if (item.name.bytes && text_equals(item.name, text_from(test->name)))
                verdict = better(verdict, test_value(test->relation, &test->plain, item.value));
        }
        if (verdict == VERDICT_ABSENT)
            verdict = test_builtin(test, test->builtin, view);
        test->was_tried = true;
        test->was_found |= verdict != VERDICT_ABSENT;
    }
    return verdict == (test->is_negated ? VERDICT_FAILS : VERDICT_PASSES);
}

static bool evaluate(struct where *where, uint32_t index, struct record_view *view)
{
    const struct node *node = &where->nodes.items[index];
    if (node->kind == NODE_TEST)
        return passes(where, node->first, view);
    if (node->kind == NODE_NOT)
        return !evaluate(where, node->first, view);
    const bool decisive = node->kind == NODE_OR;
    for (uint32_t operand = node->first; operand != NO_NODE; operand = where->nodes.items[operand].next) {
        if (evaluate(where, operand, view) == decisive)
            return decisive;
    }
    return !decisive;
}

bool where_matches(struct where *where, const struct record *record, const struct track_event *event)
{
    const struct ut_layout *layout = event ? NULL : record->layout;
    if (layout != where->last_layout) {
        where->last_layout = layout;
        const uint32_t number = table_find(&where->layouts, &layout, sizeof layout);
        where->last_bound = number == TABLE_NONE ? NULL : &where->bound[number * where->tests.count];
    }
    struct record_view view;
    record_view_open(&view, record, event);
    return evaluate(where, where->root, &view);
}
