/* One DWARF type as a layout. */
#ifndef UTRACE_SCHEMA_DWARF_TYPE_LAYOUT_H
#define UTRACE_SCHEMA_DWARF_TYPE_LAYOUT_H

#include "decoder/support/diag.h"
#include "schema/dwarf/type_index.h"

/* `die` is a struct or a typedef of one, which the layout is named after. Null after an error. */
struct ut_layout *type_layout(const struct table *index, Dwarf_Die *die, const char *path, struct diag *diag);

#endif
