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

/* The newest action runs first, and only in this process. Cancel one before you reuse it. */
void cleanup_register(struct cleanup *cleanup, void (*undo)(void *context), void *context);

/* Removes the action without running it. Harmless if it was never registered. */
void cleanup_cancel(struct cleanup *cleanup);

/* One global, recursive lock. While it is held, another thread's out-of-memory exit waits. */
void cleanup_hold(void);
void cleanup_release(void);

/* Sets the one action of cleanup_die; NULL for none. `undo` gets NULL, and must be signal-safe. */
void cleanup_set_last_action(void (*undo)(void *context));

/* For a signal handler: runs only the action above, then lets the signal end the program. */
void cleanup_die(int signal_number);
