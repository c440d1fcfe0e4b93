/*
 * The form in which a capture holds system calls. The raw data of each sample of SYSCALL_LOG_EVENT
 * is a run of entries, padded with zeros. An entry starts with a varint: its kind in the low three
 * bits, and above them the nanoseconds since the sample's previous entry, or since time 0. The
 * fields below follow, as varints and NUL-terminated strings.
 */
#pragma once

#define SYSCALL_LOG_EVENT "trace:log"

enum {
    LOG_KIND_BITS = 3,
    LOG_HIDDEN = 1 << 6, /* in the mask: the call is there only for its effect on descriptors */
};

/* Captures store these numbers. */
enum log_entry {
    LOG_THREAD = 1, /* pid, tid, CPU + 1: they apply to the entries that follow */
    LOG_NAME,       /* a call's name; names are numbered from 0 across the capture */
    LOG_ENTER,      /* the name's number, a mask, and each argument whose bit is set */
    LOG_EXIT,       /* the result, in zigzag form */
    LOG_TEXT,       /* a string: the path or socket address that the thread's call was given */
    LOG_LINK, /* a descriptor, 1 if it survives exec, the ns that readlink took, its /proc link */
    LOG_PREEMPTED, /* the nanoseconds of a preemption of the thread's call, which has just ended */
};
