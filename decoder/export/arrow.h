/* Rows as record batches of Arrow's C data interface, which is an ABI and needs no library. */
#ifndef UTRACE_EXPORT_ARROW_H
#define UTRACE_EXPORT_ARROW_H

#include <utrace_reader.h>

#include "decoder/export/common/tables.h"

struct arrow_writer;

/* The table must outlive it. Null, and below false, for want of memory. */
struct arrow_writer *arrow_writer_create(const struct data_table *table);
void arrow_writer_free(struct arrow_writer *writer);

bool arrow_writer_schema(const struct arrow_writer *writer, struct ArrowSchema *schema);

bool arrow_writer_add(struct arrow_writer *writer, const struct value *row);

size_t arrow_writer_rows(const struct arrow_writer *writer);
bool arrow_writer_is_full(const struct arrow_writer *writer);

/* Hands over the rows so far. The batch, like the schema, may outlive the writer. */
bool arrow_writer_take(struct arrow_writer *writer, struct ArrowArray *batch);

#endif
