#include "record/waits/stack_copies.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/blocking_calls.h"
#include "base/clock.h"
#include "base/text.h"
#include "kernel/proc/maps.h"
#include "kernel/proc/proc_task.h"
#include "kernel/proc/process_memory.h"
#include "kernel/ptrace/interrupted_call.h"
#include "kernel/ptrace/tracee.h"

#define ALL_COPIES_SIZE (8 * MIB)
#define LARGEST_COPY (256 * KIB)
#define SMALLEST_COPY (4 * KIB)
#define QUIET_NS (50 * NS_PER_MS)

enum {
    TRACER_PRIORITY = 99
};

static void read_bounds(struct stack_copies *copies, int tid)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = tid};

    while (maps_next(&maps)) {
        if (maps.entry.protection & PROT_WRITE) {
            vec_push(&copies->bounds, maps.entry.start);
            vec_push(&copies->bounds, maps.entry.end);
        }
    }
}

void stack_copies_open(struct stack_copies *copies, const struct thread_waits *waits)
{
    size_t count = waits->threads.count;
    size_t room = MAX(MIN(ALL_COPIES_SIZE / count, LARGEST_COPY), SMALLEST_COPY) & ~(size_t)7;
    size_t size = count * (sizeof(struct copied_thread) + 2 * room);
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    *copies = (struct stack_copies){.threads = memory_check(memory == MAP_FAILED ? NULL : memory),
                                    .count = count,
                                    .room = room,
                                    .mapped_size = size};
    for (size_t i = 0; i < count; i++) {
        struct copied_thread *thread = &copies->threads[i];

        thread->tid = waits->threads.items[i].tid;
        thread->asleep.bytes = (uint8_t *)(copies->threads + count) + 2 * i * room;
        thread->stopped.bytes = thread->asleep.bytes + room;

        /* A leader that has ended has no mappings. */
        if (!copies->bounds.count)
            read_bounds(copies, thread->tid);
    }
}

void stack_copies_close(struct stack_copies *copies)
{
    munmap(copies->threads, copies->mapped_size);
    vec_free(&copies->bounds);
}

/* It keeps within the stack's mapping, since the next one may be a device's. */
static void copy_bytes(const struct stack_copies *copies, int tid, struct stack_copy *copy)
{
    uint64_t start = copy->registers[copy->arch->frames->stack_pointer];
    size_t next = lower_bound(i, copies->bounds.count, copies->bounds.items[i] <= start);
    uint64_t size = next % 2 ? copies->bounds.items[next] - start : 0;

    copy->size = process_memory_read(tid, start, copy->bytes, (size_t)MIN(size, copies->room));
}

void stack_copies_read(const struct stack_copies *copies, const struct thread_waits *waits,
                       struct copied_thread *thread)
{
    const struct thread_wait *wait = thread_waits_find(waits, thread->tid);
    struct stack_copy *copy = &thread->asleep;

    *copy = (struct stack_copy){.bytes = copy->bytes};
    if (!wait || !wait->stack_pointer || !waits->arch)
        return;
    copy->arch = waits->arch;
    copy->registers[copy->arch->frames->stack_pointer] = wait->stack_pointer;
    copy->registers[copy->arch->frames->program_counter] = wait->program_counter;
    copy_bytes(copies, thread->tid, copy);
    if (!thread_wait_is_unchanged(wait))
        copy->arch = NULL;
}

/*
 * A stop makes a write return what it has sent so far, and may confuse a driver's ioctl. A call
 * that the kernel does not restart is made again, but its timeout would start afresh.
 */
static bool is_harmed_by_stop(const struct arch_ops *arch, int tid)
{
    struct thread_wait wait = thread_wait_blank(tid, 'S');

    thread_wait_read_call(&wait);
    if (wait.call_number < 0)
        return false;

    const struct blocking_call *call = blocking_call_find(arch, wait.call_number);

    if (!call)
        return true;
    for (const struct waiting_call *each = arch->hooking->waiting_calls; each->number; each++) {
        uint64_t timeout = wait.arguments[each->timeout_argument];

        if (each->number == wait.call_number)
            return each->is_in_milliseconds ? (int32_t)timeout >= 0
                                            : each->timeout_argument && timeout;
    }
    if (text_starts_with(call->name, "recv"))
        return wait.arguments[strcmp(call->name, "recvmsg") == 0 ? 2 : 3] & MSG_WAITALL;
    if (call->kind == BLOCKS_ON_DESCRIPTOR)
        return !text_starts_with(call->name, "read") && !text_starts_with(call->name, "accept");
    return call->kind == BLOCKS_OTHERWISE;
}

static void copy_and_release(const struct stack_copies *copies, int tid, int status)
{
    size_t index = lower_bound(i, copies->count, copies->threads[i].tid < tid);
    struct copied_thread *thread = &copies->threads[MIN(index, copies->count - 1)];
    int signal = status >> 16 ? 0 : WSTOPSIG(status), memory = tracee_open_memory(tid);
    struct interrupted_call interrupted = {0};
    struct tracee_registers registers;

    if (thread->tid == tid && tracee_get_registers(tid, &registers)) {
        thread->stopped.arch = registers.arch;
        tracee_frame_registers(&registers, thread->stopped.registers);
        copy_bytes(copies, tid, &thread->stopped);
        __atomic_store_n(&thread->has_stopped, true, __ATOMIC_RELEASE);
    }

    /* A job's stop, as by Ctrl-Z, interrupts calls without perch too. */
    if (signal || WSTOPSIG(status) == SIGTRAP)
        interrupted_call_mend(&interrupted, tid, memory, signal);
    interrupted_call_release(&interrupted, tid);
    ptrace(PTRACE_DETACH, tid, 0L, (long)signal);
    close(memory);
}

/* False once no thread is traced. */
static bool release_stopped(const struct stack_copies *copies)
{
    int tid, status;

    while ((tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0) {
        if (WIFSTOPPED(status))
            copy_and_release(copies, tid, status);
    }
    return tid == 0;
}

/* The tracer's exit frees a thread in state D, which has no interrupted call to mend. */
static bool may_any_stop(const struct stack_copies *copies, int pid)
{
    for (size_t i = 0; i < copies->count; i++) {
        const struct copied_thread *thread = &copies->threads[i];
        struct proc_task task;

        if (thread->refusal == EINPROGRESS && !thread->has_stopped &&
            proc_thread_read(pid, thread->tid, &task) && !strchr("DZ", task.state))
            return true;
    }
    return false;
}

/*
 * The tracer is a process of its own, which no signal to perch reaches. It waits past the deadline
 * for a thread that is kept from the CPU, since that thread's interrupted call must be restarted.
 */
static void trace(const struct stack_copies *copies, const struct thread_waits *waits, int kept_fd,
                  uint64_t deadline_ns)
{
    sigset_t signals;

    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, "perch-tracer");
    procfs_close_all_but(kept_fd);
    for (size_t i = 0; i < copies->count && clock_ns(CLOCK_MONOTONIC) < deadline_ns; i++) {
        struct copied_thread *thread = &copies->threads[i];

        if (!thread->wants_stop || is_harmed_by_stop(waits->arch, thread->tid))
            continue;
        thread->refusal = ptrace(PTRACE_SEIZE, thread->tid, 0L, 0L) < 0 ? errno : EINPROGRESS;
        ptrace(PTRACE_INTERRUPT, thread->tid, 0L, 0L);
        release_stopped(copies);
    }
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    while (release_stopped(copies) &&
           (sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = QUIET_NS}) > 0 ||
            may_any_stop(copies, waits->pid)))
        continue;
}

void stack_copies_stop(const struct stack_copies *copies, const struct thread_waits *waits,
                       int patience_ms)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)patience_ms * NS_PER_MS;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return;

    pid_t tracer = fork();

    if (tracer == 0) {
        trace(copies, waits, ends[1], deadline_ns);
        _exit(0);
    }
    close(ends[1]);
    if (tracer > 0) {
        /* A stopped thread must not wait while others keep the tracer from the CPU. */
        syscall(SYS_sched_setscheduler, tracer, SCHED_FIFO, &(int){TRACER_PRIORITY});
        waitpid(tracer, NULL,
                poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, patience_ms) > 0 ? 0 : WNOHANG);
    }
    close(ends[0]);
}
