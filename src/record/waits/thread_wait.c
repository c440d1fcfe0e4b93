#include "record/waits/thread_wait.h"

#include "kernel/proc/procfs.h"

static char state_in(const char *status)
{
    return *(procfs_find(status, "State") ?: "X");
}

static uint64_t switch_count_in(const char *status)
{
    return procfs_field_or_zero(status, "voluntary_ctxt_switches") +
           procfs_field_or_zero(status, "nonvoluntary_ctxt_switches");
}

/* The last number of the line NSpid, which Linux has from 4.1. */
static uint64_t inner_tid_in(const char *status, int tid)
{
    const char *numbers = procfs_find(status, "NSpid");
    uint64_t inner = (uint32_t)tid;

    for (char *end; numbers && *numbers && *numbers != '\n'; numbers = end > numbers ? end : NULL)
        inner = strtoull(numbers, &end, 10);
    return inner;
}

struct thread_wait thread_wait_blank(int tid, char state)
{
    return (struct thread_wait){.tid = tid,
                                .state = state,
                                .call = "",
                                .detail = "",
                                .channel = "",
                                .descriptor = -1,
                                .call_number = -1};
}

/* The file has "running"; or the call's number, six arguments unless that is -1, SP and PC. */
void thread_wait_read_call(struct thread_wait *wait)
{
    char text[256], *rest;
    uint64_t numbers[8];
    size_t count = 0;

    if (!sysfs_read("", text, sizeof(text), "/proc/%d/syscall", wait->tid)) {
        wait->kind = WAIT_UNKNOWN;
        return;
    }
    if (*text == 'r') {
        wait->state = 'R';
        return;
    }
    wait->call_number = (int)strtol(text, &rest, 10);
    while (*rest && count < COUNT_OF(numbers))
        numbers[count++] = strtoull(rest, &rest, 16);
    if (count < 2)
        return;
    memcpy(wait->arguments, numbers, (count - 2) * sizeof(*numbers));
    wait->stack_pointer = numbers[count - 2];
    wait->program_counter = numbers[count - 1];
}

void thread_waits_add(struct thread_waits *waits, int tid)
{
    AUTO_FREE struct procfs files = {.root = ""};
    const char *status = procfs_read(&files, "/proc/%d/task/%d/status", waits->pid, tid);
    uint64_t inner_tid = inner_tid_in(status, tid);
    struct thread_wait wait = thread_wait_blank(tid, state_in(status));
    char name[32];

    if (wait.state == 'X')
        return;
    wait.switch_count = switch_count_in(status);
    sysfs_read("", name, sizeof(name), "/proc/%d/task/%d/comm", waits->pid, tid);
    memcpy(wait.comm, name, strnlen(name, sizeof(wait.comm) - 1));
    if (!strchr("RZ", wait.state))
        thread_wait_read_call(&wait);
    waits->has_other_tids |= inner_tid != (uint32_t)tid;
    map_put(&waits->inner_tids, inner_tid)->number = (uint32_t)tid;
    vec_push(&waits->threads, wait);
}

struct thread_wait *thread_waits_find(const struct thread_waits *waits, int tid)
{
    struct thread_wait *threads = waits->threads.items;
    size_t index = lower_bound(i, waits->threads.count, threads[i].tid < tid);

    return index < waits->threads.count && threads[index].tid == tid ? &threads[index] : NULL;
}

bool thread_wait_is_unchanged(const struct thread_wait *wait)
{
    AUTO_FREE struct procfs files = {.root = ""};
    const char *status = procfs_read(&files, "/proc/%d/task/%d/status", wait->tid, wait->tid);

    return wait->state != 'R' && state_in(status) == wait->state &&
           switch_count_in(status) == wait->switch_count;
}
