#include "kernel/ptrace/interrupted_call.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "kernel/sysfs.h"

#define UNKNOWN_TIMEOUT UINT64_MAX

static bool has_failed_with_eintr(int memory, const struct tracee_registers *registers)
{
    const struct hooking_ops *ops = registers->arch->hooking;

    if ((int32_t)registers->values[ops->call_result] != -EINTR)
        return false;
    if (ops->original_call != NO_REGISTER)
        return (int64_t)registers->values[ops->original_call] >= 0;
    return tracee_has_call_at(memory, registers,
                              tracee_program_counter(registers) - tracee_call_size(registers));
}

/* On ARM the result overwrites it. arm64 shows it in /proc, but only with a call number set. */
uint64_t interrupted_call_first_argument(int tid, const struct tracee_registers *registers)
{
    const struct hooking_ops *ops = registers->arch->hooking;
    int number = (int)tracee_call_number(registers);
    struct iovec set = {&number, sizeof(number)};
    uint64_t argument = UINT32_MAX;
    char text[64];

    if (ops->original_argument != NO_REGISTER)
        return registers->values[ops->original_argument];
    ptrace(PTRACE_SETREGSET, tid, (long)NT_ARM_SYSTEM_CALL, &set);
    if (sysfs_read("", text, sizeof(text), "/proc/%d/syscall", tid) && *text != '-')
        sscanf(text, "%*s %" SCNx64, &argument);
    number = -1;
    ptrace(PTRACE_SETREGSET, tid, (long)NT_ARM_SYSTEM_CALL, &set);
    return argument;
}

/* In nanoseconds, rounded up. 0 if the call waits for ever. */
static uint64_t find_timeout(int memory, const struct tracee_registers *registers)
{
    const struct hooking_ops *ops = registers->arch->hooking;

    for (const struct waiting_call *call = ops->waiting_calls; call->number; call++) {
        uint64_t timeout = registers->values[ops->call_arguments[call->timeout_argument]];
        uint32_t seconds;

        if (call->number != tracee_call_number(registers))
            continue;
        if (call->is_in_milliseconds)
            return (int32_t)timeout < 0 ? 0 : (uint32_t)timeout * NS_PER_MS;
        if (!call->timeout_argument || !timeout)
            return 0;
        if (tracee_read(memory, timeout, &seconds, sizeof(seconds)))
            return (seconds + 1ULL) * NS_PER_S;
    }
    return UNKNOWN_TIMEOUT;
}

/* A repeat starts the timeout afresh, so a stream of signals must not be able to put it off. */
static bool may_repeat_for_signal(struct interrupted_call *call, uint64_t timeout_ns)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (call->repeated_ns && now - call->repeated_ns < timeout_ns)
        return false;
    if (timeout_ns)
        call->repeated_ns = now;
    return true;
}

static bool is_moved_back(const struct interrupted_call *call,
                          const struct tracee_registers *registers)
{
    return tracee_program_counter(registers) == call->address &&
           registers->values[registers->arch->hooking->call_number] == call->number;
}

static void fail_after_all(struct interrupted_call *call, int tid,
                           struct tracee_registers *registers)
{
    const struct hooking_ops *ops = registers->arch->hooking;

    *call = (struct interrupted_call){.has_failed = true,
                                      .first_argument = registers->values[ops->call_arguments[0]]};
    registers->values[ops->program_counter] += tracee_call_size(registers);
    registers->values[ops->call_result] = (uint64_t)-EINTR;
    tracee_set_registers(tid, registers);
}

void interrupted_call_mend(struct interrupted_call *call, int tid, int memory, int signal)
{
    struct tracee_registers registers;

    if (!tracee_get_registers(tid, &registers))
        return;
    if (is_moved_back(call, &registers)) {
        if (signal && !(tracee_signals(tid).ignored & SIGNAL_BIT(signal)))
            fail_after_all(call, tid, &registers);
        return;
    }
    call->address = 0;
    if (!has_failed_with_eintr(memory, &registers))
        return;

    const struct hooking_ops *ops = registers.arch->hooking;
    uint64_t number = tracee_call_number(&registers),
             first = interrupted_call_first_argument(tid, &registers);

    /* close has done its work even when it fails. */
    call->has_failed = (call->has_failed && first != call->first_argument) || first == UINT32_MAX ||
                       number == ops->close_call ||
                       (signal && !(tracee_signals(tid).ignored & SIGNAL_BIT(signal) &&
                                    may_repeat_for_signal(call, find_timeout(memory, &registers))));
    call->first_argument = first;
    if (call->has_failed)
        return;
    call->address = registers.values[ops->program_counter] -= tracee_call_size(&registers);
    registers.values[ops->call_arguments[0]] = first;
    registers.values[ops->call_number] = call->number = number;
    tracee_set_registers(tid, &registers);
}

void interrupted_call_release(struct interrupted_call *call, int tid)
{
    struct tracee_registers registers;

    if (call->address && tracee_get_registers(tid, &registers) && is_moved_back(call, &registers) &&
        tracee_signals(tid).due)
        fail_after_all(call, tid, &registers);
}
