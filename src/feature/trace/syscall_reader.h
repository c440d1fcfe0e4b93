/* Turns the records of a trace into whole system calls, live or from a capture. */
#pragma once

#include "feature/trace/descriptors.h"
#include "feature/trace/syscall.h"
#include "feature/trace/syscall_choice.h"
#include "profile/filter.h"

/* Set the fields through `context`, and zero the rest. Do not move it once in use. */
struct syscall_reader {
    struct machine *machine;
    const struct syscall_choice *choice; /* after syscall_choice_check */
    const struct filter *filter;         /* or NULL */
    bool keeps_texts;                    /* otherwise the calls that `take` gets have no `text` */

    /*
     * Called for each chosen call, in the order of their exits. A call may be held back for a while
     * after its exit. `call` is valid only during the callback.
     */
    void (*take)(void *context, const struct syscall *call);
    void *context;

    struct file_list files;
    struct interval time; /* from the start of the first call to the latest time seen */
    bool has_gaps;        /* calls are missing, through a loss or through damage */

    struct gap_guard guard;
    struct map threads;
    VEC(struct logged_name *) names; /* in the arena of `strings` */
    struct intern strings;
};

/* Call it for every record, in order. `stack` is the sample's, or NO_STACK if there is none. */
void syscall_reader_take(struct syscall_reader *reader, const struct record *record,
                         uint32_t stack);

/*
 * Ends the calls that are still unfinished, at `time` or at the log's last entry, whichever is
 * later. Then passes all the calls that were held back to `take`.
 */
void syscall_reader_finish(struct syscall_reader *reader, uint64_t time);
void syscall_reader_free(struct syscall_reader *reader);
