#include "decoder/analysis/spans/groups.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/analysis/spans/durations.h"
#include "decoder/export/common/value_print.h"
#include "decoder/reader/query/name_list.h"
#include "decoder/support/columns.h"

enum {
    FIELDS_MAX = 7,
    FIGURES = 8,
};
_Static_assert(1 + FIELDS_MAX + FIGURES <= COLUMNS_MAX, "a row fits a table");

struct cell {
    bool is_number;
    long double number;
    char *text; /* In the syntax of the output; null if the span lacks the field. */
};

struct group {
    const char *name;
    struct cell *cells;
    size_t cell_count;
    uint64_t counts[PAIR_BEGIN_LOST + 1];
    struct durations durations;
};

struct span_groups {
    const struct span_options *options;
    struct diag *diag;
    struct record_types types;
    struct table columns; /* By type, one for each field. One that the type lacks has no name. */
    const struct record_type *last_types[2];
    const struct column *last_columns[2];
    struct table groups;    /* By name and values. */
    struct group **of_kind; /* Without --by. */
    ARRAY_OF(char) key;
    struct record_view views[2]; /* On the begin and the end. */
    char printed[2 * OUTPUT_RESERVE_MAX];
};

static const struct column *builtin_named(const char *name)
{
    for (enum builtin builtin = BUILTIN_HOST; builtin <= BUILTIN_OBJECT; builtin++)
        if (strcmp(builtin_columns[builtin].name, name) == 0)
            return &builtin_columns[builtin];
    return NULL;
}

static bool check_field(struct span_groups *groups, const struct spans *spans,
                        const struct layout_list *layouts, const char *path)
{
    struct name_list names = {0};
    for (size_t i = 0; i < layouts->count; i++) {
        bool has_part = false;
        for (size_t kind = 0; kind < spans_kind_count(spans); kind++) {
            const struct ut_span_declaration *declared = &spans_kind(spans, kind)->declared;
            has_part |= strcmp(layouts->items[i]->name, declared->begin) == 0 ||
                        strcmp(layouts->items[i]->name, declared->end) == 0;
        }
        const struct record_type *type =
            has_part ? record_types_get(&groups->types, layouts->items[i]) : NULL;
        if (type && column_find(type, path, &(struct column){0}))
            return true;
        for (uint32_t j = 0; type && j < type->columns.count; j++)
            name_list_add(&names, type->columns.items[j].name);
    }
    for (enum builtin builtin = BUILTIN_HOST; builtin <= BUILTIN_OBJECT; builtin++)
        name_list_add(&names, builtin_columns[builtin].name);
    return builtin_named(path) ||
           diag_usage(groups->diag, "--by: no span has a field '%s'; there are: %s", path, names.text);
}

static struct group *add_group(struct span_groups *groups, const char *name)
{
    struct group *group = table_put(&groups->groups, name, strlen(name));
    if (group)
        group->name = name;
    return group;
}

struct span_groups *span_groups_create(struct trace *trace, const struct spans *spans,
                                       const struct span_options *options, const struct layout_list *layouts)
{
    struct span_groups *groups = calloc(1, sizeof *groups);
    if (!groups || !(groups->of_kind = calloc(spans_kind_count(spans) + 1, sizeof *groups->of_kind))) {
        free(groups);
        diag_no_memory(trace->diag);
        return NULL;
    }
    groups->options = options;
    groups->diag = trace->diag;
    groups->types.as_shown = options->format == AS_TEXT;
    groups->columns.value_size = options->by.count * sizeof(struct column);
    groups->groups.value_size = sizeof(struct group);
    bool ok = options->by.count <= FIELDS_MAX ||
              diag_usage(trace->diag, "--by takes at most %d fields", FIELDS_MAX);
    for (size_t i = 0; ok && i < options->by.count; i++)
        ok = check_field(groups, spans, layouts, options->by.items[i]);
    for (size_t i = 0; ok && options->by.count == 0 && i < spans_kind_count(spans); i++) {
        const char *name = spans_kind(spans, i)->declared.name;
        ok = !name_set_takes(&options->names, name) || (groups->of_kind[i] = add_group(groups, name)) ||
             diag_no_memory(trace->diag);
    }
    if (!ok)
        span_groups_free(groups);
    return ok ? groups : NULL;
}

void span_groups_free(struct span_groups *groups)
{
    if (!groups)
        return;
    for (uint32_t i = 0; i < table_count(&groups->groups); i++) {
        struct group *group = table_value(&groups->groups, i);
        while (group->cell_count > 0)
            free(group->cells[--group->cell_count].text);
        free(group->cells);
        free(group->durations.buckets);
    }
    table_release(&groups->groups);
    table_release(&groups->columns);
    record_types_release(&groups->types);
    free(groups->key.items);
    free(groups->of_kind);
    free(groups);
}

/* Opens the view of that side on the record. Null for want of memory. */
static const struct column *columns_of(struct span_groups *groups, const struct record *record, size_t side)
{
    record_view_open(&groups->views[side], record, NULL);
    if (groups->last_types[side] && groups->last_types[side]->layout == record->layout)
        return groups->last_columns[side];
    const struct record_type *type = record_type_of(&groups->types, record);
    const uint32_t known = table_count(&groups->columns);
    struct column *columns = type ? table_put(&groups->columns, &type, sizeof type) : NULL;
    for (size_t i = 0; columns && table_count(&groups->columns) > known && i < groups->options->by.count; i++)
        if (!column_find(type, groups->options->by.items[i], &columns[i]))
            columns[i].name = NULL;
    groups->last_types[side] = type;
    return groups->last_columns[side] = columns;
}

/* Each from the begin, else from the end, else from what is known of any record. */
static bool read_values(struct span_groups *groups, const struct span *span, struct value values[FIELDS_MAX])
{
    const struct record *records[] = {
        span->pair.begin.lane ? &span->pair.begin : NULL,
        span->pair.end.lane && span->pair.state != PAIR_UNKNOWN ? &span->pair.end : NULL};
    const struct column *columns[2] = {0};
    for (size_t side = 0; side < 2; side++)
        if (records[side] && !(columns[side] = columns_of(groups, records[side], side)))
            return false;
    for (size_t i = 0; i < groups->options->by.count; i++) {
        values[i] = (struct value){0};
        for (size_t side = 0; side < 2 && values[i].type == VALUE_NONE; side++)
            if (columns[side] && columns[side][i].name)
                values[i] = column_value(&columns[side][i], &groups->views[side]);
        const struct column *builtin =
            values[i].type == VALUE_NONE ? builtin_named(groups->options->by.items[i]) : NULL;
        if (builtin)
            values[i] = column_value(builtin, &groups->views[!records[0]]);
    }
    return true;
}

static struct text print_value(struct span_groups *groups, const struct value *value)
{
    char *const bytes = groups->printed;
    struct output output = {.next = bytes, .end = bytes + sizeof groups->printed, .buffer = bytes, .fd = -1};
    value_print(&(struct value_printer){&output, .syntax = groups->options->format == AS_JSON ? SYNTAX_JSON
                                                                                              : SYNTAX_TEXT},
                value);
    return output.error == 0 ? (struct text){bytes, (uint32_t)(output.next - bytes)}
                             : text_from("\"(too long)\"");
}

static bool add_to_key(struct span_groups *groups, struct text text)
{
    if (!ARRAY_RESERVE(&groups->key, groups->key.count + sizeof text.size + text.size))
        return false;
    char *end = mempcpy(groups->key.items + groups->key.count, &text.size, sizeof text.size);
    groups->key.count = (size_t)((char *)mempcpy(end, text.bytes, text.size) - groups->key.items);
    return true;
}

static bool is_number(const struct value *value)
{
    return value->type != VALUE_NONE && value->type != VALUE_STRING && value->type != VALUE_LIST &&
           value->type != VALUE_GROUP;
}

static struct group *group_of(struct span_groups *groups, const struct span *span)
{
    const size_t count = groups->options->by.count;
    struct value values[FIELDS_MAX];
    groups->key.count = 0;
    bool ok = read_values(groups, span, values) && add_to_key(groups, text_from(span->kind->declared.name));
    for (size_t i = 0; ok && i < count; i++)
        ok = add_to_key(groups, is_number(&values[i])
                                    ? (struct text){(const char *)&values[i].as_uint, sizeof(uint64_t)}
                                : values[i].type == VALUE_STRING ? values[i].as_string
                                                                 : print_value(groups, &values[i]));
    struct group *group = ok ? table_put(&groups->groups, groups->key.items, groups->key.count) : NULL;
    if (!group || group->name)
        return group;
    if (!(group->cells = calloc(count, sizeof *group->cells)))
        return NULL;
    for (; group->cell_count < count; group->cell_count++) {
        const struct value *value = &values[group->cell_count];
        const struct text text = print_value(groups, value);
        struct cell *cell = &group->cells[group->cell_count];
        *cell = (struct cell){is_number(value), is_number(value) ? value_number(value) : 0, NULL};
        if (value->type != VALUE_NONE && !(cell->text = strndup(text.bytes, text.size)))
            return NULL;
    }
    group->name = span->kind->declared.name;
    return group;
}

bool span_groups_add(struct span_groups *groups, const struct span *span)
{
    struct group *group =
        groups->options->by.count > 0 ? group_of(groups, span) : groups->of_kind[span->kind->number];
    if (!group)
        return false;
    group->counts[span->pair.state]++;
    return span->pair.state != PAIR_CLOSED ||
           durations_add(&group->durations, (uint64_t)(span->pair.end_ns - span->pair.begin_ns));
}

static int by_name_and_values(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = strcmp(a->name, b->name);
    for (size_t i = 0; order == 0 && i < a->cell_count; i++) {
        const struct cell *x = &a->cells[i], *y = &b->cells[i];
        order = !x->text || !y->text           ? COMPARE(!x->text, !y->text)
                : x->is_number != y->is_number ? COMPARE(y->is_number, x->is_number)
                : x->is_number                 ? COMPARE(x->number, y->number)
                                               : strcmp(x->text, y->text);
    }
    return order;
}

static void print_json(const struct span_groups *groups, const struct group *group, struct output *output)
{
    struct value_printer printer = {output, SYNTAX_JSON, .opens = true};
    output_char(output, '{');
    value_print_member(&printer, "span", value_from_text(text_from(group->name)));
    for (size_t i = 0; i < group->cell_count; i++) {
        output_string(output, i == 0 ? ",\"by\":{" : ",");
        value_print_label(&(struct value_printer){output, SYNTAX_JSON, .opens = true},
                          text_from(groups->options->by.items[i]));
        output_format(output, "%s%s", group->cells[i].text ? group->cells[i].text : "null",
                      i + 1 == group->cell_count ? "}" : "");
    }
    const struct durations *durations = &group->durations;
    output_format(output,
                  ",\"closed\":%" PRIu64 ",\"open\":%" PRIu64 ",\"unknown\":%" PRIu64
                  ",\"begin_lost\":%" PRIu64,
                  group->counts[PAIR_CLOSED], group->counts[PAIR_OPEN], group->counts[PAIR_UNKNOWN],
                  group->counts[PAIR_BEGIN_LOST]);
    if (durations->count == 0)
        output_string(output, ",\"min_ns\":null,\"mean_ns\":null,\"p50_ns\":null,\"p90_ns\":null,\"p99_ns\":"
                              "null,\"max_ns\":null}\n");
    else
        output_format(output,
                      ",\"min_ns\":%" PRIu64 ",\"mean_ns\":%" PRIu64 ",\"p50_ns\":%" PRIu64
                      ",\"p90_ns\":%" PRIu64 ",\"p99_ns\":%" PRIu64 ",\"max_ns\":%" PRIu64 "}\n",
                      durations->min_ns, (uint64_t)(durations->total_ns / durations->count),
                      durations_percentile(durations, 50), durations_percentile(durations, 90),
                      durations_percentile(durations, 99), durations->max_ns);
}

static void add_row(struct columns *table, const struct group *group)
{
    columns_add(table, "%s", group->name);
    for (size_t i = 0; i < group->cell_count; i++)
        columns_add(table, "%s", group->cells[i].text ? group->cells[i].text : "-");
    static const enum pair_state states[] = {PAIR_CLOSED, PAIR_OPEN, PAIR_UNKNOWN, PAIR_BEGIN_LOST};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        columns_add(table, "%" PRIu64, group->counts[states[i]]);
    static const unsigned percents[] = {50, 90, 99, 100};
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        columns_add(table, "%s",
                    group->durations.count > 0
                        ? precise_duration(durations_percentile(&group->durations, percents[i])).text
                        : "-");
}

void span_groups_print(struct span_groups *groups, struct output *output)
{
    const struct span_options *options = groups->options;
    ARRAY_OF(const struct group *) sorted = {0};
    for (uint32_t i = 0; i < table_count(&groups->groups); i++) {
        if (!ARRAY_PUSH(&sorted, table_value(&groups->groups, i))) {
            free(sorted.items);
            diag_no_memory(groups->diag);
            return;
        }
    }
    ARRAY_SORT(&sorted, by_name_and_values);
    static const char *const titles[FIGURES] = {"closed", "open", "unknown", "no-begin",
                                                "p50",    "p90",  "p99",     "max"};
    struct columns table = {.alignment = &"llllllllrrrrrrrr"[FIELDS_MAX - options->by.count]};
    for (size_t i = 0; options->format == AS_TEXT && i < 1 + options->by.count + FIGURES; i++)
        columns_add(&table, "%s",
                    i == 0                   ? "span"
                    : i <= options->by.count ? options->by.items[i - 1]
                                             : titles[i - 1 - options->by.count]);
    for (size_t i = 0; i < sorted.count; i++) {
        if (options->format == AS_JSON)
            print_json(groups, sorted.items[i], output);
        else
            add_row(&table, sorted.items[i]);
    }
    columns_finish(&table, "", output, groups->diag);
    free(sorted.items);
}
