#include "decoder/sources/elf/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

struct unit_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die unit;
};

/* The ranges come from the units themselves, since clang writes no .debug_aranges. */
struct source_lines {
    Dwarf *dwarf;
    ARRAY_OF(struct unit_range) ranges;
};

static int compare_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static int locate_address(const void *key, const void *item)
{
    const uint64_t *address = key;
    const struct unit_range *range = item;
    return *address < range->start ? -1 : *address >= range->end;
}

struct source_lines *source_lines_read(Elf *elf)
{
    struct source_lines *lines = calloc(1, sizeof *lines);
    if (!lines)
        return NULL;
    lines->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    struct unit_range range;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0;) {
        Dwarf_Addr base;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;) {
            /* The linker leaves the ranges of discarded code at 0. */
            if (range.start > 0 && range.start < range.end && !ARRAY_PUSH(&lines->ranges, range)) {
                source_lines_free(lines);
                return NULL;
            }
        }
    }
    ARRAY_SORT(&lines->ranges, compare_ranges);
    return lines;
}

void source_lines_free(struct source_lines *lines)
{
    if (!lines)
        return;
    dwarf_end(lines->dwarf);
    free(lines->ranges.items);
    free(lines);
}

static const char *inlined_function(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Die *scopes = NULL;
    const char *name = NULL;
    const int count = dwarf_getscopes(unit, address, &scopes);
    for (int i = 0; i < count && !name; i++) {
        Dwarf_Attribute attribute;
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        name = dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute));
        name = name ? name : dwarf_diename(&scopes[i]);
    }
    if (count > 0)
        free(scopes);
    return name;
}

bool source_lines_find(const struct source_lines *lines, uint64_t address, struct source_place *place)
{
    if (lines->ranges.count == 0)
        return false;
    struct unit_range *range =
        bsearch(&address, lines->ranges.items, lines->ranges.count, sizeof *range, locate_address);
    Dwarf_Line *line = range ? dwarf_getsrc_die(&range->unit, address) : NULL;
    const char *file = dwarf_linesrc(line, NULL, NULL);
    int number;
    if (!range || !file || dwarf_lineno(line, &number) != 0)
        return false;
    *place = (struct source_place){inlined_function(&range->unit, address), file, (uint32_t)number};
    return true;
}
