#include "kernel/signals.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* An inherited SIG_IGN for SIGCHLD would have the kernel discard our children's exit statuses. */
static const struct {
    int number;
    void (*handler)(int);
} overrides[] = {{SIGPIPE, SIG_IGN}, {SIGXFSZ, SIG_IGN}, {SIGCHLD, SIG_DFL}};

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
    for (size_t i = 0; i < COUNT_OF(overrides); i++) {
        struct sigaction action = {.sa_handler = overrides[i].handler};

        sigaction(overrides[i].number, &action, &signals->original_actions[i]);
    }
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
            signals->stop_from_terminal = info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
        }
    }
    return events;
}

unsigned signals_wait(struct signals *signals, uint64_t timeout_ns)
{
    struct pollfd waiting = {.fd = signals->fd, .events = POLLIN};
    struct timespec timeout = {.tv_sec = (time_t)(timeout_ns / NS_PER_S),
                               .tv_nsec = (long)(timeout_ns % NS_PER_S)};

    if (ppoll(&waiting, 1, timeout_ns == UINT64_MAX ? NULL : &timeout, NULL) <= 0)
        return 0;
    return signals_take(signals);
}

void signals_restore(const struct signals *signals)
{
    for (size_t i = 0; i < COUNT_OF(overrides); i++)
        sigaction(overrides[i].number, &signals->original_actions[i], NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}
