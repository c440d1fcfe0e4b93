/*
 * Finds cycles among sleeping threads. The kernel says who sleeps. The agent's events say who holds
 * a lock, and for one that was taken before perch came, so does the C library's record of its
 * owner.
 */
#include "feature/check/board/locks/lock_process.h"
#include "record/waits/thread_waits.h"

/* One thread on the path of a search. */
struct member {
    const struct thread_wait *wait;
    size_t next_blocker;    /* an index among the waits */
    uint64_t address;       /* of the lock that it wants, or 0 for a join */
    uint64_t wants, blocks; /* the stacks of its call and of the next member's hold, or 0 */
};

typedef VEC(struct member) member_vec;

static bool is_on_futex(const struct thread_wait *wait)
{
    return wait->kind >= WAIT_FUTEX && wait->kind <= WAIT_JOIN;
}

static struct lock_thread *thread_of(const struct lock_process *process, int tid)
{
    return map_get(&process->threads, (uint32_t)tid);
}

/* Whether `member` cannot go on before `other` does. Fills in what it waits for. */
static bool is_blocked_by(const struct lock_process *process, struct member *member,
                          const struct thread_wait *other)
{
    const struct thread_wait *wait = member->wait;
    const struct lock_thread *waiter = thread_of(process, wait->tid);
    const struct lock_thread *holder = thread_of(process, other->tid);

    /* Nothing tells of the return from a condition wait, so the thread may be elsewhere by now. */
    bool is_known = waiter && waiter->wanted.address &&
                    (!waiter->is_in_condition || wait->kind == WAIT_FUTEX ||
                     wait->address == waiter->wanted.address);

    member->address = is_known                  ? waiter->wanted.address
                      : wait->kind == WAIT_JOIN ? 0
                                                : wait->address;
    member->wants = is_known ? waiter->wanted.stack : 0;

    const struct lock_hold *hold = holder ? lock_thread_hold(holder, member->address) : NULL;

    member->blocks = hold ? hold->stack : 0;
    if (is_known && hold && hold->lock)
        return !(hold->is_shared && waiter->wanted.is_shared) &&
               !(waiter->is_in_condition && waiter == holder);
    return wait->owner == other->tid && !wait->has_timeout && !hold;
}

static bool may_be_member(const struct lock_process *process, const struct thread_wait *wait)
{
    const struct lock_thread *thread = thread_of(process, wait->tid);

    return is_on_futex(wait) && !(thread && thread->has_news) &&
           !map_find(&process->deadlocked, (uint32_t)wait->tid);
}

/* A waiter whose lock nobody will release is a cycle of one, with no `blocks`. */
static bool wants_abandoned(const struct lock_process *process, struct member *member)
{
    const struct lock_thread *thread = thread_of(process, member->wait->tid);
    const struct lock *lock =
        thread ? lock_graph_find(&process->graph, thread->wanted.address) : NULL;

    if (!lock || !lock->is_abandoned)
        return false;
    *member = (struct member){member->wait, 0, lock->address, thread->wanted.stack, 0};
    return true;
}

/* Depth first. Leaves the cycle in `path`, or nothing. */
static void find_cycle(const struct lock_process *process, const struct thread_waits *waits,
                       member_vec *path)
{
    const struct thread_wait *all = waits->threads.items;
    AUTO_FREE VEC(size_t) candidates = {0};
    AUTO_FREE size_t *depths = memory_alloc(waits->threads.count + 1, sizeof(*depths));

    for (size_t i = 0; i < waits->threads.count; i++) {
        if (may_be_member(process, &all[i]))
            vec_push(&candidates, i);
    }
    vec_each (start, &candidates) {
        if (depths[*start])
            continue;
        depths[*start] = 1;
        vec_push(path, (struct member){.wait = &all[*start]});
        while (path->count) {
            struct member *member = vec_last(path);
            size_t first = path->count;

            if (member->next_blocker == candidates.count) {
                depths[member->wait - all] = SIZE_MAX;
                path->count--;
                continue;
            }

            size_t next = candidates.items[member->next_blocker++];

            if (member->next_blocker > 1 || !wants_abandoned(process, member)) {
                if (depths[next] == SIZE_MAX || !is_blocked_by(process, member, &all[next]))
                    continue;
                first = depths[next];
            }
            if (first) {
                path->count -= first - 1;
                memmove(path->items, path->items + first - 1, path->count * sizeof(*member));
                return;
            }
            vec_push(path, (struct member){.wait = &all[next]});
            depths[next] = path->count;
        }
    }
}

static void describe(struct lock_process *process, const member_vec *cycle, size_t shown,
                     struct buffer *text)
{
    for (size_t i = 0; i < shown; i++) {
        const struct member *member = &cycle->items[i];
        int next = cycle->items[(i + 1) % cycle->count].wait->tid;

        buffer_print(text, "%sthread %d (%s) waits for ", i ? "; " : "", member->wait->tid,
                     member->wait->comm);
        if (!member->address) {
            buffer_print(text, "thread %d to end", next);
            continue;
        }
        lock_report_name(process, member->address, text);
        if (cycle->count > 1)
            buffer_print(text, ", which thread %d holds", next);
        else
            buffer_put_text(text, member->next_blocker ? ", which it holds itself"
                                                       : ", which a thread held when it ended");
    }
    if (shown < cycle->count)
        buffer_print(text, "; and so on round %zu threads", cycle->count);
}

static void report(struct lock_process *process, const member_vec *cycle)
{
    struct new_finding finding = {.kind = FINDING_DEADLOCK};
    const size_t shown = MIN(cycle->count, FINDING_STACK_LIMIT / 2);
    struct heap_process *heap = process->heap;
    AUTO_FREE struct buffer text = {0};

    for (size_t i = 0; i < shown; i++) {
        const struct member *member = &cycle->items[i];
        uint64_t hold = cycle->items[(i ?: cycle->count) - 1].blocks;

        finding.stacks[2 * i] = lock_report_stack(process, "holds", hold);
        finding.stacks[2 * i + 1] = (struct finding_stack){
            member->address ? "wants" : "joins",
            member->wants ? heap_process_site(heap, member->wants)
                          : heap_process_site_of_thread(heap, member->wait->tid)};
    }
    describe(process, cycle, shown, &text);
    finding.summary = buffer_text(&text);
    findings_add(process->findings, heap, &finding);
}

static bool has_stuck_thread(const struct lock_process *process)
{
    map_each (entry, &process->threads) {
        const struct lock_thread *thread = entry->pointer;

        if (!thread->has_news && !map_find(&process->deadlocked, entry->key) &&
            (thread->has_unseen_holds || (thread->wanted.address && !thread->is_in_condition)))
            return true;
    }
    return false;
}

bool lock_deadlock_look(struct lock_process *process)
{
    AUTO_FREE_WITH(thread_waits_free) struct thread_waits waits = {.skips_files = true};
    AUTO_FREE member_vec cycle = {0};
    struct heap_process *heap = process->heap;
    struct tracer *tracer = &heap->recorder->base.tracer;

    if (has_stuck_thread(process) && thread_waits_read(&waits, heap->base.traced->pid) &&
        heap_process_drain(heap, false) && agent_is_on(&heap->base.agent))
        find_cycle(process, &waits, &cycle);
    map_each (entry, &process->threads)
        ((struct lock_thread *)entry->pointer)->has_news = false;
    if (!cycle.count || vec_any(member, &cycle, !thread_wait_is_unchanged(member->wait)))
        return false;
    vec_each (member, &cycle)
        map_put(&process->deadlocked, (uint32_t)member->wait->tid);

    /* The threads that the agent knows nothing of are stopped for their stacks. */
    bool freezes = vec_any(member, &cycle, !member->wants);

    if (freezes)
        tracer_freeze(tracer);

    const struct traced_thread *first = map_get(&tracer->threads, (uint32_t)cycle.items->wait->tid);

    if (first && first->process->data == heap)
        report(process, &cycle);
    if (freezes)
        tracer_thaw(tracer);
    return true;
}

bool lock_deadlock_is_total(const struct tracer *tracer)
{
    AUTO_FREE VEC(struct thread_wait) sleepers = {0};
    AUTO_FREE_WITH(map_free) struct map pids = {0};
    AUTO_FREE_WITH(thread_waits_free) struct thread_waits waits = {.skips_files = true};

    map_each (entry, &tracer->threads) {
        int pid = ((const struct traced_thread *)entry->pointer)->pid;

        if (map_put(&pids, (uint32_t)pid)->number++)
            continue;
        thread_waits_read(&waits, pid);
        vec_each (wait, &waits.threads) {
            if (wait->kind == WAIT_CHILD || (is_on_futex(wait) && !wait->has_timeout))
                vec_push(&sleepers, *wait);
            else if (wait->state != 'Z')
                return false;
        }
    }
    return !vec_any(wait, &sleepers, !thread_wait_is_unchanged(wait));
}
