/* Prints each context switch, in the layout of `perf sched timehist` or `sched map`, or as JSON. */
#pragma once

#include "cli/input.h"

struct history_options {
    bool is_map; /* `sched map`, which uses no other field but `is_json` */
    bool is_json;
    bool shows_wakeups;
    bool shows_migrations;
    bool shows_state;
    bool shows_next;
    bool hides_stacks;
    uint64_t depth_limit; /* the most frames to print of a stack */
};

/* Runs the replay of an open `input`. Opens and closes the -o file itself. Warns of gaps. */
int sched_history_print(struct input *input, const struct history_options *options,
                        struct error *err);
