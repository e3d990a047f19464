/* The call stacks of a process's threads: unwound from what a dump saved, or as `utrace pack` resolved them.
 */
#ifndef UTRACE_READER_SYMBOLS_STACKS_H
#define UTRACE_READER_SYMBOLS_STACKS_H

#include "decoder/reader/symbols/call_sites.h"
#include "schema/stack_format.h"

enum {
    STACK_CALLS_MAX = 1024, /* Not counting inlined ones. */
    STACK_END_TEXT_SIZE = 512,
};

/* One thread at the time of one dump. */
struct saved_stack {
    const struct trace_process *process;
    uint64_t dump_id;
    uint64_t counter;
    uint32_t tid;
    uint32_t flags; /* enum ut_stack_flag */
    uint64_t pc;
    uint64_t sp;
    const struct trace_entry *raw;    /* Its UT_ENTRY_STACK; null after `pack --redact`. */
    const struct trace_entry *packed; /* Its best UT_ENTRY_FRAMES, or null. */
};

/* Zero-initialise it; free `items`. */
typedef ARRAY_OF(struct saved_stack) saved_stacks;

/* The strings are recorded text, and empty where unknown. They last as long as the trace and the call sites.
 */
struct stack_frame {
    uint64_t
        address; /* The pc of the first frame and of one that a signal interrupted; else a return address. */
    uint64_t offset; /* Of that in the module's file; the address if there is no module. */
    const char *module;
    const char *function; /* Demangled. */
    const char *file;
    uint32_t line;
    uint32_t flags; /* enum ut_frame_flag */
};

/* Zero-initialise it; free `frames.items`. It can be filled again and again. */
struct unwound_stack {
    ARRAY_OF(struct stack_frame) frames; /* Innermost first, and never empty. None is a guess. */
    enum ut_unwind_end end;
    uint64_t end_address; /* For UT_UNWIND_BAD_RETURN: the address that is no code. */
};

/* Replaces `stacks` with those of all the process's dumps, by dump id and then tid. False for want of memory.
 */
bool stacks_list(const struct trace_process *process, saved_stacks *stacks);

/* No other thread may use `sites` meanwhile. A binary that is missing gives one warning. False after an
 * error. */
bool stack_unwind(struct call_sites *sites, const struct saved_stack *saved, struct unwound_stack *stack);

/* Why there are no more frames: one word, such as `outermost` or `no_binary`, and a clause for people. */
const char *stack_end_name(enum ut_unwind_end end);
void stack_end_text(const struct unwound_stack *stack, char text[STACK_END_TEXT_SIZE]);

/* For `utrace pack`: writes the body of a UT_ENTRY_FRAMES, and returns its size; 0 if the dump has it
 * already. */
uint32_t stack_encode(const struct saved_stack *saved, const struct unwound_stack *stack,
                      char body[UT_ENTRY_MAX]);

#endif
