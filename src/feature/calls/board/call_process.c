#include "feature/calls/board/call_process.h"

bool call_process_read(const struct call_process *process, uint64_t offset, void *bytes,
                       size_t size)
{
    return tracee_read(process->base.agent.memory, call_address(process, offset), bytes, size);
}

/* An offset may come from the program's memory. */
void call_process_write(const struct call_process *process, uint64_t offset, const void *bytes,
                        size_t size)
{
    if (offset + size <= process->layout.size)
        tracee_write(process->base.agent.memory, call_address(process, offset), bytes, size);
}

void call_process_put(struct call_process *process, enum call_event event, int tid, uint64_t period,
                      uint64_t function, const uint64_t *return_addresses, size_t count)
{
    struct thread *leader = agent_process_leader(&process->base);
    AUTO_FREE struct call_frame *frames = memory_alloc(count + 1, sizeof(*frames));

    frames->address = function;
    for (size_t i = 0; i < count; i++)
        frames[i + 1] = (struct call_frame){
            return_addresses[i] & ~process->base.agent.arch->mode_bits, .is_return_address = true};
    agent_writer_put(&process->recorder->base.writer, event, leader, tid ?: leader->pid, period,
                     &(struct call_stack){frames, count + 1, STACK_COMPLETE});
}

static void note_gaps(struct call_process *process, const struct call_counters *counters)
{
    struct agent_writer *writer = &process->recorder->base.writer;
    const char *name = agent_process_leader(&process->base)->comm;

    if (!agent_is_on(&process->base.agent) && !process->base.is_sandboxed)
        agent_writer_remark(writer,
                            "The figures of %s end early: it kept the agent from signalling perch, "
                            "or overwrote it.",
                            name);
    if (counters->edge_count >= process->layout.edge_limit)
        agent_writer_remark(
            writer,
            "The table of callers of %s is full. Every call is counted, but some callers are "
            "unknown, or those of an earlier call: choose fewer functions with -f.",
            name);
    if (counters->lost_times || agent_untracked(&process->base.agent))
        agent_writer_remark(writer,
                            "Some calls of %s are counted but not timed: it has too many threads, "
                            "calls in progress or functions. Choose fewer functions with -f.",
                            name);
    if (counters->unseen_returns)
        agent_writer_remark(writer,
                            "Some calls of %s are counted but not timed: there is no room for a "
                            "hook where they return.",
                            name);
}

void call_process_flush(struct call_process *process)
{
    AUTO_FREE struct call_row_state *states = memory_alloc(process->rows.count, sizeof(*states));
    struct call_counters counters;

    if (!call_process_read(process, CALL_TABLE(process, counters), &counters, sizeof(counters)) ||
        !call_process_read(process, process->layout.row_states, states,
                           process->rows.count * sizeof(*states)))
        return;
    call_counts_flush(process, states);
    if (process->recorder->is_timed)
        call_times_flush(process, states, &counters);
    note_gaps(process, &counters);
}
