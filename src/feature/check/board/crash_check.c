/* Makes a finding of a signal that is about to crash the program. */
#include <inttypes.h>
#include <sys/ptrace.h>

#include "feature/check/board/findings.h"

bool crash_check_signal(struct heap_observer *findings, struct heap_process *process,
                        struct traced_thread *thread, int signal)
{
    static const char *const names[] = {
        [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS", [SIGFPE] = "SIGFPE",   [SIGSEGV] = "SIGSEGV"};
    siginfo_t info;

    if ((size_t)signal >= COUNT_OF(names) || !names[signal])
        return false;

    struct tracee_signals signals = tracee_signals(thread->tid);

    if ((signals.caught | signals.ignored) & SIGNAL_BIT(signal) ||
        ptrace(PTRACE_GETSIGINFO, thread->tid, 0L, &info) < 0)
        return false;

    bool has_address = info.si_code > 0 && info.si_code != SI_KERNEL;
    AUTO_FREE char *summary = string_format(has_address ? "%s at address 0x%" PRIxPTR : "%s",
                                            names[signal], (uintptr_t)info.si_addr);

    findings_add((struct findings *)findings, process,
                 &(struct new_finding){
                     FINDING_CRASH, summary,
                     .stacks = {{"crash", heap_process_site_of_thread(process, thread->tid)}}});
    return false;
}
