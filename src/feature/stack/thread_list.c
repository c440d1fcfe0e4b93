#include "feature/stack/thread_list.h"

#include <inttypes.h>

#include "profile/timing/futex_type.h"
#include "record/waits/wait_sample.h"

static const struct kind_words {
    char kind[12], noun[20];
} words[] = {
    [WAIT_UNKNOWN] = {"unknown", ""},
    [WAIT_FUTEX] = {"futex", "futex"},
    [WAIT_MUTEX] = {"mutex", "mutex"},
    [WAIT_RWLOCK] = {"rwlock", "read-write lock"},
    [WAIT_JOIN] = {"join", "thread's end"},
    [WAIT_FILE] = {"file", ""},
    [WAIT_FILE_LOCK] = {"file-lock", "a lock on"},
    [WAIT_PIPE] = {"pipe", ""},
    [WAIT_SOCKET] = {"socket", ""},
    [WAIT_POLL] = {"poll", ""},
    [WAIT_CHILD] = {"child", "a child"},
    [WAIT_SLEEP] = {"sleep", ""},
    [WAIT_SIGNAL] = {"signal", "a signal"},
    [WAIT_KERNEL] = {"kernel", ""},
    [WAIT_SEMAPHORE] = {"semaphore", "semaphore"},

    /* Only a stack tells these. */
    {"condition", "condition variable"},
    {"barrier", "barrier"},
};

static const struct kind_words *words_by_stack(struct thread_list *list, uint32_t stack,
                                               const struct kind_words *fallback)
{
    struct stack_table *stacks = &list->replay->stacks;

    stack_table_expand(stacks, stack, &list->frames);

    const char *name = futex_type_of(stacks, &list->frames, FUTEX_ACTION_OTHER, 0)->name;

    return array_find(each, words, strcmp(each->kind, name) == 0) ?: fallback;
}

static int take_record(void *context, struct error *err)
{
    struct thread_list *list = context;
    struct replay *replay = list->replay;
    struct wait_sample sample;

    (void)err;
    if (!wait_sample_decode(&replay->record, &sample) ||
        map_put(&list->places, (uint32_t)sample.wait.tid)->number)
        return 0;

    struct listed_thread *thread = vec_push(
        &list->threads,
        (struct listed_thread){.pid = replay->record.pid,
                               .wait = sample.wait,
                               .comm = sample.wait.comm,
                               .variable = sample.variable,
                               .missing = sample.missing,
                               .stack = *sample.missing ? NO_STACK : replay_stack(replay)});
    struct thread_wait *wait = &thread->wait;
    const char **strings[] = {&thread->comm, &thread->variable, &thread->missing,
                              &wait->call,   &wait->detail,     &wait->channel};
    const struct kind_words *kind = &words[wait->kind];

    map_put(&list->places, (uint32_t)wait->tid)->number = list->threads.count;
    if (wait->address && !*thread->variable)
        thread->variable =
            variables_find(&list->variables, replay->thread->space, wait->address) ?: "";
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = intern_clean(&list->strings, *strings[i]);
    if ((wait->kind == WAIT_FUTEX || wait->kind == WAIT_SEMAPHORE) && thread->stack != NO_STACK)
        kind = words_by_stack(list, thread->stack, kind);
    if (wait->kind == WAIT_FUTEX && kind == &words[WAIT_MUTEX] && !(uint32_t)wait->arguments[2] &&
        !wait->has_timeout)
        wait->detail =
            "for ever, if it inherits priority: the kernel found a deadlock or a dead owner";
    thread->kind = *kind->kind ? kind->kind : NULL;
    thread->noun = kind->noun;
    return 0;
}

static void put_owner(const struct thread_list *list, const struct listed_thread *thread,
                      const char *lead, struct buffer *text)
{
    const struct listed_thread *owner = thread_list_owner(list, thread);

    buffer_put_text(text, lead);
    if (owner == thread)
        buffer_put_text(text, "itself");
    else if (owner)
        buffer_print(text, "%s:%d", owner->comm, owner->wait.tid);
    else
        buffer_print(text, "%s %d", thread->wait.address ? "thread" : "process",
                     thread->wait.owner);
    if (thread->wait.owner_has_ended)
        buffer_put_text(text, ", which has ended");
}

static void put_futex(const struct thread_list *list, const struct listed_thread *thread,
                      struct buffer *text)
{
    const struct thread_wait *wait = &thread->wait;

    if (wait->kind == WAIT_JOIN && wait->owner) {
        put_owner(list, thread, "waits for the end of ", text);
    } else if (*thread->variable) {
        buffer_print(text, "waits for %s %s", thread->noun, thread->variable);
    } else if (wait->kind == WAIT_FUTEX && thread->noun != words[WAIT_FUTEX].noun) {
        buffer_print(text, "waits for a %s, on futex %#" PRIx64, thread->noun, wait->address);
    } else {
        buffer_print(text, "waits for %s at %#" PRIx64, thread->noun, wait->address);
    }
    if (wait->kind != WAIT_JOIN && wait->owner)
        put_owner(list, thread, ", held by ", text);
    if (wait->has_timeout)
        buffer_put_text(text, ", with a timeout");
    if (*wait->detail)
        buffer_print(text, " (%s)", wait->detail);
}

static void put_call(const struct thread_list *list, const struct listed_thread *thread,
                     struct buffer *text)
{
    const struct thread_wait *wait = &thread->wait;
    bool has_object = wait->kind != WAIT_SLEEP && (*thread->noun || *wait->detail);

    buffer_put_text(text, wait->kind == WAIT_SLEEP ? "sleeps" : "waits");
    if (*wait->call)
        buffer_print(text, " in %s", wait->call);
    else
        buffer_put_text(text, " outside any system call, as for a page fault");
    if (has_object && wait->kind == WAIT_CHILD && wait->owner) {
        buffer_print(text, " for child %s:%d", wait->detail, wait->owner);
    } else if (has_object) {
        buffer_print(text, " for %s%s%s", thread->noun, *thread->noun && *wait->detail ? " " : "",
                     wait->detail);
        if (wait->descriptor >= 0)
            buffer_print(text, " (fd %d)", wait->descriptor);
        if (wait->owner)
            put_owner(list, thread, ", held by ", text);
    }
}

static const char *describe(struct thread_list *list, const struct listed_thread *thread)
{
    const struct thread_wait *wait = &thread->wait;
    AUTO_FREE struct buffer text = {0};

    if (wait->kind == WAIT_NOTHING || wait->kind == WAIT_UNKNOWN)
        buffer_put_text(&text, wait->state == 'R'   ? "runs"
                               : wait->state == 'Z' ? "has ended"
                               : wait->state == 'T' ? "is stopped by a signal"
                               : wait->state == 't' ? "is stopped by a tracer"
                                                    : "waits");
    else if (wait->address)
        put_futex(list, thread, &text);
    else
        put_call(list, thread, &text);
    if (wait->state == 'D')
        buffer_put_text(&text, ", uninterruptibly");
    if (*wait->channel)
        buffer_print(&text, ", in kernel function %s", wait->channel);
    return intern_clean(&list->strings, buffer_text(&text));
}

int thread_list_read(struct thread_list *list, struct error *err)
{
    struct replay *replay = list->replay;
    AUTO_FREE_WITH(map_free) struct map groups = {0};

    list->variables.symbolizer = replay->symbolizer;
    replay_attach(replay, (struct replay_consumer){take_record, NULL, list});

    int status = replay_run(replay, err);

    if (!status && !list->threads.count) {
        error_set(err, ENODATA, "%s has no stacks of threads", replay->path);
        return error_remedy(err, "Take them on the board: perch stack -p PID -o FILE");
    }
    vec_each (thread, &list->threads) {
        uint32_t stack = thread->stack == NO_STACK ? ~(uint32_t)thread->wait.tid : thread->stack;
        struct map_entry *group = map_put(&groups, map_pair((uint32_t)thread->pid, stack));

        thread->group = group->number = group->number ?: groups.count;
        thread->text = describe(list, thread);
    }
    return status;
}

void thread_list_free(struct thread_list *list)
{
    vec_free(&list->threads);
    map_free(&list->places);
    variables_free(&list->variables);
    intern_free(&list->strings);
    vec_free(&list->frames);
}

const struct listed_thread *thread_list_owner(const struct thread_list *list,
                                              const struct listed_thread *thread)
{
    const struct map_entry *place = map_find(&list->places, (uint32_t)thread->wait.owner);

    return place && thread->wait.owner ? &list->threads.items[place->number - 1] : NULL;
}
