/*
 * Finds data races by seeing them happen, after DataCollider (Erickson et al., OSDI 2010). A
 * running thread is stepped to the store of an unlocked read-modify-write, and held there. If the
 * variable changes meanwhile, another thread has written it, and nothing orders the two writes.
 */

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "feature/check/board/checks.h"
#include "feature/check/board/race_updates.h"
#include "kernel/proc/maps.h"
#include "kernel/ptrace/shield.h"
#include "kernel/ptrace/stepper.h"

#define SHORTEST_PAUSE_NS NS_PER_MS
#define IDLE_PAUSE_NS (25 * NS_PER_MS)
#define SHORT_HOLD_NS NS_PER_MS
#define LONG_HOLD_NS (8 * NS_PER_MS) /* on a busy CPU, the other thread waits its turn */

/*
 * Visits get a tenth of the time, and may catch up on this much of the past. On a busy machine they
 * mostly wait for a CPU, which costs the program less, so their work has the tighter bound.
 */
#define WORK_CREDIT_NS (400 * NS_PER_MS)
#define ELAPSED_CREDIT_NS (8 * NS_PER_S)

enum {
    TIME_SHARE = 10,   /* a visit is paid for by this many times its length */
    THREAD_LIMIT = 16, /* that one visit looks at */
    STEP_LIMIT = 300,
    TRIES_PER_VISIT = 3,
    LOOK_PAUSE_US = 500,
    SEARCH_ROUNDS = 8,
    SEARCH_STEP_LIMIT = 2000,
    FAMILIAR = 8, /* tries of a place, from which on its chance falls no further */
    REPORTED = 255,
    KNOWN_RACE_LIMIT = 4096,
};

struct race_check {
    struct heap_observer observer;
    struct findings *findings;
    uint64_t due_ns, work_paid_ns, elapsed_paid_ns;
    uint64_t held_ns; /* in this turn, as planned */
    uint64_t random;
    uint64_t tried_count;
    uint8_t tries[4096];    /* by a hash of the store's address in the code */
    struct map known_races; /* a pair of sites, by the process's index and either site */
};

struct visit {
    struct race_check *check;
    struct heap_process *process;
    struct stepper stepper;
    uint64_t first_update; /* a hash of its two addresses */
    unsigned try_count;
};

static uint64_t random_below(struct race_check *check, uint64_t limit)
{
    return hash_mix(hash_mix(++check->random)) % limit;
}

/* Up to THREAD_LIMIT threads, of `only` or of any process with several, in a random order. */
static size_t choose_threads(struct race_check *check, const struct tracer *tracer,
                             const struct traced_process *only, struct traced_thread **chosen)
{
    size_t count = 0;

    map_each (entry, &tracer->threads) {
        struct traced_thread *thread = entry->pointer;
        const struct traced_process *process = thread->process;

        if (!process->data || process->threads.count < 2 || thread->pid != process->pid ||
            thread->is_job_stopped || (only && process != only))
            continue;

        size_t place = (size_t)random_below(check, ++count);

        if (count <= THREAD_LIMIT && place != count - 1)
            chosen[count - 1] = chosen[place];
        if (place < THREAD_LIMIT)
            chosen[place] = thread;
    }
    return MIN(count, THREAD_LIMIT);
}

/* The C library and the loader rely on more than the language promises. So does a JIT's code. */
static bool is_checked_code(const struct heap_process *process, uint64_t address)
{
    return vec_any(code, &process->base.code,
                   address >= code->start && address < code->end && !is_c_library(code->module));
}

static bool is_on_own_stack(const struct visit *visit, uint64_t address)
{
    const struct tracee_registers *registers = &visit->stepper.registers;
    uint64_t pointer = tracee_stack_pointer(registers);

    return address >= pointer - registers->arch->hooking->red_zone &&
           address < heap_thread_stack(visit->process, visit->stepper.thread->tid, pointer)->end;
}

/* Reading a device's registers could change them. */
static bool is_plain_memory(int tid, uint64_t address)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = tid};

    for (const struct maps_entry *entry; (entry = maps_next(&maps)) && entry->start <= address;) {
        if (address < entry->end)
            return entry->flags == MAP_PRIVATE && entry->protection & PROT_WRITE &&
                   !text_starts_with(entry->path, "/dev/");
    }
    return false;
}

static bool changes_while_held(struct visit *visit)
{
    const struct operation *store = &visit->stepper.next;
    int memory = visit->process->base.traced->memory;
    uint64_t end =
        clock_ns(CLOCK_MONOTONIC) + (random_below(visit->check, 4) ? SHORT_HOLD_NS : LONG_HOLD_NS);
    uint64_t first = 0, now = 0;

    if (store->size > sizeof(first) || !tracee_read(memory, store->address, &first, store->size))
        return false;
    visit->check->tried_count++;
    do {
        usleep(LOOK_PAUSE_US);
        visit->check->held_ns += LOOK_PAUSE_US * NS_PER_US;

        /* Between 0 and 1 it is a flag, which a relaxed load and store may well be toggling. */
        if (tracee_read(memory, store->address, &now, store->size) && now != first &&
            (now | first) > 1)
            return true;
    } while (clock_ns(CLOCK_MONOTONIC) < end);
    return false;
}

static bool writes_over(const struct operation *operation, const struct operation *store)
{
    return (operation->kind == OPERATION_STORE || operation->kind == OPERATION_UPDATE) &&
           operation->address < store->address + store->size &&
           store->address < operation->address + operation->size;
}

/* Steps the other running threads to a store to the same variable. 0 if none gets there. */
static uint32_t find_other_site(struct visit *visit)
{
    struct heap_process *process = visit->process;
    struct traced_thread *threads[THREAD_LIMIT];
    unsigned steps = 0;
    uint32_t site = 0;

    for (int round = 0; round < SEARCH_ROUNDS && !site; round++) {
        size_t count = choose_threads(visit->check, &process->recorder->base.tracer,
                                      process->base.traced, threads);

        for (size_t i = 0; i < count && !site && steps < SEARCH_STEP_LIMIT; i++) {
            struct stepper other;
            unsigned end = steps + STEP_LIMIT;

            if (threads[i] == visit->stepper.thread || !stepper_hold(&other, threads[i]))
                continue;
            do {
                if (writes_over(&other.next, &visit->stepper.next))
                    site = heap_process_site_of_thread(process, threads[i]->tid);
            } while (!site && ++steps < end && stepper_step(&other));
            stepper_release(&other);
        }
        if (!site)
            usleep(LOOK_PAUSE_US);
    }
    return site;
}

/* Either thread of a race may be the one that is held. Both ways must give the same finding. */
static uint64_t find_sites(struct visit *visit, uint32_t site)
{
    struct map *known = &visit->check->known_races;
    const struct map_entry *earlier = map_find(known, map_pair(visit->process->index, site));

    if (earlier)
        return earlier->number;

    uint32_t other = find_other_site(visit);

    if (known->count >= KNOWN_RACE_LIMIT)
        map_free(known);
    map_put(known, map_pair(visit->process->index, other))->number = map_pair(site, other);
    return map_put(known, map_pair(visit->process->index, site))->number = map_pair(site, other);
}

static void report_race(struct visit *visit)
{
    struct findings *findings = visit->check->findings;
    uint32_t site = heap_process_site_of_thread(visit->process, visit->stepper.thread->tid);
    uint32_t allocation;

    if (!site)
        return;

    uint64_t sites = find_sites(visit, site);
    AUTO_FREE char *name =
        findings_name_object(findings, visit->process, visit->stepper.next.address, &allocation);
    AUTO_FREE char *summary = string_format("two threads write %s at once", name);

    findings_add(findings, visit->process,
                 &(struct new_finding){FINDING_RACE, summary,
                                       "Updates get lost. Use a lock, or an atomic operation.",
                                       .stacks = {{"update", (uint32_t)(sites >> 32)},
                                                  {"other write", (uint32_t)sites},
                                                  {"allocation", allocation}}});
}

/* For a thread that is about to store an update. False ends the visit. */
static bool take_update(struct visit *visit)
{
    const struct stepper *stepper = &visit->stepper;
    uint64_t pc = tracee_program_counter(&stepper->registers), address = stepper->next.address;
    uint8_t *tries = &visit->check->tries[hash_mix(pc) % COUNT_OF(visit->check->tries)];

    if (!is_checked_code(visit->process, pc) || is_on_own_stack(visit, address))
        return true;
    if (visit->first_update == hash_mix(pc) + address) /* a loop has come round */
        return false;
    visit->first_update = visit->first_update ?: hash_mix(pc) + address;

    /* New places come first, so that every store of a long loop gets its turn. */
    if (random_below(visit->check, 1 + *tries / 2U) ||
        !is_plain_memory(stepper->thread->tid, address))
        return true;
    if (changes_while_held(visit)) {
        *tries = REPORTED;
        report_race(visit);
        return false;
    }
    *tries += *tries < FAMILIAR;
    return ++visit->try_count < TRIES_PER_VISIT;
}

static void try_updates(struct visit *visit)
{
    struct stepper *stepper = &visit->stepper;
    struct race_updates updates = {0};

    for (unsigned steps = 0; steps < STEP_LIMIT; steps++) {
        struct tracee_registers before = stepper->registers;
        struct operation operation = stepper->next;

        if ((race_updates_ends_one(&updates, &operation, &before) && !take_update(visit)) ||
            !stepper_step(stepper))
            return;
        race_updates_take(&updates, &operation, &before, &stepper->registers);
    }
}

/* False if none of them is running. */
static bool visit_a_thread(struct race_check *check, const struct tracer *tracer)
{
    struct traced_thread *threads[THREAD_LIMIT];
    size_t count = choose_threads(check, tracer, NULL, threads);

    for (size_t i = 0; i < count; i++) {
        struct visit visit = {.check = check, .process = threads[i]->process->data};

        if (!stepper_hold(&visit.stepper, threads[i]))
            continue;
        try_updates(&visit);
        stepper_release(&visit.stepper);
        return true;
    }
    return false;
}

static uint64_t pay(uint64_t *paid_ns, uint64_t credit_ns, uint64_t start_ns, uint64_t cost_ns)
{
    return *paid_ns = MAX(*paid_ns + credit_ns, start_ns) - credit_ns + TIME_SHARE * cost_ns;
}

static void take_turn(struct race_check *check, const struct tracer *tracer)
{
    uint64_t start = clock_ns(CLOCK_MONOTONIC), cpu_start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const sigset_t original = shield_hold();
    check->held_ns = 0;

    uint64_t pause = visit_a_thread(check, tracer) ? SHORTEST_PAUSE_NS : IDLE_PAUSE_NS;

    shield_release(&original);

    /* A step costs the thread about as much as it costs perch. */
    uint64_t work = 2 * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start) + check->held_ns;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t work_due = pay(&check->work_paid_ns, WORK_CREDIT_NS, start, work);
    uint64_t elapsed_due = pay(&check->elapsed_paid_ns, ELAPSED_CREDIT_NS, start, now - start);

    check->due_ns = MAX(MAX(work_due, elapsed_due), now + pause);

    /* The waits may have taken the notice of another thread's stop. */
    raise(SIGCHLD);
}

static void step(struct heap_observer *self, struct heap_recorder *recorder,
                 struct recording_loop *loop)
{
    struct race_check *check = (struct race_check *)self;

    if (!vec_any(process, &recorder->base.processes, (*process)->traced->threads.count > 1))
        return;
    if (clock_ns(CLOCK_MONOTONIC) >= check->due_ns)
        take_turn(check, &recorder->base.tracer);
    loop->step_due_ns = MIN(loop->step_due_ns, check->due_ns);
}

static void end(struct heap_observer *self, struct heap_recorder *recorder)
{
    struct race_check *check = (struct race_check *)self;

    (void)recorder;
    findings_set_coverage(check->findings, FACT_TRIED_ACCESSES, check->tried_count);
    map_free(&check->known_races);
}

struct heap_observer *race_check_create(struct findings *findings)
{
    struct race_check *check = memory_alloc(1, sizeof(*check));

    check->observer = (struct heap_observer){.step = step, .end = end};
    check->findings = findings;
    check->random = clock_ns(CLOCK_MONOTONIC);
    return &check->observer;
}
