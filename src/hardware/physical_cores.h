/* Groups CPUs that are SMT siblings into physical cores, for --per-core. */
#pragma once

#include "base/cpu_list.h"
#include "base/vec.h"

struct physical_core {
    char name[48]; /* S0-D0-C1, as in perf: socket, die, core. A repeated name gets #2 */
    struct cpu_list cpus;
};

typedef VEC(struct physical_core) physical_core_vec;

/* Puts each of `cpus` into its core, adding cores as needed. An offline CPU is a core by itself. */
void physical_cores_add(physical_core_vec *cores, const char *root, const struct cpu_list *cpus);
