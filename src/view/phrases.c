#include "view/phrases.h"

#include "base/io/file.h"
#include "base/text.h"
#include "profile/timing/sched_event.h"
#include "view/capture_quality.h"

enum {
    PRIORITY_OF_NICE_ZERO = 120
};

struct number_text format_counted(uint64_t count, const char *noun)
{
    return format_short("%s %s%s", format_count(count).text, noun, plural(count));
}

struct number_text format_priority(int priority)
{
    if (priority < 0)
        return (struct number_text){"deadline"};
    if (priority_is_realtime(priority))
        return format_short("rt %d", FIRST_ORDINARY_PRIORITY - 1 - priority);
    return priority == PRIORITY_UNKNOWN ? (struct number_text){""}
                                        : format_short("nice %d", priority - PRIORITY_OF_NICE_ZERO);
}

void print_title(const char *title, enum colour colour, FILE *out)
{
    fprintf(out, "\n%s%s%s\n", colour_code(out, colour), title, colour_code(out, COLOUR_PLAIN));
}

void print_thread(const char *comm, int32_t tid, int priority, FILE *out)
{
    fprintf(out, "%s:%d", comm, tid);
    if (priority != PRIORITY_UNKNOWN)
        fprintf(out, " (%s)", format_priority(priority).text);
}

void print_source_line(const char *before, const struct frame *frame, const char *after, FILE *out)
{
    if (frame->file && frame->line)
        fprintf(out, "%s%s:%u%s", before, path_name(frame->file), frame->line, after);
}

void print_calls(struct stack_table *stacks, uint32_t stack, uint64_t depth_limit, FILE *out)
{
    AUTO_FREE frame_vec frames = {0};

    stack_table_expand(stacks, stack, &frames);
    frames.count = (size_t)MIN(frames.count, depth_limit);
    vec_each (frame, &frames) {
        fprintf(out, "      %s", stack_frame_label(stacks, frame));
        if (frame->file)
            fprintf(out, " (%s:%u)", path_name(frame->file), frame->line);
        fputc('\n', out);
        if (strcmp(stack_frame_name(stacks, frame), "main") == 0)
            break;
    }
}

void print_notes(struct buffer *notes, const struct replay *replay, const char *skipped, FILE *out)
{
    vec_each (fact, &replay->capture.facts) {
        if (strcmp(fact->key, FACT_REMARK) == 0 && fact->value != skipped)
            text_add_sentence(notes, "%s%s", fact->value,
                              text_ends_with(fact->value, ".") ? "" : ".");
    }
    fputc('\n', out);
    if (notes->size)
        text_print_wrapped(out, buffer_text(notes), 0);
    if (replay->quality.by_end[STACK_COMPLETE] != replay->quality.stacks)
        quality_print_stacks(out, "", &replay->quality, &replay->capture.modules);
}

void json_thread(struct json *json, const char *comm, int32_t pid, int32_t tid)
{
    json_string(json, "comm", comm);
    json_id(json, "pid", pid);
    json_id(json, "tid", tid);
}

void json_priority(struct json *json, int priority)
{
    if (priority == PRIORITY_UNKNOWN) {
        json_null(json, "priority");
        json_null(json, "realtime");
        return;
    }
    json_i64(json, "priority", priority);
    json_bool(json, "realtime", priority_is_realtime(priority));
}

void json_frame_names(struct json *json, const struct stack_table *stacks, const frame_vec *frames,
                      size_t first)
{
    json_array(json, "stack");
    for (size_t i = first; i < frames->count; i++)
        json_string(json, NULL, stack_frame_name(stacks, &frames->items[i]));
    json_end(json);
}

void json_stack(struct json *json, const char *lines_key, const struct stack_table *stacks,
                const frame_vec *frames, size_t first)
{
    json_frame_names(json, stacks, frames, first);
    json_array(json, lines_key);
    for (size_t i = first; i < frames->count; i++) {
        const struct frame *frame = &frames->items[i];
        AUTO_FREE char *line =
            frame->file && frame->line ? string_format("%s:%u", frame->file, frame->line) : NULL;

        json_string(json, NULL, line);
    }
    json_end(json);
}
