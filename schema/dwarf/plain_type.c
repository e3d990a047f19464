#include "schema/dwarf/plain_type.h"

#include <dwarf.h>
#include <string.h>

enum {
    LINKS_MAX = 64 /* Damaged DWARF can have a typedef of itself. */
};

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number)
{
    Dwarf_Attribute value;
    if (!dwarf_attr(die, attribute, &value))
        return false;
    const unsigned form = dwarf_whatform(&value);
    return form == DW_FORM_sdata || form == DW_FORM_implicit_const
               ? dwarf_formsdata(&value, (Dwarf_Sword *)number) == 0
               : dwarf_formudata(&value, number) == 0;
}

uint64_t die_number_or(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
    uint64_t number;
    return die_number(die, attribute, &number) ? number : otherwise;
}

/* 0 for a flexible array. */
static uint64_t count_elements(Dwarf_Die *array, uint64_t count)
{
    Dwarf_Die range;
    for (int end = dwarf_child(array, &range); end == 0; end = dwarf_siblingof(&range, &range)) {
        const uint64_t length =
            die_number_or(&range, DW_AT_count, die_number_or(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
        if (dwarf_tag(&range) == DW_TAG_subrange_type && __builtin_mul_overflow(count, length, &count))
            return UINT64_MAX;
    }
    return count;
}

/* Compilers define a C++ class in just one unit, and declare it in the others. */
static void find_definition(const struct table *index, Dwarf_Die *die)
{
    if (!die_is_struct(die) || !dwarf_hasattr(die, DW_AT_declaration) || !dwarf_diename(die))
        return;
    struct type_name name;
    type_name_of(die, &name);
    const struct indexed_type *type = table_get(index, name.text, strlen(name.text));
    if (type && !type->is_typedef)
        *die = type->die;
}

bool make_plain(const struct table *index, Dwarf_Die die, struct plain_type *type)
{
    *type = (struct plain_type){.count = 1};
    for (unsigned links = 0; links < LINKS_MAX; links++) {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_typedef && dwarf_diename(&die)) {
            type->named = die;
        } else if (tag == DW_TAG_array_type) {
            *type = (struct plain_type){.count = count_elements(&die, type->count), .is_array = true};
        } else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type &&
                   tag != DW_TAG_atomic_type) {
            find_definition(index, &die);
            type->die = die;
            type->named = dwarf_diename(&die) ? die : type->named;
            return true;
        }
        if (!die_follow(&die, DW_AT_type, &die))
            return false;
    }
    return false;
}

bool follow_plain(const struct table *index, Dwarf_Die *die, struct plain_type *type)
{
    Dwarf_Die target;
    return die_follow(die, DW_AT_type, &target) && make_plain(index, target, type);
}
