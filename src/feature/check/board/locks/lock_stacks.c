/*
 * No call sets up or destroys a std::mutex, so one on a stack cannot be told from the next at its
 * address. Its orders are therefore kept only while it is held. The exception is one that other
 * threads use, in a frame that the main thread has never been seen to leave.
 */
#include "feature/check/board/locks/lock_process.h"

#define MAIN_STACK_ROOM (128 * MIB) /* the kernel maps nothing else this close to its end */

void lock_stacks_add_thread(struct lock_process *process, struct lock_thread *thread,
                            uint64_t stack_pointer, uint64_t thread_pointer)
{
    const struct thread_stack *stack = heap_thread_stack(process->heap, thread->tid, stack_pointer);

    /* The mapping may have merged with the next one. The thread's own data end its stack. */
    bool has_own_end = thread_pointer > stack_pointer && thread_pointer < stack->end;

    if (!stack->fills_mapping && !has_own_end)
        return;
    thread->stack_end = has_own_end ? thread_pointer : stack->end;
    thread->stack_start = stack->is_main ? stack->end - MAIN_STACK_ROOM : stack->start;
}

bool lock_stacks_contain(const struct lock_process *process, uint64_t address)
{
    map_each (entry, &process->threads) {
        const struct lock_thread *thread = entry->pointer;

        if (address >= thread->stack_start && address < thread->stack_end)
            return true;
    }
    return false;
}

/* The main stack lies above all others. */
bool lock_stacks_is_fleeting(const struct lock_process *process, const struct lock *lock)
{
    return lock->is_on_stack && (!lock->has_other_users || !process->lasting.count ||
                                 lock->address < vec_last(&process->lasting)->stack_pointer);
}

static bool drop_orders(void *context, struct lock *lock)
{
    if (lock->is_on_stack) {
        lock_graph_drop_orders(context, lock);
        lock->has_other_users = false;
    }
    return false;
}

static void renew_locks_below(struct lock_process *process, uint64_t end)
{
    lock_graph_visit(&process->graph, vec_last(&process->lasting)->stack_pointer, end, drop_orders,
                     &process->graph);
}

void lock_stacks_note_main(struct lock_process *process, uint32_t stack_id)
{
    const struct traced_process *traced = process->heap->base.traced;
    const struct agent_stacks *stacks = &process->heap->recorder->base.stacks;
    struct map_entry *creations = map_put(&process->creation_stacks, stack_id);

    /* A loop has come round, and its variables are new. */
    if (creations->number++ && traced->threads.count == 1 && process->lasting.count)
        renew_locks_below(process, UINT64_MAX);
    if (process->lasting.count || !stack_id ||
        !heap_thread_stack(process->heap, traced->pid, *stacks->stack_pointers.items)->is_main)
        return;
    for (size_t i = stacks->frames.count; i--;)
        vec_push(&process->lasting, (struct lasting_frame){stacks->frames.items[i].address,
                                                           stacks->stack_pointers.items[i]});
}

/* Where two stacks part, one function has made two calls. Its frame stays. */
void lock_stacks_note_site(struct lock_process *process, const struct call_stack *stack)
{
    const struct lasting_frame *frames = process->lasting.items;
    size_t shared = 0;

    while (shared < MIN(process->lasting.count, stack->depth) &&
           frames[shared].address == stack->frames[stack->depth - 1 - shared].address)
        shared++;
    if (!shared || shared + 1 >= process->lasting.count)
        return;
    renew_locks_below(process, frames[shared].stack_pointer);
    process->lasting.count = shared + 1;
}
