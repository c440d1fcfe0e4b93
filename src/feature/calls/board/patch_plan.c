#include "feature/calls/board/patch_plan.h"

enum {
    LEAST_COMPUTED_LABELS = 8, /* so many make an interpreter, whose indirect jumps stay in it */
};

static bool is_hooked(const struct code_range *range)
{
    return range && range->is_chosen && !range->is_part && !range->refusal;
}

static size_t skip_landing_pads(const struct code_map *map, size_t offset, unsigned mode)
{
    for (struct scanned_instruction pad; (pad = code_map_decode(map, offset, mode)).is_landing_pad;)
        offset += pad.plain.size;
    return offset;
}

static void add_point(struct patch_plan *plan, unsigned kind, size_t offset,
                      const struct code_range *range, uint32_t target, uint32_t row)
{
    vec_push(&plan->points, (struct hook_point){(uint32_t)offset, range->start, row, target,
                                                (uint8_t)kind, false});
}

/* The PLT stub that a branch leads to, or NULL. */
static const struct symbol_entry *plt_stub_of(const struct code_map *map, uint32_t target)
{
    return target == UINT32_MAX ? NULL : symbol_table_cover(&map->plt, map->address + target);
}

/* The function that a range is, or is a part of. */
static struct code_range *owner_of(const struct code_map *map, struct code_range *range)
{
    return range->is_part ? code_map_range_from(map, range->parent) ?: range : range;
}

/* A call needs a frame, so a jump to the entry straight after one has ended with an epilogue. */
static bool follows_a_call(const struct code_map *map, const struct code_branch *branch)
{
    uint32_t offset = branch->offset;

    while (!(map->marks[offset] & MARK_TARGET))
        offset--;
    return branch > map->branches.items && branch[-1].flow == FLOW_CALL &&
           branch[-1].offset + branch[-1].size == offset;
}

static void add_jump(struct patch_plan *plan, const struct code_branch *branch,
                     struct code_range *range)
{
    const struct code_map *map = plan->map;
    struct code_range *owner = owner_of(map, range),
                      *target = code_map_range_at(map, branch->target);
    const struct symbol_entry *stub = plt_stub_of(map, branch->target);

    if (target == owner && branch->target == owner->entry &&
        (owner->entry != owner->start || !follows_a_call(map, branch))) {
        if (is_hooked(owner))
            add_point(plan, POINT_LOOP, branch->offset, owner, 0, 0);
        return;
    }
    if (target ? target->is_part || target->start != branch->target
               : branch->flow == FLOW_INDIRECT && range->labels >= LEAST_COMPUTED_LABELS &&
                     !range->has_table_switch)
        return;
    owner->has_tail_call = true;
    if (branch->flow == FLOW_INDIRECT || is_hooked(target) ||
        (stub && stub->name == PLT_IS_CHOSEN) || (plan->is_timed && is_hooked(owner)))
        add_point(plan, CALL_HOOK_TAIL, branch->offset, owner, branch->target, branch->size);
}

static void add_function_points(struct patch_plan *plan)
{
    const struct code_map *map = plan->map;

    vec_each (range, &map->ranges) {
        range->entry = (uint32_t)skip_landing_pads(map, range->start, range->mode);
        range->is_chosen &= map->address + range->start + range->mode != map->binary->entry;
        if (is_hooked(range) && range->entry - range->start >= range->size)
            range->refusal = TOO_SHORT;
        if (is_hooked(range))
            add_point(plan, CALL_HOOK_ENTRY, range->entry, range, 0, 0);
    }
    vec_each (branch, &map->branches) {
        struct code_range *range = code_map_range_at(map, branch->offset);

        if (!range || branch->flow == FLOW_CALL)
            continue;
        if (branch->flow != FLOW_RETURN)
            add_jump(plan, branch, range);
        else if (branch->popped == UINT8_MAX)
            owner_of(map, range)->is_open = true;
        else if (plan->is_timed && is_hooked(owner_of(map, range)))
            add_point(plan, CALL_HOOK_EXIT, branch->offset, owner_of(map, range), branch->offset,
                      branch->popped * map->binary->arch->word_size);
    }
}

/* The hooks on its own return instructions are all that most functions need. */
static bool needs_return_hook(const struct code_range *callee)
{
    return callee && (callee->is_landing ||
                      (is_hooked(callee) && (callee->has_tail_call || callee->is_open)));
}

static void add_return_points(struct patch_plan *plan)
{
    const struct code_map *map = plan->map;
    bool hooks_indirect_calls =
        !vec_any(range, &map->ranges, is_hooked(range)) || /* it may call a plug-in's */
        vec_any(range, &map->ranges, is_hooked(range) && needs_return_hook(range)) ||
        vec_any(stub, &map->plt.entries, stub->name == PLT_IS_CHOSEN);

    vec_each (branch, &map->branches) {
        const struct code_range *range = code_map_range_at(map, branch->offset);
        const struct symbol_entry *stub = plt_stub_of(map, branch->target);
        uint32_t place = branch->offset + branch->size;

        if (branch->flow == FLOW_CALL && range && place - range->start < range->size &&
            (stub ? stub->name != PLT_IS_OTHER
             : branch->target == UINT32_MAX
                 ? hooks_indirect_calls
                 : needs_return_hook(code_map_range_from(map, branch->target))))
            add_point(plan, CALL_HOOK_RETURN, skip_landing_pads(map, place, range->mode), range,
                      place, 0);
    }
}

static void note_failure(const struct code_map *map, const struct hook_point *point)
{
    struct code_range *range = code_map_range_from(map, point->function);
    bool is_fixed = map->marks[point->offset] & MARK_FIXED;

    if (point->kind == POINT_LOOP)
        range->refusal = JUMPED_INTO;
    else if (point->kind != CALL_HOOK_ENTRY)
        range->is_open |= point->kind != CALL_HOOK_RETURN;
    else if (is_fixed)
        range->refusal = "its first instruction must stay in place, or another hook has it";
    else
        range->refusal = range->size < map->ops->jump_size
                             ? TOO_SHORT
                             : "there is no room for a jump at its entry";
}

/* Islands come last, so that they take no padding which a short function needs. */
static void place_points(struct patch_plan *plan, size_t first)
{
    for (int uses_islands = 0; uses_islands < 2; uses_islands++) {
        for (size_t i = first; i < plan->points.count; i++) {
            struct hook_point *point = &plan->points.items[i];

            point->is_placed =
                point->is_placed || (patch_stubs_can_call(plan, point) &&
                                     patch_room_take(plan, point->offset, uses_islands));
            if (uses_islands && !point->is_placed)
                note_failure(plan->map, point);
        }
    }
}

static uint64_t slot_of(const struct patch_plan *plan, const struct symbol_entry *stub)
{
    const struct code_map *map = plan->map;
    const struct binary_ops *ops = map->binary->arch->binaries;
    struct plt_stub found;

    for (uint64_t address = stub->start; address < stub->start + stub->size;
         address += ops->plt_alignment) {
        if (ops->decode_plt_stub(&map->code, (size_t)(address - map->address), address, &found))
            return found.slot - map->address + plan->address;
    }
    return 0;
}

static void give_row(struct patch_plan *plan, struct hook_point *point)
{
    const struct code_map *map = plan->map;
    const struct code_range *range = code_map_range_at(map, point->offset);
    const struct symbol_entry *stub = plt_stub_of(map, point->target);
    struct known_row row = {plan->address + range->start,
                            0,
                            {(uint32_t)plan->address + range->start + range->mode, range->size},
                            point->kind == CALL_HOOK_TAIL};

    if (row.is_tail_call) {
        row.address = plan->address + point->offset + point->row;
        row.slot = stub ? slot_of(plan, stub) : 0;
    } else if (range->is_open) {
        point->kind = CALL_HOOK_OPEN_ENTRY;
    }
    point->row = plan->first_row + (uint32_t)plan->rows.count;
    vec_push(&plan->rows, row);
}

/* At one instruction, a call returns first, and a branch comes last. */
static int by_place(const void *left, const void *right)
{
    const struct hook_point *first = left, *second = right;

    return COMPARE(first->offset, second->offset)
               ?: COMPARE(first->kind == CALL_HOOK_RETURN ? -1 : first->kind,
                          second->kind == CALL_HOOK_RETURN ? -1 : second->kind);
}

void patch_plan_make(struct patch_plan *plan)
{
    size_t kept = 0;

    add_function_points(plan);
    place_points(plan, 0);

    size_t placed = plan->points.count;

    if (plan->is_timed)
        add_return_points(plan);
    place_points(plan, placed);
    vec_each (point, &plan->points) {
        struct code_range *range = code_map_range_from(plan->map, point->function);
        bool needs_row = point->kind <= CALL_HOOK_TAIL,
             is_full = needs_row && plan->rows.count >= plan->row_limit;

        if (is_full && point->kind == CALL_HOOK_ENTRY)
            range->refusal = range->refusal ?: "too many functions are chosen";
        if (!point->is_placed || is_full ||
            (range->refusal && point->kind != CALL_HOOK_TAIL && point->kind != CALL_HOOK_RETURN))
            continue;
        if (needs_row)
            give_row(plan, point);
        plan->points.items[kept++] = *point;
    }
    plan->points.count = kept;
    vec_sort(&plan->points, by_place);
}

void patch_plan_free(struct patch_plan *plan)
{
    vec_free(&plan->rows);
    vec_free(&plan->points);
    map_free(&plan->islands);
    map_free(&plan->past_entries);
    buffer_free(&plan->scratch);
}
