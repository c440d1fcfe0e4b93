/*
 * Takes the present stack of each thread of live processes, and what it waits for, and writes them
 * as samples. A sleeping thread is read without a stop if that gives its whole stack. Otherwise a
 * thread is stopped for the copy, if the scope allows it and that is safe.
 */
#pragma once

#include "record/file_sink.h"
#include "record/waits/stack_copies.h"

enum stack_dump_scope {
    DUMP_ALL,
    DUMP_SPARING_RUNNING, /* a thread that runs is listed without its stack */
    DUMP_BLOCKED,         /* only threads that sleep from stack_dump_take to stack_dump_write */
};

struct dumped_process {
    struct thread_waits waits;
    struct stack_copies copies;
};

/* Set `source`, whose last event must be from wait_sample_add_event, and `scope`. Zero the rest. */
struct stack_dump {
    struct source *source;
    enum stack_dump_scope scope;
    VEC(struct dumped_process) processes;
};

/* Copies the stacks if `target` is a TARGET_THREADS. It may wait 2 s for each process. */
void stack_dump_take(struct stack_dump *dump, const struct target *target);

/* Writes the samples, stamped with `time`, and frees the dump. Returns as sink.take does. */
int stack_dump_write(struct stack_dump *dump, struct file_sink *file, uint64_t time,
                     struct error *err);
void stack_dump_free(struct stack_dump *dump);
