#include "feature/watch/incident.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/io/output.h"
#include "base/io/stall.h"
#include "base/text.h"
#include "cli/program.h"
#include "feature/watch/history.h"
#include "feature/watch/scheduling_policy.h"
#include "feature/watch/watch_log.h"
#include "record/file_sink.h"
#include "record/loop.h"
#include "record/waits/stack_dump.h"
#include "view/text/snapshot_text.h"

#define FACT_TRIGGER "trigger"
#define STOPPED "perch was stopped"
#define SNAPSHOT_NS NS_PER_S

enum {
    /* Modules are never freed, so after this many new ones the recorder ends and is restarted. */
    NEW_MODULE_LIMIT = 500
};

struct incident {
    const struct incident_plan *plan;
    struct signals *signals;
    struct incident_order order;
    size_t module_limit;

    struct target target;
    struct source source;
    struct history history;
    struct file_sink *file;
    struct snapshot snapshot;
    bool has_snapshot;
    const char *capture_path; /* NULL until the order has come */
    const char *cut_short;    /* why the capture ended early, or NULL */
    bool is_report_cut;
    bool has_stacks;  /* the capture holds a stack dump */
    const char *pids; /* with --heap: the processes, as -p takes them */
    struct arena arena;
};

static int start_sampling(struct incident *incident, const struct watch_target *target,
                          struct error *err)
{
    const struct incident_plan *plan = incident->plan;
    struct source_options options = {
        .events = plan->events,
        .target = &incident->target,
        .sampling = {.frequency = plan->frequency, .call_graph = CALL_GRAPH_UNWIND},
        .command_line = plan->command_line,
        .defers_kernel_names = true,
        .keeps_names = true,
        .dumps_stacks = true,
    };
    int status = watch_target_resolve(target, &incident->target, err)
                     ?: source_open(&incident->source, &options, err);

    if (status)
        return status;
    history_open(&incident->history, &incident->source, plan->before_ns);
    source_start(&incident->source);
    scheduling_policy_pass_on(getpid());
    return 0;
}

static const char *path_of(struct incident *incident, const char *ending)
{
    return arena_format(&incident->arena, "%s/%s%s", incident->plan->folder,
                        incident->order.slot.name, ending);
}

/* False while the pipe is open but empty. */
static bool receive_order(struct incident *incident, int order_fd)
{
    ssize_t got = read(order_fd, &incident->order, sizeof(incident->order));

    if (got == (ssize_t)sizeof(incident->order))
        incident->capture_path = path_of(incident, INCIDENT_CAPTURE);
    return got >= 0;
}

static int look_for_order(struct recording_loop *loop, struct error *err)
{
    struct incident *incident = loop->context;

    (void)err;
    if (receive_order(incident, loop->input.fd) ||
        incident->source.capture.modules.modules.count > incident->module_limit)
        loop->end = LOOP_END_STEP;
    return 0;
}

static int await_order(struct incident *incident, int order_fd, struct error *err)
{
    struct recording_loop loop = {.source = &incident->source,
                                  .sink = &incident->history.sink,
                                  .signals = incident->signals,
                                  .input = {order_fd, POLLIN, 0},
                                  .step = look_for_order,
                                  .context = incident};

    incident->module_limit = incident->source.capture.modules.modules.count + NEW_MODULE_LIMIT;

    int status = recording_loop_run(&loop, err);

    /* An order that came together with the signal still gets the history. */
    if (loop.end == LOOP_END_SIGNAL) {
        incident->cut_short = STOPPED;
        receive_order(incident, order_fd);
    }
    if (status == SINK_NO_MEMORY)
        return error_set(err, ENOMEM, "stopped sampling, because memory is nearly out");
    return status;
}

/* Writes a text file with `print`, in at most an eighth of the room. A failure is logged. */
static void write_text(struct incident *incident, const char *ending,
                       void (*print)(struct incident *incident, FILE *out))
{
    const char *path = path_of(incident, ending);
    struct error err;
    struct rlimit original;

    /* Like the capture, the file tells what runs on the device, so only its owner may read it. */
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0) {
        error_os(&err, errno, "create %s", path);
        watch_log_error(&err);
        return;
    }

    FILE *out = memory_check(fdopen(fd, "w"));

    text_print_line(out, "Incident %s: %s", incident->order.slot.name, incident->order.reason);
    fputc('\n', out);
    getrlimit(RLIMIT_FSIZE, &original);
    if (incident->order.slot.room / 8 < original.rlim_cur)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){incident->order.slot.room / 8, original.rlim_max});
    print(incident, out);

    int status = output_close(out, path, &err);

    setrlimit(RLIMIT_FSIZE, &original);
    if (status)
        watch_log_error(&err);
}

static void print_snapshot(struct incident *incident, FILE *out)
{
    snapshot_print_tables(&incident->snapshot, false, out);
}

static void begin_snapshot(struct incident *incident)
{
    incident->has_snapshot = !snapshot_open(&incident->snapshot, &snapshot_for_incident,
                                            &(struct snapshot_options){0}, &(struct error){0});
}

/* Saves the system's figures for the time since begin_snapshot. */
static void end_snapshot(struct incident *incident)
{
    if (incident->has_snapshot) {
        snapshot_update(&incident->snapshot);
        write_text(incident, INCIDENT_SNAPSHOT, print_snapshot);
    }
    snapshot_close(&incident->snapshot);
}

/* Runs a perch command in this process, and returns its exit status. `words` ends with NULL. */
static int run_command(const struct incident *incident, const char **words)
{
    int count = 0;

    while (words[count])
        count++;
    return program_run(incident->plan->program, count, (char **)words);
}

static void print_report(struct incident *incident, FILE *out)
{
    const char *path = incident->capture_path;
    const char *samples[] = {
        "perch", "report", "--stdio", "--no-children", "--percent-limit", "0.5", "-i", path, NULL};
    const char *heap[] = {"perch", "heap", "report", "-i", path, NULL};
    AUTO_CLOSE int log_fd = dup(STDERR_FILENO);

    /* The report's warnings are about this capture, so they go into the file too. */
    fflush(out);
    dup2(fileno(out), STDOUT_FILENO);
    dup2(fileno(out), STDERR_FILENO);
    incident->is_report_cut =
        run_command(incident, incident->plan->takes_heap ? heap : samples) != 0;
    if (incident->has_stacks || incident->pids) {
        dprintf(STDOUT_FILENO, "\nThe threads at the %s:\n\n", incident->pids ? "end" : "trigger");
        run_command(incident, (const char *[]){"perch", "stack", incident->pids ? "-p" : "-i",
                                               incident->pids ?: path, NULL});
    }
    dup2(log_fd, STDERR_FILENO);
}

static int sample_until(struct incident *incident, uint64_t end_ns, struct error *err)
{
    struct recording_loop loop = {.source = &incident->source,
                                  .sink = file_sink_as_sink(incident->file),
                                  .signals = incident->signals,
                                  .target = &incident->target,
                                  .end_ns = end_ns};
    int status = incident->cut_short ? 0 : recording_loop_run(&loop, err);

    if (loop.end == LOOP_END_SIGNAL)
        incident->cut_short = STOPPED;
    else if (loop.end == LOOP_END_TARGET)
        incident->cut_short = "the process ended";
    return status;
}

/* The samples that are still queued are older than the dump, so it takes the time of the last. */
static int dump_stacks(struct incident *incident, struct error *err)
{
    struct stack_dump dump = {.source = &incident->source, .scope = DUMP_SPARING_RUNNING};

    stack_dump_take(&dump, &incident->target);
    incident->has_stacks = dump.processes.count;
    return stack_dump_write(&dump, incident->file, source_last_time(&incident->source), err);
}

static int open_capture(struct incident *incident, struct error *err)
{
    struct writer_options options = {.path = incident->capture_path,
                                     .max_size = incident->order.slot.room / 4 * 3};

    capture_add_fact(&incident->source.capture, FACT_TRIGGER, "%s", incident->order.reason);
    if (incident->history.is_cut_short)
        watch_log(LOG_WARNING,
                  "the %s for --before held less than %s: a lower -F would reach further back",
                  format_size(HISTORY_BUDGET).text,
                  format_duration(incident->plan->before_ns).text);

    int status = file_sink_open(&options, &incident->source, &incident->history.machine,
                                &incident->file, err);

    scheduling_policy_pass_on(getpid());
    status = status ?: file_sink_commit(incident->file, err);
    return status ?: history_replay(&incident->history, file_sink_as_sink(incident->file), err);
}

/* The snapshot's figures are of the first second, when the spike is most surely there. */
static int capture(struct incident *incident, struct error *err)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), duration_ns = incident->plan->duration_ns;

    begin_snapshot(incident);

    int status = open_capture(incident, err) ?: dump_stacks(incident, err)
                     ?: sample_until(incident, start_ns + MIN(duration_ns, SNAPSHOT_NS), err);

    end_snapshot(incident);
    status = status ?: sample_until(incident, start_ns + duration_ns, err);
    if (status >= 0)
        status = source_stop(&incident->source, file_sink_as_sink(incident->file), err) ?: status;
    if (status == SINK_NO_MEMORY)
        incident->cut_short = "memory was nearly out";
    if (status == SINK_FULL)
        incident->cut_short = "it reached the room that was left";
    return status < 0 ? status : file_sink_finish(incident->file, -1, err);
}

/* Last of all: storage can take long, above all while a runaway thread starves the kernel's own. */
static void sync_text(struct incident *incident, const char *ending)
{
    AUTO_CLOSE int fd = open(path_of(incident, ending), O_WRONLY | O_CLOEXEC);

    if (fd >= 0)
        fdatasync(fd);
}

/* What was written before a failure is readable. */
static void save_report(struct incident *incident)
{
    if (!incident->capture_path || access(incident->capture_path, R_OK) != 0)
        return;
    write_text(incident, INCIDENT_REPORT, print_report);
    sync_text(incident, INCIDENT_REPORT);
    sync_text(incident, INCIDENT_SNAPSHOT);
}

static void log_outcome(const struct incident *incident, const struct file_totals *totals)
{
    AUTO_FREE struct buffer line = {0};

    buffer_print(&line, "saved %s: %s samples in %s", incident->capture_path,
                 format_count(totals->samples).text, format_size(totals->size).text);
    if (totals->lost)
        buffer_print(&line, ", and %s lost", format_count(totals->lost).text);
    if (incident->cut_short)
        buffer_print(&line, "; cut short, as %s", incident->cut_short);
    if (incident->is_report_cut && totals->samples)
        buffer_print(&line, "; its text report is not whole");
    watch_log(LOG_INFO, "%s", buffer_text(&line));
}

static int record_heap(struct incident *incident, const struct watch_target *target)
{
    const char *pids = "";

    vec_each (member, &target->members)
        pids = arena_format(&incident->arena, "%s%s%d", pids, *pids ? "," : "", member->pid);

    const char *duration =
        arena_format(&incident->arena, "%" PRIu64 "ns", incident->plan->duration_ns);
    const char *size =
        arena_format(&incident->arena, "%" PRIu64, incident->order.slot.room / 4 * 3);
    const char *words[] = {"perch",      "heap",   "record",     "-q", "-p", pids,
                           "--duration", duration, "--max-size", size, "-o", incident->capture_path,
                           NULL};
    int status = run_command(incident, words);

    incident->pids = pids;
    stall_set_deadline(0);
    return status;
}

/* With no --before, this process is started for an order that is on its way. */
static enum recorder_end take_heap(struct incident *incident, const struct watch_target *target,
                                   int order_fd)
{
    poll(&(struct pollfd){order_fd, POLLIN, 0}, 1, -1);
    receive_order(incident, order_fd);
    if (!incident->capture_path)
        return RECORDER_IDLE;
    begin_snapshot(incident);

    int status = record_heap(incident, target);

    incident->has_snapshot &= !status;
    end_snapshot(incident);
    save_report(incident);
    watch_log(status ? LOG_ERR : LOG_INFO, "%s %s: the heap of the process",
              status ? "could not record" : "saved", incident->capture_path);
    arena_free(&incident->arena);
    return status ? RECORDER_FAILED : RECORDER_SAVED;
}

enum recorder_end incident_run(const struct incident_plan *plan, const struct watch_target *target,
                               struct signals *signals, int order_fd)
{
    struct incident incident = {.plan = plan, .signals = signals};
    struct error err = {0};

    if (plan->takes_heap)
        return take_heap(&incident, target, order_fd);

    int status = start_sampling(&incident, target, &err);
    bool is_too_late = status == -ESRCH;

    status = status ?: await_order(&incident, order_fd, &err);
    if (!status && incident.capture_path)
        status = capture(&incident, &err);
    if (status && !is_too_late)
        watch_log_error(&err);

    bool is_saved = !status && incident.capture_path;
    struct file_totals totals =
        is_saved ? file_sink_totals(incident.file) : (struct file_totals){0};

    file_sink_close(incident.file);
    history_close(&incident.history);

    save_report(&incident);
    if (is_saved)
        log_outcome(&incident, &totals);

    /* Only now: with PREEMPT_RT, closing an event waits for a thread that a runaway can starve. */
    source_close(&incident.source);
    target_close(&incident.target);
    arena_free(&incident.arena);
    if (status)
        return is_too_late ? RECORDER_TOO_LATE : RECORDER_FAILED;
    return is_saved ? RECORDER_SAVED : RECORDER_IDLE;
}
