/*
 * A cluster is the CPUs of one kind under one PMU, with the events that the PMU really counts. An
 * ARM PMU opens any event number and reads zero for one that it lacks, so perch has to find out.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/cpu_list.h"
#include "hardware/core.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

/* Event numbers. */
enum {
    ARM_CYCLES = 0x11,
    ARMV7_CYCLE_COUNTER = 0xff,
    /* Numbers from here on are implementation-defined: no register says which a core has. */
    ARM_FIRST_OPTIONAL_EVENT = 0x40
};

/* A PMU that spans two kinds of core makes two clusters. */
struct cluster {
    const char *label;    /* unique: the PMU's name, and the CPUs if that is not enough */
    const char *pmu_name; /* NULL if no PMU covers these CPUs */
    uint32_t pmu_type;
    bool shares_pmu;       /* with another cluster */
    struct cpu_list cpus;  /* online ones, and offline ones too after topology_add_offline */
    const char *cpus_text; /* leaves out the CPUs that topology_add_offline adds to the cluster */
    const char *identity;  /* from core_identity; if `is_offline`, the device tree's `compatible` */

    struct core core;    /* with the events that this PMU lacks marked absent */
    uint64_t code_limit; /* ARM: the kernel silently truncates a larger event number */
    bool has_armv7_driver;
    bool lists_real_events; /* its events in sysfs come from the PMU's own registers */
    bool is_offline;        /* all of its CPUs were offline at the start */
    bool is_blocked;        /* its event counters open but do not count */
};

extern const char cluster_blocked_reason[];

/*
 * Marks an ARM cluster's events as absent or doubtful, and sets its limits and flags. Set `core`,
 * `pmu_name`, `pmu_type` and `shares_pmu` first. If `root` is "", which means the running system,
 * it may briefly count some events to test them.
 */
void cluster_detect_events(struct cluster *cluster, const char *root);

/* Whether sysfs lists this event number. Always false without `lists_real_events`. */
bool cluster_lists_code(const struct cluster *cluster, const char *root, uint64_t code);

/* Changes *cycles to event 0x11, which ARMv7 puts on a general counter, not the cycle counter. */
void cluster_use_general_counter(const struct cluster *cluster, struct perf_event_attr *cycles);

/* Whether a core PMU on some board could have this name. */
bool pmu_has_core_name(const char *name);

/* Appends the names of the events that sysfs lists for one PMU, core or uncore. */
void pmu_list_events(const char *root, const char *pmu_name, struct arena *arena,
                     string_vec *names);
