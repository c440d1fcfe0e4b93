#include "kernel/child.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "kernel/privileged_exec.h"

enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

/* Global, as the limit itself is. Zero until the limit is raised. */
static struct rlimit original_descriptor_limit;

bool descriptor_limit_raise(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return false;
    if (!original_descriptor_limit.rlim_max)
        original_descriptor_limit = limit;
    /* Only root can pass the hard limit. */
    limit.rlim_max *= limit.rlim_cur == limit.rlim_max ? 2 : 1;
    limit.rlim_cur = limit.rlim_max;
    return limit.rlim_max && setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* One byte releases the child. It answers with an errno, or exec closes the pipe. */
static _Noreturn void hold_then_exec(int release_fd, int answer_fd, char *const *argv,
                                     const struct signals *signals,
                                     const struct child_options *options)
{
    char go;

    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (options->output_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (original_descriptor_limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &original_descriptor_limit);
    if (read(release_fd, &go, 1) != 1)
        _exit(EXIT_NOT_EXECUTABLE);
    if (options->survives_perch)
        prctl(PR_SET_PDEATHSIG, 0);
    signals_restore(signals);
    execvp(argv[0], argv);

    int code = errno;

    file_write_all(answer_fd, &code, sizeof(code));
    _exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

static void close_pipes(struct child *child)
{
    if (child->is_held) {
        close(child->release_fd);
        close(child->answer_fd);
    }
    child->is_held = false;
}

void child_note_end(struct child *child, int wait_status)
{
    child->is_running = false;
    child->fatal_signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    child->exit_status =
        child->fatal_signal ? EXIT_SIGNAL_BASE + child->fatal_signal : WEXITSTATUS(wait_status);
    close_pipes(child);
    cleanup_cancel(&child->cleanup);
}

static void reap(struct child *child, int flags)
{
    int status = 0;
    pid_t reaped;

    if (!child->is_running)
        return;
    do
        reaped = wait4(child->pid, &status, flags, &child->usage);
    while (reaped < 0 && errno == EINTR);
    if (reaped != 0)
        child_note_end(child, status);
}

static void undo_start(void *child)
{
    child_close(child);
}

int child_start(struct child *child, char *const *argv, const struct signals *signals,
                const struct child_options *options, struct error *err)
{
    int release[2] = {-1, -1};
    int answer[2] = {-1, -1};
    bool has_pipes = pipe2(release, O_CLOEXEC) == 0 && pipe2(answer, O_CLOEXEC) == 0;
    pid_t pid = has_pipes ? fork() : -1;
    int code = errno;

    if (pid == 0) {
        close(release[1]);
        hold_then_exec(release[0], answer[1], argv, signals, options);
    }
    close(release[0]);
    close(answer[1]);
    *child = (struct child){.pid = pid,
                            .name = argv[0],
                            .is_running = pid > 0,
                            .is_held = true,
                            .release_fd = release[1],
                            .answer_fd = answer[0]};
    if (pid < 0) {
        close_pipes(child);
        return error_os(err, code, "start %s", argv[0]);
    }
    cleanup_register(&child->cleanup, undo_start, child);
    return 0;
}

static int take_answer(struct child *child, struct error *err)
{
    int code = 0;

    while (read(child->answer_fd, &code, sizeof(code)) < 0 && errno == EINTR)
        continue;
    close_pipes(child);
    if (!code)
        return 0;
    reap(child, 0);
    error_os(err, code, "run %s", child->name);
    if (code == ENOENT && access(child->name, F_OK) == 0)
        error_remedy(err,
                     strchr(child->name, '/')
                         ? "The file is there, so its interpreter or dynamic loader is missing."
                         : "It is in this directory, which is not in PATH: put ./ before it.");
    else if (code == ENOEXEC)
        error_remedy(err, "Is it built for another CPU, or a script without a #! line?");
    return -code;
}

/* False if it has ended instead, and is left to be reaped. Signals reach it as usual. */
static bool trace_to_exec(pid_t pid)
{
    siginfo_t change;
    int status;

    while (waitid(P_PID, (id_t)pid, &change, WEXITED | WSTOPPED | WNOWAIT) == 0 &&
           (change.si_code == CLD_TRAPPED || change.si_code == CLD_STOPPED) &&
           waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
        int event = status >> 16;

        if (event == PTRACE_EVENT_EXEC)
            return true;
        ptrace(event && WSTOPSIG(status) != SIGTRAP ? PTRACE_LISTEN : PTRACE_CONT, pid, 0L,
               event ? 0L : (long)WSTOPSIG(status));
    }
    return false;
}

int child_pass_privileged_exec(struct child *child, struct error *err)
{
    if (!privileged_exec_may_be_traced() || !privileged_exec_is_likely(child->name) ||
        ptrace(PTRACE_SEIZE, child->pid, 0L, (long)PTRACE_O_TRACEEXEC) < 0)
        return 0;
    file_write_all(child->release_fd, "", 1);
    child->is_past_exec = trace_to_exec(child->pid);
    return child->is_past_exec ? 0 : take_answer(child, err);
}

int child_release_traced(struct child *child, struct error *err)
{
    if (ptrace(PTRACE_SEIZE, child->pid, 0L, (long)PTRACE_O_TRACEEXEC) < 0) {
        int status = error_os(err, errno, "trace %s", child->name);

        error_remedy(err, "ptrace is forbidden here. Check kernel.yama.ptrace_scope; a container "
                          "needs CAP_SYS_PTRACE.");
        child_close(child);
        child->exit_status = 1;
        return status;
    }
    file_write_all(child->release_fd, "", 1);
    trace_to_exec(child->pid);
    return take_answer(child, err);
}

int child_release(struct child *child, struct error *err)
{
    if (child->is_past_exec)
        ptrace(PTRACE_DETACH, child->pid, 0L, 0L);
    else
        file_write_all(child->release_fd, "", 1);
    return take_answer(child, err);
}

bool child_has_ended(struct child *child)
{
    reap(child, WNOHANG);
    return !child->is_running;
}

static void ask_to_end(struct child *child, struct signals *signals, int signal, uint64_t patience)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t deadline = now + patience;

    if (signal && child->is_running)
        kill(child->pid, signal);
    for (; !child_has_ended(child) && now < deadline; now = clock_ns(CLOCK_MONOTONIC)) {
        if (signals_wait(signals, deadline - now) & SIGNAL_STOP)
            return;
    }
}

void child_stop(struct child *child, struct signals *signals)
{
    if (!child->is_held) {
        if (signals->stop_signal && signals->stop_signal != SIGTERM)
            ask_to_end(child, signals, signals->stop_from_terminal ? 0 : signals->stop_signal,
                       NS_PER_S);
        ask_to_end(child, signals, SIGTERM, 5 * NS_PER_S);
    }
    child_close(child);
}

int child_run_shell(const char *line, struct signals *signals, const struct child_options *options,
                    struct error *err)
{
    char *const argv[] = {"sh", "-c", (char *)line, NULL};
    struct child shell;
    int status = child_start(&shell, argv, signals, options, err) ?: child_release(&shell, err);

    while (!status && !child_has_ended(&shell)) {
        if (signals_wait(signals, UINT64_MAX) & SIGNAL_STOP)
            child_stop(&shell, signals);
    }
    child_close(&shell);
    if (!status && shell.exit_status)
        return error_set(err, ECHILD, "'%s' ended with status %d", line, shell.exit_status);
    return status;
}

void child_close(struct child *child)
{
    if (child->is_running)
        kill(child->pid, SIGKILL);
    reap(child, 0);
}
