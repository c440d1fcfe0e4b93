/*
 * What must be undone even if the program exits in mid-flight, as when memory runs out: a child, a
 * probe, the terminal's mode. Register from the main thread. An action must not allocate.
 */
#pragma once

/* Lives inside the object that it undoes, so registering cannot fail. */
struct cleanup {
    void (*undo)(void *context);
    void *context;
    struct cleanup *next;
};

/* Actions run at exit(), the newest first, and only in the process that registered them. */
void cleanup_register(struct cleanup *cleanup, void (*undo)(void *context), void *context);

/* Harmless if it was never registered. */
void cleanup_cancel(struct cleanup *cleanup);

/* Between these, no other thread that runs out of memory can end the program. They nest. */
void cleanup_hold(void);
void cleanup_release(void);

/* The one action that is safe in a signal handler, for cleanup_die to run; NULL for none. */
void cleanup_set_last_action(void (*undo)(void *context));

/* For a handler that gives up: runs that action, then lets the signal end the program. */
void cleanup_die(int signal_number);
