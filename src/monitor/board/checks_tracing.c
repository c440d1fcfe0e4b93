/* Tracepoints and probes. A probe made through perf_event_open ends with its descriptor. */
#include <errno.h>
#include <unistd.h>

#include "arch/arch.h"
#include "arch/known_loop.h"
#include "kernel/sysfs.h"
#include "kernel/tracefs.h"
#include "monitor/board/checks.h"
#include "monitor/board/trial.h"

/* `status` and `err` are from tracefs_describe. */
static void explain_no_tracepoint(struct doctor *doctor, int status, const struct error *err)
{
    const char *folder;
    struct error ignored;

    finding_add_error(doctor, FINDING_WARN, err);
    if (status == -EACCES) {
        finding_remedy(doctor, "Work as root, or have root open it to your group.");
        finding_command(doctor, "mount -o remount,mode=750,gid=%u /sys/kernel/tracing", getegid());
    } else if (tracefs_find(&folder, &ignored) == -ENOENT) {
        finding_remedy(doctor, "Tracepoints and `perch sched` need it.");
        finding_command(doctor, "mount -t tracefs tracefs /sys/kernel/tracing");
    } else if (!err->remedy[0]) {
        finding_remedy(doctor, "Build it with CONFIG_ENABLE_DEFAULT_TRACERS=y.");
    }
}

static void count_hits(struct doctor *doctor, struct trial *trial)
{
    int status = trial_count(trial);

    if (status || (trial->changes & PERF_USER_ONLY))
        finding_add_error(doctor, FINDING_WARN, &trial->err);
    else if (!trial->result)
        finding_add(doctor, FINDING_FAIL, "%s opens, but was never hit", trial->name);
    else
        finding_add(doctor, FINDING_PASS, "%s was hit", trial->name);
}

void check_tracefs(struct doctor *doctor)
{
    struct trial sleep = {
        .name = "sched:sched_switch", .attr.type = PERF_TYPE_TRACEPOINT, .work = trial_sleep};
    struct tracepoint tracepoint;
    int status = tracefs_describe(sleep.name, &doctor->arena, &tracepoint, &sleep.err);

    if (status) {
        explain_no_tracepoint(doctor, status, &sleep.err);
    } else if (!doctor->may_measure_kernel) {
        finding_add(doctor, FINDING_SKIP, "needs permission to measure the kernel");
    } else {
        sleep.attr.config = tracepoint.id;
        count_hits(doctor, &sleep);
    }
}

/* `kind` is "kprobe" or "uprobe". */
static void try_probe(struct doctor *doctor, const char *kind, const char *options,
                      struct trial *trial)
{
    const char *tracefs;
    int64_t type;

    if (sysfs_read_i64("", &type, PMU_DIRECTORY "/%s/type", kind)) {
        trial->attr.type = (uint32_t)type;
        if (trial_open(trial, (struct perf_place){.cpu = -1}) != -EACCES || geteuid() == 0) {
            count_hits(doctor, trial);
            return;
        }
        finding_add(doctor, FINDING_WARN, "the kernel has them, but only for root");
        finding_remedy(doctor, "Run `perch probe` as root.");
    } else if (tracefs_find(&tracefs, &trial->err) == 0 &&
               sysfs_exists("", "%s/%s_events", tracefs, kind)) {
        finding_add(doctor, FINDING_PASS, "offered in tracefs; before Linux 4.17 none is tried");
    } else {
        finding_add(doctor, FINDING_WARN, "this kernel has none");
        finding_remedy(doctor, "Build it with %s.", options);
    }
}

void check_kprobes(struct doctor *doctor)
{
    struct trial sleep = {
        .name = "a probe on schedule", .attr.config1 = (uintptr_t) "schedule", .work = trial_sleep};

    try_probe(doctor, "kprobe", "CONFIG_KPROBES=y and CONFIG_KPROBE_EVENTS=y", &sleep);
}

static void run_one_pass(void)
{
    known_loop(1);
}

void check_uprobes(struct doctor *doctor)
{
    /* The linker puts the ELF header at the start of the segment that holds the code. */
    extern const char __ehdr_start; /* NOLINT(bugprone-reserved-identifier) */
    struct trial call = {
        .name = "a probe in perch itself",
        .attr.config1 = (uintptr_t) "/proc/self/exe",
        .attr.config2 = (uintptr_t)known_loop - (uintptr_t)&__ehdr_start,
        .work = run_one_pass,
    };

    if (arch_native() != arch_running_kernel())
        finding_add(doctor, FINDING_SKIP, "a 64-bit kernel cannot probe this 32-bit program");
    else
        try_probe(doctor, "uprobe", "CONFIG_UPROBE_EVENTS=y", &call);
}
