/* All that qemu.patch adds to QEMU's plugin interface. Both sides include this file. */
#ifndef PERCH_QEMU_PMU_MODEL_H
#define PERCH_QEMU_PMU_MODEL_H

#include <stdbool.h>
#include <stdint.h>

/* Events are named by their PMUv3 numbers. */
struct pmu_model {
    bool (*has_event)(unsigned event);
    /* The running total, which never goes back. */
    uint64_t (*count)(unsigned cpu, unsigned event);
    /* Asks for qemu_plugin_pmu_alarm() after at most `remaining` more events. */
    void (*set_alarm)(unsigned cpu, unsigned event, uint64_t remaining);
};

/* The plugin sets this when it is installed, which is before the CPUs are made. */
extern const struct pmu_model *qemu_plugin_pmu_model;

/* The functions below may be called only from a callback of the running CPU. */

/* Makes the PMU look for overflows and set its alarms again. */
void qemu_plugin_pmu_alarm(unsigned cpu);

/* Lets time, and so cycles, pass without instructions. Needs -icount shift=0. */
void qemu_plugin_stall(int64_t ns);

/* A number that tells the running process's address space from the others. */
uint64_t qemu_plugin_address_space(void);

#endif
