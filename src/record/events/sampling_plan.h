/* Turns the user's events into the attributes that sample them, and estimates their data rate. */
#pragma once

#include "capture/capture.h"
#include "kernel/target.h"
#include "record/events/planned_event.h"

enum {
    DEFAULT_FREQUENCY = 4000,
    STACK_COPY_LIMIT = 65528,
};

/* Every sampled event has these, so the time and the event's id are at fixed places in a record. */
#define COMMON_SAMPLE_FIELDS \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU)

/* source_print_remarks looks for this text in the remark about sampling on cpu-clock. */
#define NO_PMU_CAUSE "there is no PMU"

/* A zeroed one samples at the default rate, without stacks. */
struct sampling_options {
    /*
     * Set at most one of these two. If both are 0, a tracepoint is sampled at every hit, and any
     * other event at DEFAULT_FREQUENCY. An event that has its own period keeps it in any case.
     */
    uint64_t frequency; /* in Hz; UINT64_MAX for the kernel's limit */
    uint64_t period;

    enum call_graph_mode call_graph;
    uint32_t stack_size; /* as in struct planned_event */
    bool needs_ratios;   /* refuse events that would have to be multiplexed */

    /*
     * May be NULL. Called for each planned event, perhaps twice. It may change the fields from
     * `call_graph` on, and `attr`, whose sample fields are set afterwards.
     */
    void (*tune)(void *context, struct planned_event *planned);
    void *tune_context;
};

/*
 * Fills `plan`, which points into `events` and `capture`. It opens events briefly, to test the PMU.
 * Fallbacks, such as cpu-clock for cycles, become remarks in `capture`.
 */
int plan_events(const struct event_list *events, const struct target *target,
                const struct sampling_options *options, struct capture *capture, plan_vec *plan,
                struct error *err);

/* The expected output of the busiest CPU, for sizing the rings. */
struct plan_load {
    uint64_t bytes_per_s;
    uint64_t stack_copies_per_s;
    size_t largest_sample;
};

struct plan_load plan_load(const plan_vec *plan);
