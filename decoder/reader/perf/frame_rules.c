#include "decoder/reader/perf/frame_rules.h"

#include <dwarf.h>

enum {
    OPERANDS_MAX = 16
};

struct evaluation {
    const struct unwind_state *state;
    uint64_t frame_address;
    uint64_t operands[OPERANDS_MAX];
    size_t count;
    bool is_value; /* The result is the value itself, not its address. */
};

bool unwind_read_word(const struct unwind_state *state, uint64_t address, uint64_t *word)
{
    struct cursor stack = state->stack;
    cursor_take(&stack, address - state->stack_address, 1);
    *word = state->word_size == sizeof(uint32_t) ? cursor_u32(&stack) : cursor_u64(&stack);
    return !stack.overrun;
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
    return number < state->register_count && state->known >> number & 1 &&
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
        return unwind_read_word(evaluation->state, *top, top);
    if (op->atom == DW_OP_plus_uconst)
        return combine(DW_OP_plus, top, op->number);
    evaluation->count--;
    return op->atom == DW_OP_drop || (evaluation->count > 0 && combine(op->atom, top - 1, *top));
}

static bool evaluate(struct evaluation *evaluation, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    evaluation->count = 0;
    evaluation->is_value = false;
    for (size_t i = 0; i < count; i++) {
        if (!operate(evaluation, &ops[i]))
            return false;
    }
    if (evaluation->count == 0)
        return false;
    *result = evaluation->operands[evaluation->count - 1];
    if (evaluation->state->word_size == sizeof(uint32_t))
        *result &= UINT32_MAX;
    return true;
}

bool unwind_step(struct unwind_state *state, Dwarf_Frame *rules, unsigned stack_pointer)
{
    const struct unwind_state callee = *state;
    struct evaluation evaluation = {.state = &callee};
    const int return_register = dwarf_frame_info(rules, NULL, NULL, &state->is_interrupted);
    Dwarf_Op *ops, simple_ops[3];
    size_t count;
    if (return_register < 0 || (unsigned)return_register >= state->register_count ||
        dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate(&evaluation, ops, count, &evaluation.frame_address))
        return false;
    for (int i = 0; i < (int)state->register_count; i++) {
        if (dwarf_frame_register(rules, i, simple_ops, &ops, &count) != 0)
            return false;
        /* A register with no rule keeps its value. An undefined return address marks the outermost frame. */
        if (count == 0 && (i != return_register || !ops))
            continue;
        uint64_t *value = &state->registers[i];
        if (evaluate(&evaluation, ops, count, value) &&
            (evaluation.is_value || unwind_read_word(state, *value, value))) {
            state->known |= UINT64_C(1) << i;
        } else if (count > 0 && ops[0].atom == DW_OP_call_frame_cfa && i != return_register) {
            /* In an epilogue the slot lies below the copied stack, and the register has been restored. */
            *value = callee.registers[i];
        } else {
            state->known &= ~(UINT64_C(1) << i);
        }
    }
    state->registers[stack_pointer] = evaluation.frame_address;
    state->known |= UINT64_C(1) << stack_pointer;
    state->pc = state->registers[return_register];
    return state->known >> return_register & 1;
}
