/* The output of `sched latency`: a table of threads and the details of the worst waits, or JSON. */
#pragma once

#include <stdio.h>

#include "feature/sched/sched_latency.h"

#define SCHED_SORT_KEYS "max, avg, p99, preempted, runtime, switch, pid"

enum {
    SCHED_SORT_KEY_LIMIT = 8 /* further keys are ignored */
};

struct sched_order {
    uint8_t keys[SCHED_SORT_KEY_LIMIT];
    size_t count;
};

/* Parses a comma-separated list of SCHED_SORT_KEYS into `order`, which must be zeroed. */
int sched_order_parse(const char *text, struct sched_order *order, struct error *err);

/* Call sched_latency_finish first. Every key but pid puts the largest value first. */
void sched_latency_sort(struct sched_latency *latency, const struct sched_order *order);

/* Prints "NAME:TID (PRIORITY)", or for tid 0 that the CPU was idle. No newline follows. */
void sched_thread_print(const struct sched_thread *thread, const char *comm, int priority,
                        FILE *out);

void sched_latency_print(const struct sched_latency *latency, const struct schedule_totals *totals,
                         FILE *out);
void sched_latency_write_json(const struct sched_latency *latency,
                              const struct schedule_totals *totals, FILE *out);
