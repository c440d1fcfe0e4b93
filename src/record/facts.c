#include "record/facts.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "kernel/sysfs.h"
#include "version.h"

static void add_system(struct capture *capture)
{
    const struct arch_ops *kernel = arch_running_kernel();
    struct utsname system = {0};
    char boot_id[64];

    /* A 64-bit kernel can pose as a 32-bit one. */
    uname(&system);
    capture_add_fact(capture, FACT_ARCH, "%s",
                     arch_by_name(system.machine) == kernel ? system.machine : kernel->name);
    capture_add_fact(capture, FACT_KERNEL, "%s", system.release);
    capture_add_fact(capture, FACT_HOSTNAME, "%s", system.nodename);
    if (sysfs_read("", boot_id, sizeof(boot_id), "/proc/sys/kernel/random/boot_id"))
        capture_add_fact(capture, FACT_BOOT_ID, "%s", boot_id);
    if (arch_pointer_auth_mask())
        capture_add_fact(capture, FACT_POINTER_AUTH_MASK, "%#" PRIx64, arch_pointer_auth_mask());
}

static void add_topology(struct capture *capture, const struct topology *topology)
{
    AUTO_FREE struct buffer cpus = {0};
    int last_cpu = 0;

    if (topology->model[0])
        capture_add_fact(capture, FACT_BOARD, "%s", topology->model);
    topology_each (cluster, topology) {
        buffer_print(&cpus, "%s%zu x %s", cpus.size ? " + " : "", cpu_list_count(&cluster->cpus),
                     cluster->core.name);
        capture_add_fact(capture, FACT_CLUSTER, "%s %s", cluster->cpus_text, cluster->core.id);
    }
    capture_add_fact(capture, FACT_CPU, "%s", buffer_text(&cpus));

    int64_t line_size = (int64_t)topology->board.line_size;

    if (line_size ||
        sysfs_read_i64(topology->root, &line_size,
                       "/sys/devices/system/cpu/cpu0/cache/index0/coherency_line_size"))
        capture_add_fact(capture, FACT_CACHE_LINE, "%" PRId64, line_size);

    /* perf sizes tables by it, so it has to cover every CPU that can turn up. */
    struct cpu_list present = sysfs_present_cpus(topology->root);

    cpu_list_each (cpu, &present)
        last_cpu = cpu;
    capture_add_fact(capture, FACT_CPU_COUNT, "%d", last_cpu + 1);
}

static void add_command_line(struct capture *capture, char *const *words)
{
    AUTO_FREE struct buffer line = {0};

    for (; *words; words++)
        text_add_shell_word(&line, *words);
    capture_add_fact(capture, FACT_COMMAND_LINE, "%s", buffer_text(&line));
}

void facts_add_board(struct capture *capture, const struct topology *topology,
                     char *const *command_line)
{
    capture_add_fact(capture, FACT_RECORDER, "perch %s", PERCH_VERSION);
    add_system(capture);
    add_topology(capture, topology);
    if (command_line)
        add_command_line(capture, command_line);
    facts_set_clocks(capture);
}

void facts_set_clocks(struct capture *capture)
{
    capture_set_fact_number(capture, FACT_WALL_CLOCK_NS, clock_ns(CLOCK_REALTIME));
    capture_set_fact_number(capture, FACT_SAMPLE_CLOCK_NS, clock_ns(CLOCK_MONOTONIC));
}
