#include "runtime/api/static_tls.h"

#if defined(__x86_64__) && defined(PIC)

intptr_t ut_writer_offset;

/*
 * A TLS descriptor is a function and its argument. For static TLS the argument is the offset itself, which is
 * negative; otherwise it is a pointer.
 */
__attribute__((constructor(101))) static void learn_offset(void)
{
    const intptr_t *descriptor;
    uintptr_t thread_pointer;
    __asm__("lea ut_thread@tlsdesc(%%rip), %0" : "=a"(descriptor));
    __asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
    if (descriptor[1] < 0 && thread_pointer + (uintptr_t)descriptor[1] == (uintptr_t)&ut_thread)
        ut_writer_offset = descriptor[1] + (intptr_t)offsetof(struct ut_thread, writer);
}

#endif
