#include "decoder/reader/query/record_view.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/reader/query/printf_text.h"
#include "decoder/support/output.h"

static struct value number_at(const struct record *record, const struct column *column, const uint8_t *bytes)
{
    if (column->type == VALUE_DOUBLE)
        return (struct value){VALUE_DOUBLE, .as_double = ut_type_load_float(column->field->type, bytes),
                              column, record};
    /* A packed bit-field can touch nine bytes. */
    unsigned __int128 stored = 0;
    for (uint32_t i = column->size; i-- > 0;)
        stored = stored << 8 | bytes[i];
    const unsigned spare = 64U - column->bits;
    const uint64_t top = (uint64_t)(stored >> column->first_bit) << spare;
    if (column->type == VALUE_INT)
        return (struct value){VALUE_INT, .as_int = (int64_t)top >> spare, column, record};
    return (struct value){column->type, .as_uint = column->type == VALUE_BOOL ? top != 0 : top >> spare,
                          column, record};
}

/* What lies at `offset` of `size` bytes: the whole column, or one element of it. */
static struct value stored_value(const struct record *record, const struct column *column, bool is_list,
                                 const uint8_t *bytes, uint32_t size, uint32_t offset)
{
    if (offset + (column->members ? 1 : column->size) > size)
        return (struct value){VALUE_NONE, .column = column};
    bytes += offset;
    size -= offset;
    if (is_list || column->members)
        return (struct value){is_list ? VALUE_LIST : VALUE_GROUP, .items = {bytes, size, 0}, column, record};
    if (column->type != VALUE_STRING)
        return number_at(record, column, bytes);
    const size_t length = strnlen((const char *)bytes, MIN(size, column->count * column->size));
    return (struct value){VALUE_STRING, .as_string = {(const char *)bytes, (uint32_t)length}, column, record};
}

bool value_next(struct value *items, struct value_item *item)
{
    const struct column *column = items->column;
    const struct track_event *event = items->items.source;
    for (*item = (struct value_item){0}; item->value.type == VALUE_NONE;) {
        const uint32_t index = items->items.next++;
        if (column->builtin == BUILTIN_ARGS) {
            if (index >= event->args.count)
                return false;
            *item = event->args.items[index];
        } else if (column->builtin != BUILTIN_NONE) {
            if (index >= event->flows.count)
                return false;
            if (event->flows.items[index].terminates == (column->builtin == BUILTIN_FLOW_ENDS))
                item->value = value_from_bits(VALUE_POINTER, event->flows.items[index].id);
        } else if (items->type == VALUE_LIST) {
            if (index < column->count)
                item->value = stored_value(items->record, column, false, items->items.source,
                                           items->items.size, index * column->size);
            return item->value.type != VALUE_NONE;
        } else {
            if (index >= column->members->fields.count)
                return false;
            const struct column *member = &column->members->fields.items[index];
            item->name = text_from(member->name);
            item->value = stored_value(items->record, member, member->is_list, items->items.source,
                                       items->items.size, member->offset[UT_READING_PACKED]);
        }
    }
    return true;
}

struct argument_walk argument_walk_start(struct value arguments)
{
    enum {
        COMPARED_MAX = 32
    };
    const struct track_event *event = arguments.items.source;
    struct argument_walk walk = {arguments, .may_repeat = event->args.count > COMPARED_MAX};
    for (size_t i = 1; i < event->args.count && !walk.may_repeat; i++) {
        for (size_t j = 0; j < i; j++)
            walk.may_repeat |= text_equals(event->args.items[i].name, event->args.items[j].name);
    }
    return walk;
}

bool argument_walk_next(struct argument_walk *walk, struct value_item *item)
{
    if (!value_next(&walk->rest, item))
        return false;
    item->name.bytes = item->name.bytes ? item->name.bytes : "";
    if (!walk->may_repeat)
        return true;
    char *copy = strndup(item->name.bytes, MIN(item->name.size, (uint32_t)UT_LAYOUT_TEXT_MAX));
    const uint32_t number = copy ? unique_name_add(&walk->names, copy) : TABLE_NONE;
    free(copy);
    if (!(walk->failed = number == TABLE_NONE))
        item->name = text_from(table_key(&walk->names, number, NULL));
    return !walk->failed;
}

bool argument_walk_end(struct argument_walk *walk)
{
    if (walk->may_repeat)
        table_release(&walk->names);
    return !walk->failed;
}

/* The text of a record without a layout, less the NULs that end it. */
static struct text bare_text(struct record_view *view)
{
    const struct record *record = view->record;
    if (record->kind)
        return printf_text(record->kind->arguments, record->payload, record->size, view->made,
                           2 * UT_PAYLOAD_MAX);
    uint32_t length = record->size;
    while (length > 0 && record->payload[length - 1] == '\0')
        length--;
    /* A cut may have split the last character. */
    const uint32_t spare = record->length > record->size ? 3 : 0;
    for (uint32_t whole = length; whole > 0 && length - whole <= spare; whole--) {
        if (is_plain_text(record->payload, whole))
            return (struct text){(const char *)record->payload, length};
        if (record->payload[whole - 1] < 0x80)
            break;
    }
    return (struct text){0};
}

struct text record_view_line(struct record_view *view)
{
    struct text text = view->event || view->layout ? (struct text){0} : bare_text(view);
    text.size -= text.size > 0 && text.bytes[text.size - 1] == '\n';
    return text;
}

static struct text hex_text(struct record_view *view)
{
    char *end = stpcpy(view->made, "0x");
    for (uint32_t i = 0; i < MIN(view->record->size, (uint32_t)UT_PAYLOAD_MAX); i++) {
        *end++ = "0123456789abcdef"[view->record->payload[i] >> 4];
        *end++ = "0123456789abcdef"[view->record->payload[i] & 0xf];
    }
    return (struct text){view->made, (uint32_t)(end - view->made)};
}

/* A thread that writes to a shared lane is named in its own lanes, if it has any. */
const char *record_thread_name(const struct record *record)
{
    const struct trace_lane *lane = record->lane;
    const struct trace_process *process = lane->process;
    for (size_t i = 0; lane->info.tid != record->tid && i < process->lanes.count; i++)
        lane = process->lanes.items[i];
    return lane->info.tid == record->tid && lane->info.thread_name[0] ? lane->info.thread_name : NULL;
}

/* Each value is made whole in one place: copying one that was just changed in part stalls the processor. */
static struct value number_value(const struct column *column, enum value_type type, uint64_t bits)
{
    return (struct value){type, .as_uint = bits, .column = column};
}

static struct value number_if(bool is_present, const struct column *column, uint64_t bits)
{
    return number_value(column, is_present ? column->type : VALUE_NONE, bits);
}

static struct value text_value(const struct column *column, struct text text)
{
    return (struct value){text.bytes ? VALUE_STRING : VALUE_NONE, .as_string = {text.bytes, text.size},
                          .column = column};
}

static struct value string_value(const struct column *column, const char *string)
{
    return text_value(column, text_from(string));
}

static struct value record_value(const struct column *column, struct record_view *view)
{
    const struct record *record = view->record;
    const struct trace_process *process = record->lane->process;
    const struct ut_layout *layout = view->layout;
    const bool is_bare = !layout && !view->event;
    switch (column->builtin) {
    case BUILTIN_TIME:
        return number_if(true, column, (uint64_t)record->time_ns);
    case BUILTIN_HOST:
        return string_value(column, process->identity.host);
    case BUILTIN_RANK:
        return number_if(process->rank != TRACE_NO_RANK, column, (uint64_t)process->rank);
    case BUILTIN_PID:
        return number_if(true, column, process->identity.pid);
    case BUILTIN_TID:
        return number_if(true, column, record->tid);
    case BUILTIN_THREAD:
        return string_value(column, record_thread_name(record));
    case BUILTIN_OBJECT:
        return string_value(column, record->lane->info.object.name);
    case BUILTIN_LANE:
        return number_if(true, column, record->lane->info.id);
    case BUILTIN_SEQ:
        return number_if(true, column, record->sequence);
    case BUILTIN_STRUCT:
        return string_value(column, view->event ? track_event_type_name(view->event->type)
                                    : layout    ? layout->name
                                                : NULL);
    case BUILTIN_CUT_FROM:
        return number_if(record->length > record->size, column, record->length);
    case BUILTIN_BUFFER_TYPE:
        return number_if(is_bare, column, record->kind ? 0 : record->buffer_type);
    case BUILTIN_BINARY:
        return number_if(is_bare && !record->kind && !bare_text(view).bytes, column, true);
    default: {
        const struct text text = is_bare ? bare_text(view) : (struct text){0};
        return text_value(column, is_bare && !text.bytes ? hex_text(view) : text);
    }
    }
}

static struct value event_value(const struct column *column, const struct track_event *event)
{
    switch (column->builtin) {
    case BUILTIN_EVENT:
        return string_value(column, track_event_type_name(event->type));
    case BUILTIN_CATEGORY:
        return text_value(column, event->category);
    case BUILTIN_NAME:
        return text_value(column, event->name);
    case BUILTIN_TRACK:
        return string_value(column, event->track->name);
    case BUILTIN_TRACK_ID:
        return number_if(event->track->uuid != 0, column, event->track->id);
    case BUILTIN_VALUE:
        return number_value(column, event->value.type, event->value.as_uint);
    case BUILTIN_ARGS:
        return (struct value){VALUE_GROUP, .items.source = event, .column = column};
    case BUILTIN_FLOWS:
    case BUILTIN_FLOW_ENDS: {
        const struct value flows = {VALUE_LIST, .items.source = event, .column = column};
        struct value rest = flows;
        return value_next(&rest, &(struct value_item){0}) ? flows : number_if(false, column, 0);
    }
    case BUILTIN_CORRELATION:
        return event->correlation.type == VALUE_STRING
                   ? text_value(column, event->correlation.as_string)
                   : number_value(column, event->correlation.type, event->correlation.as_uint);
    case BUILTIN_EVENT_TIME:
        return number_if(event->stamp == TRACK_STAMP_CONVERTED, column, (uint64_t)event->time_ns);
    case BUILTIN_CLOCK_ID:
        return number_if(event->stamp == TRACK_STAMP_FOREIGN, column, event->clock_id);
    case BUILTIN_TIMESTAMP:
        return number_if(event->stamp == TRACK_STAMP_FOREIGN, column, event->timestamp);
    default:
        return number_if(column->builtin == BUILTIN_TRIMMED && event->trimmed, column, true);
    }
}

/* A cut string is copied to where it would lie if each string before it had been marked too. */
static struct value trailing_string(const struct column *column, struct record_view *view)
{
    const struct record *record = view->record;
    struct ut_string string = {0};
    ut_layout_string(view->layout, column->field, record->payload, record->size, &string);
    struct text text = {string.bytes, MIN(string.length, UT_PAYLOAD_MAX)};
    if (!string.is_cut)
        return text_value(column, text);
    const size_t mark_size = strlen(CUT_MARK), index = (size_t)(column->field - view->layout->fields);
    const size_t at = (size_t)(string.bytes - (const char *)record->payload) + index * mark_size;
    if (at + string.length + mark_size <= sizeof view->made && string.length <= UT_PAYLOAD_MAX) {
        memcpy(mempcpy(view->made + at, string.bytes, string.length), CUT_MARK, mark_size);
        text = (struct text){view->made + at, string.length + (uint32_t)mark_size};
    }
    return text_value(column, text);
}

struct value column_value(const struct column *column, struct record_view *view)
{
    if (column->field->type == UT_TYPE_STRING)
        return trailing_string(column, view);
    if (column->size > 0)
        return stored_value(view->record, column, column->is_list, view->record->payload, view->record->size,
                            column->offset[view->reading]);
    const struct track_event *event = view->event;
    for (size_t i = 0; column->is_argument && event && i < event->args.count; i++) {
        if (text_equals(event->args.items[i].name, text_from(column->name)))
            return event->args.items[i].value;
    }
    if (column->builtin != BUILTIN_NONE && column->builtin < BUILTIN_EVENT)
        return record_value(column, view);
    return event ? event_value(column, event) : number_if(false, column, 0);
}

static struct text enum_name(const struct column *column, uint64_t bits)
{
    const uint32_t count = column->field->value_count;
    const size_t low = BISECT(count, at, (column->sorted_names[at]->value & column_mask(column)) < bits);
    const bool is_named = low < count && (column->sorted_names[low]->value & column_mask(column)) == bits;
    return text_from(is_named ? column->sorted_names[low]->name : NULL);
}

/* Flags whose names do not fit stay in the number. */
static struct text flag_names(const struct column *column, uint64_t bits, char room[VALUE_NAME_MAX])
{
    const struct ut_field *field = column->field;
    char *end = room;
    uint64_t rest = bits;
    for (uint32_t i = 0; i < field->value_count && (rest != 0 || end == room); i++) {
        const uint64_t mask = field->values[i].value & column_mask(column);
        if (mask == 0 ? bits != 0 : (bits & mask) != mask || (rest & mask) == 0)
            continue;
        const size_t size = strlen(field->values[i].name);
        if (size + sizeof "|0x" + DECIMAL_MAX > (size_t)(room + VALUE_NAME_MAX - end))
            break;
        end = stpcpy(mempcpy(end, field->values[i].name, size), "|");
        rest &= ~mask;
    }
    if (end == room)
        return (struct text){0};
    end = rest != 0 ? put_hex(stpcpy(end, "0x"), rest) : end - 1;
    return (struct text){room, (uint32_t)(end - room)};
}

static struct text symbol_name(const struct value *value)
{
    const struct symbol_namer *namer = &value->record->lane->process->namer;
    const char *name = namer->name ? namer->name(namer->context, value->record, value->as_uint) : NULL;
    return (struct text){name, name ? (uint32_t)strnlen(name, UT_LAYOUT_TEXT_MAX) : 0};
}

struct text value_name(const struct value *value, char room[VALUE_NAME_MAX])
{
    const struct column *column = value->column;
    if (value->record && (value->type == VALUE_UINT || value->type == VALUE_INT) &&
        column->field->show == UT_SHOW_SYMBOL)
        return symbol_name(value);
    if (!column || column->field->naming == UT_NAMING_NONE ||
        (value->type != VALUE_UINT && value->type != VALUE_INT))
        return (struct text){0};
    const uint64_t bits = value_bits(value);
    return column->field->naming == UT_NAMING_ENUM ? enum_name(column, bits) : flag_names(column, bits, room);
}

uint32_t column_word(const struct column *column, enum ut_reading reading, struct column_word *word)
{
    /* The word ends where the number does, and so stays within the record. */
    const uint32_t start = column->offset[reading], offset = MAX(start + column->size, 8) - 8;
    const uint32_t end = MAX(start + column->count * column->size, 8);
    *word = (struct column_word){start, (uint16_t)offset, (uint8_t)(8 * (start - offset) + column->first_bit),
                                 column_mask(column)};
    return column->size == 0 || column->size > 8 || end > UINT16_MAX ? 0 : end;
}
