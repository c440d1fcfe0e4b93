#include "feature/trace/syscall_reader.h"

#include "feature/trace/descriptor_calls.h"
#include "feature/trace/syscall_log.h"

struct logged_name {
    struct syscall_kind kind;
    bool is_chosen;
};

struct traced_thread {
    int32_t pid, tid;
    const char *comm;
    struct descriptor_table *table;
    struct syscall call; /* its `kind` is NULL between calls */
    struct buffer text;
    uint32_t next_stack;
    bool has_exited;
};

static const char *keep_string(struct syscall_reader *reader, const char *text)
{
    return intern_get(&reader->strings, intern_string(&reader->strings, text));
}

static struct traced_thread *find_thread(struct syscall_reader *reader, int32_t pid, int32_t tid)
{
    struct map_entry *entry = map_put(&reader->threads, (uint32_t)tid);
    struct traced_thread *thread = entry->pointer;

    if (thread)
        return thread;
    thread = entry->pointer = memory_alloc(1, sizeof(*thread));
    thread->pid = pid;
    thread->tid = tid;
    thread->comm = keep_string(reader, machine_thread(reader->machine, pid, tid)->comm);
    thread->next_stack = NO_STACK;
    descriptor_table_use(&thread->table, pid == tid ? descriptor_table_create(NULL, 0, false)
                                                    : find_thread(reader, pid, pid)->table);
    return thread;
}

static void free_thread(struct traced_thread *thread)
{
    descriptor_table_use(&thread->table, NULL);
    buffer_free(&thread->text);
    free(thread);
}

static void pass_on(void *context, void *item, bool is_sound)
{
    struct syscall_reader *reader = context;
    struct syscall *call = item;

    call->is_unsound |= !is_sound;
    if (!call->is_unsound || !(reader->choice->least_ns || reader->choice->only_failures))
        reader->take(reader->context, call);
}

static bool is_chosen(const struct syscall_reader *reader, const struct syscall *call)
{
    uint64_t start = call->time.start, end = start;

    return !call->is_hidden && syscall_duration(call) >= reader->choice->least_ns &&
           (!reader->choice->only_failures || syscall_has_failed(call)) &&
           (!reader->filter ||
            (filter_cut_time(reader->filter, reader->time.start, &start, &end) &&
             filter_takes_task(reader->filter, call->pid, call->tid, call->comm, -1)));
}

static bool awaits_name(const struct syscall_reader *reader, uint32_t file)
{
    return file &&
           (!reader->files.files.items[file].name || reader->files.files.items[file].is_vague);
}

/* A summary looks names up at its end. A line of the list has to wait for them. */
static void queue_call(struct syscall_reader *reader, struct syscall *call)
{
    if (call->text)
        call->text = reader->keeps_texts ? keep_string(reader, call->text) : NULL;
    if (reader->keeps_texts &&
        (awaits_name(reader, call->file) || awaits_name(reader, call->source_file)))
        gap_guard_put(&reader->guard, call);
    else
        gap_guard_pass(&reader->guard, call);
}

static void end_call(struct syscall_reader *reader, struct traced_thread *thread, uint64_t time)
{
    struct syscall *call = &thread->call;

    if (!call->kind)
        return;
    call->time.end = call->kind->role == ROLE_EXIT ? call->time.start : MAX(time, call->time.start);
    if (!call->is_unsound)
        descriptor_calls_exit(&reader->files, &thread->table, call);
    else
        descriptor_table_forget(thread->table, 0, UINT32_MAX, time);
    if (is_chosen(reader, call))
        queue_call(reader, call);
    call->kind = NULL;
}

static void read_name(struct syscall_reader *reader, struct cursor *log)
{
    const char *text = intern_clean(&reader->strings, cursor_string(log));
    struct logged_name name = {syscall_kind_of(text),
                               syscall_choice_takes_name(reader->choice, text)};

    vec_push(&reader->names, arena_copy(&reader->strings.arena, &name, sizeof(name)));
}

static void read_enter(struct syscall_reader *reader, struct traced_thread *thread,
                       struct cursor *log, uint64_t time)
{
    uint64_t id = cursor_varint(log), mask = cursor_u8(log);
    struct syscall *call = &thread->call;

    log->overrun |= id >= reader->names.count;
    if (log->overrun)
        return;

    /* The exit of the call before is missing. */
    call->is_unsound = true;
    end_call(reader, thread, time);
    *call = (struct syscall){.time.start = time,
                             .kind = &reader->names.items[id]->kind,
                             .comm = thread->comm,
                             .pid = thread->pid,
                             .tid = thread->tid,
                             .name_id = (uint32_t)id,
                             .stack = thread->next_stack,
                             .is_hidden = mask & LOG_HIDDEN || !reader->names.items[id]->is_chosen,
                             .is_unfinished = true};
    thread->next_stack = NO_STACK;
    for (mask &= LOG_HIDDEN - 1; mask; mask &= mask - 1)
        call->arguments[__builtin_ctzll(mask)] = cursor_varint(log);
    descriptor_calls_enter(&reader->files, thread->table, call);
}

static void read_link(struct syscall_reader *reader, struct traced_thread *thread,
                      struct cursor *log, uint64_t time)
{
    int32_t fd = (int32_t)cursor_varint(log);
    bool survives_exec = cursor_varint(log);
    uint64_t length = cursor_varint(log);

    descriptor_calls_see_link(&reader->files, thread->table, fd, cursor_string(log), survives_exec,
                              (struct interval){time - MIN(length, time), time});
}

static void read_log(struct syscall_reader *reader, struct cursor log)
{
    struct record position = {.type = PERF_RECORD_SAMPLE};
    struct traced_thread *thread = NULL;

    while (log.left && *log.next && !log.overrun) {
        uint64_t head = cursor_varint(&log), time = position.time += head >> LOG_KIND_BITS;
        enum log_entry kind = head & ((1 << LOG_KIND_BITS) - 1);

        if (kind == LOG_THREAD) {
            int32_t pid = (int32_t)cursor_varint(&log), tid = (int32_t)cursor_varint(&log);

            position.cpu = (int32_t)(cursor_varint(&log) - 1);
            thread = find_thread(reader, pid, tid);
            if (position.cpu >= 0 && (size_t)position.cpu >= reader->guard.last_times.count)
                gap_guard_see(&reader->guard, &position);
            continue;
        }
        if (!thread || !kind) {
            log.overrun = true;
            break;
        }
        gap_guard_see_time(&reader->guard, position.cpu, time);
        if (kind == LOG_ENTER) {
            reader->time.start = reader->time.start ?: time;
            read_enter(reader, thread, &log, time);
        } else if (kind == LOG_EXIT) {
            thread->call.result = (int64_t)zigzag_decode(cursor_varint(&log));
            thread->call.is_unfinished = false;
            end_call(reader, thread, time);
        } else if (kind == LOG_PREEMPTED) {
            thread->call.preempted_ns += cursor_varint(&log);
        } else if (kind == LOG_NAME) {
            read_name(reader, &log);
        } else if (kind == LOG_TEXT) {
            thread->text.size = 0;
            buffer_put_text(&thread->text, cursor_string(&log));
            thread->call.text = buffer_text(&thread->text);
        } else {
            read_link(reader, thread, &log, time);
        }
    }
    reader->time.end = MAX(reader->time.end, position.time);
    reader->has_gaps |= log.overrun;
}

static void follow_fork(struct syscall_reader *reader, const struct record *fork)
{
    struct traced_thread *parent = find_thread(reader, fork->other.pid, fork->other.tid);
    struct traced_thread *child = find_thread(reader, fork->pid, fork->tid);

    end_call(reader, child, fork->time);
    child->pid = fork->pid;
    child->comm = parent->comm;
    child->has_exited = false;
    descriptor_calls_fork(parent->table, parent->call.kind ? &parent->call : NULL,
                          fork->pid == fork->other.pid, fork->time, &child->table);
}

static void remove_thread(struct syscall_reader *reader, struct traced_thread *thread)
{
    map_remove(&reader->threads, (uint32_t)thread->tid);
    free_thread(thread);
}

/* The main thread is kept while others share its table, since new threads get it from there. */
static void follow_exit(struct syscall_reader *reader, struct traced_thread *thread, uint64_t time)
{
    int32_t pid = thread->pid;

    end_call(reader, thread, time);
    thread->has_exited = true;
    if (thread->tid != pid)
        remove_thread(reader, thread);
    thread = map_get(&reader->threads, (uint32_t)pid);
    if (thread && thread->has_exited && thread->table->users == 1)
        remove_thread(reader, thread);
}

/* When a thread other than the main one calls exec, it goes on under the main thread's id. */
static void take_over_exec(struct syscall_reader *reader, struct traced_thread *leader)
{
    map_each (entry, &reader->threads) {
        struct traced_thread *other = entry->pointer, old = *leader;

        if (other->pid != leader->pid || !other->call.kind || other->call.kind->role != ROLE_EXEC)
            continue;
        *leader = *other;
        leader->tid = old.tid;
        old.tid = other->tid;
        *other = old;
        remove_thread(reader, other);
        return;
    }
}

/* Any descriptor may have changed among the lost events. */
static void follow_loss(struct syscall_reader *reader, const struct record *loss)
{
    gap_guard_see(&reader->guard, loss);
    reader->has_gaps = true;
    if (loss->lost)
        file_list_forget_names(&reader->files, vec_last(&reader->guard.gaps)->start);
    map_each (entry, &reader->threads) {
        struct traced_thread *thread = entry->pointer;

        thread->call.is_unsound = true;
        thread->next_stack = NO_STACK;
        if (thread->table->forgotten_ns != loss->time)
            descriptor_table_forget(thread->table, 0, UINT32_MAX, loss->time);
    }
}

void syscall_reader_take(struct syscall_reader *reader, const struct record *record, uint32_t stack)
{
    struct traced_thread *thread;

    reader->guard.item_size = sizeof(struct syscall);
    reader->guard.take = pass_on;
    reader->guard.context = reader;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        if (stack != NO_STACK)
            find_thread(reader, record->pid, record->tid)->next_stack = stack;
        else if (strcmp(record->event->name, SYSCALL_LOG_EVENT) == 0)
            read_log(reader, cursor_over(record->sample.raw, record->sample.raw_size));
        break;
    case PERF_RECORD_COMM:
        thread = find_thread(reader, record->pid, record->tid);
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC && thread->has_exited && !thread->call.kind)
            take_over_exec(reader, thread);
        thread->comm = keep_string(reader, record->comm);
        break;
    case PERF_RECORD_FORK:
        follow_fork(reader, record);
        break;
    case PERF_RECORD_EXIT:
        follow_exit(reader, find_thread(reader, record->pid, record->tid), record->time);
        break;
    case PERF_RECORD_LOST:
        follow_loss(reader, record);
        break;
    default:
        break;
    }
}

void syscall_reader_finish(struct syscall_reader *reader, uint64_t time)
{
    reader->time.end = MAX(reader->time.end, time);
    map_each (entry, &reader->threads)
        end_call(reader, entry->pointer, reader->time.end);
    gap_guard_finish(&reader->guard);
}

void syscall_reader_free(struct syscall_reader *reader)
{
    map_each (entry, &reader->threads)
        free_thread(entry->pointer);
    map_free(&reader->threads);
    vec_free(&reader->names);
    intern_free(&reader->strings);
    file_list_free(&reader->files);
    gap_guard_free(&reader->guard);
}
