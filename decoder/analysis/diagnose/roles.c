#include "decoder/analysis/diagnose/roles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/analysis/diagnose/rank_set.h"
#include "schema/checksum.h"

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static bool is_integer(const struct column *column)
{
    return column->type == VALUE_UINT || column->type == VALUE_INT || column->type == VALUE_POINTER ||
           column->type == VALUE_BOOL;
}

static bool suits_role(const struct column *column, enum ut_role role)
{
    if (column->type == VALUE_STRING)
        return role == UT_ROLE_GROUP || role == UT_ROLE_SITE;
    const bool may_be_list = role == UT_ROLE_PEER || role == UT_ROLE_SENT || role == UT_ROLE_RECEIVED;
    return role != UT_ROLE_SITE && is_integer(column) && (!column->is_list || may_be_list);
}

static bool add_column(struct roles *roles, char *path, enum ut_role role)
{
    struct role_column found = {0};
    if (!column_find(roles->type, path, &found.column))
        return true;
    if (role == UT_ROLE_GROUP && found.column.field->type == UT_TYPE_CHAR)
        found.column = column_as_text(&found.column);
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++) {
        const uint32_t size = is_integer(&found.column) && !found.column.is_list
                                  ? column_word(&found.column, reading, &found.word[reading])
                                  : 0;
        found.size_needed[reading] = size ? size : UINT32_MAX;
    }
    found.sign_bit = found.column.type == VALUE_INT ? (column_mask(&found.column) >> 1) + 1 : 0;
    if (role == UT_ROLE_MATCH) {
        const char *name = found.column.field->name;
        roles->names_hash = mix(roles->names_hash, ut_hash(name, strlen(name)));
        return ARRAY_PUSH(&roles->matches, found) && ARRAY_PUSH(&roles->match_names, path);
    }
    if (!roles_have(roles, role) && suits_role(&found.column, role))
        roles->single[role] = found;
    return true;
}

/* The depth is bounded by UT_LAYOUT_DEPTH_MAX. */
static bool holds_roles(const struct ut_field *field)
{
    for (uint32_t i = 0; field->nested && i < field->nested->field_count; i++) {
        if (holds_roles(&field->nested->fields[i]))
            return true;
    }
    return field->role != UT_ROLE_NONE;
}

/* `outer` is the path of the struct that holds the fields, or "". No record holds more paths than bytes. */
static bool add_fields(struct roles *roles, const struct record_type *type, const char *outer)
{
    for (uint32_t i = 0; i < type->fields.count; i++) {
        const struct column *column = &type->fields.items[i];
        const enum ut_role role = column->field->role;
        const bool descends = column->members && role != UT_ROLE_MATCH;
        const uint32_t count = !holds_roles(column->field)   ? 0
                               : descends && column->is_list ? column->count
                                                             : 1;
        for (uint32_t element = 0; element < count && roles->paths.count < UT_PAYLOAD_MAX; element++) {
            char index[16] = "", *path;
            if (descends && column->is_list)
                snprintf(index, sizeof index, "[%u]", element);
            if (!ARRAY_RESERVE(&roles->paths, roles->paths.count + 1) ||
                asprintf(&path, "%s%s%s%s", outer, *outer ? "." : "", column->name, index) < 0 ||
                !ARRAY_PUSH(&roles->paths, path) ||
                !(descends ? add_fields(roles, column->members, path) : add_column(roles, path, role)))
                return false;
        }
    }
    return true;
}

static bool has_sizes(const struct roles *roles)
{
    return roles_have(roles, UT_ROLE_SENT) || roles_have(roles, UT_ROLE_RECEIVED);
}

/* The name of a role that the others are useless without, or null. */
static const char *lacking_role(const struct roles *roles)
{
    const bool is_sizes = has_sizes(roles) && !roles_have(roles, UT_ROLE_PHASE);
    const bool is_message = roles_have(roles, UT_ROLE_PEER) || roles_have(roles, UT_ROLE_DIRECTION);
    const struct {
        const char *name;
        enum ut_role role;
        bool is_needed;
    } needs[] = {
        {"group", UT_ROLE_GROUP, true},
        {"sequence", UT_ROLE_SEQUENCE, true},
        {"phase", UT_ROLE_PHASE, !is_sizes},
        {"direction", UT_ROLE_DIRECTION, is_message && !is_sizes},
        {"peer", UT_ROLE_PEER, is_message || is_sizes},
        {"sent", UT_ROLE_SENT, is_sizes},
        {"received", UT_ROLE_RECEIVED, is_sizes},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (needs[i].is_needed && !roles_have(roles, needs[i].role))
            return needs[i].name;
    }
    return NULL;
}

static bool has_some_role(const struct roles *roles)
{
    for (enum ut_role role = UT_ROLE_GROUP; role <= UT_ROLE_RECEIVED; role++) {
        if (roles_have(roles, role))
            return true;
    }
    return roles->matches.count > 0;
}

static bool add_layout(struct role_index *index, const struct ut_layout *layout, struct diag *diag)
{
    if (!layout || table_get(&index->layouts, &layout, sizeof layout))
        return true;
    struct roles *roles = table_put(&index->layouts, &layout, sizeof layout);
    if (!roles || !(roles->type = record_types_get(&index->types, layout)) ||
        !add_fields(roles, roles->type, ""))
        return diag_no_memory(diag);
    const char *lacking = lacking_role(roles);
    roles->holds_steps = !lacking && roles_have(roles, UT_ROLE_PHASE);
    roles->holds_sizes = !lacking && !roles->holds_steps;
    index->has_steps |= roles->holds_steps;
    index->has_sizes |= roles->holds_sizes;
    if (lacking && has_some_role(roles))
        diag_warning(diag, "left out struct '%s': it has roles, but no field with the role %s", layout->name,
                     lacking);
    return true;
}

bool role_index_build(struct role_index *index, const struct trace *trace, struct diag *diag)
{
    *index = (struct role_index){.layouts = {.value_size = sizeof(struct roles)}};
    for (size_t i = 0; i < trace->lanes.count; i++) {
        for (size_t type = 0; type < UT_BUFFER_TYPES; type++) {
            if (!add_layout(index, trace->lanes.items[i]->layouts[type], diag))
                return false;
        }
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        for (size_t k = 0; k < trace->processes.items[i]->kinds.count; k++) {
            if (!add_layout(index, trace->processes.items[i]->kinds.items[k].layout, diag))
                return false;
        }
    }
    return true;
}

void role_index_release(struct role_index *index)
{
    for (uint32_t i = 0; i < table_count(&index->layouts); i++) {
        struct roles *roles = table_value(&index->layouts, i);
        for (size_t j = 0; j < roles->paths.count; j++)
            free(roles->paths.items[j]);
        free(roles->paths.items);
        free(roles->matches.items);
        free(roles->match_names.items);
    }
    table_release(&index->layouts);
    record_types_release(&index->types);
}

const struct roles *role_index_find(const struct role_index *index, const struct ut_layout *layout)
{
    const struct roles *roles = layout ? table_get(&index->layouts, &layout, sizeof layout) : NULL;
    return roles && (roles->holds_steps || roles->holds_sizes) ? roles : NULL;
}

bool role_index_covers(const struct role_index *index, const struct trace_lane *lane, bool sizes)
{
    for (size_t type = 0; type < UT_BUFFER_TYPES; type++) {
        const struct roles *roles = role_index_find(index, lane->layouts[type]);
        if (roles && roles->holds_sizes == sizes)
            return true;
    }
    for (size_t k = 0; lane->info.object.encoding == UT_ENCODING_STRUCT && k < lane->process->kinds.count;
         k++) {
        const struct roles *roles = role_index_find(index, lane->process->kinds.items[k].layout);
        if (roles && roles->holds_sizes == sizes)
            return true;
    }
    return false;
}

/* False unless it is a single number that the record holds as a word. */
static inline bool load_word(const struct role_column *from, const struct record_view *view, uint64_t *value)
{
    if (view->record->size < from->size_needed[view->reading])
        return false;
    *value = (column_word_bits(&from->word[view->reading], view->record->payload) ^ from->sign_bit) -
             from->sign_bit;
    return true;
}

struct value step_value(const struct step *step, enum ut_role role)
{
    return roles_have(step->roles, role) ? column_value(&step->roles->single[role].column, step->view)
                                         : (struct value){0};
}

static inline bool load_role(const struct step *step, enum ut_role role, uint64_t *number)
{
    if (load_word(&step->roles->single[role], step->view, number))
        return true;
    const struct value value = step_value(step, role);
    *number = value.as_uint;
    return value.type != VALUE_NONE && value.type != VALUE_LIST;
}

static bool read_group(struct step *step)
{
    if (step->roles->single[UT_ROLE_GROUP].column.type != VALUE_STRING)
        return load_role(step, UT_ROLE_GROUP, &step->group_number);
    const struct value value = step_value(step, UT_ROLE_GROUP);
    step->group_text = value.as_string;
    return value.type == VALUE_STRING && value.as_string.size <= UT_PAYLOAD_MAX;
}

static bool read_tag(struct step *step)
{
    if (!load_role(step, UT_ROLE_TAG, &step->tag))
        return false;
    if (step->side == SIDE_RECEIVER && step->tag == column_mask(&step->roles->single[UT_ROLE_TAG].column))
        step->tag = ANY_TAG;
    return true;
}

/* One struct may serve messages and collectives: these have no peer, or a direction other than 0 and 1. */
static bool read_side(struct step *step, uint32_t rank_count)
{
    uint64_t peer, direction;
    if (!load_role(step, UT_ROLE_PEER, &peer) || !load_role(step, UT_ROLE_DIRECTION, &direction))
        return false;
    const bool is_rank = peer < RANKS_MAX && (peer < rank_count ||
                                              peer != column_mask(&step->roles->single[UT_ROLE_PEER].column));
    if (direction != 1 && !(direction == 0 && is_rank))
        return true;
    step->side = direction == 1 ? SIDE_RECEIVER : SIDE_SENDER;
    step->peer = is_rank ? (uint32_t)peer : NO_PEER;
    return !roles_have(step->roles, UT_ROLE_TAG) || read_tag(step);
}

static bool read_phase(struct step *step)
{
    static const uint8_t stages[UT_PHASES] = {
        [UT_PHASE_ISSUED] = STAGE_ISSUE,       [UT_PHASE_POSTED] = STAGE_ISSUE,
        [UT_PHASE_QUEUED] = STAGE_ISSUE,       [UT_PHASE_ENTERED] = STAGE_ISSUE,
        [UT_PHASE_STARTED] = STAGE_MIDDLE,     [UT_PHASE_WAITING] = STAGE_MIDDLE,
        [UT_PHASE_WAITING_ANY] = STAGE_MIDDLE, [UT_PHASE_POLLING] = STAGE_MIDDLE,
        [UT_PHASE_FINISHED] = STAGE_END,       [UT_PHASE_FAILED] = STAGE_END,
        [UT_PHASE_CANCELLED] = STAGE_END,      [UT_PHASE_LEFT] = STAGE_END,
    };
    uint64_t phase;
    if (!load_role(step, UT_ROLE_PHASE, &phase) || phase >= UT_PHASES)
        return false;
    step->phase = (enum ut_phase)phase;
    step->stage = stages[phase];
    return true;
}

bool step_read(const struct roles *roles, struct record_view *view, uint32_t rank_count, struct step *step)
{
    /* One by one: for an initialiser gcc clears it all with a string instruction, which takes as long as the
     * rest. */
    step->record = view->record;
    step->roles = roles;
    step->view = view;
    step->group_text = (struct text){0};
    step->group_number = 0;
    step->tag = NO_TAG;
    step->phase = UT_PHASE_ISSUED;
    step->stage = STAGE_ISSUE;
    step->side = SIDE_MEMBER;
    step->peer = step->member = NO_PEER;
    step->roster = NULL;
    uint64_t member;
    if (roles_have(roles, UT_ROLE_RANK) && load_role(step, UT_ROLE_RANK, &member) && member < RANKS_MAX)
        step->member = (uint32_t)member;
    if (!read_group(step) || !load_role(step, UT_ROLE_SEQUENCE, &step->sequence))
        return false;
    return roles->holds_sizes ||
           (read_phase(step) && (!roles_have(roles, UT_ROLE_PEER) || read_side(step, rank_count)));
}

static uint64_t mix_value(uint64_t hash, struct value value)
{
    if (value.type == VALUE_STRING)
        return mix(hash, ut_hash(value.as_string.bytes, value.as_string.size));
    if (value.type != VALUE_LIST && value.type != VALUE_GROUP)
        return mix(hash, value.as_uint);
    for (struct value_item item; value_next(&value, &item);)
        hash = mix_value(hash, item.value);
    return hash;
}

/* Values are hashed, not bytes: padding, the width of an integer and what follows a NUL do not count. */
uint32_t step_signature(const struct step *step)
{
    const struct roles *roles = step->roles;
    if (roles->matches.count == 0)
        return SIGNATURE_NONE;
    uint64_t hash = roles->names_hash;
    for (size_t i = 0; i < roles->matches.count; i++) {
        uint64_t number;
        if (load_word(&roles->matches.items[i], step->view, &number)) {
            hash = mix(hash, number);
            continue;
        }
        const struct value value = column_value(&roles->matches.items[i].column, step->view);
        if (value.type == VALUE_NONE)
            return SIGNATURE_NONE;
        hash = mix_value(hash, value);
    }
    const uint32_t signature = (uint32_t)(mix(hash, 0) >> 32);
    return signature > SIGNATURE_DISPUTED ? signature : UINT32_MAX - signature;
}
