/* `utrace schema import`: the layouts of structs, from a binary's DWARF. */
#ifndef UTRACE_SCHEMA_DWARF_IMPORT_H
#define UTRACE_SCHEMA_DWARF_IMPORT_H

#include "decoder/support/diag.h"
#include "schema/layout.h"

/*
 * `path` is a program, library, object file, archive or file of debug information, and is untrusted. Gives a
 * layout for each name, which the caller frees in either case. False after errors.
 */
bool dwarf_import(const char *path, char *const *names, size_t count, struct ut_layout **layouts,
                  struct diag *diag);

#endif
