/* The facts that the text and the JSON of `utrace info` share: words for codes, and a checked catalog. */
#ifndef UTRACE_EXPORT_INFO_FACTS_H
#define UTRACE_EXPORT_INFO_FACTS_H

#include "decoder/reader/dumps/trace.h"
#include "decoder/support/columns.h"
#include "schema/build_id.h"

/* Each gives "unknown" for a code from a later release. */
const char *reason_word(enum ut_reason reason);
const char *liveness_word(enum ut_liveness liveness);
const char *backing_word(enum ut_backing backing);
const char *counter_word(enum ut_counter_kind kind);
const char *placement_word(enum ut_placement placement);
const char *machine_word(uint16_t machine);

/* Such as "SIGSEGV", by Linux's numbers wherever the dump is read. */
struct short_text signal_word(uint32_t number);

struct module_facts {
    const struct ut_module *module;
    const char *path;
    char build_id[BUILD_ID_TEXT_SIZE];
};

struct group_facts {
    uint64_t number;
    char name[sizeof((struct ut_group){0}).name + 1];
    const struct ut_rank_run *runs;
    size_t run_count;
    uint64_t size;
};

struct catalog_facts {
    ARRAY_OF(const struct ut_layout *) layouts;
    size_t own_layouts; /* So many of the first belong to the facts, the rest to the trace. */
    ARRAY_OF(struct module_facts) modules;
    ARRAY_OF(struct group_facts) groups; /* The newest declaration of each. */
    ARRAY_OF(const char *) categories;
    uint64_t counter_hz; /* 0 if unknown. */
};

/* False for want of memory. Release the facts in either case. */
bool catalog_facts_gather(struct catalog_facts *facts, const struct trace_process *process,
                          struct diag *diag);
void catalog_facts_release(struct catalog_facts *facts);

static inline bool lane_survives_kill(const struct trace_process *process, const struct ut_lane_info *lane)
{
    return process->identity.backing == UT_BACKING_FILE && !(lane->flags & UT_LANE_VOLATILE);
}

#endif
