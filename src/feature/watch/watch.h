/* The loop of `perch watch`: tests the triggers each interval, and records incidents. */
#pragma once

#include "feature/watch/incident.h"

struct watch_options {
    string_vec processes;  /* as for -p; none means the whole system */
    string_vec conditions; /* the --when texts */
    const char *events;
    const char *board;
    uint64_t interval_ns;
    uint64_t cooldown_ns; /* how long conditions are ignored after an incident */
    uint64_t priority;    /* for SCHED_FIFO; or 0, or PRIORITY_AUTOMATIC */
    uint64_t keep;
    uint64_t max_total;
    struct incident_plan plan; /* watch_run fills in `events` */

    /* cmd_watch.c acts on these itself, and watch_run ignores them. */
    const char *cpu;
    bool all_cpus, to_syslog;
};

/* Runs until a stop signal. Only setup errors make it fail: later ones are logged. */
int watch_run(const struct watch_options *options, struct error *err);
