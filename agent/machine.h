/*
 * What the agent needs of its CPU and of the kernel's ABI. Registers have their DWARF numbers, and
 * OTHER_BASE is a second base for the CFA. SECOND_RESULT holds a result's high half.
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
    SYSCALL_GETPID = 172,
    SYSCALL_GETTID = 178,
    SYSCALL_TGKILL = 131,
    SYSCALL_SIGPROCMASK = 135,
    SYSCALL_NANOSLEEP = 101,
    SYSCALL_SECCOMP = 277,
    SYSCALL_MPROTECT = 226,
    SYSCALL_MADVISE = 233,
    SYSCALL_MUNLOCK = 229,
    SYSCALL_CLOCK_GETTIME = 113,
    SYSCALL_SIGALTSTACK = 132,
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
    SYSCALL_GETPID = 20,
    SYSCALL_GETTID = 224,
    SYSCALL_TGKILL = 268,
    SYSCALL_SIGPROCMASK = 175,
    SYSCALL_NANOSLEEP = 162,
    SYSCALL_SECCOMP = 383,
    SYSCALL_MPROTECT = 125,
    SYSCALL_MADVISE = 220,
    SYSCALL_MUNLOCK = 151,
    SYSCALL_CLOCK_GETTIME = 263,
    SYSCALL_SIGALTSTACK = 186,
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
    SYSCALL_GETPID = 39,
    SYSCALL_GETTID = 186,
    SYSCALL_TGKILL = 234,
    SYSCALL_SIGPROCMASK = 14,
    SYSCALL_NANOSLEEP = 35,
    SYSCALL_SECCOMP = 317,
    SYSCALL_MPROTECT = 10,
    SYSCALL_MADVISE = 28,
    SYSCALL_MUNLOCK = 150,
    SYSCALL_CLOCK_GETTIME = 228,
    SYSCALL_SIGALTSTACK = 131,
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
