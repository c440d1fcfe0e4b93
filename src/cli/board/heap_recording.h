/* Runs one recording of `heap` or `check`: starts or attaches, polls the agents, and detaches. */
#pragma once

#include "cli/board/agent_recording.h"
#include "record/heap/observer.h"

struct heap_request {
    struct agent_recording recording;
    uint64_t sample_interval; /* --sample, in bytes; 0 for every allocation */
    string_vec allocators;    /* --allocator, as typed */

    /* Only `check` sets these. */
    enum agent_check check;
    struct heap_observer *const *observers; /* ends with NULL; or NULL */
};

/* A command's `run`, for settings that start with a struct heap_request. */
int heap_recording_run(const struct invocation *call, struct error *err);
