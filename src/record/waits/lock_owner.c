#include "record/waits/lock_owner.h"

#include <errno.h>
#include <linux/futex.h>

#include "kernel/proc/process_memory.h"
#include "kernel/sysfs.h"

enum {
    WORDS_BEFORE = 16,
    WORDS_FROM = 6,
    TID_LIMIT = 1 << 22,
    COUNT_LIMIT = 1 << 16, /* for a believable number of users or waiters */

    GLIBC_CONTENDED = 2,
    GLIBC_CEILING_SHIFT = 19,
    GLIBC_RECURSIVE = 1,
    GLIBC_ROBUST = 16,
    GLIBC_PROTECT = 64,
    GLIBC_PLAIN_KINDS = 3 | 128 | 256 | 512, /* the type, process-shared, and elision */
    GLIBC_WRITE_PHASE = 1,
    GLIBC_WRITE_LOCKED = 2,

    MUSL_TYPES = 15,
    MUSL_SHARED = 128,
    MUSL_INHERIT = 8,
    MUSL_JOINABLE = 2,
    MUSL_FILE_WAITERS = 0x40000000,
};

struct futex {
    const struct thread_waits *waits;
    struct thread_wait *wait;
    const uint32_t *words; /* [0] is the futex. Those that could not be read are 0. */
    uint32_t expected;
    bool is_wide, is_shared;
};

static bool is_thread(const struct futex *futex, uint32_t tid)
{
    return map_find(&futex->waits->inner_tids, tid);
}

static bool is_count(uint32_t word)
{
    return word && word < COUNT_LIMIT;
}

/* The object starts `offset` words from the futex. `owner` is a tid as the process sees it. */
static bool found(const struct futex *futex, enum wait_kind kind, int offset, uint32_t owner)
{
    const struct map_entry *own = map_find(&futex->waits->inner_tids, owner);
    struct thread_wait *wait = futex->wait;

    wait->kind = kind;
    wait->address += (uint64_t)(int64_t)(offset * 4);
    if (own) {
        wait->owner = (int)own->number;
        wait->owner_has_ended = thread_waits_find(futex->waits, wait->owner)->state == 'Z';
    } else if (owner && !futex->waits->has_other_tids) {
        wait->owner = (int)owner;
        wait->owner_has_ended = !sysfs_exists("", "/proc/%u", owner);
    } else if (owner) {
        wait->detail = "its owner is no thread of this process";
    }
    return true;
}

static bool found_unowned(const struct futex *futex, enum wait_kind kind, int offset,
                          const char *reason)
{
    futex->wait->detail = reason;
    return found(futex, kind, offset, 0);
}

/* The lock, the depth of recursion, the owner; then the users and the kind, in either order. */
static bool is_glibc_mutex(const struct futex *futex)
{
    const uint32_t *words = futex->words;
    uint32_t users = words[futex->is_wide ? 3 : 4], kind = words[futex->is_wide ? 4 : 3];
    uint32_t state = futex->expected;

    if (!is_count(users) || kind & ~(GLIBC_PLAIN_KINDS | GLIBC_ROBUST | GLIBC_PROTECT))
        return false;
    if (kind & GLIBC_ROBUST)
        return state & FUTEX_WAITERS && words[2] == (words[0] & FUTEX_TID_MASK) &&
               found(futex, WAIT_MUTEX, 0, words[2]);
    if (kind & GLIBC_PROTECT)
        state &= (1 << GLIBC_CEILING_SHIFT) - 1;
    else if (((kind & 3) == GLIBC_RECURSIVE) != (words[1] != 0))
        return false;
    return state == GLIBC_CONTENDED && words[2] && words[2] < TID_LIMIT &&
           found(futex, WAIT_MUTEX, 0, words[2]);
}

/* The readers and flags, the writers, the futexes of the phase and of writers, two unused words. */
static bool is_glibc_rwlock(const struct futex *futex)
{
    int start = futex->words[1] & 1 ? -2 : -3;
    const uint32_t *lock = futex->words + start;

    if ((futex->expected | 1) != 3 || !(lock[0] & GLIBC_WRITE_LOCKED) || lock[2] > 3 ||
        (lock[3] | 2) != 3 || lock[4] || lock[5] || (lock[0] & GLIBC_WRITE_PHASE) != (lock[2] & 1))
        return false;
    if (!(lock[0] & GLIBC_WRITE_PHASE))
        return lock[0] >> 3 &&
               found_unowned(futex, WAIT_RWLOCK, start, "readers hold it, and are not recorded");

    uint32_t writer = lock[futex->is_wide ? 6 : 7];

    return writer < TID_LIMIT && found(futex, WAIT_RWLOCK, start, writer);
}

/* The type, the lock, the waiters. A normal one holds EBUSY where the others hold their owner. */
static bool is_musl_mutex(const struct futex *futex)
{
    uint32_t type = futex->words[-1], owner = futex->words[0] & FUTEX_TID_MASK;

    if (!(futex->expected & FUTEX_WAITERS) || type & ~(MUSL_TYPES | MUSL_SHARED) ||
        !is_count(futex->words[1]) || futex->is_shared != !!(type & MUSL_SHARED))
        return false;
    if (!(type & MUSL_TYPES))
        return owner == EBUSY &&
               found_unowned(futex, WAIT_MUTEX, -1, "musl records no owner in a normal mutex");

    if (futex->words[0] == (FUTEX_WAITERS | FUTEX_OWNER_DIED)) {
        futex->wait->owner_has_ended = true;
        return found_unowned(futex, WAIT_MUTEX, -1, "its owner has ended");
    }

    /* A rwlock's count of readers, and that of an internal lock's waiters, look like small tids. */
    return (is_thread(futex, owner) ||
            (owner > 2 * futex->waits->threads.count && owner < TID_LIMIT)) &&
           found(futex, WAIT_MUTEX, -1, owner);
}

/*
 * The value, then the waiters and the sharing; with 32 bits, the sharing, a gap and the waiters. A
 * condition variable also sleeps on 0, but counts its waiters in eights just before its futexes.
 */
static bool is_glibc_semaphore(const struct futex *futex)
{
    const uint32_t *words = futex->words;

    return futex->wait->arguments[1] & FUTEX_CLOCK_REALTIME && futex->expected == !futex->is_wide &&
           is_count(words[futex->is_wide ? 1 : 3]) &&
           words[futex->is_wide ? 2 : 1] == (futex->is_shared ? FUTEX_PRIVATE_FLAG : 0) &&
           (!futex->is_wide || !(is_count(words[-1] / 8) || is_count(words[-2] / 8))) &&
           found(futex, WAIT_SEMAPHORE, 0, 0);
}

static bool is_musl_file_lock(const struct futex *futex)
{
    uint32_t owner = futex->words[0] ^ MUSL_FILE_WAITERS;

    return is_thread(futex, owner) && found(futex, WAIT_MUTEX, 0, owner);
}

/* glibc sleeps on the tid, which the kernel clears. musl sleeps two words after it. */
static bool is_join(const struct futex *futex)
{
    int step = futex->is_wide ? 2 : 1;

    if (futex->is_shared && is_thread(futex, futex->expected))
        return found(futex, WAIT_JOIN, 0, futex->expected);
    if (futex->expected != MUSL_JOINABLE || !is_thread(futex, futex->words[-2]))
        return false;

    /* musl's struct pthread starts with its own address. */
    for (int start = -2 - step; start >= -WORDS_BEFORE; start -= step) {
        if (futex->words[start] == (uint32_t)futex->wait->address + (uint32_t)(start * 4))
            return found(futex, WAIT_JOIN, 0, futex->words[-2]);
    }
    return false;
}

/* The kernel itself defines this futex: it holds the owner. */
static void find_inheriting(const struct futex *futex)
{
    uint32_t owner = futex->words[0] & FUTEX_TID_MASK;
    bool is_musl =
        (futex->words[-1] & ~(MUSL_SHARED | 7)) == MUSL_INHERIT && futex->words[2] != owner;

    found(futex, WAIT_MUTEX, -is_musl, owner);
}

void lock_owner_find(const struct thread_waits *waits, struct thread_wait *wait)
{
    uint32_t words[WORDS_BEFORE + WORDS_FROM] = {0};
    uint32_t command = (uint32_t)wait->arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    uint64_t address = wait->arguments[0];
    struct futex futex = {.waits = waits,
                          .wait = wait,
                          .words = words + WORDS_BEFORE,
                          .expected = (uint32_t)wait->arguments[2],
                          .is_wide = waits->arch->word_size == 8,
                          .is_shared = !(wait->arguments[1] & FUTEX_PRIVATE_FLAG)};

    wait->kind = WAIT_FUTEX;
    wait->address = address;
    wait->has_timeout = wait->arguments[3];

    /* The page before may be unmapped. */
    for (size_t before = WORDS_BEFORE;
         !process_memory_read(wait->tid, address - 4 * before, words + WORDS_BEFORE - before,
                              4 * (before + WORDS_FROM));
         before = address % (4 * KIB) / 4) {
        if (before <= address % (4 * KIB) / 4)
            return;
    }
    if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
        find_inheriting(&futex);
    else if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)
        (void)(is_glibc_mutex(&futex) || is_glibc_rwlock(&futex) || is_musl_mutex(&futex) ||
               is_join(&futex) || is_musl_file_lock(&futex) || is_glibc_semaphore(&futex));
}
