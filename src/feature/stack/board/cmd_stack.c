#include "base/clock.h"
#include "base/io/file.h"
#include "base/io/memory_file.h"
#include "base/io/staged_file.h"
#include "base/number.h"
#include "feature/stack/stack_command.h"
#include "kernel/ptrace/tracee.h"
#include "kernel/sysfs.h"
#include "record/processes/process_scan.h"
#include "record/waits/stack_dump.h"
#include "record/waits/wait_sample.h"

static int check_dump(const struct stack_dump *dump, struct error *err)
{
    if (!dump->processes.count)
        return error_set(err, ESRCH, "the process has ended");
    vec_each (process, &dump->processes) {
        const struct thread_waits *waits = &process->waits;
        int tid = vec_last(&waits->threads)->tid;
        AUTO_FCLOSE FILE *memory = fopen(format_short("/proc/%d/mem", tid).text, "re");

        if (!memory && (errno == EACCES || errno == EPERM)) {
            error_set(err, EPERM, "perch may not read the memory of process %d", waits->pid);
            return tracee_remedy(err, "");
        }
        if (!process->copies.bounds.count)
            return error_set(err, ESRCH, "process %d is a kernel thread, or has ended", waits->pid);
    }
    return 0;
}

static int write_dump(struct source *source, const struct target *target, const char *path,
                      struct error *err)
{
    struct stack_dump dump = {.source = source, .scope = DUMP_ALL};
    struct file_sink *file = NULL;

    wait_sample_add_event(&source->capture);
    vec_each (thread, &target->threads) {
        if (target_starts_process(target, thread))
            process_scan_add(source->tracker, thread->pid);
    }
    stack_dump_take(&dump, target);
    source->complete_ns = clock_ns(CLOCK_MONOTONIC);

    int status = check_dump(&dump, err)
                     ?: file_sink_open(&(struct writer_options){.path = path}, source,
                                       &source->machine, &file, err);

    status = status ?: MIN(stack_dump_write(&dump, file, source->complete_ns, err), 0)
                    ?: file_sink_finish(file, -1, err);
    stack_dump_free(&dump);
    file_sink_close(file);
    return status;
}

static int take_stacks(const struct invocation *call, const char *path, struct error *err)
{
    const struct stack_settings *settings = call->settings;
    struct topology topology = {0};
    struct target target;
    struct source source = {0};
    struct source_options options = {.events = &(struct event_list){.topology = &topology},
                                     .target = &target,
                                     .command_line = call->command_line};
    int status =
        target_open(&target, &(struct target_request){.processes = settings->processes}, false, err)
            ?: topology_read(&topology, sysfs_root(), NULL, err)
            ?: source_open_bare(&source, &options, err) ?: write_dump(&source, &target, path, err);

    source_close(&source);
    topology_free(&topology);
    target_close(&target);
    return status;
}

static int save_capture(const char *from, const char *path, struct error *err)
{
    AUTO_FREE struct buffer bytes = {0};
    struct staged_file file = {0};
    int status = file_read(from, SIZE_MAX / 2, &bytes, err)
                     ?: staged_file_open(&file, path, OUTPUT_CAPTURE, err);

    if (!status && (status = file_write_all(file.fd, bytes.bytes, bytes.size)))
        error_os(err, -status, "write %s", path);
    status = status ?: staged_file_commit(&file, err);
    staged_file_close(&file);
    return status;
}

/* The capture is made in memory, so that the stacks are printed even if the storage hangs. */
static int take_and_print(const struct invocation *call, struct error *err)
{
    const char *saved = ((const struct stack_settings *)call->settings)->capture_path;
    AUTO_CLOSE int fd = memory_file_create("stacks");

    if (fd < 0) {
        error_os(err, errno, "keep a capture in memory");
        return error_remedy(err, "Take two steps: add `-o - >FILE`, then run: perch stack -i FILE");
    }

    struct number_text path = format_short("/proc/self/fd/%d", fd);
    int status = take_stacks(call, path.text, err) ?: stack_command_print(call, path.text, err);

    if (!status && saved)
        status = save_capture(path.text, saved, err);
    return status;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct stack_settings *settings = call->settings;
    const char *read = settings->input.replay.path, *saved = settings->capture_path;

    if (read && (settings->processes.count || saved))
        return error_usage(err,
                           "-i reads a capture, and -p and -o take one: give one or the other");
    if (read)
        return stack_command_print(call, read, err);
    if (!settings->processes.count)
        return error_usage(err, "give -p and a running process, or -i and a capture");
    return saved && strcmp(saved, "-") == 0 ? take_stacks(call, saved, err)
                                            : take_and_print(call, err);
}

static const struct option_spec own_options[] = {
    {'p', "pid", OPTION_PIDS, offsetof(struct stack_settings, processes), "PID|NAME",
     "the running processes to look at"},
    {'o', "output", OPTION_STRING, offsetof(struct stack_settings, capture_path), "FILE",
     "also save a capture for perch-host; with -, write only that"},
    {'i', "input", OPTION_STRING, offsetof(struct stack_settings, input.replay.path), "FILE",
     "print the stacks in this capture instead"},
    {0},
};

const struct command command_stack = {
    .name = "stack",
    .topic = TOPIC_MEASURE,
    .summary = "show what each thread of a process is doing now, and name deadlocks",
    .description = "Prints each thread's stack and what it waits for: a mutex and its owner, a\n"
                   "file, a socket or a child. Equal stacks are grouped, and the cycle of a\n"
                   "deadlock comes last. A thread is stopped only while its stack is copied, and\n"
                   "many sleeping threads not at all.",
    .examples = "perch stack -p app\n"
                "perch stack -p 1234 -o hang.data",
    .options =
        (const struct option_group[]){
            {own_options, 0}, {stack_view_options, 0}, {input_symbol_options, 0}, {0}},
    .defaults = STACK_DEFAULTS,
    .settings_size = sizeof(struct stack_settings),
    .run = run,
};
