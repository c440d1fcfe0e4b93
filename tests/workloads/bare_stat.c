/*
 * The kernel's share of `perch stat -e task-clock COMMAND`: it reads the main files that describe
 * the machine, opens the same events and rings, and runs the command. It parses and prints nothing.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const paths[] = {
    "/proc/cpuinfo",
    "/proc/device-tree/compatible",
    "/sys/bus/event_source/devices",
    "/sys/class/dmi/id/product_name",
    "/sys/class/hwmon",
    "/sys/class/thermal",
    "/sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq",
    "/sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count",
    "/sys/devices/system/cpu/online",
    "/sys/devices/system/cpu/present",
};

static void read_path(const char *path)
{
    static char text[8192];
    int fd = open(path, O_RDONLY);

    if (fd < 0)
        return;
    if (read(fd, text, sizeof(text)) < 0)
        syscall(SYS_getdents64, fd, text, sizeof(text));
    close(fd);
}

static int open_clock(struct perf_event_attr attr, int pid, int cpu)
{
    attr.size = sizeof(attr);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_TASK_CLOCK;
    attr.inherit = attr.exclude_kernel = 1;
    return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}

int main(int argc, char **argv)
{
    const struct perf_event_attr watch = {.comm = 1, .mmap = 1, .task = 1};
    int release[2];
    cpu_set_t cpus;
    long long count;

    for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++)
        read_path(paths[i]);
    if (argc < 2 || pipe(release) != 0 || sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
        return 1;

    int pid = fork();

    if (pid == 0) {
        close(release[1]);
        _exit(read(release[0], &count, 1) != 1 || execvp(argv[1], argv + 1));
    }

    int counter = open_clock((struct perf_event_attr){.disabled = 1, .enable_on_exec = 1}, pid, -1);

    for (int cpu = 0; cpu < CPU_COUNT(&cpus); cpu++) {
        if (mmap(NULL, 9 * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
                 open_clock(watch, pid, cpu), 0) == MAP_FAILED)
            return 1;
    }
    return write(release[1], "", 1) != 1 || wait(NULL) != pid ||
           read(counter, &count, sizeof(count)) != sizeof(count);
}
