/* Reads a record by the roles of its fields, as one step of an operation. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_ROLES_H
#define UTRACE_ANALYSIS_DIAGNOSE_ROLES_H

#include "decoder/reader/query/fields.h"

enum phase {
    PHASE_ISSUED = 0,
    PHASE_STARTED = 1,
    PHASE_FINISHED = 2,
    PHASE_NONE,
};

enum side {
    SIDE_MEMBER, /* Of a collective. */
    SIDE_SENDER,
    SIDE_RECEIVER,
};

#define NO_PEER UINT32_MAX

/* A digest of the match fields' names and values. The two lowest values are no digests. */
enum {
    SIGNATURE_NONE = 0,
    SIGNATURE_DISPUTED = 1,
};

struct roles {
    struct field_ref single[UT_ROLE_DIRECTION + 1]; /* By role; `field` is null if there is none. */
    ARRAY_OF(struct field_ref) matches;             /* With nested structs written out. */
    ARRAY_OF(char *) match_names;                   /* Of the layout's own fields that hold them. */
    uint64_t names_hash;
};

struct step {
    const struct record *record;
    const struct roles *roles;
    enum ut_reading reading;
    const char *group_text; /* Null if the group is a number. Has no NUL. */
    uint32_t group_text_size;
    uint64_t group_number;
    uint64_t sequence;
    enum phase phase;
    enum side side;
    uint32_t peer; /* NO_PEER in a collective, and in a receive from any rank. */
};

/* The roles of all layouts of a trace. */
struct role_index {
    struct table layouts;
    bool has_any;
};

/* Warns of structs that lack a role which the others need. False after an error; release it in either case.
 */
bool role_index_build(struct role_index *index, const struct trace *trace, struct diag *diag);
void role_index_release(struct role_index *index);

/* Null unless the layout, which may be null, has a group, a sequence and a phase. */
const struct roles *role_index_find(const struct role_index *index, const struct ut_layout *layout);
bool role_index_covers(const struct role_index *index, const struct trace_lane *lane);

/* False if the record is too short or its phase unknown. `rank_count` tells an unsigned -1 from a peer. */
bool step_read(const struct roles *roles, const struct record *record, uint32_t rank_count,
               struct step *step);

uint32_t step_signature(const struct step *step);

#endif
