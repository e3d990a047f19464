/*
 * Writes to stdout what perf would sample in a leaf function: the link register, the stack pointer and the
 * program counter, a word of padding, and then the stack. One caller signs its return address.
 */
    .arch armv8.3-a
    .globl _start
_start:
    .cfi_startproc
    .cfi_undefined x30
    bl signed_caller
    .cfi_endproc

signed_caller:
    .cfi_startproc
    paciasp
    .cfi_negate_ra_state
    str x30, [sp, -48]!
    .cfi_def_cfa_offset 48
    .cfi_offset x30, -48
    bl leaf
    udf 0
    .cfi_endproc

leaf:
    .cfi_startproc
    adr x4, .
    mov x3, sp
    sub x1, x3, 32
    stp x30, x3, [x1]
    str x4, [x1, 16]
    mov x0, 1
    mov x2, 32 + 64
    mov x8, 64 /* write */
    svc 0
    mov x0, 0
    mov x8, 93 /* exit */
    svc 0
    .cfi_endproc
