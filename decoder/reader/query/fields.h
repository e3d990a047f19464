/* Finds a layout's fields by name, and reads them from records. */
#ifndef UTRACE_READER_QUERY_FIELDS_H
#define UTRACE_READER_QUERY_FIELDS_H

#include "decoder/reader/query/merge.h"
#include "decoder/reader/query/record_type.h"

/* A field, a member of a nested struct, or one element of either. */
struct field_ref {
    const struct ut_field *field;
    uint32_t offset[UT_READINGS]; /* From the start of the record. */
    uint32_t count;               /* Elements. */
    bool is_array;                /* False once subscripted. */
};

/*
 * Fills a zeroed table with one key for each field, numbered as the fields are. Names may repeat, labels do
 * not: the second `pad` is `pad#2`. False for want of memory. Release the table in either case.
 */
bool field_labels(const struct ut_layout *layout, struct table *labels);

#define field_label_add unique_name_add

/* `path` is made of labels: `id`, `dims[2]`, `header.opcode`, `queues[1].depth`. Slow: keep the result. */
bool field_find(const struct ut_layout *layout, const char *path, struct field_ref *ref);

/* A field of the layout itself, or with `outer`, a member of that single nested struct. */
struct field_ref field_ref_of(const struct ut_field *field, const struct field_ref *outer);

/* Where it lies in a record of the ref's layout, and how many elements that holds of it; null if none. */
const uint8_t *field_bytes(const struct field_ref *ref, const struct record *record, uint32_t *count);

/* The bits of a value that its type holds: undoes sign extension. */
static inline uint64_t field_mask(const struct ut_field *field)
{
    return field->element_size < 8 ? (UINT64_C(1) << 8 * field->element_size) - 1 : UINT64_MAX;
}

/* Whether a record without a layout is text, and its length without the NULs that end it. */
bool record_is_text(const struct record *record, uint32_t *length);

#endif
