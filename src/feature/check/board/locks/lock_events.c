/* Follows which thread holds which lock. */
#include "agent/lock_protocol.h"
#include "feature/check/board/locks/lock_process.h"

enum {
    HOLD_LIMIT = 1024, /* of one thread */
};

struct lock_thread *lock_process_add_thread(struct lock_process *process, int tid)
{
    struct map_entry *entry = map_put(&process->threads, (uint32_t)tid);
    struct lock_thread *thread = entry->pointer =
        entry->pointer ?: memory_alloc(1, sizeof(*thread));

    thread->tid = tid;
    return thread;
}

void lock_process_free(struct lock_process *process)
{
    map_each (entry, &process->threads)
        free(((struct lock_thread *)entry->pointer)->holds.items);
    lock_graph_free(&process->graph);
    map_free_with_values(&process->threads);
    map_free(&process->reported);
    map_free(&process->creation_stacks);
    map_free(&process->deadlocked);
    vec_free(&process->lasting);
    free(process);
}

struct lock_hold *lock_thread_hold(const struct lock_thread *thread, uint64_t address)
{
    for (size_t i = thread->holds.count; i--;) {
        if (thread->holds.items[i].address == address)
            return &thread->holds.items[i];
    }
    return NULL;
}

static void put_in_doubt(struct lock_process *process, struct lock_hold *hold)
{
    struct lock *lock = hold->lock;

    hold->lock = NULL;
    if (lock && !--lock->holders && lock_stacks_is_fleeting(process, lock))
        lock_graph_drop_orders(&process->graph, lock);
}

/* Puts every hold of the lock in doubt, so that one mistake is one finding. Returns one of them. */
static const struct lock_hold *take_from_holders(struct lock_process *process, struct lock *lock)
{
    struct lock_hold *found = NULL;

    for (struct map_entry *entry = NULL;
         lock->holders && (entry = map_next(&process->threads, entry));) {
        struct lock_hold *hold = lock_thread_hold(entry->pointer, lock->address);

        if (hold && hold->lock)
            put_in_doubt(process, found = hold);
    }
    return found;
}

static void remove_hold(struct lock_process *process, struct lock_thread *thread,
                        struct lock_hold *hold)
{
    put_in_doubt(process, hold);
    vec_remove(&thread->holds, (size_t)(hold - thread->holds.items));
}

static void add_hold(struct lock_process *process, struct lock_thread *thread,
                     struct lock_hold hold)
{
    if (thread->holds.count == HOLD_LIMIT) {
        remove_hold(process, thread, thread->holds.items);
        thread->has_unseen_holds = true;
    }
    hold.depth = 1;
    vec_push(&thread->holds, hold);
}

static void take(struct lock_process *process, struct lock_thread *thread, struct lock_hold hold,
                 bool has_waited)
{
    struct lock_hold *own = lock_thread_hold(thread, hold.address);
    struct lock *lock = lock_graph_find(&process->graph, hold.address);

    if (own && own->lock) {
        own->depth++;
        return;
    }
    if (own)
        remove_hold(process, thread, own);
    if (!lock) {
        lock = lock_graph_add(&process->graph, hold.address);
        lock->is_on_stack = lock_stacks_contain(process, hold.address);
    }

    /* It was released unseen, as by another process. The end of a wait is only inferred. */
    if (!hold.is_shared && !thread->is_in_condition)
        take_from_holders(process, lock);
    lock->holders++;
    lock->is_abandoned = false;
    lock->has_other_users |= thread->tid != process->heap->base.traced->pid;
    hold.lock = lock;
    add_hold(process, thread, hold);
    if (has_waited)
        lock_graph_add_orders(&process->graph, &thread->holds, lock_report_cycle, process);
}

/* Returns false if the thread cannot be trusted to hold the lock again after a wait. */
static bool release(struct lock_process *process, struct lock_thread *thread,
                    const struct agent_event *event, bool is_wait)
{
    struct lock_hold *own = lock_thread_hold(thread, event->address);

    if (own && is_wait && !own->lock)
        return false;
    if (own) {
        if (!--own->depth)
            remove_hold(process, thread, own);
        return true;
    }

    struct lock *lock = lock_graph_find(&process->graph, event->address);
    const struct lock_hold *other = lock ? take_from_holders(process, lock) : NULL;
    bool is_unseen =
        !lock && process->heap->values[PROCESS_FLAGS] & (PROCESS_IS_ATTACHED | PROCESS_IS_FORKED);

    if (lock)
        lock->is_abandoned = false;
    if (is_unseen || (thread->has_unseen_holds && (!other || other->is_shared)))
        return true;
    lock_report_misuse(
        process, is_wait ? "waits on a condition variable with" : "unlocks", event->address,
        other ? ", which another thread holds" : ", which it does not hold",
        lock_report_stack(process, is_wait ? "wait" : "unlock", event->stack), other);

    /* musl's wait goes on to unlock it. */
    if (is_wait)
        add_hold(process, thread, (struct lock_hold){.address = event->address});
    return false;
}

struct ending {
    struct lock_process *process;
    const char *action, *role; /* NULL if it is no misuse for a lock to be held */
    uint64_t stack;
};

static bool end_lock(void *context, struct lock *lock)
{
    const struct ending *ending = context;
    const struct lock_hold *hold = take_from_holders(ending->process, lock);

    if (hold && ending->action)
        lock_report_misuse(ending->process, ending->action, lock->address, ", which is locked",
                           lock_report_stack(ending->process, ending->role, ending->stack), hold);
    return true;
}

static void end_locks(struct ending ending, uint64_t start, uint64_t size)
{
    lock_graph_visit(&ending.process->graph, start, start + size, end_lock, &ending);
}

void lock_events_forget(struct lock_process *process, uint64_t start, uint64_t end)
{
    end_locks((struct ending){.process = process}, start, end - start);
}

static void take_call(struct lock_process *process, const struct agent_event *event)
{
    struct lock_thread *thread = map_get(&process->threads, event->size >> LOCK_TID_SHIFT);
    const unsigned operation = event->size & LOCK_OPERATION_MASK;
    const struct lock_hold hold = {event->address, .stack = event->stack,
                                   .is_shared = event->size & LOCK_IS_SHARED};

    if (!thread || event->address == UINT64_MAX)
        return;
    if (thread->is_in_condition)
        take(process, thread, thread->wanted, true);
    process->call_count += !thread->wanted.address || thread->is_in_condition;
    thread->wanted.address = 0;
    thread->is_in_condition = false;
    thread->has_news = true;
    if (operation == LOCK_WANT) {
        thread->wanted = hold;
    } else if (operation == LOCK_TAKE) {
        take(process, thread, hold, !(event->size & LOCK_MAY_GIVE_UP));
    } else if (operation == LOCK_RELEASE) {
        release(process, thread, event, false);
    } else if (operation == LOCK_WAIT && release(process, thread, event, true)) {
        thread->wanted = hold;
        thread->is_in_condition = true;
    } else if (operation == LOCK_DESTROY) {
        end_locks((struct ending){process, "destroys", "destroy", event->stack}, event->address, 1);
    } else if (operation == LOCK_INIT) {
        lock_events_forget(process, event->address, event->address + 1);
        lock_graph_add(&process->graph, event->address);
    }
}

void lock_events_take(struct lock_process *process, const struct agent_event *event)
{
    if (event->type == EVENT_LOCK) {
        take_call(process, event);
    } else if (!process->graph.lock_count) {
        return;
    } else if (event->type == EVENT_FREE || event->type == EVENT_RESIZE) {
        const struct block *block = live_blocks_find(process->heap->ledger.blocks, event->address);

        /* realloc may leave a block where it is. */
        end_locks((struct ending){process, event->type == EVENT_FREE ? "frees" : NULL, "free",
                                  event->stack},
                  event->address, block ? block->size : 0);
    } else if (event->type != EVENT_ALLOCATE || process->heap->values[PROCESS_FLAGS]) {
        /* After -p or a fork, a new block may reuse one that was freed with its size unknown. */
        lock_events_forget(process, event->address, event->address + event->size);
    }
}

static void end_thread(struct lock_process *process, struct lock_thread *thread)
{
    /* A wait that is cancelled takes its mutex first. */
    if (thread->has_ended_itself && thread->is_in_condition)
        take(process, thread, thread->wanted, true);
    vec_each (hold, &thread->holds) {
        if (hold->lock && thread->has_ended_itself &&
            (!thread->wanted.address || thread->is_in_condition)) {
            hold->lock->is_abandoned = !hold->is_shared;
            lock_report_misuse(process, "ends while it holds", hold->address, "",
                               lock_report_stack(process, "lock", hold->stack), NULL);
        }
        put_in_doubt(process, hold);
    }
    if (thread->tid != process->heap->base.traced->pid)
        lock_events_forget(process, thread->stack_start, thread->stack_end);
    map_remove(&process->threads, (uint32_t)thread->tid);
    vec_free(&thread->holds);
    free(thread);
}

/* An event that another thread is still writing holds back those after it. */
void lock_events_end_threads(struct lock_process *process)
{
    AUTO_FREE VEC(struct lock_thread *) ended = {0};

    if (!process->has_ended_threads || !heap_process_drain(process->heap, false))
        return;
    process->has_ended_threads = false;
    map_each (entry, &process->threads) {
        if (((struct lock_thread *)entry->pointer)->has_ended)
            vec_push(&ended, entry->pointer);
    }
    vec_each (thread, &ended)
        end_thread(process, *thread);
}
