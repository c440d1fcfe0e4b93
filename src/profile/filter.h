/* Selects samples by thread, CPU, time, module and symbol. */
#pragma once

#include "base/cpu_list.h"
#include "profile/stacks.h"

/*
 * The filter options as the user typed them. Each string in a list may hold several values,
 * separated by commas. Zeroed options pass every sample.
 */
struct filter_options {
    string_vec comms;
    string_vec pids;
    string_vec tids;
    string_vec modules; /* these two match only the leaf, or a function inlined there */
    string_vec symbols;
    struct cpu_list cpus;

    /*
     * "START,END", in seconds as `script` prints them; or NULL. Either bound may be empty. A bound
     * that starts with + counts from the first sample.
     */
    const char *time;
};

bool filter_options_are_set(const struct filter_options *options);

struct filter {
    const struct filter_options *options;
    struct map pids;
    struct map tids;
    uint64_t start, end; /* of --time, in nanoseconds; 0 and UINT64_MAX without it */
    bool start_is_relative, end_is_relative;
    bool has_cpus;
    VEC(uint8_t) site_verdicts;
};

/* Call filter_free even if this fails. */
int filter_init(struct filter *filter, const struct filter_options *options, struct error *err);
void filter_free(struct filter *filter);

/* Tests the thread, CPU and time. `first_time` is the time of the capture's first sample. */
bool filter_takes_record(const struct filter *filter, const struct thread *thread,
                         const struct record *record, uint64_t first_time);

/* Tests only the thread and the CPU. */
bool filter_takes_task(const struct filter *filter, int32_t pid, int32_t tid, const char *comm,
                       int32_t cpu);

/* Narrows the interval from *start to *end to --time. False if no part of it is left. */
bool filter_cut_time(const struct filter *filter, uint64_t first_time, uint64_t *start,
                     uint64_t *end);

/* Tests the leaf's module and symbol. Results are cached by site, so always pass the same table. */
bool filter_takes_stack(struct filter *filter, struct stack_table *stacks, uint32_t stack);
