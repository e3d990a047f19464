/* The kernel's layouts of a thread's registers, as a saved stack has them. Async-signal-safe. */
#ifndef UTRACE_RUNTIME_SYSTEM_REGISTERS_H
#define UTRACE_RUNTIME_SYSTEM_REGISTERS_H

#include <sys/user.h>
#include <ucontext.h>

#include "schema/stack_format.h"

#if defined(__x86_64__)

enum {
    UT_OWN_STACK_POINTER = 7
};

static inline void ut_registers_from_context(struct ut_stack *stack, const ucontext_t *context)
{
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
                                     REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t number = 0; number < sizeof places; number++)
        stack->registers[number] = (uint64_t)context->uc_mcontext.gregs[places[number]];
    stack->pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline void ut_registers_from_tracee(struct ut_stack *stack, const struct user_regs_struct *r)
{
    const uint64_t values[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
                               r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    memcpy(stack->registers, values, sizeof values);
    stack->pc = r->rip;
}

static inline uint64_t ut_context_stack_pointer(const ucontext_t *context)
{
    return (uint64_t)context->uc_mcontext.gregs[REG_RSP];
}

/* Steps back onto the system call that a seccomp filter has trapped. The kernel has restored its arguments.
 */
static inline void ut_context_repeat_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RIP] -= 2;
}

static inline void ut_breakpoint(void)
{
    __asm__ volatile("int3");
}

#elif defined(__aarch64__)

enum {
    UT_OWN_STACK_POINTER = 31
};

static inline void ut_registers_from_context(struct ut_stack *stack, const ucontext_t *context)
{
    memcpy(stack->registers, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    stack->registers[UT_OWN_STACK_POINTER] = context->uc_mcontext.sp;
    stack->pc = context->uc_mcontext.pc;
}

static inline void ut_registers_from_tracee(struct ut_stack *stack, const struct user_regs_struct *r)
{
    memcpy(stack->registers, r->regs, sizeof r->regs);
    stack->registers[UT_OWN_STACK_POINTER] = r->sp;
    stack->pc = r->pc;
}

static inline uint64_t ut_context_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static inline void ut_context_repeat_call(ucontext_t *context)
{
    context->uc_mcontext.pc -= 4;
}

static inline void ut_breakpoint(void)
{
    __asm__ volatile("brk #0");
}

#else
#error "the runtime knows the registers of x86-64 and AArch64; configure with --disable-runtime"
#endif

/* A stack entry with room for its memory. */
struct ut_saved_stack {
    struct ut_stack stack;
    uint64_t words[UT_STACK_BYTES_MAX / sizeof(uint64_t)];
};

#endif
