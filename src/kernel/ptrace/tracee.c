#include "kernel/ptrace/tracee.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/blocking_calls.h"
#include "kernel/proc/procfs.h"

#define IGNORED_BY_DEFAULT \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))
#define THUMB_BIT 0x20
#define IT_BITS 0x0600fc00

enum {
    ARM_SET_SYSCALL = 23, /* a ptrace request */
    /* The kernel's own results, for a call that it will restart. */
    RESTART_FIRST = -512,
    RESTART_WITH_BLOCK = -516,
    LARGEST_ERRNO = 4095,
};

bool tracee_get_registers(int tid, struct tracee_registers *registers)
{
    uint8_t bytes[sizeof(registers->values)];
    struct iovec set = {bytes, sizeof(bytes)};

    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &set) < 0)
        return false;
    for (const struct arch_ops *arch = arch_native(); arch; arch = arch->compat) {
        if (set.iov_len != arch->hooking->register_count * arch->word_size)
            continue;
        *registers = (struct tracee_registers){.arch = arch};
        for (size_t i = 0; i < arch->hooking->register_count; i++)
            memcpy(&registers->values[i], bytes + i * arch->word_size, arch->word_size);
        return true;
    }
    return false;
}

bool tracee_set_registers(int tid, const struct tracee_registers *registers)
{
    const struct arch_ops *arch = registers->arch;
    uint8_t bytes[sizeof(registers->values)];

    for (size_t i = 0; i < arch->hooking->register_count; i++)
        memcpy(bytes + i * arch->word_size, &registers->values[i], arch->word_size);
    return ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS,
                  &(struct iovec){bytes, arch->hooking->register_count * arch->word_size}) == 0;
}

void tracee_move(int tid, struct tracee_registers *registers, uint64_t address)
{
    const struct hooking_ops *ops = registers->arch->hooking;

    registers->values[ops->program_counter] = address;
    if (ops->thumb_status != NO_REGISTER)
        registers->values[ops->thumb_status] &= ~(uint64_t)IT_BITS;
    tracee_set_registers(tid, registers);
}

static uint64_t set_of(const char *status, const char *key)
{
    return strtoull(procfs_find(status, key) ?: "", NULL, 16);
}

struct tracee_signals tracee_signals(int tid)
{
    char status[8192];

    sysfs_read("", status, sizeof(status), "/proc/%d/status", tid);

    struct tracee_signals signals = {.state = *(procfs_find(status, "State") ?: ""),
                                     .caught = set_of(status, "SigCgt"),
                                     .blocked = set_of(status, "SigBlk"),
                                     .set_ignored = set_of(status, "SigIgn"),
                                     .own_pending = set_of(status, "SigPnd")};

    signals.ignored = signals.set_ignored | (IGNORED_BY_DEFAULT & ~signals.caught);
    signals.pending = signals.own_pending | set_of(status, "ShdPnd");
    signals.due = signals.pending & signals.caught & ~signals.blocked;
    return signals;
}

int tracee_remedy(struct error *err, const char *first_advice)
{
    bool is_restricted = sysfs_kernel_setting("yama/ptrace_scope", 0);

    if (geteuid() == 0)
        return error_remedy(err, "%sA container needs CAP_SYS_PTRACE.", first_advice);
    return error_remedy(err, "Run as root%s.",
                        is_restricted ? ", or set kernel.yama.ptrace_scope to 0" : "");
}

int tracee_open_memory(int tid)
{
    return open(format_short("/proc/%d/mem", tid).text, O_RDWR | O_CLOEXEC);
}

bool tracee_read(int memory, uint64_t address, void *bytes, size_t size)
{
    return pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool tracee_write(int memory, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

/* Signals that came while perch had the thread run. */
struct held_signals {
    uint64_t mask;    /* the thread's own, if `blocked` is not 0 */
    uint64_t blocked; /* the kernel has queued these again, with their siginfo */
    uint64_t dropped; /* SIGSTOP, and all before Linux 3.11 */
};

/* Returns the signal with which the thread goes on. */
static int hold_signal(int tid, int signal, struct held_signals *held)
{
    uint64_t bit = SIGNAL_BIT(signal);

    if (signal == SIGSTOP ||
        (!held->blocked && ptrace(PTRACE_GETSIGMASK, tid, sizeof(held->mask), &held->mask) < 0)) {
        held->dropped |= bit;
        return 0;
    }
    held->blocked |= bit;
    ptrace(PTRACE_SETSIGMASK, tid, sizeof(held->mask), &(uint64_t){held->mask | held->blocked});
    return signal;
}

static void release_signals(int tid, const struct held_signals *held)
{
    if (held->blocked)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof(held->mask), &held->mask);
    for (uint64_t left = held->dropped; left; left &= left - 1)
        syscall(SYS_tkill, tid, __builtin_ctzll(left) + 1);
}

/*
 * Runs to the next stop of a system call, or with PTRACE_CONT to that of PTRACE_INTERRUPT. An exit
 * is left for the caller's waitpid.
 */
static bool run_to_stop(int tid, int request, struct held_signals *held)
{
    for (long signal = 0;;) {
        siginfo_t change;
        int status;

        if (ptrace(request, tid, 0L, signal) < 0 ||
            waitid(P_PID, (id_t)tid, &change, WEXITED | WSTOPPED | WNOWAIT | __WALL) < 0 ||
            change.si_code != CLD_TRAPPED || change.si_status >> 8 == PTRACE_EVENT_EXIT ||
            waitpid(tid, &status, __WALL) != tid)
            return false;
        if (request == PTRACE_CONT ? status >> 16 == PTRACE_EVENT_STOP
                                   : WSTOPSIG(status) == SYSTEM_CALL_STOP)
            return true;
        signal = status >> 16 ? 0 : WSTOPSIG(status);

        /* A fault of our own making would come back for ever. */
        if (signal == SIGSEGV || signal == SIGILL || signal == SIGSYS)
            return false;
        if (signal)
            signal = hold_signal(tid, (int)signal, held);
    }
}

bool tracee_finish_exec(int tid)
{
    struct held_signals held = {0};

    /* A 32-bit ARM kernel reports no exit from a call whose entry was not traced. */
    bool has_stopped =
        ptrace(PTRACE_INTERRUPT, tid, 0L, 0L) == 0 && run_to_stop(tid, PTRACE_CONT, &held);

    release_signals(tid, &held);
    return has_stopped;
}

static bool is_thumb(const struct tracee_registers *registers)
{
    unsigned status = registers->arch->hooking->thumb_status;

    return status != NO_REGISTER && registers->values[status] & THUMB_BIT;
}

void tracee_frame_registers(const struct tracee_registers *registers,
                            uint64_t values[REGISTER_LIMIT])
{
    const struct frame_ops *ops = registers->arch->frames;
    const uint8_t *indexes = registers->arch->hooking->frame_registers;

    for (unsigned i = 0; i < ops->register_count; i++)
        values[i] = registers->values[indexes ? indexes[i] : i];
    values[ops->program_counter] |= is_thumb(registers);
}

size_t tracee_call_size(const struct tracee_registers *registers)
{
    return is_thumb(registers) ? 2 : registers->arch->hooking->call_size;
}

bool tracee_has_call_at(int memory, const struct tracee_registers *registers, uint64_t address)
{
    static const uint8_t thumb_svc[] = {0x00, 0xdf};
    size_t size = tracee_call_size(registers);
    uint8_t found[4];

    return tracee_read(memory, address, found, size) &&
           memcmp(found,
                  is_thumb(registers) ? thumb_svc : registers->arch->hooking->call_and_return.bytes,
                  size) == 0;
}

/*
 * Gives the registers with which an interrupted system call goes on by itself. The kernel would
 * see to that on the way out of this stop, but not once the thread has made another call.
 */
static bool get_resumable_registers(int tid, int memory, struct tracee_registers *registers,
                                    struct held_signals *held)
{
    if (!tracee_get_registers(tid, registers))
        return false;

    const struct hooking_ops *ops = registers->arch->hooking;
    uint64_t *values = registers->values, address = values[ops->program_counter];
    int64_t result = (int64_t)values[ops->call_result];
    char entered[16] = "";

    if (ops->original_call != NO_REGISTER) {
        if ((int64_t)values[ops->original_call] >= 0 && result <= RESTART_FIRST &&
            result >= RESTART_WITH_BLOCK) {
            values[ops->call_number] =
                result == RESTART_WITH_BLOCK ? ops->restart_call : values[ops->original_call];
            values[ops->program_counter] -= ops->call_size;
        }
        values[ops->original_call] = UINT64_MAX;
        return true;
    }

    const struct blocking_call *call =
        blocking_call_find(registers->arch, (int)values[ops->call_number]);

    if (!call || call->stop_effect != STOP_RESUMES ||
        !tracee_has_call_at(memory, registers, address))
        return true;

    /* ARM has stepped back already. Only entering shows whether a sleep goes on or starts anew. */
    if (!run_to_stop(tid, PTRACE_SYSCALL, held))
        return false;
    sysfs_read("", entered, sizeof(entered), "/proc/%d/syscall", tid);
    ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
    if (!run_to_stop(tid, PTRACE_CONT, held) || !tracee_get_registers(tid, registers))
        return false;
    if (values[ops->program_counter] == address && *entered &&
        strtol(entered, NULL, 10) == ops->restart_call)
        values[ops->call_number] = ops->restart_call;
    return true;
}

bool tracee_begin_call(int tid, int memory, struct tracee_registers call, uint64_t code,
                       unsigned number, const uint64_t arguments[6])
{
    const struct hooking_ops *ops = call.arch->hooking;
    size_t word_size = call.arch->word_size, size = ops->popped_count * word_size;
    uint8_t frame[sizeof(ops->popped) * sizeof(uint64_t)];

    if (ops->thumb_status != NO_REGISTER) {
        call.values[ops->program_counter] |= is_thumb(&call);
        call.values[ops->thumb_status] &= ~(uint64_t)(THUMB_BIT | IT_BITS);
    }
    for (size_t i = 0; i < ops->popped_count; i++)
        memcpy(frame + i * word_size, &call.values[ops->popped[i]], word_size);
    call.values[ops->stack_pointer] -= ops->red_zone + size;
    call.values[ops->program_counter] = code;
    call.values[ops->call_number] = number;
    for (size_t i = 0; i < COUNT_OF(ops->call_arguments); i++)
        call.values[ops->call_arguments[i]] = arguments[i];
    return tracee_write(memory, call.values[ops->stack_pointer], frame, size) &&
           tracee_set_registers(tid, &call);
}

int64_t tracee_call(int tid, int memory, uint64_t code, unsigned number,
                    const uint64_t arguments[6])
{
    struct tracee_registers saved, after;
    struct held_signals held = {0};
    bool is_saved = get_resumable_registers(tid, memory, &saved, &held);
    bool is_done = is_saved && tracee_begin_call(tid, memory, saved, code, number, arguments) &&
                   run_to_stop(tid, PTRACE_SYSCALL, &held) &&
                   run_to_stop(tid, PTRACE_SYSCALL, &held) && tracee_get_registers(tid, &after);

    if (is_saved)
        tracee_set_registers(tid, &saved);
    release_signals(tid, &held);
    if (!is_done)
        return -ESRCH;

    uint64_t result = after.values[saved.arch->hooking->call_result];

    return saved.arch->word_size == 4 && (uint32_t)-result <= LARGEST_ERRNO ? (int32_t)result
                                                                            : (int64_t)result;
}

static bool replace_call(int tid, struct tracee_registers registers, int number)
{
    unsigned original = registers.arch->hooking->original_call;

    if (arch_native()->word_size == 4)
        return ptrace(ARM_SET_SYSCALL, tid, 0L, (long)number) == 0;
    if (original == NO_REGISTER)
        return ptrace(PTRACE_SETREGSET, tid, (long)NT_ARM_SYSTEM_CALL,
                      &(struct iovec){&number, sizeof(number)}) == 0;
    registers.values[original] = (uint64_t)number;
    return tracee_set_registers(tid, &registers);
}

bool tracee_postpone_call(int tid, struct tracee_registers *registers)
{
    const struct hooking_ops *ops = registers->arch->hooking;
    struct held_signals held = {0};

    /* A 32-bit ARM kernel may report no exit from a call that is skipped. */
    bool has_left = replace_call(tid, *registers, ops->agent_calls.getpid) &&
                    run_to_stop(tid, PTRACE_SYSCALL, &held);

    release_signals(tid, &held);
    if (!has_left)
        return false;
    registers->values[ops->call_number] = tracee_call_number(registers);
    registers->values[ops->program_counter] -= tracee_call_size(registers);
    if (ops->original_call != NO_REGISTER)
        registers->values[ops->original_call] = UINT64_MAX;
    return true;
}
