#include "feature/lock/contention.h"

/* lock:contention_begin's flags, from include/trace/events/lock.h. */
enum {
    KERNEL_LOCK_SPIN = 1 << 0,
    KERNEL_LOCK_READ = 1 << 1,
    KERNEL_LOCK_WRITE = 1 << 2,
    KERNEL_LOCK_RT = 1 << 3,
    KERNEL_LOCK_PER_CPU = 1 << 4,
    KERNEL_LOCK_MUTEX = 1 << 5,
};

static const char *kernel_type(uint32_t flags)
{
    bool is_shared = flags & (KERNEL_LOCK_READ | KERNEL_LOCK_WRITE);

    if (flags & KERNEL_LOCK_MUTEX)
        return "mutex";
    if (flags & KERNEL_LOCK_PER_CPU)
        return "percpu-rwsem";
    if (flags & KERNEL_LOCK_SPIN)
        return is_shared ? "rwlock" : "spinlock";
    if (flags & KERNEL_LOCK_RT)
        return is_shared ? "rt-rwlock" : "rt-mutex";
    return is_shared ? "rwsem" : "semaphore";
}

static void classify(struct contention *contention, const struct lock_wait *wait,
                     struct contended_lock *lock)
{
    if (wait->in_kernel) {
        lock->type = kernel_type(wait->detail);
        lock->inherits = wait->detail & KERNEL_LOCK_RT;
    } else if (wait->action == FUTEX_ACTION_LOCK_PI) {
        lock->type = "pi-mutex";
        lock->inherits = true;
    } else {
        stack_table_expand(contention->stacks, wait->stack, &contention->frames);

        const struct futex_type *type =
            futex_type_of(contention->stacks, &contention->frames, wait->action, wait->detail);

        lock->type = type->name;
        lock->is_idle = type->is_idle;
    }
}

static void add_release(struct contention *contention, uint32_t id, const struct lock_wait *wait)
{
    struct contended_lock *lock = &contention->locks.items[id];
    uint64_t key = hash_mix(map_pair(id, wait->release_stack)) + (uint32_t)wait->releaser->tid;
    struct map_entry *place = map_put(&contention->release_places, key);

    if (!place->number || place->number > lock->releases.count) {
        vec_push(&lock->releases, (struct lock_release){wait->releaser, wait->release_stack, 0, 0});
        place->number = lock->releases.count;
    }
    lock->releases.items[place->number - 1].count++;
    lock->releases.items[place->number - 1].wait_time += interval_length(wait->time);
}

static void look_for_inversion(struct contended_lock *lock, struct lock_wait wait)
{
    /*
     * A priority is seen only at switches and wake-ups, so the releaser's has to be lower both
     * before and after. With inheritance only the later one counts: the earlier may be inherited.
     */
    int16_t before = wait.releaser_priority, after = wait.releaser->priority_after_release;

    wait.releaser_priority = lock->inherits ? after : MIN(before, after);
    if (lock->is_idle || !priority_is_realtime(wait.priority) ||
        wait.releaser_priority == PRIORITY_UNKNOWN || wait.releaser_priority <= wait.priority)
        return;
    lock->inversions++;
    if (interval_length(wait.time) >= interval_length(lock->worst_inversion.time))
        lock->worst_inversion = wait;
}

static void take_wait(void *context, const struct lock_wait *wait)
{
    struct contention *contention = context;
    const uint64_t key[] = {wait->address, wait->stack,
                            wait->in_kernel ? UINT64_MAX : (uint32_t)wait->waiter->pid};
    uint32_t id = intern_bytes(&contention->keys, key, sizeof(key));

    if (id == contention->locks.count)
        classify(contention, wait, vec_push(&contention->locks, (struct contended_lock){0}));

    struct contended_lock *lock = &contention->locks.items[id];

    lock->count++;
    lock->total += interval_length(wait->time);
    lock->unfinished += wait->is_open;
    if (interval_length(wait->time) >= interval_length(lock->worst.time))
        lock->worst = *wait;
    if (wait->releaser) {
        add_release(contention, id, wait);
        look_for_inversion(lock, *wait);
    }
}

int contention_attach(struct contention *contention, struct error *err)
{
    contention->stacks = &contention->waits.replay->stacks;
    contention->waits.take = take_wait;
    contention->waits.context = contention;
    return lock_waits_attach(&contention->waits, err);
}

static uint64_t rank(const struct contended_lock *lock, enum contention_order order)
{
    const uint64_t ranks[] = {[CONTENTION_BY_TOTAL] = lock->total,
                              [CONTENTION_BY_MAX] = interval_length(lock->worst.time),
                              [CONTENTION_BY_AVERAGE] = lock->total / lock->count,
                              [CONTENTION_BY_COUNT] = lock->count};

    return ranks[order];
}

static int compare_locks(const void *left_lock, const void *right_lock, void *context)
{
    const struct contended_lock *left = left_lock, *right = right_lock;
    enum contention_order order = *(const enum contention_order *)context;

    return COMPARE(left->is_idle, right->is_idle)
               ?: COMPARE(rank(right, order), rank(left, order))
               ?: COMPARE(left->worst.time.start, right->worst.time.start);
}

DEFINE_ORDER(compare_releases, struct lock_release, wait_time, LARGEST_FIRST)

void contention_finish(struct contention *contention, enum contention_order order)
{
    vec_each (lock, &contention->locks)
        vec_sort(&lock->releases, compare_releases);
    if (contention->locks.count)
        qsort_r(contention->locks.items, contention->locks.count, sizeof(struct contended_lock),
                compare_locks, &order);
}

void contention_free(struct contention *contention)
{
    vec_each (lock, &contention->locks)
        vec_free(&lock->releases);
    vec_free(&contention->locks);
    lock_waits_free(&contention->waits);
    intern_free(&contention->keys);
    map_free(&contention->release_places);
    vec_free(&contention->frames);
}
