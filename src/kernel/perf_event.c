#include "kernel/perf_event.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/child.h"
#include "kernel/sysfs.h"

#define OPTIONAL_ATTRIBUTES (PERF_ALL_MODES - 1)

const char perf_no_pmu_remedy[] =
    "On a board, the device tree needs a pmu node (such as \"arm,cortex-a53-pmu\") and the kernel "
    "CONFIG_HW_PERF_EVENTS. A virtual machine needs its host to pass the PMU through.";

static struct perf_event_attr with_changes(struct perf_event_attr attr, unsigned changes)
{
    if (changes & PERF_NO_LOST_COUNT)
        attr.read_format &= ~(uint64_t)PERF_FORMAT_LOST;
    if (changes & PERF_NO_CONTEXT_SWITCH)
        attr.context_switch = 0;
    if (changes & PERF_NO_CLOCKID) {
        attr.use_clockid = 0;
        attr.clockid = 0;
    }
    if (changes & PERF_NO_MMAP2) {
        attr.mmap |= attr.mmap2;
        attr.mmap2 = attr.comm_exec = 0;
    }
    if (changes & PERF_NO_PRECISION)
        attr.precise_ip = 0;
    if (changes & PERF_ALL_MODES) {
        attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = 0;
        attr.exclude_host = attr.exclude_guest = 0;
    }
    if (changes & PERF_USER_ONLY) {
        attr.exclude_kernel = attr.exclude_hv = 1;
        attr.exclude_callchain_kernel |= (attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    }
    return attr;
}

/* The bits of `changes` that would alter `attr`. */
static unsigned effective_changes(const struct perf_event_attr *attr, unsigned changes)
{
    for (unsigned change = 1; change <= PERF_USER_ONLY; change <<= 1) {
        struct perf_event_attr changed = with_changes(*attr, change);

        if (memcmp(&changed, attr, sizeof(changed)) == 0)
            changes &= ~change;
    }
    return changes;
}

static int try_open(const struct perf_event_attr *attr, const struct perf_request *request,
                    unsigned changes)
{
    const struct perf_place *place = &request->place;
    int fd;

    /* PERF_FLAG_FD_CLOEXEC would be one more thing for an old kernel to refuse. */
    do {
        struct perf_event_attr changed = with_changes(*attr, changes);

        fd = (int)syscall(SYS_perf_event_open, &changed, place->pid, place->cpu, request->group_fd,
                          place->is_cgroup ? PERF_FLAG_PID_CGROUP : 0UL);
        if (fd < 0)
            fd = -errno;
    } while (fd == -EMFILE && descriptor_limit_raise());
    if (fd >= 0)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}

static bool is_refused_attribute(int status)
{
    return status == -EINVAL || status == -E2BIG || status == -EOPNOTSUPP || status == -EOVERFLOW;
}

/* Gives up `droppable` one by one until the event opens, then takes back what was not at fault. */
static int open_dropping(const struct perf_event_attr *attr, const struct perf_request *request,
                         unsigned droppable, unsigned *changes)
{
    int fd = try_open(attr, request, *changes);
    unsigned last = 0;

    for (unsigned left = droppable; left && is_refused_attribute(fd); left &= ~last) {
        last = left & -left;
        *changes |= last;
        fd = try_open(attr, request, *changes);
    }
    if (fd < 0 || !(*changes & droppable & ~last))
        return fd;
    close(fd);
    for (unsigned change = 1; change < last; change <<= 1) {
        fd = *changes & change ? try_open(attr, request, *changes & ~change) : -1;
        if (fd >= 0) {
            close(fd);
            *changes &= ~change;
        }
    }
    return try_open(attr, request, *changes);
}

static bool is_hardware(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
           attr->type != PERF_TYPE_BREAKPOINT;
}

static int explain_permission(const struct perf_request *request, struct error *err)
{
    bool is_wide = request->place.pid == -1 || request->place.is_cgroup;
    int needed = is_wide ? 0 : 1;
    int level = (int)sysfs_kernel_setting("perf_event_paranoid", 0);

    error_set(err, EACCES, "no permission to measure %s%s (kernel.perf_event_paranoid is %d)",
              request->name, is_wide ? " on whole CPUs" : "", level);
    if (geteuid() == 0)
        return error_remedy(err, "A container or a security module forbids it: allow "
                                 "perf_event_open, and add CAP_PERFMON or CAP_SYS_ADMIN.");
    if (level > needed)
        return error_remedy(
            err, "Run as root, or have root run: sysctl kernel.perf_event_paranoid=%d", needed);
    return error_remedy(err, "Run as root: probes and other users' processes need it. In a "
                             "container, allow perf_event_open and add CAP_PERFMON.");
}

static int explain_watchpoint(const struct perf_request *request, int code, struct error *err)
{
    error_os(err, code, "set the watchpoint %s", request->name);
    if (code == ENOSPC)
        error_remedy(err, "A core has only a few, usually four, and debuggers take them too.");
    else if (code == EINVAL || code == EOPNOTSUPP)
        error_remedy(err, "An ARMv7 core cannot tell reads from writes, and watches only a command "
                          "or -p: use :rw. x86 cannot watch reads alone.");
    else
        error_remedy(err, "The kernel needs CONFIG_HAVE_HW_BREAKPOINT, and the firmware has to "
                          "allow debugging: look for hw-breakpoint in dmesg.");
    return -code;
}

static int explain(const struct perf_event_attr *attr, const struct perf_request *request, int code,
                   struct error *err)
{
    int64_t rate_limit;

    if (code == EACCES || code == EPERM)
        return explain_permission(request, err);
    if (attr->type == PERF_TYPE_BREAKPOINT && code != ENOSYS && code != ESRCH && code != EMFILE)
        return explain_watchpoint(request, code, err);
    if (code == ENOSYS && attr->sample_regs_user &&
        sysfs_exists("", "/proc/sys/kernel/perf_event_paranoid")) {
        error_set(err, code, "this kernel cannot sample a task's registers and stack");
        error_remedy(err, "It lacks CONFIG_HAVE_PERF_REGS. Use --call-graph fp.");
    } else if (code == ENOSYS) {
        error_set(err, code, "this kernel has no support for perf events");
        error_remedy(err, "Build it with CONFIG_PERF_EVENTS=y. In a container, allow the "
                          "perf_event_open system call.");
    } else if ((code == ENOENT || code == ENXIO) && is_hardware(attr)) {
        code = -error_set(err, ENOENT, "no PMU here has the event %s", request->name);
        error_remedy(err, "`perch list` shows the events here. %s", perf_no_pmu_remedy);
    } else if (code == EOPNOTSUPP && attr->exclude_idle) {
        error_set(err, code, "this PMU cannot leave out idle time, as :I asks");
    } else if (code == EOPNOTSUPP && attr->sample_period && is_hardware(attr)) {
        error_set(err, code, "the PMU cannot sample %s: it has no interrupt", request->name);
        error_remedy(err, "Sample with -e cpu-clock, or give the device tree's pmu node its "
                          "interrupts.");
    } else if (code == EINVAL && attr->freq &&
               sysfs_read_i64("", &rate_limit, "/proc/sys/kernel/perf_event_max_sample_rate") &&
               attr->sample_freq > (uint64_t)rate_limit) {
        error_set(err, code, "the kernel allows at most %" PRId64 " samples a second", rate_limit);
        error_remedy(err, "Lower -F, or raise kernel.perf_event_max_sample_rate.");
    } else {
        error_os(err, code, "open the event %s", request->name);
        if (code == EMFILE)
            error_remedy(err, "Raise `ulimit -Hn`, or measure fewer events, threads or CPUs.");
        else if (code == EBUSY || code == ENOSPC)
            error_remedy(err, "The hardware is taken: stop other profilers and debuggers.");
    }
    return -code;
}

int perf_event_open(struct perf_event_attr *attr, const struct perf_request *request,
                    unsigned *changes, struct error *err)
{
    if (!attr->size)
        attr->size = PERF_ATTR_SIZE_VER7;

    unsigned allowed = effective_changes(attr, ~request->refused);
    unsigned optional = allowed & OPTIONAL_ATTRIBUTES;
    /* Arm's PMUs refuse to leave out idle time even where they can leave out a mode. */
    unsigned modes = is_hardware(attr) && !attr->exclude_idle ? allowed & PERF_ALL_MODES : 0;
    unsigned made = 0;
    int fd = open_dropping(attr, request, optional | modes, &made);

    if (fd == -EACCES && (allowed & PERF_USER_ONLY) && !attr->exclude_user) {
        made = PERF_USER_ONLY;
        fd = open_dropping(attr, request, optional, &made);
        /* A core that cannot leave the kernel out needs the permission after all. */
        if (fd == -EINVAL || (fd == -EOPNOTSUPP && !attr->sample_period))
            fd = -EACCES;
    }
    if (fd < 0)
        return explain(attr, request, -fd, err);
    *attr = with_changes(*attr, made);
    *changes |= made;
    return fd;
}

static int open_quietly(struct perf_event_attr *attr, struct perf_request request)
{
    struct error ignored;
    unsigned changes = 0;

    return perf_event_open(attr, &request, &changes, &ignored);
}

int perf_event_open_quietly(struct perf_event_attr *attr, struct perf_place place, int group_fd)
{
    return open_quietly(attr, (struct perf_request){"", place, group_fd, 0});
}

int perf_event_try(struct perf_event_attr *attr, struct perf_place place, unsigned refused)
{
    int fd = open_quietly(attr, (struct perf_request){"", place, -1, refused});

    return fd < 0 ? fd : close(fd);
}

const char *perf_change_text(enum perf_change change)
{
    static const char *const texts[] = {
        "this kernel does not count lost samples by event",
        "this kernel does not give context-switch records",
        "this kernel does not offer a choice of clock",
        "this kernel does not identify mapped files",
        "this PMU has no precise sampling, so samples may land a few instructions late",
        "this core cannot tell user mode from kernel mode, so both are included",
        "user mode only: kernel.perf_event_paranoid=1, or root, would include the kernel",
    };

    return texts[__builtin_ctz(change)];
}

bool perf_event_read(int fd, struct perf_count *count)
{
    struct perf_count fresh;

    if (read(fd, &fresh, sizeof(fresh)) != (ssize_t)sizeof(fresh))
        return false;
    *count = fresh;
    return true;
}
