/* Where a process's threads were when a dump was taken. docs/formats.md is the specification. */
#ifndef UTRACE_SCHEMA_STACK_FORMAT_H
#define UTRACE_SCHEMA_STACK_FORMAT_H

#include "schema/catalog_format.h"

enum {
    UT_STACK_BYTES_MAX = 128 * 1024,
    UT_STACK_REGISTERS = 32,
    UT_RED_ZONE_SIZE = 128, /* Below the stack pointer, where x86-64 code may keep saved registers. */
    UT_NO_SYSTEM_CALL = -1,
};

/* The body of UT_ENTRY_THREAD: what /proc said of a thread. Strings are NUL-padded. */
struct ut_thread_note {
    uint64_t dump_id;
    uint64_t arguments[6]; /* Of the system call. */
    uint32_t tid;          /* As in the records: the thread's id in its own pid namespace. */
    int32_t system_call;   /* Its number on the process's machine, or UT_NO_SYSTEM_CALL, also if unknown. */
    uint32_t lock_holder;  /* The thread that holds the pthread mutex which this one waits for, or 0. */
    char state;            /* The kernel's letter, such as R, S, D or T. */
    char reserved[3];
    char name[UT_THREAD_NAME_SIZE];
    char call_name[24];    /* Of the system call, if it is one that threads wait in. */
    char wait_channel[48]; /* The kernel function that it sleeps in. */
};
_Static_assert(sizeof(struct ut_thread_note) == 160, "fixed by the format");

enum ut_stack_flag {
    UT_STACK_OF_FAULT = 1 << 0, /* Saved by the crash handler; `pc` is the faulting instruction. */
};

/* The body of UT_ENTRY_STACK. The rest of the entry is the memory from `address` upwards, and may be empty.
 */
struct ut_stack {
    uint64_t dump_id;
    uint64_t counter; /* When, near enough to choose among modules. */
    uint32_t tid;
    uint32_t flags;   /* enum ut_stack_flag */
    uint64_t address; /* Usually a little below the stack pointer; above it if the stack has overflowed. */
    uint64_t pc;
    /* By DWARF number. x86-64: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15. AArch64: x0 to x30, sp. */
    uint64_t registers[UT_STACK_REGISTERS];
};
_Static_assert(sizeof(struct ut_stack) == 296, "fixed by the format");

#endif
