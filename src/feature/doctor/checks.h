/*
 * The checks of `perch doctor`. Each tries something that profiling needs, and adds exactly one
 * result with doctor_report. A new check also needs a row in the table in checks.c.
 */
#pragma once

#include "feature/doctor/doctor.h"

/*
 * Runs every check. `doctor` must be zeroed. `board` is the value of --board, or NULL. It fails
 * only if that board does not load: a check that fails just adds its result.
 */
int checks_run(struct doctor *doctor, const char *board, struct error *err);

void check_perf_events(struct doctor *doctor);
void check_permissions(struct doctor *doctor);
void check_clock_sampling(struct doctor *doctor);
void check_stack_sampling(struct doctor *doctor);
void check_locked_memory(struct doctor *doctor);
void check_kernel_symbols(struct doctor *doctor);

/* These run once for each cluster, `doctor->cluster`. All but check_pmu run on its CPUs. */
void check_pmu(struct doctor *doctor);
void check_counting(struct doctor *doctor);
void check_cache_events(struct doctor *doctor);
void check_counters(struct doctor *doctor);
void check_overflow_interrupt(struct doctor *doctor);

void check_tracefs(struct doctor *doctor);
void check_system_calls(struct doctor *doctor);
void check_kprobes(struct doctor *doctor);
void check_uprobes(struct doctor *doctor);
void check_watchpoints(struct doctor *doctor);
