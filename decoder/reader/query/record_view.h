/*
 * Reads the columns of a record:
 *
 *     const struct record_type *type = record_type_of(&types, record);
 *     struct record_view view;
 *     record_view_open(&view, record, event);
 *     struct value first = column_value(&type->columns.items[0], &view);
 */
#ifndef UTRACE_READER_QUERY_RECORD_VIEW_H
#define UTRACE_READER_QUERY_RECORD_VIEW_H

#include "decoder/reader/dumps/track_event.h"
#include "decoder/reader/query/record_type.h"

enum {
    VALUE_NAME_MAX = UT_LAYOUT_TEXT_MAX + 64,
};

struct record_view {
    const struct record *record;
    const struct track_event *event;
    const struct ut_layout *layout;
    enum ut_reading reading;
    char made[2 * UT_PAYLOAD_MAX + 64]; /* Text that the record does not hold as such. */
};

/* Null for want of memory. */
static inline const struct record_type *record_type_of(struct record_types *types,
                                                       const struct record *record)
{
    if (record->is_track_event)
        return &event_type;
    const struct ut_layout *layout = record->layout;
    return layout ? record_types_get(types, layout) : &bare_type;
}

/* `event` is the record parsed, if it is a track event; else null. */
static inline void record_view_open(struct record_view *view, const struct record *record,
                                    const struct track_event *event)
{
    const struct ut_layout *layout = record->layout;
    view->record = record;
    view->event = event;
    view->layout = layout;
    bool is_guessed;
    view->reading = layout && layout->readings_differ ? ut_layout_reading(layout, record->length, &is_guessed)
                                                      : UT_READING_PACKED;
}

/*
 * The column is builtin, or of the record's type. A short record gives what it holds whole, and the start of
 * a list, a string or a group. The value is valid as long as the column, the record and the view.
 */
struct value column_value(const struct column *column, struct record_view *view);

/* A bit for each builtin column that a track event lacks, which most are. Nothing for other records. */
static inline uint32_t record_view_lacks(const struct record_view *view)
{
    _Static_assert(BUILTINS <= 32, "each has a bit");
    const struct track_event *event = view->event;
    if (!event)
        return 0;
    return (uint32_t)(!event->category.bytes << BUILTIN_CATEGORY | !event->name.bytes << BUILTIN_NAME |
                      (event->track->uuid == 0) << BUILTIN_TRACK_ID |
                      (event->value.type == VALUE_NONE) << BUILTIN_VALUE |
                      (event->flows.count == 0) << BUILTIN_FLOWS |
                      (event->flows.count == 0) << BUILTIN_FLOW_ENDS |
                      (event->correlation.type == VALUE_NONE) << BUILTIN_CORRELATION |
                      (event->stamp != TRACK_STAMP_CONVERTED) << BUILTIN_EVENT_TIME |
                      (event->stamp != TRACK_STAMP_FOREIGN) << BUILTIN_CLOCK_ID |
                      (event->stamp != TRACK_STAMP_FOREIGN) << BUILTIN_TIMESTAMP |
                      !event->trimmed << BUILTIN_TRIMMED);
}

/* column_value for loops: a plain integer costs no call. */
static inline void column_load(const struct column *column, struct record_view *view, struct value *value)
{
    const uint32_t offset = column->offset[view->reading], spare = 64U - column->bits;
    if ((column->type != VALUE_UINT && column->type != VALUE_INT) || column->is_list ||
        column->size - 1 >= 8 || offset + sizeof value->as_uint > view->record->size) {
        *value = column_value(column, view);
        return;
    }
    uint64_t top;
    memcpy(&top, view->record->payload + offset, sizeof top);
    top <<= spare - column->first_bit;
    value->type = column->type;
    value->column = column;
    value->record = view->record;
    if (column->type == VALUE_INT)
        value->as_int = (int64_t)top >> spare;
    else
        value->as_uint = top >> spare;
}

/* Null if it is not known. */
const char *record_thread_name(const struct record *record);

/* The text of a record without a layout or of UTRACE_PRINTF, less one closing line end. Its bytes are null if
 * it is binary. */
struct text record_view_line(struct record_view *view);

/* The bits of a number, without sign extension. */
static inline uint64_t value_bits(const struct value *value)
{
    return value->column ? value->as_uint & column_mask(value->column) : value->as_uint;
}

/* Takes the next item off a list or a group, passing over members that the record lacks. False at the end. */
bool value_next(struct value *items, struct value_item *item);

/*
 * What an enum calls the number, or flags as `done|fault|0x100`, which are put together in `room`. Its bytes
 * are null if there is no name.
 */
struct text value_name(const struct value *value, char room[VALUE_NAME_MAX]);

/* Goes through a track event's arguments as value_next does, but calls the second `id` `id#2`. */
struct argument_walk {
    struct value rest;
    bool may_repeat;
    bool failed;
    struct table names;
};

struct argument_walk argument_walk_start(struct value arguments);
bool argument_walk_next(struct argument_walk *walk, struct value_item *item);
bool argument_walk_end(struct argument_walk *walk); /* False if memory ran out. */

/* For loops that must be fast: where a number or a string of a struct lies. */
struct column_word {
    uint32_t start;  /* Of its first byte. */
    uint16_t offset; /* Of a 64-bit word that holds a number, or that byte. */
    uint8_t shift;
    uint64_t mask;
};

/* Returns the size that a record needs for this, or 0 if the column has no fixed place. */
uint32_t column_word(const struct column *column, enum ut_reading reading, struct column_word *word);

static inline uint64_t column_word_bits(const struct column_word *word, const uint8_t *payload)
{
    uint64_t bits;
    memcpy(&bits, payload + word->offset, sizeof bits);
    return bits >> word->shift & word->mask;
}

static inline int64_t column_word_signed(const struct column_word *word, uint64_t bits)
{
    return (int64_t)(bits > word->mask >> 1 ? bits | ~word->mask : bits);
}

#endif
