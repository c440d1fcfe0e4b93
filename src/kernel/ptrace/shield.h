/*
 * Runs a tracer in a child process, to protect traced threads from a SIGKILL to perch. If perch
 * dies, SHIELD_SIGNAL kills the child. The child calls shield_hold while its death would do harm.
 */
#pragma once

#include <signal.h>

#include "base/error.h"

#define SHIELD_SIGNAL SIGUSR2

/*
 * Calls `run` in a child process, and passes signals on to the child until it ends. Only the result
 * of `run`, `*err` and `*flag` are copied back. `flag` must not be NULL. Fails if the child is
 * killed. If the child calls exit, as when out of memory, returns that status and sets no error.
 */
int shield_run(int (*run)(const void *context, struct error *err), const void *context, bool *flag,
               struct error *err);

/*
 * shield_hold blocks SHIELD_SIGNAL, and returns the old mask for shield_release. shield_is_hit says
 * whether the signal is pending. A tracer that keeps the signal blocked must poll shield_is_hit,
 * and tidy up and exit once it is true.
 */
sigset_t shield_hold(void);
void shield_release(const sigset_t *original);
bool shield_is_hit(void);
