#include "decoder/export/records/csv_columns.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* SQLite takes 2,000 columns, of which the printer's own need some. */
    COLUMNS_MAX = 1970,
};

/* A layout's fields by path. */
static bool flatten(const struct ut_layout *layout, const char *prefix, const struct field_ref *outer,
                    struct table *refs)
{
    struct table labels = {0};
    bool added = field_labels(layout, &labels);
    for (uint32_t i = 0; added && i < layout->field_count && table_count(refs) <= COLUMNS_MAX; i++) {
        const struct field_ref ref = field_ref_of(&layout->fields[i], outer);
        const bool descends = ref.field->nested && !ref.is_array;
        char *path;
        if (asprintf(&path, "%s%s%s", prefix, (const char *)table_key(&labels, i, NULL),
                     descends ? "." : "") < 0) {
            added = false;
            break;
        }
        struct field_ref *slot = descends ? NULL : table_put(refs, path, strlen(path));
        if (slot)
            *slot = ref;
        added = descends ? flatten(ref.field->nested, path, &ref, refs) : slot != NULL;
        free(path);
    }
    table_release(&labels);
    return added;
}

static bool add_layout(struct csv_columns *columns, const struct ut_layout *layout)
{
    struct table refs = {.value_size = sizeof(struct field_ref)};
    bool added = flatten(layout, "", NULL, &refs);
    for (uint32_t i = 0; added && i < table_count(&refs); i++) {
        const char *path = table_key(&refs, i, NULL);
        added = table_add(&columns->paths, path, strlen(path)) != TABLE_NONE;
    }
    table_release(&refs);
    return added;
}

bool csv_columns_collect(struct csv_columns *columns, const struct print_options *options,
                         struct literal_pool *pool, struct diag *diag)
{
    bool added = true;
    for (size_t i = 0; added && i < options->field_count; i++)
        added = table_add(&columns->paths, options->fields[i], strlen(options->fields[i])) != TABLE_NONE;
    const size_t layout_count = options->field_count > 0 ? 0 : options->layout_count;
    for (size_t i = 0; added && i < layout_count && table_count(&columns->paths) <= COLUMNS_MAX; i++)
        added = add_layout(columns, options->layouts[i]);
    if (table_count(&columns->paths) > COLUMNS_MAX)
        return diag_error(diag, "CSV takes at most %d fields; choose some with --struct or --fields",
                          COLUMNS_MAX);
    const size_t commas = table_count(&columns->paths) + 32;
    columns->commas = literal_keep(pool, (char *)memset(pool->draft, ',', commas) + commas);
    return (added && !pool->failed) || diag_no_memory(diag);
}

void csv_columns_release(struct csv_columns *columns)
{
    table_release(&columns->paths);
}

static char *lower_case(const char *prefix, const char *name)
{
    char *copy;
    if (asprintf(&copy, "%s%s", prefix, name) < 0)
        return NULL;
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

static bool print_name(const char *path, const char *prefix, struct table *used, struct output *output)
{
    char *key = lower_case(prefix, path);
    const uint32_t number = key ? field_label_add(used, key) : TABLE_NONE;
    char *name;
    const bool made =
        number != TABLE_NONE && asprintf(&name, "%s%s%s", prefix, path,
                                         (const char *)table_key(used, number, NULL) + strlen(key)) >= 0;
    if (made) {
        output_char(output, ',');
        output_quoted(output, name, strlen(name), SYNTAX_CELL);
        free(name);
    }
    free(key);
    return made;
}

bool csv_columns_print_names(const struct csv_columns *columns, const char *const *taken, size_t taken_count,
                             struct output *output)
{
    struct table used = {0};
    bool printed = true;
    for (uint32_t i = 0; printed && i < table_count(&columns->paths); i++) {
        const char *path = table_key(&columns->paths, i, NULL);
        const char *prefix = "";
        for (size_t j = 0; j < taken_count; j++)
            prefix = strcasecmp(path, taken[j]) == 0 ? "field_" : prefix;
        printed = print_name(path, prefix, &used, output);
    }
    table_release(&used);
    return printed;
}

bool csv_columns_compile(const struct csv_columns *columns, const struct print_options *options,
                         const struct ut_layout *layout, struct field_plan *plan, uint32_t *unused)
{
    struct table refs = {.value_size = sizeof(struct field_ref)};
    bool added = options->field_count > 0 || flatten(layout, "", NULL, &refs);
    *unused = 0;
    for (uint32_t i = 0; added && i < table_count(&columns->paths); i++) {
        const char *path = table_key(&columns->paths, i, NULL);
        struct field_ref chosen;
        const struct field_ref *ref = table_get(&refs, path, strlen(path));
        if (options->field_count > 0 && field_find(layout, path, &chosen))
            ref = &chosen;
        ++*unused;
        if (ref) {
            added = field_plan_add(plan, csv_commas(columns, *unused), ref);
            *unused = 0;
        }
    }
    table_release(&refs);
    return added;
}
