#include "feature/check/board/memory_check.h"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "kernel/ptrace/shield.h"
#include "record/agent/agent_recorder.h"

#define USUAL_GUARD_MEMORY (24 * MIB)
#define CHOSEN_GUARD_MEMORY (48 * MIB) /* within vm.max_map_count, at two mappings a block */

enum {
    NESTED_CALL_REACH = 256,
    POINTER_REACH = 64 * 1024,
};

/* A guarded block takes a page more than it would. */
static uint32_t guard_budget(const struct memory_check *check, const struct heap_process *process)
{
    uint64_t wanted = check->options->sites.count ? CHOSEN_GUARD_MEMORY : USUAL_GUARD_MEMORY;

    return (uint32_t)(MIN(wanted, process->recorder->base.writer.source->budget.available / 6) /
                      SYSTEM_PAGE_SIZE);
}

/* Unlocks the pages first: after mlockall, the kernel would make them all resident. */
static bool open_pages(const struct agent *agent, int tid, uint64_t address, uint64_t size)
{
    const uint64_t arguments[6] = {address, size, PROT_READ | PROT_WRITE};

    agent_call(agent, tid, agent->arch->hooking->munlock_call, arguments);
    return !agent_call(agent, tid, agent->arch->hooking->mprotect_call, arguments);
}

/* A fork's child, or a process that was checked before, has its memory_checker already. */
static void process_began(struct heap_observer *self, struct heap_process *process,
                          const struct heap_process *parent)
{
    struct memory_check *check = (struct memory_check *)self;
    const struct agent *agent = &process->base.agent;
    struct checked_process checked = {check, process, .address = agent_checker(agent)};
    struct checker_settings *settings = &checked.settings;
    int tid = process->base.live_tid;
    uint64_t guard_size = GUARD_PAGES * SYSTEM_PAGE_SIZE;

    if (checked.address) {
        checker_read(&checked, settings, settings, sizeof(*settings));
    } else {
        checked.address = agent_map(agent, tid, 0, sizeof(struct memory_checker), PROT_NONE);
        if (checked.address &&
            !open_pages(agent, tid, checked.address, sizeof(struct memory_checker)))
            checked.address = 0;
        settings->guard_area = agent_map(agent, tid, 0, guard_size, PROT_NONE);
    }
    if (!checked.address) {
        agent_writer_remark(
            &process->recorder->base.writer,
            "%s is checked only for leaks: it has no room for 18 MiB more of address space",
            heap_process_leader(process)->comm);
        return;
    }
    settings->page_bits = (uint32_t)__builtin_ctzll(SYSTEM_PAGE_SIZE);
    settings->guard_budget = guard_budget(check, process);
    settings->guards_start = check->options->guards_start;
    settings->guards_exactly = check->options->guards_exactly;
    settings->asks_for_sites = check->options->sites.count > 0;
    settings->has_foreign_blocks |= process->base.is_attached;
    settings->is_watched = false;
    checked.watch.is_wanted = !parent && !process->base.is_attached && !settings->asks_for_sites &&
                              !settings->guards_start && !settings->guards_exactly;
    tracee_write(agent->memory, checked.address, settings, sizeof(*settings));
    tracee_write(agent->memory, AGENT_STATE(agent, checker), &checked.address,
                 sizeof(checked.address));
    process->checked = memory_copy(&checked, sizeof(checked));
}

static void module_loaded(struct heap_observer *self, struct heap_process *process,
                          const struct module_to_hook *module)
{
    (void)self, (void)process;
    memory_hook_plt(module);
}

/* The agent asks for the stack of the first block before it hands that out. */
static void site_added(struct heap_observer *self, struct heap_process *process, uint32_t site,
                       const struct call_stack *stack)
{
    struct checked_process *checked = process->checked;

    (void)self, (void)site, (void)stack;
    if (!checked || !checked->watch.is_wanted)
        return;
    checked->watch.is_wanted = false;
    shield_hold();
    access_watch_begin(checked);
}

static void take_event(struct heap_observer *self, struct heap_process *process,
                       const struct agent_event *event)
{
    struct checked_process *checked = process->checked;
    struct memory_check *check = (struct memory_check *)self;

    if (!checked || event->type != EVENT_ALLOCATE)
        return;
    checked->has_blocks = true;
    check->block_count++;
    check->guarded_count += checker_guards(&checked->settings, event->address);
    if (checked->reported.count)
        map_remove(&checked->reported, event->address);
}

/* In a static program, strcpy may call memcpy, and both are hooked. */
static bool is_from_nested_call(struct checked_process *checked, const struct memory_report *report,
                                uint64_t stack_pointer)
{
    const struct memory_report *last = &checked->last_report;
    bool is_same_range = report->problem >= PROBLEM_READ && last->problem >= PROBLEM_READ &&
                         report->block.address == last->block.address &&
                         report->problem == last->problem;

    if (is_same_range && checked->last_stack_pointer - stack_pointer - 1 < NESTED_CALL_REACH &&
        report->start - last->start < last->size && checked->process->base.code.count == 1)
        return true;
    checked->last_report = *report;
    checked->last_stack_pointer = stack_pointer;
    return false;
}

static void take_request(struct heap_observer *self, struct heap_process *process,
                         struct traced_thread *thread, struct pending_request *pending)
{
    struct checked_process *checked = process->checked;
    struct memory_report report;

    (void)thread;
    if (!checked ||
        !tracee_read(process->base.agent.memory, pending->request.report, &report, sizeof(report)))
        return;

    const struct memory_check *check = (struct memory_check *)self;
    uint32_t site = heap_process_site(process, report.stack);

    if (report.problem == PROBLEM_NONE) {
        report.is_chosen = vec_any(pattern, &check->options->sites,
                                   findings_site_matches(check->findings, process, site, *pattern));
        tracee_write(process->base.agent.memory, pending->request.report, &report, sizeof(report));
    } else if (report.problem == PROBLEM_FAMILY && memory_has_unclear_operators(process)) {
        checker_set(checked, ignores_families, true);
    } else if (!is_from_nested_call(
                   checked, &report,
                   pending->registers[process->base.agent.arch->frames->stack_pointer])) {
        memory_take_report(checked, &report, site);
    }
}

static bool open_guards(struct checked_process *checked, int tid, uint64_t address, uint64_t pages)
{
    checker_set(checked, has_open_guards, true);
    return open_pages(&checked->process->base.agent, tid, address & -SYSTEM_PAGE_SIZE,
                      pages * SYSTEM_PAGE_SIZE);
}

/* x86-64 gives no address if it is not canonical, and arm64 leaves out the top byte. */
static void find_bad_pointer(struct checked_process *checked, int tid, const siginfo_t *info)
{
    struct tracee_registers registers;

    if (!tracee_get_registers(tid, &registers))
        return;
    for (size_t i = 0; i < registers.arch->hooking->register_count; i++) {
        uint64_t value = registers.values[i],
                 distance = ((uintptr_t)info->si_addr - value + POINTER_REACH) << 8 >> 8;

        if ((info->si_code == SI_KERNEL || distance < 2 * POINTER_REACH) &&
            memory_report_bad_pointer(checked, value, tid, 0))
            return;
    }
}

static bool take_guard_fault(struct checked_process *checked, int tid, uint64_t address)
{
    struct heap_process *process = checked->process;
    struct tracee_registers registers;

    if (!tracee_get_registers(tid, &registers))
        return false;

    /* The agent faults only on a block that the program has protected itself. */
    uint64_t instruction = tracee_program_counter(&registers);
    bool is_known =
        instruction - process->base.agent.address < AGENT_CODE_SIZE ||
        memory_report_guard_fault(checked, address, heap_process_site_of_thread(process, tid));

    /* A jump into a block would fault again. */
    return is_known && instruction != address && !process->base.is_sandboxed &&
           open_guards(checked, tid, address, 1);
}

/* The page that was hit stays open, and the instruction runs again. */
static bool takes_signal(struct heap_observer *self, struct heap_process *process,
                         struct traced_thread *thread, int signal)
{
    struct checked_process *checked = process->checked;
    siginfo_t info;

    (void)self;
    if (!checked || (signal != SIGSEGV && signal != SIGBUS) ||
        ptrace(PTRACE_GETSIGINFO, thread->tid, 0L, &info) < 0 || info.si_code <= 0)
        return false;

    uint64_t address = (uintptr_t)info.si_addr;

    heap_process_drain(process, false);
    if (signal == SIGSEGV && access_watch_take_fault(checked, address))
        return true;
    if (signal == SIGSEGV && checker_guards(&checked->settings, address))
        return take_guard_fault(checked, thread->tid, address);
    find_bad_pointer(checked, thread->tid, &info);
    return false;
}

static void takes_call(struct heap_observer *self, struct heap_process *process)
{
    (void)self;
    access_watch_take_call(process->checked);
}

/* If perch is killed, a watched program must not be left with blocks that fault. */
static void step(struct heap_observer *self, struct heap_recorder *recorder,
                 struct recording_loop *loop)
{
    (void)self, (void)loop;
    if (!shield_is_hit())
        return;
    agent_recorder_leave(&recorder->base,
                         agent_recorder_freeze(&recorder->base, &(struct error){0}));
    _exit(1);
}

static void last_look(struct heap_observer *self, struct heap_process *process)
{
    (void)self;
    if (process->checked)
        memory_sweep(process->checked);
}

/* A program that runs on must not crash at a guard page. */
static void leaves(struct heap_observer *self, struct heap_process *process, int tid)
{
    struct checked_process *checked = process->checked;

    (void)self;
    if (!checked || !checked->settings.guard_area)
        return;
    checker_set(checked, is_watched, false);
    open_guards(checked, tid, checked->settings.guard_area, GUARD_PAGES);
}

static void process_ended(struct heap_observer *self, struct heap_process *process)
{
    struct checked_process *checked = process->checked;

    if (!checked)
        return;
    ((struct memory_check *)self)->has_unwatched_blocks |=
        checked->has_blocks && !checked->watch.has_lasted;
    map_free(&checked->reported);
    free(checked);
}

static void end(struct heap_observer *self, struct heap_recorder *recorder)
{
    const struct memory_check *check = (struct memory_check *)self;

    (void)recorder;
    findings_set_coverage(check->findings, FACT_CHECKED_BLOCKS, check->block_count);
    findings_set_coverage(check->findings, FACT_GUARDED_BLOCKS, check->guarded_count);
    findings_set_coverage(check->findings, FACT_WATCHED_THROUGHOUT, !check->has_unwatched_blocks);
}

struct heap_observer *memory_check_create(struct findings *findings,
                                          const struct guard_options *options)
{
    struct memory_check *check = memory_alloc(1, sizeof(*check));

    *check = (struct memory_check){{memory_functions, memory_function_count,
                                    .process_began = process_began, .module_loaded = module_loaded,
                                    .take_event = take_event, .take_request = take_request,
                                    .site_added = site_added, .takes_signal = takes_signal,
                                    .takes_call = takes_call, .step = step, .last_look = last_look,
                                    .leaves = leaves, .process_ended = process_ended, .end = end},
                                   findings,
                                   .options = options};
    return &check->observer;
}
