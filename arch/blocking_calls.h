/* The system calls in which threads usually sleep, and what their arguments mean. */
#pragma once

#include "arch/arch.h"

enum blocking_kind {
    BLOCKS_OTHERWISE,
    BLOCKS_ON_FUTEX,
    BLOCKS_ON_DESCRIPTOR, /* the first argument */
    BLOCKS_ON_FILE_LOCK,  /* the first argument is its descriptor */
    BLOCKS_ON_PATH,       /* the first argument */
    BLOCKS_ON_PATH_AT,    /* the second argument */
    BLOCKS_IN_POLL,
    BLOCKS_IN_SELECT,
    BLOCKS_IN_EPOLL,
    BLOCKS_IN_WAIT4,
    BLOCKS_IN_WAITID,
    BLOCKS_IN_VFORK,
    BLOCKS_IN_SLEEP,
    BLOCKS_ON_SIGNAL,
    BLOCKS_IN_RESTART, /* a call with a timeout goes on under this number after a stop */
};

/* What a ptrace stop does to a call. hooking_ops.waiting_calls lists those that fail with EINTR. */
enum stop_effect {
    STOP_RESUMES = 1, /* it goes on through restart_syscall */
    STOP_CUTS_READ,   /* a STOP_CUTS_ call may return before it has moved all its bytes */
    STOP_CUTS_WRITE,
    STOP_CUTS_RECEIVE,
};

struct blocking_call {
    char name[16];
    uint8_t kind;        /* enum blocking_kind */
    int16_t numbers[4];  /* x86-64, arm64, ARM, ARM with 64-bit times or offsets; -1 for none */
    uint8_t stop_effect; /* enum stop_effect, or 0 */
};

/*
 * `arch` is the architecture of the calling process, which may differ from the kernel's. Returns
 * NULL if `arch` is NULL or the call is not listed.
 */
const struct blocking_call *blocking_call_find(const struct arch_ops *arch, int number);
