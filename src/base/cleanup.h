/*
 * Actions that run at exit(), as when memory runs out: killing a child, removing a probe, restoring
 * the terminal. A fatal signal skips them. Register from the main thread. An action must not
 * allocate.
 */
#pragma once

/* Lives inside the object that it undoes, and must not move until cleanup_cancel. */
struct cleanup {
    void (*undo)(void *context);
    void *context;
    struct cleanup *next;
};

/*
 * Actions run in reverse order of registration, and never in a forked child of the process that
 * registered them. Cancel a `cleanup` before you register it again.
 */
void cleanup_register(struct cleanup *cleanup, void (*undo)(void *context), void *context);

/* Removes the action without running it. Harmless if it was never registered. */
void cleanup_cancel(struct cleanup *cleanup);

/*
 * These take and release one global, recursive lock. If another thread runs out of memory while the
 * lock is held, its exit waits for the release.
 */
void cleanup_hold(void);
void cleanup_release(void);

/*
 * Sets the only action that cleanup_die runs, or clears it if `undo` is NULL. `undo` is called with
 * a NULL context, and must be async-signal-safe.
 */
void cleanup_set_last_action(void (*undo)(void *context));

/* For a signal handler: runs only the action above, then lets the signal end the program. */
void cleanup_die(int signal_number);
