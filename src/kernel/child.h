/*
 * A command to measure. The child is held just before exec, so that events can be attached first.
 * It gets the signal mask, dispositions and limits that perch started with. It gets SIGTERM when
 * perch dies, unless `survives_perch` is set or it gains privileges.
 */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "kernel/signals.h"

/* A zeroed one has not been started. It must not move once it has. */
struct child {
    pid_t pid;
    const char *name; /* argv[0] */
    bool is_running;  /* started, and not yet reaped */

    /* Once it has ended: its exit status, 128 + a signal, 127 not found, or 126 not executable. */
    int exit_status;
    int fatal_signal;    /* or 0 */
    struct rusage usage; /* includes the children that it waited for */

    bool is_held;      /* started, and not yet released */
    bool is_past_exec; /* held after its exec: see child_pass_privileged_exec */
    int release_fd;    /* this pipe and `answer_fd` are open while it is held */
    int answer_fd;
    struct cleanup cleanup;
};

struct child_options {
    bool output_to_stderr; /* for when standard output carries perch's own data */
    bool survives_perch;   /* once released, it runs on if perch is killed */
};

/*
 * Forks and holds the child. argv[0] is searched for in PATH, but only on release. `signals` must
 * be open. Main thread only.
 */
int child_start(struct child *child, char *const *argv, const struct signals *signals,
                const struct child_options *options, struct error *err);

/*
 * The kernel removes a task's events when it executes a set-user-ID program or the like. For such a
 * command, if perch has CAP_SYS_PTRACE, this lets the child exec and holds it again. Call it before
 * opening events. If `is_past_exec` is then set, enable them yourself, as for a running process.
 * child_release is needed either way. Fails as child_release does.
 */
int child_pass_privileged_exec(struct child *child, struct error *err);

/*
 * Lets the child exec, and waits until it has. On failure the child has ended: print `err` with
 * error_print and exit with `exit_status`.
 */
int child_release(struct child *child, struct error *err);

/*
 * As child_release, but leaves the child stopped at its exec, for tracer_adopt. The tracer then
 * reaps it, so the caller must pass its wait status to child_note_end.
 */
int child_release_traced(struct child *child, struct error *err);

void child_note_end(struct child *child, int wait_status);

/*
 * Reaps the child if it has ended, without blocking. Call it on SIGNAL_CHILD. It also returns true
 * for a child that was never started.
 */
bool child_has_ended(struct child *child);

/*
 * Ends and reaps the child, blocking for up to 6 s. If perch got SIGINT or SIGHUP, the child gets
 * that signal (unless the terminal sent it) and a second to end. Then it gets SIGTERM, and SIGKILL
 * after 5 s. A further Ctrl-C cuts a wait short. A held child is killed at once. Harmless on a
 * child that has ended, or a zeroed one.
 */
void child_stop(struct child *child, struct signals *signals);

/* Runs `line` with sh -c, until it ends or perch is told to stop. Fails unless it exits with 0. */
int child_run_shell(const char *line, struct signals *signals, const struct child_options *options,
                    struct error *err);

/* Kills and reaps the child if it still runs. Harmless on a zeroed one. */
void child_close(struct child *child);

/*
 * Raises perch's limit on open files to the hard limit. If it is already there, tries to double
 * both, which needs root. Returns false on failure. child_start gives a child the original limit.
 */
bool descriptor_limit_raise(void);
