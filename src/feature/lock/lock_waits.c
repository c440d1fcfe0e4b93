#include "feature/lock/lock_waits.h"

#include "feature/lock/futex_call.h"
#include "record/waits/wait_sample.h"

enum {
    /* A futex, a mutex in it, a spinlock in that, and interrupts on top. */
    NESTING_LIMIT = 6
};

enum lock_event {
    LOCK_EVENT_OTHER,
    LOCK_EVENT_CALL,
    LOCK_EVENT_RETURN,
    LOCK_EVENT_BEGIN,
    LOCK_EVENT_END,
};

struct locker_state {
    struct locker locker;
    bool has_just_released;
    bool is_from_dump;   /* and not seen since */
    uint32_t call_stack; /* of the futex call that it is in, or NO_STACK */
    uint64_t key;        /* in the pairer */
};

static const char **name_slot(struct lock_waits *waits, const void *key, size_t size)
{
    uint32_t id = intern_bytes(&waits->places, key, size);

    vec_extend(&waits->place_names, (size_t)id + 1);
    return &waits->place_names.items[id];
}

/* The lock's variable name: the one that the recorder found, or else one from local files. */
static const char *name_lock(struct lock_waits *waits, uint64_t address, bool in_kernel)
{
    struct replay *replay = waits->replay;

    for (; waits->facts_seen < replay->capture.facts.count; waits->facts_seen++) {
        const struct fact *fact = &replay->capture.facts.items[waits->facts_seen];
        const char *slash = strchr(fact->value, '/');

        if (slash && strcmp(fact->key, FACT_VARIABLE) == 0)
            *name_slot(waits, fact->value, (size_t)(slash + 1 - fact->value)) =
                intern_clean(&waits->strings, slash + 1);
    }
    waits->text.size = 0;
    variable_key_append(in_kernel ? NULL : replay->thread, address, &waits->text);

    const char **name = name_slot(waits, waits->text.bytes, waits->text.size);
    const struct address_space *space = in_kernel ? &replay->machine.kernel : replay->thread->space;

    if (!*name)
        *name =
            intern_clean(&waits->strings, variables_find(&waits->variables, space, address) ?: "");
    return **name ? *name : NULL;
}

/* Every CPU's idle task has tid 0, so those are told apart by CPU. */
static struct locker_state *running_locker(struct lock_waits *waits, int32_t kernel_tid)
{
    const struct thread *thread = waits->replay->thread;
    uint64_t key =
        map_pair(kernel_tid ? 0 : (uint32_t)waits->replay->record.cpu, (uint32_t)kernel_tid);
    struct locker_state *dumped = map_get(&waits->lockers, (uint32_t)thread->tid);

    /* A stack dump knows a thread only by the id that it has in perch's own container. */
    if (dumped && dumped->is_from_dump && dumped->locker.tid == thread->tid) {
        dumped->is_from_dump = false;
        map_remove(&waits->lockers, (uint32_t)thread->tid);
        map_put(&waits->lockers, key)->pointer = dumped;
    }

    struct map_entry *entry = map_put(&waits->lockers, key);
    struct locker_state *found = entry->pointer;

    /* Another process may have been given an old thread's id. */
    if (!found || (thread->pid > 0 && found->locker.pid != thread->pid)) {
        pairer_forget(&waits->pairer, key);
        found = entry->pointer = arena_alloc(&waits->arena, sizeof(*found));
        found->locker =
            (struct locker){thread->pid, thread->tid, "", PRIORITY_UNKNOWN, PRIORITY_UNKNOWN};
        found->call_stack = NO_STACK;
        found->key = key;
    }
    if (thread->tid >= 0 && strcmp(found->locker.comm, thread->comm) != 0)
        found->locker.comm = intern_clean(&waits->strings, thread->comm);
    return found;
}

static void begin_wait(struct lock_waits *waits, struct locker_state *waiter, struct lock_wait wait)
{
    const struct replay *replay = waits->replay;

    if (waits->recorder_pid && waiter->locker.pid == waits->recorder_pid)
        return;
    wait.time.start = replay->record.time;
    wait.name = wait.name ?: name_lock(waits, wait.address, wait.in_kernel);
    wait.waiter = &waiter->locker;
    wait.release_stack = NO_STACK;
    wait.priority = waiter->locker.priority;
    if (replay_passes(replay, waits->filter))
        pairer_enter(&waits->pairer, waiter->key, &wait, NESTING_LIMIT);
}

static void add_call(struct lock_waits *waits, struct locker_state *caller,
                     const struct trace_format *format)
{
    struct replay *replay = waits->replay;
    struct futex_call call;

    pairer_forget(&waits->pairer, caller->key);
    caller->call_stack = NO_STACK;
    if (!futex_call_decode(format, &replay->record, capture_arch(&replay->capture), replay->thread,
                           &call))
        return;
    caller->call_stack = replay_stack(replay);
    if (call.action != FUTEX_ACTION_OTHER)
        begin_wait(waits, caller,
                   (struct lock_wait){.address = call.address,
                                      .stack = caller->call_stack,
                                      .action = call.action,
                                      .detail = call.expected});
}

/* A wait that began before the recording counts from the start of the recording. */
static void add_earlier_wait(struct lock_waits *waits, const struct wait_sample *sample)
{
    const struct thread_wait *wait = &sample->wait;
    enum futex_action action = futex_action_of((uint32_t)wait->arguments[1]);

    waits->has_deadlock |= wait->deadlock != 0;
    if (!wait->address || action == FUTEX_ACTION_OTHER || *sample->missing || wait->tid <= 0)
        return;

    struct locker_state *waiter = running_locker(waits, wait->tid);
    bool is_named = *sample->variable && wait->address == wait->arguments[0];

    waiter->is_from_dump = true;
    begin_wait(waits, waiter,
               (struct lock_wait){.address = wait->arguments[0],
                                  .name = is_named ? intern_clean(&waits->strings, sample->variable)
                                                   : NULL,
                                  .stack = replay_stack(waits->replay),
                                  .is_earlier = true,
                                  .action = action,
                                  .detail = (uint32_t)wait->arguments[2]});
}

/* EAGAIN means that the caller never slept. After another error, no one released the lock. */
static void add_return(struct lock_waits *waits, struct locker_state *caller,
                       const struct trace_format *format)
{
    const struct record *sample = &waits->replay->record;
    int32_t result = (int32_t)trace_field_number(trace_format_field(format, "ret"), sample);
    size_t depth;
    struct lock_wait *wait = pairer_open_items(&waits->pairer, caller->key, &depth);

    if (depth && !wait->in_kernel && result != -EAGAIN) {
        if (result)
            wait->releaser = NULL;
        pairer_exit(&waits->pairer, caller->key, 0, sample->time);
    }
    pairer_forget(&waits->pairer, caller->key);
    caller->call_stack = NO_STACK;
}

/* contention_begin comes twice if a mutex's waiter spins and then sleeps. */
static void add_kernel_event(struct lock_waits *waits, struct locker_state *waiter,
                             const struct trace_format *format, bool is_end)
{
    const struct record *sample = &waits->replay->record;
    uint64_t address = trace_field_number(trace_format_field(format, "lock_addr"), sample);
    uint32_t flags = (uint32_t)trace_field_number(trace_format_field(format, "flags"), sample);
    size_t depth;
    const struct lock_wait *open = pairer_open_items(&waits->pairer, waiter->key, &depth);

    while (depth--) {
        if (!open[depth].in_kernel || open[depth].address != address)
            continue;
        if (is_end)
            pairer_exit(&waits->pairer, waiter->key, depth, sample->time);
        return;
    }
    if (!is_end)
        begin_wait(waits, waiter,
                   (struct lock_wait){.address = address,
                                      .stack = replay_stack(waits->replay),
                                      .in_kernel = true,
                                      .detail = flags});
}

/* Returns the innermost wait that the thread is in, or NULL. */
static struct lock_wait *note_priority(struct lock_waits *waits, const struct sched_party *party)
{
    struct locker_state *known =
        party->kernel_tid ? map_get(&waits->lockers, (uint32_t)party->kernel_tid) : NULL;

    if (!known)
        return NULL;
    known->locker.priority = party->priority;
    if (known->has_just_released)
        known->locker.priority_after_release = party->priority;
    known->has_just_released = false;

    size_t depth;
    struct lock_wait *open = pairer_open_items(&waits->pairer, known->key, &depth);

    for (size_t i = 0; i < depth; i++)
        open[i].priority = party->priority;
    return depth ? &open[depth - 1] : NULL;
}

/* Where contention_begin has no usable stack, the recorder takes that of the following switch. */
static void take_stack_of_sleep(struct replay *replay, struct lock_wait *wait,
                                const struct sched_event *event)
{
    if (wait->in_kernel && event->state != 'R' &&
        replay->record.event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
        wait->stack = replay_stack(replay);
}

static void add_sched_event(struct lock_waits *waits, struct locker_state *running,
                            const struct sched_event *event)
{
    struct lock_wait *wait = note_priority(waits, &event->task);

    if (event->kind == SCHED_SWITCH)
        note_priority(waits, &event->next);
    if (event->kind == SCHED_SWITCH && wait)
        take_stack_of_sleep(waits->replay, wait, event);
    if (event->kind != SCHED_WAKE || !wait || wait->waiter == &running->locker ||
        event->in_interrupt || !event->running_kernel_tid)
        return;
    running->has_just_released = true;
    wait->releaser = &running->locker;
    wait->releaser_priority = running->locker.priority;
    wait->release_stack = wait->in_kernel ? NO_STACK : running->call_stack;
}

static void add_sample(struct lock_waits *waits)
{
    struct replay *replay = waits->replay;
    const struct capture_event *source = replay->record.event;
    const struct trace_format *format = trace_format_of(&replay->formats, source);
    struct sched_event event;

    sched_decode(&waits->decoder, &event);
    if (event.running_kernel_tid < 0 || source->index >= waits->kinds.count)
        return;

    struct locker_state *running = running_locker(waits, event.running_kernel_tid);
    enum lock_event kind = waits->kinds.items[source->index];

    if (event.kind != SCHED_OTHER)
        add_sched_event(waits, running, &event);
    else if (kind == LOCK_EVENT_CALL)
        add_call(waits, running, format);
    else if (kind == LOCK_EVENT_RETURN)
        add_return(waits, running, format);
    else if (kind != LOCK_EVENT_OTHER)
        add_kernel_event(waits, running, format, kind == LOCK_EVENT_END);
}

/* Waits that never end are wanted, because a deadlock consists of them. */
static bool wants_wait(void *context, void *item, bool is_open)
{
    const struct lock_waits *waits = context;
    struct lock_wait *wait = item;

    wait->is_open = is_open;
    return !is_open || (interval_length(wait->time) &&
                        (wait->in_kernel ? waits->has_kernel_locks : waits->has_futexes));
}

static void take_wait(void *context, const void *wait)
{
    const struct lock_waits *waits = context;

    waits->take(waits->context, wait);
}

static int take_record(void *context, struct error *err)
{
    struct lock_waits *waits = context;
    const struct record *record = &waits->replay->record;
    struct wait_sample earlier;

    (void)err;
    pairer_see(&waits->pairer, record);
    if (wait_sample_decode(record, &earlier)) {
        add_earlier_wait(waits, &earlier);
    } else if (record->type == PERF_RECORD_SAMPLE) {
        waits->last_time = MAX(waits->last_time, record->time);
        add_sample(waits);
    }
    return 0;
}

static void learn_events(struct lock_waits *waits)
{
    static const char *const names[] = {[LOCK_EVENT_CALL] = "raw_syscalls:sys_enter",
                                        [LOCK_EVENT_RETURN] = "raw_syscalls:sys_exit",
                                        [LOCK_EVENT_BEGIN] = "lock:contention_begin",
                                        [LOCK_EVENT_END] = "lock:contention_end"};
    bool has[COUNT_OF(names)] = {0};

    vec_each (event, &waits->replay->capture.events) {
        const struct trace_format *format = trace_format_of(&waits->replay->formats, *event);
        enum lock_event kind = LOCK_EVENT_END;

        while (kind != LOCK_EVENT_OTHER && !trace_format_is(format, names[kind]))
            kind--;
        has[kind] = true;
        vec_push(&waits->kinds, kind);
    }
    waits->has_futexes = has[LOCK_EVENT_CALL] && has[LOCK_EVENT_RETURN];
    waits->has_kernel_locks = has[LOCK_EVENT_BEGIN] && has[LOCK_EVENT_END];
}

static int finish(void *context, struct error *err)
{
    struct lock_waits *waits = context;
    const struct capture *capture = &waits->replay->capture;
    uint64_t start =
        capture_fact_number(capture, FACT_START_NS) ?: replay_totals(waits->replay)->first_time;
    uint64_t stop = capture_fact_number(capture, FACT_STOP_NS);

    (void)err;
    waits->time = (struct interval){start, MAX(start, stop ?: waits->last_time)};
    pairer_finish(&waits->pairer, stop);
    return 0;
}

int lock_waits_attach(struct lock_waits *waits, struct error *err)
{
    struct replay *replay = waits->replay;

    waits->pairer = (struct pairer){.item_size = sizeof(struct lock_wait),
                                    .wants = wants_wait,
                                    .take = take_wait,
                                    .context = waits};
    waits->decoder.replay = replay;
    waits->variables.symbolizer = replay->symbolizer;
    waits->recorder_pid = (int32_t)capture_fact_number(&replay->capture, FACT_RECORDER_PID);
    learn_events(waits);
    if (!waits->has_futexes && !waits->has_kernel_locks) {
        error_set(err, ENODATA, "%s has no waits for locks", replay->path);
        return error_remedy(err, "Record them with `perch lock record`, or in one step: perch lock "
                                 "contention -p PID -- sleep 10");
    }
    replay_attach(replay, (struct replay_consumer){take_record, finish, waits});
    return 0;
}

void lock_waits_free(struct lock_waits *waits)
{
    map_free(&waits->lockers);
    pairer_free(&waits->pairer);
    sched_decoder_free(&waits->decoder);
    vec_free(&waits->kinds);
    variables_free(&waits->variables);
    intern_free(&waits->places);
    vec_free(&waits->place_names);
    intern_free(&waits->strings);
    buffer_free(&waits->text);
    arena_free(&waits->arena);
}
