#include "frames.inc"

function _start
    bl outer
mark in_start
    brk 0
end _start

function outer
    .cfi_startproc
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset 29, -32
    .cfi_offset 30, -24
    mov x29, sp
    .cfi_def_cfa_register 29
    blr x0
mark in_outer
    mov sp, x29
    ldp x29, x30, [sp], 32
    .cfi_restore 30
    .cfi_restore 29
    .cfi_def_cfa sp, 0
    ret
    .cfi_endproc
end outer

function no_frame_pointer
    .cfi_startproc
    sub sp, sp, 48
    .cfi_def_cfa_offset 48
    str x30, [sp, 8]
    .cfi_offset 30, -40
    blr x0
mark in_no_frame_pointer
    ldr x30, [sp, 8]
    add sp, sp, 48
mark after_epilogue /* where the table, like clang's, still shows the frame */
    ret
    .cfi_endproc
end no_frame_pointer

function no_table
    str x30, [sp, -16]!
    blr x0
mark in_no_table
    ldr x30, [sp], 16
    ret
end no_table

function leaf
    .cfi_startproc
    ret
    .cfi_endproc
end leaf

/* As glibc's rawmemchr, whose table names x15 as the return address and gives it no rule. */
function returns_through_x15
    .cfi_startproc
    .cfi_return_column 15
    ret x15
    .cfi_endproc
end returns_through_x15

function signal_return
    mov x8, 139
    svc 0
end signal_return

function _ZN5shape4areaEv
    nop
    ret
end _ZN5shape4areaEv

mark after_functions
    nop

/* Two functions that no symbol parts, as after strip. They have no tables and no return. */
function long_loop
    stp x29, x30, [sp, -16]!
    bl leaf
mark early_in_loop
    .fill 100, 4, 0xd503201f
    bl leaf
mark late_in_loop
    b .
    stp x29, x30, [sp, -32]!
    bl leaf
mark in_next_loop
    b .
end long_loop
