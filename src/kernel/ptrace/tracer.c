#include "kernel/ptrace/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "kernel/child.h"
#include "kernel/proc/procfs.h"
#include "kernel/ptrace/shield.h"

#define FREEZE_LIMIT_NS (10 * NS_PER_S)
#define OTHER_TRACER_LIMIT_NS NS_PER_S
#define OPTIONS                                                               \
    (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
           PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

enum {
    STOPS_PER_POLL = 256,
    FREEZE_PAUSE_US = 200,
};

static struct traced_process *create_process(int tid)
{
    struct traced_process *process = memory_alloc(1, sizeof(*process));

    process->pid = tid;
    while ((process->memory = tracee_open_memory(tid)) < 0 && errno == EMFILE &&
           descriptor_limit_raise())
        continue;
    return process;
}

static struct traced_thread *add_thread(struct tracer *tracer, struct traced_process *process,
                                        int pid, int tid)
{
    struct traced_thread *thread = memory_alloc(1, sizeof(*thread));

    *thread = (struct traced_thread){.pid = pid, .tid = tid, .process = process};
    vec_push(&process->threads, thread);
    return map_put(&tracer->threads, (uint32_t)tid)->pointer = thread;
}

static void remove_thread(struct tracer *tracer, int tid, bool by_exec)
{
    struct traced_thread *thread = map_get(&tracer->threads, (uint32_t)tid);

    if (!thread)
        return;

    struct traced_process *process = thread->process;

    map_remove(&tracer->threads, (uint32_t)tid);
    vec_each (each, &process->threads)
        *each = *each == thread ? *vec_last(&process->threads) : *each;
    free(thread);
    if (--process->threads.count)
        return;
    tracer->client->process_ended(tracer->context, process, by_exec);
    close(process->memory);
    vec_free(&process->threads);
    free(process);
}

static void resume(const struct traced_thread *thread, int signal)
{
    ptrace(thread->stops_at_calls ? PTRACE_SYSCALL : PTRACE_CONT, thread->tid, 0L, (long)signal);
}

/* A vfork's parent cannot stop until the child has moved on, so that child is never frozen. */
static void go_on(struct tracer *tracer, struct traced_thread *thread, int signal)
{
    if (thread->is_leaving) {
        ptrace(PTRACE_DETACH, thread->tid, 0L, (long)signal);
        remove_thread(tracer, thread->tid, true);
    } else if (tracer->is_freezing && thread->pid == thread->process->pid) {
        thread->is_frozen = true;
        thread->signal = signal;
    } else {
        thread->transfer.is_pending = false;
        if (thread->is_job_stopped)
            ptrace(PTRACE_LISTEN, thread->tid, 0L, 0L);
        else
            resume(thread, signal);
    }
}

/* Resumes a thread that is inside a system call. A freeze stops it again once it has left. */
static void finish_call(const struct tracer *tracer, const struct traced_thread *thread)
{
    if (tracer->is_freezing)
        ptrace(PTRACE_INTERRUPT, thread->tid, 0L, 0L);
    resume(thread, 0);
}

static int event_message(int tid)
{
    unsigned long message = 0;

    ptrace(PTRACE_GETEVENTMSG, tid, 0L, &message);
    return (int)message;
}

static void begin_program(struct tracer *tracer, int pid)
{
    struct traced_thread *thread = add_thread(tracer, create_process(pid), pid, pid);

    if (!tracee_finish_exec(pid))
        return;
    tracer->client->process_began(tracer->context, thread, NULL);
    go_on(tracer, thread, 0);
}

/* Detaches, since a parent cannot reap a traced zombie, though its pidfd says that it can. */
static void end_thread(struct tracer *tracer, int tid, struct traced_thread *thread)
{
    if (thread)
        tracer->client->thread_ends(tracer->context, thread, event_message(tid));
    ptrace(PTRACE_DETACH, tid, 0L, 0L);
    remove_thread(tracer, tid, false);
}

static void add_child(struct tracer *tracer, const struct traced_thread *parent, int event)
{
    int tid = event_message(parent->tid), status;
    const struct map_entry *early = map_find(&tracer->early_stops, (uint32_t)tid);

    if (early)
        status = (int)early->number;
    else if (tid <= 0 || waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
        return;
    map_remove(&tracer->early_stops, (uint32_t)tid);
    if (status >> 16 == PTRACE_EVENT_EXIT) {
        end_thread(tracer, tid, NULL);
        return;
    }

    bool is_thread = sysfs_exists("", "/proc/%d/task/%d", parent->pid, tid);
    bool is_fork = !is_thread && event != PTRACE_EVENT_VFORK;
    struct traced_thread *child =
        add_thread(tracer, is_fork ? create_process(tid) : parent->process,
                   is_thread ? parent->pid : tid, tid);

    if (is_fork)
        tracer->client->process_began(tracer->context, child, parent->process);
    child->is_job_stopped = WSTOPSIG(status) != SIGTRAP;
    go_on(tracer, child, 0);
}

static void complete_transfer(struct traced_thread *thread)
{
    short_transfer_complete(&thread->transfer, thread->tid, thread->process->memory,
                            thread->process->spare_code);
}

void tracer_mend_call(struct traced_thread *thread, int signal)
{
    interrupted_call_mend(&thread->interrupted, thread->tid, thread->process->memory, signal);
    short_transfer_find(&thread->transfer, thread->tid, thread->process->memory, signal);
    complete_transfer(thread);
}

static void handle(struct tracer *tracer, int tid, int status)
{
    struct traced_thread *thread = map_get(&tracer->threads, (uint32_t)tid);
    int event = status >> 16, signal = WSTOPSIG(status);

    if (!WIFSTOPPED(status)) {
        remove_thread(tracer, tid, false);
        map_remove(&tracer->early_stops, (uint32_t)tid);
        tracer->client->reaped(tracer->context, tid, status);
    } else if (event == PTRACE_EVENT_EXIT) {
        end_thread(tracer, tid, thread);
    } else if (event == PTRACE_EVENT_EXEC) {
        /* Any thread may exec, and takes the leader's id. */
        remove_thread(tracer, event_message(tid), true);
        remove_thread(tracer, tid, true);
        begin_program(tracer, tid);
    } else if (!thread) {
        map_put(&tracer->early_stops, (uint32_t)tid)->number = (uint32_t)status;
    } else if (event && event != PTRACE_EVENT_STOP) {
        add_child(tracer, thread, event);
        finish_call(tracer, thread);
    } else if (signal == SYSTEM_CALL_STOP) {
        thread->is_in_call = !thread->is_in_call;
        tracer->client->takes_call(tracer->context, thread);
        finish_call(tracer, thread);
    } else {
        bool is_taken = !event && tracer->client->takes_signal(tracer->context, thread, signal);

        thread->is_job_stopped = event && signal != SIGTRAP;
        if (!is_taken && !thread->is_job_stopped)
            tracer_mend_call(thread, event ? 0 : signal);
        go_on(tracer, thread, event || is_taken ? 0 : signal);
    }
}

void tracer_adopt(struct tracer *tracer, int pid)
{
    ptrace(PTRACE_SETOPTIONS, pid, 0L, OPTIONS);
    begin_program(tracer, pid);
}

/* The tracer of a perch that was killed just now may still be on its way out. */
static void await_other_tracer(int pid)
{
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + OTHER_TRACER_LIMIT_NS;
    char status[512];

    while (sysfs_read("", status, sizeof(status), "/proc/%d/status", pid) &&
           (int64_t)procfs_field(status, "TracerPid") > 0 && clock_ns(CLOCK_MONOTONIC) < deadline)
        usleep(FREEZE_PAUSE_US);
}

int tracer_attach(struct tracer *tracer, int pid, struct error *err)
{
    await_other_tracer(pid);

    struct traced_process *process = create_process(pid);
    int code = process->memory < 0 ? EPERM : ESRCH;

    /* A thread that starts before its parent is seized shows in the next round. */
    for (size_t known = SIZE_MAX; process->memory >= 0 && known != process->threads.count;) {
        AUTO_CLOSEDIR DIR *threads = procfs_threads(pid);

        known = process->threads.count;
        for (int tid; (tid = procfs_next_numbered(threads, "")) > 0;) {
            if (map_find(&tracer->threads, (uint32_t)tid))
                continue;
            if (ptrace(PTRACE_SEIZE, tid, 0L, OPTIONS) == 0)
                add_thread(tracer, process, pid, tid);
            else
                code = errno;
        }
    }
    if (process->threads.count)
        return 0;
    close(process->memory);
    free(process);
    error_os(err, code, "attach to process %d", pid);
    if (code != EPERM)
        return -code;
    return tracee_remedy(err, "End the debugger or the other perch that traces it. ");
}

bool tracer_poll(struct tracer *tracer)
{
    for (int i = 0; i < STOPS_PER_POLL; i++) {
        int status, tid = waitpid(-1, &status, __WALL | WNOHANG);

        if (tid <= 0)
            return false;
        handle(tracer, tid, status);
    }
    return true;
}

static bool is_all_frozen(const struct tracer *tracer)
{
    map_each (entry, &tracer->threads) {
        if (!((const struct traced_thread *)entry->pointer)->is_frozen)
            return false;
    }
    return true;
}

bool tracer_freeze(struct tracer *tracer)
{
    /* If perch died before it had mended an interrupted call, the thread would see EINTR. */
    AUTO_FREE_WITH(shield_release) __attribute__((unused)) const sigset_t original = shield_hold();
    const uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + FREEZE_LIMIT_NS;

    tracer->is_freezing = true;
    map_each (entry, &tracer->threads) {
        const struct traced_thread *thread = entry->pointer;

        if (!thread->is_frozen)
            ptrace(PTRACE_INTERRUPT, thread->tid, 0L, 0L);
    }
    while (tracer_poll(tracer) || !is_all_frozen(tracer)) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline)
            return false;
        usleep(FREEZE_PAUSE_US);
    }
    return true;
}

void tracer_thaw(struct tracer *tracer)
{
    tracer->is_freezing = false;
    map_each (entry, &tracer->threads) {
        struct traced_thread *thread = entry->pointer;

        if (!thread->is_frozen)
            continue;

        complete_transfer(thread); /* the first freeze comes before there is spare code */

        /* Make it report its job-control stop again: PTRACE_LISTEN works only in that stop. */
        if (thread->is_job_stopped)
            ptrace(PTRACE_INTERRUPT, thread->tid, 0L, 0L);
        resume(thread, thread->signal);
        thread->is_frozen = thread->transfer.is_pending = false;
    }
}

struct traced_thread *tracer_idle_thread(const struct traced_process *process)
{
    vec_each (thread, &process->threads) {
        if ((*thread)->is_frozen && !(*thread)->signal)
            return *thread;
    }
    return NULL;
}

void tracer_detach(struct tracer *tracer)
{
    while (tracer->threads.count) {
        struct traced_thread *thread = map_next(&tracer->threads, NULL)->pointer;

        interrupted_call_release(&thread->interrupted, thread->tid);
        ptrace(PTRACE_DETACH, thread->tid, 0L, (long)thread->signal);
        remove_thread(tracer, thread->tid, false);
    }
    map_each (entry, &tracer->early_stops)
        ptrace(PTRACE_DETACH, (int)entry->key, 0L, 0L);
    map_free(&tracer->threads);
    map_free(&tracer->early_stops);
}
