#include "view/wait_words.h"

#include <inttypes.h>
#include <math.h>

#include "base/io/file.h"
#include "profile/timing/sched_event.h"

enum {
    PRIORITY_OF_NICE_ZERO = 120,
};

struct number_text format_milliseconds(uint64_t nanoseconds)
{
    return format_short("%" PRIu64 ".%03u", (uint64_t)(nanoseconds / NS_PER_MS),
                        (unsigned)(nanoseconds % NS_PER_MS / NS_PER_US));
}

struct number_text format_timestamp(uint64_t nanoseconds)
{
    return format_short("%" PRIu64 ".%06u", (uint64_t)(nanoseconds / NS_PER_S),
                        (unsigned)(nanoseconds % NS_PER_S / NS_PER_US));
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

void print_source_line(const char *before, const struct frame *frame, const char *after, FILE *out)
{
    if (frame->file && frame->line)
        fprintf(out, "%s%s:%u%s", before, path_name(frame->file), frame->line, after);
}

void json_stack(struct json *json, const struct stack_table *stacks, const frame_vec *frames,
                size_t first)
{
    json_array(json, "stack");
    for (size_t i = first; i < frames->count; i++)
        json_string(json, NULL, stack_frame_name(stacks, &frames->items[i]));
    json_end(json);
    json_array(json, "source");
    for (size_t i = first; i < frames->count; i++) {
        const struct frame *frame = &frames->items[i];
        AUTO_FREE char *text =
            frame->file && frame->line ? string_format("%s:%u", frame->file, frame->line) : NULL;

        json_string(json, NULL, text);
    }
    json_end(json);
}

void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds)
{
    json_double(json, key, (double)nanoseconds / NS_PER_MS);
}

void json_known_milliseconds(struct json *json, const char *key, bool is_known,
                             uint64_t nanoseconds)
{
    json_double(json, key, is_known ? (double)nanoseconds / NS_PER_MS : NAN);
}

void json_seconds(struct json *json, const char *key, uint64_t nanoseconds)
{
    json_double(json, key, (double)nanoseconds / NS_PER_S);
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
