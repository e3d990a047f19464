#include "decoder/reader/dumps/trace_kinds.h"

#include <string.h>

#include "schema/layout_codec.h"

static int by_key(const void *left, const void *right)
{
    return COMPARE(((const struct trace_kind *)left)->key, ((const struct trace_kind *)right)->key);
}

/* Returns null, or what is wrong. A layout that another kind or an object has too is decoded once. */
static const char *read_kind(struct trace *trace, const struct trace_entry *entry, struct trace_kind *kind)
{
    const struct ut_kind_entry *fixed = (const void *)entry->body;
    if (entry->size < sizeof *fixed || fixed->layout_size > entry->size - sizeof *fixed)
        return "it is cut short";
    const char *function = (const char *)(fixed + 1) + fixed->layout_size;
    const char *end = (const char *)entry->body + entry->size, *file = function + strlen(function);
    *kind = (struct trace_kind){
        .key = fixed->key, .function = function, .file = file + (file < end), .line = fixed->line};
    struct shared_body *body = table_put(&trace->index->bodies, fixed + 1, fixed->layout_size);
    const char *refusal = body ? "its layout is malformed" : "out of memory";
    if (body && !body->decoded) {
        body->decoded = true;
        body->layout = ut_layout_decode(fixed + 1, fixed->layout_size, &refusal);
    }
    if (!body || !body->layout)
        return refusal;
    if (body->layout->name[0] == '\0')
        kind->arguments = body->layout;
    else
        kind->layout = kind->recorded_layout = body->layout;
    return NULL;
}

bool process_settle_kinds(struct trace *trace, struct trace_process *process)
{
    for (size_t i = 0; i < process->entries.count; i++) {
        if (process->entries.items[i].kind != UT_ENTRY_KIND)
            continue;
        struct trace_kind kind;
        const char *refusal = read_kind(trace, &process->entries.items[i], &kind);
        if (refusal)
            diag_damage(trace->diag, "%s: the description of a kind of record is unreadable (%s)",
                        trace_newest_dump(process)->path, refusal);
        else if (!ARRAY_PUSH(&process->kinds, kind))
            return false;
    }
    ARRAY_SORT(&process->kinds, by_key);
    return true;
}
