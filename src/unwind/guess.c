/* Guesses a caller where no unwind table helps. A guessed return address must follow a call. */
#include "capture/limits.h"
#include "unwind/arm_throw.h"
#include "unwind/rules/instruction_scan.h"
#include "unwind/walk.h"

enum {
    SCAN_WORDS = 2048,
    STUB_WORDS = 2, /* a stub only aligns the stack */
    GENERATED_FRAME_WORDS = 256,
    CONFIRMING_STEPS = 3,
    THROW_SIZE_GUESS = 4096,
    FUNCTION_SIZE_GUESS = 65536, /* an interpreter's loop, whose return no scan reaches */
    PUSHED_REGISTER_LIMIT = 6,
    THROWER_FRAME_WORDS = 128,
};

/* A forward scan can mislead after a call that never returns. If it did, try the prologue. */
static bool guess_by_instructions(struct walk *walk)
{
    if (walk_apply(walk, walk->at.rule, true))
        return true;
    return walk->end == STACK_BAD_FRAME && walk->at.rule->origin == ORIGIN_GUESS &&
           walk_retry_by_tables(walk);
}

/* A link register that leads out of the module cannot be left over from a call made within it. */
static bool guess_by_link_register(struct walk *walk)
{
    const struct arch_ops *arch = walk->input.arch;
    unsigned link = arch->frames->link_register;

    if (link == NO_REGISTER || !(walk->frame.known & REGISTER_BIT(link)))
        return false;

    uint64_t address = walk->frame.values[link] & ~walk->input.signature_mask;
    const struct mapping *mapping = address_space_find(walk->input.space, address);
    struct frame_rule rule = rule_at_entry(arch, ORIGIN_GUESS);
    uint64_t recorded;

    if (!mapping || mapping == walk->at.mapping)
        return false;
    if (arch->frames->frame_pointer != NO_REGISTER &&
        walk_read(&walk->input, walk->frame.values[arch->frames->frame_pointer] + arch->word_size,
                  &recorded) &&
        (recorded & ~walk->input.signature_mask) == address)
        return false;
    if (!walk_apply(walk, &rule, true))
        return false;
    walk->frame.is_stack_pointer_low = arch->frames->frame_pointer != NO_REGISTER;
    return true;
}

/* Only where a call pushes the return address is the frame record at the top of the frame. */
static bool guess_by_frame_pointer(struct walk *walk)
{
    const struct frame_ops *ops = walk->input.arch->frames;
    int32_t word = (int32_t)walk->input.arch->word_size;
    struct frame_rule rule = {
        .kind = RULE_STEP,
        .origin = ORIGIN_GUESS,
        .cfa = place_at(ops->frame_pointer, 2 * word),
        .return_address = place_loaded(CFA, -word),
    };

    rule_restore(&rule, ops->frame_pointer, place_loaded(CFA, -2 * word));
    if (ops->frame_pointer == NO_REGISTER || !walk_apply(walk, &rule, true))
        return false;
    walk->frame.is_stack_pointer_low = ops->link_register != NO_REGISTER;
    return true;
}

static bool is_code_address(const struct walk *walk, uint64_t address)
{
    const struct mapping *mapping = address_space_find(walk->input.space, address);

    return mapping && mapping->is_code;
}

/* `reach` is how far before the frame's address its function may start. */
static bool may_be_caller(const struct walk *walk, uint64_t address, uint64_t reach)
{
    const struct frame_site *callee = &walk->at.site;
    struct resolved_site caller = {0};
    size_t position, lowest = 1, highest = 0;

    walk_resolve(&walk->input, address, true, &caller);
    if (!caller.rule || !caller.rule->is_return_site)
        return false;
    if (caller.rule->kind == RULE_ROOT || caller.rule->kind == RULE_SIGNAL)
        return true;

    const struct module_files *files =
        symbolizer_files(walk->input.cache->symbolizer, caller.site.module);
    struct code code = module_code_at(files, caller.site.offset, &position);

    if (caller.site.module == callee->module) {
        highest = position + (size_t)(callee->offset - caller.site.offset);
        lowest = highest > reach ? highest - (size_t)reach : 0;
    }
    return code.bytes && callee->arch->frames->call_may_reach(&code, position, lowest, highest);
}

/* The function may have pushed the frame pointer, to use it for something else. */
static void find_frame_pointer(struct walk *walk, unsigned pushed_words)
{
    const struct arch_ops *arch = walk->input.arch;
    uint64_t top = walk_stack_pointer(walk);
    uint64_t *frame_pointer = &walk->frame.values[arch->frames->frame_pointer];
    uint64_t candidate = *frame_pointer;
    uint64_t address;

    for (unsigned i = 0;; i++) {
        if (candidate >= top && walk_read(&walk->input, candidate + arch->word_size, &address) &&
            is_code_address(walk, address)) {
            *frame_pointer = candidate;
            return;
        }
        if (i == pushed_words || i == PUSHED_REGISTER_LIMIT ||
            !walk_read(&walk->input, top - (2 + i) * arch->word_size, &candidate))
            return;
    }
}

/* sigaction leaves the trampoline's address on the stack too, with no saved registers after it. */
static bool is_stale_trampoline(const struct walk *walk, const struct frame_rule *rule)
{
    struct walk trial = *walk;

    return walk_apply(&trial, rule, true) && trial.at.rule->kind == RULE_SIGNAL &&
           !(walk_step(&trial) && walk_stack_pointer(&trial) > walk_stack_pointer(walk));
}

/* Whether the frame pointer leads to a record that ends with this word, and on up the stack. */
static bool ends_frame_record(const struct walk *walk, uint64_t address)
{
    const struct arch_ops *arch = walk->input.arch;
    uint64_t record = walk->frame.values[arch->frames->frame_pointer], next, word;

    return address == record + arch->word_size && walk_read(&walk->input, record, &next) &&
           next > address && walk_read(&walk->input, next + arch->word_size, &word) &&
           is_code_address(walk, word);
}

/* For x86, where the instructions give no rule: takes the first plausible return address. */
static bool guess_by_scanning(struct walk *walk)
{
    const struct arch_ops *arch = walk->input.arch;
    struct frame_rule rule = rule_at_entry(arch, ORIGIN_GUESS);
    uint64_t reach = FUNCTION_SIZE_GUESS;
    uint64_t word;

    site_distance_from_start(walk->input.cache->symbolizer, &walk->at.site, &reach);
    for (unsigned i = 0; i < SCAN_WORDS; i++) {
        if (!walk_read(&walk->input, walk_stack_pointer(walk) + i * arch->word_size, &word))
            break;
        /* V8's built-in functions are reached by jumps, and called from generated code. */
        if (ends_frame_record(walk, walk_stack_pointer(walk) + i * arch->word_size) &&
            guess_by_frame_pointer(walk))
            return true;
        if (may_be_caller(walk, word, reach) && !is_stale_trampoline(walk, &rule) &&
            walk_apply(walk, &rule, true)) {
            find_frame_pointer(walk, i);
            return true;
        }
        rule.cfa.offset += (int32_t)arch->word_size;
    }
    return false;
}

/*
 * A return address leads to its call's target, and so to a prologue. If that prologue's frame ends
 * at this very word, the target is the start of our function, and the word is not a stale one.
 */
static bool guess_by_called_prologue(struct walk *walk)
{
    const struct arch_ops *arch = walk->input.arch;
    const struct mapping *mapping = walk->at.mapping;
    struct scan_start start = {arch, .has_frame = true};
    uint64_t own_address = walk_frame(walk).address, word;
    struct frame_rule rule;

    start.code = module_code_at(symbolizer_files(walk->input.cache->symbolizer, mapping->module),
                                walk->at.site.offset, &start.offset);
    for (unsigned size = arch->word_size; size <= SCAN_WORDS * arch->word_size;
         size += arch->word_size) {
        if (!walk_read(&walk->input, walk_stack_pointer(walk) + size - arch->word_size, &word))
            break;
        if (word < mapping->start || word >= mapping->end)
            continue;

        size_t entry =
            arch->frames->call_target(&start.code, start.offset + (size_t)(word - own_address));

        if (entry && start.offset - entry < FUNCTION_SIZE_GUESS &&
            scan_from_entry(&start, entry, &rule) && rule.cfa.offset == (int32_t)size)
            return walk_apply(walk, &rule, true);
    }
    return false;
}

/* After a stale return address, the next steps soon meet a word that is no return address. */
bool walk_confirms(const struct walk *walk, const struct frame_rule *rule, unsigned steps)
{
    struct walk trial = *walk;

    trial.is_trial = true;
    if (!walk_apply(&trial, rule, true))
        return false;
    trial.frame.is_guess = true;
    for (unsigned i = 0; i < steps; i++) {
        /* A wrong guess would hardly lead to the root, or as far as the copy and files go. */
        if (!walk_step(&trial) && (trial.end == STACK_NO_MAPPING || !walk_guess(&trial)))
            return trial.end == STACK_COMPLETE ||
                   (i && trial.end != STACK_BAD_FRAME && trial.end != STACK_NO_TABLE);
        if (!trial.at.rule || (trial.frame.is_return_address && !trial.at.rule->is_return_site &&
                               !trial.at.rule->is_fibre_root))
            return false;
    }
    return true;
}

/* Compiled code calls JIT code through a pointer, so may_be_caller wants an indirect call. */
static bool guess_caller_of_generated_code(struct walk *walk, unsigned words)
{
    const struct arch_ops *arch = walk->input.arch;
    struct frame_rule rule = rule_at_entry(arch, ORIGIN_GUESS);
    uint64_t word;

    for (unsigned i = 0; arch->frames->call_may_reach && i < words; i++) {
        if (!walk_read(&walk->input, walk_stack_pointer(walk) + i * arch->word_size, &word))
            break;
        if (may_be_caller(walk, word, 0) && walk_confirms(walk, &rule, CONFIRMING_STEPS))
            return walk_apply(walk, &rule, true);
        rule.cfa.offset += (int32_t)arch->word_size;
    }
    return false;
}

/* The frame pointer is tried late: in a stub that leaves it alone, it would skip the caller. */
static bool guess_in_generated_code(struct walk *walk)
{
    const struct frame_rule *rule = walk->at.rule;

    return (rule->kind == RULE_STEP && walk_apply(walk, rule, true)) ||
           (rule == &rule_without_code && guess_caller_of_generated_code(walk, STUB_WORDS)) ||
           guess_by_link_register(walk) || guess_by_frame_pointer(walk) ||
           guess_caller_of_generated_code(walk, GENERATED_FRAME_WORDS);
}

/* Most x86 files use the frame pointer for other things, but the vDSO does not. */
static bool guess_without_file(struct walk *walk)
{
    enum module_kind kind = walk->at.site.module->kind;

    if (kind == MODULE_JIT)
        return guess_in_generated_code(walk);
    if (kind == MODULE_FILE && !walk->input.arch->frames->reserves_frame_pointer)
        return false;
    return guess_by_link_register(walk) || guess_by_frame_pointer(walk);
}

bool walk_throw_is_intact(const struct walk *walk)
{
    struct walk caller = *walk;
    uint64_t reach = THROW_SIZE_GUESS;

    site_distance_from_start(walk->input.cache->symbolizer, &walk->at.site, &reach);
    return walk_confirms(walk, walk->at.rule, LIMIT_STACK_DEPTH) &&
           (!walk->input.arch->frames->call_may_reach ||
            (walk_apply(&caller, walk->at.rule, true) &&
             may_be_caller(walk, walk_frame(&caller).address, reach)));
}

/*
 * libgcc is copying the handler's registers over those that its throw saved, so the return address
 * may be lost. The frames above are intact: go on from the first return address in them.
 */
static bool guess_past_throw(struct walk *walk)
{
    const struct arch_ops *arch = walk->input.arch;
    struct frame_rule rule = {0};
    int32_t word = (int32_t)arch->word_size;

    /* A cached rule is shorter than its struct. */
    memcpy(&rule, walk->at.rule, offsetof(struct frame_rule, restored));
    if (rule.cfa.is_loaded)
        return false;
    rule.origin = ORIGIN_GUESS;
    rule.return_address = place_loaded(CFA, -word);
    rule.pushed_size = rule.restored_count = 0;
    rule_restore(&rule, arch->frames->frame_pointer, place_loaded(CFA, -2 * word));
    for (unsigned i = 0; i < THROWER_FRAME_WORDS; i++) {
        rule.cfa_addend += word;
        if (walk_confirms(walk, &rule, LIMIT_STACK_DEPTH))
            return walk_apply(walk, &rule, true);
    }
    return false;
}

bool walk_guess(struct walk *walk)
{
    const struct frame_rule *rule = walk->at.rule;
    enum stack_end reason = walk->end;
    bool has_moved = false;

    if (!rule)
        return false;
    if (rule->may_jump_to_handler)
        has_moved = !walk->is_trial && (guess_past_throw(walk) || walk_apply(walk, rule, true));
    else if (rule->origin == ORIGIN_EXACT || rule->origin == ORIGIN_CHECKED)
        return false;
    else if (rule->origin == ORIGIN_NO_FILE)
        has_moved = guess_without_file(walk);
    else if (rule->kind == RULE_THROW || rule->kind == RULE_END_CLEANUP)
        has_moved = arm_throw_guess(walk);
    else
        has_moved = (rule->kind == RULE_STEP && guess_by_instructions(walk)) ||
                    (walk->input.arch->frames->has_partial_decoder &&
                     (guess_by_called_prologue(walk) || guess_by_scanning(walk)));

    if (has_moved)
        walk->frame.is_guess = true;
    else if (walk->end != STACK_COMPLETE)
        walk->end = reason;
    return has_moved;
}
