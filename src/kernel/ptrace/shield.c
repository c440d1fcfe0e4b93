#include "kernel/ptrace/shield.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct outcome {
    bool is_known, flag;
    int status;
    struct error error;
};

static void follow_parent(pid_t parent)
{
    signal(SHIELD_SIGNAL, SIG_DFL);
    prctl(PR_SET_NAME, "perch-tracer"); /* out of the reach of `killall perch` */
    prctl(PR_SET_PDEATHSIG, SHIELD_SIGNAL);
    if (getppid() != parent)
        _exit(1);
}

/* What the terminal sends has reached the child already. */
static int relay_signals(pid_t child, const sigset_t *relayed)
{
    int wait_status = 0;
    siginfo_t info;

    while (waitpid(child, &wait_status, WNOHANG) == 0) {
        if (sigwaitinfo(relayed, &info) > 0 && info.si_signo != SIGCHLD &&
            (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
            kill(child, info.si_signo);
    }
    return wait_status;
}

int shield_run(int (*run)(const void *context, struct error *err), const void *context, bool *flag,
               struct error *err)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGCHLD};
    struct outcome *outcome =
        mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct sigaction original_action;
    sigset_t relayed, original_mask;
    pid_t parent = getpid();

    if (outcome == MAP_FAILED)
        return error_os(err, errno, "start the tracer");
    sigemptyset(&relayed);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&relayed, numbers[i]);
    sigprocmask(SIG_BLOCK, &relayed, &original_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_action);
    fflush(NULL);

    pid_t child = fork();
    int code = errno, wait_status = child > 0 ? relay_signals(child, &relayed) : 0;

    sigaction(SIGCHLD, &original_action, NULL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    if (child == 0) {
        follow_parent(parent);
        outcome->status = run(context, &outcome->error);
        outcome->flag = *flag;
        outcome->is_known = true;
        _exit(0);
    }

    int status = outcome->status;

    if (outcome->is_known) {
        *err = outcome->error;
        *flag = outcome->flag;
    } else if (child < 0) {
        status = error_os(err, code, "start the tracer");
    } else if (WIFSIGNALED(wait_status)) {
        status = error_set(err, ECHILD, "the recording was cut off: %s",
                           strsignal(WTERMSIG(wait_status)));
    } else {
        status = WEXITSTATUS(wait_status); /* it ran out of memory, and has said so */
    }
    munmap(outcome, sizeof(*outcome));
    return status;
}

sigset_t shield_hold(void)
{
    sigset_t held, original;

    sigemptyset(&held);
    sigaddset(&held, SHIELD_SIGNAL);
    sigprocmask(SIG_BLOCK, &held, &original);
    return original;
}

void shield_release(const sigset_t *original)
{
    sigprocmask(SIG_SETMASK, original, NULL);
}

bool shield_is_hit(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && sigismember(&pending, SHIELD_SIGNAL);
}
