/* A table of the system calls that `trace` decodes: what each does, and its argument types. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SYSCALL_ARGUMENT_COUNT = 6
};

/* A role whose value is a capital letter can change descriptors or the current folder. */
enum syscall_role {
    ROLE_PLAIN = 'p',
    ROLE_READ = 'r',
    ROLE_WRITE = 'w',
    ROLE_MESSAGES = 'm', /* it moves data, but does not return how many bytes */
    ROLE_SYNC = 's',
    ROLE_MAP = 'a',
    ROLE_EXIT = 'e',
    ROLE_SIGRETURN = 'g', /* it returns a register of the interrupted code */

    ROLE_OPEN = 'O',
    ROLE_CREATE = 'M', /* it makes a descriptor that no path names, such as an eventfd */
    ROLE_SOCKET = 'S',
    ROLE_ACCEPT = 'A',
    ROLE_BIND = 'B',
    ROLE_CONNECT = 'N',
    ROLE_PIPE = 'P',
    ROLE_DUP = 'D',
    ROLE_DUP_TO = 'T',
    ROLE_FCNTL = 'F',
    ROLE_IOCTL = 'I',
    ROLE_CLOSE = 'C',
    ROLE_CLOSE_RANGE = 'R',
    ROLE_CHDIR = 'H',
    ROLE_EXEC = 'X',
    ROLE_CLONE = 'K',
    ROLE_UNSHARE = 'U',
    ROLE_IO_URING = 'Z', /* it may close and open descriptors unseen */
};

/*
 * If the letter of a type is a capital, a capture does not store the number that was passed as that
 * argument. It may still have the path or socket address as text.
 */
enum syscall_argument {
    ARGUMENT_SKIPPED = 'X',
    ARGUMENT_PATH = 'P',
    ARGUMENT_SOCKET_ADDRESS = 'S',
    ARGUMENT_FD_PAIR = 'Q',

    ARGUMENT_FD = 'd',
    ARGUMENT_SOURCE_FD = 'i',
    ARGUMENT_FOLDER_FD = 'a',
    ARGUMENT_FLAGS = 'f',
    ARGUMENT_COMMAND = 'k',
    ARGUMENT_NUMBER = 'n',
    ARGUMENT_TIMEOUT = 't',
    ARGUMENT_COUNT = 'c',   /* stored as a whole word; the types above as 32 bits */
    ARGUMENT_ADDRESS = 'u', /* stored as a whole word */
    ARGUMENT_LOW_BIT = 'b', /* only bit 0 is stored: the rest may be stale register contents */
};

struct syscall_kind {
    const char *name;
    char role;
    char arguments[SYSCALL_ARGUMENT_COUNT + 1]; /* a string of enum syscall_argument */
};

/* A call that perch knows nothing about is ROLE_PLAIN, without arguments. `name` is not copied. */
struct syscall_kind syscall_kind_of(const char *name);

/* The position, from 0, of the first argument of that type; or -1. */
int syscall_kind_find(const struct syscall_kind *kind, enum syscall_argument argument);

static inline bool syscall_kind_changes_descriptors(const struct syscall_kind *kind)
{
    return kind->role < 'a';
}

static inline bool syscall_result_is_error(int64_t result)
{
    return result < 0 && result >= -4095;
}
