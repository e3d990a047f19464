#include "decoder/reader/htrace/htrace.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/reader/htrace/scan.h"

/* Symbols have no sizes. No kernel function is this long, so an address further on belongs to none. */
enum {
    SYMBOL_REACH = 256 * 1024
};

bool htrace_recognises(const void *start, size_t size)
{
    return size >= HTRACE_MAGIC_SIZE && memcmp(start, HTRACE_MAGIC, HTRACE_MAGIC_SIZE) == 0;
}

/* Of equal keys, the one met last sorts last, and so is the one found. */
static int compare_names(const void *a, const void *b)
{
    const struct htrace_name *left = a, *right = b;
    return left->key != right->key ? COMPARE(left->key, right->key) : COMPARE(left->text, right->text);
}

struct htrace *htrace_open(struct stores *stores, uint32_t store, struct diag *diag)
{
    struct htrace *file = calloc(1, sizeof *file);
    if (!file) {
        diag_no_memory(diag);
        return NULL;
    }
    file->store = windowed_store_of(stores, store, diag);
    file->plugins.value_size = sizeof(struct htrace_plugin);
    htrace_scan_sections(file);
    if (file->store.failed) {
        htrace_free(file);
        return NULL;
    }
    ARRAY_SORT(&file->symbols, compare_names);
    ARRAY_SORT(&file->threads, compare_names);
    for (size_t i = 0; i < file->sections.count && file->clocks_ns[HTRACE_CLOCK_BOOT] == 0; i++) {
        for (size_t clock = 0; clock < HTRACE_CLOCKS; clock++)
            file->clocks_ns[clock] = file->sections.items[i].header.clocks_ns[clock];
    }
    return file;
}

void htrace_free(struct htrace *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->cpus.count; i++)
        free(file->cpus.items[i].batches.items);
    free(file->cpus.items);
    free(file->sections.items);
    free(file->symbols.items);
    free(file->threads.items);
    free(file->name_text.items);
    table_release(&file->plugins);
    free(file);
}

static const struct htrace_name *find_at_or_below(const struct htrace_name *names, size_t count, uint64_t key)
{
    const size_t low = BISECT(count, at, names[at].key <= key);
    return low > 0 ? &names[low - 1] : NULL;
}

const char *htrace_symbol(const struct htrace *file, uint64_t address, uint64_t *offset)
{
    const struct htrace_name *symbol = find_at_or_below(file->symbols.items, file->symbols.count, address);
    if (!symbol || address - symbol->key >= SYMBOL_REACH)
        return NULL;
    *offset = address - symbol->key;
    return file->name_text.items + symbol->text;
}

const char *htrace_thread_name(const struct htrace *file, int32_t tid)
{
    const struct htrace_name *thread =
        find_at_or_below(file->threads.items, file->threads.count, (uint32_t)tid);
    return thread && thread->key == (uint32_t)tid ? file->name_text.items + thread->text : NULL;
}
