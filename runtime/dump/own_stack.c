#include "runtime/dump/own_stack.h"

#include <pthread.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/system/sys.h"

#define PAGE UINT64_C(4096)
#define OVERSHOOT_MAX (UINT64_C(8) << 20) /* How far one frame can carry the stack pointer past the end. */

/* The kernel reads it as signals to block, which all are already. That needs no descriptor and no /proc. */
static bool is_readable(uint64_t address)
{
    return address != 0 && syscall(SYS_rt_sigprocmask, SIG_BLOCK, address, NULL, sizeof(uint64_t)) == 0;
}

/* Not memcpy, which a sanitizer would stop at the gaps between variables. */
__attribute__((no_sanitize("address"))) static void copy_words(uint64_t *to, uint64_t from, uint64_t end)
{
    for (const volatile uint64_t *word = (const uint64_t *)from; (uintptr_t)word < end; word++)
        *to++ = *word;
}

uint32_t ut_own_stack_save(struct ut_saved_stack *saved, const ucontext_t *context)
{
    saved->stack = (struct ut_stack){.tid = ut_gettid(), .flags = UT_STACK_OF_FAULT};
    ut_registers_from_context(&saved->stack, context);
    const uint64_t pointer = ut_context_stack_pointer(context) & -sizeof(uint64_t);
    if (pointer < PAGE || pointer > UINT64_MAX - 2 * OVERSHOOT_MAX)
        return sizeof saved->stack;
    /* glibc keeps a thread's descriptor at the top of its stack. What lies above may be a device's memory. */
    const uint64_t descriptor = (uint64_t)pthread_self();
    const uint64_t top = descriptor > pointer ? descriptor : UINT64_MAX;

    uint64_t start = pointer - UT_RED_ZONE_SIZE;
    while (!is_readable(start)) {
        start = (start | (PAGE - 1)) + 1;
        if (start >= MIN(top, pointer + OVERSHOOT_MAX))
            return sizeof saved->stack;
    }
    const uint64_t limit = MIN(top, start + sizeof saved->words);
    uint64_t end = (start | (PAGE - 1)) + 1;
    while (end < limit && is_readable(end))
        end += PAGE;
    end = MIN(end, limit);
    saved->stack.address = start;
    copy_words(saved->words, start, end);
    return (uint32_t)(sizeof saved->stack + end - start);
}
