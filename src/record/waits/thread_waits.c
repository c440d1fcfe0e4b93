#include "record/waits/thread_waits.h"

#include <elf.h>
#include <linux/futex.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "kernel/proc/process_memory.h"
#include "kernel/proc/procfs.h"
#include "record/waits/awaited_files.h"
#include "record/waits/lock_owner.h"
#include "record/waits/refused_lock.h"

enum {
    /* A signal's handler may run in a deadlocked thread just while it is read. */
    ATTEMPT_LIMIT = 4
};

static void find_arch(struct thread_waits *waits, int tid)
{
    AUTO_FCLOSE FILE *program = fopen(format_short("/proc/%d/exe", tid).text, "re");
    Elf32_Ehdr header;

    if (program && fread(&header, sizeof(header), 1, program))
        waits->arch = arch_by_elf_machine(header.e_machine);
}

/* A restarted call has lost its number, but not its arguments. */
static enum blocking_kind kind_of_restart(const struct thread_wait *wait, const char *channel)
{
    uint32_t command = (uint32_t)wait->arguments[1] & (uint32_t)FUTEX_CMD_MASK, word;

    if (strstr(channel, "poll"))
        return BLOCKS_IN_POLL;
    if (strstr(channel, "futex") ||
        ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && wait->arguments[3] &&
         process_memory_read(wait->tid, wait->arguments[0], &word, sizeof(word)) &&
         word == (uint32_t)wait->arguments[2]))
        return BLOCKS_ON_FUTEX;

    /* Only the sleeps are left. Their function belongs to the scheduler, which wchan skips. */
    return *channel && *channel != '0' ? BLOCKS_IN_SLEEP : BLOCKS_OTHERWISE;
}

/* `child` is 0 or less if any will do. The kernel's list needs CONFIG_PROC_CHILDREN. */
static void describe_child(struct thread_waits *waits, struct thread_wait *wait, int child)
{
    char text[64];

    wait->kind = WAIT_CHILD;
    if (child > 0 && !waits->has_other_tids)
        wait->owner = child;
    else if (sysfs_read("", text, sizeof(text), "/proc/%d/task/%d/children", waits->pid,
                        wait->tid) &&
             *text && !strchr(text, ' '))
        wait->owner = (int)procfs_number(text);
    if (wait->owner && sysfs_read("", text, sizeof(text), "/proc/%d/comm", wait->owner))
        wait->detail = arena_string(&waits->arena, text);
}

static void explain(struct thread_waits *waits, struct thread_wait *wait)
{
    const struct blocking_call *call = blocking_call_find(waits->arch, wait->call_number);
    enum blocking_kind kind = call ? call->kind : BLOCKS_OTHERWISE;
    const uint64_t *arguments = wait->arguments;
    char channel[64] = "";

    /* The kernel's function in which it sleeps. */
    if (kind == BLOCKS_OTHERWISE || kind == BLOCKS_IN_RESTART || wait->state == 'D')
        sysfs_read("", channel, sizeof(channel), "/proc/%d/wchan", wait->tid);
    if (kind == BLOCKS_IN_RESTART)
        kind = kind_of_restart(wait, channel);
    if ((kind == BLOCKS_OTHERWISE || wait->state == 'D') && strcmp(channel, "0") != 0)
        wait->channel = arena_string(&waits->arena, channel);
    if (call)
        wait->call = call->name;
    else if (wait->call_number >= 0)
        wait->call = arena_format(&waits->arena, "system call %d", wait->call_number);
    wait->kind = WAIT_KERNEL;
    if (kind == BLOCKS_ON_FUTEX)
        lock_owner_find(waits, wait);
    else if (kind == BLOCKS_IN_SLEEP || kind == BLOCKS_ON_SIGNAL)
        wait->kind = kind == BLOCKS_IN_SLEEP ? WAIT_SLEEP : WAIT_SIGNAL;
    else if (kind == BLOCKS_IN_WAIT4)
        describe_child(waits, wait, (int)arguments[0]);
    else if (kind == BLOCKS_IN_WAITID || kind == BLOCKS_IN_VFORK)
        describe_child(waits, wait,
                       kind == BLOCKS_IN_WAITID && arguments[0] == P_PID ? (int)arguments[1] : 0);
    else if (!waits->skips_files)
        awaited_files_describe(waits, wait, kind);
}

/* The thread that alone can end this wait, or NULL. */
static struct thread_wait *blocker_of(const struct thread_waits *waits,
                                      const struct thread_wait *wait)
{
    bool is_for_thread =
        wait->kind == WAIT_MUTEX || wait->kind == WAIT_RWLOCK || wait->kind == WAIT_JOIN;

    return is_for_thread && !wait->has_timeout ? thread_waits_find(waits, wait->owner) : NULL;
}

/* False if a thread of some cycle has run meanwhile. That cycle is left out. */
static bool find_deadlocks(struct thread_waits *waits)
{
    struct thread_wait *threads = waits->threads.items;
    AUTO_FREE size_t *reached_from = memory_alloc(waits->threads.count + 1, sizeof(*reached_from));
    unsigned deadlock_count = 0;
    bool is_settled = true;

    for (size_t start = 1; start <= waits->threads.count; start++) {
        struct thread_wait *wait = &threads[start - 1], *member;
        bool is_real = true;

        for (; wait && !reached_from[wait - threads]; wait = blocker_of(waits, wait))
            reached_from[wait - threads] = start;
        if (!wait || reached_from[wait - threads] != start)
            continue;
        member = wait;
        do
            is_real &= thread_wait_is_unchanged(member);
        while ((member = blocker_of(waits, member)) != wait);
        is_settled &= is_real;
        deadlock_count += is_real;
        for (; is_real && !member->deadlock; member = blocker_of(waits, member))
            member->deadlock = deadlock_count;
    }
    return is_settled;
}

DEFINE_ORDER(compare_tids, struct thread_wait, tid, SMALLEST_FIRST)

/* Every thread is seen asleep before any lock is read, so that a cycle is of one moment. */
static void read_threads(struct thread_waits *waits)
{
    AUTO_CLOSEDIR DIR *threads = procfs_threads(waits->pid);

    for (int tid; (tid = procfs_next_numbered(threads, "")) > 0;)
        thread_waits_add(waits, tid);
    vec_sort(&waits->threads, compare_tids);
    vec_each (wait, &waits->threads) {
        if (!waits->arch)
            find_arch(waits, wait->tid);
        for (size_t i = 0; waits->arch && waits->arch->word_size == 4 && i < 6; i++)
            wait->arguments[i] &= UINT32_MAX;
        if (wait->stack_pointer && (wait->state == 'S' || wait->state == 'D'))
            explain(waits, wait);
    }
    refused_locks_find(waits);
}

bool thread_waits_read(struct thread_waits *waits, int pid)
{
    for (int attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
        thread_waits_free(waits);
        waits->pid = pid;
        read_threads(waits);
        if (find_deadlocks(waits))
            break;
    }
    return waits->threads.count;
}

void thread_waits_free(struct thread_waits *waits)
{
    vec_free(&waits->threads);
    map_free(&waits->inner_tids);
    map_free(&waits->sockets);
    arena_free(&waits->arena);
    *waits = (struct thread_waits){.skips_files = waits->skips_files};
}
