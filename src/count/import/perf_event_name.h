/* The name of an event as perf prints it, taken apart: cycles:u, r17, armv8_cortex_a72/cycles/u. */
#pragma once

#include "hardware/core.h"

enum counted_mode {
    MODE_ALL,
    MODE_USER,
    MODE_KERNEL,
    MODE_COUNT
};

struct perf_event_name {
    const char *pmu;       /* "" if none is named */
    const char *event;     /* without the PMU; a generic one in its usual spelling */
    const char *modifiers; /* or "" */
    enum counted_mode mode;
    bool is_software;
    bool is_clock;   /* task-clock or cpu-clock */
    bool is_on_core; /* neither software nor another device's, such as a memory controller's */
};

/* Never fails. The parts are in lower case, without a "#2" suffix, and live as long as `arena`. */
struct perf_event_name perf_event_name_split(const char *text, struct arena *arena);

/* Finds the event in the core's table, even if it is marked absent. NULL if it is unknown. */
const struct core_event *perf_event_name_find(const struct perf_event_name *name,
                                              const struct core *core);
