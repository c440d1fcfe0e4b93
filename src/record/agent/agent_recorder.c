#include "record/agent/agent_recorder.h"

#include <unistd.h>

#include "record/agent/patches.h"

enum {
    FREEZE_TRIES = 100,
    THAW_US = 300,
};

static int freeze(struct tracer *tracer, struct error *err)
{
    if (tracer_freeze(tracer))
        return 0;
    error_set(err, ETIMEDOUT, "a thread has not stopped in 10 seconds");
    return error_remedy(err,
                        "It is stuck in the kernel: `perch sys threads -a` shows it in state D.");
}

/* Thaws and freezes again until `is_ready` holds for every process, FREEZE_TRIES times at most. */
static bool freeze_when(struct agent_recorder *recorder, bool (*is_ready)(struct agent_process *),
                        struct error *err)
{
    struct tracer *tracer = &recorder->tracer;

    for (int tries = 1; !freeze(tracer, err); tries++) {
        bool are_ready = true;

        vec_each (process, &recorder->processes)
            are_ready &= !is_ready || is_ready(*process);
        if (are_ready || tries == FREEZE_TRIES)
            return true;
        tracer_thaw(tracer);
        usleep(THAW_US);
    }
    return false;
}

static bool takes_hooks(struct agent_process *process)
{
    return hooks_apply(&process->hooks, &process->agent, process->traced);
}

static struct traced_process *find_traced(const struct tracer *tracer, int pid)
{
    map_each (entry, &tracer->threads) {
        struct traced_process *process = ((const struct traced_thread *)entry->pointer)->process;

        if (process->pid == pid)
            return process;
    }
    return NULL;
}

static int attach(struct agent_recorder *recorder, int pid, struct error *err)
{
    struct tracer *tracer = &recorder->tracer;
    int status = tracer_attach(tracer, pid, err) ?: freeze(tracer, err);
    struct traced_process *traced = find_traced(tracer, pid);

    /* A thread that has stopped for a signal can make no call for perch. */
    for (int tries = 1; !status && traced && !tracer_idle_thread(traced) && tries < FREEZE_TRIES;
         tries++) {
        tracer_thaw(tracer);
        status = freeze(tracer, err);
        traced = find_traced(tracer, pid);
    }
    if (!status && !traced)
        return error_set(err, ESRCH, "process %d has ended", pid);

    /* An exec in the meantime has had it hooked. */
    if (!status && !traced->data)
        status = agent_process_attach(recorder, traced, err);
    if (!status && !freeze_when(recorder, takes_hooks, err))
        status = -ETIMEDOUT;
    vec_each (process, &recorder->processes) {
        if (!status && !takes_hooks(*process))
            status = error_set(
                err, EBUSY, "a thread of process %d stays in the first instructions of a function",
                pid);
    }
    tracer_thaw(tracer);
    return status;
}

int agent_recorder_begin(struct agent_recorder *recorder, const struct target *target,
                         struct child *child, struct error *err)
{
    int status = 0;

    recorder->child = child;
    recorder->tracer = (struct tracer){.client = &agent_tracer_client, .context = recorder};
    recorder->stacks.unwinder = recorder->writer.source->unwinder;
    recorder->stacks.machine = &recorder->writer.source->machine;
    recorder->records_command = target->kind == TARGET_COMMAND;
    if (recorder->records_command) {
        tracer_adopt(&recorder->tracer, child->pid);
    } else {
        vec_each (thread, &target->threads) {
            if (!status && !find_traced(&recorder->tracer, thread->pid))
                status = attach(recorder, thread->pid, err);
        }
    }
    return status ?: MIN(agent_recorder_status(recorder, err), 0);
}

void agent_recorder_check_end(const struct agent_recorder *recorder, struct recording_loop *loop)
{
    if (recorder->child->pid && !recorder->child->is_running)
        loop->end = LOOP_END_COMMAND;
    else if (!recorder->tracer.threads.count && loop->target->kind != TARGET_COMMAND)
        loop->end = LOOP_END_TARGET;
}

int agent_recorder_status(const struct agent_recorder *recorder, struct error *err)
{
    const struct agent_writer *writer = &recorder->writer;

    if (recorder->refusal || writer->status < 0)
        *err = recorder->refusal ? recorder->refusal_error : writer->error;
    return recorder->refusal ?: writer->status;
}

bool agent_recorder_freeze(struct agent_recorder *recorder, struct error *err)
{
    return freeze_when(recorder, recorder->client->may_leave, err);
}

void agent_recorder_leave(struct agent_recorder *recorder, bool is_frozen)
{
    vec_each (each, &recorder->processes) {
        struct agent_process *process = *each;
        const struct traced_thread *idle =
            is_frozen && !process->is_sandboxed ? tracer_idle_thread(process->traced) : NULL;

        if (is_frozen) {
            hooks_remove(&process->hooks, &process->agent);
            patches_remove(process);
        }
        recorder->client->leaves(process, idle);
        agent_stop(&process->agent, idle && !idle->is_job_stopped ? idle->tid : 0);
    }
    tracer_detach(&recorder->tracer);
}

void agent_recorder_free(struct agent_recorder *recorder)
{
    agent_stacks_free(&recorder->stacks);
    vec_free(&recorder->processes);
    buffer_free(&recorder->writer.raw);
}
