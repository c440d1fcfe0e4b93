#include "arch/blocking_calls.h"

#include "base/macros.h"

/* The numbers are those of the kernel's asm/unistd.h. */
static const struct blocking_call calls[] = {
    {"futex", BLOCKS_ON_FUTEX, {202, 98, 240, 422}, STOP_RESUMES},
    {"read", BLOCKS_ON_DESCRIPTOR, {0, 63, 3, -1}, STOP_CUTS_READ},
    {"write", BLOCKS_ON_DESCRIPTOR, {1, 64, 4, -1}, STOP_CUTS_WRITE},
    {"readv", BLOCKS_ON_DESCRIPTOR, {19, 65, 145, -1}, 0},
    {"writev", BLOCKS_ON_DESCRIPTOR, {20, 66, 146, -1}, 0},
    {"pread64", BLOCKS_ON_DESCRIPTOR, {17, 67, 180, -1}, 0},
    {"pwrite64", BLOCKS_ON_DESCRIPTOR, {18, 68, 181, -1}, 0},
    {"sendfile", BLOCKS_ON_DESCRIPTOR, {40, 71, 187, 239}, 0},
    {"ioctl", BLOCKS_ON_DESCRIPTOR, {16, 29, 54, -1}, 0},
    {"fsync", BLOCKS_ON_DESCRIPTOR, {74, 82, 118, -1}, 0},
    {"fdatasync", BLOCKS_ON_DESCRIPTOR, {75, 83, 148, -1}, 0},
    {"getdents64", BLOCKS_ON_DESCRIPTOR, {217, 61, 217, -1}, 0},
    {"accept", BLOCKS_ON_DESCRIPTOR, {43, 202, 285, -1}, 0},
    {"accept4", BLOCKS_ON_DESCRIPTOR, {288, 242, 366, -1}, 0},
    {"connect", BLOCKS_ON_DESCRIPTOR, {42, 203, 283, -1}, 0},
    {"recv", BLOCKS_ON_DESCRIPTOR, {-1, -1, 291, -1}, STOP_CUTS_RECEIVE},
    {"recvfrom", BLOCKS_ON_DESCRIPTOR, {45, 207, 292, -1}, STOP_CUTS_RECEIVE},
    {"recvmsg", BLOCKS_ON_DESCRIPTOR, {47, 212, 297, -1}, 0},
    {"recvmmsg", BLOCKS_ON_DESCRIPTOR, {299, 243, 365, 417}, 0},
    {"send", BLOCKS_ON_DESCRIPTOR, {-1, -1, 289, -1}, STOP_CUTS_WRITE},
    {"sendto", BLOCKS_ON_DESCRIPTOR, {44, 206, 290, -1}, STOP_CUTS_WRITE},
    {"sendmsg", BLOCKS_ON_DESCRIPTOR, {46, 211, 296, -1}, 0},
    {"mq_timedsend", BLOCKS_ON_DESCRIPTOR, {242, 182, 276, 418}, 0},
    {"mq_timedreceive", BLOCKS_ON_DESCRIPTOR, {243, 183, 277, 419}, 0},
    {"flock", BLOCKS_ON_FILE_LOCK, {73, 32, 143, -1}, 0},
    {"fcntl", BLOCKS_ON_FILE_LOCK, {72, 25, 55, 221}, 0},
    {"open", BLOCKS_ON_PATH, {2, -1, 5, -1}, 0},
    {"openat", BLOCKS_ON_PATH_AT, {257, 56, 322, -1}, 0},
    {"poll", BLOCKS_IN_POLL, {7, -1, 168, -1}, STOP_RESUMES},
    {"ppoll", BLOCKS_IN_POLL, {271, 73, 336, 414}, 0},
    {"select", BLOCKS_IN_SELECT, {23, -1, 142, -1}, 0},
    {"pselect6", BLOCKS_IN_SELECT, {270, 72, 335, 413}, 0},
    {"epoll_wait", BLOCKS_IN_EPOLL, {232, -1, 252, -1}, 0},
    {"epoll_pwait", BLOCKS_IN_EPOLL, {281, 22, 346, -1}, 0},
    {"epoll_pwait2", BLOCKS_IN_EPOLL, {441, 441, 441, -1}, 0},
    {"wait4", BLOCKS_IN_WAIT4, {61, 260, 114, -1}, 0},
    {"waitid", BLOCKS_IN_WAITID, {247, 95, 280, -1}, 0},
    {"vfork", BLOCKS_IN_VFORK, {58, -1, 190, -1}, 0},
    {"clone", BLOCKS_IN_VFORK, {56, 220, 120, -1}, 0},
    {"clone3", BLOCKS_IN_VFORK, {435, 435, 435, -1}, 0},
    {"nanosleep", BLOCKS_IN_SLEEP, {35, 101, 162, -1}, STOP_RESUMES},
    {"clock_nanosleep", BLOCKS_IN_SLEEP, {230, 115, 265, 407}, STOP_RESUMES},
    {"pause", BLOCKS_ON_SIGNAL, {34, -1, 29, -1}, 0},
    {"rt_sigsuspend", BLOCKS_ON_SIGNAL, {130, 133, 179, -1}, 0},
    {"rt_sigtimedwait", BLOCKS_ON_SIGNAL, {128, 137, 177, 421}, 0},
    {"restart_syscall", BLOCKS_IN_RESTART, {219, 128, 0, -1}, 0},
    {"msgrcv", BLOCKS_OTHERWISE, {70, 188, 302, -1}, 0},
    {"msgsnd", BLOCKS_OTHERWISE, {69, 189, 301, -1}, 0},
    {"semop", BLOCKS_OTHERWISE, {65, 193, 298, -1}, 0},
    {"semtimedop", BLOCKS_OTHERWISE, {220, 192, 312, 420}, 0},
    {"sync", BLOCKS_OTHERWISE, {162, 81, 36, -1}, 0},
    {"getrandom", BLOCKS_OTHERWISE, {318, 278, 384, -1}, 0},
};

const struct blocking_call *blocking_call_find(const struct arch_ops *arch, int number)
{
    size_t column = arch == &arch_x86 ? 0 : arch == &arch_arm64 ? 1 : 2;

    for (size_t i = 0; arch && number >= 0 && i < COUNT_OF(calls); i++) {
        if (calls[i].numbers[column] == number || (column == 2 && calls[i].numbers[3] == number))
            return &calls[i];
    }
    return NULL;
}
