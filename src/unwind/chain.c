#include "unwind/chain.h"

#include "capture/limits.h"

/* Newer kernels put a token after this, in place of the user's frames. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* For an event that the kernel's own code raises, arm64 gives that place, then unwinds to it. */
static bool repeats_first_frame(const struct record *sample, const call_frame_vec *frames,
                                uint64_t address)
{
    const struct perf_event_attr *attr = &sample->event->attr;

    return frames->count == 1 && frames->items[0].in_kernel &&
           frames->items[0].address == address &&
           (attr->type == PERF_TYPE_TRACEPOINT ||
            (attr->type == PERF_TYPE_SOFTWARE && !capture_event_is_clock(sample->event)));
}

void chain_read(const struct record *sample, uint64_t mode_bits, enum chain_kind kind,
                call_frame_vec *frames)
{
    const uint64_t *entries = sample->sample.callchain;
    bool in_kernel = record_in_kernel(sample);
    bool is_first = true;
    unsigned marks = 0;

    for (size_t i = 0; i < sample->sample.callchain_length && entries[i] != CONTEXT_USER_DEFERRED;
         i++) {
        if (entries[i] >= (uint64_t)PERF_CONTEXT_MAX) {
            in_kernel = entries[i] != (uint64_t)PERF_CONTEXT_USER &&
                        entries[i] != (uint64_t)PERF_CONTEXT_GUEST_USER;
            marks++;
        } else if (kind == (in_kernel ? CHAIN_USER_PART : CHAIN_KERNEL_PART)) {
            if (!in_kernel)
                return;
        } else if (entries[i] && frames->count < LIMIT_STACK_DEPTH &&
                   !repeats_first_frame(sample, frames, entries[i])) {
            /* After one mark an address is exact; a second and a third say that it is a guess. */
            unsigned meaning = kind == CHAIN_OURS ? marks : marks || is_first;

            vec_push(frames, (struct call_frame){.address = entries[i] & ~mode_bits,
                                                 .in_kernel = in_kernel,
                                                 .is_return_address = meaning % 2 == 0,
                                                 .is_guess = meaning >= 2});
            is_first = false;
            marks = 0;
        }
    }
}

void chain_write(const struct call_frame *frames, size_t count, chain_vec *chain)
{
    chain->count = 0;
    vec_reserve(chain, 4 * count);
    for (const struct call_frame *frame = frames; frame < frames + count; frame++) {
        for (int marks = !frame->is_return_address + 2 * frame->is_guess; marks; marks--)
            chain->items[chain->count++] =
                frame->in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
        chain->items[chain->count++] = frame->address;
    }
}
