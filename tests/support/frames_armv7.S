#include "frames.inc"

.syntax unified
.arm
function _start
    blx r0
mark in_start
    udf 0
end _start

/* As in glibc's memcpy. */
function pops_if_short
    .fnstart
    .cantunwind
    push {r8}
mark after_push
    popcc {r8}
    bcc 1f
    pop {r8}
    bx lr
1:  add pc, pc, r3
    .fnend
end pops_if_short

function outer
    .fnstart
    push {r4, lr}
    .save {r4, lr}
mark in_prologue
    sub sp, sp, 8
    .pad #8
    blx r0
mark in_outer
    add sp, sp, 8
    pop {r4, pc}
    .fnend
end outer

.thumb
function thumb
    .fnstart
    push {r7, lr}
    .save {r7, lr}
    mov r7, sp
    .setfp r7, sp
    sub sp, sp, 64
    blx r0
mark in_thumb
    mov sp, r7
    pop {r7, pc}
    .fnend
end thumb

function leaf
    .fnstart
    bx lr
    .fnend
end leaf

function __aeabi_unwind_cpp_pr0
    bx lr
end __aeabi_unwind_cpp_pr0
