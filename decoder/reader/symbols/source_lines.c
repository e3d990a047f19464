/*
 * dwarf_getscopes is of no use here. It fails where an inlined function is described in another unit, as all
 * are after link-time optimisation, and it walks the whole unit for each address.
 */
#include "decoder/reader/symbols/source_lines.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/support/table.h"

enum {
    NESTING_MAX = 512
};

struct range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die entry;
};

typedef ARRAY_OF(struct range) range_list;

struct source_lines {
    range_list units;       /* From the units themselves, since clang writes no .debug_aranges. */
    struct table functions; /* range_list, by unit, for those that an address has hit. */
    struct table paths;
};

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static int locate_address(const void *key, const void *item)
{
    const uint64_t *address = key;
    const struct range *range = item;
    return *address < range->start ? -1 : *address >= range->end;
}

static Dwarf_Die *entry_at(const range_list *ranges, uint64_t address)
{
    struct range *range = ranges->count > 0
                              ? bsearch(&address, ranges->items, ranges->count, sizeof *range, locate_address)
                              : NULL;
    return range ? &range->entry : NULL;
}

static bool add_ranges(range_list *ranges, const Dwarf_Die *entry)
{
    struct range range = {.entry = *entry};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&range.entry, at, &base, &range.start, &range.end)) > 0;) {
        /* The linker leaves the ranges of discarded code at 0. */
        if (range.start > 0 && range.start < range.end && !ARRAY_PUSH(ranges, range))
            return false;
    }
    return true;
}

struct source_lines *source_lines_read(Dwarf *dwarf)
{
    struct source_lines *lines = calloc(1, sizeof *lines);
    if (!lines)
        return NULL;
    lines->functions.value_size = sizeof(range_list);
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;) {
        if (!add_ranges(&lines->units, &entry)) {
            source_lines_free(lines);
            return NULL;
        }
    }
    ARRAY_SORT(&lines->units, compare_ranges);
    return lines;
}

void source_lines_free(struct source_lines *lines)
{
    if (!lines)
        return;
    for (uint32_t i = 0; i < table_count(&lines->functions); i++)
        free(((range_list *)table_value(&lines->functions, i))->items);
    table_release(&lines->functions);
    table_release(&lines->paths);
    free(lines->units.items);
    free(lines);
}

/* A function may stand in a namespace or a class, and a lambda's in another function. */
static bool add_functions(range_list *functions, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die child;
    for (int status = depth < NESTING_MAX ? dwarf_child(parent, &child) : 1; status == 0;
         status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_subprogram && !add_ranges(functions, &child)) ||
            (tag != DW_TAG_inlined_subroutine && !add_functions(functions, &child, depth + 1)))
            return false;
    }
    return true;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* Null for want of memory. */
static const range_list *functions_of(struct source_lines *lines, Dwarf_Die *unit, const char **missing_part)
{
    uint8_t type;
    Dwarf_Die split = {0};
    const bool is_skeleton =
        dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 && type == DW_UT_skeleton;
    if (is_skeleton && !split.addr && !(*missing_part = text_of(unit, DW_AT_dwo_name)))
        *missing_part = text_of(unit, DW_AT_GNU_dwo_name);
    range_list *functions = table_get(&lines->functions, &unit->addr, sizeof unit->addr);
    if (functions)
        return functions;
    if (!(functions = table_put(&lines->functions, &unit->addr, sizeof unit->addr)))
        return NULL;
    const bool added = add_functions(functions, is_skeleton && split.addr ? &split : unit, 0);
    ARRAY_SORT(functions, compare_ranges);
    return added ? functions : NULL;
}

/* Finds the call inlined into `scope` that holds the address. A block's own ranges may be missing. */
static bool find_inlined(Dwarf_Die *scope, uint64_t address, unsigned depth, Dwarf_Die *inlined)
{
    Dwarf_Die child;
    for (int status = depth < NESTING_MAX ? dwarf_child(scope, &child) : 1; status == 0;
         status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
            *inlined = child;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined(&child, address, depth + 1, inlined))
            return true;
    }
    return false;
}

static const char *name_of(Dwarf_Die *function)
{
    const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(attributes) && !name; i++)
        name = text_of(function, attributes[i]);
    return name ? name : "";
}

/* Not every compiler marks ours, or Perfetto's, as artificial. A lambda is marked so, and is the user's. */
static bool is_wrapper(Dwarf_Die *function)
{
    const char *name = dwarf_diename(function);
    return name && ((dwarf_hasattr_integrate(function, DW_AT_artificial) &&
                     strncmp(name, "operator()", strlen("operator()")) != 0) ||
                    strncmp(name, "Utrace", strlen("Utrace")) == 0 ||
                    strncmp(name, "PerfettoTe", strlen("PerfettoTe")) == 0);
}

static void place_call(Dwarf_Die *unit, Dwarf_Die *inlined, struct source_frame *frame)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file_number, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file_number) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        frame->file = dwarf_filesrc(files, file_number, NULL, NULL);
        frame->line = (uint32_t)line;
    }
}

static void place_address(Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    if (dwarf_lineno(line, &number) == 0) {
        frame->file = dwarf_linesrc(line, NULL, NULL);
        frame->line = (uint32_t)number;
    }
}

/* Makes it whole: a relative path counts from where the compiler ran. False for want of memory. */
static bool settle_path(struct source_lines *lines, Dwarf_Die *unit, struct source_frame *frame)
{
    if (!frame->file || frame->line == 0) {
        *frame = (struct source_frame){frame->function, "", 0};
        return true;
    }
    const char *folder = *frame->file == '/' ? NULL : text_of(unit, DW_AT_comp_dir);
    char path[PATH_MAX];
    if (!folder || *folder != '/' || snprintf(path, sizeof path, "%s/%s", folder, frame->file) >= PATH_MAX)
        return true;
    const uint32_t number = table_add(&lines->paths, path, strlen(path));
    if (number != TABLE_NONE)
        frame->file = table_key(&lines->paths, number, NULL);
    return number != TABLE_NONE;
}

bool source_lines_find(struct source_lines *lines, uint64_t address, struct source_chain *chain)
{
    chain->count = 1;
    chain->wrappers = 0;
    chain->missing_part = NULL;
    chain->frames[0] = (struct source_frame){"", "", 0};
    Dwarf_Die *unit = entry_at(&lines->units, address);
    const range_list *functions = unit ? functions_of(lines, unit, &chain->missing_part) : NULL;
    if (!functions)
        return !unit;
    Dwarf_Die scopes[INLINE_DEPTH_MAX + 1]; /* Outermost first. */
    size_t depth = 0;
    const Dwarf_Die *function = entry_at(functions, address);
    if (function) {
        scopes[depth++] = *function;
        while (depth < COUNT_OF(scopes) && find_inlined(&scopes[depth - 1], address, 0, &scopes[depth]))
            depth++;
        chain->count = depth < INLINE_DEPTH_MAX ? depth : INLINE_DEPTH_MAX;
    }
    for (size_t i = 0; i < chain->count; i++) {
        const size_t level = chain->count - 1 - i;
        struct source_frame *frame = &chain->frames[i];
        *frame = (struct source_frame){.function = function ? name_of(&scopes[level]) : ""};
        if (level + 1 < depth)
            place_call(unit, &scopes[level + 1], frame);
        else
            place_address(unit, address, frame);
        if (!settle_path(lines, unit, frame))
            return false;
        chain->wrappers += chain->wrappers == i && level > 0 && is_wrapper(&scopes[level]);
    }
    return true;
}
