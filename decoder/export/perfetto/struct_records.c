#include "decoder/export/perfetto/struct_records.h"

#include <nettle/base16.h>
#include <stdlib.h>

#include "decoder/reader/query/fields.h"

/* What is worth working out once for a layout. */
struct argument_plan {
    const struct ut_layout *layout;
    struct track_text name;
    struct table labels;
    struct track_text *field_names;
};

void struct_records_release(struct struct_records *records)
{
    for (uint32_t number = 0; number < table_count(&records->plans); number++) {
        struct argument_plan *plan = table_value(&records->plans, number);
        table_release(&plan->labels);
        free(plan->field_names);
    }
    table_release(&records->plans);
}

static bool make_plan(struct argument_plan *plan, const struct ut_layout *layout)
{
    plan->field_names = calloc(layout->field_count + 1, sizeof *plan->field_names);
    if (!plan->field_names || !field_labels(layout, &plan->labels))
        return false;
    for (uint32_t index = 0; index < layout->field_count; index++) {
        const char *label = table_key(&plan->labels, index, NULL);
        plan->field_names[index] = text_of_string(*label ? label : "_");
    }
    plan->name = text_of_string(layout->name);
    plan->layout = layout;
    return true;
}

static const struct argument_plan *plan_of(struct struct_records *records, struct packets *packets,
                                           const struct ut_layout *layout)
{
    if (records->last_plan && records->last_plan->layout == layout)
        return records->last_plan;
    records->plans.value_size = sizeof(struct argument_plan);
    struct argument_plan *plan = table_put(&records->plans, &layout, sizeof layout);
    if (packets->writer.failed || !plan || (!plan->layout && !make_plan(plan, layout))) {
        packets->writer.failed = true;
        return NULL;
    }
    return records->last_plan = plan;
}

static struct track_value string_value(const void *bytes, size_t size)
{
    return (struct track_value){.type = TRACK_VALUE_STRING,
                                .as_string = {bytes, (uint32_t)strnlen(bytes, size)}};
}

static bool is_text(const struct ut_field *field)
{
    return field->show == UT_SHOW_CHAR && field->element_size == 1 && field->naming == UT_NAMING_NONE;
}

/* Perfetto shows pointers, and nothing else, in hex. */
static struct track_value element_value(const struct ut_field *field, const uint8_t *bytes)
{
    if (ut_type_is_float(field->type))
        return (struct track_value){.type = TRACK_VALUE_DOUBLE,
                                    .as_double = ut_type_load_float(field->type, bytes)};
    const uint64_t number = ut_type_load(field->type, bytes);
    const char *name = field->naming == UT_NAMING_ENUM ? ut_field_value_name(field, number) : NULL;
    if (name)
        return string_value(name, UT_LAYOUT_TEXT_MAX);
    if (field->show == UT_SHOW_HEX || field->show == UT_SHOW_BIN)
        return (struct track_value){.type = TRACK_VALUE_POINTER, .as_uint = number & field_mask(field)};
    return (struct track_value){.type = ut_type_is_signed(field->type) ? TRACK_VALUE_INT : TRACK_VALUE_UINT,
                                .as_uint = number};
}

static void add_members(struct struct_records *records, struct packets *packets,
                        const struct argument_plan *plan, uint32_t wire_field, enum ut_reading reading,
                        const uint8_t *bytes, uint32_t held);

/* `held` is how much of the record is left at `bytes`. */
static void add_element(struct struct_records *records, struct packets *packets, const struct ut_field *field,
                        const uint8_t *bytes, uint32_t held)
{
    if (field->type != UT_TYPE_STRUCT) {
        const struct track_value value = element_value(field, bytes);
        packet_add_value(packets, &value);
        return;
    }
    const struct argument_plan *plan = plan_of(records, packets, field->nested);
    if (plan)
        add_members(records, packets, plan, ARGUMENT_MEMBER, UT_READING_PACKED, bytes, held);
}

static void add_field(struct struct_records *records, struct packets *packets, const struct ut_field *field,
                      const uint8_t *bytes, uint32_t held)
{
    if (field->type != UT_TYPE_STRUCT && is_text(field)) {
        const struct track_value value = string_value(bytes, held < field->count ? held : field->count);
        packet_add_value(packets, &value);
        return;
    }
    if (!field->is_array) {
        add_element(records, packets, field, bytes, held);
        return;
    }
    for (uint32_t index = 0; index < field->count && held >= field->element_size && !packet_is_full(packets);
         index++) {
        const size_t element = pb_open(&packets->writer, ARGUMENT_ELEMENT);
        add_element(records, packets, field, bytes, held);
        pb_close(&packets->writer, element);
        bytes += field->element_size;
        held -= field->element_size;
    }
}

static void add_members(struct struct_records *records, struct packets *packets,
                        const struct argument_plan *plan, uint32_t wire_field, enum ut_reading reading,
                        const uint8_t *bytes, uint32_t held)
{
    for (uint32_t index = 0; index < plan->layout->field_count && !packet_is_full(packets); index++) {
        const struct ut_field *field = &plan->layout->fields[index];
        const uint32_t offset = field->offset[reading];
        const uint32_t least = field->type == UT_TYPE_STRUCT && !field->is_array ? 1 : field->element_size;
        if (offset > held || held - offset < least)
            continue;
        const size_t argument = pb_open(&packets->writer, wire_field);
        pb_bytes(&packets->writer, ARGUMENT_NAME, plan->field_names[index].bytes,
                 plan->field_names[index].size);
        add_field(records, packets, field, bytes + offset, held - offset);
        pb_close(&packets->writer, argument);
    }
}

static void add_bare_record(struct packets *packets, const struct record *record)
{
    uint32_t length;
    if (record_is_text(record, &length)) {
        packet_add_text(packets, "text", (struct track_text){(const char *)record->payload, length});
        return;
    }
    char hex[BASE16_ENCODE_LENGTH(UT_PAYLOAD_MAX)];
    length = record->size < UT_PAYLOAD_MAX ? record->size : UT_PAYLOAD_MAX;
    base16_encode_update(hex, length, record->payload);
    packet_add_text(packets, "hex", (struct track_text){hex, BASE16_ENCODE_LENGTH(length)});
}

void struct_records_add(struct struct_records *records, struct packets *packets, const struct record *record)
{
    const struct track_text object = text_of_string(record->lane->info.object.name);
    const struct ut_layout *layout = record_layout(record);
    const struct argument_plan *plan = layout ? plan_of(records, packets, layout) : NULL;
    packet_add_title(packets, object, plan && plan->name.size > 0 ? plan->name : object);
    if (plan) {
        bool guessed;
        add_members(records, packets, plan, EVENT_ARGUMENT,
                    ut_layout_reading(layout, record->length, &guessed), record->payload, record->size);
    } else {
        add_bare_record(packets, record);
    }
    if (record->length > record->size)
        packet_add_number(packets, "utrace_cut_from", TRACK_VALUE_UINT, record->length);
}
