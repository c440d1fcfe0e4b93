#include "event/probe/function_exits.h"

#include "base/map.h"
#include "base/text.h"

enum {
    LOOK_BACK = 8, /* instructions, for what leads up to a jump */
    PART_LIMIT = 64,
    TAIL_CALLEE_LIMIT = 32,
    RETURN_SITE_LIMIT = 256,
};

/* One function's code. */
struct body {
    struct function_parts *file;
    uint64_t entry;
    bool is_go;
    VEC(struct function_part) parts;
    instruction_vec instructions;
    struct map jump_targets;
};

static void body_free(struct body *body)
{
    vec_free(&body->parts);
    vec_free(&body->instructions);
    map_free(&body->jump_targets);
}

static bool body_holds(const struct body *body, uint64_t address)
{
    return vec_any(part, &body->parts, address >= part->start && address < part->end);
}

/* The instruction `distance` before `last`. NULL if it may branch, or is too far back. */
static const struct probed_instruction *
leading_up_to(const struct body *body, const struct placed_instruction *last, size_t distance)
{
    if (distance > LOOK_BACK || distance > (size_t)(last - body->instructions.items))
        return NULL;
    last -= distance;
    return last->is.flow == FLOW_NEXT ? &last->is : NULL;
}

/* Some compilers leave epilogues out of the unwind tables, so this looks for a pop too. */
static bool is_within_frame(const struct body *body, const struct placed_instruction *jump)
{
    const struct probed_instruction *before;

    for (size_t i = 1; (before = leading_up_to(body, jump, i)); i++) {
        if (before->popped > 0)
            return false;
    }
    return function_has_frame_at(body->file, jump->address);
}

static bool is_switch(const struct body *body, const struct placed_instruction *jump)
{
    const struct probed_instruction *before;
    struct cursor table = elf_image_cursor_at(body->file->image, jump->is.table);

    for (size_t i = 1; (before = leading_up_to(body, jump, i)); i++) {
        if (before->sum_register != NO_REGISTER && before->sum_register == jump->is.jump_register)
            return true;
    }
    return jump->is.is_switch || body->is_go || is_within_frame(body, jump) ||
           (jump->is.table && body_holds(body, cursor_u64(&table)));
}

/* Whether a jump out of the known parts leads to more of the same function. */
static bool leads_to_own_part(const struct body *body, const struct placed_instruction *jump,
                              const struct function_part *part)
{
    if (part->start != instruction_target(jump))
        return true;
    if (part->name)
        return strstr(part->name, ".cold") || text_starts_with(part->name, "OUTLINED_FUNCTION");
    return is_within_frame(body, jump) ||
           (jump->is.is_conditional && !body->file->ops->skips_untaken_probes);
}

static const char *add_part(struct body *body, struct function_part part)
{
    const char *obstacle = function_part_decode(body->file, &part, &body->instructions);

    vec_push(&body->parts, part);
    return body->parts.count > PART_LIMIT ? "it jumps into too many other functions" : obstacle;
}

/* A jump table or a landing pad may be the only way into FUNCTION.cold. */
static const char *add_cold_part(struct body *body)
{
    const struct symbol_table *symbols = &body->file->symbols;
    AUTO_FREE char *cold = string_format("%s.cold", body->parts.items->name ?: "");
    uint64_t start = 0;
    unsigned count = 0;

    vec_each (entry, &symbols->entries) {
        if (text_starts_with(symbol_table_name(symbols, entry), cold)) {
            start = entry->start;
            count++;
        }
    }
    return count == 1 && !body_holds(body, start)
               ? add_part(body, function_part_at(body->file, start))
               : NULL;
}

/* Decoding that has lost its way shows as a jump into the middle of an instruction. */
static const char *check_jump_targets(const struct body *body)
{
    vec_each (instruction, &body->instructions) {
        for (unsigned i = 1; i < instruction->is.size; i++) {
            /* Old C libraries jump over a LOCK prefix. */
            if (map_find(&body->jump_targets, instruction->address + i) &&
                (i > 1 || instruction->is.is_probeable))
                return "it jumps into the middle of an instruction";
        }
    }
    return NULL;
}

static const char *body_read(struct body *body, struct function_parts *file, uint64_t start)
{
    struct function_part first = function_part_at(file, start);

    *body = (struct body){.file = file, .entry = start, .is_go = function_is_go(file, start)};
    if (first.start != start)
        return "that address is not the start of a function";

    const char *obstacle = add_part(body, first) ?: add_cold_part(body);

    for (size_t i = 0; !obstacle && i < body->instructions.count; i++) {
        const struct placed_instruction *jump = &body->instructions.items[i];
        uint64_t target = instruction_target(jump);

        if (jump->is.flow != FLOW_JUMP)
            continue;
        map_put(&body->jump_targets, target);
        if (body_holds(body, target) || function_stub_name(file, target))
            continue;

        struct function_part part = function_part_at(file, target);

        if (leads_to_own_part(body, jump, &part))
            obstacle = add_part(body, part);
    }
    return obstacle ?: check_jump_targets(body);
}

/* Whether the code at `address` runs straight on to a jump back to the function's start. */
static bool restarts_function(const struct body *body, uint64_t address)
{
    const struct placed_instruction *end = vec_find(
        next, &body->instructions,
        next->address >= address && next->is.flow != FLOW_NEXT && next->is.flow != FLOW_CALL);

    return end && end->is.flow == FLOW_JUMP && instruction_target(end) == body->parts.items->start;
}

static void skip_stack_check(struct body *body)
{
    vec_each (next, &body->instructions) {
        if (!body->is_go || next->is.saves_link || next - body->instructions.items > 2 * LOOK_BACK)
            return;
        if (next->is.flow == FLOW_NEXT)
            continue;
        if (next->is.flow != FLOW_JUMP || !restarts_function(body, instruction_target(next)))
            return;
        body->entry = next->address + next->is.size;
    }
}

uint64_t function_entry(struct function_parts *parts, uint64_t start)
{
    AUTO_FREE_WITH(body_free) struct body body = {.entry = start};

    if (function_is_go(parts, start) && !body_read(&body, parts, start))
        skip_stack_check(&body);
    return body.entry;
}

/* PLACE_ENTRY for an instruction that stays in the function. */
static enum probe_place place_of(const struct body *body, const struct placed_instruction *next)
{
    switch (next->is.flow) {
    case FLOW_RETURN:
        return PLACE_RETURN;
    case FLOW_INDIRECT:
        return is_switch(body, next) ? PLACE_ENTRY : PLACE_TAIL_CALL;
    case FLOW_JUMP:
        if (instruction_target(next) == body->entry)
            return PLACE_RESTART;
        return body_holds(body, instruction_target(next)) ? PLACE_ENTRY : PLACE_TAIL_CALL;
    default:
        return PLACE_ENTRY;
    }
}

/* The kernel cannot probe RETAA and its like, but the instruction before one serves as well. */
static const char *add_exit(const struct body *body, const struct placed_instruction *exit,
                            enum probe_place place, exit_vec *exits)
{
    if (!exit->is.is_probeable) {
        const struct probed_instruction *before = leading_up_to(body, exit, 1);

        if (!before || !before->is_probeable || before->moves_stack_freely ||
            (place == PLACE_TAIL_RETURN && !before->keeps_result) ||
            map_find(&body->jump_targets, exit->address))
            return "it leaves by an instruction that the kernel cannot probe";
        exit--;
        place = place == PLACE_RETURN && !before->keeps_result ? PLACE_EARLY_RETURN : place;
    }
    vec_push(exits, (struct function_exit){.place = place, .probed = *exit});
    return NULL;
}

/* The functions that tail calls lead to. The first is the probed one. */
struct callees {
    VEC(uint64_t) starts;
    string_vec imports;
    bool has_unknown;
};

static void note_callee(struct callees *callees, const struct body *body,
                        const struct placed_instruction *jump)
{
    uint64_t start = instruction_target(jump);
    const char *stub = jump->is.flow == FLOW_JUMP ? function_stub_name(body->file, start) : NULL;

    /* The loader may bind a stub to another file's function, so its callee is never certain. */
    if (stub) {
        callees->has_unknown = true;
        if (!(start = function_exported_as(body->file, stub))) {
            vec_push(&callees->imports, stub);
            return;
        }
    }
    if (vec_any(known, &callees->starts, *known == start && jump->is.flow == FLOW_JUMP))
        return;
    if (jump->is.flow != FLOW_JUMP || callees->starts.count > TAIL_CALLEE_LIMIT)
        callees->has_unknown = true;
    else
        vec_push(&callees->starts, start);
}

static void follow_callee(struct function_parts *file, uint64_t start, struct callees *callees,
                          exit_vec *exits)
{
    AUTO_FREE_WITH(body_free) struct body body = {0};

    if (body_read(&body, file, start)) {
        callees->has_unknown = true;
        body.instructions.count = 0;
    }
    vec_each (next, &body.instructions) {
        enum probe_place place = place_of(&body, next);

        if (place == PLACE_TAIL_CALL)
            note_callee(callees, &body, next);
        else if (place == PLACE_RETURN && add_exit(&body, next, PLACE_TAIL_RETURN, exits))
            callees->has_unknown = true;
    }
}

void function_callee_returns(struct function_parts *parts, uint64_t start, exit_vec *exits)
{
    struct callees callees = {0};

    vec_push(&callees.starts, start);
    for (size_t i = 0; i < callees.starts.count; i++)
        follow_callee(parts, callees.starts.items[i], &callees, exits);
    vec_free(&callees.starts);
    vec_free(&callees.imports);
}

/* Returns whether there are any. */
static bool add_return_sites(const struct function_parts *file, uint64_t start, exit_vec *exits)
{
    AUTO_FREE instruction_vec sites = {0};

    function_return_sites(file, start, &sites);
    vec_each (site, &sites) {
        struct placed_instruction probed = {site->address, {.popped = -file->ops->call_pushes}};

        if (site->is.is_probeable && site - sites.items < RETURN_SITE_LIMIT &&
            !(site->is.is_conditional && file->ops->skips_untaken_probes))
            vec_push(exits, (struct function_exit){PLACE_TAIL_RETURN, probed, true, NULL});
    }
    return sites.count > 0;
}

const char *function_exits_find(struct function_parts *parts, uint64_t start,
                                struct function_exits *exits)
{
    struct callees callees = {0};
    AUTO_FREE_WITH(body_free) struct body body = {0};
    const char *obstacle = body_read(&body, parts, start);

    *exits = (struct function_exits){0};
    vec_push(&callees.starts, start);
    if (!obstacle)
        skip_stack_check(&body);
    vec_each (next, &body.instructions) {
        enum probe_place place = obstacle ? PLACE_ENTRY : place_of(&body, next);
        bool may_stay = next->is.is_conditional && !parts->ops->skips_untaken_probes;

        if (place == PLACE_ENTRY)
            continue;
        obstacle = add_exit(&body, next, place,
                            place == PLACE_RESTART || may_stay ? &exits->auxiliary : &exits->own);
        if (place == PLACE_TAIL_CALL) {
            note_callee(&callees, &body, next);
            exits->misses_some |= may_stay;
        }
    }
    for (size_t i = 1; !obstacle && i < callees.starts.count; i++)
        follow_callee(parts, callees.starts.items[i], &callees, &exits->auxiliary);

    /*
     * If a tail callee is unknown, probe the places that the function returns to instead. Then an
     * import such as malloc needs no probe, unless other files may call this function too.
     */
    if (!obstacle && callees.has_unknown && add_return_sites(parts, start, &exits->auxiliary) &&
        !function_exported_as(parts, body.parts.items->name ?: ""))
        callees.imports.count = 0;
    exits->imports = callees.imports;
    vec_free(&callees.starts);
    return obstacle;
}

void function_exits_free(struct function_exits *exits)
{
    vec_free(&exits->own);
    vec_free(&exits->auxiliary);
    vec_free(&exits->imports);
}
