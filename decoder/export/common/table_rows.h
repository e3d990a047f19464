/* Reads the rows of tables.h's tables. */
#ifndef UTRACE_EXPORT_COMMON_TABLE_ROWS_H
#define UTRACE_EXPORT_COMMON_TABLE_ROWS_H

#include "decoder/export/common/tables.h"

/* The row has a value for each column, and lasts for the call. False, after an error, stops the reading. */
typedef bool row_sink(void *context, const struct data_table *table, const struct value *row);

struct table_cursor;

/* The tables of what the filter takes. Null after an error, as for a field that no struct has. */
struct tables *tables_of_trace(struct trace *trace, const struct filter *filter);

/* Reads all track events, to give their arguments columns. Call it once. False after an error. */
bool tables_survey(struct tables *tables, struct trace *trace, const struct filter *filter);

/* For one table, or with null for all tables of records at once. All must outlive it. Null after an error. */
struct table_cursor *table_cursor_open(const struct tables *tables, const struct data_table *table,
                                       struct trace *trace, const struct filter *filter, row_sink *sink,
                                       void *context);
void table_cursor_close(struct table_cursor *cursor);

/* Gives the sink the next record, or the rows of the next process. False at the end, or after an error. */
bool table_cursor_step(struct table_cursor *cursor);

#endif
