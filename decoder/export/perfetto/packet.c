#include "decoder/export/perfetto/packet.h"

#include <stdlib.h>

/* Field numbers, each under the name of its message. */
enum {
    TRACE_PACKET = 1,

    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,

    SNAPSHOT_CLOCK = 1,
    SNAPSHOT_PRIMARY_CLOCK = 2,
    CLOCK_ID = 1,
    CLOCK_TIMESTAMP = 2,

    INTERNED_ID = 1,
    INTERNED_TEXT = 2,

    EVENT_ARGUMENT = 4,
    EVENT_TYPE = 9,
    EVENT_TRACK_UUID = 11,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_COUNTER_VALUE = 30,
    EVENT_DOUBLE_COUNTER_VALUE = 44,
    EVENT_FLOW = 47,
    EVENT_TERMINATING_FLOW = 48,
    EVENT_CORRELATION_ID = 52,
    EVENT_CORRELATION_TEXT = 53,

    ARGUMENT_BOOL = 2,
    ARGUMENT_UINT = 3,
    ARGUMENT_INT = 4,
    ARGUMENT_DOUBLE = 5,
    ARGUMENT_STRING = 6,
    ARGUMENT_POINTER = 7,
    ARGUMENT_NAME = 10,
    ARGUMENT_MEMBER = 11,
    ARGUMENT_ELEMENT = 12,
};

enum {
    /* All state is built here and none is ever lost, so one sequence serves all processes. */
    SEQUENCE_ID = 0x7574,
    SEQUENCE_STATE_CLEARED = 1,
};

_Static_assert((int)UT_INTERNED_ID_SIZE == (int)UT_PADDED_VARINT_SIZE, "an id is a padded varint");

enum {
    HEAD_SIZE = 48,
    PLAIN_STRING_MAX = 64, /* With its name, an argument stays under 128 bytes, whose length takes one. */
    PLAIN_ARGUMENT_MAX = HEAD_SIZE + 1 + PLAIN_STRING_MAX, /* The head, a string's length, and the string. */
};

/* A field that needs no struct value. Its argument is the head, and then a number or a string. */
struct plain_argument {
    uint8_t head[HEAD_SIZE];
    uint8_t head_size; /* 0 if the field is not plain. */
    bool is_signed;
    uint32_t string_size;
    uint32_t least_size; /* Of a record that holds it. */
    struct column_word word;
};

struct argument_plan {
    const struct record_type *type;
    enum ut_reading reading;
    struct plain_argument *arguments; /* One for each field, and a last one that is not plain. */
};

void packets_release(struct packets *packets)
{
    for (uint32_t i = 0; i < table_count(&packets->plans); i++)
        free(((struct argument_plan *)table_value(&packets->plans, i))->arguments);
    table_release(&packets->plans);
    free(packets->writer.bytes.items);
    table_release(&packets->interned);
    free(packets->key.items);
    free(packets->new_interned.items);
}

/* Whether the event takes no more arguments. A small record can name a great deal of catalog text. */
static bool packet_is_full(const struct packets *packets)
{
    return packets->writer.bytes.count > (size_t)4 << 20;
}

/*
 * The writer holds a message of `size` bytes, which is that field of the packet, and then the packet's other
 * fields. Both lengths go straight to the output, so that nothing has to move to make room for them.
 */
static inline void write_packet(struct packets *packets, uint32_t field, size_t size)
{
    struct pb_writer *writer = &packets->writer;
    pb_varint(writer, PACKET_SEQUENCE_ID, SEQUENCE_ID);
    if (writer->failed)
        return;
    const size_t packet_size =
        pb_varint_size((uint64_t)field << 3) + pb_varint_size(size) + writer->bytes.count;
    uint8_t *to = (uint8_t *)output_reserve(packets->output, (size_t)2 * UT_WIRE_HEAD_MAX);
    to = ut_put_varint(ut_put_tag(to, TRACE_PACKET, UT_WIRE_LEN), packet_size);
    output_commit(packets->output, (char *)ut_put_varint(ut_put_tag(to, field, UT_WIRE_LEN), size));
    output_bytes(packets->output, writer->bytes.items, writer->bytes.count);
}

static void add_clock(struct pb_writer *writer, enum ut_clock_id id, int64_t time_ns)
{
    const size_t clock = pb_open(writer, SNAPSHOT_CLOCK);
    pb_varint(writer, CLOCK_ID, id);
    pb_varint(writer, CLOCK_TIMESTAMP, (uint64_t)time_ns);
    pb_close(writer, clock);
}

void packets_start(struct packets *packets, int64_t boot_ns, int64_t real_ns)
{
    struct pb_writer *writer = &packets->writer;
    add_clock(writer, UT_CLOCK_BOOT, boot_ns);
    add_clock(writer, UT_CLOCK_REALTIME, real_ns);
    pb_varint(writer, SNAPSHOT_PRIMARY_CLOCK, UT_CLOCK_BOOT);
    const size_t size = writer->bytes.count;
    pb_varint(writer, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    write_packet(packets, PACKET_CLOCK_SNAPSHOT, size);
}

void packet_write_descriptor(struct packets *packets, const ProtobufCMessage *descriptor)
{
    struct pb_writer *writer = &packets->writer;
    writer->bytes.count = 0;
    uint8_t *to = pb_room(writer, protobuf_c_message_get_packed_size(descriptor));
    if (!to)
        return;
    pb_commit(writer, to + protobuf_c_message_pack(descriptor, to));
    write_packet(packets, PACKET_TRACK_DESCRIPTOR, writer->bytes.count);
}

void packet_start_event(struct packets *packets, enum ut_event_type type, uint64_t track_uuid,
                        int64_t time_ns)
{
    struct pb_writer *writer = &packets->writer;
    writer->bytes.count = 0;
    packets->event_ns = time_ns;
    pb_varint(writer, EVENT_TYPE, type);
    pb_varint(writer, EVENT_TRACK_UUID, track_uuid);
}

static void add_new_interned(struct packets *packets)
{
    struct pb_writer *writer = &packets->writer;
    const size_t data = pb_open(writer, PACKET_INTERNED_DATA);
    for (size_t index = 0; index < packets->new_interned.count; index++) {
        const uint32_t number = packets->new_interned.items[index];
        size_t size;
        const uint32_t *table = table_key(&packets->interned, number, &size);
        const size_t entry = pb_open(writer, *table);
        pb_varint(writer, INTERNED_ID, number + 1);
        pb_bytes(writer, INTERNED_TEXT, table + 1, size - sizeof *table);
        pb_close(writer, entry);
    }
    pb_close(writer, data);
    packets->new_interned.count = 0;
}

void packet_finish_event(struct packets *packets)
{
    packets->cut_events += packet_is_full(packets);
    const size_t size = packets->writer.bytes.count;
    pb_varint(&packets->writer, PACKET_TIMESTAMP, (uint64_t)packets->event_ns);
    if (packets->new_interned.count > 0)
        add_new_interned(packets);
    write_packet(packets, PACKET_TRACK_EVENT, size);
}

void packet_add_title(struct packets *packets, struct text category, struct text name)
{
    if (category.bytes)
        pb_bytes(&packets->writer, EVENT_CATEGORY, category.bytes, category.size);
    if (name.bytes)
        pb_bytes(&packets->writer, EVENT_NAME, name.bytes, name.size);
}

void packet_add_counter_value(struct packets *packets, const struct value *value)
{
    if (value->type == VALUE_DOUBLE)
        pb_fixed64(&packets->writer, EVENT_DOUBLE_COUNTER_VALUE, value->as_uint);
    else
        pb_varint(&packets->writer, EVENT_COUNTER_VALUE, value->as_uint);
}

/* Perfetto shows pointers, and nothing else, in hex. */
static uint32_t number_field(enum value_type type, const struct column *column)
{
    const enum ut_show show = column ? column->field->show : UT_SHOW_DEC;
    if (type == VALUE_POINTER || show == UT_SHOW_HEX || show == UT_SHOW_BIN || show == UT_SHOW_SYMBOL)
        return ARGUMENT_POINTER;
    if (show == UT_SHOW_CHAR && column->size == 1)
        return ARGUMENT_STRING;
    return type == VALUE_INT ? ARGUMENT_INT : ARGUMENT_UINT;
}

static void add_number(struct pb_writer *writer, const struct value *value)
{
    const uint32_t field = number_field(value->type, value->column);
    char room[VALUE_NAME_MAX];
    const bool is_enum = value->column && value->column->field->naming == UT_NAMING_ENUM;
    const struct text name = is_enum ? value_name(value, room) : (struct text){0};
    if (name.bytes)
        pb_bytes(writer, ARGUMENT_STRING, name.bytes, name.size);
    else if (field == ARGUMENT_STRING)
        pb_bytes(writer, field, &value->as_uint, value->as_uint != 0);
    else
        pb_varint(writer, field, field == ARGUMENT_POINTER ? value_bits(value) : value->as_uint);
}

static void add_annotation(struct packets *packets, uint32_t field, struct text name,
                           const struct value *value)
{
    struct pb_writer *writer = &packets->writer;
    if (value->type == VALUE_NONE || packet_is_full(packets))
        return;
    const size_t annotation = pb_open(writer, field);
    if (field != ARGUMENT_ELEMENT)
        pb_bytes(writer, ARGUMENT_NAME, name.size > 0 ? name.bytes : "_", name.size > 0 ? name.size : 1);
    if (value->type == VALUE_LIST || value->type == VALUE_GROUP) {
        struct value rest = *value;
        for (struct value_item item; value_next(&rest, &item);)
            add_annotation(packets, value->type == VALUE_LIST ? ARGUMENT_ELEMENT : ARGUMENT_MEMBER, item.name,
                           &item.value);
    } else if (value->type == VALUE_STRING) {
        pb_bytes(writer, ARGUMENT_STRING, value->as_string.bytes, value->as_string.size);
    } else if (value->type == VALUE_DOUBLE) {
        pb_fixed64(writer, ARGUMENT_DOUBLE, value->as_uint);
    } else if (value->type == VALUE_BOOL) {
        pb_varint(writer, ARGUMENT_BOOL, value->as_uint);
    } else {
        add_number(writer, value);
    }
    pb_close(writer, annotation);
}

void packet_add_argument(struct packets *packets, struct text name, const struct value *value)
{
    add_annotation(packets, EVENT_ARGUMENT, name, value);
}

static void plan_argument(struct plain_argument *plain, const struct column *column, enum ut_reading reading)
{
    const size_t name_size = strlen(column->name);
    const bool is_string = column->type == VALUE_STRING;
    const uint32_t field = is_string ? ARGUMENT_STRING : number_field(column->type, column);
    const bool is_number = (column->type == VALUE_UINT || column->type == VALUE_INT) && !column->is_list &&
                           field != ARGUMENT_STRING && column->field->naming != UT_NAMING_ENUM;
    plain->is_signed = field == ARGUMENT_INT;
    plain->string_size = is_string ? column->count * column->size : 0;
    if (!(is_string ? plain->string_size <= PLAIN_STRING_MAX : is_number) || name_size == 0 ||
        name_size + 5 > HEAD_SIZE || !(plain->least_size = column_word(column, reading, &plain->word)))
        return;
    uint8_t *to =
        ut_put_tag(ut_put_tag(plain->head, EVENT_ARGUMENT, UT_WIRE_LEN) + 1, ARGUMENT_NAME, UT_WIRE_LEN);
    to = mempcpy(ut_put_varint(to, name_size), column->name, name_size);
    plain->head_size =
        (uint8_t)(ut_put_tag(to, field, is_string ? UT_WIRE_LEN : UT_WIRE_VARINT) - plain->head);
}

static const struct argument_plan *plan_of(struct packets *packets, const struct record_type *type,
                                           enum ut_reading reading)
{
    if (packets->last_plan && packets->last_plan->type == type && packets->last_plan->reading == reading)
        return packets->last_plan;
    const uintptr_t key[] = {(uintptr_t)type, reading};
    packets->plans.value_size = sizeof(struct argument_plan);
    struct argument_plan *plan = table_put(&packets->plans, key, sizeof key);
    if (plan && !plan->type && (plan->arguments = calloc(type->fields.count + 1, sizeof *plan->arguments))) {
        *plan = (struct argument_plan){type, reading, plan->arguments};
        for (uint32_t i = 0; i < type->fields.count; i++)
            plan_argument(&plan->arguments[i], &type->fields.items[i], reading);
    }
    packets->writer.failed |= !plan || !plan->type;
    return packets->writer.failed ? NULL : (packets->last_plan = plan);
}

static uint8_t *put_plain(uint8_t *start, const struct plain_argument *plain, const uint8_t *payload)
{
    uint8_t *to = (uint8_t *)memcpy(start, plain->head, HEAD_SIZE) + plain->head_size;
    if (plain->string_size > 0) {
        const size_t size = strnlen((const char *)payload + plain->word.start, plain->string_size);
        to = mempcpy(ut_put_varint(to, size), payload + plain->word.start, size);
    } else {
        const uint64_t bits = column_word_bits(&plain->word, payload);
        to = ut_put_varint(to, plain->is_signed ? (uint64_t)column_word_signed(&plain->word, bits) : bits);
    }
    start[1] = (uint8_t)(to - start - 2);
    return to;
}

/* Adds the fields from `index` on, and returns the first that is not plain, or not whole in the record. */
static size_t add_plain_run(struct pb_writer *writer, const struct argument_plan *plan, size_t index,
                            const struct record *record)
{
    const struct plain_argument *plain = plan->arguments;
    const uint8_t *payload = record->payload;
    const uint32_t size = record->size;
    uint8_t *to = pb_room(writer, (plan->type->fields.count - index) * PLAIN_ARGUMENT_MAX);
    if (!to)
        return index;
    for (; plain[index].head_size > 0 && plain[index].least_size <= size; index++)
        to = put_plain(to, &plain[index], payload);
    pb_commit(writer, to);
    return index;
}

void packet_add_record(struct packets *packets, const struct record_type *type, struct record_view *view)
{
    const struct argument_plan *plan = type->layout ? plan_of(packets, type, view->reading) : NULL;
    for (size_t i = 0;
         plan && (i = add_plain_run(&packets->writer, plan, i, view->record)) < type->fields.count; i++) {
        const struct value value = column_value(&type->fields.items[i], view);
        packet_add_argument(packets, text_from(type->fields.items[i].name), &value);
    }
    if (!type->layout) {
        const struct text text = column_value(&builtin_columns[BUILTIN_TEXT], view).as_string;
        if (column_value(&builtin_columns[BUILTIN_BINARY], view).type == VALUE_NONE)
            packet_add_text(packets, "text", text);
        else
            packet_add_text(packets, "hex", (struct text){text.bytes + strlen("0x"), text.size - 2});
    }
    if (view->record->length > view->record->size)
        packet_add_number(packets, "utrace_cut_from", VALUE_UINT, view->record->length);
}

/* Perfetto drops an argument that has no name. */
static void add_unnamed_argument(struct packets *packets, size_t position, const struct value *value)
{
    char name[sizeof "arg" + DECIMAL_MAX] = "arg";
    const char *end = put_unsigned(name + strlen(name), position);
    packet_add_argument(packets, (struct text){name, (uint32_t)(end - name)}, value);
}

/* The string's id, or 0. */
static uint32_t intern(struct packets *packets, const struct track_interned *string)
{
    const size_t size = sizeof string->table + string->text.size;
    const uint32_t known = table_count(&packets->interned);
    if (string->table == 0 || string->table > UT_WIRE_FIELD_MAX || known == UT_PADDED_VARINT_MAX)
        return 0;
    uint32_t number = TABLE_NONE;
    if (ARRAY_RESERVE(&packets->key, size)) {
        memcpy(packets->key.items, &string->table, sizeof string->table);
        memcpy(packets->key.items + sizeof string->table, string->text.bytes, string->text.size);
        number = table_add(&packets->interned, packets->key.items, size);
    }
    if (number == TABLE_NONE || (number == known && !ARRAY_PUSH(&packets->new_interned, number)))
        packets->writer.failed = true;
    return number + 1;
}

static void add_fields(struct packets *packets, const struct track_event *event)
{
    uint8_t *to = pb_room(&packets->writer, event->fields.size);
    if (!to)
        return;
    memcpy(to, event->fields.bytes, event->fields.size);
    pb_commit(&packets->writer, to + event->fields.size);
    size_t text_size = 0;
    for (size_t index = 0; index < event->interned.count && text_size < UT_ENTRY_MAX * 2; index++) {
        const struct track_interned *string = &event->interned.items[index];
        ut_put_padded_varint(to + string->offset, intern(packets, string));
        text_size += string->text.size;
    }
}

void packet_add_extras(struct packets *packets, const struct track_event *event)
{
    struct pb_writer *writer = &packets->writer;
    for (size_t index = 0; index < event->args.count && !packet_is_full(packets); index++) {
        const struct value_item *arg = &event->args.items[index];
        if (arg->name.size > 0)
            packet_add_argument(packets, arg->name, &arg->value);
        else
            add_unnamed_argument(packets, index, &arg->value);
    }
    if (event->stamp == TRACK_STAMP_FOREIGN) {
        packet_add_number(packets, "utrace_clock_id", VALUE_UINT, event->clock_id);
        packet_add_number(packets, "utrace_timestamp", VALUE_UINT, event->timestamp);
    }
    if (event->trimmed)
        packet_add_number(packets, "utrace_trimmed", VALUE_BOOL, true);
    for (size_t index = 0; index < event->flows.count; index++) {
        const struct track_flow *flow = &event->flows.items[index];
        pb_fixed64(writer, flow->terminates ? EVENT_TERMINATING_FLOW : EVENT_FLOW, flow->id);
    }
    const struct value *correlation = &event->correlation;
    if (correlation->type == VALUE_UINT)
        pb_varint(writer, EVENT_CORRELATION_ID, correlation->as_uint);
    else if (correlation->type == VALUE_STRING)
        pb_bytes(writer, EVENT_CORRELATION_TEXT, correlation->as_string.bytes, correlation->as_string.size);
    if (event->fields.size > 0)
        add_fields(packets, event);
}
