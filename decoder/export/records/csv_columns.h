/* The columns that CSV gives to fields: one for each name in any layout, with nested structs flattened. */
#ifndef UTRACE_EXPORT_RECORDS_CSV_COLUMNS_H
#define UTRACE_EXPORT_RECORDS_CSV_COLUMNS_H

#include "decoder/export/records/field_plan.h"
#include "decoder/export/records/record_printer.h"

/* Zero-initialise it. */
struct csv_columns {
    struct table paths; /* Numbered as the columns are. */
    struct literal commas;
};

/* False after an error, as when there are more columns than SQLite takes. */
bool csv_columns_collect(struct csv_columns *columns, const struct print_options *options,
                         struct literal_pool *pool, struct diag *diag);
void csv_columns_release(struct csv_columns *columns);

/* Each name after a comma. None equals another, or one of `taken`, in any letter case. */
bool csv_columns_print_names(const struct csv_columns *columns, const char *const *taken, size_t taken_count,
                             struct output *output);

/* `count` commas. */
static inline struct literal csv_commas(const struct csv_columns *columns, uint32_t count)
{
    return (struct literal){columns->commas.text, count};
}

/* Adds a step for each column that the layout fills, and counts the empty columns after the last. */
bool csv_columns_compile(const struct csv_columns *columns, const struct print_options *options,
                         const struct ut_layout *layout, struct field_plan *plan, uint32_t *unused);

#endif
