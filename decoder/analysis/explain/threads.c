/* Each thread's state and last records, and who waits for whom. */
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/explain/findings.h"
#include "schema/checksum.h"

static struct thread_facts *add_thread(struct findings *findings, uint32_t tid)
{
    const uint32_t known = table_count(&findings->threads_by_id);
    struct thread_facts *thread = table_put(&findings->threads_by_id, &tid, sizeof tid);
    if (!thread || table_count(&findings->threads_by_id) == known)
        return thread;
    thread->tid = tid;
    return ARRAY_PUSH(&findings->threads, thread) ? thread : NULL;
}

static bool take_lanes(struct findings *findings)
{
    for (size_t i = 0; i < findings->process->lanes.count; i++) {
        const struct ut_lane_info *lane = &findings->process->lanes.items[i]->info;
        if (lane->tid == 0)
            continue;
        struct thread_facts *thread = add_thread(findings, lane->tid);
        if (!thread)
            return false;
        /* The lanes of a destroyed object learn neither of a new name nor of an exit. */
        if (!(lane->flags & UT_LANE_OBJECT_DESTROYED) || !*thread->name) {
            memcpy(thread->name, lane->thread_name, sizeof lane->thread_name);
            thread->has_exited = lane->flags & UT_LANE_THREAD_EXITED;
        }
    }
    return true;
}

/* What an older dump noted would be out of date. */
static bool take_notes(struct findings *findings)
{
    const trace_catalog *entries = &findings->process->entries;
    for (size_t i = 0; i < entries->count && entries->items[i].id == 0; i++) {
        const struct ut_thread_note *note = (const struct ut_thread_note *)entries->items[i].body;
        if (entries->items[i].kind != UT_ENTRY_THREAD || entries->items[i].size < sizeof *note ||
            note->dump_id != findings->ending.dump->id)
            continue;
        struct thread_facts *thread = add_thread(findings, note->tid);
        if (!thread)
            return false;
        thread->note = note;
        thread->holder = note->lock_holder;
        thread->has_exited = note->state == 'Z' || note->state == 'X';
        memcpy(thread->name, note->name, sizeof note->name);
    }
    return true;
}

static bool take_stacks(struct findings *findings)
{
    const struct ending *ending = &findings->ending;
    saved_stacks stacks = {0};
    bool is_taken = stacks_list(findings->process, &stacks);
    for (size_t i = 0; is_taken && i < stacks.count; i++) {
        const struct saved_stack *stack = &stacks.items[i];
        const bool is_of_fault = stack->flags & UT_STACK_OF_FAULT;
        if (is_of_fault ? !ending->crash || stack->counter != ending->crash->status.fault_counter
                        : stack->dump_id != ending->dump->id)
            continue;
        struct thread_facts *thread = add_thread(findings, stack->tid);
        if ((is_taken = thread) && (is_of_fault || !thread->stack.process))
            thread->stack = *stack;
    }
    free(stacks.items);
    return is_taken;
}

bool threads_gather(struct findings *findings)
{
    const struct trace_dump *crash = findings->ending.crash;
    return take_lanes(findings) && take_notes(findings) && take_stacks(findings) &&
           (!crash || add_thread(findings, crash->status.fault_tid));
}

bool threads_note_record(struct findings *findings, const struct record *record)
{
    struct thread_facts *thread = add_thread(findings, record->tid);
    if (!thread)
        return false;
    thread->last_ns = MAX(thread->last_ns, record->time_ns);
    return !findings_show(findings, record) || recent_records_add(&thread->last, record, LAST_RECORDS);
}

static uint64_t key_of(struct findings *findings, const struct span *span)
{
    if (!inquiry_view(findings->inquiry, &span->pair.begin))
        return 0;
    const struct value key = column_value(span->key, &findings->inquiry->view);
    if (key.type != VALUE_STRING)
        return key.type == VALUE_NONE ? 0 : key.as_uint + 1;
    return ut_hash(key.as_string.bytes, key.as_string.size);
}

/*
 * A thread waits for another if its last record begins a span, and the other has an open span of another kind
 * with the same key: one for wanting a lock, say, and one for having it.
 */
static void link_by_spans(struct findings *findings, struct table *by_key)
{
    for (int is_linking = 0; is_linking < 2; is_linking++) {
        for (size_t i = 0; i < findings->open.count; i++) {
            const struct span *span = findings->open.items[i];
            struct thread_facts *thread = findings_thread(findings, span->pair.begin.tid);
            const uint64_t key = span_is_memory(span) || !thread ? 0 : key_of(findings, span);
            if (key == 0 || (span->pair.begin.time_ns == thread->last_ns) != is_linking)
                continue;
            const struct span **held =
                is_linking ? table_get(by_key, &key, sizeof key) : table_put(by_key, &key, sizeof key);
            if (held && !is_linking) {
                *held = span;
            } else if (held && (*held)->kind != span->kind && (*held)->pair.begin.tid != thread->tid &&
                       (thread->holder == 0 || thread->holder == (*held)->pair.begin.tid)) {
                thread->holder = (*held)->pair.begin.tid;
                thread->waiting = span;
                thread->holding = *held;
            }
        }
    }
}

/* Marks the first circle of waits. Each thread waits for at most one, so each is visited once. */
static void find_deadlock(struct findings *findings)
{
    struct thread_facts *in_circle = NULL;
    for (uint32_t i = 0; i < findings->threads.count && !in_circle; i++) {
        struct thread_facts *thread = findings->threads.items[i];
        for (; thread && thread->holder != 0 && thread->reached_from == 0;
             thread = findings_thread(findings, thread->holder))
            thread->reached_from = i + 1;
        if (thread && thread->reached_from == i + 1)
            in_circle = thread;
    }
    for (; in_circle && !in_circle->is_in_deadlock; in_circle = findings_thread(findings, in_circle->holder))
        in_circle->is_in_deadlock = true;
}

/* Those without records come last, with those of one name together. */
static int by_silence(const void *left, const void *right)
{
    const struct thread_facts *a = *(struct thread_facts *const *)left,
                              *b = *(struct thread_facts *const *)right;
    if (a->last_ns != b->last_ns)
        return COMPARE((uint64_t)a->last_ns - 1, (uint64_t)b->last_ns - 1);
    const int by_name = strcmp(a->name, b->name);
    return by_name != 0 ? by_name : COMPARE(a->tid, b->tid);
}

void threads_conclude(struct findings *findings)
{
    ARRAY_SORT(&findings->threads, by_silence);
    for (size_t i = 0; i < findings->threads.count; i++) {
        struct thread_facts *thread = findings->threads.items[i];
        thread->is_shown =
            filter_takes_thread(&findings->inquiry->options->reading.filter, thread->tid, thread->name);
    }
    struct table by_key = {.value_size = sizeof(const struct span *)};
    link_by_spans(findings, &by_key);
    table_release(&by_key);
    find_deadlock(findings);
}
