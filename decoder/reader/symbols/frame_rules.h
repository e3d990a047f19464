/* One step of unwinding: from the registers of a frame, and a copy of the stack, to those of its caller. */
#ifndef UTRACE_READER_SYMBOLS_FRAME_RULES_H
#define UTRACE_READER_SYMBOLS_FRAME_RULES_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    UNWIND_REGISTERS_MAX = 32,
    UNWIND_NO_REGISTER = 63,
};

/* Registers go by their DWARF numbers. */
struct unwind_machine {
    unsigned word_size;
    unsigned register_count;
    unsigned stack_pointer;
    unsigned frame_pointer; /* UNWIND_NO_REGISTER if frames need not be chained in the usual way. */
    uint64_t code_mask;     /* Takes off a pointer signature or the Thumb bit. */
};

extern const struct unwind_machine unwind_x86_64, unwind_i386, unwind_aarch64, unwind_arm, unwind_riscv64;

struct unwind_state {
    const struct unwind_machine *machine;
    uint64_t pc;
    bool is_interrupted; /* By a signal, so that `pc` is no return address. */
    uint64_t registers[UNWIND_REGISTERS_MAX];
    uint64_t known;       /* A bit for each register. */
    const uint8_t *stack; /* All the memory that there is. */
    size_t stack_size;
    uint64_t stack_address;
    bool is_swapped; /* It has the other byte order. */
};

enum unwind_result {
    UNWIND_STEPPED,
    UNWIND_OUTERMOST,   /* The rules say that this frame has no caller. */
    UNWIND_OFF_STACK,   /* The caller is noted in memory that was not copied. */
    UNWIND_NO_RULE,     /* The rules need a register that is lost, or an operation that is not known here. */
    UNWIND_NO_PROGRESS, /* The caller's frame would not lie above this one. */
};

bool unwind_read_word(const struct unwind_state *state, uint64_t address, uint64_t *word);

/* With null `rules` it guesses that the frame pointer points at the caller's, and then the return address. */
enum unwind_result unwind_step(struct unwind_state *state, Dwarf_Frame *rules);

#endif
