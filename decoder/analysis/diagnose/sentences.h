/* Says in words what a wait is, and why it does not end. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_SENTENCES_H
#define UTRACE_ANALYSIS_DIAGNOSE_SENTENCES_H

#include "decoder/analysis/diagnose/diagnosis.h"
#include "decoder/support/output.h"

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
bool say_cause(struct output *output, const struct diagnosis *diagnosis, const struct wait *root);

/* Such as "no dump". */
const char *gap_name(enum gap gap);

#endif
