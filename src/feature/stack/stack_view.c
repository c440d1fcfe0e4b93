#include "feature/stack/stack_view.h"

#include <inttypes.h>

#include "base/io/colour.h"
#include "base/text.h"
#include "profile/timing/caller.h"
#include "view/capture_quality.h"
#include "view/phrases.h"

enum {
    SCHEMA = 1,
    NAMES_SHOWN = 8,
    NAME_COLUMNS = 36,
};

typedef VEC(const struct listed_thread *) thread_vec;

static const frame_vec *frames_of(struct thread_list *list, const struct listed_thread *thread)
{
    stack_table_expand(&list->replay->stacks, thread->stack, &list->frames);
    return &list->frames;
}

/* Gives the next deadlock's threads, in the order in which they wait. False after the last. */
static bool next_cycle(const struct thread_list *list, size_t *next, struct map *seen,
                       thread_vec *cycle)
{
    for (cycle->count = 0; !cycle->count && *next < list->threads.count; ++*next) {
        for (const struct listed_thread *thread = &list->threads.items[*next];
             thread && thread->wait.deadlock &&
             !map_put(seen, (uint32_t)thread->wait.tid)->number++;
             thread = thread_list_owner(list, thread))
            vec_push(cycle, thread);
    }
    return cycle->count;
}

static void print_frame(struct stack_table *stacks, const struct frame *frame, FILE *out)
{
    const struct function *function = &stacks->functions.items[frame->function];

    fprintf(out, "    %-*s  ", NAME_COLUMNS, stack_frame_label(stacks, frame));
    print_source_line("", frame, "", out);
    if (!frame->line)
        text_print(out, function->module->name);
    fprintf(out, "%s%s\n", frame->is_inlined ? " (inlined)" : "",
            frame->is_guess ? " (guessed)" : "");
}

static void print_stack(struct thread_list *list, const struct listed_thread *thread,
                        uint64_t depth_limit, FILE *out)
{
    const frame_vec *frames = frames_of(list, thread);
    struct stack_table *stacks = &list->replay->stacks;

    for (size_t i = 0; i < frames->count && i < depth_limit; i++)
        print_frame(stacks, &frames->items[i], out);
    if (thread->stack == NO_STACK)
        fprintf(out, "    no stack: %s\n", thread->missing);
    else if (frames->count > depth_limit)
        fprintf(out, "    and %zu more: --max-stack N shows N\n",
                frames->count - (size_t)depth_limit);
    else if (stack_table_get(stacks, thread->stack).end != STACK_COMPLETE)
        fputs("    [the rest is unknown]\n", out);
}

/* Threads with one stack, and among them those with one wait, come together. */
static int compare_threads(const void *left_item, const void *right_item)
{
    const struct listed_thread *left = *(const struct listed_thread *const *)left_item;
    const struct listed_thread *right = *(const struct listed_thread *const *)right_item;

    return COMPARE(left->group, right->group) ?: strcmp(left->text, right->text)
                                              ?: COMPARE(left->wait.tid, right->wait.tid);
}

/* Prints one line for the first threads, which have the same wait. Returns how many they are. */
static size_t print_wait(const struct listed_thread **threads, size_t most, FILE *out)
{
    const struct listed_thread *first = threads[0];
    size_t count = 1;

    while (count < most && threads[count]->group == first->group &&
           threads[count]->text == first->text)
        count++;
    fputs(colour_code(out, first->wait.deadlock ? COLOUR_BAD : COLOUR_BOLD), out);
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++)
        fprintf(out, "%s%s:%d", i ? ", " : "", threads[i]->comm, threads[i]->wait.tid);
    if (count > NAMES_SHOWN)
        fprintf(out, " and %zu more", count - NAMES_SHOWN);
    fprintf(out, "%s %s%s\n", colour_code(out, COLOUR_PLAIN), count > 1 ? "each " : "",
            first->text);
    return count;
}

static void print_heading(const struct listed_thread **threads, size_t most, FILE *out)
{
    const struct listed_thread *named = threads[0];
    size_t count = 0;

    for (; count < most && threads[count]->pid == named->pid; count++)
        named = threads[count]->wait.tid == named->pid ? threads[count] : named;
    fprintf(out, "Process %d (%s) has %zu thread%s.\n", named->pid, named->comm, count,
            plural(count));
}

static void print_deadlocks(struct thread_list *list, FILE *out)
{
    struct stack_table *stacks = &list->replay->stacks;
    AUTO_FREE_WITH(map_free) struct map seen = {0};
    AUTO_FREE thread_vec cycle = {0};

    for (size_t next = 0; next_cycle(list, &next, &seen, &cycle);) {
        fprintf(out, "\n%sDeadlock%s of %zu thread%s in process %d:\n",
                colour_code(out, COLOUR_BAD), colour_code(out, COLOUR_PLAIN), cycle.count,
                plural(cycle.count), cycle.items[0]->pid);
        vec_each (thread, &cycle) {
            const frame_vec *frames = frames_of(list, *thread);
            size_t caller = caller_in_program(stacks, frames);

            fprintf(out, "    %s:%d", (*thread)->comm, (*thread)->wait.tid);
            if (caller < frames->count) {
                const struct frame *frame = &frames->items[caller];

                fprintf(out, " in %s", stack_frame_label(stacks, frame));
                print_source_line(" (", frame, ")", out);
            }
            fprintf(out, " %s\n", (*thread)->text);
        }
    }
}

void stack_view_print(struct thread_list *list, uint64_t depth_limit, FILE *out)
{
    const struct stack_quality *quality = &list->replay->quality;
    AUTO_FREE thread_vec order = {0};

    vec_each (thread, &list->threads)
        vec_push(&order, thread);
    vec_sort(&order, compare_threads);
    for (size_t i = 0; i < order.count;) {
        const struct listed_thread *thread = order.items[i], *last = i ? order.items[i - 1] : NULL;

        if (!last || last->pid != thread->pid) {
            fputs(last ? "\n" : "", out);
            print_heading(order.items + i, order.count - i, out);
        }
        if (!last || last->group != thread->group)
            fputc('\n', out);
        i += print_wait(order.items + i, order.count - i, out);
        if (i == order.count || order.items[i]->group != thread->group)
            print_stack(list, thread, depth_limit, out);
    }
    if (quality->by_end[STACK_COMPLETE] != quality->stacks) {
        fputc('\n', out);
        quality_print_stacks(out, "", quality, &list->replay->capture.modules);
    }
    print_deadlocks(list, out);
}

static void write_text(struct json *json, const char *key, const char *text)
{
    json_string(json, key, *text ? text : NULL);
}

static void write_wait(struct json *json, const struct listed_thread *thread)
{
    const struct thread_wait *wait = &thread->wait;

    if (!thread->kind) {
        json_null(json, "waits_for");
        return;
    }
    json_object(json, "waits_for");
    json_string(json, "kind", thread->kind);
    json_string(json, "text", thread->text);
    write_text(json, "syscall", wait->call);
    write_text(json, "name", thread->variable);
    json_string(json, "address",
                wait->address ? format_short("%#" PRIx64, wait->address).text : NULL);
    json_id(json, "owner", wait->owner ?: -1);
    json_bool(json, "owner_ended", wait->owner_has_ended);
    json_id(json, "fd", wait->descriptor);
    write_text(json, "detail", wait->detail);
    write_text(json, "wchan", wait->channel);
    json_end(json);
}

static void write_thread(struct json *json, struct thread_list *list,
                         const struct listed_thread *thread)
{
    const frame_vec *frames = frames_of(list, thread);
    struct stack_table *stacks = &list->replay->stacks;

    json_object(json, NULL);
    json_id(json, "pid", thread->pid);
    json_id(json, "tid", thread->wait.tid);
    json_string(json, "comm", thread->comm);
    json_string(json, "state", (char[]){thread->wait.state, '\0'});
    write_wait(json, thread);
    json_bool(json, "deadlocked", thread->wait.deadlock);
    json_stack(json, "source", stacks, frames, 0);
    json_bool(json, "guessed", vec_any(frame, frames, frame->is_guess));
    json_string(json, "stack_end",
                frames->count ? stack_end_name(stack_table_get(stacks, thread->stack).end) : NULL);
    write_text(json, "no_stack", thread->missing);
    json_end(json);
}

void stack_view_write_json(struct thread_list *list, FILE *out)
{
    AUTO_FREE_WITH(map_free) struct map seen = {0};
    AUTO_FREE thread_vec cycle = {0};
    struct json json;

    json_begin_document(&json, out, SCHEMA);
    json_array(&json, "threads");
    vec_each (thread, &list->threads)
        write_thread(&json, list, thread);
    json_end(&json);
    json_array(&json, "deadlocks");
    for (size_t next = 0; next_cycle(list, &next, &seen, &cycle);) {
        json_array(&json, NULL);
        vec_each (thread, &cycle)
            json_id(&json, NULL, (*thread)->wait.tid);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}
