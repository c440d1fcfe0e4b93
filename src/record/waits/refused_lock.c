#include "record/waits/refused_lock.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include "kernel/proc/maps.h"
#include "kernel/proc/process_memory.h"
#include "record/waits/lock_owner.h"

#define SEARCH_LIMIT (32 * MIB)

enum {
    /* Further up the stack, a word may be the program's own. musl's other waits are never on 0. */
    GLIBC_FRAMES_SIZE = 256,
    MUSL_FRAMES_SIZE = 1024,

    CHUNK_WORDS = 8192,
    MUTEX_WORDS = 6,
    GLIBC_INHERIT = 32,
    MUSL_INHERIT = 8,
    TYPE_BITS = 7 | 128, /* recursive, error-checking, robust in musl; process-shared */
};

struct search {
    const struct thread_waits *waits;
    const struct thread_wait *sleeper;
    uint64_t searched_size;
    struct thread_wait found;
    unsigned count;
};

static bool is_locking_pi(const struct thread_wait *wait)
{
    uint32_t command = (uint32_t)wait->arguments[1] & (uint32_t)FUTEX_CMD_MASK;

    return wait->address && (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2);
}

/* Whether the owner of `wait` waits for `tid`, through inheriting mutexes alone. */
static bool leads_to(const struct thread_waits *waits, const struct thread_wait *wait, int tid)
{
    for (size_t steps = 0; steps < waits->threads.count; steps++) {
        wait = thread_waits_find(waits, wait->owner);
        if (!wait || !is_locking_pi(wait))
            return false;
        if (wait->owner == tid)
            return true;
    }
    return false;
}

/* `words` are those at `address`, and one more comes before them. */
static void try_futex(struct search *search, const uint32_t *words, uint64_t address)
{
    const struct thread_waits *waits = search->waits;
    uint32_t owner = words[0] ^ FUTEX_WAITERS, kind = words[waits->arch->word_size == 8 ? 4 : 3];
    bool is_glibcs = words[2] == owner && kind & GLIBC_INHERIT &&
                     search->sleeper->address - search->sleeper->stack_pointer < GLIBC_FRAMES_SIZE;
    struct thread_wait trial;

    if (!(is_glibcs || (words[-1] & ~TYPE_BITS) == MUSL_INHERIT) ||
        !map_find(&waits->inner_tids, owner) ||
        vec_any(other, &waits->threads, other->address && other->arguments[0] == address))
        return;
    trial = *search->sleeper;
    trial.arguments[0] = address;
    trial.arguments[1] = FUTEX_LOCK_PI;
    lock_owner_find(waits, &trial);
    if (leads_to(waits, &trial, trial.tid)) {
        search->found = trial;
        search->count++;
    }
}

/* It leaves out what may be a device's memory, and the stacks, which are mostly unused. */
static void search_mapping(struct search *search, const struct maps_entry *entry)
{
    uint32_t words[CHUNK_WORDS];

    if (!(entry->protection & PROT_WRITE) || entry->flags != MAP_PRIVATE ||
        vec_any(thread, &search->waits->threads,
                thread->stack_pointer - entry->start < entry->end - entry->start && !*entry->path))
        return;
    for (uint64_t start = entry->start; start < entry->end && search->searched_size < SEARCH_LIMIT;
         start += 4 * (CHUNK_WORDS - MUTEX_WORDS)) {
        size_t size = process_memory_read(search->sleeper->tid, start, words,
                                          (size_t)MIN(entry->end - start, sizeof(words)));

        search->searched_size += sizeof(words);
        for (size_t i = 1; i + MUTEX_WORDS <= size / 4; i++) {
            if (words[i] > FUTEX_WAITERS)
                try_futex(search, words + i, start + 4 * i);
        }
    }
}

void refused_locks_find(struct thread_waits *waits)
{
    AUTO_FREE_WITH(map_free) struct map tried = {0};

    vec_each (waiter, &waits->threads) {
        struct thread_wait *owner = thread_waits_find(waits, waiter->owner);
        struct search search = {.waits = waits, .sleeper = owner};

        if (!is_locking_pi(waiter) || !owner || owner->kind != WAIT_FUTEX || owner->has_timeout ||
            (uint32_t)owner->arguments[2] ||
            owner->address - owner->stack_pointer >= MUSL_FRAMES_SIZE ||
            map_put(&tried, (uint32_t)owner->tid)->number++)
            continue;

        AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = owner->tid};

        while (maps_next(&maps))
            search_mapping(&search, &maps.entry);
        if (search.count == 1)
            *owner = search.found;
    }
}
