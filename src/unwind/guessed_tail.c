#include "unwind/guessed_tail.h"

#include "capture/limits.h"

void guessed_tail_write(const struct call_stack *tail, chain_vec *words, struct record *sample)
{
    if (tail->depth < 2)
        return;
    chain_write(tail->frames, tail->depth, words);
    vec_push(words, tail->end);
    sample->sample.after_stack = words->items;
    sample->sample.after_stack_count = words->count;
}

static enum stack_end read_tail(const struct record *sample, call_frame_vec *tail)
{
    size_t count = sample->sample.after_stack_count;
    AUTO_FREE uint64_t *words = memory_resize(NULL, count, sizeof(*words));
    struct record chain = {.event = sample->event,
                           .misc = PERF_RECORD_MISC_USER,
                           .sample = {.callchain = words, .callchain_length = count - 1}};

    /* A damaged file may leave them unaligned. */
    memcpy(words, sample->sample.after_stack, count * sizeof(*words));
    chain_read(&chain, 0, CHAIN_OURS, tail);
    return words[count - 1] && words[count - 1] < STACK_END_COUNT ? (enum stack_end)words[count - 1]
                                                                  : STACK_CHAIN_ENDED;
}

bool guessed_tail_continue(const struct record *sample, size_t first, call_frame_vec *frames,
                           enum stack_end *end)
{
    AUTO_FREE call_frame_vec tail = {0};
    size_t found = frames->count - first, same = 0;

    if (!sample->sample.after_stack_count)
        return false;
    *end = read_tail(sample, &tail);
    while (same < found && same < tail.count &&
           tail.items[same].address == frames->items[first + same].address)
        same++;
    if (same < found || first + tail.count > LIMIT_STACK_DEPTH)
        return false;
    for (size_t i = found; i < tail.count; i++)
        vec_push(frames, tail.items[i]);
    return true;
}
