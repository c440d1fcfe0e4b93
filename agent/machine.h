/*
 * What the agent needs of its CPU and of the kernel's ABI. Registers have their DWARF numbers, and
 * OTHER_BASE is the second one that a CFA may be based on. CALL_* are numbers of system calls.
 */
#pragma once

#include <stdint.h>

typedef uintptr_t word;

#if defined(__aarch64__)
enum {
    STACK_POINTER = 31,
    RETURN_ADDRESS = 32,
    FRAME_POINTER = 29,
    OTHER_BASE = 19,
    SECOND_RESULT = 1,
    CALL_GETPID = 172,
    CALL_GETTID = 178,
    CALL_TGKILL = 131,
    CALL_SIGPROCMASK = 135,
    CALL_NANOSLEEP = 101,
    CALL_SECCOMP = 277,
    CALL_MPROTECT = 226,
    CALL_MADVISE = 233,
    CALL_MUNLOCK = 229,
    CALL_CLOCK_GETTIME = 113,
    CALL_SIGALTSTACK = 132,
};
#define ARGUMENT_REGISTERS 0, 1, 2, 3, 4, 5, 6, 7
#define ARGUMENTS(r) r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7]
#define READ_THREAD_POINTER "mrs %0, tpidr_el0"
typedef unsigned __int128 word_pair;
#elif defined(__arm__)
enum {
    STACK_POINTER = 13,
    RETURN_ADDRESS = 15,
    FRAME_POINTER = 11,
    OTHER_BASE = 7,
    SECOND_RESULT = 1,
    CALL_GETPID = 20,
    CALL_GETTID = 224,
    CALL_TGKILL = 268,
    CALL_SIGPROCMASK = 175,
    CALL_NANOSLEEP = 162,
    CALL_SECCOMP = 383,
    CALL_MPROTECT = 125,
    CALL_MADVISE = 220,
    CALL_MUNLOCK = 151,
    CALL_CLOCK_GETTIME = 263,
    CALL_SIGALTSTACK = 186,
};
#define ARGUMENT_REGISTERS 0, 1, 2, 3
#define ARGUMENTS(r) r[0], r[1], r[2], r[3]
#define READ_THREAD_POINTER "mrc p15, 0, %0, c13, c0, 3"
typedef uint64_t word_pair;
#else
enum {
    STACK_POINTER = 7,
    RETURN_ADDRESS = 16,
    FRAME_POINTER = 6,
    OTHER_BASE = 3,
    SECOND_RESULT = 1,
    CALL_GETPID = 39,
    CALL_GETTID = 186,
    CALL_TGKILL = 234,
    CALL_SIGPROCMASK = 14,
    CALL_NANOSLEEP = 35,
    CALL_SECCOMP = 317,
    CALL_MPROTECT = 10,
    CALL_MADVISE = 28,
    CALL_MUNLOCK = 150,
    CALL_CLOCK_GETTIME = 228,
    CALL_SIGALTSTACK = 131,
};
#define ARGUMENT_REGISTERS 5, 4, 1, 2, 8, 9
#define ARGUMENTS(r) r[5], r[4], r[1], r[2], r[8], r[9]
#define READ_THREAD_POINTER "mov %%fs:0, %0"
typedef unsigned __int128 word_pair;
#endif

static inline word thread_pointer(void)
{
    word pointer;

    __asm__(READ_THREAD_POINTER : "=r"(pointer));
    return pointer;
}

/* In thunk_*.S. Returns the kernel's result, which is -errno on failure. */
word system_call(word first, word second, word third, word fourth, word fifth, word number);

static inline _Bool is_thread_pointer_set(void)
{
#ifdef __x86_64__
    word base = 1; /* reading it would crash while it is 0, so this asks arch_prctl */

    system_call(0x1003, (word)&base, 0, 0, 0, 158);
    return base;
#else
    return thread_pointer();
#endif
}
