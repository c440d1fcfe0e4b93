/* Monitors CPU frequency, temperature and thermal or voltage throttling during a measurement. */
#pragma once

#include "count/result.h"
#include "hardware/topology.h"

struct conditions {
    const struct topology *topology;
    string_vec zones;        /* thermal zones, by name */
    string_vec coolers;      /* sysfs files of cooling devices that slow the CPUs, unlike a fan */
    string_vec alarms;       /* sysfs files of under-voltage alarms */
    int64_t throttle_events; /* Intel's count of throttlings, at conditions_open */
    struct arena arena;
};

/* Finds the sensors; there may be none. */
void conditions_open(struct conditions *conditions, const struct topology *topology);
void conditions_close(struct conditions *conditions);

/*
 * Reads the sensors, and updates the result's cluster frequencies, `celsius` and `throttling`.
 * `result` must come from result_start with the topology that conditions_open was given.
 */
void conditions_sample(struct conditions *conditions, struct stat_result *result);
