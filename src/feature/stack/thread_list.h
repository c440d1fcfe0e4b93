/* The threads in a capture's stack dump, grouped by stack, with words for what they wait for. */
#pragma once

#include "profile/replay.h"
#include "record/waits/thread_wait.h"
#include "symbols/variables.h"

/* Its strings are clean text, and last as long as the list. */
struct listed_thread {
    int pid;
    struct thread_wait wait;
    const char *comm;
    const char *kind;     /* for JSON: mutex, condition, pipe and so on; NULL if it does not wait */
    const char *noun;     /* the kind in a phrase, such as "read-write lock"; may be "" */
    const char *variable; /* the name of the variable at `wait.address`, or "" */
    const char *missing;  /* why it has no stack, or "" */
    uint32_t stack;       /* in the replay's `stacks`; or NO_STACK */

    const char *text; /* its state and its wait, as a phrase */
    size_t group;     /* from 1; threads of one process with equal stacks share a number */
};

/* Set `replay` and zero the rest. */
struct thread_list {
    struct replay *replay;
    VEC(struct listed_thread) threads; /* in the capture's order */

    struct map places; /* by tid: an index in `threads`, plus 1 */
    struct variables variables;
    struct intern strings;
    frame_vec frames;
};

/*
 * Runs the replay, which must be open, and fills `threads`. If a thread was dumped more than once,
 * only its first dump is listed. Fails if the capture has no stack dump.
 */
int thread_list_read(struct thread_list *list, struct error *err);
void thread_list_free(struct thread_list *list);

/* The listed thread that `thread` waits for, or NULL. A thread may wait for itself. */
const struct listed_thread *thread_list_owner(const struct thread_list *list,
                                              const struct listed_thread *thread);
