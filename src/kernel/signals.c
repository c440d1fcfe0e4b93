#include "kernel/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/io/stall.h"

static volatile sig_atomic_t first_stop_was_typed;

static void add_stop_signals(sigset_t *set)
{
    sigaddset(set, SIGINT);
    sigaddset(set, SIGTERM);
    sigaddset(set, SIGHUP);
}

/*
 * A handler catches the first request to stop, since perch may be stuck in a write and unable to
 * poll. It blocks the stop signals and sends this one again, which then waits in the signalfd.
 */
static void catch_stop(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;

    if (number == SIGINT && info->si_code == SI_KERNEL)
        first_stop_was_typed = true;
    stall_note_stop();
    add_stop_signals(&((ucontext_t *)context)->uc_sigmask);
    kill(getpid(), number);
    errno = saved_errno;
}

static const int overridden[] = {SIGPIPE, SIGXFSZ, SIGCHLD, SIGINT, SIGTERM, SIGHUP};

_Static_assert(COUNT_OF(overridden) == COUNT_OF((struct signals){0}.original_actions),
               "each has its original");

/* Call it with all of `taken` blocked. */
static void install_handlers(struct signals *signals, const sigset_t *taken)
{
    struct sigaction check = {.sa_handler = stall_check, .sa_flags = SA_RESTART};
    struct sigaction stop = {.sa_sigaction = catch_stop, .sa_flags = SA_RESTART | SA_SIGINFO};
    sigset_t caught;

    sigfillset(&check.sa_mask);
    sigfillset(&stop.sa_mask);
    sigemptyset(&caught);
    add_stop_signals(&caught);
    sigandset(&caught, &caught, taken);
    for (size_t i = 0; i < COUNT_OF(overridden); i++)
        sigaction(overridden[i], sigismember(&caught, overridden[i]) ? &stop : NULL,
                  &signals->original_actions[i]);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* An inherited SIG_IGN would have the kernel discard our children's exit statuses. */
    signal(SIGCHLD, SIG_DFL);
    /* This handler stays after signals_close, since perch's final output can stall too. */
    sigaction(STALL_SIGNAL, &check, NULL);
    sigaddset(&caught, STALL_SIGNAL);
    sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

int signals_open(struct signals *signals, struct error *err)
{
    static const int always[] = {SIGINT, SIGTERM, SIGCHLD, SIGUSR1, SIGWINCH};
    struct sigaction hangup;
    sigset_t taken;

    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(always); i++)
        sigaddset(&taken, always[i]);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&taken, SIGHUP);

    *signals = (struct signals){.fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (signals->fd < 0) {
        int status = error_os(err, errno, "wait for signals");

        if (status == -ENOSYS)
            error_remedy(err, "Build the kernel with CONFIG_SIGNALFD=y.");
        return status;
    }
    signals->is_open = true;
    sigprocmask(SIG_BLOCK, &taken, &signals->original_mask);
    install_handlers(signals, &taken);
    return 0;
}

void signals_close(struct signals *signals)
{
    if (!signals->is_open)
        return;
    signals_take(signals);
    close(signals->fd);
    signals_restore(signals);
    signals->fd = -1;
    signals->is_open = false;
}

unsigned signals_take(struct signals *signals)
{
    struct signalfd_siginfo info;
    unsigned events = 0;

    while (read(signals->fd, &info, sizeof(info)) == (ssize_t)sizeof(info)) {
        if (info.ssi_signo == SIGCHLD) {
            events |= SIGNAL_CHILD;
        } else if (info.ssi_signo == SIGUSR1) {
            events |= SIGNAL_USER;
        } else if (info.ssi_signo == SIGWINCH) {
            events |= SIGNAL_RESIZE;
        } else {
            events |= SIGNAL_STOP;
            signals->stop_signal = (int)info.ssi_signo;
            signals->stop_from_terminal =
                info.ssi_signo == SIGINT &&
                ((pid_t)info.ssi_pid == getpid() ? first_stop_was_typed
                                                 : info.ssi_code == SI_KERNEL);
            stall_note_stop();
        }
    }
    return events;
}

unsigned signals_wait(struct signals *signals, uint64_t timeout_ns)
{
    struct pollfd waiting = {.fd = signals->fd, .events = POLLIN};
    struct timespec timeout = {.tv_sec = (time_t)(timeout_ns / NS_PER_S),
                               .tv_nsec = (long)(timeout_ns % NS_PER_S)};

    if (ppoll(&waiting, 1, timeout_ns == UINT64_MAX ? NULL : &timeout, NULL) == 0)
        return 0;
    return signals_take(signals);
}

void signals_restore(const struct signals *signals)
{
    for (size_t i = 0; i < COUNT_OF(overridden); i++)
        sigaction(overridden[i], &signals->original_actions[i], NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}
