#include "hardware/physical_cores.h"

#include <stdio.h>

#include "kernel/sysfs.h"

#define TOPOLOGY_DIRECTORY "/sys/devices/system/cpu/cpu%d/topology"

/* A level that the kernel does not know is absent, or -1. */
static int read_id(const char *root, int cpu, const char *level, int otherwise)
{
    int64_t id;

    return sysfs_read_i64(root, &id, TOPOLOGY_DIRECTORY "/%s_id", cpu, level) && id >= 0
               ? (int)id
               : otherwise;
}

/* Each cluster of an Arm chip may number its cores from 0, and a name is a key: S0-D0-C0#2. */
static void add_core(physical_core_vec *cores, const char *root, int cpu)
{
    struct physical_core core = {0};
    int length = snprintf(core.name, sizeof(core.name), "S%d-D%d-C%d",
                          read_id(root, cpu, "physical_package", 0), read_id(root, cpu, "die", 0),
                          read_id(root, cpu, "core", cpu));

    for (int number = 2; vec_any(other, cores, strcmp(other->name, core.name) == 0); number++)
        snprintf(core.name + length, sizeof(core.name) - (size_t)length, "#%d", number);
    vec_push(cores, core);
}

/* The index of the first core that has any of `cpus`, or else the number of cores. */
static size_t find_core(const physical_core_vec *cores, const struct cpu_list *cpus)
{
    for (size_t i = 0; i < cores->count; i++) {
        struct cpu_list common = cpu_list_intersection(&cores->items[i].cpus, cpus);

        if (cpu_list_count(&common))
            return i;
    }
    return cores->count;
}

void physical_cores_add(physical_core_vec *cores, const char *root, const struct cpu_list *cpus)
{
    cpu_list_each (cpu, cpus) {
        struct cpu_list siblings = {0};

        cpu_list_add(&siblings, cpu);
        if (find_core(cores, &siblings) < cores->count)
            continue;
        sysfs_read_cpus(root, &siblings, TOPOLOGY_DIRECTORY "/thread_siblings_list", cpu);

        size_t index = find_core(cores, &siblings);

        if (index == cores->count)
            add_core(cores, root, cpu);
        cpu_list_add(&cores->items[index].cpus, cpu);
    }
}
