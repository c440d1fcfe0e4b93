/* Each CPU's time, frequency and interrupts, and the temperatures. */
#include "base/cpu_list.h"
#include "base/text.h"
#include "hardware/thermal.h"
#include "kernel/proc/proc_cpu.h"
#include "system/sys_tables.h"

#define MODE(title, key) TIME(title, key, SYS_SHARE, SYS_FRACTION, PROCFS_TICK_S)

static const struct sys_column cpu_columns[] = {
    LABEL("cpu", "cpu", SYS_WORD),
    /* In the order of enum cpu_mode. */
    MODE("user%", "user"),
    MODE("nice%", "nice"),
    MODE("sys%", "system"),
    MODE("idle%", "idle"),
    MODE("iowait%", "iowait"),
    MODE("irq%", "irq"),
    MODE("soft%", "softirq"),
    MODE("steal%", "steal"),
    MODE("guest%", "guest"),
    GAUGE("MHz", "frequency_hertz", SYS_HERTZ, 1000, NULL),
    INFO("state", "state", SYS_WORD),
};

static void add_cpu(struct sys_table *table, struct procfs *files, const char *stat, int cpu)
{
    struct proc_cpu times;
    bool is_online = proc_cpu_parse(stat, format_short("cpu%d", cpu).text, &times);
    const char *kilohertz =
        is_online
            ? procfs_read(files, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu)
            : NULL;

    sys_add_row(table);
    sys_put_id(table, (uint64_t)cpu);
    for (int mode = 0; mode < CPU_MODE_COUNT; mode++)
        sys_put_number(table, is_online ? times.ticks[mode] : PROCFS_MISSING);
    sys_put_number(table, procfs_number(kilohertz));
    sys_put_text(table, is_online ? "online" : "offline");
}

static void read_cpus(struct sys_table *table, struct procfs *files)
{
    char *text = procfs_read(files, "/proc/stat");
    AUTO_FREE char *stat = string_copy(text ?: "");
    struct cpu_list cpus;

    /* Not sysfs_present_cpus: for a copied tree, it may fall back on this machine's CPUs. */
    if (!sysfs_read_cpus(files->root, &cpus, "/sys/devices/system/cpu/present"))
        cpus = (struct cpu_list){0};
    procfs_each_line (line, text) {
        if (text_starts_with(line, "cpu") && line[3] != ' ' &&
            procfs_number(line + 3) < CPU_LIST_LIMIT)
            cpu_list_add(&cpus, (int)procfs_number(line + 3));
    }
    cpu_list_each (cpu, &cpus)
        add_cpu(table, files, stat, cpu);
}

const struct sys_table_spec sys_cpus = {
    .name = "cpus",
    .heading = "CPUs",
    SYS_COLUMNS(cpu_columns),
    .read = read_cpus,
    .shows_sum = true,
};

static const struct sys_column thermal_columns[] = {
    LABEL("zone", "zone", SYS_ID),
    LABEL("sensor", "sensor", SYS_WORD),
    GAUGE("tempC", "temperature_celsius", SYS_CELSIUS, 0.001, NULL),
};

static void read_thermal(struct sys_table *table, struct procfs *files)
{
    AUTO_CLOSEDIR DIR *zones = procfs_list(files, THERMAL_DIRECTORY);

    for (int zone; (zone = procfs_next_numbered(zones, "thermal_zone")) >= 0;) {
        char *type = procfs_read(files, THERMAL_DIRECTORY "/thermal_zone%d/type", zone);
        int64_t millidegrees;
        bool is_measured =
            thermal_read(files->root, format_short("thermal_zone%d", zone).text, &millidegrees);

        sys_add_row(table);
        sys_put_id(table, (uint64_t)zone);
        sys_put_text(table, type ? text_trim(type) : NULL);
        sys_put_number(table, is_measured ? (uint64_t)millidegrees : PROCFS_MISSING);
    }
    sys_table_sort(table, 0);
}

const struct sys_table_spec sys_thermal = {
    .name = "thermal",
    .heading = "Temperatures",
    SYS_COLUMNS(thermal_columns),
    .read = read_thermal,
};

static const struct sys_column interrupt_columns[] = {
    LABEL("irq", "irq", SYS_WORD),
    LABEL("cpu", "cpu", SYS_ID),
    EVENTS("all/s", "handled", NULL),
    INFO("source", "source", SYS_WORD),
};

/* "NAME: COUNT... SOURCE", with a count for each CPU of the heading, or one for them all. */
static void add_interrupt(struct sys_table *table, char *line, const struct cpu_list *cpus)
{
    const char *name = text_trim(strsep(&line, ":"));
    AUTO_FREE VEC(uint64_t) counts = {0};
    AUTO_FREE struct buffer source = {0};
    int cpu = -1;

    if (!line)
        return;
    while (counts.count < cpu_list_count(cpus) && procfs_number(line) != PROCFS_MISSING)
        vec_push(&counts, procfs_number(procfs_word(&line)));
    for (const char *word; *(word = procfs_word(&line));)
        buffer_print(&source, "%s%s", source.size ? " " : "", word);
    vec_each (count, &counts) {
        cpu = cpu_list_next(cpus, cpu);
        sys_add_row(table);
        sys_put_text(table, name);
        sys_put_id(table, counts.count == cpu_list_count(cpus) ? (uint64_t)cpu : PROCFS_MISSING);
        sys_put_number(table, *count);
        if (source.size && table->spec == &sys_interrupts)
            sys_put_text(table, buffer_text(&source));
    }
}

static void read_counts_by_cpu(struct sys_table *table, struct procfs *files)
{
    char *text = procfs_read(files, "/proc/%s", table->spec->name);
    char *heading = strsep(&text, "\n");
    struct cpu_list cpus = {0};

    for (const char *word; heading && *(word = procfs_word(&heading));) {
        if (text_starts_with(word, "CPU") && procfs_number(word + 3) < CPU_LIST_LIMIT)
            cpu_list_add(&cpus, (int)procfs_number(word + 3));
    }
    procfs_each_line (line, text)
        add_interrupt(table, line, &cpus);
}

const struct sys_table_spec sys_interrupts = {
    .name = "interrupts",
    .heading = "Interrupts",
    SYS_COLUMNS(interrupt_columns),
    .read = read_counts_by_cpu,
    .hides_idle = true,
    .spreads_cpus = true,
};

const struct sys_table_spec sys_softirqs = {
    .name = "softirqs",
    .heading = "Softirqs",
    .columns = interrupt_columns,
    .column_count = COUNT_OF(interrupt_columns) - 1, /* they have no source */
    .read = read_counts_by_cpu,
    .hides_idle = true,
    .spreads_cpus = true,
};
