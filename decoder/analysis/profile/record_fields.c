#include "decoder/analysis/profile/record_fields.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/export/common/literal.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/reader/query/fields.h"
#include "decoder/reader/query/name_list.h"

struct key_field {
    char *path;
    struct record_printer
        *printer; /* Of this field alone, so that values read as `utrace decode` shows them. */
    bool was_seen;
};

struct record_fields {
    struct profile *profile;
    struct diag *diag;
    uint32_t no_value;
    struct key_field keys[KEYS_MAX];

    const char *weight;
    struct table weight_refs; /* struct field_ref, for the layouts that have the field. */
    uint64_t weights_taken;
    uint64_t weights_refused;

    struct output printed; /* Has no file, and is emptied before each use. */
    char printed_bytes[2 * OUTPUT_RESERVE_MAX];
};

static bool check_field(const struct layout_list *layouts, const char *option, const char *path,
                        struct diag *diag)
{
    struct name_list names = {0};
    for (size_t i = 0; i < layouts->count; i++) {
        struct field_ref ref;
        if (field_find(layouts->items[i], path, &ref))
            return true;
        for (uint32_t j = 0; j < layouts->items[i]->field_count; j++)
            name_list_add(&names, layouts->items[i]->fields[j].name);
    }
    /* No layout lists the arguments of track events. */
    return layouts->has_track_events ||
           diag_usage(diag, "%s %s: no struct has such a field; %s%s", option, path,
                      names.size > 0 ? "the fields are " : "there are no fields", names.text);
}

static bool bind_weight(struct record_fields *fields, const struct layout_list *layouts)
{
    for (size_t i = 0; i < layouts->count; i++) {
        const struct ut_layout *layout = layouts->items[i];
        struct field_ref ref;
        if (!field_find(layout, fields->weight, &ref) || ref.is_array || ref.field->type == UT_TYPE_STRUCT)
            continue;
        struct field_ref *kept = table_put(&fields->weight_refs, &layout, sizeof layout);
        if (!kept)
            return diag_no_memory(fields->diag);
        *kept = ref;
    }
    return table_count(&fields->weight_refs) > 0 || layouts->has_track_events ||
           diag_usage(fields->diag, "--weight %s: that field is not a single number", fields->weight);
}

struct record_fields *record_fields_create(const struct trace *trace, const struct layout_list *layouts,
                                           const char *weight, struct profile *profile,
                                           struct report_options *options)
{
    struct record_fields *fields = calloc(1, sizeof *fields);
    if (!fields) {
        diag_no_memory(trace->diag);
        return NULL;
    }
    fields->profile = profile;
    fields->diag = trace->diag;
    fields->no_value = profile_add_string(profile, NO_VALUE);
    fields->weight = weight;
    fields->weight_refs.value_size = sizeof(struct field_ref);
    char *const bytes = fields->printed_bytes;
    fields->printed = (struct output){
        .next = bytes, .end = bytes + sizeof fields->printed_bytes, .buffer = bytes, .fd = -1};
    bool ready =
        !weight || (check_field(layouts, "--weight", weight, trace->diag) && bind_weight(fields, layouts));
    for (size_t i = 0; ready && i < options->key_count; i++) {
        struct key_field *key = &fields->keys[i];
        if (options->keys[i].kind != KEY_FIELD)
            continue;
        key->path = (char *)options->keys[i].title;
        ready =
            check_field(layouts, "--sort", key->path, trace->diag) &&
            (key->printer = record_printer_create(
                 trace, &(struct print_options){.fields = &key->path, .field_count = 1}, &fields->printed));
    }
    if (ready)
        return fields;
    record_fields_free(fields);
    return NULL;
}

void record_fields_free(struct record_fields *fields)
{
    if (!fields)
        return;
    for (size_t i = 0; i < KEYS_MAX; i++)
        record_printer_free(fields->keys[i].printer);
    table_release(&fields->weight_refs);
    free(fields);
}

static struct track_value text_value(struct track_text text)
{
    return (struct track_value){.type = text.bytes ? TRACK_VALUE_STRING : TRACK_VALUE_NONE,
                                .as_string = text};
}

static struct track_value event_value(const struct track_event *event, const char *name)
{
    for (size_t i = 0; i < event->args.count; i++) {
        const struct track_text *text = &event->args.items[i].name;
        if (text->size == strlen(name) && text->bytes && memcmp(text->bytes, name, text->size) == 0)
            return event->args.items[i].value;
    }
    if (strcmp(name, "name") == 0)
        return text_value(event->name);
    if (strcmp(name, "category") == 0)
        return text_value(event->category);
    if (strcmp(name, "track") == 0)
        return text_value((struct track_text){event->track->name, (uint32_t)strlen(event->track->name)});
    return strcmp(name, "value") == 0 ? event->value : (struct track_value){0};
}

static uint32_t event_text(const struct record_fields *fields, struct track_value value)
{
    char text[NUMBER_ROOM], *end = NULL;
    switch (value.type) {
    default:
        return fields->no_value;
    case TRACK_VALUE_STRING:
        return profile_add_text(fields->profile, value.as_string.bytes, value.as_string.size);
    case TRACK_VALUE_BOOL:
        end = stpcpy(text, value.as_uint ? "true" : "false");
        break;
    case TRACK_VALUE_UINT:
        end = put_unsigned(text, value.as_uint);
        break;
    case TRACK_VALUE_INT:
        end = put_signed(text, value.as_int);
        break;
    case TRACK_VALUE_DOUBLE:
        end = put_float(text, value.as_double, false, SYNTAX_TEXT);
        break;
    case TRACK_VALUE_POINTER:
        end = put_hex(stpcpy(text, "0x"), value.as_uint);
        break;
    }
    return profile_add_text(fields->profile, text, (size_t)(end - text));
}

static uint32_t struct_text(struct record_fields *fields, const struct key_field *key,
                            const struct record *record)
{
    struct output *printed = &fields->printed;
    printed->next = printed->buffer;
    printed->error = 0;
    if (!record_layout(record) || !record_printer_fields(key->printer, record) || printed->error != 0)
        return fields->no_value;
    /* It has printed ` path=value`, or nothing. */
    const char *start = memchr(printed->buffer, '=', (size_t)(printed->next - printed->buffer)),
               *end = printed->next;
    if (!start)
        return fields->no_value;
    start++;
    const bool is_quoted = end - start > 2 && *start == '"' && end[-1] == '"';
    return profile_add_text(fields->profile, start + is_quoted, (size_t)(end - start - 2 * is_quoted));
}

void record_fields_values(struct record_fields *fields, const struct record *record,
                          const struct track_event *event, uint32_t values[KEYS_MAX])
{
    for (size_t i = 0; i < fields->profile->options->key_count; i++) {
        struct key_field *key = &fields->keys[i];
        values[i] = !key->path ? 0
                    : event    ? event_text(fields, event_value(event, key->path))
                               : struct_text(fields, key, record);
        key->was_seen |= values[i] != fields->no_value;
    }
}

static bool event_weight(struct track_value value, amount *weight)
{
    *weight = value.type == TRACK_VALUE_INT      ? (amount)value.as_int
              : value.type == TRACK_VALUE_DOUBLE ? (amount)value.as_double
                                                 : (amount)value.as_uint;
    return value.type != TRACK_VALUE_NONE && value.type != TRACK_VALUE_STRING;
}

static bool struct_weight(const struct record_fields *fields, const struct record *record, amount *weight)
{
    const struct ut_layout *layout = record_layout(record);
    const struct field_ref *ref = table_get(&fields->weight_refs, &layout, sizeof layout);
    uint32_t count;
    const uint8_t *bytes = ref ? field_bytes(ref, record, &count) : NULL;
    if (!bytes)
        return false;
    const enum ut_type type = ref->field->type;
    *weight = ut_type_is_float(type)    ? (amount)ut_type_load_float(type, bytes)
              : ut_type_is_signed(type) ? (amount)(int64_t)ut_type_load(type, bytes)
                                        : (amount)ut_type_load(type, bytes);
    return true;
}

bool record_fields_weight(struct record_fields *fields, const struct record *record,
                          const struct track_event *event, amount *weight)
{
    if (!(event ? event_weight(event_value(event, fields->weight), weight)
                : struct_weight(fields, record, weight)))
        return false;
    const bool is_summable = *weight >= 0 && *weight <= UINT64_MAX;
    ++*(is_summable ? &fields->weights_taken : &fields->weights_refused);
    return is_summable;
}

void record_fields_warn(const struct record_fields *fields, const char *input_name)
{
    if (fields->weights_refused > 0)
        diag_warning(fields->diag,
                     "%s: %" PRIu64 " records are left out, whose %s is negative, above 2^64 or not a number",
                     input_name, fields->weights_refused, fields->weight);
    else if (fields->weight && fields->weights_taken == 0)
        diag_warning(fields->diag, "%s: no record has a number named '%s'", input_name, fields->weight);
    for (size_t i = 0; i < KEYS_MAX; i++) {
        if (fields->keys[i].path && !fields->keys[i].was_seen)
            diag_warning(fields->diag, "%s: no record that was counted has a field '%s'", input_name,
                         fields->keys[i].path);
    }
}
