#include "decoder/export/info/facts.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "schema/layout_codec.h"

#define WORD(words, code) ((size_t)(code) < COUNT_OF(words) && (words)[code] ? (words)[code] : "unknown")

const char *reason_word(enum ut_reason reason)
{
    static const char *const words[] = {
        [UT_REASON_EVENT] = "event",         [UT_REASON_SAVE] = "save",
        [UT_REASON_DESTROY] = "destroy",     [UT_REASON_EXIT] = "exit",
        [UT_REASON_CRASH] = "crash",         [UT_REASON_OUTSIDE] = "outside",
        [UT_REASON_RECOVERED] = "recovered", [UT_REASON_RING_FILE] = "ring_file",
        [UT_REASON_CORE] = "core",           [UT_REASON_TRIGGER] = "trigger",
    };
    return WORD(words, reason);
}

const char *liveness_word(enum ut_liveness liveness)
{
    static const char *const words[] = {[UT_LIVENESS_ALIVE] = "alive", [UT_LIVENESS_DEAD] = "dead"};
    return WORD(words, liveness);
}

const char *backing_word(enum ut_backing backing)
{
    static const char *const words[] = {
        [UT_BACKING_FILE] = "file", [UT_BACKING_MEMFD] = "memfd", [UT_BACKING_ANONYMOUS] = "anonymous"};
    return WORD(words, backing);
}

const char *counter_word(enum ut_counter_kind kind)
{
    static const char *const words[] = {
        [UT_COUNTER_MONOTONIC] = "monotonic", [UT_COUNTER_TSC] = "tsc", [UT_COUNTER_CNTVCT] = "cntvct"};
    return WORD(words, kind);
}

const char *placement_word(enum ut_placement placement)
{
    static const char *const words[] = {[UT_PLACEMENT_FIRST_TOUCH] = "first_touch",
                                        [UT_PLACEMENT_BOUND] = "bound",
                                        [UT_PLACEMENT_REFUSED] = "refused"};
    return WORD(words, placement);
}

const char *machine_word(uint16_t machine)
{
    return machine == EM_X86_64 ? "x86_64" : machine == EM_AARCH64 ? "aarch64" : "unknown";
}

struct short_text signal_word(uint32_t number)
{
    static const char *const words[] = {[3] = "SIGQUIT", [4] = "SIGILL", [5] = "SIGTRAP",  [6] = "SIGABRT",
                                        [7] = "SIGBUS",  [8] = "SIGFPE", [11] = "SIGSEGV", [31] = "SIGSYS"};
    struct short_text result;
    if (number < COUNT_OF(words) && words[number])
        snprintf(result.text, sizeof result.text, "%s", words[number]);
    else
        snprintf(result.text, sizeof result.text, "signal %u", number);
    return result;
}

static bool add_module(struct catalog_facts *facts, const struct ut_module *module)
{
    struct module_facts item = {.module = module, .path = (const char *)(module + 1)};
    ut_build_id_format(item.build_id, module->build_id, module->build_id_size);
    return ARRAY_PUSH(&facts->modules, item);
}

static bool add_group(struct catalog_facts *facts, const struct ut_group *group, uint32_t size,
                      struct table *groups_seen)
{
    struct group_facts item = {
        .number = group->group,
        .runs = (const struct ut_rank_run *)(group + 1),
        .run_count = (size - sizeof *group) / sizeof(struct ut_rank_run),
    };
    memcpy(item.name, group->name, sizeof group->name);
    for (size_t i = 0; i < item.run_count; i++)
        item.size += item.runs[i].count;
    const uint32_t index = table_add(groups_seen, group, sizeof *group);
    if (index >= facts->groups.count)
        return index != TABLE_NONE && ARRAY_PUSH(&facts->groups, item);
    facts->groups.items[index] = item;
    return true;
}

/* False for want of memory. */
static bool add_entry(struct catalog_facts *facts, const struct trace_process *process,
                      const struct trace_entry *entry, struct table *groups_seen, struct diag *diag)
{
    if (entry->kind == UT_ENTRY_LAYOUT) {
        /* The trace has decoded, and reported as damaged, only the layouts that its lanes use. */
        const char *refusal;
        if (!ARRAY_RESERVE(&facts->layouts, facts->layouts.count + 1))
            return false;
        const struct ut_layout *layout = ut_layout_decode(entry->body, entry->size, &refusal);
        if (layout)
            return ARRAY_PUSH(&facts->layouts, layout);
    } else if (entry->kind == UT_ENTRY_MODULE) {
        const struct ut_module *module = (const struct ut_module *)entry->body;
        if (entry->size >= sizeof *module && module->build_id_size <= UT_BUILD_ID_MAX)
            return add_module(facts, module);
    } else if (entry->kind == UT_ENTRY_GROUP) {
        if (entry->size >= sizeof(struct ut_group))
            return add_group(facts, (const struct ut_group *)entry->body, entry->size, groups_seen);
    } else if (entry->kind == UT_ENTRY_CATEGORY) {
        if (entry->size >= sizeof(uint32_t))
            return ARRAY_PUSH(&facts->categories, (const char *)entry->body + sizeof(uint32_t));
    } else {
        return true;
    }
    diag_damage(diag, "%s: catalog entry %u is malformed", trace_newest_dump(process)->path, entry->id);
    return true;
}

static uint64_t counter_hz(const struct clock_map *clock)
{
    if (clock->anchors.count == 0)
        return 0;
    const struct ut_anchor *first = &clock->anchors.items[0];
    const struct ut_anchor *last = &clock->anchors.items[clock->anchors.count - 1];
    const uint64_t elapsed_ns = (uint64_t)last->monotonic_ns - (uint64_t)first->monotonic_ns;
    if (elapsed_ns == 0)
        return 0;
    return (uint64_t)((unsigned __int128)(last->counter - first->counter) * 1000000000 / elapsed_ns);
}

bool catalog_facts_gather(struct catalog_facts *facts, const struct trace_process *process, struct diag *diag)
{
    *facts = (struct catalog_facts){.counter_hz = counter_hz(&process->clock)};
    struct table seen = {0};
    bool added = true;
    for (size_t i = 0; added && i < process->entries.count; i++)
        added = add_entry(facts, process, &process->entries.items[i], &seen, diag);
    facts->own_layouts = facts->layouts.count;
    table_release(&seen);
    /* Equal layouts are one pointer, and many call sites may record the same. */
    for (size_t i = 0; added && i < process->kinds.count; i++) {
        const struct ut_layout *layout = process->kinds.items[i].recorded_layout;
        const uint32_t known = table_count(&seen);
        if (layout && table_add(&seen, &layout, sizeof(void *)) >= known)
            added = ARRAY_PUSH(&facts->layouts, layout);
    }
    table_release(&seen);
    return added || diag_no_memory(diag);
}

void catalog_facts_release(struct catalog_facts *facts)
{
    for (size_t i = 0; i < facts->own_layouts; i++)
        ut_layout_free((struct ut_layout *)facts->layouts.items[i]);
    free(facts->layouts.items);
    free(facts->modules.items);
    free(facts->groups.items);
    free(facts->categories.items);
}
