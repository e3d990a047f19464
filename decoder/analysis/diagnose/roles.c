#include "decoder/analysis/diagnose/roles.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/analysis/diagnose/rank_set.h"
#include "schema/checksum.h"

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static bool suits_role(const struct field_ref *ref, enum ut_role role)
{
    if (role == UT_ROLE_GROUP && ref->field->type == UT_TYPE_CHAR)
        return true;
    return ref->count == 1 && ref->field->type <= UT_TYPE_UINT64;
}

/* `in_match`: an enclosing struct has the role match. The depth is bounded by UT_LAYOUT_DEPTH_MAX. */
static bool add_field(struct roles *roles, struct field_ref ref, bool in_match)
{
    const struct ut_field *field = ref.field;
    in_match |= field->role == UT_ROLE_MATCH;
    if (!field->nested && in_match) {
        roles->names_hash = mix(roles->names_hash, ut_hash(field->name, strlen(field->name)));
        return ARRAY_PUSH(&roles->matches, ref);
    }
    if (!field->nested) {
        if (field->role != UT_ROLE_NONE && field->role <= UT_ROLE_DIRECTION &&
            !roles->single[field->role].field && suits_role(&ref, field->role))
            roles->single[field->role] = ref;
        return true;
    }
    for (uint32_t element = 0; element < field->count && ref.offset[UT_READING_PACKED] < UT_PAYLOAD_MAX;
         element++) {
        for (uint32_t i = 0; i < field->nested->field_count; i++) {
            if (!add_field(roles, field_ref_of(&field->nested->fields[i], &ref), in_match))
                return false;
        }
        for (enum ut_reading reading = 0; reading < UT_READINGS; reading++)
            ref.offset[reading] += field->element_size;
    }
    return true;
}

static bool add_layout(struct roles *roles, const struct ut_layout *layout)
{
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const size_t matches_before = roles->matches.count;
        if (!add_field(roles, field_ref_of(&layout->fields[i], NULL), false) ||
            (roles->matches.count > matches_before &&
             !ARRAY_PUSH(&roles->match_names, layout->fields[i].name)))
            return false;
    }
    return true;
}

/* The name of a role that the others are useless without, or null. */
static const char *lacking_role(const struct roles *roles)
{
    if (!roles->single[UT_ROLE_GROUP].field)
        return "group";
    if (!roles->single[UT_ROLE_SEQUENCE].field)
        return "sequence";
    if (!roles->single[UT_ROLE_PHASE].field)
        return "phase";
    if (roles->single[UT_ROLE_PEER].field && !roles->single[UT_ROLE_DIRECTION].field)
        return "direction";
    if (roles->single[UT_ROLE_DIRECTION].field && !roles->single[UT_ROLE_PEER].field)
        return "peer";
    return NULL;
}

static bool has_some_role(const struct roles *roles)
{
    for (size_t role = 0; role < COUNT_OF(roles->single); role++) {
        if (roles->single[role].field)
            return true;
    }
    return roles->matches.count > 0;
}

bool role_index_build(struct role_index *index, const struct trace *trace, struct diag *diag)
{
    *index = (struct role_index){.layouts = {.value_size = sizeof(struct roles)}};
    for (size_t i = 0; i < trace->lanes.count; i++) {
        for (size_t type = 0; type < UT_BUFFER_TYPES; type++) {
            const struct ut_layout *layout = trace->lanes.items[i]->layouts[type];
            if (!layout || table_get(&index->layouts, &layout, sizeof layout))
                continue;
            struct roles *roles = table_put(&index->layouts, &layout, sizeof layout);
            if (!roles || !add_layout(roles, layout))
                return diag_no_memory(diag);
            const char *lacking = lacking_role(roles);
            index->has_any |= !lacking;
            if (lacking && has_some_role(roles))
                diag_warning(diag, "left out struct '%s': it has roles, but no field with the role %s",
                             layout->name, lacking);
        }
    }
    return true;
}

void role_index_release(struct role_index *index)
{
    for (uint32_t i = 0; i < table_count(&index->layouts); i++) {
        struct roles *roles = table_value(&index->layouts, i);
        free(roles->matches.items);
        free(roles->match_names.items);
    }
    table_release(&index->layouts);
}

const struct roles *role_index_find(const struct role_index *index, const struct ut_layout *layout)
{
    const struct roles *roles = layout ? table_get(&index->layouts, &layout, sizeof layout) : NULL;
    return roles && !lacking_role(roles) ? roles : NULL;
}

bool role_index_covers(const struct role_index *index, const struct trace_lane *lane)
{
    for (size_t type = 0; type < UT_BUFFER_TYPES; type++) {
        if (role_index_find(index, lane->layouts[type]))
            return true;
    }
    return false;
}

/* Null unless the record holds all of the field. Unlike field_bytes, it need not choose the reading again. */
static const uint8_t *bytes_of(const struct step *step, const struct field_ref *ref)
{
    const uint32_t offset = ref->offset[step->reading];
    return offset + ref->count * ref->field->element_size <= step->record->size
               ? step->record->payload + offset
               : NULL;
}

static bool load_role(const struct step *step, enum ut_role role, uint64_t *value)
{
    const struct field_ref *ref = &step->roles->single[role];
    const uint8_t *bytes = bytes_of(step, ref);
    if (bytes)
        *value = ut_type_load(ref->field->type, bytes);
    return bytes != NULL;
}

/* Text at the end of a struct may be submitted only up to its NUL. */
static bool read_group(struct step *step)
{
    const struct field_ref *ref = &step->roles->single[UT_ROLE_GROUP];
    if (ref->field->type != UT_TYPE_CHAR)
        return load_role(step, UT_ROLE_GROUP, &step->group_number);
    uint32_t count;
    step->group_text = (const char *)field_bytes(ref, step->record, &count);
    if (!step->group_text)
        return false;
    step->group_text_size = (uint32_t)strnlen(step->group_text, count);
    return step->group_text_size < count || count == ref->count;
}

/* One struct may serve messages and collectives: these have no peer, or a direction other than 0 and 1. */
static bool read_side(struct step *step, uint32_t rank_count)
{
    uint64_t peer, direction;
    if (!load_role(step, UT_ROLE_PEER, &peer) || !load_role(step, UT_ROLE_DIRECTION, &direction))
        return false;
    const bool is_rank = peer < RANKS_MAX &&
                         (peer < rank_count || peer != field_mask(step->roles->single[UT_ROLE_PEER].field));
    if (direction == 1 || (direction == 0 && is_rank)) {
        step->side = direction == 1 ? SIDE_RECEIVER : SIDE_SENDER;
        step->peer = is_rank ? (uint32_t)peer : NO_PEER;
    }
    return true;
}

bool step_read(const struct roles *roles, const struct record *record, uint32_t rank_count, struct step *step)
{
    *step = (struct step){.record = record, .roles = roles, .side = SIDE_MEMBER, .peer = NO_PEER};
    bool guessed;
    step->reading = ut_layout_reading(record_layout(record), record->length, &guessed);
    uint64_t phase;
    if (!load_role(step, UT_ROLE_PHASE, &phase) || phase > PHASE_FINISHED)
        return false;
    step->phase = (enum phase)phase;
    return read_group(step) && load_role(step, UT_ROLE_SEQUENCE, &step->sequence) &&
           (!roles->single[UT_ROLE_PEER].field || read_side(step, rank_count));
}

/* Values are hashed, not bytes: padding, the width of an integer and what follows a NUL do not count. */
uint32_t step_signature(const struct step *step)
{
    const struct roles *roles = step->roles;
    if (roles->matches.count == 0)
        return SIGNATURE_NONE;
    uint64_t hash = roles->names_hash;
    for (size_t i = 0; i < roles->matches.count; i++) {
        const struct field_ref *ref = &roles->matches.items[i];
        const uint32_t count = ref->count;
        const uint8_t *bytes = bytes_of(step, ref);
        if (!bytes)
            return SIGNATURE_NONE;
        if (ref->field->type == UT_TYPE_CHAR) {
            hash = mix(hash, ut_hash(bytes, strnlen((const char *)bytes, count)));
            continue;
        }
        for (uint32_t element = 0; element < count; element++)
            hash = mix(hash, ut_type_load(ref->field->type, bytes + element * ref->field->element_size));
    }
    const uint32_t signature = (uint32_t)(mix(hash, 0) >> 32);
    return signature > SIGNATURE_DISPUTED ? signature : UINT32_MAX - signature;
}
