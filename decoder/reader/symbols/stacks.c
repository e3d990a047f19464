#include "decoder/reader/symbols/stacks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/reader/symbols/frame_rules.h"
#include "decoder/reader/symbols/packed_frames.h"
#include "decoder/reader/symbols/stack_walk.h"

enum {
    FRAME_HEAD_SIZE = sizeof(uint64_t) + sizeof(uint32_t) /* A packed frame's address and flags. */
};

/* Takes the frame at `*next` of a UT_ENTRY_FRAMES. False at the end. */
static bool take_packed(const struct saved_stack *saved, const struct trace_entry *entry, const char **next,
                        struct stack_frame *frame)
{
    const char *head = *next, *end = (const char *)entry->body + entry->size;
    struct source_frame source;
    if (end - head < FRAME_HEAD_SIZE || !(*next = packed_frame_read(head + FRAME_HEAD_SIZE, end, &source)))
        return false;
    uint64_t address;
    uint32_t flags;
    memcpy(&address, head, sizeof address);
    memcpy(&flags, head + sizeof address, sizeof flags);
    *frame = stack_frame_at(saved, address, flags);
    frame->function = source.function;
    frame->file = source.file;
    frame->line = source.line;
    return true;
}

/* How much a frame tells. The sum says which of two readings of one stack had more binaries at hand. */
static unsigned detail_of(const struct stack_frame *frame)
{
    return 1U + (*frame->function != '\0') + (frame->line != 0);
}

static size_t packed_detail(const struct saved_stack *saved, const struct trace_entry *entry)
{
    size_t detail = 0;
    struct stack_frame frame;
    const char *next = entry ? (const char *)entry->body + sizeof(struct ut_frames) : NULL;
    for (uint32_t left = entry ? ((const struct ut_frames *)(const void *)entry->body)->count : 0;
         left > 0 && take_packed(saved, entry, &next, &frame); left--)
        detail += detail_of(&frame);
    return detail;
}

static bool describe_entry(const struct trace_process *process, const struct trace_entry *entry,
                           struct saved_stack *saved)
{
    const struct ut_stack *raw = (const void *)entry->body;
    const struct ut_frames *packed = (const void *)entry->body;
    if (entry->kind == UT_ENTRY_STACK && entry->size >= sizeof *raw) {
        const struct unwind_machine *machine = stack_machine(process->identity.machine);
        const uint64_t sp = machine ? raw->registers[machine->stack_pointer] : 0;
        *saved = (struct saved_stack){process,    raw->dump_id, raw->counter, raw->tid,
                                      raw->flags, raw->pc,      sp,           .raw = entry};
        return true;
    }
    if (entry->kind != UT_ENTRY_FRAMES || entry->size < sizeof *packed)
        return false;
    *saved = (struct saved_stack){process,       packed->dump_id, packed->counter, packed->tid,
                                  packed->flags, packed->pc,      packed->sp,      .packed = entry};
    return packed_detail(saved, entry) > 0;
}

static int by_thread(const void *left, const void *right)
{
    const struct saved_stack *a = left, *b = right;
    return a->dump_id != b->dump_id ? COMPARE(a->dump_id, b->dump_id) : COMPARE(a->tid, b->tid);
}

bool stacks_list(const struct trace_process *process, saved_stacks *stacks)
{
    stacks->count = 0;
    for (size_t i = 0; i < process->entries.count; i++) {
        struct saved_stack saved;
        if (describe_entry(process, &process->entries.items[i], &saved) && !ARRAY_PUSH(stacks, saved))
            return false;
    }
    ARRAY_SORT(stacks, by_thread);
    size_t kept = 0;
    for (size_t i = 0; i < stacks->count; i++) {
        const struct saved_stack *saved = &stacks->items[i];
        struct saved_stack *same = kept > 0 ? &stacks->items[kept - 1] : NULL;
        if (!same || by_thread(same, saved) != 0)
            stacks->items[kept++] = *saved;
        else if (saved->raw)
            same->raw = saved->raw;
        else if (packed_detail(saved, saved->packed) > packed_detail(same, same->packed))
            same->packed = saved->packed;
    }
    stacks->count = kept;
    return true;
}

static bool read_packed(const struct saved_stack *saved, struct unwound_stack *stack)
{
    const struct ut_frames *head = (const void *)saved->packed->body;
    const char *next = (const char *)(head + 1);
    stack->frames.count = 0;
    for (struct stack_frame frame;
         stack->frames.count < head->count && take_packed(saved, saved->packed, &next, &frame);) {
        if (!ARRAY_PUSH(&stack->frames, frame))
            return false;
    }
    stack->end = stack->frames.count == head->count ? head->end : UT_UNWIND_BAD_FRAME;
    stack->end_address = head->end_address;
    return true;
}

bool stack_unwind(struct call_sites *sites, const struct saved_stack *saved, struct unwound_stack *stack)
{
    if (saved->raw && !stack_walk(call_sites_binaries(sites), saved, stack))
        return diag_no_memory(call_sites_diag(sites));
    size_t detail = 0;
    for (size_t i = 0; saved->raw && i < stack->frames.count; i++)
        detail += detail_of(&stack->frames.items[i]);
    return detail > packed_detail(saved, saved->packed) || read_packed(saved, stack) ||
           diag_no_memory(call_sites_diag(sites));
}

/* A text that names a module or an address is made by stack_end_text. */
static const struct {
    const char *name;
    const char *text;
} ends[] = {
    [UT_UNWIND_OUTERMOST] = {"outermost", "this is the thread's outermost frame"},
    [UT_UNWIND_END_OF_COPY] = {"end_of_copy", "its caller lies outside the part of the stack that was saved"},
    [UT_UNWIND_NO_STACK] = {"no_stack", "none of the stack could be saved"},
    [UT_UNWIND_NO_BINARY] = {"no_binary", NULL},
    [UT_UNWIND_NO_RULES] = {"no_rules", NULL},
    [UT_UNWIND_NO_MODULE] = {"no_module",
                             "this address is in no module, so nothing says how to find its caller"},
    [UT_UNWIND_BAD_RETURN] = {"bad_return", NULL},
    [UT_UNWIND_BAD_FRAME] = {"bad_frame", "the stack is damaged here"},
    [UT_UNWIND_TOO_DEEP] = {"too_deep", "the stack is deeper than is unwound"},
    [UT_UNWIND_UNKNOWN_MACHINE] = {"unknown_machine", "stacks of this machine cannot be unwound"},
};

const char *stack_end_name(enum ut_unwind_end end)
{
    return (size_t)end < COUNT_OF(ends) ? ends[end].name : "unknown";
}

void stack_end_text(const struct unwound_stack *stack, char text[STACK_END_TEXT_SIZE])
{
    const char *module = basename(stack->frames.items[stack->frames.count - 1].module);
    if (stack->end == UT_UNWIND_NO_BINARY && *module == '[')
        snprintf(text, STACK_END_TEXT_SIZE, "%.256s can be unwound only on the machine that ran it", module);
    else if (stack->end == UT_UNWIND_NO_BINARY)
        snprintf(text, STACK_END_TEXT_SIZE,
                 "there is no binary for %.256s; name its folder with --symbol-dir", module);
    else if (stack->end == UT_UNWIND_NO_RULES)
        snprintf(text, STACK_END_TEXT_SIZE, "%.256s has no unwind information for this address", module);
    else if (stack->end == UT_UNWIND_BAD_RETURN)
        snprintf(text, STACK_END_TEXT_SIZE,
                 "it would return to 0x%" PRIx64
                 ", which is in no module: the stack is damaged, or that is generated code",
                 stack->end_address);
    else
        snprintf(text, STACK_END_TEXT_SIZE, "%s",
                 (size_t)stack->end < COUNT_OF(ends) ? ends[stack->end].text : "a newer utrace stopped here");
}

uint32_t stack_encode(const struct saved_stack *saved, const struct unwound_stack *stack,
                      char body[UT_ENTRY_MAX])
{
    struct ut_frames head = {saved->dump_id, saved->counter,     saved->tid, saved->flags,        saved->pc,
                             saved->sp,      stack->end_address, 0,          (uint32_t)stack->end};
    char *to = body + sizeof head;
    for (; head.count < stack->frames.count; head.count++) {
        const struct stack_frame *frame = &stack->frames.items[head.count];
        const struct source_frame source = {frame->function, frame->file, frame->line};
        if (FRAME_HEAD_SIZE + packed_frame_size(&source) > (size_t)(body + UT_ENTRY_MAX - to)) {
            head.end = UT_UNWIND_TOO_DEEP;
            break;
        }
        to = mempcpy(mempcpy(to, &frame->address, sizeof frame->address), &frame->flags, sizeof frame->flags);
        to = packed_frame_write(to, &source);
    }
    memcpy(body, &head, sizeof head);
    const uint32_t size = (uint32_t)(to - body);
    const struct trace_entry *old = saved->packed;
    return old && old->size == size && memcmp(old->body, body, size) == 0 ? 0 : size;
}
