#include "decoder/analysis/profile/record_fields.h"

#include <inttypes.h>

#include "decoder/export/common/value_print.h"
#include "decoder/reader/query/name_list.h"

bool record_fields_exist(struct timeline *timeline, const char *path, bool is_number, const char **unit)
{
    const struct layout_list *layouts = &selection_scope(timeline->selection)->all;
    bool exists = false;
    for (size_t i = 0; i < layouts->count; i++) {
        const struct record_type *type = record_types_get(&timeline->types, layouts->items[i]);
        struct column column;
        if (!type || !column_find(type, path, &column) ||
            (is_number && (column.is_list || column.members || column.type == VALUE_STRING)))
            continue;
        const char *own = column.field->unit;
        if (unit)
            *unit = !exists || (*unit && own && strcmp(*unit, own) == 0) ? own : NULL;
        exists = true;
    }
    return exists;
}

bool record_fields_bind(struct record_fields *fields)
{
    const struct report_options *options = fields->profile->options;
    const struct layout_list *layouts = &selection_scope(fields->timeline->selection)->all;
    struct diag *diag = fields->timeline->trace->diag;
    fields->columns.value_size = COUNT_OF(fields->paths) * sizeof(struct column);
    fields->paths[WEIGHT_FIELD] = fields->weight;
    for (size_t i = 0; i < options->key_count; i++)
        fields->has_any |=
            (fields->paths[i] = options->keys[i].kind == KEY_FIELD ? options->keys[i].title : NULL) != NULL;
    for (size_t i = 0; i < COUNT_OF(fields->paths); i++) {
        /* No layout lists the arguments of track events. */
        if (!fields->paths[i] ||
            record_fields_exist(fields->timeline, fields->paths[i], i == WEIGHT_FIELD,
                                i == WEIGHT_FIELD ? &fields->unit : NULL) ||
            layouts->has_track_events)
            continue;
        if (record_fields_exist(fields->timeline, fields->paths[i], false, NULL))
            return diag_usage(diag, "--weight %s: that field is not a single number", fields->weight);
        struct name_list names = {0};
        for (size_t j = 0; j < layouts->count; j++)
            for (uint32_t k = 0; k < layouts->items[j]->field_count; k++)
                name_list_add(&names, layouts->items[j]->fields[k].name);
        return diag_usage(diag, "%s %s: no struct has such a field; %s%s",
                          i == WEIGHT_FIELD ? "--weight" : "--sort", fields->paths[i],
                          names.size > 0 ? "the fields are " : "there are no fields", names.text);
    }
    return true;
}

/* Opens the timeline's view on the record. A column that its type lacks has no name. */
static const struct column *columns_of(struct record_fields *fields, const struct record *record,
                                       const struct track_event *event)
{
    const struct record_type *type = timeline_view(fields->timeline, record, event);
    const uint32_t known = table_count(&fields->columns);
    struct column *columns = type ? table_put(&fields->columns, &type, sizeof type) : NULL;
    fields->profile->failed |= !columns;
    for (size_t i = 0; columns && table_count(&fields->columns) > known && i < COUNT_OF(fields->paths); i++)
        if (!fields->paths[i] || type == &bare_type || !column_find(type, fields->paths[i], &columns[i]))
            columns[i].name = NULL;
    return columns;
}

/* As `utrace decode` shows it, less quotes. */
static uint32_t text_of(struct record_fields *fields, struct value value)
{
    const struct record_view *view = &fields->timeline->view;
    if (value.column && value.column->builtin == BUILTIN_TRACK)
        return profile_add_string(fields->profile,
                                  tracks_label(fields->timeline->tracks, view->event->track));
    if (value.type == VALUE_STRING && (value.as_string.size > 0 || view->event))
        return profile_add_text(fields->profile, value.as_string.bytes, value.as_string.size);
    char *const bytes = fields->printed;
    struct output output = {.next = bytes, .end = bytes + sizeof fields->printed, .buffer = bytes, .fd = -1};
    value_print(&(struct value_printer){&output, .syntax = SYNTAX_TEXT}, &value);
    return output.error == 0 ? profile_add_text(fields->profile, bytes, (size_t)(output.next - bytes))
                             : profile_add_string(fields->profile, NO_VALUE);
}

void record_fields_values(struct record_fields *fields, const struct record *record,
                          const struct track_event *event, uint32_t no_value, uint32_t values[KEYS_MAX])
{
    const struct column *columns = fields->has_any ? columns_of(fields, record, event) : NULL;
    for (size_t i = 0; columns && i < fields->profile->options->key_count; i++) {
        const struct value value = columns[i].name && values[i] == no_value
                                       ? column_value(&columns[i], &fields->timeline->view)
                                       : (struct value){0};
        if (value.type != VALUE_NONE) {
            values[i] = text_of(fields, value);
            fields->was_seen[i] = true;
        }
    }
}

bool record_fields_weight(struct record_fields *fields, const struct record *record,
                          const struct track_event *event, amount *weight)
{
    const struct column *columns = columns_of(fields, record, event);
    if (!columns || !columns[WEIGHT_FIELD].name)
        return false;
    const struct value value = column_value(&columns[WEIGHT_FIELD], &fields->timeline->view);
    if (value.type == VALUE_NONE || value.type == VALUE_STRING || value.type == VALUE_LIST ||
        value.type == VALUE_GROUP)
        return false;
    *weight = value_number(&value);
    const bool is_summable = *weight >= 0 && *weight <= UINT64_MAX;
    fields->was_seen[WEIGHT_FIELD] = true;
    fields->weights_refused += !is_summable;
    return is_summable;
}

void record_fields_warn(const struct record_fields *fields, const char *input_name)
{
    struct diag *diag = fields->timeline->trace->diag;
    if (fields->weights_refused > 0)
        diag_warning(diag,
                     "%s: %" PRIu64 " records are left out, whose %s is negative, above 2^64 or not a number",
                     input_name, fields->weights_refused, fields->weight);
    for (size_t i = 0; i < COUNT_OF(fields->paths); i++)
        if (fields->paths[i] && !fields->was_seen[i])
            diag_warning(diag, "%s: no record %s '%s'", input_name,
                         i == WEIGHT_FIELD ? "has a number named" : "that was counted has a field",
                         fields->paths[i]);
}
