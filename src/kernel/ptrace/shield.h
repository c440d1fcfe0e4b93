/*
 * Runs a tracer in a process of its own, which a SIGKILL to perch reaches only as SHIELD_SIGNAL.
 * The tracer blocks that signal while its death would disturb a thread.
 */
#pragma once

#include <signal.h>

#include "base/error.h"

#define SHIELD_SIGNAL SIGUSR2

/*
 * Calls `run` in a child, passes signals on to it, and returns its result and its error. Of what
 * `run` changes, only `*flag` comes back. Fails if the child is killed.
 */
int shield_run(int (*run)(const void *context, struct error *err), const void *context, bool *flag,
               struct error *err);

/*
 * Blocks SHIELD_SIGNAL, and returns the mask for shield_release. A tracer that never releases it
 * must ask for it, tidy up and exit.
 */
sigset_t shield_hold(void);
void shield_release(const sigset_t *original);
bool shield_is_hit(void);
