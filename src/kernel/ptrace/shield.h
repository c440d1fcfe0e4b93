/*
 * Runs a tracer in a child process, to protect traced threads from a SIGKILL to perch. If perch
 * dies, SHIELD_SIGNAL kills the child. The child calls shield_hold while its death would do harm.
 */
#pragma once

#include <signal.h>

#include "base/error.h"

#define SHIELD_SIGNAL SIGUSR2

/*
 * Calls `run` in a child and waits, passing signals on. Only its result, `*err` and `*flag` (not
 * NULL) are copied back. Fails if the child is killed. If the child calls exit, as when out of
 * memory, returns that status and sets no error.
 */
int shield_run(int (*run)(const void *context, struct error *err), const void *context, bool *flag,
               struct error *err);

/*
 * Blocks SHIELD_SIGNAL, and returns the mask for shield_release. A tracer that never releases it
 * must poll shield_is_hit, which says that the signal is pending, then tidy up and exit.
 */
sigset_t shield_hold(void);
void shield_release(const sigset_t *original);
bool shield_is_hit(void);
