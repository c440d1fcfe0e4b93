/* The measuring loop of `perch stat`: counts a target's events over one or more runs. */
#pragma once

#include "count/result_build.h"
#include "feature/stat/board/conditions.h"
#include "feature/stat/board/missed_work.h"
#include "feature/stat/stat_output.h"
#include "kernel/child.h"
#include "kernel/proc/cpu_time.h"

/* Times are in nanoseconds, and 0 for none. */
struct counting_request {
    struct plan_request plan; /* without its `target` */
    struct target_request target;
    struct result_split split;
    const char *board; /* --board, or NULL to detect it */

    char *const *command; /* or NULL */
    struct child_options child;
    const char *before; /* --pre and --post: shell commands around each execution, or NULL */
    const char *after;
    uint64_t runs;     /* 0 to go on until Ctrl-C */
    bool no_multiplex; /* a run is then one execution of the command for each group */
    uint64_t delay_ns;
    uint64_t duration_ns; /* of each execution, after the delay; then the command is ended */

    uint64_t interval_ns;       /* only with one run, and without `no_multiplex` */
    uint64_t interval_count;    /* stop after this many; 0 for no limit */
    struct stat_output *output; /* required with `interval_ns`; open it before counting_run */
};

struct counting {
    const struct counting_request *request;
    struct signals signals;
    struct topology online;
    struct topology topology; /* all CPUs, online or not */
    struct conditions conditions;
    struct target target;
    struct plan plan;
    struct counters counters;
    struct child child;
    struct missed_work missed;
    struct cpu_time_tracker cpu_time; /* of the current execution */
    struct cpu_time all_cpu_time;
    struct result_split split;
    counter_value_vec values;

    uint64_t interval_start_ns;
    uint64_t intervals_shown;
    size_t failed_runs;
    bool has_hook_failed;
    struct stat_result result; /* valid until counting_close */
};

/* Opens the target, plans the events and takes over signals. Close it even if this fails. */
int counting_open(struct counting *counting, const struct counting_request *request,
                  struct error *err);
void counting_close(struct counting *counting);

/*
 * Blocks until the last run ends, and fills `result`; the caller adds the verdict and the caches.
 * A command's failure shows only in `result.exit_status`. If it cannot be executed, this fails too,
 * and `exit_status` is what a shell would give. Ctrl-C or a failed --pre or --post ends the runs,
 * and is an error only if no run can be kept. With `no_multiplex`, a run needs all its executions.
 */
int counting_run(struct counting *counting, struct error *err);
