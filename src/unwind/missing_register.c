#include "unwind/missing_register.h"

enum {
    SCAN_WORDS = 4096,
    CONFIRMING_STEPS = 32,
};

static bool is_unknown(const struct walk *walk, struct place place)
{
    return place.base < REGISTER_LIMIT && !(walk->frame.known & REGISTER_BIT(place.base));
}

static bool lacks_register(const struct walk *walk)
{
    const struct frame_rule *rule = walk->at.rule;

    return rule && rule->kind == RULE_STEP &&
           (is_unknown(walk, rule->cfa) || is_unknown(walk, rule->return_address));
}

/* After a stale return address, the next steps soon meet a word that is no return address. */
static bool leads_on(struct walk trial)
{
    trial.is_trial = true;
    for (unsigned i = 0; i < CONFIRMING_STEPS; i++) {
        if (!walk_step(&trial) && !walk_guess(&trial))
            return trial.end != STACK_BAD_FRAME ||
                   (is_unknown(&trial, trial.at.rule->cfa) && lacks_register(&trial));
        if (!trial.at.rule || (trial.frame.is_return_address && !trial.at.rule->is_return_site &&
                               trial.at.rule->kind == RULE_STEP))
            return false;
    }
    return true;
}

/* Steps as if `address` were the CFA's unknown register, or else held the return address. */
static bool try_address(struct walk *trial, uint64_t address)
{
    const struct arch_ops *arch = trial->input.arch;
    const struct frame_rule *rule = trial->at.rule;
    int32_t word = (int32_t)arch->word_size;
    struct frame_rule scan = {.kind = RULE_STEP,
                              .origin = ORIGIN_GUESS,
                              .cfa =
                                  place_at(arch->frames->stack_pointer,
                                           (int32_t)(address - walk_stack_pointer(trial)) + word),
                              .return_address = place_loaded(CFA, -word)};

    if (is_unknown(trial, rule->cfa)) {
        trial->frame.values[rule->cfa.base] = address;
        trial->frame.known |= REGISTER_BIT(rule->cfa.base);
        return walk_apply(trial, rule, true);
    }

    /* arm64's frame records are not at the top of their frames. */
    bool has_records =
        arch->frames->frame_pointer != NO_REGISTER && arch->frames->link_register != NO_REGISTER;

    if (has_records)
        rule_restore(&scan, arch->frames->frame_pointer, place_loaded(CFA, -2 * word));
    trial->frame.known = REGISTER_BIT(arch->frames->stack_pointer);
    if (!walk_apply(trial, &scan, true))
        return false;
    trial->frame.is_stack_pointer_low = has_records;
    return true;
}

bool missing_register_guess(struct walk *walk)
{
    uint64_t address = walk_stack_pointer(walk), word;

    if (!lacks_register(walk))
        return false;
    for (unsigned i = 0; i < SCAN_WORDS && walk_read(&walk->input, address, &word); i++) {
        struct walk trial = *walk;

        if (try_address(&trial, address) && leads_on(trial)) {
            *walk = trial;
            walk->frame.is_guess = true;
            return true;
        }
        address += walk->input.arch->word_size;
    }
    return false;
}
