#include "feature/watch/watch.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "feature/watch/scheduling_policy.h"
#include "feature/watch/triggers.h"
#include "feature/watch/watch_log.h"

/* The pause before a failed recorder of --before history is started again. */
#define RETRY_NS (60 * NS_PER_S)

struct recorder {
    pid_t pid;    /* 0 if there is none */
    int order_fd; /* -1 once it has its order, or has been dismissed */
    bool has_order;
};

struct watch {
    const struct watch_options *options;
    struct incident_plan plan;
    struct signals signals;
    struct topology topology;
    struct event_list events;
    struct watch_target target;
    struct triggers triggers;
    struct incident_store store;
    int trial_fd;

    struct recorder recorder;
    struct buffer reason;
    uint64_t quiet_until_ns;
    uint64_t retry_ns;
    bool was_absent;
};

static int start_recorder(struct watch *watch, struct error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_os(err, errno, "start a recorder");

    pid_t pid = fork();
    int code = errno;

    if (pid == 0) {
        close(ends[1]);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        prctl(PR_SET_NAME, "perch-recorder");
        _exit((int)incident_run(&watch->plan, &watch->target, &watch->signals, ends[0]));
    }
    close(ends[0]);
    if (pid < 0) {
        close(ends[1]);
        return error_os(err, code, "start a recorder");
    }
    scheduling_policy_pass_on(pid);
    watch->recorder = (struct recorder){.pid = pid, .order_fd = ends[1]};
    return 0;
}

static void close_orders(struct recorder *recorder)
{
    if (recorder->pid && recorder->order_fd >= 0)
        close(recorder->order_fd);
    recorder->order_fd = -1;
}

static void reap_recorder(struct watch *watch, int wait_flags)
{
    struct recorder *recorder = &watch->recorder;
    int status;

    if (!recorder->pid || waitpid(recorder->pid, &status, wait_flags) <= 0)
        return;

    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int end = WIFEXITED(status) ? WEXITSTATUS(status) : RECORDER_FAILED;

    if (WIFSIGNALED(status))
        watch_log(LOG_ERR, "the recorder was killed by signal %d", WTERMSIG(status));
    if (recorder->has_order && (end == RECORDER_TOO_LATE || end == RECORDER_IDLE))
        watch_log(LOG_WARNING, "nothing was captured: the %s ended first",
                  end == RECORDER_IDLE ? "recorder" : "process");
    else if (recorder->has_order)
        watch->quiet_until_ns = now_ns + watch->options->cooldown_ns;
    else if (end != RECORDER_IDLE)
        watch->retry_ns = now_ns + RETRY_NS;
    close_orders(recorder);
    *recorder = (struct recorder){0};
}

/* A recorder that only keeps a history ends at once when its pipe closes. */
static void dismiss_idle_recorder(struct watch *watch)
{
    if (watch->recorder.has_order)
        return;
    close_orders(&watch->recorder);
    reap_recorder(watch, 0);
}

static void keep_history(struct watch *watch)
{
    struct error err = {0};
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (!watch->plan.before_ns || watch->recorder.pid || watch_target_is_absent(&watch->target) ||
        now_ns < watch->retry_ns)
        return;
    if (start_recorder(watch, &err) < 0) {
        watch_log_error(&err);
        watch->retry_ns = now_ns + RETRY_NS;
    }
}

static void begin_incident(struct watch *watch, const char *reason)
{
    struct incident_order order = {0};
    struct error err = {0};

    watch_log(LOG_INFO, "triggered: %s", reason);
    snprintf(order.reason, sizeof(order.reason), "%s", reason);
    reap_recorder(watch, WNOHANG);

    int status = incident_store_reserve(&watch->store, &order.slot, &err);

    if (!status && !watch->recorder.pid)
        status = start_recorder(watch, &err);
    if (!status && (status = file_write_all(watch->recorder.order_fd, &order, sizeof(order))))
        error_os(&err, -status, "reach the recorder");
    if (status) {
        watch_log_error(&err);
        watch->quiet_until_ns = clock_ns(CLOCK_MONOTONIC) + watch->options->cooldown_ns;
        return;
    }
    watch->recorder.has_order = true;
    close_orders(&watch->recorder);
}

/* Moves the counters and the history to the processes that there are now. */
static void follow_target(struct watch *watch)
{
    struct watch_target *target = &watch->target;
    bool is_absent = watch_target_is_absent(target);
    struct error err = {0};

    if (is_absent && !watch->was_absent)
        watch_log(LOG_INFO, "waiting for %s", watch_target_describe(&watch->target));
    if (target->has_newcomer || is_absent != watch->was_absent) {
        dismiss_idle_recorder(watch);
        watch->retry_ns = 0;
        if (triggers_attach(&watch->triggers, &err) < 0)
            watch_log_error(&err);
    }
    target->has_newcomer = false;
    watch->was_absent = is_absent;
}

static void test_triggers(struct watch *watch)
{
    watch_target_update(&watch->target);

    bool has_fired = triggers_test(&watch->triggers, &watch->reason);

    /* A process that was not there at the start of the interval has no figures yet. */
    has_fired &= !watch->was_absent;
    follow_target(watch);
    if (has_fired && !watch->was_absent && !watch->recorder.has_order &&
        clock_ns(CLOCK_MONOTONIC) >= watch->quiet_until_ns)
        begin_incident(watch, buffer_text(&watch->reason));
}

static void answer_user(struct watch *watch)
{
    if (watch->recorder.has_order)
        watch_log(LOG_INFO, "SIGUSR1 ignored: an incident is being recorded");
    else if (watch->was_absent)
        watch_log(LOG_INFO, "SIGUSR1 ignored: the process is not running");
    else
        begin_incident(watch, "SIGUSR1");
}

static void run_until_stopped(struct watch *watch)
{
    uint64_t interval_ns = watch->options->interval_ns;
    uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + interval_ns;

    for (unsigned events = 0; !(events & SIGNAL_STOP);) {
        if (events & SIGNAL_CHILD)
            reap_recorder(watch, WNOHANG);
        if (events & SIGNAL_USER)
            answer_user(watch);
        if (clock_ns(CLOCK_MONOTONIC) >= due_ns) {
            test_triggers(watch);
            due_ns = clock_ns(CLOCK_MONOTONIC) + interval_ns;
        }
        keep_history(watch);

        struct meter *meter = watch->triggers.meter;
        uint64_t longest_ns = meter ? meter_keep_up(meter) : UINT64_MAX;
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

        events =
            signals_wait(&watch->signals, due_ns > now_ns ? MIN(due_ns - now_ns, longest_ns) : 0);
    }
    if (watch->recorder.pid)
        kill(watch->recorder.pid, SIGTERM);
    reap_recorder(watch, 0);
    watch_log(LOG_INFO, "stopped");
}

/*
 * Shows now whether sampling will be allowed. The event then stays open, disabled: a system's first
 * event waits for an RCU grace period, which a runaway thread can hold up without end.
 */
static int try_sampling(struct watch *watch, struct error *err)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_freq = watch->plan.frequency,
                                   .freq = 1,
                                   .disabled = 1};
    struct perf_request request = {"cpu-clock", {.cpu = -1}, -1, 0};
    unsigned changes = 0;

    vec_each (event, &watch->events.events) {
        if (!event->unsupported)
            continue;
        error_set(err, ENOENT, "%s: %s", event->name, event->unsupported);
        return error_remedy(err, "Without -e it samples cpu-clock, which needs no PMU.");
    }
    watch->trial_fd = perf_event_open(&attr, &request, &changes, err);
    if (watch->trial_fd < 0)
        return watch->trial_fd;
    if (!watch->target.selectors.count)
        request.place = (struct perf_place){-1, cpu_list_next(&watch->topology.online, -1), false};
    else if (watch->target.members.count)
        request.place.pid = watch->target.members.items[0].pid;

    int fd = perf_event_open(&attr, &request, &changes, err);

    return fd >= 0 ? close(fd) : fd == -ESRCH ? 0 : fd;
}

static void log_start(struct watch *watch)
{
    AUTO_FREE struct buffer conditions = {0};

    vec_each (condition, &watch->options->conditions)
        buffer_print(&conditions, "%s or ", *condition);
    watch_log(LOG_INFO, "watching %s for %sSIGUSR1 to %d; incidents go to %s",
              watch_target_describe(&watch->target), buffer_text(&conditions), getpid(),
              watch->store.path);
}

static int open_watch(struct watch *watch, struct error *err)
{
    const struct watch_options *options = watch->options;
    int status = signals_open(&watch->signals, err);

    status = status ?: topology_read(&watch->topology, sysfs_root(), options->board, err);
    status = status ?: event_list_parse(&watch->events, options->events, err);
    status = status ?: watch_target_open(&watch->target, &options->processes, err);
    if (status)
        return status;
    watch_target_update(&watch->target);
    status = try_sampling(watch, err)
                 ?: triggers_open(&watch->triggers, &options->conditions, &watch->topology,
                                  &watch->target, err);
    return status ?: incident_store_open(&watch->store, err) ?: scheduling_policy_take(options->priority, err);
}

int watch_run(const struct watch_options *options, struct error *err)
{
    struct watch watch = {
        .options = options,
        .plan = options->plan,
        .events.topology = &watch.topology,
        .target.has_newcomer = true,
        .store = {.path = options->plan.folder,
                  .keep = options->keep,
                  .max_total = options->max_total},
        .trial_fd = -1,
    };

    watch.plan.events = &watch.events;

    int status = open_watch(&watch, err);

    if (!status) {
        log_start(&watch);
        follow_target(&watch);
        triggers_test(&watch.triggers, &watch.reason); /* starts the interval */
        run_until_stopped(&watch);
    }
    if (watch.trial_fd >= 0)
        close(watch.trial_fd);
    buffer_free(&watch.reason);
    incident_store_close(&watch.store);
    triggers_close(&watch.triggers);
    watch_target_close(&watch.target);
    event_list_free(&watch.events);
    topology_free(&watch.topology);
    signals_close(&watch.signals);
    return status;
}
