/* The child process in which the tether runs a perch command, with pipes or a pseudo-terminal. */
#pragma once

#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "cli/program.h"
#include "kernel/signals.h"

enum job_stream {
    JOB_INPUT,
    JOB_OUTPUT,
    JOB_ERRORS,
    JOB_RESULT,  /* what the command writes to its -o */
    JOB_SYMBOLS, /* a socket, for questions to the workstation and their answers */
    JOB_STREAM_COUNT
};

struct job_request {
    const struct program *program;
    VEC(char *) arguments; /* argv, starting with argv[0], without the final NULL */
    char *directory;       /* or NULL */
    bool wants_terminal;   /* errors then come on JOB_OUTPUT, and JOB_ERRORS stays closed */
    struct winsize window;
};

/* It must not be moved in memory while the process runs. */
struct job {
    pid_t pid;
    bool is_running;
    int exit_status;           /* 128 + the signal, if one killed it */
    int fds[JOB_STREAM_COUNT]; /* our ends, non-blocking; the caller closes them. -1 if closed */
    struct cleanup cleanup;
};

/* Forks, and runs the command without exec. Clears `wants_terminal` if no terminal can be had. */
int job_start(struct job *job, struct job_request *request, const struct signals *signals,
              struct error *err);

void job_close_stream(struct job *job, enum job_stream stream);

/* Call it on SIGNAL_CHILD. Reaps all children. If the job ended, sets `exit_status`. */
void job_reap(struct job *job);

/* Kills all descendants of this process, even in other sessions. Blocks for up to two seconds. */
void job_kill_all(struct job *job);
