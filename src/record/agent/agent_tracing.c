/* What a recording does when a traced thread stops: it starts, asks something, or ends. */

#include <fnmatch.h>
#include <limits.h>
#include <sys/mman.h>

#include "kernel/child.h"
#include "kernel/privileged_exec.h"
#include "kernel/sysfs.h"
#include "record/agent/patches.h"

_Static_assert(AGENT_SIGNAL == SIGURG, "the agent includes no header of the C library");

static struct agent_process *create_process(struct agent_recorder *recorder,
                                            const struct traced_thread *thread)
{
    struct agent_process *process = memory_alloc(1, recorder->client->process_size);

    process->recorder = recorder;
    process->traced = thread->process;
    process->live_tid = thread->tid;
    process->agent.memory = thread->process->memory;
    process->agent.settings = recorder->settings;
    return process;
}

static void destroy_process(struct agent_process *process, bool by_exec)
{
    process->recorder->client->destroy(process, by_exec);
    vec_free(&process->hooks.all);
    vec_free(&process->hooks.areas);
    vec_free(&process->patches);
    vec_free(&process->code);
    free(process);
}

/* `status` tells whether all has gone well so far. A process that cannot start is destroyed. */
static int start_process(struct agent_process *process, const struct agent_process *parent,
                         int status, struct error *err)
{
    struct agent_recorder *recorder = process->recorder;
    struct agent *agent = &process->agent;

    status = status ?: recorder->client->begin(process, parent, err);
    if (status) {
        error_context(err, "cannot record the %s of %s", recorder->client->subject,
                      agent_process_leader(process)->comm);
        destroy_process(process, false);
        return status;
    }
    agent->settings.signature_mask =
        agent->arch->frames->signs_return_addresses ? arch_pointer_auth_mask() : 0;
    agent_start(agent);
    process->traced->spare_code = agent_spare_code(agent);
    process->traced->data = *vec_push(&recorder->processes, process);
    recorder->client->flush(process);
    return 0;
}

static int check_sandbox(const struct agent_process *process, struct error *err)
{
    const struct agent_recorder *recorder = process->recorder;
    bool is_inherited = recorder->records_command && recorder->installed_filters != SANDBOX_KILLS;

    vec_each (thread, &process->traced->threads) {
        enum sandbox_verdict verdict =
            sandbox_judge_thread(&process->agent, (*thread)->pid, (*thread)->tid, is_inherited);

        if (!verdict && !process->is_attached)
            verdict = recorder->installed_filters;
        if (verdict == SANDBOX_IS_SAFE)
            continue;
        error_set(err, EPERM, "its seccomp filter %s end it for the agent's system calls",
                  verdict ? "would" : "cannot be read, and might");
        return error_remedy(err,
                            "Run it without the filter, such as systemd's SystemCallFilter=.%s",
                            verdict ? ""
                                    : " Root can read filters from outside a container, with "
                                      "CONFIG_CHECKPOINT_RESTORE.");
    }
    return 0;
}

/* An earlier perch may have left its agent, and one that was killed its jumps too. */
static void recover(struct agent_process *process, int tid)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = tid};

    for (const struct maps_entry *entry; (entry = maps_next(&maps));) {
        if (*entry->path || entry->protection != (PROT_READ | PROT_EXEC) ||
            entry->end - entry->start > LARGEST_MERGED_AREAS)
            continue;
        for (uint64_t page = entry->start; page < entry->end; page += SYSTEM_PAGE_SIZE) {
            hooks_recover(&process->hooks, &process->agent, page);
            patches_recover(process, page);
        }
    }
}

static int hook_program(struct agent_recorder *recorder, const struct traced_thread *thread,
                        bool is_attached, struct error *err)
{
    struct source *source = recorder->writer.source;
    struct agent_process *process = create_process(recorder, thread);
    struct agent *agent = &process->agent;
    struct tracee_registers registers;
    int status = 0;

    process->is_attached = is_attached;
    tracker_add_mappings(source->tracker, thread->pid, thread->tid);
    if (agent->memory < 0)
        status = error_set(err, EPERM, "its memory may not be opened: run as root");
    else if (!tracee_get_registers(thread->tid, &registers))
        status = error_set(err, ENOEXEC, "this perch has no agent for its architecture");
    else
        agent->arch = registers.arch;
    status = status ?: check_sandbox(process, err);
    if (!status && is_attached)
        recover(process, thread->tid);
    if (!status && !agent->address)
        status = agent_load(agent, thread->tid, agent_process_leader(process)->space,
                            source->symbolizer, err);
    status = status ?: recorder->client->create(process, NULL, err);
    status = status ?: agent_modules_update(process, thread->tid, ANY_MODULE, err);
    return start_process(process, NULL, status, err);
}

int agent_process_attach(struct agent_recorder *recorder, struct traced_process *traced,
                         struct error *err)
{
    const struct traced_thread *thread = tracer_idle_thread(traced);

    if (!thread)
        return error_set(err, ESRCH, "process %d is ending", traced->pid);
    tracker_add_thread(recorder->writer.source->tracker, traced->pid, traced->pid);
    return hook_program(recorder, thread, true, err);
}

/* A board's shell is often static and stripped, and is only there to start the program. */
static bool is_launcher(const struct agent_recorder *recorder, int pid)
{
    static const char *const names[] = {"busybox*", "toybox*", "sh", "[bd]ash", "ash", "env"};
    const struct module *program =
        machine_thread(&recorder->writer.source->machine, pid, pid)->space->program;

    return program && array_find(name, names, fnmatch(*name, program->name, 0) == 0);
}

/* Kills the command if it cannot be hooked at its start. Any other program runs on unmeasured. */
static void take_failure(struct agent_recorder *recorder, int pid, bool is_under_way, int status,
                         const struct error *err)
{
    if (is_under_way || pid != recorder->child->pid || recorder->refusal ||
        is_launcher(recorder, pid)) {
        AUTO_FREE char *outcome = string_format("Its %s are left out.", recorder->client->figures);

        agent_writer_remark(&recorder->writer, "%s. %s", err->cause,
                            *err->remedy ? err->remedy : outcome);
        return;
    }
    recorder->refusal = status;
    recorder->refusal_error = *err;
    kill(pid, SIGKILL);
}

static void begin_fork(struct agent_recorder *recorder, const struct traced_thread *thread,
                       const struct agent_process *parent)
{
    struct agent_process *process = create_process(recorder, thread);
    struct error err = {0};

    process->agent = parent->agent;
    process->agent.memory = thread->process->memory;
    process->is_measured = parent->is_measured;
    process->loader = parent->loader;
    vec_append(&process->hooks.all, &parent->hooks.all);
    vec_append(&process->hooks.areas, &parent->hooks.areas);
    vec_append(&process->patches, &parent->patches);
    vec_append(&process->code, &parent->code);

    int status =
        start_process(process, parent, recorder->client->create(process, parent, &err), &err);

    if (status)
        take_failure(recorder, thread->pid, true, status, &err);
}

static void process_began(void *context, struct traced_thread *thread,
                          struct traced_process *parent)
{
    struct agent_recorder *recorder = context;
    struct tracker *tracker = recorder->writer.source->tracker;
    struct record record = {.type = PERF_RECORD_FORK, .pid = thread->pid, .tid = thread->pid};
    struct error err = {0};
    char name[32];

    if (parent) {
        record.other.pid = record.other.tid = parent->pid;
        tracker_synthesize(tracker, record);
        if (parent->data && !((struct agent_process *)parent->data)->is_sandboxed)
            begin_fork(recorder, thread, parent->data);
        return;
    }
    sysfs_read("", name, sizeof(name), "/proc/%d/comm", thread->pid);
    record.type = PERF_RECORD_COMM;
    record.misc = PERF_RECORD_MISC_COMM_EXEC;
    record.comm = name;
    tracker_synthesize(tracker, record);

    int status = hook_program(recorder, thread, false, &err);
    struct agent_process *process = thread->process->data;

    if (status)
        take_failure(recorder, thread->pid, false, status, &err);
    else
        hooks_apply(&process->hooks, &process->agent, thread->process);
}

static void take_loader_notice(struct agent_process *process, int tid, struct agent_answer *answer)
{
    struct agent_recorder *recorder = process->recorder;
    struct error err = {0};
    uint64_t highest = loader_list_read(&process->loader, &process->agent);

    if (highest == ANY_MODULE && recorder->client->before_unloading)
        recorder->client->before_unloading(process);

    int status = highest ? agent_modules_update(process, tid, highest, &err) : 0;

    if (status < 0)
        take_failure(recorder, process->traced->pid, process->is_measured, status, &err);
    answer->has_unloaded_code = status != 0;
    hooks_apply(&process->hooks, &process->agent, process->traced);
}

/* Traced by an ordinary user, a set-user-ID program would run without its privileges. */
static void take_exec_notice(struct agent_process *process, struct traced_thread *thread,
                             uint64_t path_address)
{
    char path[PATH_MAX] = "";

    process->recorder->client->flush(process);
    if (privileged_exec_may_be_traced())
        return;
    tracee_read(process->agent.memory, path_address, path, sizeof(path) - 1);

    AUTO_FREE char *seen =
        string_format("/proc/%d/%s/%s", thread->tid, *path == '/' ? "root" : "cwd", path);

    thread->is_leaving = privileged_exec_is_likely(seen);
    if (thread->is_leaving)
        agent_writer_remark(&process->recorder->writer,
                            "%s gains privileges, so it is left out: run as root to record it",
                            path);
}

static void take_seccomp_notice(struct agent_process *process, bool is_prctl,
                                const uint64_t *registers)
{
    struct agent_recorder *recorder = process->recorder;
    enum sandbox_verdict verdict =
        sandbox_judge_call(&process->agent, process->traced->pid, is_prctl, registers);

    recorder->installed_filters = MAX(recorder->installed_filters, verdict);
    if (verdict == SANDBOX_IS_SAFE)
        return;
    process->is_sandboxed = true;
    agent_stop(&process->agent, 0);
    agent_writer_remark(
        &recorder->writer,
        "the figures of %s end where it installs a seccomp filter, which forbids the "
        "agent's system calls: run it without its sandbox to see the rest",
        agent_process_leader(process)->comm);
}

static bool takes_signal(void *context, struct traced_thread *thread, int signal)
{
    const struct agent_client *client = ((struct agent_recorder *)context)->client;
    struct agent_process *process = thread->process->data;
    struct pending_request pending;

    if (!process)
        return false;
    if (signal != AGENT_SIGNAL || !agent_take_request(&process->agent, thread->tid, &pending))
        return client->takes_signal && client->takes_signal(process, thread, signal);

    const struct hook *hook =
        pending.request.kind == REQUEST_NOTICE
            ? vec_find(each, &process->hooks.all, each->header.self == pending.request.hook)
            : NULL;
    const int kind = hook ? hook->header.hook.kind : -1;

    process->live_tid = thread->pid == process->traced->pid ? thread->tid : process->live_tid;
    client->take_request(process, thread, &pending, kind);
    if (kind == HOOK_LOADER)
        take_loader_notice(process, thread->tid, &pending.request.answer);
    else if (kind == HOOK_EXEC)
        take_exec_notice(process, thread,
                         pending.registers[process->agent.arch->hooking->arguments[0]]);
    else if (kind == HOOK_PRCTL || kind == HOOK_SYSCALL)
        take_seccomp_notice(process, kind == HOOK_PRCTL, pending.registers);
    agent_answer(&process->agent, &pending);
    return true;
}

static void takes_call(void *context, struct traced_thread *thread)
{
    ((struct agent_recorder *)context)->client->takes_call(thread->process->data);
}

static void note_end(struct agent_recorder *recorder, int pid, int tid)
{
    tracker_synthesize(
        recorder->writer.source->tracker,
        (struct record){.type = PERF_RECORD_EXIT, .pid = pid, .tid = tid, .other = {pid, pid}});
}

static void thread_ends(void *context, struct traced_thread *thread, int wait_status)
{
    struct agent_process *process = thread->process->data;

    if (!process)
        return;
    if (thread->process->threads.count == 1)
        process->live_tid = thread->tid;
    process->recorder->client->thread_ends(process, thread, wait_status);
    if (thread->tid != thread->pid)
        note_end(context, thread->pid, thread->tid);
    vec_each (other, &process->traced->threads) {
        if (process->live_tid == thread->tid)
            process->live_tid = (*other)->tid;
    }
}

static void process_ended(void *context, struct traced_process *traced, bool by_exec)
{
    struct agent_recorder *recorder = context;
    struct agent_process *process = traced->data;

    if (process) {
        vec_each (known, &recorder->processes)
            *known = *known == process ? *vec_last(&recorder->processes) : *known;
        recorder->processes.count--;
        destroy_process(process, by_exec);
    }
    if (!by_exec)
        note_end(recorder, traced->pid, traced->pid);
}

static void reaped(void *context, int pid, int wait_status)
{
    struct child *child = ((struct agent_recorder *)context)->child;

    if (child->is_running && pid == child->pid)
        child_note_end(child, wait_status);
}

const struct tracer_client agent_tracer_client = {process_began, takes_signal,  takes_call,
                                                  thread_ends,   process_ended, reaped};
