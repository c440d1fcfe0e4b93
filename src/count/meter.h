/* Counts some metrics on a target, interval after interval: for `top` and `watch`. */
#pragma once

#include "count/figure.h"
#include "hardware/topology.h"
#include "kernel/target.h"

struct meter;

/*
 * Starts counting at once, or for a command at its exec: open it while the command is held.
 * `metrics` is as for -M: names and groups, with commas between. An unknown name is a usage error.
 * A metric that this board lacks becomes a figure with a reason. Sets `*meter`, to NULL on failure.
 */
int meter_open(const struct topology *topology, const struct target *target, const char *metrics,
               struct meter **meter, struct error *err);

/*
 * Returns the figures since the last call, valid until the next. Even an immediate first call marks
 * the metrics that this board cannot give as FIGURE_UNSUPPORTED.
 */
const struct figures *meter_read(struct meter *meter);

/*
 * Call it between readings, to handle counter wrap-around, starved groups and CPU hot-plug. Returns
 * the nanoseconds until the next call is due, or UINT64_MAX if there is no deadline. A CPU that
 * comes online is not counted until the next call.
 */
uint64_t meter_keep_up(struct meter *meter);

/* Harmless on NULL. */
void meter_close(struct meter *meter);
