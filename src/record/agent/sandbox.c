#include "record/agent/sandbox.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <time.h>
#include <unistd.h>

#include "kernel/proc/procfs.h"

struct filter {
    struct sock_filter code[BPF_MAXINSNS];
    size_t count;
};

static bool jump_is_taken(unsigned operation, uint32_t value, uint32_t operand)
{
    if (operation == BPF_JSET)
        return value & operand;
    return (operation != BPF_JEQ && value > operand) || (operation != BPF_JGT && value == operand);
}

/* Runs the part of classic BPF that libseccomp and hand-written filters use. The rest kills. */
static uint32_t run_filter(const struct filter *filter, const struct seccomp_data *call)
{
    uint32_t value = 0;

    for (uint64_t i = 0; i < filter->count; i++) {
        const struct sock_filter *step = &filter->code[i];

        if (step->code == (BPF_RET | BPF_K))
            return step->k & SECCOMP_RET_ACTION_FULL;
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k <= sizeof(*call) - sizeof(value))
            memcpy(&value, (const char *)call + step->k, sizeof(value));
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            i += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            i += jump_is_taken(BPF_OP(step->code), value, step->k) ? step->jt : step->jf;
        else
            break;
    }
    return SECCOMP_RET_KILL_PROCESS;
}

static bool spares_agent(const struct filter *filter, const struct agent *agent, int pid)
{
    const struct hooking_ops *ops = agent->arch->hooking;
    const bool times_calls = agent->settings.check == CHECK_TIMES;
    const uint64_t anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    const struct seccomp_data calls[] = {
        {ops->mmap_call, .args = {0, 0, PROT_READ | PROT_EXEC, anonymous}},
        {ops->mmap_call, .args = {0, 0, PROT_READ | PROT_WRITE, anonymous | MAP_FIXED}},
        {ops->munmap_call, .args = {0}},
        {ops->madvise_call, .args = {0, 0, MADV_DONTNEED}},
        {ops->agent_calls.getpid, .args = {0}},
        {ops->agent_calls.gettid, .args = {0}},
        {ops->agent_calls.tgkill, .args = {(uint64_t)pid, (uint64_t)pid, AGENT_SIGNAL}},
        {ops->agent_calls.sigprocmask, .args = {SIG_SETMASK}},
        {ops->agent_calls.nanosleep, .args = {0}},

        /* Only `check memory` and `calls --time` make two more. */
        {times_calls ? ops->agent_calls.clock_gettime : ops->mprotect_call,
         .args = {times_calls ? CLOCK_MONOTONIC : 0, 0, PROT_READ | PROT_WRITE}},
        {times_calls ? ops->agent_calls.sigaltstack : ops->munlock_call, .args = {0}},
    };

    for (size_t i = 0;
         i < COUNT_OF(calls) - (times_calls || agent->settings.check == CHECK_MEMORY ? 0 : 2);
         i++) {
        struct seccomp_data call = calls[i];

        call.arch = ops->audit_arch;

        uint32_t action = run_filter(filter, &call);

        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_ERRNO)
            return false;
    }
    return true;
}

/* The mode, and since Linux 5.9 the number of filters. 0 if the thread has no seccomp. */
static uint64_t describe_seccomp(int tid)
{
    char status[8192];

    sysfs_read("", status, sizeof(status), "/proc/%d/status", tid);
    return map_pair((uint32_t)procfs_field(status, "Seccomp_filters"),
                    (uint32_t)procfs_field(status, "Seccomp"));
}

enum sandbox_verdict sandbox_judge_thread(const struct agent *agent, int pid, int tid,
                                          bool is_inherited)
{
    AUTO_FREE struct filter *filter = memory_alloc(1, sizeof(*filter));
    uint64_t seccomp = describe_seccomp(tid);
    long index = 0, count;

    /*
     * A container puts perch under the same filters, and it makes those calls too. But without a
     * count, the thread may have more.
     */
    if (!seccomp ||
        (seccomp == describe_seccomp(getpid()) && (is_inherited || seccomp > SECCOMP_MODE_FILTER)))
        return SANDBOX_IS_SAFE;
    while ((count = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index++, filter->code)) > 0) {
        filter->count = (size_t)count;
        if (!spares_agent(filter, agent, pid))
            return SANDBOX_KILLS;
    }
    return errno == ENOENT ? SANDBOX_IS_SAFE : SANDBOX_UNKNOWN;
}

enum sandbox_verdict sandbox_judge_call(const struct agent *agent, int pid, bool is_prctl,
                                        const uint64_t *registers)
{
    const uint8_t *arguments = agent->arch->hooking->arguments;
    uint32_t mode = (uint32_t)registers[arguments[1]], flags = (uint32_t)registers[arguments[2]];
    uint64_t program = registers[arguments[is_prctl ? 2 : 3]], address = 0;
    AUTO_FREE struct filter *filter = memory_alloc(1, sizeof(*filter));
    size_t word_size = agent->arch->word_size;
    uint16_t count;

    if (is_prctl ? mode == SECCOMP_MODE_STRICT : mode == SECCOMP_SET_MODE_STRICT && !flags)
        return SANDBOX_KILLS;

    /* Programs probe the kernel with calls that it must refuse. */
    if (mode != (is_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER) ||
        !tracee_read(agent->memory, program, &count, sizeof(count)) || count - 1U >= BPF_MAXINSNS ||
        !tracee_read(agent->memory, program + word_size, &address, word_size) ||
        !tracee_read(agent->memory, address, filter->code, count * sizeof(*filter->code)))
        return SANDBOX_IS_SAFE;
    filter->count = count;
    return spares_agent(filter, agent, pid) ? SANDBOX_IS_SAFE : SANDBOX_KILLS;
}
