/*
 * How a capture stores a thread's stack of one moment: as a sample of STACK_DUMP_EVENT, whose raw
 * data says what the thread waited for. docs/reference/capture-format.md has the layout.
 */
#pragma once

#include "capture/format/record.h"
#include "record/waits/thread_wait.h"

#define STACK_DUMP_EVENT "stack:thread"

struct wait_sample {
    /*
     * A capture does not store the wait's `call_number`, `stack_pointer`, `program_counter` or
     * `switch_count`. Of `arguments`, it stores only a futex call's first three.
     */
    struct thread_wait wait;

    const char *variable; /* at the wait's address, or "" */
    const char *missing;  /* why the sample has no stack; "" if it has one */
};

/* Call it after adding the sampled events. If there are any, this event is marked as auxiliary. */
void wait_sample_add_event(struct capture *capture);

static inline bool capture_event_is_stack_dump(const struct capture_event *event)
{
    return event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
           strcmp(event->name, STACK_DUMP_EVENT) == 0;
}

void wait_sample_encode(const struct wait_sample *sample, struct buffer *raw);

/* Fills *sample, whose strings point into `record`. False for other records and damaged ones. */
bool wait_sample_decode(const struct record *record, struct wait_sample *sample);
