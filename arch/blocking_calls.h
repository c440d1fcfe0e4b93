/* The system calls in which threads usually sleep, and what their arguments mean. */
#pragma once

#include "arch/arch.h"

enum blocking_kind {
    BLOCKS_OTHERWISE,
    BLOCKS_ON_FUTEX,
    BLOCKS_ON_DESCRIPTOR, /* the first argument */
    BLOCKS_ON_FILE_LOCK,  /* likewise */
    BLOCKS_ON_PATH,       /* the first argument */
    BLOCKS_ON_PATH_AT,    /* the second */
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

/* What a tracer's stop does to a call. hooking_ops.waiting_calls lists those that it fails. */
enum stop_effect {
    STOP_RESUMES = 1, /* it goes on through restart_syscall */
    STOP_CUTS_READ,   /* these three may end before they have moved all their bytes */
    STOP_CUTS_WRITE,
    STOP_CUTS_RECEIVE,
};

struct blocking_call {
    char name[16];
    uint8_t kind;
    int16_t numbers[4];  /* x86-64, arm64, ARM, ARM with 64-bit times or offsets; -1 for none */
    uint8_t stop_effect; /* or 0 */
};

/* NULL for any other call. */
const struct blocking_call *blocking_call_find(const struct arch_ops *arch, int number);
