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

/* Parses the --when `texts`; any one fires. Fails if one cannot be measured or can never hold. */
int triggers_open(struct triggers *triggers, const string_vec *texts,
                  const struct topology *topology, const struct watch_target *watched,
                  struct error *err);
void triggers_close(struct triggers *triggers);

/* Reopens the metrics' counters on the target. Call it at the start, and on `has_newcomer`. */
int triggers_attach(struct triggers *triggers, struct error *err);

/*
 * Tests the interval since the last call, so call it once to start. Call watch_target_update first.
 * Empties `reason`. If a trigger fires, returns true and describes it there.
 */
bool triggers_test(struct triggers *triggers, struct buffer *reason);
