#include "profile/timing/futex_type.h"

#include <linux/futex.h>

#include "profile/timing/caller.h"

enum {
    /* What glibc, Rust and most hand-made mutexes hold while they are locked and waited for. */
    CONTENDED_MUTEX = 2
};

static const struct futex_type futex_types[] = {
    {"mutex", false, "mutex Mutex lll_lock ^__lock$ mtx_ __lockfile"},
    {"rwlock", false, "rwlock RwLock"},
    {"condition", true, "cond_ condition_variable Condvar cnd_ ::park atomic_wait atomic_futex"},
    {"semaphore", true, "sem_wait sem_timedwait sem_clockwait"},
    {"join", true, "join"},
    {"barrier", true, "barrier"},
    {"other", true, ""},
};

#define MUTEX (&futex_types[0])
#define CONDITION (&futex_types[2])
#define OTHER (&futex_types[COUNT_OF(futex_types) - 1])

enum futex_action futex_action_of(uint32_t operation)
{
    switch (operation & (uint32_t)FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return FUTEX_ACTION_WAIT;
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
        return FUTEX_ACTION_WAIT_BITSET;
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return FUTEX_ACTION_LOCK_PI;
    default:
        return FUTEX_ACTION_OTHER;
    }
}

/* The type that the innermost library function with a telling name implies. */
static const struct futex_type *type_by_names(const struct stack_table *stacks,
                                              const frame_vec *frames, bool *is_glibc)
{
    size_t caller = caller_in_program(stacks, frames);

    for (size_t i = 0; i < caller; i++) {
        const struct function *function = &stacks->functions.items[frames->items[i].function];

        if (stacks->sites.items[frames->items[i].site].in_kernel)
            continue;
        *is_glibc |= name_has_word(function->module->name, "^libc.so.6$");
        for (const struct futex_type *type = futex_types; type < OTHER; type++) {
            if (function->is_named && name_has_word(function->name, type->words))
                return type;
        }
    }
    return OTHER;
}

/* Robust and musl mutexes hold an owner with FUTEX_WAITERS set. musl's semaphores hold no owner. */
const struct futex_type *futex_type_of(const struct stack_table *stacks, const frame_vec *frames,
                                       enum futex_action action, uint32_t expected)
{
    bool is_glibc = false;
    const struct futex_type *type = type_by_names(stacks, frames, &is_glibc);
    bool looks_locked =
        expected == CONTENDED_MUTEX || (expected > FUTEX_WAITERS && expected != UINT32_MAX);

    /* pthread_cond_wait ends by taking its mutex again, and only then is it a plain FUTEX_WAIT. */
    if (type == CONDITION && is_glibc && action == FUTEX_ACTION_WAIT && looks_locked)
        return MUTEX;
    return type == OTHER && looks_locked ? MUTEX : type;
}
