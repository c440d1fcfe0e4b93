/*
 * Keeps a blocked output (a full pipe, a stopped terminal, an unopened FIFO) from hanging a
 * command. After a stop request or the deadline, an output that accepts nothing for a few seconds
 * is abandoned: the blocked write and all later ones fail with EBADF, and the command cleans up as
 * after any failed write. A slow output is not abandoned.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Ignored by default, so it cannot harm a child. */
#define STALL_SIGNAL SIGURG

/* The handler for STALL_SIGNAL. kernel/signals.h installs it, and calls stall_note_stop. */
void stall_check(int signal_number);

/* The user has asked the command to stop. Safe in a signal handler. */
void stall_note_stop(void);

/* Sets the deadline to this long from now, as for --duration. 0 cancels it. */
void stall_set_deadline(uint64_t duration_ns);

/* Turns the checks off; call it before they start. For a process that another one supervises. */
void stall_disable(void);

bool stall_has_given_up(void);

/*
 * Opens `path` for writing. For a FIFO, it waits until there is a reader. Returns a descriptor, or
 * -1 with errno set. errno is EBADF if the wait was abandoned.
 */
int stall_open_output(const char *path, int flags);
