#include "schema/dwarf/type_index.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SCOPE_DEPTH_MAX = 64
};

bool die_is_struct(Dwarf_Die *die)
{
    const int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute value;
    if (!dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), target))
        return false;
    return !dwarf_attr(target, DW_AT_signature, &value) || dwarf_formref_die(&value, target);
}

static bool is_cxx(Dwarf_Die *die)
{
    Dwarf_Die unit;
    const int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11;
}

/* The name that a scope lends to what it holds, or null. In C a struct's name belongs to the file. */
static const char *qualifier(Dwarf_Die *scope)
{
    if (dwarf_tag(scope) != DW_TAG_namespace && !(die_is_struct(scope) && is_cxx(scope)))
        return NULL;
    /* In a type unit, an outer class may be no more than a reference to its own unit. */
    Dwarf_Die whole;
    return dwarf_diename(!dwarf_diename(scope) && die_follow(scope, DW_AT_signature, &whole) ? &whole
                                                                                             : scope);
}

static size_t append(struct type_name *name, size_t length, const char *part)
{
    snprintf(name->text + length, sizeof name->text - length, "%s%s", length > 0 ? "::" : "", part);
    return strlen(name->text);
}

void type_name_of(Dwarf_Die *die, struct type_name *name)
{
    Dwarf_Attribute value;
    Dwarf_Die declaration = *die, *scopes = NULL;
    /* A definition may stand outside the scope that declares it. */
    dwarf_formref_die(dwarf_attr(die, DW_AT_specification, &value), &declaration);
    const int count = dwarf_getscopes_die(&declaration, &scopes);
    size_t length = 0;
    name->is_local = false;
    for (int i = count - 2; i > 0; i--) {
        if (qualifier(&scopes[i]))
            length = append(name, length, qualifier(&scopes[i]));
        else
            name->is_local |= !die_is_struct(&scopes[i]);
    }
    append(name, length, dwarf_diename(die));
    free(scopes);
}

static bool names_a_struct(Dwarf_Die *alias)
{
    Dwarf_Die type;
    return dwarf_peel_type(alias, &type) == 0 && die_is_struct(&type);
}

static bool add_type(struct table *index, Dwarf_Die *die, struct type_name *scope, size_t length)
{
    const bool is_typedef = dwarf_tag(die) == DW_TAG_typedef;
    const int size = dwarf_bytesize(die);
    if (!dwarf_diename(die) || (is_typedef ? !names_a_struct(die) : !die_is_struct(die) || size < 0))
        return true;
    struct type_name declared;
    const struct type_name *name = scope;
    if (dwarf_hasattr(die, DW_AT_specification))
        type_name_of(die, &declared), name = &declared;
    else
        append(scope, length, dwarf_diename(die));
    const uint32_t known = table_count(index);
    struct indexed_type *type = table_put(index, name->text, strlen(name->text));
    if (!type)
        return false;
    if (table_count(index) > known || (type->is_typedef && !is_typedef))
        *type = (struct indexed_type){*die, 0, is_typedef};
    else if (!is_typedef && size != dwarf_bytesize(&type->die))
        type->other_size = size;
    return true;
}

static bool add_children(struct table *index, Dwarf_Die *parent, struct type_name *scope, size_t length,
                         unsigned depth)
{
    Dwarf_Die die;
    if (depth > SCOPE_DEPTH_MAX || dwarf_child(parent, &die) != 0)
        return true;
    do {
        const int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_typedef || die_is_struct(&die)) && !add_type(index, &die, scope, length))
            return false;
        if ((tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
             die_is_struct(&die)) &&
            !add_children(index, &die, scope,
                          qualifier(&die) ? append(scope, length, qualifier(&die)) : length, depth + 1))
            return false;
    } while (dwarf_siblingof(&die, &die) == 0);
    return true;
}

int type_index_add(struct table *index, Dwarf *dwarf)
{
    struct type_name scope;
    int count = 0;
    uint8_t unit_type;
    Dwarf_Die root, split;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &unit_type, &root, &split) == 0;
         count++) {
        Dwarf_Die *top = unit_type == DW_UT_skeleton ? &split : &root;
        if (top->addr && !add_children(index, top, &scope, 0, 0))
            return -1;
    }
    return count;
}
