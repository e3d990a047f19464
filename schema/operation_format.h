/* What recorders of collectives and messages write, and `utrace diagnose` reads. See docs/operations.md. */
#ifndef UTRACE_SCHEMA_OPERATION_FORMAT_H
#define UTRACE_SCHEMA_OPERATION_FORMAT_H

#include "schema/catalog_format.h"

/* The values of a field with the role `phase`. */
enum ut_phase {
    UT_PHASE_ISSUED = 0, /* The rank cannot go on without it. */
    UT_PHASE_STARTED = 1,
    UT_PHASE_FINISHED = 2,
    UT_PHASE_FAILED = 3,
    UT_PHASE_POSTED = 4, /* Issued, and the rank goes on. */
    UT_PHASE_WAITING = 5,
    UT_PHASE_WAITING_ANY = 6,
    UT_PHASE_POLLING = 7,
    UT_PHASE_CANCELLED = 8,
    UT_PHASE_QUEUED = 9, /* Issued, and neither its start nor its end will be recorded. */
    /* Of a thread, and not of an operation: a call that may wait for ranks that are not recorded. */
    UT_PHASE_ENTERED = 10,
    UT_PHASE_LEFT = 11,
    UT_PHASES,
};

/* The process is one member of a group. It has an entry for each rank that it holds. */
struct ut_membership {
    struct ut_group group;
    uint32_t rank; /* Within the group. */
    uint32_t size;
};
_Static_assert(sizeof(struct ut_membership) == 80, "fixed by the format");

#endif
