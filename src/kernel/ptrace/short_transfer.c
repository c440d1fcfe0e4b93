#include "kernel/ptrace/short_transfer.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/blocking_calls.h"
#include "arch/stepping.h"
#include "base/number.h"
#include "kernel/ptrace/interrupted_call.h"
#include "kernel/ptrace/tracee.h"

enum {
    MEMORY_DEVICES = 1, /* the major number of /dev/zero and /dev/urandom */
};

/* Only terminals qualify among devices: other drivers may return short counts on purpose. */
static bool is_terminal(int tid, int descriptor)
{
    char path[32] = "";

    return readlink(format_short("/proc/%d/fd/%d", tid, descriptor).text, path, sizeof(path) - 1) &&
           (!strncmp(path, "/dev/tty", 8) || !strncmp(path, "/dev/pts/", 9) ||
            !strcmp(path, "/dev/console"));
}

static bool moves_all_bytes(int tid, const struct blocking_call *call, const uint64_t *arguments)
{
    struct stat file;

    if (stat(format_short("/proc/%d/fd/%d", tid, (int)arguments[0]).text, &file) < 0)
        return false;
    if (call->stop_effect == STOP_CUTS_READ)
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES;
    if (call->stop_effect == STOP_CUTS_WRITE)
        return S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) ||
               is_terminal(tid, (int)arguments[0]);

    /* Only streams qualify: a datagram is short whatever the flags say. */
    char protocol[16] = "";

    getxattr(format_short("/proc/%d/fd/%d", tid, (int)arguments[0]).text, "system.sockprotoname",
             protocol, sizeof(protocol) - 1);
    return (arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           (!strncmp(protocol, "TCP", 3) || !strcmp(protocol, "UNIX-STREAM"));
}

static bool write_code(int memory, const struct hooking_ops *ops, uint64_t code)
{
    const struct code *call = &ops->call_and_return, *add = &ops->stepping->add_result;

    return tracee_write(memory, code, call->bytes, ops->call_size) &&
           tracee_write(memory, code + ops->call_size, add->bytes, add->size) &&
           tracee_write(memory, code + ops->call_size + add->size, call->bytes + ops->call_size,
                        call->size - ops->call_size);
}

/* For a thread that is in the injected code already. Its frame starts with the sum so far. */
static void call_again(const struct short_transfer *transfer, int tid, int memory,
                       struct tracee_registers *registers)
{
    const struct hooking_ops *ops = registers->arch->hooking;
    uint64_t *values = registers->values, sum = 0;

    tracee_read(memory, tracee_stack_pointer(registers), &sum, registers->arch->word_size);
    sum += values[ops->call_result];
    tracee_write(memory, tracee_stack_pointer(registers), &sum, registers->arch->word_size);
    values[ops->program_counter] -= ops->call_size;
    values[ops->call_number] = transfer->number;
    for (size_t i = 0; i < COUNT_OF(ops->call_arguments); i++)
        values[ops->call_arguments[i]] = transfer->arguments[i];
    tracee_set_registers(tid, registers);
}

void short_transfer_find(struct short_transfer *transfer, int tid, int memory, int signal)
{
    struct tracee_registers registers;
    uint64_t *arguments = transfer->arguments;

    transfer->is_pending = false;
    if (!tracee_get_registers(tid, &registers))
        return;

    const struct hooking_ops *ops = registers.arch->hooking;
    const int number = (int)tracee_call_number(&registers);
    const struct blocking_call *call = blocking_call_find(registers.arch, number);
    uint64_t moved = registers.values[ops->call_result], pc = tracee_program_counter(&registers);

    for (size_t i = 0; i < COUNT_OF(transfer->arguments); i++)
        arguments[i] = registers.values[ops->call_arguments[i]];
    if (!call || call->stop_effect < STOP_CUTS_READ || !moved ||
        moved >= MIN(arguments[2], INT32_MAX) ||
        !tracee_has_call_at(memory, &registers, pc - tracee_call_size(&registers)))
        return;
    arguments[0] = interrupted_call_first_argument(tid, &registers);
    arguments[1] += moved;
    arguments[2] -= moved;
    transfer->number = (unsigned)number;

    /* A handler would have ended the call without perch too. */
    transfer->is_pending = moves_all_bytes(tid, call, arguments) && !tracee_signals(tid).due &&
                           (!signal || tracee_signals(tid).ignored & SIGNAL_BIT(signal));
}

void short_transfer_complete(struct short_transfer *transfer, int tid, int memory, uint64_t code)
{
    struct tracee_registers registers;

    if (!transfer->is_pending || !code || !tracee_get_registers(tid, &registers))
        return;

    const struct hooking_ops *ops = registers.arch->hooking;

    transfer->is_pending = false;
    if (tracee_program_counter(&registers) == code + ops->call_size)
        call_again(transfer, tid, memory, &registers);
    else if (write_code(memory, ops, code))
        tracee_begin_call(tid, memory, registers, code, transfer->number, transfer->arguments);
}
