/* Bounds the disk that dumps take. A process removes only its own. Takes no lock, and is async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_DUMP_RETENTION_H
#define UTRACE_RUNTIME_DUMP_RETENTION_H

#include "runtime/dump/dump_file.h"

/* Notes a finished dump, and removes those between the first and the newest that no longer fit. */
void ut_retention_add(const struct ut_dump_file *file, bool first_of_its_kind, struct ut_status *status);

void ut_retention_after_fork(void);

#endif
