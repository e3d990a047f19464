/* A diagnosis as text or JSON. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_PRINT_H
#define UTRACE_ANALYSIS_DIAGNOSE_PRINT_H

#include "decoder/analysis/diagnose/diagnosis.h"
#include "decoder/support/output.h"

/* Errors go to the trace's diag; those of the output wait for output_close. */
void diagnosis_print_text(struct diagnosis *diagnosis, struct output *output);
void diagnosis_print_json(struct diagnosis *diagnosis, struct output *output);

#endif
