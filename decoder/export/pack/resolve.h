/* The entries that let a pack be read without the binaries. */
#ifndef UTRACE_EXPORT_PACK_RESOLVE_H
#define UTRACE_EXPORT_PACK_RESOLVE_H

#include "decoder/reader/query/selection.h"
#include "decoder/reader/symbols/call_sites.h"
#include "runtime/snapshot/dump_writer.h"

/*
 * Writes the process's call sites, of the records that `selection` takes, and its frames; but not those that
 * its dumps hold already. False after an error.
 */
bool write_resolved(const struct trace *trace, const struct trace_process *process,
                    struct selection *selection, struct call_sites *sites, struct ut_dump_writer *writer);

#endif
