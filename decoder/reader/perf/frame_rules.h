/* One step of unwinding: applies the DWARF rules of a frame to its registers, which gives its caller's. */
#ifndef UTRACE_READER_PERF_FRAME_RULES_H
#define UTRACE_READER_PERF_FRAME_RULES_H

#include <elfutils/libdw.h>

#include "decoder/reader/perf/cursor.h"

enum {
    UNWIND_REGISTERS_MAX = 32
};

struct unwind_state {
    uint64_t pc;
    bool is_interrupted; /* By a signal, so that `pc` is no return address. */
    uint64_t registers[UNWIND_REGISTERS_MAX];
    uint64_t known; /* A bit for each register. */
    unsigned register_count;
    unsigned word_size;
    struct cursor stack; /* All the memory that there is. */
    uint64_t stack_address;
};

bool unwind_read_word(const struct unwind_state *state, uint64_t address, uint64_t *word);

/* False at the outermost frame, or if the rules need what the sample lacks. */
bool unwind_step(struct unwind_state *state, Dwarf_Frame *rules, unsigned stack_pointer);

#endif
