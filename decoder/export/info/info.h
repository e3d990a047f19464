/* What `utrace info` says of a dump. */
#ifndef UTRACE_EXPORT_INFO_INFO_H
#define UTRACE_EXPORT_INFO_INFO_H

#include "decoder/export/info/facts.h"
#include "decoder/support/output.h"

/* The catalog is shown with the oldest dump of a process only. */
void info_print_text(struct output *output, const struct trace_dump *dump,
                     const struct catalog_facts *catalog, struct diag *diag);

/* One line, complete in itself. */
void info_print_json(struct output *output, const struct trace_dump *dump,
                     const struct catalog_facts *catalog, struct diag *diag);

#endif
