/* The structs, classes and unions that a binary defines, by their names and those of their typedefs. */
#ifndef UTRACE_SCHEMA_DWARF_TYPE_INDEX_H
#define UTRACE_SCHEMA_DWARF_TYPE_INDEX_H

#include <elfutils/libdw.h>

#include "decoder/support/table.h"
#include "schema/layout.h"

struct indexed_type {
    Dwarf_Die die;  /* The first definition; else a typedef. */
    int other_size; /* Of a later definition that differs, or 0. */
    bool is_typedef;
};

/* Initialise with TYPE_INDEX. Its keys are qualified, as in `hw::Queue::Entry`. */
#define TYPE_INDEX ((struct table){.value_size = sizeof(struct indexed_type)})

/* Returns how many units there were, or -1 for want of memory. */
int type_index_add(struct table *index, Dwarf *dwarf);

struct type_name {
    char text[UT_LAYOUT_TEXT_MAX + 1];
    bool is_local; /* To a function or an unnamed namespace, so that no header can name it. */
};

/* The key of a type that has a name. */
void type_name_of(Dwarf_Die *die, struct type_name *name);

bool die_is_struct(Dwarf_Die *die);

/* The DIE that an attribute refers to, in its type unit if it has one. False if there is none. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

#endif
