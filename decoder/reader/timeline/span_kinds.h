/* Which spans are declared, and what part each struct plays in them. For spans.c. */
#ifndef UTRACE_READER_TIMELINE_SPAN_KINDS_H
#define UTRACE_READER_TIMELINE_SPAN_KINDS_H

#include "decoder/reader/timeline/device_clocks.h"
#include "decoder/reader/timeline/spans.h"

struct declared_kind {
    struct span_kind kind;
    bool is_of_schema;
    bool is_fit;           /* Its structs and fields exist. */
    bool ends_in_any_lane; /* Its end is a one-line record, which a process describes once it makes one. */
    uint64_t key_mask;     /* Keys compare by the bits that both structs hold. */
};

/* A struct begins or ends a kind. A column that it lacks has no `name`. */
struct span_part {
    const struct declared_kind *kind;
    bool is_begin;
    bool has_device_time;
    struct column key;
    struct column_word key_word;
    uint32_t key_word_size; /* Of a record whose key `key_word` gives; UINT32_MAX if it never does. */
    struct column address;
    struct column size;
};

typedef ARRAY_OF(struct span_part) span_part_list;

struct span_kinds {
    struct record_types types;
    struct table declarations; /* struct declared_kind, by an entry's body. */
    struct table schema_names;
    ARRAY_OF(struct declared_kind *) fit;
    struct table parts; /* span_part_list, by the address of a layout. */
};

/* See spans_create. False for want of memory. Release it in either case. */
bool span_kinds_gather(struct span_kinds *kinds, const struct trace *trace, bool is_strict);
void span_kinds_release(struct span_kinds *kinds);

/* Sets, by kind number, whether the kind holds in the process. False for want of memory. */
bool span_kinds_of_process(const struct span_kinds *kinds, const struct trace_process *process, bool *holds);

/* Null if it has none. */
static inline const span_part_list *span_parts_of(const struct span_kinds *kinds,
                                                  const struct ut_layout *layout)
{
    return table_get(&kinds->parts, &layout, sizeof layout);
}

#endif
