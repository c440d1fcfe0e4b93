/* Writes the records of a recording that uses the agent, and keeps its first failure. */
#pragma once

#include "record/file_sink.h"
#include "record/processes/tracker.h"

/* Zero it, set `remark_key` if need be, and call agent_writer_open. */
struct agent_writer {
    struct source *source;
    struct file_sink *file;
    const char *remark_key; /* the fact that holds remarks; NULL means FACT_REMARK */
    struct buffer raw;      /* append the next sample's raw data here: about 32 KiB at most */

    /* The first failure, or a SINK_ value. After that, nothing more is written. */
    int status;
    struct error error;
};

/* From now on, the tracker's records go to the file too. */
void agent_writer_open(struct agent_writer *writer, struct source *source, struct file_sink *file);

/*
 * Writes a sample of `tid`, in the process of `thread`, with the present time, and empties `raw`.
 * `event` is an index in the capture's events. `stack` is NULL, or has at least one frame.
 */
void agent_writer_put(struct agent_writer *writer, unsigned event, struct thread *thread, int tid,
                      uint64_t period, const struct call_stack *stack);

/* Adds a fact, in memory and in the file. False, with nothing added, if the same fact exists. */
bool agent_writer_add_fact(struct agent_writer *writer, const char *key, const char *value);

/* Prints a warning and stores it in the capture, unless the same text is there already. */
void agent_writer_remark(struct agent_writer *writer, const char *format, ...) PRINTF_LIKE(2);
