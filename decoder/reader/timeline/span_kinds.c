#include "decoder/reader/timeline/span_kinds.h"

#include <stdio.h>
#include <stdlib.h>

#include "decoder/reader/query/name_list.h"
#include "schema/yaml/problems.h"

enum {
    COMPLAINT_SIZE = 1024
};

struct gathering {
    struct span_kinds *kinds;
    const struct trace *trace;
    bool is_strict;
    struct table layouts; /* By address, all that the trace has: whether it was described at run time. */
    bool out_of_memory;
};

static const struct ut_layout *layout_at(const struct gathering *gathering, uint32_t number)
{
    return *(const struct ut_layout *const *)table_key(&gathering->layouts, number, NULL);
}

static void note_layout(struct gathering *gathering, const struct ut_layout *layout, bool is_of_kind)
{
    bool *noted = layout ? table_put(&gathering->layouts, &layout, sizeof layout) : NULL;
    gathering->out_of_memory |= layout && !noted;
    if (noted)
        *noted |= is_of_kind;
}

static void complain(char *complaint, const char *what, const struct ut_guess *guess,
                     const struct name_list *names)
{
    snprintf(complaint, COMPLAINT_SIZE,
             guess->best ? "%s '%s'; did you mean '%s'?" : "%s '%s'; there are: %s", what, guess->word,
             guess->best       ? guess->best
             : names->size > 0 ? names->text
                               : "none");
}

static bool find_field(const struct record_type *type, const char *path, bool is_number,
                       struct column *column, char *complaint)
{
    if (column_find(type, path, column)) {
        const bool is_integer = !column->is_list && (column->type == VALUE_UINT || column->type == VALUE_INT);
        if (!is_number || is_integer)
            return true;
        snprintf(complaint, COMPLAINT_SIZE, "field '%s' of struct '%s' is not an integer", path, type->name);
    } else {
        struct ut_guess guess = {.word = path};
        struct name_list names = {0};
        for (uint32_t i = 0; i < type->columns.count; i++) {
            ut_guess_consider(&guess, type->columns.items[i].name, type->columns.items[i].name);
            name_list_add(&names, type->columns.items[i].name);
        }
        char what[UT_SPAN_TEXT_MAX + 32];
        snprintf(what, sizeof what, "struct '%s' has no field", type->name);
        complain(complaint, what, &guess, &names);
    }
    *column = (struct column){0};
    return false;
}

/* A dump of some objects still describes the structs of all. A layout starts with its name. */
static bool is_described(const struct trace *trace, const char *name)
{
    const uint16_t length = (uint16_t)strlen(name);
    for (size_t i = 0; i < trace->processes.count; i++) {
        const trace_catalog *entries = &trace->processes.items[i]->entries;
        for (size_t j = 0; j < entries->count; j++) {
            const struct trace_entry *entry = &entries->items[j];
            if (entry->kind == UT_ENTRY_LAYOUT && entry->size >= sizeof length + length &&
                memcmp(entry->body, &length, sizeof length) == 0 &&
                memcmp(entry->body + sizeof length, name, length) == 0)
                return true;
        }
    }
    return false;
}

/* Several layouts may have one name, as after a new version. False, with a complaint, if none of them suits.
 */
static bool add_parts(struct gathering *gathering, struct declared_kind *kind, bool is_begin, char *complaint)
{
    const struct ut_span_declaration *declared = &kind->kind.declared;
    struct ut_guess guess = {.word = is_begin ? declared->begin : declared->end};
    struct name_list names = {0};
    bool is_found = false;
    *complaint = '\0';
    for (uint32_t i = 0; i < table_count(&gathering->layouts) && !gathering->out_of_memory; i++) {
        const struct ut_layout *layout = layout_at(gathering, i);
        if (strcmp(layout->name, guess.word) != 0)
            continue;
        const struct record_type *type = record_types_get(&gathering->kinds->types, layout);
        struct span_part part = {kind, .is_begin = is_begin};
        if ((gathering->out_of_memory = !type) ||
            !find_field(type, declared->key, false, &part.key, complaint))
            continue;
        if (*declared->address &&
            !(find_field(type, declared->address, true, &part.address, complaint) &&
              find_field(type, declared->size, true, &part.size, complaint)) &&
            is_begin)
            continue;
        part.has_device_time = layout_has_device_time(layout);
        const bool is_integer =
            !part.key.is_list && (part.key.type == VALUE_UINT || part.key.type == VALUE_INT);
        const bool has_one_place = part.key.offset[UT_READING_PACKED] == part.key.offset[UT_READING_NATURAL];
        if (!is_integer || !has_one_place ||
            !(part.key_word_size = column_word(&part.key, UT_READING_PACKED, &part.key_word)))
            part.key_word_size = UINT32_MAX;
        span_part_list *parts = table_put(&gathering->kinds->parts, &layout, sizeof layout);
        gathering->out_of_memory = !parts || !ARRAY_PUSH(parts, part);
        if (!part.key.is_list && part.key.type != VALUE_STRING && part.key.type != VALUE_DOUBLE)
            kind->key_mask &= column_mask(&part.key);
        kind->ends_in_any_lane |= !is_begin && *(const bool *)table_value(&gathering->layouts, i);
        is_found = true;
    }
    if (is_found || *complaint)
        return is_found;
    if (is_described(gathering->trace, guess.word))
        return true;
    for (uint32_t i = 0; i < table_count(&gathering->layouts); i++) {
        ut_guess_consider(&guess, layout_at(gathering, i)->name, layout_at(gathering, i)->name);
        name_list_add(&names, layout_at(gathering, i)->name);
    }
    complain(complaint, "the trace has no struct", &guess, &names);
    return false;
}

static void declare(struct gathering *gathering, const void *body, size_t size, const char *source,
                    bool is_of_schema)
{
    struct span_kinds *kinds = gathering->kinds;
    struct diag *diag = gathering->trace->diag;
    const uint32_t known = table_count(&kinds->declarations);
    const uint32_t number = table_add(&kinds->declarations, body, size);
    gathering->out_of_memory |= number == TABLE_NONE;
    if (number != known)
        return;
    struct declared_kind *kind = table_value(&kinds->declarations, number);
    *kind = (struct declared_kind){.is_of_schema = is_of_schema, .key_mask = UINT64_MAX};
    char complaint[COMPLAINT_SIZE];
    if (!ut_span_decode(table_key(&kinds->declarations, number, NULL), size, &kind->kind.declared)) {
        diag_damage(diag, "%s: the declaration of a span is malformed", source);
    } else if (add_parts(gathering, kind, true, complaint) && add_parts(gathering, kind, false, complaint)) {
        kind->is_fit = true;
        kind->kind.number = (uint32_t)kinds->fit.count;
        gathering->out_of_memory |= !ARRAY_PUSH(&kinds->fit, kind);
    } else if (is_of_schema || gathering->is_strict) {
        diag_error(diag, "%s: span '%s': %s", source, kind->kind.declared.name, complaint);
    } else {
        diag_warning(diag, "%s: span '%s' is left out: %s", source, kind->kind.declared.name, complaint);
    }
}

bool span_kinds_gather(struct span_kinds *kinds, const struct trace *trace, bool is_strict)
{
    *kinds = (struct span_kinds){.declarations.value_size = sizeof(struct declared_kind),
                                 .parts.value_size = sizeof(span_part_list)};
    struct gathering gathering = {kinds, trace, .is_strict = is_strict, .layouts.value_size = sizeof(bool)};
    for (size_t i = 0; i < trace->lanes.count; i++)
        for (size_t type = 0; type < UT_BUFFER_TYPES; type++)
            note_layout(&gathering, trace->lanes.items[i]->layouts[type], false);
    for (size_t i = 0; i < trace->processes.count; i++)
        for (size_t k = 0; k < trace->processes.items[i]->kinds.count; k++)
            note_layout(&gathering, trace->processes.items[i]->kinds.items[k].layout, true);
    /* A later schema wins, and any schema over a process. */
    for (size_t i = trace->schema_spans.count; i-- > 0;) {
        const struct trace_schema_span *span = &trace->schema_spans.items[i];
        const uint32_t known = table_count(&kinds->schema_names);
        const uint32_t number = table_add(&kinds->schema_names, span->body, strlen(span->body));
        gathering.out_of_memory |= number == TABLE_NONE;
        if (number == known)
            declare(&gathering, span->body, span->size, span->place, true);
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        for (size_t j = 0; j < process->entries.count; j++) {
            const struct trace_entry *entry = &process->entries.items[j];
            const char *name = (const char *)entry->body;
            if (entry->kind == UT_ENTRY_SPAN &&
                table_find(&kinds->schema_names, name, strlen(name)) == TABLE_NONE)
                declare(&gathering, entry->body, entry->size, trace_newest_dump(process)->path, false);
        }
    }
    table_release(&gathering.layouts);
    return !gathering.out_of_memory;
}

void span_kinds_release(struct span_kinds *kinds)
{
    for (uint32_t i = 0; i < table_count(&kinds->parts); i++)
        free(((span_part_list *)table_value(&kinds->parts, i))->items);
    table_release(&kinds->parts);
    table_release(&kinds->declarations);
    table_release(&kinds->schema_names);
    record_types_release(&kinds->types);
    free(kinds->fit.items);
}

bool span_kinds_of_process(const struct span_kinds *kinds, const struct trace_process *process, bool *holds)
{
    for (size_t i = 0; i < kinds->fit.count; i++)
        holds[i] = kinds->fit.items[i]->is_of_schema;
    struct table names = {0};
    bool ok = true;
    for (size_t i = process->entries.count; ok && i-- > 0;) {
        const struct trace_entry *entry = &process->entries.items[i];
        if (entry->kind != UT_ENTRY_SPAN)
            continue;
        const struct declared_kind *kind = table_get(&kinds->declarations, entry->body, entry->size);
        const uint32_t known = table_count(&names);
        const uint32_t number = table_add(&names, entry->body, strlen((const char *)entry->body));
        ok = number != TABLE_NONE;
        if (number == known && kind && kind->is_fit)
            holds[kind->kind.number] = true;
    }
    table_release(&names);
    return ok;
}
