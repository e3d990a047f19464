#include "decoder/reader/symbols/symbol_table.h"

#include <string.h>

static bool is_sized(const struct symbol *symbol)
{
    return symbol->size > 0 && !symbol->is_label;
}

/* By address; among aliases, the name most likely to be the public one comes first. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (is_sized(a) != is_sized(b))
        return is_sized(a) ? -1 : 1;
    if (a->binding != b->binding)
        return COMPARE(a->binding, b->binding);
    const size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return COMPARE(a_underscores, b_underscores);
    return COMPARE(strlen(b->name), strlen(a->name));
}

static bool is_ascending(const struct symbol_table *table)
{
    for (size_t i = 1; i < table->count; i++) {
        if (table->items[i - 1].start > table->items[i].start)
            return false;
    }
    return true;
}

void symbol_table_finish(struct symbol_table *table)
{
    /* The kernel's list is long, and comes sorted. */
    if (!is_ascending(table))
        ARRAY_SORT(table, compare_symbols);
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct symbol *symbol = &table->items[i];
        struct symbol *last = kept > 0 ? &table->items[kept - 1] : NULL;
        if (last && last->start == symbol->start) {
            if (compare_symbols(symbol, last) < 0)
                *last = *symbol;
        } else if (!last || !symbol->is_label || !is_sized(last) ||
                   symbol->start - last->start >= last->size) {
            table->items[kept++] = *symbol;
        }
    }
    table->count = kept;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const size_t low = BISECT(table->count, at, table->items[at].start <= address);
    if (low == 0)
        return NULL;
    const struct symbol *symbol = &table->items[low - 1];
    return symbol->size == 0 || address - symbol->start < symbol->size ? symbol : NULL;
}
