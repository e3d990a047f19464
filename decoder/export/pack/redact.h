/* Takes what may be private out of a dump's descriptions. Records are never touched. */
#ifndef UTRACE_EXPORT_PACK_REDACT_H
#define UTRACE_EXPORT_PACK_REDACT_H

#include "decoder/support/table.h"
#include "runtime/snapshot/dump_writer.h"

enum alias_kind {
    ALIAS_HOST,
    ALIAS_JOB,
    ALIAS_DEVICE,
    ALIAS_ATTEMPT,
    ALIAS_KINDS,
};

/* Zero-initialise it. Names that tell processes apart get aliases, the same throughout a pack. */
struct redaction {
    struct table aliases[ALIAS_KINDS];
};

void redaction_release(struct redaction *redaction);

/* Writes what remains of the entry, if anything. False for want of memory. */
bool redact_entry(struct redaction *redaction, struct ut_entry_header header, const uint8_t *body,
                  struct ut_dump_writer *writer);

#endif
