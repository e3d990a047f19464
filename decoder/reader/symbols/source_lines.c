#include "decoder/reader/symbols/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

struct unit_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die unit;
};

/* The ranges come from the units themselves, since clang writes no .debug_aranges. */
struct source_lines {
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

struct source_lines *source_lines_read(Dwarf *dwarf)
{
    struct source_lines *lines = calloc(1, sizeof *lines);
    if (!lines)
        return NULL;
    struct unit_range range;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0;) {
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
    free(lines->ranges.items);
    free(lines);
}

/* Such a function only passes a call on. Not every compiler marks ours, or Perfetto's, as artificial. */
static bool is_wrapper(Dwarf_Die *function)
{
    const char *name = dwarf_diename(function);
    return name &&
           ((dwarf_hasattr_integrate(function, DW_AT_artificial) && strcmp(name, "operator()") != 0) ||
            strncmp(name, "Utrace", strlen("Utrace")) == 0 ||
            strncmp(name, "PerfettoTe", strlen("PerfettoTe")) == 0);
}

static void move_to_call(Dwarf_Die *unit, Dwarf_Die *inlined, struct source_place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file_number, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file_number) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return;
    const char *file = dwarf_filesrc(files, file_number, NULL, NULL);
    if (file)
        *place = (struct source_place){.file = file, .line = (uint32_t)line};
}

static void find_inlined_function(Dwarf_Die *unit, uint64_t address, struct source_place *place)
{
    /* The first call gives the scopes as the source has them, the second as they were inlined. */
    Dwarf_Die *innermost, *scopes;
    if (dwarf_getscopes(unit, address, &innermost) <= 0)
        return;
    const int count = dwarf_getscopes_die(innermost, &scopes);
    free(innermost);
    for (int i = 0; i < count && !place->function; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        Dwarf_Attribute attribute;
        const char *mangled =
            dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute));
        if (is_wrapper(&scopes[i]))
            move_to_call(unit, &scopes[i], place);
        else
            place->function = mangled ? mangled : dwarf_diename(&scopes[i]);
    }
    if (count > 0)
        free(scopes);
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
    *place = (struct source_place){.file = file, .line = (uint32_t)number};
    find_inlined_function(&range->unit, address, place);
    return true;
}
