#include "cli/board/agent_recording.h"

#include "base/io/stall.h"
#include "cli/input.h"
#include "kernel/privileged_exec.h"
#include "kernel/ptrace/shield.h"

int agent_recording_run(const struct invocation *call, bool needs_shield,
                        int (*run)(const void *call, struct error *err), struct error *err)
{
    struct agent_recording *recording = call->settings;
    bool attaches = recording->request.target.processes.count;

    if (!call->operand_count && !attaches)
        return error_usage(err, "give a command to run, or -p and a running process");
    if (!attaches && !privileged_exec_may_be_traced() &&
        privileged_exec_is_likely(call->operands[0])) {
        error_set(err, EPERM,
                  "%s gains privileges when it starts, which it cannot while it is traced",
                  call->operands[0]);
        return error_remedy(err, "Run as root.");
    }
    return attaches || needs_shield ? shield_run(run, call, &recording->is_written, err)
                                    : run(call, err);
}

int agent_recording_and_report(const struct invocation *call, const struct command *recorder,
                               const struct command *reporter, struct input_options *input,
                               struct error *err)
{
    struct agent_recording *recording = call->settings;
    const struct invocation report = {.program = call->program, .settings = input};

    input->replay.path = recording->request.output.path;
    if (input->replay.path && strcmp(input->replay.path, "-") == 0)
        return error_usage(err, "the report goes to standard output: for a stream, use `%s -o -`",
                           recorder->name);
    recording->request.is_quiet = true;

    int status = recorder->run(call, err);

    stall_set_deadline(0); /* --duration was for the recording, and a pager may wait */
    return recording->is_written ? reporter->run(&report, err) ?: status : status;
}
