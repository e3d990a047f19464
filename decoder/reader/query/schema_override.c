#include "decoder/reader/query/schema_override.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/input/schema_file.h"
#include "decoder/reader/query/merge.h"

enum {
    /* How far into a lane to look for a record whose length shows how it was packed. */
    PROBED_RECORDS_MAX = 4096,
};

struct schema_source {
    const char *path;
    struct ut_schema *schema;
};

struct schema_override {
    size_t count;
    struct schema_source sources[];
};

struct assignment {
    const struct ut_schema_struct *structs[UT_BUFFER_TYPES];
    bool globs_applied;
};

/* One file being applied to one trace. */
struct application {
    const struct schema_source *source;
    struct trace *trace;
    struct table claims;      /* By ut_schema_claim: a struct. */
    struct table heirs;       /* By the address of a recorded layout: a struct, or null. */
    struct table assignments; /* By object name. */
    ARRAY_OF(const struct ut_schema_object *) globs;
    struct table used; /* The addresses of the structs that some lane got. */
};

struct recorded_layouts {
    const struct ut_layout *layouts[UT_BUFFER_TYPES];
};

struct schema_override *schema_override_load(char *const *paths, size_t count, struct diag *diag)
{
    struct schema_override *override = calloc(1, sizeof *override + count * sizeof *override->sources);
    bool loaded = override || diag_no_memory(diag);
    for (size_t i = 0; override && i < count; i++) {
        override->sources[override->count++] =
            (struct schema_source){paths[i], schema_file_read(paths[i], diag)};
        loaded &= override->sources[i].schema != NULL;
    }
    if (loaded)
        return override;
    schema_override_free(override);
    return NULL;
}

void schema_override_free(struct schema_override *override)
{
    for (size_t i = 0; override && i < override->count; i++)
        ut_schema_free(override->sources[i].schema);
    free(override);
}

static bool index_schema(struct application *application)
{
    const struct ut_schema *schema = application->source->schema;
    for (size_t i = 0; i < schema->struct_count; i++) {
        const struct ut_schema_struct *claimant = &schema->structs[i];
        char claim[UT_SCHEMA_CLAIM_SIZE];
        ut_schema_claim(claim, claimant->layout->name,
                        claimant->has_fingerprint ? &claimant->fingerprint : NULL);
        const struct ut_schema_struct **slot = table_put(&application->claims, claim, strlen(claim));
        if (!slot)
            return false;
        *slot = claimant;
    }
    for (size_t i = 0; i < schema->object_count; i++) {
        const struct ut_schema_object *object = &schema->objects[i];
        struct assignment *exact = table_put(&application->assignments, object->glob, strlen(object->glob));
        if (!exact || (ut_schema_is_glob(object->glob) && !ARRAY_PUSH(&application->globs, object)))
            return false;
        memcpy(exact->structs, object->structs, sizeof exact->structs);
    }
    return true;
}

static const struct ut_schema_struct *find_claim(const struct application *application, const char *name,
                                                 const uint32_t *fingerprint)
{
    char claim[UT_SCHEMA_CLAIM_SIZE];
    ut_schema_claim(claim, name, fingerprint);
    const struct ut_schema_struct *const *slot = table_get(&application->claims, claim, strlen(claim));
    return slot ? *slot : NULL;
}

/* Null for want of memory. */
static const struct ut_schema_struct **find_heir(struct application *application,
                                                 const struct ut_layout *layout)
{
    const struct ut_schema_struct **heir = table_get(&application->heirs, &layout, sizeof layout);
    if (heir)
        return heir;
    uint32_t fingerprint;
    heir = table_put(&application->heirs, &layout, sizeof layout);
    if (!heir || !ut_schema_fingerprint(layout, &fingerprint))
        return NULL;
    *heir = find_claim(application, layout->name, &fingerprint);
    if (!*heir)
        *heir = find_claim(application, layout->name, NULL);
    return heir;
}

/* An exact name goes before globs, and a later glob before an earlier one. Null for want of memory. */
static const struct assignment *find_assignment(struct application *application, const char *object)
{
    struct assignment *assignment = table_put(&application->assignments, object, strlen(object));
    if (!assignment || assignment->globs_applied)
        return assignment;
    assignment->globs_applied = true;
    for (size_t i = application->globs.count; i-- > 0;) {
        const struct ut_schema_object *glob = application->globs.items[i];
        if (fnmatch(glob->glob, object, 0) != 0)
            continue;
        for (size_t type = 0; type < UT_BUFFER_TYPES; type++)
            assignment->structs[type] =
                assignment->structs[type] ? assignment->structs[type] : glob->structs[type];
    }
    return assignment;
}

/* 0 if none is found. */
static uint32_t first_record_length(struct trace *trace, struct trace_lane *lane, uint8_t buffer_type)
{
    struct merge *merge = merge_open(trace, &lane, 1);
    if (!merge)
        return 0;
    uint32_t length = 0;
    const struct record *record;
    for (size_t i = 0; length == 0 && i < PROBED_RECORDS_MAX && (record = merge_next(merge)); i++)
        length = record->buffer_type == buffer_type ? record->length : 0;
    merge_close(merge);
    return length;
}

/* A `layout` that is wrong gives numbers that look plausible, so the records' length is held against it. */
static void check_packing(const struct application *application, const struct ut_schema_struct *chosen,
                          struct trace_lane *lane, uint8_t buffer_type)
{
    const struct ut_layout *layout = chosen->layout;
    struct ut_placer other = {.packed = chosen->arrangement == UT_ARRANGEMENT_NATURAL};
    bool offsets_differ = false;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct ut_field *field = &layout->fields[i];
        const uint32_t alignment = ut_schema_field_alignment(chosen, i);
        const struct ut_bit_range own = ut_field_range(field, UT_READING_PACKED);
        const uint32_t start = ut_placer_start(&other, alignment, field->bits);
        offsets_differ |= start != own.start;
        ut_placer_add(&other, (struct ut_bit_range){start, start + own.end - own.start}, alignment,
                      field->bits);
    }
    const uint32_t size = ut_placer_size(&other);
    if (chosen->arrangement == UT_ARRANGEMENT_AUTO || !offsets_differ || size == layout->declared_size ||
        size == layout->end[UT_READING_PACKED] ||
        first_record_length(application->trace, lane, buffer_type) != size)
        return;
    diag_warning(application->trace->diag,
                 "%s:%u:%u: struct '%s' has %u bytes, but its records have %u, as with 'layout: %s'",
                 application->source->path, chosen->place.line, chosen->place.column, chosen->key,
                 layout->declared_size, size, other.packed ? "packed" : "natural");
}

static bool apply_to_lane(struct application *application, struct trace_lane *lane,
                          const struct recorded_layouts *recorded)
{
    if (lane->info.object.encoding != UT_ENCODING_STRUCT)
        return true;
    const struct assignment *assignment = find_assignment(application, lane->info.object.name);
    for (uint8_t type = 0; assignment && type < UT_BUFFER_TYPES; type++) {
        const struct ut_schema_struct *const *chosen = &assignment->structs[type];
        if (!*chosen && recorded->layouts[type])
            chosen = find_heir(application, recorded->layouts[type]);
        if (!chosen)
            return false;
        if (!*chosen)
            continue;
        lane->layouts[type] = (*chosen)->layout;
        bool *is_checked = table_put(&application->used, chosen, sizeof *chosen);
        if (!is_checked)
            return false;
        if (!*is_checked && trace_lane_has_records(lane)) {
            *is_checked = true;
            check_packing(application, *chosen, lane, type);
        }
    }
    return assignment != NULL;
}

/* Strings have no place in a schema, so a kind that has any stays as it was recorded. */
static bool apply_to_kinds(struct application *application, struct trace_process *process)
{
    for (size_t i = 0; i < process->kinds.count; i++) {
        struct trace_kind *kind = &process->kinds.items[i];
        if (!kind->layout || kind->recorded_layout->has_strings)
            continue;
        const struct ut_schema_struct **heir = find_heir(application, kind->recorded_layout);
        if (!heir || (*heir && !table_put(&application->used, heir, sizeof *heir)))
            return false;
        kind->layout = *heir ? (*heir)->layout : kind->layout;
    }
    return true;
}

/* A schema may cover more than one dump holds, so only a file that does nothing at all is worth a word. */
static void warn_of_no_effect(const struct application *application)
{
    const struct schema_source *source = application->source;
    struct ut_guess guess = {.word = source->schema->struct_count ? source->schema->structs[0].key : ""};
    for (uint32_t i = 0; i < table_count(&application->heirs); i++) {
        const struct ut_layout *const *recorded = table_key(&application->heirs, i, NULL);
        ut_guess_consider(&guess, (*recorded)->name, (*recorded)->name);
    }
    if (guess.best && strcmp(guess.best, guess.word) != 0)
        diag_warning(application->trace->diag, "%s: no struct '%s' is recorded; did you mean '%s'?",
                     source->path, guess.word, guess.best);
    else
        diag_warning(
            application->trace->diag,
            "%s: matches no recorded struct or object; 'objects' gives a struct to records that have none",
            source->path);
}

static bool add_span(const struct schema_source *source, const struct ut_schema_span *span,
                     struct trace *trace)
{
    char body[UT_SPAN_SIZE_MAX];
    struct trace_schema_span added = {.size = ut_span_encode(&span->declared, body)};
    if (asprintf(&added.place, "%s:%u:%u", source->path, span->place.line, span->place.column) < 0)
        return false;
    if ((added.body = malloc(added.size)) && ARRAY_PUSH(&trace->schema_spans, added))
        return memcpy(added.body, body, added.size) != NULL;
    free(added.body);
    free(added.place);
    return false;
}

static bool apply_source(const struct schema_source *source, struct trace *trace,
                         const struct recorded_layouts *recorded)
{
    struct application application = {
        .source = source,
        .trace = trace,
        .claims = {.value_size = sizeof(const struct ut_schema_struct *)},
        .heirs = {.value_size = sizeof(const struct ut_schema_struct *)},
        .assignments = {.value_size = sizeof(struct assignment)},
        .used = {.value_size = sizeof(bool)},
    };
    bool applied = index_schema(&application);
    for (size_t i = 0; applied && i < trace->lanes.count; i++)
        applied = apply_to_lane(&application, trace->lanes.items[i], &recorded[i]);
    for (size_t i = 0; applied && i < trace->processes.count; i++)
        applied = apply_to_kinds(&application, trace->processes.items[i]);
    for (size_t i = 0; applied && i < source->schema->span_count; i++)
        applied = add_span(source, &source->schema->spans[i], trace);
    if (applied && table_count(&application.used) == 0 && source->schema->struct_count > 0)
        warn_of_no_effect(&application);
    table_release(&application.claims);
    table_release(&application.heirs);
    table_release(&application.assignments);
    table_release(&application.used);
    free(application.globs.items);
    return applied;
}

bool schema_override_apply(const struct schema_override *override, struct trace *trace)
{
    if (override->count == 0 || trace->lanes.count == 0)
        return true;
    /* Every file is held against what was recorded, not against what an earlier file made of it. */
    struct recorded_layouts *recorded = calloc(trace->lanes.count, sizeof *recorded);
    bool applied = recorded != NULL;
    for (size_t i = 0; applied && i < trace->lanes.count; i++)
        memcpy(recorded[i].layouts, trace->lanes.items[i]->layouts, sizeof recorded[i].layouts);
    for (size_t i = 0; applied && i < override->count; i++)
        applied = apply_source(&override->sources[i], trace, recorded);
    free(recorded);
    return applied || diag_no_memory(trace->diag);
}
