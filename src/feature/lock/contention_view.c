#include "feature/lock/contention_view.h"

#include <inttypes.h>

#include "base/io/table.h"
#include "profile/timing/caller.h"
#include "view/capture_quality.h"
#include "view/durations.h"
#include "view/next_command.h"
#include "view/phrases.h"

enum {
    SCHEMA = 1,
    RELEASES_SHOWN = 3
};

struct wait_sum {
    size_t locks;
    uint64_t count;
    uint64_t time;
};

static struct wait_sum sum_waits(const struct contention *contention, bool is_idle)
{
    struct wait_sum sum = {0};

    vec_each (lock, &contention->locks) {
        if (lock->is_idle == is_idle)
            sum = (struct wait_sum){sum.locks + 1, sum.count + lock->count, sum.time + lock->total};
    }
    return sum;
}

/* Leaves the stack in `frames`, and gives the index of the frame to blame. */
static size_t find_caller(struct contention *contention, uint32_t stack, bool in_kernel)
{
    stack_table_expand(contention->stacks, stack, &contention->frames);
    return (in_kernel ? caller_in_kernel : caller_in_program)(contention->stacks,
                                                              &contention->frames);
}

static const char *frame_label(const struct contention *contention, size_t index)
{
    return caller_label(contention->stacks, &contention->frames, index);
}

static const char *caller_of(struct contention *contention, uint32_t stack, bool in_kernel)
{
    return caller_name(contention->stacks, &contention->frames,
                       find_caller(contention, stack, in_kernel));
}

/* The caller's frame. Without one, a futex wait starts at its first user-space frame. */
static size_t first_frame_to_show(struct contention *contention, const struct lock_wait *wait)
{
    size_t first = find_caller(contention, wait->stack, wait->in_kernel);
    const frame_vec *frames = &contention->frames;

    if (first < frames->count)
        return first;
    for (first = 0; !wait->in_kernel && first < frames->count; first++) {
        if (!contention->stacks->sites.items[frames->items[first].site].in_kernel)
            break;
    }
    return first;
}

static double rate_of(const struct contention *contention, const struct contended_lock *lock)
{
    return share_of(lock->count, interval_length(contention->waits.time)) * NS_PER_S;
}

/* Inversions without priority inheritance, which other threads can prolong without end. */
static uint64_t unbounded_inversions(const struct contended_lock *lock)
{
    return lock->inherits ? 0 : lock->inversions;
}

static void add_row(struct table *table, struct contention *contention,
                    const struct contended_lock *lock)
{
    const struct lock_wait *worst = &lock->worst;

    table_text(table, unbounded_inversions(lock) ? "!" : "");
    table_colour(table, COLOUR_BAD);
    table_text(table, format_count(lock->count).text);
    table_cell(table, "%.1f", rate_of(contention, lock));
    table_text(table, format_duration(lock->total).text);
    table_text(table, format_duration(interval_length(worst->time)).text);
    table_text(table, format_duration(lock->total / lock->count).text);
    table_cell(table, "%s%s", worst->in_kernel ? "kernel " : "", lock->type);
    table_text(table, worst->name ?: format_short("%#" PRIx64, worst->address).text);
    table_text(table,
               frame_label(contention, find_caller(contention, worst->stack, worst->in_kernel)));
}

static void print_releases(struct contention *contention, const struct contended_lock *lock,
                           FILE *out)
{
    for (size_t i = 0; i < lock->releases.count && i < RELEASES_SHOWN; i++) {
        const struct lock_release *release = &lock->releases.items[i];

        fprintf(out, "      %s by  ", lock->is_idle ? "   woken" : "released");
        print_thread(release->releaser->comm, release->releaser->tid, PRIORITY_UNKNOWN, out);

        size_t caller = find_caller(contention, release->stack, false);

        if (release->stack != NO_STACK)
            fprintf(out, " in %s", frame_label(contention, caller));
        if (caller < contention->frames.count)
            print_source_line(" (", &contention->frames.items[caller], ")", out);
        fprintf(out, ", ending %s of %s in all\n", format_counted(release->count, "wait").text,
                format_duration(release->wait_time).text);
    }
}

static void print_source_lines(const frame_vec *frames, size_t first, uint64_t depth_limit,
                               FILE *out)
{
    size_t end = first;

    for (size_t i = first; i < frames->count && i - first < depth_limit; i++)
        end = frames->items[i].line ? i + 1 : end;
    for (size_t i = first; i < end; i++) {
        fputs(i == first ? "           source  " : " <- ", out);
        print_source_line("", &frames->items[i], "", out);
        fputs(frames->items[i].line ? "" : "?", out);
    }
    if (first < end)
        fputc('\n', out);
}

static void print_details(struct contention *contention, const struct contended_lock *lock,
                          uint64_t depth_limit, FILE *out)
{
    const struct lock_wait *worst = &lock->worst, *inversion = &lock->worst_inversion;
    size_t first = first_frame_to_show(contention, worst);

    for (size_t i = first; i < contention->frames.count && i - first < depth_limit; i++)
        fprintf(out, "%s%s", i == first ? "            stack  " : " <- ",
                frame_label(contention, i));
    if (first < contention->frames.count && depth_limit)
        fputc('\n', out);
    print_source_lines(&contention->frames, first, depth_limit, out);
    fputs("            worst  ", out);
    print_thread(worst->waiter->comm, worst->waiter->tid, worst->priority, out);
    fprintf(out, " %s %s s%s\n", worst->is_earlier ? "since before" : "at",
            format_timestamp(worst->time.start).text,
            worst->is_open ? ", still waiting at the end" : "");
    print_releases(contention, lock, out);
    if (!lock->inversions)
        return;
    if (lock->inherits)
        fputs("        inherited  ", out);
    else
        fprintf(out, "      %s! inversion%s  ", colour_code(out, COLOUR_BAD),
                colour_code(out, COLOUR_PLAIN));
    print_thread(inversion->waiter->comm, inversion->waiter->tid, inversion->priority, out);
    fprintf(out, " waited %s for ", format_duration(interval_length(inversion->time)).text);
    print_thread(inversion->releaser->comm, inversion->releaser->tid, inversion->releaser_priority,
                 out);
    fprintf(out, "; %s\n", format_counted(lock->inversions, "such wait").text);
}

static void print_locks(struct contention *contention, size_t count,
                        const struct contention_layout *layout, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};

    table_columns(&table, "<|>Waits|>Per s|>Total|>Worst|>Average|<Type|<Lock|<Caller");
    for (size_t i = 0; i < count && i < layout->row_limit; i++)
        add_row(&table, contention, &contention->locks.items[i]);
    fputc('\n', out);
    table_print_heading(&table, out);
    for (size_t i = 0; i < table_row_count(&table); i++) {
        table_print_row(&table, i, out);
        print_details(contention, &contention->locks.items[i], layout->depth_limit, out);
    }
    if (count > layout->row_limit)
        fprintf(out, "and %zu more: -E N shows N\n", count - (size_t)layout->row_limit);
}

static void print_advice(const struct contention *contention, bool shows_idle, FILE *out)
{
    const struct lock_waits *waits = &contention->waits;
    struct wait_sum idle = sum_waits(contention, true);
    const struct stack_quality *quality = &waits->replay->quality;

    fputc('\n', out);
    if (vec_any(lock, &contention->locks, unbounded_inversions(lock)))
        fputs("! Priority inversion: a real-time thread waited for a lock that one of lower "
              "priority\n"
              "  held, and any thread in between can prolong that. Give a mutex "
              "PTHREAD_PRIO_INHERIT.\n",
              out);
    if (vec_any(lock, &contention->locks, lock->inherits && lock->inversions))
        fputs(
            "Inherited: a holder of lower priority was lent the waiter's, so no thread in between\n"
            "  could prolong the wait. To shorten it, hold the lock for less time.\n",
            out);
    if (waits->has_deadlock)
        fputs("! A deadlock began before the recording: `perch stack -p PID` names the cycle.\n",
              out);
    if (idle.count && !shows_idle)
        fprintf(out, "Left out: %s (%s) on condition variables and the like; --idle shows them.\n",
                format_counted(idle.count, "idle wait").text, format_duration(idle.time).text);
    if (quality->by_end[STACK_COMPLETE] != quality->stacks)
        quality_print_stacks(out, "", quality, &waits->replay->capture.modules);
    if (!waits->has_kernel_locks)
        fputs("Kernel locks were not recorded: they need lock:contention_begin, from Linux 5.19.\n",
              out);
    if (!waits->has_futexes)
        fputs("Programs' own locks were not recorded: `perch lock record` takes them.\n", out);
    next_command_print_measurement(out, "For what the holders were doing meanwhile: ",
                                   "perch record --off-cpu -a -- sleep 10");
}

void contention_print(struct contention *contention, const struct contention_layout *layout,
                      FILE *out)
{
    const struct lock_waits *waits = &contention->waits;
    struct wait_sum real = sum_waits(contention, false);
    size_t count = layout->shows_idle ? contention->locks.count : real.locks;
    uint64_t lost = replay_totals(waits->replay)->lost;

    fprintf(out, "%s for locks took %s, in a recording of %s; %s events lost.\n",
            format_counted(real.count, "wait").text, format_duration(real.time).text,
            format_duration(interval_length(waits->time)).text,
            lost ? format_count(lost).text : "no");
    if (count)
        print_locks(contention, count, layout, out);
    print_advice(contention, layout->shows_idle, out);
}

static void write_releases(struct json *json, struct contention *contention,
                           const struct contended_lock *lock)
{
    json_array(json, "released_by");
    vec_each (release, &lock->releases) {
        json_object(json, NULL);
        json_thread(json, release->releaser->comm, release->releaser->pid, release->releaser->tid);
        json_string(json, "caller",
                    release->stack == NO_STACK ? NULL
                                               : caller_of(contention, release->stack, false));
        json_u64(json, "count", release->count);
        json_milliseconds(json, "wait_ms", release->wait_time);
        json_end(json);
    }
    json_end(json);
}

static void write_lock(struct json *json, struct contention *contention,
                       const struct contended_lock *lock)
{
    const struct lock_wait *worst = &lock->worst;

    json_object(json, NULL);
    json_string(json, "kind", worst->in_kernel ? "kernel" : "futex");
    json_string(json, "type", lock->type);
    json_bool(json, "idle", lock->is_idle);
    json_string(json, "name", worst->name);
    json_string(json, "address", format_short("%#" PRIx64, worst->address).text);
    json_string(json, "caller", caller_of(contention, worst->stack, worst->in_kernel));
    json_u64(json, "contended", lock->count);
    json_double(json, "rate_per_s", rate_of(contention, lock));
    json_milliseconds(json, "total_wait_ms", lock->total);
    json_milliseconds(json, "avg_wait_ms", lock->total / lock->count);
    json_milliseconds(json, "max_wait_ms", interval_length(worst->time));
    json_u64(json, "unfinished", lock->unfinished);
    json_u64(json, "priority_inversions", unbounded_inversions(lock));
    json_u64(json, "inherited_waits", lock->inversions - unbounded_inversions(lock));
    json_object(json, "worst_wait");
    json_thread(json, worst->waiter->comm, worst->waiter->pid, worst->waiter->tid);
    json_priority(json, worst->priority);
    json_seconds(json, "start_s", worst->time.start);
    json_end(json);
    write_releases(json, contention, lock);
    json_stack(json, "source", contention->stacks, &contention->frames,
               first_frame_to_show(contention, worst));
    json_end(json);
}

void contention_write_json(struct contention *contention, const struct contention_layout *layout,
                           FILE *out)
{
    const struct lock_waits *waits = &contention->waits;
    struct wait_sum idle = sum_waits(contention, true);
    struct json json;

    json_begin_document(&json, out, SCHEMA);
    json_seconds(&json, "elapsed_s", interval_length(waits->time));
    json_u64(&json, "lost", replay_totals(waits->replay)->lost);
    json_bool(&json, "truncated", replay_totals(waits->replay)->is_truncated);
    json_bool(&json, "has_futexes", waits->has_futexes);
    json_bool(&json, "has_kernel_locks", waits->has_kernel_locks);
    json_u64(&json, "idle_waits", idle.count);
    json_milliseconds(&json, "idle_wait_ms", idle.time);
    json_array(&json, "locks");
    vec_each (lock, &contention->locks) {
        if (layout->shows_idle || !lock->is_idle)
            write_lock(&json, contention, lock);
    }
    json_end(&json);
    json_end(&json);
}
