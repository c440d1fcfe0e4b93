#include "frames.inc"

function _start
    call outer
mark in_start
    hlt
end _start

function outer
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset rbx, -16
    call leaf
mark in_outer
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
end outer

function leaf
    .cfi_startproc
    ret
    .cfi_endproc
end leaf

function never_returns
    push %rbx
    call leaf
mark in_never_returns
end never_returns

function follows_it
    ret
end follows_it
