#include "decoder/reader/symbols/frame_rules.h"

#include <dwarf.h>
#include <string.h>

enum {
    OPERANDS_MAX = 16
};

const struct unwind_machine unwind_x86_64 = {8, 17, 7, 6, UINT64_MAX};
const struct unwind_machine unwind_i386 = {4, 9, 4, 5, UINT32_MAX};
const struct unwind_machine unwind_aarch64 = {8, 32, 31, 29, (UINT64_C(1) << 48) - 1};
const struct unwind_machine unwind_arm = {4, 16, 13, UNWIND_NO_REGISTER, UINT32_MAX - 1};
const struct unwind_machine unwind_riscv64 = {8, 32, 2, UNWIND_NO_REGISTER, UINT64_MAX};

struct evaluation {
    const struct unwind_state *state;
    uint64_t frame_address;
    uint64_t operands[OPERANDS_MAX];
    size_t count;
    bool is_value; /* The result is the value itself, not its address. */
    bool left_stack;
};

bool unwind_read_word(const struct unwind_state *state, uint64_t address, uint64_t *word)
{
    const uint64_t offset = address - state->stack_address;
    const unsigned size = state->machine->word_size;
    if (offset > state->stack_size || size > state->stack_size - offset)
        return false;
    if (size == sizeof(uint32_t)) {
        uint32_t narrow;
        memcpy(&narrow, state->stack + offset, sizeof narrow);
        *word = state->is_swapped ? __builtin_bswap32(narrow) : narrow;
    } else {
        memcpy(word, state->stack + offset, sizeof *word);
        *word = state->is_swapped ? __builtin_bswap64(*word) : *word;
    }
    return true;
}

static bool load(struct evaluation *evaluation, uint64_t *address)
{
    evaluation->left_stack = !unwind_read_word(evaluation->state, *address, address);
    return !evaluation->left_stack;
}

static bool push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->count == OPERANDS_MAX)
        return false;
    evaluation->operands[evaluation->count++] = value;
    return true;
}

static bool push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    const struct unwind_state *state = evaluation->state;
    return number < state->machine->register_count && state->known >> number & 1 &&
           push(evaluation, state->registers[number] + offset);
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
    switch (operation) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* The operations that compilers, linkers and C libraries use in frame rules. */
static bool operate(struct evaluation *evaluation, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(evaluation, op->atom - (unsigned)DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(evaluation, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(evaluation, op->atom - (unsigned)DW_OP_breg0, op->number);
    if (op->atom == DW_OP_bregx)
        return push_register(evaluation, op->number, op->number2);
    if (op->atom == DW_OP_call_frame_cfa)
        return push(evaluation, evaluation->frame_address);
    if (op->atom == DW_OP_regx || op->atom == DW_OP_stack_value) {
        evaluation->is_value = true;
        return op->atom == DW_OP_stack_value || push_register(evaluation, op->number, 0);
    }
    if (evaluation->count == 0)
        return false;
    uint64_t *top = &evaluation->operands[evaluation->count - 1];
    if (op->atom == DW_OP_deref)
        return load(evaluation, top);
    if (op->atom == DW_OP_plus_uconst)
        return combine(DW_OP_plus, top, op->number);
    evaluation->count--;
    return op->atom == DW_OP_drop || (evaluation->count > 0 && combine(op->atom, top - 1, *top));
}

static bool evaluate(struct evaluation *evaluation, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    evaluation->count = 0;
    evaluation->is_value = evaluation->left_stack = false;
    for (size_t i = 0; i < count; i++) {
        if (!operate(evaluation, &ops[i]))
            return false;
    }
    if (evaluation->count == 0)
        return false;
    *result = evaluation->operands[evaluation->count - 1];
    if (evaluation->state->machine->word_size == sizeof(uint32_t))
        *result &= UINT32_MAX;
    return true;
}

static enum unwind_result apply_rules(struct unwind_state *state, Dwarf_Frame *rules)
{
    const struct unwind_machine *machine = state->machine;
    const struct unwind_state callee = *state;
    struct evaluation evaluation = {.state = &callee};
    const int return_register = dwarf_frame_info(rules, NULL, NULL, &state->is_interrupted);
    Dwarf_Op *ops, simple_ops[3];
    size_t count;
    if (return_register < 0 || (unsigned)return_register >= machine->register_count ||
        dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate(&evaluation, ops, count, &evaluation.frame_address))
        return evaluation.left_stack ? UNWIND_OFF_STACK : UNWIND_NO_RULE;
    for (int i = 0; i < (int)machine->register_count; i++) {
        if (dwarf_frame_register(rules, i, simple_ops, &ops, &count) != 0)
            return UNWIND_NO_RULE;
        /* An undefined return address marks the outermost frame. Any other register with no rule is kept. */
        if (count == 0 && i == return_register && ops)
            return UNWIND_OUTERMOST;
        if (count == 0)
            continue;
        uint64_t *value = &state->registers[i];
        if (evaluate(&evaluation, ops, count, value) && (evaluation.is_value || load(&evaluation, value))) {
            state->known |= UINT64_C(1) << i;
        } else if (i == return_register) {
            return evaluation.left_stack ? UNWIND_OFF_STACK : UNWIND_NO_RULE;
        } else if (ops[0].atom == DW_OP_call_frame_cfa) {
            /* In an epilogue the slot lies below the copied stack, and the register has been restored. */
            *value = callee.registers[i];
        } else {
            state->known &= ~(UINT64_C(1) << i);
        }
    }
    state->registers[machine->stack_pointer] = evaluation.frame_address;
    state->known |= UINT64_C(1) << machine->stack_pointer;
    state->pc = state->registers[return_register];
    return state->known >> return_register & 1 ? UNWIND_STEPPED : UNWIND_NO_RULE;
}

static enum unwind_result follow_frame_pointer(struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    const unsigned pointer = machine->frame_pointer;
    if (!(state->known >> pointer & 1))
        return UNWIND_NO_RULE;
    const uint64_t frame = state->registers[pointer];
    state->known = UINT64_C(1) << pointer | UINT64_C(1) << machine->stack_pointer;
    state->registers[machine->stack_pointer] = frame + 2 * (uint64_t)machine->word_size;
    state->is_interrupted = false;
    return unwind_read_word(state, frame, &state->registers[pointer]) &&
                   unwind_read_word(state, frame + machine->word_size, &state->pc)
               ? UNWIND_STEPPED
               : UNWIND_OFF_STACK;
}

enum unwind_result unwind_step(struct unwind_state *state, Dwarf_Frame *rules)
{
    const uint64_t *stack = &state->registers[state->machine->stack_pointer];
    const uint64_t old_pc = state->pc, old_stack = *stack;
    const enum unwind_result result = rules ? apply_rules(state, rules) : follow_frame_pointer(state);
    if (result != UNWIND_STEPPED)
        return result;
    state->pc &= state->machine->code_mask;
    /* Only a leaf leaves the stack pointer where it was. A signal handler may have had a stack of its own. */
    const bool has_risen = *stack > old_stack || (*stack == old_stack && state->pc != old_pc);
    return has_risen || (state->is_interrupted && *stack != old_stack) ? UNWIND_STEPPED : UNWIND_NO_PROGRESS;
}
