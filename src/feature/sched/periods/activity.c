#include "feature/sched/periods/activity.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <time.h>

#include "arch/blocking_calls.h"
#include "base/number.h"
#include "capture/machine.h"
#include "profile/timing/futex_type.h"

enum event_role {
    ROLE_CALL,
    ROLE_RETURN,
    ROLE_TIMER_START,
    ROLE_TIMER,
    ROLE_TIMER_END,
    ROLE_IRQ,
    ROLE_IRQ_END,
    ROLE_SOFTIRQ,
    ROLE_SOFTIRQ_END,
    ROLE_FAULT = ACTIVITY_TRACEPOINT_COUNT,
    ROLE_FAULT_END,
    ROLE_SAMPLE,
    ROLE_NONE,
};

/* By their roles. */
const char *const activity_tracepoints[ACTIVITY_TRACEPOINT_COUNT] = {
    "raw_syscalls:sys_enter",     "raw_syscalls:sys_exit",     "timer:hrtimer_start",
    "timer:hrtimer_expire_entry", "timer:hrtimer_expire_exit", "irq:irq_handler_entry",
    "irq:irq_handler_exit",       "irq:softirq_entry",         "irq:softirq_exit"};

/* Start times, or 0. They are kept by thread, as PREEMPT_RT can preempt a softirq. */
struct thread_activity {
    uint64_t fault, irq, softirq;
    uint32_t irq_name, softirq_name;
};

static enum event_role role_of(struct replay *replay, const struct capture_event *event)
{
    const struct perf_event_attr *attr = &event->attr;

    if (capture_event_is_clock(event) || capture_event_is_cycles(event))
        return ROLE_SAMPLE;
    if (attr->freq || attr->sample_period != 1)
        return ROLE_NONE;

    /* The kernel counts a page fault as it begins, and a minor or major one once it is served. */
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_PAGE_FAULTS)
        return ROLE_FAULT;
    if (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                             attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ))
        return ROLE_FAULT_END;
    for (enum event_role role = 0; role < ROLE_FAULT; role++) {
        if (trace_format_is(trace_format_of(&replay->formats, event), activity_tracepoints[role]))
            return role;
    }
    return ROLE_NONE;
}

static bool has_roles(unsigned roles, enum event_role first, enum event_role last)
{
    unsigned wanted = (2U << last) - (1U << first);

    return (roles & wanted) == wanted;
}

void activity_learn_events(struct activity *activity)
{
    unsigned roles = 0;

    activity->roles.count = 0;
    vec_each (event, &activity->replay->capture.events)
        roles |= 1U << *vec_push(&activity->roles, role_of(activity->replay, *event));
    activity->has_timers = has_roles(roles, ROLE_TIMER_START, ROLE_TIMER_END);
    activity->has_interrupts = has_roles(roles, ROLE_IRQ, ROLE_IRQ_END);
    activity->has_faults = has_roles(roles, ROLE_FAULT, ROLE_FAULT_END);
    activity->has_samples = has_roles(roles, ROLE_SAMPLE, ROLE_SAMPLE);

    /* Half of a pair is of no use. */
    vec_each (role, &activity->roles) {
        if ((*role <= ROLE_RETURN && !has_roles(roles, ROLE_CALL, ROLE_RETURN)) ||
            (*role == ROLE_TIMER && !activity->has_timers))
            *role = ROLE_NONE;
    }
}

static const struct trace_field *field(struct replay *replay, const char *name)
{
    return trace_format_field(trace_format_of(&replay->formats, replay->record.event), name);
}

static uint64_t number(struct replay *replay, const char *name)
{
    return trace_field_number(field(replay, name), &replay->record);
}

static void describe_futex(struct activity *activity, uint32_t expected, struct wait_point *wait)
{
    struct replay *replay = activity->replay;
    enum futex_action action = futex_action_of(wait->request);

    wait->request &= (uint32_t)FUTEX_CMD_MASK;
    if (action == FUTEX_ACTION_LOCK_PI ||
        (action == FUTEX_ACTION_WAIT &&
         !futex_type_of(&replay->stacks, &(frame_vec){0}, action, expected)->is_idle)) {
        activity->variables.symbolizer = replay->symbolizer;

        const char *name =
            variables_find(&activity->variables, replay->thread->space, wait->object);

        wait->rank = RANK_LOCK;
        wait->lock = intern_clean(&replay->stacks.strings,
                                  name ?: format_short("%#" PRIx64, wait->object).text);
    } else {
        /* A condition variable of glibc's waits on two neighbouring words in turn. */
        wait->object &= ~(uint64_t)7;
    }
}

static uint32_t describe_call(struct activity *activity)
{
    struct replay *replay = activity->replay;
    const struct arch_ops *arch = capture_arch(&replay->capture);
    const struct trace_field *arguments = field(replay, "args");
    uint64_t id = number(replay, "id");

    arch = arch ? thread_arch(replay->thread, arch) : NULL;

    const struct blocking_call *call = blocking_call_find(arch, (int)id);
    struct wait_point wait = {
        .rank = RANK_ORDINARY,
        .call = call ? call->name
                     : intern_clean(&replay->stacks.strings,
                                    format_short("system call %" PRIu64, id).text)};
    bool is_clock_sleep = strcmp(wait.call, "clock_nanosleep") == 0;
    enum blocking_kind kind = call ? call->kind : BLOCKS_OTHERWISE;

    if (is_clock_sleep || kind == BLOCKS_ON_FUTEX || kind == BLOCKS_ON_DESCRIPTOR ||
        kind == BLOCKS_IN_EPOLL)
        wait.object = trace_field_item(arguments, &replay->record, 0) &
                      UINT64_MAX >> (arch ? 64 - 8 * arch->word_size : 0);
    if (is_clock_sleep || kind == BLOCKS_ON_FUTEX || strcmp(wait.call, "ioctl") == 0)
        wait.request = (uint32_t)trace_field_item(arguments, &replay->record, 1);
    if (is_clock_sleep && wait.request & TIMER_ABSTIME)
        wait.rank = RANK_ABSOLUTE_SLEEP;
    if (kind == BLOCKS_ON_FUTEX)
        describe_futex(activity, (uint32_t)trace_field_item(arguments, &replay->record, 2), &wait);
    return intern_bytes(&activity->waits, &wait, sizeof(wait));
}

/* `now` is on the timer's clock. Unless that is the capture's, only the lateness carries over. */
static uint64_t take_due_time(struct activity *activity)
{
    struct replay *replay = activity->replay;
    uint64_t timer = number(replay, "hrtimer"), now = number(replay, "now");
    uint64_t time = replay->record.time;
    const struct map_entry *started = map_find(&activity->due_times, timer);

    if (!started)
        return 0;

    uint64_t due = started->number;

    map_remove(&activity->due_times, timer);
    if (due > now || now - due >= time)
        return 0;
    return replay->record.event->attr.use_clockid &&
                   replay->record.event->attr.clockid == CLOCK_MONOTONIC && time - now < NS_PER_S
               ? due
               : time - (now - due);
}

static uint32_t name_interrupt(struct replay *replay, bool is_soft)
{
    /* In the order of the kernel's include/linux/interrupt.h. */
    static const char softirqs[][9] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                       "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    uint64_t vector = is_soft ? number(replay, "vec") : 0;
    char text[64];

    if (is_soft)
        snprintf(text, sizeof(text), "softirq %s",
                 vector < COUNT_OF(softirqs) ? softirqs[vector] : "?");
    else
        trace_field_text(field(replay, "name"), &replay->record, text, sizeof(text));
    return intern_string(&replay->stacks.strings, intern_clean(&replay->stacks.strings, text));
}

static void end_span(struct span *mark, enum activity_kind kind, uint64_t *start, uint64_t detail)
{
    if (*start && *start <= mark->time.end) {
        mark->kind = kind;
        mark->time.start = *start;
        mark->detail = detail;
    }
    *start = 0;
}

void activity_describe(struct activity *activity, const struct sched_event *event, bool wants_stack,
                       struct span *mark)
{
    struct replay *replay = activity->replay;
    uint64_t time = mark->time.end;

    if (activity->roles.count != replay->capture.events.count)
        activity_learn_events(activity);
    vec_extend(&activity->threads, (size_t)mark->thread->index + 1);

    struct thread_activity *thread = &activity->threads.items[mark->thread->index];

    switch (activity->roles.items[replay->record.event->index]) {
    case ROLE_CALL:
        *thread = (struct thread_activity){0};
        mark->kind = MARK_CALL;
        mark->detail = describe_call(activity);
        break;
    case ROLE_RETURN:
        mark->kind = MARK_RETURN;
        break;
    case ROLE_TIMER_START:
        map_put(&activity->due_times, number(replay, "hrtimer"))->number =
            number(replay, "softexpires");
        break;
    case ROLE_TIMER:
        mark->kind = MARK_TIMER;
        mark->detail = take_due_time(activity);
        break;
    case ROLE_TIMER_END:
        mark->kind = MARK_TIMER_END;
        break;
    case ROLE_IRQ:
        thread->irq = time;
        thread->irq_name = name_interrupt(replay, false);
        break;
    case ROLE_IRQ_END:
        if (thread->softirq)
            thread->irq = 0;
        end_span(mark, SPAN_INTERRUPT, &thread->irq, thread->irq_name);
        break;
    case ROLE_SOFTIRQ:
        thread->softirq = time;
        thread->softirq_name = name_interrupt(replay, true);
        break;
    case ROLE_SOFTIRQ_END:
        end_span(mark, SPAN_INTERRUPT, &thread->softirq, thread->softirq_name);
        break;
    case ROLE_FAULT:
        thread->fault = time;
        break;
    case ROLE_FAULT_END:
        end_span(mark, SPAN_FAULT, &thread->fault, 0);
        break;
    case ROLE_SAMPLE:
        if (!thread->softirq)
            mark->kind = MARK_SAMPLE;
        break;
    default:
        if (event->kind == SCHED_BOOST)
            mark->kind = MARK_BOOST;
        mark->detail = event->new_priority < event->task.priority;
    }
    if (wants_stack && (mark->kind == SPAN_FAULT || mark->kind == MARK_SAMPLE))
        mark->stack = replay_stack(replay);
}

void activity_free(struct activity *activity)
{
    intern_free(&activity->waits);
    vec_free(&activity->roles);
    vec_free(&activity->threads);
    map_free(&activity->due_times);
    variables_free(&activity->variables);
}
