/*
 * A profile can afford to guess by the frame pointer where a binary is missing. A crash report cannot: in
 * code that keeps none, the guess skips callers or makes them up. So this walk stops where the rules do.
 */
#include "decoder/reader/symbols/stack_walk.h"

#include <elf.h>
#include <stdlib.h>

#include "decoder/reader/symbols/binaries.h"
#include "decoder/reader/symbols/frame_rules.h"

enum {
    AARCH64_LINK_REGISTER = 30,
    /* In the frame that the kernel puts on the stack for a signal handler. */
    AARCH64_SIGNAL_REGISTERS = 312, /* x0 to x30, sp and pc. */
    AARCH64_SIGNAL_EXTENSIONS = 592,
    AARCH64_FPSIMD_MAGIC = 0x46508001,
};

#define SIGNAL_FRAME_NAME "<signal handler called>"

struct walk {
    struct binaries *binaries;
    const struct saved_stack *saved;
    struct unwound_stack *stack;
    struct unwind_state state;
};

const struct unwind_machine *stack_machine(uint16_t machine)
{
    return machine == EM_X86_64 ? &unwind_x86_64 : machine == EM_AARCH64 ? &unwind_aarch64 : NULL;
}

/* A return address may already belong to the next line, the next function or the next module. */
static uint64_t instruction_of(uint64_t address, uint32_t flags)
{
    return address - !(flags & UT_FRAME_INTERRUPTED);
}

struct stack_frame stack_frame_at(const struct saved_stack *saved, uint64_t address, uint32_t flags)
{
    struct stack_frame frame = {address, address, "", "", "", 0, flags};
    const struct ut_module *module =
        trace_module(saved->process, instruction_of(address, flags), saved->counter, &frame.module);
    if (module)
        frame.offset = address - module->start + module->file_offset;
    return frame;
}

static bool add_frames(struct walk *walk, struct stack_frame frame, struct elf_file *file, uint64_t address)
{
    if (!file) {
        if (!*frame.module)
            frame.function = binaries_generated_name(walk->binaries, walk->saved->process, address);
        return ARRAY_PUSH(&walk->stack->frames, frame);
    }
    const struct code_place *place = binaries_describe(walk->binaries, file, address);
    for (uint32_t i = 0; place && i < place->count; i++) {
        const struct source_frame *source = &place->frames[i];
        if (!ARRAY_PUSH(&walk->stack->frames,
                        (struct stack_frame){frame.address, frame.offset, frame.module, source->function,
                                             source->file, source->line,
                                             frame.flags | (i + 1 < place->count ? UT_FRAME_INLINED : 0)}))
            return false;
    }
    return place != NULL;
}

/* A call through a bad pointer faults before the callee has done anything. */
static bool leave_bad_call(struct walk *walk)
{
    struct unwind_state *state = &walk->state;
    const struct trace_process *process = walk->saved->process;
    bool is_fault_of_fetch = false;
    for (size_t i = 0; i < process->dumps.count; i++) {
        const struct trace_dump *dump = process->dumps.items[i];
        is_fault_of_fetch |= dump->id == walk->saved->dump_id && dump->status.fault_address == state->pc;
    }
    if (!is_fault_of_fetch || !(walk->saved->flags & UT_STACK_OF_FAULT))
        return false;
    state->is_interrupted = false;
    if (state->machine == &unwind_aarch64) {
        state->pc = state->registers[AARCH64_LINK_REGISTER] & state->machine->code_mask;
        return true;
    }
    uint64_t *stack_pointer = &state->registers[state->machine->stack_pointer];
    *stack_pointer += sizeof(uint64_t);
    return unwind_read_word(state, *stack_pointer - sizeof(uint64_t), &state->pc);
}

/* On AArch64 a signal handler returns into the vDSO, which has no rules for that. Its frame is unmistakable.
 */
static bool leave_signal_frame(struct unwind_state *state)
{
    if (state->machine != &unwind_aarch64 || state->is_interrupted)
        return false;
    const uint64_t frame = state->registers[state->machine->stack_pointer];
    uint64_t header;
    if (!unwind_read_word(state, frame + AARCH64_SIGNAL_EXTENSIONS, &header) ||
        (uint32_t)header != AARCH64_FPSIMD_MAGIC)
        return false;
    for (unsigned i = 0; i <= UNWIND_REGISTERS_MAX; i++)
        unwind_read_word(state, frame + AARCH64_SIGNAL_REGISTERS + i * sizeof(uint64_t),
                         i < UNWIND_REGISTERS_MAX ? &state->registers[i] : &state->pc);
    state->known = UINT32_MAX;
    return state->is_interrupted = true;
}

/* Moves on to the caller, or else says why it cannot. */
static bool step(struct walk *walk, const struct stack_frame *frame, struct elf_file *file, uint64_t address)
{
    enum ut_unwind_end *end = &walk->stack->end;
    if (!walk->state.machine) {
        *end = UT_UNWIND_UNKNOWN_MACHINE;
        return false;
    }
    Dwarf_Frame *rules = file ? elf_file_frame_rules(file, address) : NULL;
    if (!rules) {
        *end = file ? UT_UNWIND_NO_RULES : *frame->module ? UT_UNWIND_NO_BINARY : UT_UNWIND_NO_MODULE;
        return walk->stack->frames.count == 1 && !*frame->module && leave_bad_call(walk);
    }
    static const enum ut_unwind_end ends[] = {[UNWIND_OUTERMOST] = UT_UNWIND_OUTERMOST,
                                              [UNWIND_OFF_STACK] = UT_UNWIND_END_OF_COPY,
                                              [UNWIND_NO_RULE] = UT_UNWIND_NO_RULES,
                                              [UNWIND_NO_PROGRESS] = UT_UNWIND_BAD_FRAME};
    const enum unwind_result result = unwind_step(&walk->state, rules);
    free(rules);
    if (result == UNWIND_STEPPED && walk->state.is_interrupted) {
        struct stack_frame *last = &walk->stack->frames.items[walk->stack->frames.count - 1];
        *last = (struct stack_frame){last->address, last->offset, last->module, SIGNAL_FRAME_NAME, "", 0,
                                     last->flags};
    }
    *end = result == UNWIND_OFF_STACK && walk->state.stack_size == 0 ? UT_UNWIND_NO_STACK : ends[result];
    return result == UNWIND_STEPPED;
}

bool stack_walk(struct binaries *binaries, const struct saved_stack *saved, struct unwound_stack *stack)
{
    const struct ut_stack *raw = (const void *)saved->raw->body;
    struct walk walk = {binaries, saved, stack,
                        .state = {.machine = stack_machine(saved->process->identity.machine),
                                  .pc = raw->pc,
                                  .is_interrupted = true,
                                  .known = UINT32_MAX,
                                  .stack = (const uint8_t *)(raw + 1),
                                  .stack_size = saved->raw->size - sizeof *raw,
                                  .stack_address = raw->address}};
    struct unwind_state *state = &walk.state;
    memcpy(state->registers, raw->registers, sizeof state->registers);
    stack->frames.count = 0;
    stack->end_address = 0;
    for (unsigned calls = 0; calls < STACK_CALLS_MAX; calls++) {
        struct stack_frame frame =
            stack_frame_at(saved, state->pc, state->is_interrupted ? UT_FRAME_INTERRUPTED : 0);
        uint64_t address = instruction_of(frame.address, frame.flags);
        const struct ut_module *module = trace_module(saved->process, address, saved->counter, NULL);
        struct elf_file *file =
            module ? binaries_find(binaries, saved->process, module, frame.module, !saved->packed) : NULL;
        if ((!module || *frame.module == '[') && leave_signal_frame(state)) {
            frame.function = SIGNAL_FRAME_NAME;
            if (!ARRAY_PUSH(&stack->frames, frame))
                return false;
            continue;
        }
        if (!module && !state->is_interrupted &&
            !*binaries_generated_name(binaries, saved->process, address)) {
            stack->end = UT_UNWIND_BAD_RETURN;
            stack->end_address = frame.address;
            return true;
        }
        if (file)
            address = elf_file_address(file, instruction_of(frame.offset, frame.flags));
        if (!add_frames(&walk, frame, file, address))
            return false;
        if (!step(&walk, &frame, file, address))
            return true;
    }
    stack->end = UT_UNWIND_TOO_DEEP;
    return true;
}
