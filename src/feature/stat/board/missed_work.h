/*
 * The kernel stops counting a task that execs a privileged program (see kernel/exec_watch.h). This
 * decides whether such dropped tasks make the counts invalid.
 */
#pragma once

#include "hardware/topology.h"
#include "kernel/child.h"
#include "kernel/exec_watch.h"

/* Start it zeroed. Poll and close its `watch` yourself, as kernel/exec_watch.h says. */
struct missed_work {
    struct exec_watch watch;
    size_t accounted;          /* how many of `watch.dropped` belong to past intervals */
    bool has_living;           /* a dropped task was still alive when counting stopped */
    struct dropped_task first; /* the first dropped task of all runs; pid 0 if none */
};

/* The reason shown beside a figure that dropped tasks have made invalid. */
extern const char missed_work_reason[];

/* Starts a new watch. Call it before each execution, while the command is held before its exec. */
void missed_work_watch(struct missed_work *missed, const struct target *target,
                       const struct topology *topology);

/* Whether a dropped task has run since the last call. */
bool missed_work_spoils_interval(struct missed_work *missed);

/* Call it when counting stops, before perch ends the command. */
void missed_work_stop(struct missed_work *missed);

/*
 * Whether the run's counts are invalid. They are if a dropped task was named by -p or -t, if one
 * was still alive when counting stopped, or if dropping cost over 5% of the CPU time.
 *
 * Call it after missed_work_stop, once the command has been reaped. `spent_ns` is the scheduler's
 * CPU time for the target. It sets `first` even if the counts are valid.
 */
bool missed_work_spoils_run(struct missed_work *missed, const struct target *target,
                            const struct child *child, uint64_t spent_ns);

/*
 * Whether the user and system times from wait4 are also too low. They leave out a dropped
 * descendant of the command that is still running.
 */
bool missed_work_spoils_times(const struct missed_work *missed, const struct child *child);
