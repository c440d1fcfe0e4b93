#include "base/io/stall.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"

#define CHECK_PERIOD_NS (250 * NS_PER_MS)

enum {
    CHECKS_AFTER_STOP = 8,      /* 2 s */
    CHECKS_AFTER_DEADLINE = 20, /* 5 s: nobody is waiting at the keyboard */
    FIFO_RETRY_MS = 10,
    LONGEST_DESCRIPTOR_GAP = 256
};

/* Signal handlers use all of this. */
static volatile struct {
    bool is_disabled;
    bool is_stopping;
    bool has_given_up;
    uint64_t deadline_ns; /* 0 for none */

    pid_t timer_owner; /* a forked child does not inherit the timer */
    timer_t timer;

    /* At the last check. */
    long sleeps;
    uint64_t fingerprint;
    int idle_checks;
} stall;

/* 0 stops the checks. */
static void start_checks(uint64_t delay_ns)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = STALL_SIGNAL};
    struct itimerspec times = {.it_interval.tv_nsec = CHECK_PERIOD_NS,
                               .it_value = {.tv_sec = (time_t)(delay_ns / NS_PER_S),
                                            .tv_nsec = (long)(delay_ns % NS_PER_S)}};
    timer_t timer = stall.timer;

    if (stall.is_disabled ||
        (stall.timer_owner != getpid() && timer_create(CLOCK_MONOTONIC, &event, &timer) < 0))
        return;
    stall.timer = timer;
    stall.timer_owner = getpid();
    stall.idle_checks = 0;
    timer_settime(timer, 0, &times, NULL);
}

void stall_note_stop(void)
{
    if (!stall.is_stopping)
        start_checks(CHECK_PERIOD_NS);
    stall.is_stopping = true;
}

void stall_set_deadline(uint64_t duration_ns)
{
    if (stall.is_stopping || (!duration_ns && !stall.deadline_ns))
        return;
    duration_ns = MIN(duration_ns, INT32_MAX * NS_PER_S);
    stall.deadline_ns = duration_ns ? clock_ns(CLOCK_MONOTONIC) + duration_ns : 0;
    start_checks(duration_ns);
}

void stall_disable(void)
{
    stall.is_disabled = true;
}

bool stall_has_given_up(void)
{
    return stall.has_given_up;
}

static int patience_in_checks(void)
{
    return stall.is_stopping ? CHECKS_AFTER_STOP : CHECKS_AFTER_DEADLINE;
}

/* Whether a write to it, or the draining of a terminal, would wait. */
static bool is_blocked(int fd, int flags, int *queued)
{
    struct pollfd output = {.fd = fd, .events = POLLOUT};
    struct stat file;

    if ((flags & O_ACCMODE) == O_RDONLY || (flags & O_NONBLOCK) || fstat(fd, &file) < 0 ||
        !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || isatty(fd)))
        return false;
    ioctl(fd, S_ISFIFO(file.st_mode) ? FIONREAD : TIOCOUTQ, queued);
    return poll(&output, 1, 0) == 0 || (S_ISCHR(file.st_mode) && *queued);
}

/* Points `fd` at /, so that writes fail. Unlike /dev/null, / always exists and refuses them. */
static void give_up(int fd)
{
    int close_on_exec = fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
    int unwritable = open("/", O_RDONLY | O_CLOEXEC);

    stall.has_given_up = true;
    if (unwritable >= 0) {
        dup3(unwritable, fd, close_on_exec);
        close(unwritable);
    } else if (errno == EMFILE) {
        close(fd);
        open("/", O_RDONLY | close_on_exec); /* takes the only free number */
    }
}

/*
 * Returns a value that changes when any blocked output moves. It looks at all descriptors, and so
 * also finds those of stdio, ncurses and syslog.
 */
static uint64_t visit_blocked_outputs(bool gives_up)
{
    uint64_t fingerprint = 0;

    for (int fd = STDOUT_FILENO, last_open = fd; fd - last_open < LONGEST_DESCRIPTOR_GAP; fd++) {
        int flags = fcntl(fd, F_GETFL), queued = 0;

        if (flags < 0)
            continue;
        last_open = fd;
        if (!is_blocked(fd, flags, &queued))
            continue;
        fingerprint = hash_mix(fingerprint ^ map_pair((uint32_t)fd + 1, (uint32_t)queued));
        if (gives_up)
            give_up(fd);
    }
    return fingerprint;
}

/* The interrupted write starts again after the handler, on the descriptor that give_up left. */
void stall_check(int signal_number)
{
    int saved_errno = errno;
    struct rusage usage = {0};

    (void)signal_number;
    if (stall.timer_owner != getpid())
        return;
    getrusage(RUSAGE_THREAD, &usage);

    /* A pipe that is refilled at once always looks the same, but its writer wakes up. */
    bool has_woken = usage.ru_nvcsw - stall.sleeps > 1;
    uint64_t fingerprint = has_woken ? 0 : visit_blocked_outputs(false);

    stall.idle_checks = fingerprint && fingerprint == stall.fingerprint ? stall.idle_checks + 1 : 0;
    stall.fingerprint = fingerprint;
    stall.sleeps = usage.ru_nvcsw;
    if (stall.idle_checks >= patience_in_checks())
        visit_blocked_outputs(true);
    errno = saved_errno;
}

static bool should_have_ended(void)
{
    return !stall.is_disabled &&
           (stall.is_stopping ||
            (stall.deadline_ns && clock_ns(CLOCK_MONOTONIC) > stall.deadline_ns));
}

int stall_open_output(const char *path, int flags)
{
    uint64_t overdue_ns = 0;
    struct stat file;
    int fd;

    flags |= O_WRONLY | O_CLOEXEC | O_NOCTTY;
    while ((fd = open(path, flags | O_NONBLOCK, 0666)) < 0) {
        if (errno != ENXIO || stat(path, &file) < 0 || !S_ISFIFO(file.st_mode))
            return -1;
        overdue_ns += should_have_ended() ? FIFO_RETRY_MS * NS_PER_MS : 0;
        if (overdue_ns >= (uint64_t)patience_in_checks() * CHECK_PERIOD_NS) {
            stall.has_given_up = true;
            errno = EBADF;
            return -1;
        }
        poll(NULL, 0, FIFO_RETRY_MS);
    }
    fcntl(fd, F_SETFL, flags);
    return fd;
}
