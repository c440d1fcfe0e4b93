#include "feature/trace/board/syscall_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include "arch/system_calls.h"
#include "feature/trace/board/sighting.h"
#include "feature/trace/syscall_log.h"
#include "record/queue.h"

/* An argument that is read later than this may be of a call whose exit was lost. */
#define LATEST_SIGHTING_NS (10 * NS_PER_MS)

struct known_call {
    struct syscall_kind kind;
    uint32_t name_id;
    uint8_t stored_mask;
    int8_t text_position; /* of its path or socket address, or -1 */
    bool is_chosen;
};

struct writing_thread {
    int32_t pid, tid;
    bool is_shown;
    const struct known_call *call; /* the logged one that it is in, or NULL */
    bool is_compat, is_narrow, awaits_text;
    uint64_t abi_epoch; /* `other_count` plus one, when `is_compat` was found */
    uint64_t text_address, enter_ns;
    uint64_t preempted_since; /* or 0 */
};

/* An entry or an exit, from a sample or from the feed. */
struct call_event {
    uint64_t time;
    int32_t cpu;
    int64_t number_or_result;
    const void *arguments;         /* the kernel's longs */
    const struct delivery *sample; /* NULL unless it has a stack */
};

static void pass_on(struct syscall_writer *writer, const struct delivery *delivery)
{
    if (!writer->status)
        writer->status = writer->next->take(writer->next, delivery, &writer->error);
}

static void flush(struct syscall_writer *writer)
{
    struct machine *machine = &writer->source->machine;
    struct record sample = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .event = *vec_last(&writer->source->capture.events),
        .time = writer->time,
        .cpu = -1,
        .sample = {.period = 1, .raw = writer->piece, .raw_size = writer->size}};

    if (!writer->size)
        return;
    sample.pid = writer->thread->pid;
    sample.tid = writer->thread->tid;
    pass_on(writer, &(struct delivery){.record = &sample,
                                       .machine = machine,
                                       .thread = machine_thread(machine, sample.pid, sample.tid),
                                       .stack.end = STACK_NOT_RECORDED});
    writer->call_count += writer->status ? 0 : writer->piece_calls;
    writer->piece_calls = writer->size = 0;
    writer->thread = NULL;
}

static void put_number(struct syscall_writer *writer, uint64_t value)
{
    uint8_t *next = writer->piece + writer->size;

    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)value | 0x80;
    *next++ = (uint8_t)value;
    writer->size = (size_t)(next - writer->piece);
}

static void put_string(struct syscall_writer *writer, const char *text)
{
    size_t length = MIN(strlen(text), PATH_MAX);

    memcpy(writer->piece + writer->size, text, length);
    writer->size += length;
    put_number(writer, 0);
}

static void begin_entry(struct syscall_writer *writer, enum log_entry kind,
                        struct writing_thread *thread, int32_t cpu, uint64_t time)
{
    if (writer->size >= LOG_PIECE_SIZE)
        flush(writer);
    if (writer->thread != thread || writer->cpu != cpu) {
        put_number(writer, (writer->size ? 0 : writer->time) << LOG_KIND_BITS | LOG_THREAD);
        put_number(writer, (uint32_t)thread->pid);
        put_number(writer, (uint32_t)thread->tid);
        put_number(writer, (uint32_t)(cpu + 1));
        writer->thread = thread;
        writer->cpu = cpu;
    }
    time = MAX(time, writer->time);
    put_number(writer, (time - writer->time) << LOG_KIND_BITS | kind);
    writer->time = time;
}

static struct writing_thread *find_thread(struct syscall_writer *writer, int32_t pid, int32_t tid)
{
    if (writer->thread && writer->thread->tid == tid)
        return writer->thread;

    struct map_entry *entry = map_put(&writer->threads, (uint32_t)tid);
    struct writing_thread fresh = {.tid = tid};

    if (!entry->pointer) {
        fresh.is_shown =
            !writer->shown_threads.count || map_find(&writer->shown_threads, (uint32_t)tid);
        entry->pointer = memory_copy(&fresh, sizeof(fresh));
    }
    ((struct writing_thread *)entry->pointer)->pid = pid;
    return entry->pointer;
}

static const struct known_call *add_call(struct syscall_writer *writer, const char *name,
                                         struct writing_thread *thread, int32_t cpu, uint64_t time)
{
    size_t known = writer->names.values.count;
    struct known_call *call = arena_alloc(&writer->names.arena, sizeof(*call));

    call->name_id = intern_string(&writer->names, name);
    call->kind = syscall_kind_of(intern_get(&writer->names, call->name_id));
    call->is_chosen = syscall_choice_takes_name(writer->choice, name);
    call->text_position = (int8_t)MAX(syscall_kind_find(&call->kind, ARGUMENT_PATH),
                                      syscall_kind_find(&call->kind, ARGUMENT_SOCKET_ADDRESS));
    for (size_t i = 0; call->kind.arguments[i]; i++)
        call->stored_mask |= (uint8_t)((call->kind.arguments[i] >= 'a') << i);
    if (call->name_id == known) {
        begin_entry(writer, LOG_NAME, thread, cpu, time);
        put_string(writer, name);
    }
    return call;
}

static const struct known_call *find_call(struct syscall_writer *writer, bool is_compat,
                                          struct writing_thread *thread,
                                          const struct call_event *entry)
{
    const struct syscall_fields *fields = writer->fields;
    uint32_t number = (uint32_t)entry->number_or_result;
    struct map_entry *known = map_put(&writer->calls, map_pair(is_compat, number));

    if (!known->pointer) {
        AUTO_FREE char *unnamed = string_format("syscall_%d", (int)number);

        known->pointer =
            (void *)add_call(writer, system_call_name(fields->kernel, is_compat, number) ?: unnamed,
                             thread, entry->cpu, entry->time);
    }
    return known->pointer;
}

/* The stack goes in a sample of its own, which every view can show. */
static void pass_on_stack(struct syscall_writer *writer, const struct delivery *delivery)
{
    struct delivery copy = *delivery;
    struct record sample = *delivery->record;
    uint8_t raw[128] = {0};

    memcpy(raw, sample.sample.raw, MIN(writer->fields->arguments, sizeof(raw)));
    sample.sample.raw = raw;
    sample.sample.raw_size = MIN(sample.sample.raw_size, sizeof(raw));
    for (; copy.stack.depth > 1 && copy.stack.frames->in_kernel; copy.stack.depth--)
        copy.stack.frames++;
    if (copy.stack.frames->in_kernel)
        return;
    sample.sample.ip = copy.stack.frames->address;
    sample.misc = (sample.misc & ~PERF_RECORD_MISC_CPUMODE_MASK) | PERF_RECORD_MISC_USER;
    unwinder_flatten(writer->source->unwinder, &copy.stack, &sample);
    copy.record = &sample;
    flush(writer);
    pass_on(writer, &copy);
}

static void put_argument(struct syscall_writer *writer, struct writing_thread *thread,
                         char argument, uint64_t value)
{
    if (argument == ARGUMENT_FD || argument == ARGUMENT_SOURCE_FD || argument == ARGUMENT_FOLDER_FD)
        link_poll_want(&writer->poll, thread->pid, thread->tid, (int32_t)value);
    if (argument == ARGUMENT_LOW_BIT)
        value &= 1;
    else if (thread->is_narrow || (argument != ARGUMENT_COUNT && argument != ARGUMENT_ADDRESS))
        value = (uint32_t)value;
    put_number(writer, value);
}

static void plan_polls(struct syscall_writer *writer, const struct writing_thread *thread,
                       const void *arguments)
{
    const struct syscall_fields *fields = writer->fields;
    char role = thread->call->kind.role;

    if (role == ROLE_CLOSE || role == ROLE_DUP_TO)
        link_poll_forget(&writer->poll, thread->pid,
                         (int32_t)syscall_field(fields, arguments, 0, role == ROLE_DUP_TO));
    if (role == ROLE_CHDIR)
        link_poll_forget(&writer->poll, thread->pid, AT_FDCWD);
    if (!thread->call->text_position)
        link_poll_want(&writer->poll, thread->pid, thread->tid, AT_FDCWD);
    writer->poll.is_stale |= role == ROLE_EXEC || role == ROLE_CLOSE_RANGE || role == ROLE_IO_URING;
}

/* A 64-bit program maps at least its vDSO above 4 GiB. Only non-sample records change mappings. */
static bool is_compat_thread(const struct syscall_writer *writer, struct writing_thread *thread)
{
    if (thread->abi_epoch != writer->other_count + 1) {
        uint64_t end = address_space_end(
            machine_thread(&writer->source->machine, thread->pid, thread->tid)->space);

        thread->is_compat = writer->fields->kernel->word_size == 8 && end && end <= 1ULL << 32;
        thread->abi_epoch = writer->other_count + 1;
    }
    return thread->is_compat;
}

static void take_enter(struct syscall_writer *writer, struct writing_thread *thread,
                       const struct call_event *entry)
{
    const struct syscall_fields *fields = writer->fields;
    bool is_compat = is_compat_thread(writer, thread);
    const struct known_call *call = find_call(writer, is_compat, thread, entry);
    bool is_shown = call->is_chosen && thread->is_shown;

    thread->call = is_shown || syscall_kind_changes_descriptors(&call->kind) ? call : NULL;
    if (!thread->call)
        return;
    thread->is_narrow = is_compat || fields->kernel->word_size == 4;
    thread->enter_ns = entry->time;
    thread->awaits_text = call->text_position >= 0;
    if (thread->awaits_text)
        thread->text_address =
            (uint64_t)syscall_field(fields, entry->arguments, 0, (size_t)call->text_position) &
            (thread->is_narrow ? UINT32_MAX : UINT64_MAX);
    if (is_shown && entry->sample)
        pass_on_stack(writer, entry->sample);
    begin_entry(writer, LOG_ENTER, thread, entry->cpu, entry->time);
    writer->piece_calls += is_shown;
    put_number(writer, call->name_id);
    put_number(writer, call->stored_mask | (is_shown ? 0 : LOG_HIDDEN));
    for (unsigned left = call->stored_mask; left; left &= left - 1) {
        size_t i = (size_t)__builtin_ctz(left);

        put_argument(writer, thread, call->kind.arguments[i],
                     (uint64_t)syscall_field(fields, entry->arguments, 0, i));
    }
    plan_polls(writer, thread, entry->arguments);
}

static void take_exit(struct syscall_writer *writer, struct writing_thread *thread,
                      const struct call_event *exit)
{
    int64_t result = exit->number_or_result;

    if (!thread->call)
        return;
    if (thread->is_narrow)
        result = syscall_result_is_error((int32_t)result) ? (int64_t)(int32_t)result
                                                          : (int64_t)(uint32_t)result;
    if (thread->call->kind.role == ROLE_SIGRETURN)
        result = 0;
    if (thread->call->kind.role == ROLE_ACCEPT)
        link_poll_want(&writer->poll, thread->pid, 0, (int32_t)result);
    begin_entry(writer, LOG_EXIT, thread, exit->cpu, exit->time);
    put_number(writer, zigzag_encode((uint64_t)result));
    thread->call = NULL;
}

/* Only the first text counts: a call may go on to look up other paths, such as an interpreter. */
static void put_text(struct syscall_writer *writer, struct writing_thread *thread, char argument,
                     const char *text, int32_t cpu, uint64_t time)
{
    if (!thread->call || !thread->awaits_text ||
        thread->call->kind.arguments[thread->call->text_position] != argument)
        return;
    thread->awaits_text = false;
    begin_entry(writer, LOG_TEXT, thread, cpu, time);
    put_string(writer, text);
}

/* With the feed, a CPU's perf records are too rare to tell when its losses began. */
static int32_t cpu_of(const struct syscall_writer *writer, const struct record *record)
{
    return writer->feed ? -1 : record->cpu;
}

static void take_path(struct syscall_writer *writer, struct writing_thread *thread,
                      const struct record *sample)
{
    const struct trace_format *format = trace_format_of(&writer->formats, sample->event);
    struct cursor bytes = trace_field_bytes(trace_format_field(format, PATH_FIELD), sample);
    const char *path = cursor_string(&bytes);

    if (bytes.overrun)
        thread->awaits_text = false;
    put_text(writer, thread, ARGUMENT_PATH, path, cpu_of(writer, sample), sample->time);
}

static void take_sightings(struct syscall_writer *writer, uint64_t until)
{
    if (__atomic_load_n(&writer->watcher->has_sightings, __ATOMIC_ACQUIRE))
        watcher_collect(writer->watcher, &writer->sightings);
    for (const struct sighting *seen;
         writer->sightings.heap.count && (seen = order_pop(&writer->sightings, until));) {
        const struct thread *known = map_get(&writer->source->machine.threads, (uint32_t)seen->tid);

        if (seen->end < writer->time || !known || known->has_exited)
            continue;

        struct writing_thread *thread = find_thread(writer, seen->pid, seen->tid);

        if (!seen->argument) {
            begin_entry(writer, LOG_LINK, thread, -1, seen->end);
            put_number(writer, (uint32_t)seen->fd);
            put_number(writer, seen->survives_exec);
            put_number(writer, seen->end - seen->start);
            put_string(writer, seen->text);
        } else if (seen->address == thread->text_address && seen->start >= thread->enter_ns &&
                   seen->end < thread->enter_ns + LATEST_SIGHTING_NS) {
            put_text(writer, thread, seen->argument, seen->text, -1, seen->end);
        }
    }
}

/* The thread is in an exec, whose entry had another thread's id or came before the trace. */
static void follow_exec(struct syscall_writer *writer, const struct record *record)
{
    struct writing_thread *thread = find_thread(writer, record->pid, record->tid);

    if (!thread->call) {
        thread->call = add_call(writer, "execve", thread, cpu_of(writer, record), record->time);
        thread->awaits_text = false;
    }
    if (writer->awaits_exec) {
        begin_entry(writer, LOG_ENTER, thread, cpu_of(writer, record), record->time);
        put_number(writer, thread->call->name_id);
        put_number(writer, thread->call->is_chosen ? 0 : LOG_HIDDEN);
        writer->piece_calls += thread->call->is_chosen;
    }
    writer->awaits_exec = false;
}

static void take_switch(struct syscall_writer *writer, const struct record *record)
{
    struct writing_thread *thread = map_get(&writer->threads, (uint32_t)record->tid);

    if (!thread || !thread->call)
        return;
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT) &&
        thread->preempted_since > thread->enter_ns) {
        begin_entry(writer, LOG_PREEMPTED, thread, cpu_of(writer, record), record->time);
        put_number(writer, record->time - thread->preempted_since);
    }
    thread->preempted_since = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? record->time : 0;
}

static void take_other(struct syscall_writer *writer, const struct delivery *delivery)
{
    const struct record *record = delivery->record;

    flush(writer);
    pass_on(writer, delivery);
    writer->other_count++;
    writer->time = MAX(writer->time, record->time);
    writer->poll.is_stale |= record->type == PERF_RECORD_LOST;
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        follow_exec(writer, record);
    if (record->type == PERF_RECORD_EXIT) {
        free(map_get(&writer->threads, (uint32_t)record->tid));
        map_remove(&writer->threads, (uint32_t)record->tid);
    }
}

/* The feed has one ring, whose losses the log gives to a CPU of its own. */
static int32_t feed_cpu(const struct syscall_writer *writer)
{
    return vec_last(&writer->watcher->rings.rings)->cpu + 1;
}

static void mark_feed_loss(struct syscall_writer *writer, const struct fed_loss *marked)
{
    struct record loss = loss_record(&writer->source->capture, MAX(marked->time, writer->time),
                                     feed_cpu(writer), marked->total - writer->marked_losses);

    /* Two CPUs may mark one loss. */
    if (marked->total <= writer->marked_losses)
        return;
    writer->marked_losses = marked->total;
    take_other(writer, &(struct delivery){.record = &loss, .machine = &writer->source->machine});
}

/* The feed also has a command's calls before its exec, and those before the perf events are on. */
static void take_fed_call(struct syscall_writer *writer, const struct fed_call *fed, bool is_exit)
{
    const struct call_event event = {fed->time, feed_cpu(writer), fed->number_or_result,
                                     fed->arguments, NULL};

    if (writer->awaits_exec || fed->time < writer->source->start_ns)
        return;
    take_sightings(writer, fed->time);
    (is_exit ? take_exit : take_enter)(writer, find_thread(writer, fed->pid, fed->tid), &event);
}

/* Takes what the feed and the watcher have from before that time, in order. */
static void catch_up(struct syscall_writer *writer, uint64_t until)
{
    struct bpf_ring *ring = writer->feed ? &writer->feed->ring : NULL;
    uint32_t size;

    if (ring)
        bpf_ring_refresh(ring);
    for (const void *next; ring && !writer->status && (next = bpf_ring_peek(ring, &size));
         bpf_ring_consume(ring, size)) {
        const struct fed_call *call = next;
        const struct fed_loss *loss = next;

        if ((size == sizeof(*loss) ? loss->time : call->time) > until)
            break;
        if (size == sizeof(*loss))
            mark_feed_loss(writer, loss);
        else
            take_fed_call(writer, call, size == sizeof(*call));
    }
    if (ring)
        bpf_ring_refresh(ring);
    take_sightings(writer, until);
}

static void take_sample(struct syscall_writer *writer, const struct delivery *delivery)
{
    const struct syscall_fields *fields = writer->fields;
    const struct record *sample = delivery->record;
    const uint8_t *raw = sample->sample.raw;
    struct writing_thread *thread = find_thread(writer, sample->pid, sample->tid);
    bool is_exit = sample->event->index == EVENT_EXIT;

    if (!is_exit && sample->event->index != EVENT_ENTER) {
        take_path(writer, thread, sample);
        return;
    }
    (is_exit ? take_exit : take_enter)(
        writer, thread,
        &(struct call_event){
            sample->time, sample->cpu,
            syscall_field(fields, raw, is_exit ? fields->result : fields->number, 0),
            raw + fields->arguments,
            sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN ? delivery : NULL});
}

static int conclude(const struct syscall_writer *writer, struct error *err)
{
    if (writer->status < 0)
        *err = writer->error;
    return writer->status;
}

static int take(struct sink *sink, const struct delivery *delivery, struct error *err)
{
    struct syscall_writer *writer = (struct syscall_writer *)sink;
    const struct record *record = delivery->record;

    catch_up(writer, record->time);
    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        take_switch(writer, record);
    else if (record->type != PERF_RECORD_SAMPLE)
        take_other(writer, delivery);
    else if (record->pid != writer->own_pid && record->pid > 0)
        take_sample(writer, delivery);
    return conclude(writer, err);
}

/* A rise in these totals means an unknown number of missed calls, so the LOST record counts 0. */
static void mark_gaps(struct syscall_writer *writer)
{
    const struct source_totals *totals = &writer->source->totals;
    uint64_t count = totals->lost_tracking + totals->cpu_returns.count + totals->regained.count +
                     totals->escaped;
    struct record loss = loss_record(&writer->source->capture, writer->time, -1, 0);

    if (count != writer->gap_count)
        take_other(writer,
                   &(struct delivery){.record = &loss, .machine = &writer->source->machine});
    writer->gap_count = count;
}

static int tick(struct sink *sink, struct error *err)
{
    struct syscall_writer *writer = (struct syscall_writer *)sink;

    /* Without use_clockid, the times of sightings cannot be compared with those of calls. */
    if (writer->source->capture.events.items[0]->attr.use_clockid) {
        if (!writer->has_begun)
            link_poll_want_all(&writer->poll, writer->target);
        catch_up(writer, writer->source->complete_ns);
        link_poll_run(&writer->poll, false);
    }
    writer->has_begun = true;
    mark_gaps(writer);
    flush(writer);
    return conclude(writer, err) ?: writer->next->tick(writer->next, err);
}

int syscall_writer_finish(struct syscall_writer *writer, struct error *err)
{
    catch_up(writer, writer->source->complete_ns);
    if (writer->feed)
        mark_feed_loss(writer, &(struct fed_loss){syscall_feed_losses(writer->feed),
                                                  writer->source->complete_ns});
    writer->source->totals.lost += writer->marked_losses;
    mark_gaps(writer);
    flush(writer);
    return conclude(writer, err);
}

void syscall_writer_describe(struct capture *capture)
{
    capture_add_own_event(
        capture, SYSCALL_LOG_EVENT,
        (struct perf_event_attr){.sample_type = COMMON_SAMPLE_FIELDS | PERF_SAMPLE_RAW});
    capture->events.items[EVENT_EXIT]->attr.context_switch = 0; /* switches go into the log */
    capture_set_fact_number(capture, FACT_FIRST_AUXILIARY_EVENT, EVENT_EXIT);
}

void syscall_writer_open(struct syscall_writer *writer, struct source *source, struct sink *next)
{
    writer->sink = (struct sink){take, tick};
    writer->source = source;
    writer->next = next;
    writer->own_pid = getpid();
    writer->poll.sightings = &writer->sightings;
    writer->formats.are_trusted = true;
    if (writer->target->kind != TARGET_COMMAND)
        return;
    writer->has_begun = writer->awaits_exec = writer->poll.is_stale = true;
    link_poll_want_all(&writer->poll, writer->target);
    link_poll_run(&writer->poll, true);
}

void syscall_writer_close(struct syscall_writer *writer)
{
    map_free_with_values(&writer->threads);
    map_free(&writer->shown_threads);
    map_free(&writer->calls);
    map_free(&writer->poll.wanted);
    intern_free(&writer->names);
    order_free(&writer->sightings);
    trace_formats_free(&writer->formats);
}
