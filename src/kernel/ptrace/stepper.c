#include "kernel/ptrace/stepper.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"

#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE))
#define WAIT_SLICE_NS (5 * NS_PER_MS)

enum {
    NO_STOP = 0,
    HAS_ENDED = -1,
    INTERRUPT_STOP = PTRACE_EVENT_STOP << 8 | SIGTRAP,
    RSEQ_POINTER_OFFSET = 8,
};

/* The event and the signal of a stop, which stays for the tracer to find. */
static int peek_stop(int tid)
{
    siginfo_t change = {0};

    if (waitid(P_PID, (id_t)tid, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) < 0)
        return HAS_ENDED;
    return !change.si_pid ? NO_STOP : change.si_code == CLD_TRAPPED ? change.si_status : HAS_ENDED;
}

/* NO_STOP if the thread has gone to sleep in the kernel instead. */
static int await_stop(const struct traced_thread *thread)
{
    sigset_t child;
    int stop;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    while ((stop = peek_stop(thread->tid)) == NO_STOP) {
        if (sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = WAIT_SLICE_NS}) > 0)
            continue;

        char state = tracee_signals(thread->tid).state;

        if (state != 'R' && state != 't')
            return state == 'S' || state == 'D' ? NO_STOP : HAS_ENDED;
    }
    return stop;
}

/* A thread may be killed while it is held, and after an exec its id may be another thread's. */
static bool is_still_held(struct stepper *stepper)
{
    int stop = peek_stop(stepper->thread->tid);

    stepper->is_gone |= stop <= NO_STOP || (stop >> 8 && stop >> 8 != PTRACE_EVENT_STOP);
    return !stepper->is_gone;
}

/* False if something else stops the thread first. */
static bool run_to_trap(struct stepper *stepper, int request)
{
    int tid = stepper->thread->tid, stop;
    siginfo_t info;

    /* A job-control stop can come before a queued trap. Go on, so that no trap stays queued. */
    do {
        ptrace(request, tid, 0L, 0L);
        while ((stop = await_stop(stepper->thread)) == NO_STOP)
            ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
        stepper->must_stop_again |= stop >> 8 == PTRACE_EVENT_STOP;
    } while (stop >> 8 == PTRACE_EVENT_STOP &&
             tracee_signals(tid).own_pending & SIGNAL_BIT(SIGTRAP));

    stepper->is_gone = stop >> 8 && stop >> 8 != PTRACE_EVENT_STOP;
    if (stop >> 8 || ptrace(PTRACE_GETSIGINFO, tid, 0L, &info) < 0)
        return false;

    /* A fault is dropped. It comes again, and at the right address, when the thread goes on. */
    if (info.si_code <= 0 || !(SIGNAL_BIT(stop) & (FAULTS | SIGNAL_BIT(SIGTRAP))))
        stepper->signal = stop;
    return stop == SIGTRAP && !stepper->signal;
}

static bool run_in_pad(struct scratch_pad *pad, struct code code, uint64_t *values)
{
    struct stepper *stepper = (struct stepper *)pad;
    struct tracee_registers registers = stepper->registers;
    size_t size = registers.arch->hooking->register_count * sizeof(*values);
    int tid = stepper->thread->tid;

    memcpy(registers.values, values, size);
    if (!tracee_write(stepper->thread->process->memory, pad->address, code.bytes, code.size) ||
        !tracee_set_registers(tid, &registers))
        return false;
    run_to_trap(stepper, PTRACE_CONT);
    if (stepper->is_gone || !tracee_get_registers(tid, &registers))
        return false;
    memcpy(values, registers.values, size);
    return tracee_program_counter(&registers) != pad->address;
}

static void decode_next(struct stepper *stepper)
{
    const struct tracee_registers *registers = &stepper->registers;
    ssize_t size = pread(stepper->thread->process->memory, stepper->code, sizeof(stepper->code),
                         (off_t)tracee_program_counter(registers));
    struct operation *next = &stepper->next;

    stepper->code_size = (size_t)MAX(size, 0);
    *next = registers->arch->hooking->stepping->decode(
        &(struct code){stepper->code, stepper->code_size}, registers->values);
    if (size < 4 || (next->kind == OPERATION_STORE && next->address == stepper->rseq_pointer))
        *next = operation_of(OPERATION_UNSTEPPABLE);
}

/* When the thread goes on, the kernel may move it: back to a system call, or out of an rseq. */
static bool may_be_moved(struct stepper *stepper)
{
    const struct tracee_registers *registers = &stepper->registers;
    const struct hooking_ops *ops = registers->arch->hooking;
    uint64_t configuration[3], section = 0;

    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, stepper->thread->tid, sizeof(configuration),
               configuration) > 0 &&
        configuration[0]) {
        stepper->rseq_pointer = configuration[0] + RSEQ_POINTER_OFFSET;
        tracee_read(stepper->thread->process->memory, stepper->rseq_pointer, &section,
                    sizeof(section));
    }
    return section ||
           (ops->original_call != NO_REGISTER && (int64_t)tracee_call_number(registers) >= 0 &&
            (int64_t)registers->values[ops->call_result] < 0);
}

static struct stepper stepper_of(struct traced_thread *thread)
{
    return (struct stepper){{thread->process->spare_code + SHORT_TRANSFER_CODE_SIZE, run_in_pad},
                            .thread = thread};
}

static bool read_registers(struct stepper *stepper)
{
    struct tracee_registers *registers = &stepper->registers;

    if (!tracee_get_registers(stepper->thread->tid, registers))
        return false;

    /* At the start of a signal's handler, the kernel leaves the Thumb bit in it. */
    registers->values[registers->arch->hooking->program_counter] &= ~registers->arch->mode_bits;
    return true;
}

bool stepper_hold(struct stepper *stepper, struct traced_thread *thread)
{
    struct tracee_signals signals = tracee_signals(thread->tid);
    int tid = thread->tid;

    *stepper = stepper_of(thread);

    /* A trap would make the kernel reset an ignored SIGTRAP. */
    if (signals.state != 'R' || (signals.own_pending | signals.set_ignored) & SIGNAL_BIT(SIGTRAP) ||
        ptrace(PTRACE_INTERRUPT, tid, 0L, 0L) < 0 || await_stop(thread) != INTERRUPT_STOP)
        return false;
    tracer_mend_call(thread, 0);
    if (!read_registers(stepper))
        return false;

    /* Steps hold signals back, but one that the thread has just raised must come first. */
    signals = tracee_signals(tid);
    if (may_be_moved(stepper) || signals.pending & ~signals.blocked)
        stepper->next = operation_of(OPERATION_UNSTEPPABLE);
    else
        decode_next(stepper);
    return true;
}

/* Signals wait until the release. The kernel would reset the handler of a blocked trap or fault. */
static bool mask_signals(struct stepper *stepper)
{
    uint64_t mask = ~(FAULTS | SIGNAL_BIT(SIGTRAP));
    int tid = stepper->thread->tid;

    return stepper->is_masked =
               stepper->is_masked ||
               (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &stepper->signal_mask) == 0 &&
                ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask) == 0);
}

static bool run_next(struct stepper *stepper)
{
    struct tracee_registers *registers = &stepper->registers;
    const struct stepping_ops *ops = registers->arch->hooking->stepping;
    int tid = stepper->thread->tid;
    bool has_run;

    if (stepper->next.kind == OPERATION_UNSTEPPABLE || !mask_signals(stepper))
        return false;
    if (ops->step_displaced) {
        has_run = ops->step_displaced(&(struct code){stepper->code, stepper->code_size},
                                      registers->values, &stepper->pad);
        has_run &= !stepper->is_gone && tracee_set_registers(tid, registers);
    } else {
        has_run = run_to_trap(stepper, PTRACE_SINGLESTEP) && tracee_get_registers(tid, registers);
    }
    return has_run && !stepper->signal && !stepper->must_stop_again;
}

bool stepper_step(struct stepper *stepper)
{
    if (!is_still_held(stepper) || !run_next(stepper))
        return false;
    decode_next(stepper);
    return true;
}

static void restore(const struct stepper *stepper)
{
    int tid = stepper->thread->tid;

    if (stepper->is_masked)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof(stepper->signal_mask), &stepper->signal_mask);
    if (stepper->must_stop_again)
        ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
}

void stepper_release(struct stepper *stepper)
{
    if (!is_still_held(stepper))
        return;
    restore(stepper);
    ptrace(PTRACE_CONT, stepper->thread->tid, 0L, (long)stepper->signal);
}

unsigned stepper_step_stopped(struct traced_thread *thread, uint64_t reach, unsigned limit)
{
    struct stepper stepper = stepper_of(thread);
    unsigned count = 0;

    if (!read_registers(&stepper))
        return 0;
    for (uint64_t first = tracee_program_counter(&stepper.registers);
         count < limit && tracee_program_counter(&stepper.registers) - first + reach <= 2 * reach;
         count++) {
        decode_next(&stepper);
        if (!run_next(&stepper))
            break;
    }
    restore(&stepper);
    if (stepper.signal)
        syscall(SYS_tkill, thread->tid, stepper.signal);

    /* The wait may have taken the notice of another thread's stop. */
    raise(SIGCHLD);
    return count + (stepper.signal || stepper.must_stop_again);
}
