/* A plan's events, open on a target. */
#pragma once

#include "kernel/target.h"
#include "pmu/tally.h"

#define ALL_GROUPS SIZE_MAX

struct counter;

/* Set the first four and zero the rest. The plan learns here which events do not work. */
struct counters {
    struct plan *plan;
    const struct target *target;
    bool per_cpu;     /* keep the CPUs apart, even for threads */
    bool starts_late; /* a command's events wait for counters_start, and not for its exec */

    VEC(struct counter) items;
    size_t first_open; /* those before it are of earlier passes: closed, but still tallied */
    bool takes_turns;
    uint64_t start_ns;
    uint64_t stop_ns;
};

/*
 * Opens one group, with the events outside the cores if it is the first, or ALL_GROUPS. An event
 * that fails is only marked in the plan, unless nothing at all may be counted.
 */
int counters_open(struct counters *counters, size_t group, struct error *err);

/* Closes the descriptors and keeps the readings, so that another pass can add to them. */
void counters_end_pass(struct counters *counters);

/* Forgets the readings too. It may then be opened again. */
void counters_close(struct counters *counters);

/* A command's own events start at its exec instead. */
void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);

/* How often to read: an ARM counter whose interrupt is dead wraps unseen after 2^32 events. */
uint64_t counters_read_period(const struct counters *counters);
void counters_read(struct counters *counters);

/* Adds the whole CPUs whose events stopped when they went offline. Call it before counters_stop. */
void counters_find_halted(const struct counters *counters, struct cpu_list *cpus);

/* Replace `tallies` with the last readings: since the start, or since the last interval. */
void counters_total(const struct counters *counters, tally_vec *tallies);
void counters_interval(struct counters *counters, tally_vec *tallies);
