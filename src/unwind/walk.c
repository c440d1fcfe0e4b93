#include "unwind/walk.h"

/* A word further than this above the stack pointer is not on the stack. */
#define FRAME_SIZE_LIMIT (256 * MIB)

void walk_resolve(const struct walk_input *input, uint64_t address, bool is_return_address,
                  struct resolved_site *site)
{
    const struct mapping *mapping = site->mapping;
    unsigned mode = (unsigned)(address & input->arch->mode_bits);

    address -= mode;
    if (!mapping || address < mapping->start || address >= mapping->end)
        mapping = address_space_find(input->space, address);
    site->mapping = mapping;
    site->rule = NULL;
    if (!mapping || !mapping->is_code)
        return;
    site->site = (struct frame_site){
        .arch = input->arch,
        .module = mapping->module,
        .offset = address - mapping->start + mapping->offset,
        .mode = is_return_address ? mode : 0,
        .is_return_address = is_return_address,
        .is_in_program = mapping->module == input->space->program,
    };
    if (mapping->module->kind == MODULE_JIT && input->live_thread)
        site->rule =
            rule_cache_find_generated(input->cache, input->live_thread, mapping, &site->site);
    else
        site->rule = rule_cache_find(input->cache, &site->site);
}

void walk_start(struct walk *walk)
{
    walk_resolve(&walk->input, walk->frame.values[walk->input.arch->frames->program_counter],
                 walk->frame.is_return_address, &walk->at);
}

struct call_frame walk_frame(const struct walk *walk)
{
    const struct arch_ops *arch = walk->input.arch;
    const struct frame_rule *rule = walk->at.rule;
    /* A handler or a fibre returns to the start of a trampoline: no call comes before that. */
    bool is_trampoline = rule && (rule->kind == RULE_SIGNAL || rule->is_fibre_root);

    return (struct call_frame){
        .address = walk->frame.values[arch->frames->program_counter] & ~arch->mode_bits,
        .is_return_address = walk->frame.is_return_address && !is_trampoline,
        .is_guess = walk->frame.is_guess,
    };
}

static bool stop(struct walk *walk, enum stack_end end)
{
    walk->end = end;
    return false;
}

static bool stop_at_word(struct walk *walk, uint64_t address)
{
    if (address - walk_stack_pointer(walk) > FRAME_SIZE_LIMIT)
        return stop(walk, STACK_BAD_FRAME);
    walk->wanted_address = address;
    return stop(walk, STACK_COPY_ENDED);
}

/* A register is unknown if it was saved past the copy's end, or if the table is wrong to use it. */
static bool stop_at_register(struct walk *walk)
{
    uint64_t word;

    if (!walk_read(&walk->input, walk_stack_pointer(walk), &word))
        return stop_at_word(walk, walk_stack_pointer(walk));
    return stop(walk, STACK_BAD_FRAME);
}

/* The place's base plus its offset, without the load. */
static inline bool sum_of(const struct walk *walk, struct place place, uint64_t cfa, uint64_t *sum)
{
    if (place.base == CFA)
        *sum = cfa;
    else if (place.base < REGISTER_LIMIT && walk->frame.known & REGISTER_BIT(place.base))
        *sum = walk->frame.values[place.base];
    else
        return false;
    *sum += (uint64_t)place.offset;
    return true;
}

static inline bool value_of(struct walk *walk, struct place place, uint64_t cfa, uint64_t *value)
{
    if (!sum_of(walk, place, cfa, value))
        return stop_at_register(walk);
    return !place.is_loaded || walk_read(&walk->input, *value, value) || stop_at_word(walk, *value);
}

/* Recovers the stack pointer from the frame pointer and the record's height in the frame. */
static bool mend_stack_pointer(struct walk *walk, const struct frame_rule *rule)
{
    const struct arch_ops *arch = walk->input.arch;
    const struct frame_ops *ops = arch->frames;
    int64_t height = rule->return_address.offset - (int64_t)arch->word_size;

    if (rule->cfa.base != ops->stack_pointer)
        return true;
    if (!rule_has_frame_record(rule, arch) ||
        !(walk->frame.known & REGISTER_BIT(ops->frame_pointer)))
        return stop(walk, STACK_CHAIN_ENDED);
    if (rule->return_address.base == CFA)
        height += rule->cfa.offset;
    walk->frame.values[ops->stack_pointer] =
        walk->frame.values[ops->frame_pointer] - (uint64_t)height;
    walk->frame.is_stack_pointer_low = false;
    return true;
}

/* The usual frame: it only holds pushed registers, and lies whole in the copy. */
static bool pop_registers(struct walk *walk, const struct frame_rule *rule, uint64_t cfa)
{
    const struct frame_ops *ops = walk->input.arch->frames;
    const bool is_wide = walk->input.arch->word_size == sizeof(uint64_t);
    struct frame_state *frame = &walk->frame;
    uint64_t height = cfa - walk->input.stack_start;

    if (!rule->pushed_size || height > walk->input.stack_size ||
        cfa - walk_stack_pointer(walk) < rule->pushed_size || height < rule->pushed_size)
        return false;

    const uint8_t *top = walk->input.stack + height;
    uint64_t known = (frame->known & ops->preserved) | REGISTER_BIT(ops->stack_pointer) |
                     REGISTER_BIT(ops->program_counter);

    frame->values[ops->stack_pointer] = cfa;
    for (unsigned i = 0, count = rule->restored_count; i < count; i++) {
        struct place place = rule->restored[i];

        frame->values[place.target] = stack_word(top + place.offset, is_wide);
        known |= REGISTER_BIT(place.target);
    }
    frame->known = known;
    return true;
}

static void restore_registers(struct walk *walk, const struct frame_rule *rule, uint64_t cfa)
{
    const struct frame_ops *ops = walk->input.arch->frames;
    struct frame_state *frame = &walk->frame;
    uint64_t known = (frame->known & ops->preserved) | REGISTER_BIT(ops->stack_pointer) |
                     REGISTER_BIT(ops->program_counter);
    uint64_t values[RULE_RESTORED_LIMIT];

    for (unsigned i = 0; i < rule->restored_count; i++) {
        struct place place = rule->restored[i];
        bool is_known = sum_of(walk, place, cfa, &values[i]);

        /* Tables still list a register after the epilogue has popped it. */
        if (is_known && place.is_loaded && values[i] < walk_stack_pointer(walk))
            values[i] = frame->values[place.target];
        else if (is_known && (!place.is_loaded || walk_read(&walk->input, values[i], &values[i])))
            known |= REGISTER_BIT(place.target);
        else
            known &= ~REGISTER_BIT(place.target), values[i] = cfa;
    }
    frame->values[ops->stack_pointer] = cfa;
    for (unsigned i = 0; i < rule->restored_count; i++)
        frame->values[rule->restored[i].target] = values[i];
    frame->known = known;
}

static void enter(struct walk *walk, uint64_t address, const struct resolved_site *caller)
{
    walk->frame.values[walk->input.arch->frames->program_counter] = address;
    walk->frame.is_guess = false;
    walk->callee_module = walk->at.mapping ? walk->at.mapping->module : NULL;
    walk->at = *caller;
    walk->wanted_address = 0;
}

/* Start-up code clears the link register. A guess could lead to a zero anywhere. */
static bool may_be_root(const struct walk *walk, const struct frame_rule *rule)
{
    return rule->origin == ORIGIN_GUESS_NO_RETURN ||
           (!walk->frame.is_guess && !walk->has_passed_throw &&
            (rule->origin == ORIGIN_EXACT || rule->origin == ORIGIN_CHECKED));
}

static bool may_return_to(const struct frame_rule *caller, const struct frame_rule *callee)
{
    return caller->is_return_site || (caller->is_fibre_root && callee->origin == ORIGIN_CHECKED);
}

bool walk_apply(struct walk *walk, const struct frame_rule *rule, bool is_doubted)
{
    struct resolved_site caller = {.mapping = walk->at.mapping};
    uint64_t cfa = 0, address = 0;

    walk->has_passed_throw |= rule->may_jump_to_handler;
    if (walk->frame.is_stack_pointer_low && !mend_stack_pointer(walk, rule))
        return false;
    if (!value_of(walk, rule->cfa, 0, &cfa))
        return false;
    cfa += (uint64_t)rule->cfa_addend;
    if (!value_of(walk, rule->return_address, cfa, &address))
        return false;
    address &= ~walk->input.signature_mask;

    if (!address)
        return stop(walk, may_be_root(walk, rule) ? STACK_COMPLETE : STACK_BAD_FRAME);
    if (cfa < walk_stack_pointer(walk) ||
        (cfa == walk_stack_pointer(walk) && address == walk_frame(walk).address))
        return stop(walk, STACK_BAD_FRAME);

    walk_resolve(&walk->input, address, true, &caller);
    if (caller.rule ? is_doubted && !may_return_to(caller.rule, rule)
                    : is_doubted || caller.mapping)
        return stop(walk, STACK_BAD_FRAME);
    if (!pop_registers(walk, rule, cfa))
        restore_registers(walk, rule, cfa);
    walk->frame.is_return_address = true;
    /* The caller may by now be the handler, further up: its frame pointer will show where. */
    walk->frame.is_stack_pointer_low = rule->may_jump_to_handler && caller.rule &&
                                       walk->input.arch->frames->reserves_frame_pointer &&
                                       rule_has_frame_record(caller.rule, walk->input.arch);
    enter(walk, address, &caller);
    return true;
}

bool walk_retry_by_tables(struct walk *walk)
{
    struct frame_site site = walk->at.site;

    site.wants_tables_only = true;

    const struct frame_rule *rule = rule_cache_find(walk->input.cache, &site);

    return rule->kind == RULE_STEP && walk_apply(walk, rule, true);
}

static bool step_out_of_handler(struct walk *walk)
{
    const struct arch_ops *arch = walk->input.arch;
    const struct frame_ops *ops = arch->frames;
    struct frame_state interrupted = {.known = REGISTER_BIT(ops->register_count) - 1};
    struct resolved_site caller = {0};
    uint64_t first_word;

    if (walk->frame.is_stack_pointer_low)
        return stop(walk, STACK_CHAIN_ENDED);
    if (!walk_read(&walk->input, walk_stack_pointer(walk), &first_word))
        return stop_at_word(walk, walk_stack_pointer(walk));

    uint64_t saved = walk_stack_pointer(walk) + ops->signal_registers_offset;

    if (ops->signal_mark && first_word == ops->signal_mark)
        saved -= SIGINFO_SIZE;
    for (unsigned number = 0; number < ops->register_count; number++) {
        unsigned index = ops->signal_index ? ops->signal_index[number] : number;
        uint64_t address = saved + (uint64_t)index * arch->word_size;

        if (!walk_read(&walk->input, address, &interrupted.values[number]))
            return stop_at_word(walk, address);
    }
    walk_resolve(&walk->input, interrupted.values[ops->program_counter], false, &caller);
    if (!caller.rule)
        return stop(walk, STACK_BAD_FRAME);
    walk->frame = interrupted;
    enter(walk, interrupted.values[ops->program_counter], &caller);
    return true;
}

/* The vDSO calls nothing outside itself, so a return to it from elsewhere is a handler's. */
static bool is_unseen_trampoline(const struct walk *walk)
{
    const struct module *module = walk->at.site.module;

    return module->kind == MODULE_VDSO && walk->frame.is_return_address && walk->callee_module &&
           walk->callee_module != module && walk->input.arch->frames->vdso_returns_from_signals;
}

bool walk_step(struct walk *walk)
{
    const struct frame_rule *rule = walk->at.rule;

    if (!rule)
        return stop(walk, STACK_NO_MAPPING);
    if (rule->may_jump_to_handler && !walk->is_trial && !walk_throw_is_intact(walk))
        return stop(walk, STACK_BAD_FRAME);
    if (rule->kind == RULE_STEP && rule->origin == ORIGIN_EXACT)
        return walk_apply(walk, rule, false);
    if (rule->kind == RULE_ROOT)
        return stop(walk, STACK_COMPLETE);
    if (rule->kind == RULE_STACK_SWITCH)
        return stop(walk, STACK_SWITCHED);
    if (rule->kind == RULE_SIGNAL || is_unseen_trampoline(walk))
        return step_out_of_handler(walk);
    if (rule->origin == ORIGIN_NO_FILE)
        return stop(walk,
                    walk->at.site.module->kind == MODULE_JIT ? STACK_NO_MAPPING : STACK_NO_FILE);
    if (rule->origin != ORIGIN_CHECKED)
        return stop(walk, STACK_NO_TABLE);
    if (walk_apply(walk, rule, true))
        return true;
    return walk->end == STACK_BAD_FRAME && !walk->frame.is_return_address &&
           walk_retry_by_tables(walk);
}
