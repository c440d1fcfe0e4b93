/*
 * Turns signals into events on a signalfd, for poll. Open it before starting any thread or child.
 * While it is open, SIGPIPE and SIGXFSZ are ignored, so that a write fails instead of ending perch.
 * A request to stop also reaches base/io/stall.h, which then abandons a blocked output.
 */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "base/error.h"

enum signal_event {
    SIGNAL_STOP = 1 << 0,   /* SIGINT, SIGTERM, or SIGHUP unless it was ignored, as by nohup */
    SIGNAL_CHILD = 1 << 1,  /* SIGCHLD */
    SIGNAL_USER = 1 << 2,   /* SIGUSR1 */
    SIGNAL_RESIZE = 1 << 3, /* SIGWINCH */
};

struct signals {
    int fd; /* readable while a signal waits */
    bool is_open;

    int stop_signal;         /* the last SIGNAL_STOP signal that signals_take read, or 0 */
    bool stop_from_terminal; /* it was Ctrl-C, which foreground children got too */

    sigset_t original_mask;
    struct sigaction original_actions[6];
};

int signals_open(struct signals *signals, struct error *err);

/* Harmless on a zeroed one. Signals that still wait are discarded. */
void signals_close(struct signals *signals);

/* Returns the enum signal_event bits of the signals since the last call. Does not block. */
unsigned signals_take(struct signals *signals);

/* As signals_take, but first waits up to `timeout_ns` for a signal. UINT64_MAX waits for ever. */
unsigned signals_wait(struct signals *signals, uint64_t timeout_ns);

/* Puts back the mask and dispositions from before signals_open: for a child, after fork. */
void signals_restore(const struct signals *signals);
