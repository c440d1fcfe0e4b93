/* Puts misuse, and cycles of orders, into words. */
#include <inttypes.h>

#include "feature/check/board/locks/lock_process.h"

enum {
    SHOWN_ORDERS = FINDING_STACK_LIMIT / 2,
    REPORTED_LIMIT = 64 * 1024,
};

void lock_report_name(struct lock_process *process, uint64_t address, struct buffer *text)
{
    uint32_t allocation;
    AUTO_FREE char *name =
        findings_name_object(process->findings, process->heap, address, &allocation);

    if (allocation)
        buffer_print(text, "%#" PRIx64 " (%s)", address, name);
    else
        buffer_put_text(text, name);
}

/* Naming a lock is slow, and a repeated finding needs no words. */
static bool is_new(struct lock_process *process, const struct new_finding *finding)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < FINDING_STACK_LIMIT; i++)
        hash =
            hash_mix(hash_mix(hash + finding->stacks[i].site) + (uintptr_t)finding->stacks[i].role);
    if (process->reported.count == REPORTED_LIMIT)
        map_free(&process->reported);
    return !map_put(&process->reported, hash)->number++;
}

struct finding_stack lock_report_stack(struct lock_process *process, const char *role, uint64_t key)
{
    return (struct finding_stack){role, key ? heap_process_site(process->heap, key) : 0};
}

void lock_report_misuse(struct lock_process *process, const char *action, uint64_t address,
                        const char *rest, struct finding_stack call, const struct lock_hold *hold)
{
    struct new_finding finding = {
        FINDING_LOCK_MISUSE,
        .stacks = {call, lock_report_stack(process, "lock", hold ? hold->stack : 0)}};
    AUTO_FREE struct buffer text = {0};

    if (is_new(process, &finding)) {
        buffer_print(&text, "a thread %s ", action);
        lock_report_name(process, address, &text);
        buffer_put_text(&text, rest);
    }
    finding.summary = buffer_text(&text);
    findings_add(process->findings, process->heap, &finding);
}

static void describe_cycle(struct lock_process *process, const struct lock_order *last,
                           struct buffer *text)
{
    size_t count = 0;

    for (const struct lock_order *order = last; order; order = order->previous) {
        if (count++ >= SHOWN_ORDERS)
            continue;
        buffer_put_text(text, order == last ? "" : order->previous ? ", " : ", and ");
        lock_report_name(process, order->ends[ORDER_FROM].lock->address, text);
        buffer_put_text(text, order == last ? " is locked before " : " before ");
        lock_report_name(process, order->ends[ORDER_TO].lock->address, text);
    }
    if (count > SHOWN_ORDERS)
        buffer_print(text, ", and so on round %zu locks", count);
}

/* Code that takes any two of many locks makes cycles of all lengths, which are one finding. */
void lock_report_cycle(void *context, const struct lock_order *last)
{
    struct lock_process *process = context;
    struct new_finding finding = {
        FINDING_LOCK_ORDER,
        .advice = "Threads that do this at the same time deadlock. Take the locks in one order."};
    struct finding_stack *stacks = finding.stacks;
    AUTO_FREE struct buffer text = {0};
    size_t count = 0;

    for (const struct lock_order *order = last; order && count < FINDING_STACK_LIMIT;
         order = order->previous) {
        size_t same = 0;

        stacks[count] = lock_report_stack(process, "holds", order->ends[ORDER_FROM].stack);
        stacks[count + 1] = lock_report_stack(process, "wants", order->ends[ORDER_TO].stack);
        while (stacks[same].site != stacks[count].site ||
               stacks[same + 1].site != stacks[count + 1].site)
            same += 2;
        if (same == count || (count == 2 && !order->previous))
            count += 2;
        else
            stacks[count] = stacks[count + 1] = (struct finding_stack){0};
    }
    if (is_new(process, &finding))
        describe_cycle(process, last, &text);
    finding.summary = buffer_text(&text);
    findings_add(process->findings, process->heap, &finding);
}
