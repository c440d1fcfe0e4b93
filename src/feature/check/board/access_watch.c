/*
 * A guard page cannot start within a block's alignment padding. So while a program is small, all
 * its guarded blocks fault: perch judges the address of each access, and steps the thread past it.
 * The blocks are open to the agent and during system calls, which is why those stop the thread.
 */
#include <sys/mman.h>

#include "arch/system_calls.h"
#include "feature/check/board/memory_check.h"
#include "kernel/ptrace/stepper.h"

enum {
    PROCESS_BUDGET = 2000, /* accesses, hooked calls and system calls */
    RUN_BUDGET = 8 * PROCESS_BUDGET,
    LARGEST_SMALL_BLOCK = 256, /* of a larger one, only a page with padding is watched */
    STEPS_PER_ACCESS = 8,      /* so many single steps count as one access in the budget */
    LOOP_REACH = 32,
    FIRST_RESTART_CODE = 512,
    LAST_RESTART_CODE = 516,
};

/* These start no thread, change no signal mask, and leave the kernel no pointer for later. */
static const char passing_calls[] =
    "^read ^write ^pread ^pwrite ^open ^close ^dup ^pipe lseek stat access ^get ^ioctl$ ^fcntl "
    "^brk$ rlimit ^uname$ ^sysinfo$ ^clock_ ^time$ ^nanosleep$ ^futex ^sched_yield$ ^setitimer$ "
    "^alarm$ poll select "
    "^socket ^bind$ ^connect$ ^listen$ ^accept ^send ^recv ^setsockopt$ ^unlink ^mkdir ^rename "
    "truncate sync ^restart_syscall$";
static const char mapping_calls[] = "^mmap ^munmap$ ^mprotect$ ^mremap$ ^madvise$";

/* These read whole words or vectors, also before and past a string. */
static const char string_routines[] =
    "^strlen ^strnlen ^strchr ^strrchr ^strcmp ^strncmp ^strcasecmp ^strncasecmp ^strcpy ^strncpy "
    "^stpcpy ^stpncpy ^strcat ^strncat ^strspn ^strcspn ^strpbrk ^strstr ^memchr ^memrchr "
    "^rawmemchr ^memcmp ^memcpy ^memmove ^memset ^bcmp ^index$ ^rindex$ ^wcs ^wmem";

static struct agent *agent_of(const struct checked_process *checked)
{
    return &checked->process->base.agent;
}

static bool protect(const struct checked_process *checked, uint64_t page, uint64_t count,
                    int protection)
{
    const struct agent *agent = agent_of(checked);
    const uint64_t arguments[6] = {checked->settings.guard_area + page * SYSTEM_PAGE_SIZE,
                                   count * SYSTEM_PAGE_SIZE, (uint64_t)protection};

    return !agent_call(agent, checked->watch.thread->tid, agent->arch->hooking->mprotect_call,
                       arguments);
}

static uint32_t used_pages(const struct checked_process *checked)
{
    uint32_t count = 0;

    checker_read(checked, next_page, &count, sizeof(count));
    return MIN(count, GUARD_PAGES);
}

static void set_open(struct checked_process *checked, bool is_open)
{
    checked->watch.is_open =
        protect(checked, 0, used_pages(checked), is_open ? PROT_READ | PROT_WRITE : PROT_NONE) &&
        is_open;
}

static void set_watched(struct checked_process *checked, struct traced_thread *thread)
{
    (thread ?: checked->watch.thread)->stops_at_calls = thread;
    checked->watch.thread = thread;
    checker_set(checked, is_watched, thread != NULL);
}

/* Only guard pages and freed blocks fault again. A block that is being allocated has no entry. */
static void end_watch(struct checked_process *checked)
{
    const uint32_t count = used_pages(checked);
    AUTO_FREE uint16_t *firsts = memory_alloc(count + 1, sizeof(*firsts));
    AUTO_FREE uint32_t *taken = memory_alloc(count + 1, sizeof(*taken));
    AUTO_FREE struct checked_block *blocks = memory_alloc(count + 1, sizeof(*blocks));

    checker_read(checked, first_pages, firsts, count * sizeof(*firsts));
    checker_read(checked, taken_pages, taken, count * sizeof(*taken));
    checker_read(checked, guarded, blocks, count * sizeof(*blocks));
    set_open(checked, true);
    for (uint32_t page = 1, start = 0; page <= count; page++) {
        bool faults = firsts[page] ? blocks[MIN(firsts[page] - 1U, count)].is_freed
                                   : firsts[page - 1] || !taken[page];

        if (faults && page < count)
            continue;
        if (start < page)
            protect(checked, start, page - start, PROT_NONE);
        start = page + 1;
    }
    set_watched(checked, NULL);
}

/* With a blocked or ignored signal, the kernel would reset the action for a fault or a step. */
static bool is_needed_signal(uint64_t set)
{
    return set & (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGTRAP));
}

static bool leaves_signals_alone(int tid)
{
    struct tracee_signals signals = tracee_signals(tid);

    return !signals.caught && !is_needed_signal(signals.ignored | signals.blocked);
}

void access_watch_begin(struct checked_process *checked)
{
    struct agent_process *process = &checked->process->base;
    struct traced_thread *thread =
        map_get(&process->recorder->tracer.threads, (uint32_t)process->traced->pid);

    if (!thread || process->traced->threads.count > 1 || !checked->settings.guard_area)
        return;
    checker_set(checked, has_open_guards, true);
    set_watched(checked, thread);
}

static bool is_within_budget(struct checked_process *checked)
{
    return ++checked->watch.stop_count < PROCESS_BUDGET &&
           ++checked->check->watch_stop_count < RUN_BUDGET && used_pages(checked) < GUARD_PAGES / 2;
}

static bool is_in_agent(const struct checked_process *checked, uint64_t instruction)
{
    return instruction >= agent_of(checked)->address &&
           instruction < agent_spare_code(agent_of(checked));
}

/* A handler that interrupts a system call would find the guard pages open. */
static bool sets_handler(const struct checked_process *checked,
                         const struct tracee_registers *registers)
{
    uint64_t handler = 0;

    tracee_read(agent_of(checked)->memory,
                registers->values[registers->arch->hooking->call_arguments[1]], &handler,
                registers->arch->word_size);
    return handler > (uintptr_t)SIG_IGN;
}

static bool may_pass(const struct checked_process *checked, const char *call,
                     const struct tracee_registers *registers)
{
    const uint64_t first = registers->values[registers->arch->hooking->call_arguments[0]];

    if (strcmp(call, "rt_sigaction") == 0)
        return !is_needed_signal(SIGNAL_BIT((first - 1) % 64 + 1)) &&
               !sets_handler(checked, registers);
    if (name_has_word(call, mapping_calls))
        return !checker_guards(&checked->settings, first);
    return name_has_word(call, passing_calls);
}

static void enter_call(struct checked_process *checked, struct tracee_registers *registers)
{
    struct access_watch *watch = &checked->watch;
    const uint64_t first = registers->values[registers->arch->hooking->call_arguments[0]];
    const int tid = watch->thread->tid;

    if (is_in_agent(checked, tracee_program_counter(registers))) {
        watch->closes_after_call = first == END_OF_HOOK;
        return;
    }

    const char *call = system_call_name(arch_native(), registers->arch != arch_native(),
                                        (uint32_t)tracee_call_number(registers))
                           ?: "";

    watch->closes_after_call = may_pass(checked, call, registers);
    if ((watch->closes_after_call && watch->is_open) || !tracee_postpone_call(tid, registers))
        return;
    watch->thread->is_in_call = false;
    watch->has_lasted = strcmp(call, "exit_group") == 0;
    if (watch->closes_after_call)
        set_open(checked, true);
    else
        end_watch(checked);
    tracee_set_registers(tid, registers);
}

void access_watch_take_call(struct checked_process *checked)
{
    struct access_watch *watch = &checked->watch;
    struct tracee_registers registers;

    if (!watch->thread || !tracee_get_registers(watch->thread->tid, &registers))
        return;
    if (watch->thread->is_in_call) {
        enter_call(checked, &registers);
        return;
    }

    /* Another call now would keep the kernel from restarting this one. */
    uint32_t code = -(uint32_t)registers.values[registers.arch->hooking->call_result];

    if (!watch->closes_after_call || code == EINTR ||
        (code >= FIRST_RESTART_CODE && code <= LAST_RESTART_CODE))
        return;
    if ((watch->stop_count || leaves_signals_alone(watch->thread->tid)) &&
        is_within_budget(checked))
        set_open(checked, false);
    else
        end_watch(checked);
}

static bool may_read_ahead(const struct checked_process *checked, uint64_t instruction)
{
    struct source *source = checked->process->recorder->base.writer.source;
    struct location location =
        machine_locate(&source->machine, heap_process_leader(checked->process), instruction, false);
    struct carried_symbol symbol;

    return is_c_library(location.module) ||
           (symbolizer_find_raw(source->symbolizer, location.module, location.offset, &symbol) &&
            name_has_word(symbol.name + strspn(symbol.name, "_"), string_routines));
}

/* Fills `block` and returns its first page, or 0 if the page is no live block's. */
static uint32_t find_live_block(const struct checked_process *checked, uint32_t page,
                                struct checked_block *block)
{
    uint16_t first = 0;

    checker_read(checked, first_pages[page], &first, sizeof(first));
    if (!first || !checker_read(checked, guarded[first - 1], block, sizeof(*block)))
        return 0;
    return block->is_freed ? 0 : first - 1U;
}

/* A library's loop runs to its end. An instruction that needs a second page leaves both open. */
static void step_past(struct checked_process *checked, uint32_t page, bool is_judged)
{
    struct access_watch *watch = &checked->watch;
    unsigned steps =
        stepper_step_stopped(watch->thread, is_judged ? 0 : LOOP_REACH, (unsigned)SYSTEM_PAGE_SIZE);

    watch->stop_count += steps / STEPS_PER_ACCESS;
    if (steps && watch->has_open_pages)
        set_open(checked, false);
    else if (steps)
        protect(checked, page, 1, PROT_NONE);
    watch->has_open_pages = !steps;
}

bool access_watch_take_fault(struct checked_process *checked, uint64_t address)
{
    struct traced_thread *thread = checked->watch.thread;
    const struct checker_settings *settings = &checked->settings;
    const uint32_t page = (uint32_t)((address - settings->guard_area) >> settings->page_bits);
    struct tracee_registers registers;
    struct checked_block block;

    if (!thread || !tracee_get_registers(thread->tid, &registers))
        return false;

    const uint64_t instruction = tracee_program_counter(&registers);

    /* The fault comes again without the watch. A stack in a block would fault all the time. */
    if (!checker_guards(settings, address) || checker_guards(settings, instruction) ||
        checker_guards(settings, tracee_stack_pointer(&registers)) || !is_within_budget(checked)) {
        checked->watch.has_lasted = !checker_guards(settings, address);
        end_watch(checked);
        return true;
    }

    const uint32_t first = find_live_block(checked, page, &block);

    if (!first)
        return false;
    if (is_in_agent(checked, instruction)) {
        set_open(checked, true);
        return true;
    }

    const bool is_judged = !may_read_ahead(checked, instruction);

    if (is_judged && address - block.address >= block.size)
        memory_report_access(checked, address, &block,
                             heap_process_site_of_thread(checked->process, thread->tid));

    const uint64_t end = block.address + block.size - settings->guard_area;
    const uint32_t whole_pages = (uint32_t)(end >> settings->page_bits) - first;

    if (block.size > LARGEST_SMALL_BLOCK && page - first < whole_pages)
        return protect(checked, first, whole_pages, PROT_READ | PROT_WRITE);
    if (protect(checked, page, 1, PROT_READ | PROT_WRITE))
        step_past(checked, page, is_judged);
    else
        end_watch(checked);
    return true;
}
