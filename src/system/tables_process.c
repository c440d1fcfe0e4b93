/* Processes, each followed by its threads. */
#include <pwd.h>

#include "base/io/file.h"
#include "base/number.h"
#include "kernel/proc/proc_task.h"
#include "system/sys_tables.h"

#define CPU_TIME(title, key) TIME(title, key, SYS_RATE, SYS_FRACTION, PROCFS_TICK_S)

static const struct sys_column process_columns[] = {
    LABEL("pid", "pid", SYS_ID),
    LABEL("tid", "tid", SYS_ID),
    INFO("user", "user", SYS_WORD),
    INFO("S", "state", SYS_WORD),
    INFO("core", "last_cpu", SYS_ID),
    INFO("affinity", "affinity", SYS_WORD),
    INFO("policy", "policy", SYS_WORD),
    INFO("prio", "realtime_priority", SYS_ID),
    INFO("nice", "nice", SYS_ID),
    CPU_TIME("cpu%", "cpu"),
    CPU_TIME(NULL, "user_cpu"),
    CPU_TIME("sys%", "system_cpu"),
    EVENTS("faults/s", "minor_faults", NULL),
    EVENTS("major/s", "major_faults", NULL),
    EVENTS("waits/s", "voluntary_switches", NULL),
    EVENTS("preempts/s", "involuntary_switches", NULL),
    GAUGE("rss", "rss_bytes", SYS_BYTES, KIB, NULL),
    GAUGE("pss", "pss_bytes", SYS_BYTES, KIB, NULL),
    BYTES("read/s", "read", 1, NULL),
    BYTES("write/s", "write", 1, NULL),
    INFO("name", "comm", SYS_WORD),
};

struct scan {
    struct sys_table *table;
    struct procfs *files;
    struct map user_names; /* by uid */
};

static void read_user_names(struct scan *scan)
{
    AUTO_FCLOSE FILE *file = procfs_open(scan->files, "/etc/passwd");

    for (const struct passwd *user; file && (user = fgetpwent(file));) {
        struct map_entry *entry = map_put(&scan->user_names, user->pw_uid);

        if (!entry->pointer)
            entry->pointer = arena_string(&scan->table->arena, user->pw_name);
    }
}

/* The effective user, as ps and top show. */
static void put_user(struct scan *scan, const char *status)
{
    const char *uids = procfs_find(status, "Uid");
    uint64_t uid = procfs_number(uids ? uids + strcspn(uids, " \t") : NULL);
    const char *name = map_get(&scan->user_names, uid);

    if (name)
        sys_put_text(scan->table, name);
    else
        sys_put_id(scan->table, uid);
}

static void put_scheduling(struct sys_table *table, const struct proc_task *task,
                           const char *status)
{
    static const char *const policies[] = {"other", "fifo", "rr",       "batch",
                                           NULL,    "idle", "deadline", "ext"};
    const char *affinity = procfs_find(status, "Cpus_allowed_list");

    sys_put_format(table, "%c", task->state);
    sys_put_id(table, task->last_cpu);
    sys_put_format(table, "%.*s", affinity ? (int)strcspn(affinity, "\n") : 0,
                   affinity ? affinity : "");
    sys_put_text(table, task->policy < COUNT_OF(policies) ? policies[task->policy] : NULL);
    sys_put_id(table, task->realtime_priority);
    sys_put_id(table, task->nice);
}

/*
 * `tid` is 0 for a process's row. The kernel adds up a process's threads, except for their context
 * switches: those are left missing here, so that the table adds them up. Threads get no memory.
 */
static struct sys_row *add_task(struct scan *scan, int pid, int tid, const struct proc_task *task,
                                const char *directory)
{
    struct sys_table *table = scan->table;
    struct sys_row *row = sys_add_row(table);

    /* Reading many threads takes long enough to skew their rates, so each row has its own time. */
    if (!scan->files->root[0])
        row->read_ns = procfs_uptime_ns(scan->files);

    const char *status = procfs_read(scan->files, "%s/status", directory);
    const char *thread_status = tid ? status : NULL;

    row->generation = task->start_ticks;
    row->born_ns = task->start_ticks * PROCFS_TICK_NS;
    sys_put_id(table, (uint64_t)pid);
    sys_put_id(table, tid ? (uint64_t)tid : PROCFS_MISSING);
    put_user(scan, status);
    put_scheduling(table, task, status);
    sys_put_number(table, task->user_ticks + task->system_ticks);
    sys_put_number(table, task->user_ticks);
    sys_put_number(table, task->system_ticks);
    sys_put_number(table, task->minor_faults);
    sys_put_number(table, task->major_faults);
    sys_put_number(table, procfs_field(thread_status, "voluntary_ctxt_switches"));
    sys_put_number(table, procfs_field(thread_status, "nonvoluntary_ctxt_switches"));
    sys_put_number(table, tid ? PROCFS_MISSING : procfs_field(status, "VmRSS"));
    sys_put_number(table, tid ? PROCFS_MISSING : proc_task_pss(scan->files, pid));

    const char *io = procfs_read(scan->files, "%s/io", directory);

    sys_put_number(table, procfs_field(io, "read_bytes"));
    sys_put_number(table, procfs_field(io, "write_bytes"));
    sys_put_text(table, task->comm);
    return row;
}

static void add_process(struct scan *scan, int pid, const struct proc_task *process)
{
    AUTO_CLOSEDIR DIR *threads = procfs_list(scan->files, format_short("/proc/%d/task", pid).text);

    if (!threads)
        return;

    const struct sys_row *parent =
        add_task(scan, pid, 0, process, format_short("/proc/%d", pid).text);

    for (int tid; (tid = procfs_next_numbered(threads, "")) > 0;) {
        struct number_text directory = format_short("/proc/%d/task/%d", pid, tid);
        struct proc_task thread;

        if (proc_task_parse(procfs_read(scan->files, "%s/stat", directory.text), &thread))
            add_task(scan, pid, tid, &thread, directory.text)->parent = parent;
    }
}

/* `word` is a pid or a name. */
static bool is_meant(struct procfs *files, int pid, const struct proc_task *process,
                     const char *word)
{
    uint64_t number;

    return number_parse_u64(word, &number) ? number == (uint64_t)pid
                                           : proc_task_is_named(files, pid, process, word);
}

static void read_processes(struct sys_table *table, struct procfs *files)
{
    struct scan scan = {.table = table, .files = files};
    AUTO_CLOSEDIR DIR *processes = procfs_list(files, "/proc");

    read_user_names(&scan);
    for (int pid; (pid = procfs_next_numbered(processes, "")) >= 0;) {
        struct proc_task process;

        if (proc_task_read(files, pid, &process) &&
            (!table->processes ||
             vec_any(word, table->processes, is_meant(files, pid, &process, *word))))
            add_process(&scan, pid, &process);
    }
    map_free(&scan.user_names);
}

const struct sys_table_spec sys_processes = {
    .name = "processes",
    .child_name = "threads",
    .heading = "Processes and threads",
    SYS_COLUMNS(process_columns),
    .read = read_processes,
    .hides_idle = true,
};
