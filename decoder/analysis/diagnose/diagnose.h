/* Says which rank stopped a job, or slows it. docs/diagnose.md gives the rules. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_DIAGNOSE_H
#define UTRACE_ANALYSIS_DIAGNOSE_DIAGNOSE_H

#include "decoder/reader/query/filter.h"
#include "decoder/support/output.h"

/* Any member may be null. What they point to must outlive the diagnosis. */
struct diagnosis_options {
    const char *job;
    const char *attempt;
    char *const *symbol_dirs;
    size_t symbol_dir_count;
    const struct filter *shown; /* Conclusions use all records. */
};

struct diagnosis;

typedef ARRAY_OF(const struct trace_process *) process_list;

/* Whether a process with a rank has a struct with roles. It reports only a want of memory. */
bool diagnosis_applies(const struct trace *trace);

/* The trace must outlive the diagnosis. `options` may be null. Null after an error. */
struct diagnosis *diagnosis_make(struct trace *trace, const struct diagnosis_options *options);
void diagnosis_free(struct diagnosis *diagnosis);

/* Whether a live rank has waited for that long, in which time no rank has recorded anything but polls. */
bool diagnosis_is_hung(const struct diagnosis *diagnosis, int64_t for_ns);

/* Adds the suspects' processes, by rank. False after an error. */
bool diagnosis_list_suspects(const struct diagnosis *diagnosis, process_list *suspects);

/* Errors go to the trace's diag; those of the output wait for output_close. */
void diagnosis_print_text(struct diagnosis *diagnosis, struct output *output);
void diagnosis_print_json(struct diagnosis *diagnosis, struct output *output);

/* The causes and the suspects, without their records and without the groups. */
void diagnosis_print_summary(struct diagnosis *diagnosis, struct output *output);

/* Each rank's unfinished operations. */
void diagnosis_print_pending(struct diagnosis *diagnosis, bool as_json, struct output *output);

/* Who makes the others wait. Reads all ranks twice more. */
void diagnosis_print_stragglers(struct diagnosis *diagnosis, bool as_json, struct output *output);

#endif
