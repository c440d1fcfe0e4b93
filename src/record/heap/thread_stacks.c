#include "record/heap/thread_stacks.h"

#include <string.h>

#include "base/io/file.h"
#include "kernel/proc/maps.h"
#include "kernel/proc/touched_pages.h"
#include "kernel/ptrace/tracee.h"

struct thread_stack thread_stack_find(int tid, uint64_t stack_pointer)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = tid};
    uint64_t guard_end = 0;

    for (const struct maps_entry *entry; (entry = maps_next(&maps));) {
        bool is_main = strcmp(entry->path, "[stack]") == 0;

        if (entry->start <= stack_pointer && stack_pointer < entry->end)
            return (struct thread_stack){entry->start, entry->end, is_main,
                                         is_main || guard_end == entry->start};
        guard_end = entry->protection || entry->inode ? 0 : entry->end;
    }
    return (struct thread_stack){0};
}

static uint64_t first_used(int memory, uint64_t address, uint64_t end)
{
    uint32_t words[1024];

    for (; address < end && tracee_read(memory, address, words, sizeof(words));
         address += sizeof(words)) {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            if (words[i])
                return address + i * sizeof(*words);
        }
    }
    return 0;
}

uint64_t thread_stack_measure(int tid, int memory, const struct thread_stack *stack)
{
    AUTO_CLOSE int pagemap = touched_pages_open(tid);
    uint64_t lowest = 0;

    for (uint64_t start = stack->start, end; !lowest && start < stack->end; start = end) {
        end = touched_pages_next(pagemap, &start, stack->end);
        lowest = first_used(memory, start, end);
    }
    return lowest ? stack->end - lowest : 0;
}
