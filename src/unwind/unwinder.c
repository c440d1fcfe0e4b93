#include "unwind/unwinder.h"

#include "capture/limits.h"

struct unwinder {
    VEC(struct call_frame) frames;
};

struct unwinder *unwinder_create(struct symbolizer *symbolizer, const struct capture *capture)
{
    (void)symbolizer;
    (void)capture;
    return memory_alloc(1, sizeof(struct unwinder));
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    vec_free(&unwinder->frames);
    free(unwinder);
}

static void read_chain(struct unwinder *unwinder, const struct record *sample)
{
    bool in_kernel = record_in_kernel(sample);
    bool is_first = true;

    for (size_t i = 0; i < sample->sample.callchain_length; i++) {
        uint64_t entry = sample->sample.callchain[i];

        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            in_kernel = entry != (uint64_t)PERF_CONTEXT_USER;
            is_first = true;
        } else if (entry && unwinder->frames.count < LIMIT_STACK_DEPTH) {
            vec_push(&unwinder->frames, (struct call_frame){entry, in_kernel, !is_first, false});
            is_first = false;
        }
    }
}

struct call_stack unwinder_unwind(struct unwinder *unwinder, const struct thread *thread,
                                  const struct record *sample)
{
    bool has_chain = sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;

    (void)thread;
    unwinder->frames.count = 0;
    read_chain(unwinder, sample);
    if (!unwinder->frames.count)
        vec_push(&unwinder->frames, (struct call_frame){.address = sample->sample.ip,
                                                        .in_kernel = record_in_kernel(sample)});
    return (struct call_stack){unwinder->frames.items, unwinder->frames.count,
                               has_chain ? STACK_CHAIN_ENDED : STACK_NOT_RECORDED};
}

struct call_stack unwinder_reduce(struct unwinder *unwinder, const struct thread *thread,
                                  struct record *sample)
{
    return unwinder_unwind(unwinder, thread, sample);
}
