#include "runtime/process/static_tls.h"

#if defined(__x86_64__) && defined(PIC)

/*
 * A TLS descriptor is a function and its argument. For static TLS the argument is the offset itself, which is
 * negative; otherwise it is a pointer.
 */
intptr_t ut_writer_offset(void)
{
    const intptr_t *descriptor;
    uintptr_t thread_pointer;
    __asm__("lea ut_thread@tlsdesc(%%rip), %0" : "=a"(descriptor));
    __asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
    /* Linked into a program, this code gets the offset in place of the descriptor. */
    const intptr_t offset = (intptr_t)descriptor < 0 ? (intptr_t)descriptor : descriptor[1];
    const bool is_static = offset < 0 && thread_pointer + (uintptr_t)offset == (uintptr_t)&ut_thread;
    return is_static ? offset + (intptr_t)offsetof(struct ut_thread, writer) : 0;
}

#else

intptr_t ut_writer_offset(void)
{
    return 1;
}

#endif
