#include <fnmatch.h>
#include <string.h>

#include "decoder/reader/query/where_tree.h"

struct subject {
    const struct record *record;
    const struct track_event *event;
    const struct bound_test *bound; /* Null without a layout. */
};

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

static bool relates(long double left, enum relation relation, long double right)
{
    return relation == RELATION_EQUAL     ? left == right
           : relation == RELATION_LESS    ? left < right
           : relation == RELATION_AT_MOST ? left <= right
           : relation == RELATION_GREATER ? left > right
                                          : relation == RELATION_AT_LEAST && left >= right;
}

static enum verdict test_number(enum relation relation, const struct comparison *comparison,
                                long double number, uint64_t bits)
{
    if (comparison->has_mask)
        number = bits & comparison->mask;
    if (relation == RELATION_SET)
        return verdict_of(number != 0);
    return verdict_of(comparison->value.is_number && relates(number, relation, comparison->value.number));
}

static bool matches_glob(const char *glob, const char *text, size_t size)
{
    char copy[UT_SPANNING_MAX + 1];
    *(char *)mempcpy(copy, text, size < UT_SPANNING_MAX ? size : UT_SPANNING_MAX) = '\0';
    return fnmatch(glob, copy, 0) == 0;
}

static enum verdict test_text(enum relation relation, const struct comparison *comparison, const char *text,
                              size_t size)
{
    const struct operand *value = &comparison->value;
    if (!text || comparison->has_mask)
        return VERDICT_ABSENT;
    if (relation == RELATION_SET || !value->is_text)
        return verdict_of(relation == RELATION_SET && size > 0);
    if (relation == RELATION_GLOB)
        return verdict_of(matches_glob(value->text, text, size));
    const int order = memcmp(text, value->text, size < value->size ? size : value->size);
    return verdict_of(relates(order != 0 ? order : COMPARE(size, value->size), relation, 0));
}

static long double load_number(const struct ut_field *field, const uint8_t *bytes)
{
    if (ut_type_is_float(field->type))
        return ut_type_load_float(field->type, bytes);
    const uint64_t value = ut_type_load(field->type, bytes);
    return ut_type_is_signed(field->type) ? (long double)(int64_t)value : (long double)value;
}

static size_t text_size(const struct ut_field *field, const uint8_t *bytes, uint32_t count)
{
    return strnlen((const char *)bytes, (size_t)count * field->element_size);
}

static enum verdict test_element(enum relation relation, const struct comparison *comparison,
                                 const struct ut_field *field, const uint8_t *bytes)
{
    const uint64_t value = ut_type_load(field->type, bytes);
    if (relation != RELATION_GLOB)
        return test_number(relation, comparison, load_number(field, bytes), value & field_mask(field));
    const char *name = ut_field_value_name(field, value);
    return verdict_of(name && fnmatch(comparison->value.text, name, 0) == 0);
}

static enum verdict test_field(enum relation relation, const struct bound_test *bound,
                               const struct record *record)
{
    struct comparison comparison = bound->comparison;
    uint32_t count;
    if (bound->other.field) {
        const uint8_t *other = field_bytes(&bound->other, record, &count);
        if (!other)
            return VERDICT_ABSENT;
        comparison.value = (struct operand){true, true, load_number(bound->other.field, other),
                                            (const char *)other, text_size(bound->other.field, other, count)};
    }
    const struct ut_field *field = bound->field.field;
    const uint8_t *bytes = field_bytes(&bound->field, record, &count);
    if (!bytes)
        return VERDICT_ABSENT;
    if (bound->reads_text)
        return test_text(relation, &comparison, (const char *)bytes, text_size(field, bytes, count));
    for (uint32_t i = 0; i < count; i++, bytes += field->element_size) {
        if (test_element(relation, &comparison, field, bytes) == VERDICT_PASSES)
            return VERDICT_PASSES;
    }
    return VERDICT_FAILS;
}

static enum verdict test_integer(const struct test *test, uint64_t value)
{
    return test_number(test->relation, &test->plain, value, value);
}

static enum verdict test_string(const struct test *test, const char *text)
{
    return test_text(test->relation, &test->plain, text, text ? strlen(text) : 0);
}

static enum verdict test_track_text(const struct test *test, struct track_text text)
{
    return test_text(test->relation, &test->plain, text.bytes, text.size);
}

static enum verdict test_track_value(const struct test *test, const struct track_value *value)
{
    switch (value->type) {
    case TRACK_VALUE_NONE:
        return VERDICT_ABSENT;
    case TRACK_VALUE_STRING:
        return test_track_text(test, value->as_string);
    case TRACK_VALUE_DOUBLE:
        return test_number(test->relation, &test->plain, value->as_double, 0);
    case TRACK_VALUE_INT:
        return test_number(test->relation, &test->plain, value->as_int, value->as_uint);
    default:
        return test_integer(test, value->as_uint);
    }
}

static enum verdict better(enum verdict a, enum verdict b)
{
    return a > b ? a : b;
}

static enum verdict test_arguments(const struct test *test, const struct track_event *event)
{
    enum verdict verdict = VERDICT_ABSENT;
    for (size_t i = 0, size = strlen(test->name); i < event->args.count; i++) {
        const struct track_arg *arg = &event->args.items[i];
        if (arg->name.bytes && arg->name.size == size && memcmp(arg->name.bytes, test->name, size) == 0)
            verdict = better(verdict, test_track_value(test, &arg->value));
    }
    return verdict;
}

static enum verdict test_event_property(const struct test *test, const struct track_event *event)
{
    enum verdict verdict = VERDICT_ABSENT;
    switch (test->property) {
    case PROPERTY_STRUCT:
    case PROPERTY_EVENT:
        return test_string(test, track_event_type_name(event->type));
    case PROPERTY_CATEGORY:
        return test_track_text(test, event->category);
    case PROPERTY_NAME:
        return test_track_text(test, event->name);
    case PROPERTY_TRACK:
        return test_string(test, event->track->name);
    case PROPERTY_VALUE:
        return test_track_value(test, &event->value);
    case PROPERTY_FLOW:
        for (size_t i = 0; i < event->flows.count; i++)
            verdict = better(verdict, test_integer(test, event->flows.items[i].id));
        return verdict;
    default:
        return VERDICT_ABSENT;
    }
}

static enum verdict test_property(const struct test *test, const struct subject *subject)
{
    const struct record *record = subject->record;
    const struct trace_process *process = record->lane->process;
    const struct ut_layout *layout = record_layout(record);
    uint32_t length;
    switch (test->property) {
    case PROPERTY_HOST:
        return test_string(test, process->identity.host);
    case PROPERTY_RANK:
        return process->rank == TRACE_NO_RANK ? VERDICT_ABSENT : test_integer(test, (uint64_t)process->rank);
    case PROPERTY_PID:
        return test_integer(test, process->identity.pid);
    case PROPERTY_TID:
        return test_integer(test, record->tid);
    case PROPERTY_OBJECT:
        return test_string(test, record->lane->info.object.name);
    case PROPERTY_LANE:
        return test_integer(test, record->lane->info.id);
    case PROPERTY_SEQ:
        return test_integer(test, record->sequence);
    default:
        break;
    }
    if (subject->event)
        return test_event_property(test, subject->event);
    if (test->property == PROPERTY_STRUCT && layout)
        return test_string(test, layout->name);
    if (test->property != PROPERTY_TEXT || layout || !record_is_text(record, &length))
        return VERDICT_ABSENT;
    return test_text(test->relation, &test->plain, (const char *)record->payload,
                     length - (record->payload[length - 1] == '\n'));
}

static bool passes(struct where *where, uint32_t index, const struct subject *subject)
{
    struct test *test = &where->tests.items[index];
    enum verdict verdict;
    if (subject->bound && subject->bound[index].field.field) {
        verdict = test_field(test->relation, &subject->bound[index], subject->record);
    } else {
        verdict = subject->event ? test_arguments(test, subject->event) : VERDICT_ABSENT;
        if (verdict == VERDICT_ABSENT && test->property != PROPERTY_NONE)
            verdict = test_property(test, subject);
        test->was_tried = true;
        test->was_found |= verdict != VERDICT_ABSENT;
    }
    return verdict == (test->is_negated ? VERDICT_FAILS : VERDICT_PASSES);
}

static bool evaluate(struct where *where, uint32_t index, const struct subject *subject)
{
    const struct node *node = &where->nodes.items[index];
    if (node->kind == NODE_TEST)
        return passes(where, node->first, subject);
    if (node->kind == NODE_NOT)
        return !evaluate(where, node->first, subject);
    const bool decisive = node->kind == NODE_OR;
    for (uint32_t operand = node->first; operand != NO_NODE; operand = where->nodes.items[operand].next) {
        if (evaluate(where, operand, subject) == decisive)
            return decisive;
    }
    return !decisive;
}

bool where_matches(struct where *where, const struct record *record, const struct track_event *event)
{
    const struct ut_layout *layout = event ? NULL : record_layout(record);
    if (layout != where->last_layout) {
        where->last_layout = layout;
        const uint32_t number = table_find(&where->layouts, &layout, sizeof layout);
        where->last_bound = number == TABLE_NONE ? NULL : &where->bound[number * where->tests.count];
    }
    return evaluate(where, where->root, &(struct subject){record, event, where->last_bound});
}
