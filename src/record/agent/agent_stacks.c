#include "record/agent/agent_stacks.h"

#include <unistd.h>

#define STACK_COPY_SIZE (512 * KIB)

enum {
    NOTE_END_MASK = 0xff, /* an enum stack_end, for a frame at which the agent stops */
    NOTE_GUESSES_CALLER = 1 << 8,
    NOTE_IS_TRAMPOLINE = 1 << 9,
};

static uint64_t note_key(struct agent_stacks *stacks, const struct thread *thread, uint64_t address)
{
    struct location location = machine_locate(stacks->machine, thread, address, false);

    return hash_mix(location.module->id + 1) + location.offset;
}

/* One step that the unwinder has taken. */
struct taken_step {
    const struct walk_input *input;
    const struct frame_rule *rule;
    const struct frame_state *callee, *caller;
    uint64_t stack_pointer, cfa;
};

/* The address that a place loads from, if that keeps its distance to the CFA; or else 0. */
static uint64_t slot_of(const struct taken_step *step, struct place place)
{
    if (!place.is_loaded ||
        (place.base != CFA && (place.base != step->rule->cfa.base || step->rule->cfa.is_loaded)))
        return 0;
    return (place.base == CFA ? step->cfa : step->callee->values[place.base]) +
           (uint64_t)place.offset;
}

static bool holds(const struct taken_step *step, uint64_t slot, uint64_t value,
                  uint64_t ignored_bits)
{
    uint64_t word;

    return walk_read(step->input, slot, &word) && (word & ~ignored_bits) == value;
}

static uint64_t search_frame(const struct taken_step *step, uint64_t value)
{
    for (uint64_t slot = step->cfa;
         (slot -= step->input->arch->word_size) >= step->stack_pointer;) {
        if (holds(step, slot, value, 0))
            return slot;
    }
    return 0;
}

/* False if the distance is not a whole number of words, or too far for the rule's field. */
static bool to_words(const struct taken_step *step, uint64_t distance, int32_t limit,
                     int32_t *words)
{
    int64_t size = step->input->arch->word_size, count = (int64_t)distance / size;

    *words = (int32_t)count;
    return (int64_t)distance % size == 0 && count >= -limit && count <= limit;
}

/* `slots` says where the return address and the two bases are saved; 0 for an unchanged base. */
static bool encode_rule(const struct taken_step *step, struct place cfa, const uint64_t slots[3],
                        union agent_rule *rule)
{
    const struct arch_ops *arch = step->input->arch;
    const uint8_t *bases = arch->hooking->frame_bases;
    int32_t words[4] = {0};
    unsigned base = cfa.base == bases[0] ? 1 : cfa.base == bases[1] ? 2 : 0;

    if ((!base && cfa.base != arch->frames->stack_pointer) || step->cfa <= step->stack_pointer)
        return false;

    uint64_t sum = step->callee->values[cfa.base] + (uint64_t)cfa.offset;
    bool fits = (cfa.is_loaded ? holds(step, sum, step->cfa, 0) : sum == step->cfa) &&
                holds(step, slots[0], step->caller->values[arch->frames->program_counter],
                      step->input->signature_mask) &&
                to_words(step, (uint64_t)cfa.offset, INT16_MAX, &words[0]) &&
                to_words(step, slots[0] - step->cfa, INT16_MAX, &words[1]);

    for (int i = 0; i < 2; i++)
        fits &= !slots[1 + i] || (slots[1 + i] >= step->stack_pointer &&
                                  to_words(step, slots[1 + i] - slots[0], INT8_MAX, &words[2 + i]));
    *rule = (union agent_rule){{cfa.is_loaded ? STEP_UP_LOADED : STEP_UP,
                                (uint8_t)base,
                                (int16_t)words[0],
                                (int16_t)words[1],
                                {(int8_t)words[2], (int8_t)words[3]}}};
    return fits;
}

static bool translate_rule(const struct taken_step *step, union agent_rule *rule)
{
    const struct frame_rule *full = step->rule;
    const uint8_t *bases = step->input->arch->hooking->frame_bases;

    if (full->kind != RULE_STEP)
        return false;

    uint64_t slots[3] = {slot_of(step, full->return_address)};
    struct place cfa = full->cfa;

    /* A base that is lost here stays as it is. If a later rule needs it, the agent's walk fails. */
    for (unsigned i = 0; i < 2 * full->restored_count; i++) {
        if (full->restored[i / 2].target == bases[i % 2])
            slots[1 + i % 2] = slot_of(step, full->restored[i / 2]);
    }
    cfa.offset = offset_sum(cfa.offset, cfa.is_loaded ? 0 : full->cfa_addend);
    return encode_rule(step, cfa, slots, rule);
}

/* A guess searches the stack, which the agent does not. The frame is taken to keep its size. */
static bool imitate_guess(const struct taken_step *step, union agent_rule *rule)
{
    const struct arch_ops *arch = step->input->arch;
    uint64_t slots[3] = {search_frame(step, step->caller->values[arch->frames->program_counter])};

    for (int i = 0; i < 2; i++) {
        unsigned base = arch->hooking->frame_bases[i];

        if (step->caller->values[base] != step->callee->values[base])
            slots[1 + i] = search_frame(step, step->caller->values[base]);
    }
    return encode_rule(
        step, place_at(arch->frames->stack_pointer, (int32_t)(step->cfa - step->stack_pointer)),
        slots, rule);
}

static union agent_rule derive_rule(const struct walk *before, const struct walk *after,
                                    bool has_moved)
{
    struct taken_step step = {&after->input,
                              before->at.rule,
                              &before->frame,
                              &after->frame,
                              walk_stack_pointer(before),
                              walk_stack_pointer(after)};
    union agent_rule rule;

    if (!has_moved) /* the other ends depend on what the stack held this time */
        return (union agent_rule){
            {.step = after->end == STACK_BAD_FRAME || after->end == STACK_COPY_ENDED ? STEP_ASK
                                                                                     : STEP_STOP}};
    if (before->frame.is_return_address && after->frame.is_return_address &&
        !before->frame.is_stack_pointer_low && !after->frame.is_stack_pointer_low &&
        (translate_rule(&step, &rule) || (after->frame.is_guess && imitate_guess(&step, &rule))))
        return rule;
    return (union agent_rule){{.step = STEP_ASK}};
}

static void copy_stack(struct agent_stacks *stacks, const struct agent *agent, uint64_t end,
                       struct walk *walk)
{
    struct walk_input *input = &walk->input;

    input->stack_start = walk_stack_pointer(walk);
    stacks->bytes.size = 0;

    size_t size =
        end > input->stack_start ? (size_t)MIN(end - input->stack_start, STACK_COPY_SIZE) : 0;
    ssize_t count =
        pread(agent->memory, buffer_extend(&stacks->bytes, size), size, (off_t)input->stack_start);

    input->stack = stacks->bytes.bytes;
    input->stack_size = (size_t)MAX(count, 0);
}

static const struct call_frame *add_frame(struct agent_stacks *stacks, const struct walk *walk)
{
    stacks->stack_pointers.count = stacks->frames.count;
    vec_push(&stacks->stack_pointers, walk_stack_pointer(walk));
    return vec_push(&stacks->frames, walk_frame(walk));
}

static uint64_t caller_registers(const struct frame_ops *ops)
{
    return ops->preserved | REGISTER_BIT(ops->stack_pointer) | REGISTER_BIT(ops->program_counter);
}

struct call_stack agent_stacks_unwind(struct agent_stacks *stacks, const struct agent *agent,
                                      const struct thread *thread, struct pending_request *pending)
{
    const struct frame_ops *ops = agent->arch->frames;
    struct agent_answer *answer = &pending->request.answer;
    struct walk walk = {.input = unwinder_input(stacks->unwinder, thread, agent->arch),
                        .frame = {.known = caller_registers(ops), .is_return_address = true}};
    bool has_moved = true;

    memcpy(walk.frame.values, pending->registers, sizeof(walk.frame.values));
    copy_stack(stacks, agent, answer->stack_high, &walk);
    stacks->frames.count = answer->rule_count = 0;
    for (walk_start(&walk); has_moved && stacks->frames.count < AGENT_DEPTH_LIMIT;) {
        const struct walk before = walk;
        const struct call_frame *frame = add_frame(stacks, &walk);

        has_moved = walk_step(&walk) || walk_guess(&walk);
        if (stacks->frames.count <= pending->request.depth ||
            answer->rule_count == AGENT_ANSWER_RULES || !before.frame.is_return_address)
            continue;
        answer->rules[answer->rule_count++] = (struct agent_rule_entry){
            before.frame.values[ops->program_counter], derive_rule(&before, &walk, has_moved)};

        unsigned note = (!has_moved            ? walk.end
                         : walk.frame.is_guess ? NOTE_GUESSES_CALLER
                                               : 0) |
                        (frame->is_return_address ? 0 : NOTE_IS_TRAMPOLINE);

        if (note)
            map_put(&stacks->frame_notes, note_key(stacks, thread, frame->address))->number = note;
    }
    return (struct call_stack){stacks->frames.items, stacks->frames.count,
                               has_moved ? STACK_TOO_DEEP : walk.end};
}

/* The agent has no unwind tables. Its thunk has saved the caller's stack pointer just below it. */
static bool pass_agent(struct walk *walk)
{
    const struct arch_ops *arch = walk->input.arch;
    const struct frame_ops *ops = arch->frames;
    uint64_t saved = walk_stack_pointer(walk) & -(uint64_t)arch->word_size, value;

    for (; walk_read(&walk->input, saved + ops->stack_pointer * arch->word_size, &value);
         saved += arch->word_size) {
        if (value != saved + arch->hooking->thunk_frame_size)
            continue;
        walk->frame =
            (struct frame_state){.known = caller_registers(ops), .is_return_address = true};
        for (unsigned i = 0; i < ops->register_count; i++)
            walk_read(&walk->input, saved + i * arch->word_size, &walk->frame.values[i]);
        walk_start(walk);
        return true;
    }
    return false;
}

/* After a call through a bad pointer, the stack starts at that call. */
static void return_from_nowhere(struct walk *walk)
{
    const struct frame_ops *ops = walk->input.arch->frames;
    uint64_t *values = walk->frame.values;

    walk->frame.is_return_address = true;
    if (ops->link_register != NO_REGISTER)
        values[ops->program_counter] = values[ops->link_register];
    else if (walk_read(&walk->input, values[ops->stack_pointer], &values[ops->program_counter]))
        values[ops->stack_pointer] += walk->input.arch->word_size;
}

struct call_stack agent_stacks_of_thread(struct agent_stacks *stacks, const struct agent *agent,
                                         const struct thread *thread,
                                         const struct tracee_registers *registers,
                                         uint64_t stack_end)
{
    const struct frame_ops *ops = agent->arch->frames;
    struct walk walk = {.input = unwinder_input(stacks->unwinder, thread, agent->arch),
                        .frame.known = REGISTER_BIT(ops->register_count) - 1};
    bool has_moved = true;

    tracee_frame_registers(registers, walk.frame.values);
    copy_stack(stacks, agent, stack_end, &walk);
    stacks->frames.count = 0;
    if (!address_space_find(thread->space, tracee_program_counter(registers)))
        return_from_nowhere(&walk);
    for (walk_start(&walk); has_moved && stacks->frames.count < AGENT_DEPTH_LIMIT;) {
        if (walk.frame.values[ops->program_counter] - agent->address < AGENT_CODE_SIZE)
            pass_agent(&walk);
        add_frame(stacks, &walk);
        has_moved = walk_step(&walk) || walk_guess(&walk);
    }
    return (struct call_stack){stacks->frames.items, stacks->frames.count,
                               has_moved ? STACK_TOO_DEEP : walk.end};
}

struct call_stack agent_stacks_from_addresses(struct agent_stacks *stacks,
                                              const struct agent *agent,
                                              const struct thread *thread,
                                              const uint64_t *addresses, size_t count)
{
    uint64_t note = 0;

    stacks->frames.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = addresses[i] & ~agent->arch->mode_bits;
        const struct map_entry *found =
            map_find(&stacks->frame_notes, note_key(stacks, thread, address));
        bool is_guess = note & NOTE_GUESSES_CALLER;

        note = found ? found->number : 0;
        vec_push(&stacks->frames,
                 (struct call_frame){address, false, !(note & NOTE_IS_TRAMPOLINE), is_guess});
    }
    return (struct call_stack){stacks->frames.items, count,
                               (note & NOTE_END_MASK) ?: STACK_TOO_DEEP};
}

void agent_stacks_free(struct agent_stacks *stacks)
{
    map_free(&stacks->frame_notes);
    buffer_free(&stacks->bytes);
    vec_free(&stacks->frames);
    vec_free(&stacks->stack_pointers);
}
