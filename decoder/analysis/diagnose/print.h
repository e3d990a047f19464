/* What the forms of a diagnosis's output share. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_PRINT_H
#define UTRACE_ANALYSIS_DIAGNOSE_PRINT_H

#include "decoder/analysis/diagnose/suspects.h"
#include "decoder/support/json.h"

/* A call that a rank made, and where in its program. Zero-initialise it; it can be filled again. */
struct call {
    const struct roles *roles; /* Null if no record was found. */
    struct record *record;     /* Of its issue, if that is not lost. */
    char *site; /* Recorded text, or null: a line for the call site, and one for each caller. */
    bool is_of_the_operation;
};

/*
 * Reads the rank again. With no strand, or no record of that operation, it is the rank's newest call. False
 * after an error.
 */
bool call_find(struct call *call, struct diagnosis *diagnosis, uint32_t rank, const struct strand *strand,
               uint64_t sequence);

/* The call in which the first of the ranks waits that are no suspects, and that rank or NO_PEER. */
bool call_find_waiting(struct call *call, struct diagnosis *diagnosis, const struct wait *wait,
                       uint32_t *rank);

/* Leaves it empty. */
void call_release(struct call *call);

/* `is_first`: of its thread. False to stop, after an error or once the output has failed. */
typedef bool last_record_visitor(void *context, const struct record *record, bool is_first);

/*
 * The newest few records of each thread, from all objects, that the filter takes: thread by thread, oldest
 * first. False after an error, or if the visitor stopped.
 */
bool last_records_walk(struct diagnosis *diagnosis, const struct trace_process *process,
                       last_record_visitor *visit, void *context);

/* `group 7 "world"` */
void say_group(struct output *output, const struct group *group);

/* `operation 42`, or `message 7 from rank 2 to rank 3`; `with_group` adds ` of group 7`. */
void say_operation(struct output *output, const struct strand *strand, uint64_t sequence, bool with_group);

/* `rank 3 (host n17, pid 4711)` */
void say_process(struct output *output, uint32_t rank, const struct trace_process *process);

/* The first line of a call's site. */
void say_site(struct output *output, const char *site);

/* ` call=bcast root=1`. False after an error. */
bool say_matches(struct output *output, const struct diagnosis *diagnosis, const struct roles *roles,
                 const struct record *record);

/* One sentence, in lower case and with no full stop, on a wait that is a root. False for want of memory. */
bool say_cause(struct output *output, struct diagnosis *diagnosis, const struct wait *root);

void json_add_ranks(struct json_node node, const char *key, const struct rank_set *ranks);
void json_add_group(struct json_node node, const struct group *group);

/* `sequence` and, of a message, `sender`, `receiver` and any `tag`. */
void json_add_operation(struct json_node node, const struct strand *strand, uint64_t sequence);

/* `call_site`, which is null if `site` is, and `stack` if it has several lines. */
void json_add_site(struct json_node node, const char *site);

/* The format of what starts a line of a suspect or a group. */
#define LABEL "  %-14s"

/* The text: the cause first, then the suspects, then the groups from the cause outwards. */
struct page {
    struct diagnosis *diagnosis;
    struct output *output;
    struct record_printer *printer; /* Null in a summary. */
    ARRAY_OF(const struct finding *) order;
    bool *is_named; /* By rank. */
    struct rank_set ranks;
    struct call call;
};

/* False after an error, or for want of memory. */
bool page_print_group(struct page *page, const struct finding *finding);

#endif
