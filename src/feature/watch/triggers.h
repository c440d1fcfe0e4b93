/* The conditions that start a capture, and the figures that they test. */
#pragma once

#include "base/condition.h"
#include "count/meter.h"
#include "feature/watch/watch_target.h"
#include "system/sys_table.h"

struct trigger {
    struct condition condition;
    const struct gauge *gauge; /* a built-in figure, such as cpu or rss; NULL for a metric */
    const char *unit;
    double limit;    /* in `unit`, but a fraction where that is "%" */
    bool needs_next; /* && joins it to the next trigger in the list */
};

/* A zeroed one never fires. */
struct triggers {
    VEC(struct trigger) list;
    struct buffer metric_names; /* with commas between */
    const struct topology *topology;
    const struct watch_target *watched;
    struct meter *meter;  /* unless it is NULL, the caller must call meter_keep_up */
    struct target target; /* the target that `meter` counts */

    uint64_t now_ns; /* of the latest test */
    struct sys_table cpus, memory, thermal;
    struct procfs files;
    struct arena arena;
};

/*
 * Parses `texts`, the values of --when. Each of them can fire by itself. Fails if a figure cannot
 * be measured on this board, or if a limit on `cpu` or `core` can never be passed.
 */
int triggers_open(struct triggers *triggers, const string_vec *texts,
                  const struct topology *topology, const struct watch_target *watched,
                  struct error *err);
void triggers_close(struct triggers *triggers);

/*
 * Opens the metrics' counters anew on the watched processes, or on the whole system. Call it at the
 * start, and whenever `watched->has_newcomer` is set.
 */
int triggers_attach(struct triggers *triggers, struct error *err);

/*
 * Tests the triggers over the interval since the last call, so call it once beforehand to begin the
 * first interval. Call watch_target_update before each call. If a trigger fires, it returns true
 * and replaces `reason` with a description. Otherwise it empties `reason`.
 */
bool triggers_test(struct triggers *triggers, struct buffer *reason);
