#include "unwind/shared_frames.h"

#include "capture/limits.h"

#define NOT_SAVED UINT32_MAX

enum {
    KEPT_DEPTH = 512
};

void shared_frames_begin(struct shared_frames *shared, const struct thread *thread)
{
    struct shared_stack *last = &shared->stacks[(unsigned)thread->tid % SHARED_THREAD_COUNT];

    if (last->generation != thread->space->generation)
        last->frames.count = 0;
    last->generation = thread->space->generation;
    shared->last = last;
    shared->candidates = last->frames.count;
    shared->has_skipped = false;
    shared->passed.count = 0;
}

static bool leads_to_caller(const struct walk_input *input, const struct shared_frame *frame)
{
    const struct shared_frame *caller = frame - 1;
    uint64_t word;

    return walk_read(input, frame->stack_pointer + frame->return_slot, &word) &&
           (word & ~input->signature_mask) == caller->program_counter &&
           (frame->base_slot == NOT_SAVED ||
            (walk_read(input, frame->stack_pointer + frame->base_slot, &word) &&
             word == caller->base));
}

/* Whether the walk is at the innermost candidate. Those that it cannot meet are struck off. */
static bool is_at_shared_frame(struct shared_frames *shared, const struct walk *walk)
{
    const struct shared_frame *kept = shared->last->frames.items;
    const struct frame_state *state = &walk->frame;
    const uint64_t stack_pointer = walk_stack_pointer(walk);

    while (shared->candidates && kept[shared->candidates - 1].stack_pointer < stack_pointer)
        shared->candidates--;
    if (!shared->candidates)
        return false;

    const struct shared_frame *met = &kept[shared->candidates - 1];

    if (met->stack_pointer != stack_pointer ||
        met->program_counter != state->values[walk->input.arch->frames->program_counter] ||
        (met->base_register != NO_REGISTER && (!(state->known & REGISTER_BIT(met->base_register)) ||
                                               state->values[met->base_register] != met->base)))
        return false;
    for (const struct shared_frame *frame = met; frame > kept; frame--) {
        if (!leads_to_caller(&walk->input, frame)) {
            shared->candidates = (size_t)(frame - kept);
            return false;
        }
    }
    return true;
}

static void skip_to_root(struct shared_frames *shared, struct walk *walk, call_frame_vec *frames)
{
    const struct arch_ops *arch = walk->input.arch;
    const struct shared_frame *root = shared->last->frames.items;

    vec_reserve(frames, frames->count + shared->candidates);

    struct call_frame *next = frames->items + frames->count;

    for (const struct shared_frame *frame = root + shared->candidates - 1; frame > root; frame--)
        *next++ = (struct call_frame){.address = frame->program_counter & ~arch->mode_bits,
                                      .is_return_address = true};
    frames->count += shared->candidates - 1;
    walk->frame.values[arch->frames->stack_pointer] = root->stack_pointer;
    walk->frame.values[arch->frames->program_counter] = root->program_counter;
    walk_start(walk);
    shared->has_skipped = true;
}

/* Whether the step from here depends only on the rule and the words that it names. */
static inline bool is_plain(const struct walk *walk)
{
    const struct frame_rule *rule = walk->at.rule;

    return rule && walk->frame.is_return_address && !walk->frame.is_stack_pointer_low &&
           !walk->frame.is_guess && walk->at.site.module->kind == MODULE_FILE &&
           !rule->may_jump_to_handler &&
           (rule->kind == RULE_ROOT ||
            (rule->kind == RULE_STEP && rule->cfa.base < REGISTER_LIMIT && !rule->cfa.is_loaded));
}

void shared_frames_skip(struct shared_frames *shared, struct walk *walk, call_frame_vec *frames)
{
    const struct frame_rule *rule = walk->at.rule;
    const uint64_t *values = walk->frame.values;

    if (!is_plain(walk))
        shared->passed.count = 0;
    else if (frames->count + KEPT_DEPTH < LIMIT_STACK_DEPTH && is_at_shared_frame(shared, walk))
        skip_to_root(shared, walk, frames);
    else
        vec_push(&shared->passed,
                 (struct passed_frame){rule, walk_stack_pointer(walk),
                                       values[walk->input.arch->frames->program_counter],
                                       values[rule->cfa.base % REGISTER_LIMIT]});
}

/* How far above the frame's stack pointer the word lies. False if it is not a word of the frame. */
static bool find_slot(const struct passed_frame *passed, const struct frame_ops *ops,
                      struct place place, uint32_t *slot)
{
    const struct frame_rule *rule = passed->rule;
    uint64_t base = place.base == ops->stack_pointer ? passed->stack_pointer : passed->cfa_base;

    if (place.base == CFA)
        base += (uint64_t)rule->cfa.offset + (uint64_t)rule->cfa_addend;

    uint64_t height = base + (uint64_t)place.offset - passed->stack_pointer;

    *slot = (uint32_t)height;
    return place.is_loaded && height < NOT_SAVED &&
           (place.base == CFA || place.base == ops->stack_pointer || place.base == rule->cfa.base);
}

/* False if the way to the root needs more than one register, or anything but saved words. */
static bool describe_frame(const struct passed_frame *passed, const struct frame_ops *ops,
                           const struct shared_frame *caller, struct shared_frame *frame)
{
    const struct frame_rule *rule = passed->rule;

    *frame = (struct shared_frame){passed->stack_pointer, passed->program_counter, caller->base,
                                   .base_slot = NOT_SAVED, .base_register = caller->base_register};
    for (const struct place *place = rule->restored; place < rule->restored + rule->restored_count;
         place++) {
        if (place->target == ops->stack_pointer)
            return false;
        if (place->target != caller->base_register)
            continue;
        if (!find_slot(passed, ops, *place, &frame->base_slot))
            return false;
        frame->base_register = NO_REGISTER;
    }
    if (rule->cfa.base != ops->stack_pointer) {
        if (frame->base_register != NO_REGISTER && frame->base_register != rule->cfa.base)
            return false;
        frame->base_register = rule->cfa.base;
        frame->base = passed->cfa_base;
    }
    return find_slot(passed, ops, rule->return_address, &frame->return_slot);
}

void shared_frames_note_stop(struct shared_frames *shared, const struct walk *walk)
{
    const struct frame_ops *ops = walk->input.arch->frames;
    struct shared_stack *last = shared->last;
    size_t left = shared->passed.count;
    struct shared_frame frame;

    shared->passed.count = 0;
    if (!is_plain(walk) || walk->at.rule->kind != RULE_ROOT)
        return;
    last->frames.count = shared->has_skipped ? shared->candidates : 0;
    if (!shared->has_skipped) {
        left--;
        vec_push(&last->frames, (struct shared_frame){walk_stack_pointer(walk),
                                                      walk->frame.values[ops->program_counter],
                                                      .base_register = NO_REGISTER});
    }
    while (left-- && last->frames.count < KEPT_DEPTH &&
           describe_frame(&shared->passed.items[left], ops, vec_last(&last->frames), &frame))
        vec_push(&last->frames, frame);
}

void shared_frames_free(struct shared_frames *shared)
{
    for (size_t i = 0; i < SHARED_THREAD_COUNT; i++)
        vec_free(&shared->stacks[i].frames);
    vec_free(&shared->passed);
}
