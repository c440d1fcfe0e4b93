#include "record/waits/stack_dump.h"

#include <unistd.h>

#include "kernel/proc/proc_task.h"
#include "record/waits/thread_waits.h"
#include "record/waits/wait_sample.h"
#include "symbols/variables.h"
#include "unwind/registers.h"

enum {
    PATIENCE_MS = 2000,
    RECORDERS_PATIENCE_MS = 200,
    SETTLING_PAUSES = 20,
    SETTLING_PAUSE_US = 500,
    LONGEST_CALL_INSTRUCTION = 4,
};

/* `words` holds the sample's registers. */
static struct record sample_of(const struct source *source, int pid, int tid,
                               const struct stack_copy *copy, uint64_t words[64])
{
    const struct arch_ops *arch = copy->arch;
    struct frame_state frame = {.known = UINT64_MAX};
    struct record sample = {.type = PERF_RECORD_SAMPLE,
                            .misc = PERF_RECORD_MISC_USER,
                            .event = *vec_last(&source->capture.events),
                            .cpu = -1,
                            .pid = pid,
                            .tid = tid};

    if (!arch)
        return sample;
    memcpy(frame.values, copy->registers, sizeof(frame.values));
    registers_to_sample(&frame, arch_running_kernel(), arch, sample.event->attr.sample_regs_user,
                        words);
    sample.sample = (struct record_sample){
        .ip = copy->registers[arch->frames->program_counter] & ~arch->mode_bits,
        .registers_abi = arch->word_size == 4 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
        .registers = words,
        .stack = copy->bytes,
        .stack_size = copy->size};
    return sample;
}

static bool needs_more_registers(struct source *source, int pid, const struct copied_thread *thread)
{
    uint64_t words[64];
    struct record sample = sample_of(source, pid, thread->tid, &thread->asleep, words);
    struct call_stack stack = unwinder_unwind(
        source->unwinder, machine_thread(&source->machine, pid, thread->tid), &sample);

    return items_find(frame, stack.frames, stack.depth, frame->is_guess) ||
           (stack.end != STACK_COMPLETE && stack.end != STACK_COPY_ENDED);
}

static bool wants_stop(const struct stack_dump *dump, const struct thread_waits *waits,
                       const struct copied_thread *thread)
{
    const struct thread_wait *wait = thread_waits_find(waits, thread->tid);

    if (strchr("DZ", wait->state))
        return false;
    if (thread->asleep.arch)
        return needs_more_registers(dump->source, waits->pid, thread);
    return dump->scope == DUMP_ALL || (dump->scope == DUMP_SPARING_RUNNING && wait->stack_pointer);
}

static bool has_stopped(const struct copied_thread *thread)
{
    return __atomic_load_n(&thread->has_stopped, __ATOMIC_ACQUIRE);
}

/* The threads that were stopped go back to sleep, and are then read again with all others. */
static void read_again(struct dumped_process *process)
{
    const struct stack_copies *copies = &process->copies;
    struct proc_task task;
    int pauses = 0;

    for (struct copied_thread *each = copies->threads; each < copies->threads + copies->count;
         each++) {
        while (has_stopped(each) && proc_thread_read(process->waits.pid, each->tid, &task) &&
               task.state == 'R' && pauses++ < SETTLING_PAUSES)
            usleep(SETTLING_PAUSE_US);
    }
    thread_waits_read(&process->waits, process->waits.pid);
    for (size_t i = 0; i < copies->count; i++)
        stack_copies_read(copies, &process->waits, &copies->threads[i]);
}

/* `tids` has the threads to take, or is NULL for all. */
static void take_process(struct stack_dump *dump, int pid, const struct map *tids)
{
    struct dumped_process process = {.waits.skips_files = dump->scope == DUMP_BLOCKED};
    struct stack_copies *copies = &process.copies;
    size_t kept = 0;
    bool stops_any = false;

    if (pid == getpid() || !thread_waits_read(&process.waits, pid)) {
        thread_waits_free(&process.waits);
        return;
    }
    stack_copies_open(copies, &process.waits);
    for (size_t i = 0; i < copies->count; i++) {
        if (!tids || map_find(tids, (uint32_t)copies->threads[i].tid)) {
            copies->threads[kept] = copies->threads[i];
            stack_copies_read(copies, &process.waits, &copies->threads[kept++]);
        }
    }
    copies->count = kept;
    for (size_t i = 0; i < copies->count; i++)
        stops_any |= copies->threads[i].wants_stop =
            wants_stop(dump, &process.waits, &copies->threads[i]);
    if (stops_any)
        stack_copies_stop(copies, &process.waits,
                          dump->scope == DUMP_ALL ? PATIENCE_MS : RECORDERS_PATIENCE_MS);
    if (stops_any && dump->scope == DUMP_BLOCKED)
        read_again(&process);
    vec_push(&dump->processes, process);
}

void stack_dump_take(struct stack_dump *dump, const struct target *target)
{
    AUTO_FREE_WITH(map_free) struct map tids = {0};

    vec_each (thread, &target->threads)
        map_put(&tids, (uint32_t)thread->tid);
    vec_each (thread, &target->threads) {
        if (target->kind == TARGET_THREADS && target_starts_process(target, thread))
            take_process(dump, thread->pid, thread->whole_process ? NULL : &tids);
    }
}

/* Prefers the sleeping copy, with the stopped one's registers if the thread has not moved. */
static const struct stack_copy *choose_copy(struct copied_thread *thread, struct thread_wait *wait)
{
    struct stack_copy *stopped = &thread->stopped;

    if (!has_stopped(thread))
        return &thread->asleep;

    const struct frame_ops *ops = stopped->arch->frames;
    uint64_t *address = &stopped->registers[ops->program_counter];
    uint64_t mode = *address & stopped->arch->mode_bits;

    /* A stop may move the thread back to the instruction that made its call. */
    if (stopped->registers[ops->stack_pointer] == wait->stack_pointer &&
        wait->program_counter - (*address - mode) <= LONGEST_CALL_INSTRUCTION) {
        *address = wait->program_counter | mode;
        memcpy(thread->asleep.registers, stopped->registers, sizeof(stopped->registers));
    } else if (!thread->asleep.arch && wait->stack_pointer && !wait->deadlock) {
        *wait = thread_wait_blank(wait->tid, 'R');
    }
    return thread->asleep.arch ? &thread->asleep : stopped;
}

static const char *why_missing(const struct copied_thread *thread, const struct thread_wait *wait)
{
    if (wait->state == 'Z')
        return "it has ended";
    if (thread->refusal == EPERM)
        return "perch may not stop it, or another tracer has it";
    if (thread->refusal == EINPROGRESS)
        return "it did not stop in time, being stuck in the kernel or kept from the CPU";
    if (wait->state == 'R' && !thread->wants_stop)
        return "a running thread is not stopped, since the samples show it";
    return wait->kind == WAIT_UNKNOWN ? "perch may not read it" : "it could not be stopped safely";
}

static int write_thread(struct source *source, struct sink *sink, struct variables *variables,
                        const struct thread_waits *waits, struct copied_thread *thread,
                        uint64_t time, struct error *err)
{
    const struct thread_wait *found = thread_waits_find(waits, thread->tid);
    struct wait_sample stored = {.wait = *found};
    const struct stack_copy *copy = choose_copy(thread, &stored.wait);
    AUTO_FREE struct buffer raw = {0};
    uint64_t words[64];
    struct record sample = sample_of(source, waits->pid, thread->tid, copy, words);
    struct delivery delivery = {.record = &sample,
                                .machine = &source->machine,
                                .thread =
                                    machine_thread(&source->machine, waits->pid, thread->tid)};

    memcpy(stored.wait.comm, found->comm, sizeof(found->comm));
    stored.missing = copy->arch ? "" : why_missing(thread, found);
    stored.variable =
        (found->address ? variables_find(variables, delivery.thread->space, found->address) : NULL)
            ?: "";
    wait_sample_encode(&stored, &raw);
    sample.time = time;
    sample.sample.raw = raw.bytes;
    sample.sample.raw_size = raw.size;
    delivery.stack = unwinder_reduce(source->unwinder, delivery.thread, &sample);
    return sink->take(sink, &delivery, err);
}

static void drop_woken_threads(struct dumped_process *process)
{
    for (size_t i = 0; i < process->copies.count; i++) {
        struct copied_thread *thread = &process->copies.threads[i];

        if (thread->asleep.arch &&
            !thread_wait_is_unchanged(thread_waits_find(&process->waits, thread->tid)))
            thread->asleep.arch = NULL;
    }
}

int stack_dump_write(struct stack_dump *dump, struct file_sink *file, uint64_t time,
                     struct error *err)
{
    AUTO_FREE_WITH(variables_free)
    struct variables variables = {.symbolizer = dump->source->symbolizer};
    int status = 0;

    vec_each (process, &dump->processes) {
        if (dump->scope == DUMP_BLOCKED)
            drop_woken_threads(process);
    }
    vec_each (process, &dump->processes) {
        for (size_t i = 0; !status && i < process->copies.count; i++) {
            struct copied_thread *thread = &process->copies.threads[i];

            if (dump->scope != DUMP_BLOCKED || thread->asleep.arch)
                status = write_thread(dump->source, file_sink_as_sink(file), &variables,
                                      &process->waits, thread, time, err);
        }
    }
    stack_dump_free(dump);
    return status;
}

void stack_dump_free(struct stack_dump *dump)
{
    vec_each (process, &dump->processes) {
        stack_copies_close(&process->copies);
        thread_waits_free(&process->waits);
    }
    vec_free(&dump->processes);
}
