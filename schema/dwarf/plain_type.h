/* What lies beneath a DWARF type's typedefs, qualifiers and dimensions. */
#ifndef UTRACE_SCHEMA_DWARF_PLAIN_TYPE_H
#define UTRACE_SCHEMA_DWARF_PLAIN_TYPE_H

#include "schema/dwarf/type_index.h"

struct plain_type {
    Dwarf_Die die;
    Dwarf_Die
        named; /* The type, or its innermost typedef if it has no name. Its `addr` is null if neither has. */
    uint64_t count;
    bool is_array;
};

/* Of a type, and of the type that `die` has. False if there is none, as for void. */
bool make_plain(const struct table *index, Dwarf_Die die, struct plain_type *type);
bool follow_plain(const struct table *index, Dwarf_Die *die, struct plain_type *type);

/* A constant attribute. A negative one is sign-extended. */
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number);
uint64_t die_number_or(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);

#endif
