#include "record/processes/process_scan.h"

#include <limits.h>
#include <unistd.h>

#include "kernel/proc/proc_task.h"

static const struct thread *live_thread(const struct tracker *tracker, int pid, int tid)
{
    const struct thread *thread = map_get(&tracker->machine->threads, (uint32_t)tid);

    return thread && thread->pid == pid && !thread->has_exited ? thread : NULL;
}

/* With `forks`, synthesizes a fork for each thread that lacks its leader's address space. */
static void add_threads_and_mappings(struct tracker *tracker, int pid, bool forks)
{
    DIR *threads = procfs_threads(pid);
    int last = 0;

    for (int tid; (tid = procfs_next_numbered(threads, "")) > 0; last = tid) {
        const struct thread *leader = live_thread(tracker, pid, pid);
        const struct thread *thread = live_thread(tracker, pid, tid);

        if (forks && leader && (!thread || thread->space != leader->space))
            tracker_synthesize(tracker, (struct record){.type = PERF_RECORD_FORK,
                                                        .pid = pid,
                                                        .tid = tid,
                                                        .other = {pid, pid}});
        tracker_add_thread(tracker, pid, tid);
    }
    procfs_close_list(&threads);

    /* Through its last thread, since a leader that has ended has no mappings. */
    if (last)
        tracker_add_mappings(tracker, pid, last);
}

/* A hash of the process's sizes. It is cheap, and changes with nearly every exec or mapping. */
static uint64_t read_fingerprint(int pid)
{
    char line[128];
    char *pages[4]; /* mapped, resident, shared, code; the middle two drift */

    if (!sysfs_read("", line, sizeof(line), "/proc/%d/statm", pid))
        return 0;
    procfs_split(line, pages, COUNT_OF(pages));
    return hash_mix(hash_mix(1 + procfs_number(pages[0])) + procfs_number(pages[3]));
}

void process_scan_add(struct tracker *tracker, int pid)
{
    map_put(&tracker->fingerprints, (uint32_t)pid)->number = read_fingerprint(pid);
    add_threads_and_mappings(tracker, pid, false);
}

static bool has_run_another_program(const struct thread *leader)
{
    char path[PATH_MAX] = "";

    if (readlink(format_short("/proc/%d/exe", leader->pid).text, path, sizeof(path) - 1) <= 0)
        return false;
    path[maps_path_length(path)] = '\0';
    address_space_each (mapping, leader->space) {
        if (strcmp(mapping->module->path, path) == 0)
            return false;
    }
    return true;
}

void process_scan_repair(struct tracker *tracker, int pid)
{
    struct proc_task task;

    if (!proc_process_read(pid, &task) || proc_task_has_ended(&task))
        return;
    if (!map_find(&tracker->machine->threads, (uint32_t)pid) ||
        (!live_thread(tracker, pid, pid) && task.state != 'Z'))
        tracker_synthesize(tracker,
                           (struct record){.type = PERF_RECORD_FORK,
                                           .misc = PERF_RECORD_MISC_FORK_EXEC,
                                           .pid = pid,
                                           .tid = pid,
                                           .other = {(int32_t)task.parent, (int32_t)task.parent}});
    if (live_thread(tracker, pid, pid) && has_run_another_program(live_thread(tracker, pid, pid)))
        tracker_synthesize(tracker, (struct record){.type = PERF_RECORD_COMM,
                                                    .misc = PERF_RECORD_MISC_COMM_EXEC,
                                                    .pid = pid,
                                                    .tid = pid,
                                                    .comm = task.comm});
    add_threads_and_mappings(tracker, pid, true);
}

static void add_missed_exits(struct tracker *tracker)
{
    AUTO_FREE VEC(struct record) exits = {0};

    map_each (entry, &tracker->machine->threads) {
        const struct thread *thread = entry->pointer;

        if (!thread->has_exited && thread->tid > 0 &&
            access(format_short("/proc/%d", thread->tid).text, F_OK) != 0)
            vec_push(&exits, (struct record){.type = PERF_RECORD_EXIT,
                                             .pid = thread->pid,
                                             .tid = thread->tid,
                                             .other = {thread->pid, thread->tid}});
    }
    vec_each (record, &exits)
        tracker_synthesize(tracker, *record);
}

void process_scan_repair_all(struct tracker *tracker)
{
    AUTO_CLOSEDIR DIR *processes = procfs_processes();
    struct map fingerprints = {0};

    for (int pid; (pid = procfs_next_numbered(processes, "")) > 0;) {
        const struct map_entry *before = map_find(&tracker->fingerprints, (uint32_t)pid);
        uint64_t fingerprint = map_put(&fingerprints, (uint32_t)pid)->number =
            read_fingerprint(pid);

        if (!before || before->number != fingerprint)
            process_scan_repair(tracker, pid);
    }
    map_free(&tracker->fingerprints);
    tracker->fingerprints = fingerprints;
    add_missed_exits(tracker);
}
