/* The output of `sched periods`: each loop's figures and its worst cycles, in text or JSON. */
#pragma once

#include <stdio.h>

#include "feature/sched/periods/causes.h"

struct periods_report {
    const struct cycle_history *history;
    const char *thread_choice;
    bool has_given_deadline; /* by --deadline; otherwise a deadline is the usual period */
    loop_vec loops;
    size_t unlisted; /* matching threads whose loops were cut from `loops` */
};

void periods_print(const struct periods_report *report, FILE *out);
void periods_write_json(const struct periods_report *report, FILE *out);
