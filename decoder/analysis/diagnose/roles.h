/* Reads a record by the roles of its fields, as one step of an operation. docs/operations.md has the rules.
 */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_ROLES_H
#define UTRACE_ANALYSIS_DIAGNOSE_ROLES_H

#include "decoder/reader/query/record_view.h"
#include "schema/operation_format.h"

/* The phases, coarsely. */
enum stage {
    STAGE_ISSUE,
    STAGE_MIDDLE,
    STAGE_END,
    STAGE_NONE,
};

enum side {
    SIDE_MEMBER, /* Of a collective. */
    SIDE_SENDER,
    SIDE_RECEIVER,
};

#define NO_PEER UINT32_MAX
#define ANY_TAG UINT64_MAX
#define NO_TAG (UINT64_MAX - 1)

/* A digest of the match fields' names and values. The two lowest values are no digests. */
enum {
    SIGNATURE_NONE = 0,
    SIGNATURE_DISPUTED = 1,
};

struct role_column {
    struct column column; /* Its `field` is null if the struct lacks the role. */
    /* For a single number, by reading. */
    struct column_word word[UT_READINGS];
    uint32_t size_needed[UT_READINGS];
    uint64_t sign_bit; /* 0 if it is unsigned. */
};

struct roles {
    const struct record_type *type;
    struct role_column single[UT_ROLES];
    ARRAY_OF(struct role_column) matches;
    ARRAY_OF(char *) match_names;
    ARRAY_OF(char *) paths; /* Owned; the columns' names. */
    uint64_t names_hash;
    bool holds_steps;
    bool holds_sizes;
};

static inline bool roles_have(const struct roles *roles, enum ut_role role)
{
    return roles->single[role].column.field != NULL;
}

struct step {
    const struct record *record;
    const struct roles *roles;
    struct record_view *view;
    struct text group_text; /* Its bytes are null if the group is a number. */
    uint64_t group_number;
    uint64_t sequence;
    uint64_t tag;
    enum ut_phase phase;
    enum stage stage;
    enum side side;
    uint32_t peer;   /* NO_PEER in a collective, and in a receive from any rank. */
    uint32_t member; /* The role `rank`, or NO_PEER. */

    /* Set by steps_walk. */
    uint32_t rank;
    struct coverage *coverage;   /* Of its process. */
    const struct roster *roster; /* Of a group that was joined. */
};

/* The roles of all layouts of a trace. */
struct role_index {
    struct record_types types;
    struct table layouts;
    bool has_steps;
    bool has_sizes;
};

/* Warns of structs that lack a role which the others need. False after an error; release it in either case.
 */
bool role_index_build(struct role_index *index, const struct trace *trace, struct diag *diag);
void role_index_release(struct role_index *index);

/* Null unless the layout, which may be null, holds steps or sizes. */
const struct roles *role_index_find(const struct role_index *index, const struct ut_layout *layout);

/* Whether the lane may hold steps or, with `sizes`, those. */
bool role_index_covers(const struct role_index *index, const struct trace_lane *lane, bool sizes);

/*
 * False if the record is too short or its phase unknown. `rank_count` tells an unsigned -1 from a peer. A
 * record of sizes gives only its group, sequence number and member.
 */
bool step_read(const struct roles *roles, struct record_view *view, uint32_t rank_count, struct step *step);

uint32_t step_signature(const struct step *step);

/* VALUE_NONE if the struct lacks the role. */
struct value step_value(const struct step *step, enum ut_role role);

#endif
