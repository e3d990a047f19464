/* Unwinds the registers and stack bytes that a dump saved. Used through stacks.h. */
#ifndef UTRACE_READER_SYMBOLS_STACK_WALK_H
#define UTRACE_READER_SYMBOLS_STACK_WALK_H

#include "decoder/reader/symbols/stacks.h"

/* Null if stacks of that ELF machine cannot be unwound. */
const struct unwind_machine *stack_machine(uint16_t machine);

/* A frame with its module, and nothing of its source yet. */
struct stack_frame stack_frame_at(const struct saved_stack *saved, uint64_t address, uint32_t flags);

/* `saved` has its raw entry. False for want of memory. */
bool stack_walk(struct binaries *binaries, const struct saved_stack *saved, struct unwound_stack *stack);

#endif
