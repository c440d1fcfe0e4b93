/* Finds out whether a seccomp filter would end a program for the agent's system calls. */
#pragma once

#include "record/agent/agent.h"

enum sandbox_verdict {
    SANDBOX_UNKNOWN, /* the kernel does not show the filters */
    SANDBOX_IS_SAFE, /* each call runs, or fails with an errno */
    SANDBOX_KILLS,
};

/*
 * Judges a stopped thread's filters. A thread with as many filters as perch itself is taken to
 * share perch's, and so is safe. Before 5.9, Linux does not show the number of filters. There, pass
 * `is_inherited` if the thread is known to have perch's filters and no others that are harmful.
 */
enum sandbox_verdict sandbox_judge_thread(const struct agent *agent, int pid, int tid,
                                          bool is_inherited);

/*
 * Judges the filter that a call of prctl or syscall(SYS_seccomp) is about to install. A call that
 * installs none is safe, but strict mode kills. `registers` are the caller's, by DWARF number.
 */
enum sandbox_verdict sandbox_judge_call(const struct agent *agent, int pid, bool is_prctl,
                                        const uint64_t *registers);
