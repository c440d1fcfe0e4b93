/* Finds the bytes for each jump to a stub. No branch may lead into the middle of moved bytes. */
#include "feature/calls/board/patch_plan.h"

enum {
    SHORT_JUMP_SIZE = 2,
};

/* Bytes that move to a stub together. */
struct run {
    size_t start, end;
    unsigned mode;
};

/* The end of the instruction or IT block at `offset`, or 0 if that cannot move. */
static size_t movable_end(struct patch_plan *plan, size_t offset, unsigned mode, bool may_call)
{
    const struct code_map *map = plan->map;
    struct mover mover = {map->code, plan->address + mode, &plan->scratch, plan->address, 0, 0};
    size_t end = offset;

    do {
        struct probed_instruction decoded = code_map_decode(map, end, mode).plain;

        plan->scratch.size = 0;
        if (!(map->marks[end] & MARK_START) || (decoded.flow == FLOW_CALL && !may_call) ||
            !map->ops->move(&mover, end))
            return 0;
        end += decoded.size;
    } while (mover.state);
    for (size_t i = offset; i < end; i++) {
        if (map->marks[i] & (MARK_FIXED | MARK_ISLAND | (i > offset ? MARK_TARGET : 0)))
            return 0;
    }
    return end;
}

/* The start of the instruction or IT block that holds the byte. */
static size_t start_of(const struct code_map *map, size_t offset)
{
    while (offset && (map->marks[offset] & (MARK_START | MARK_JOINED)) != MARK_START &&
           !(map->marks[offset] & (MARK_FIXED | MARK_DEAD)))
        offset--;
    return offset;
}

static bool grow_forwards(struct patch_plan *plan, struct run *run, bool may_call)
{
    const unsigned mark = plan->map->marks[run->end];
    size_t end = 0;

    if (mark & (MARK_TARGET | MARK_FIXED) || (mark & MARK_ISLAND && !(mark & MARK_TAKEN)))
        return false;
    end = mark & (MARK_TAKEN | MARK_DEAD) ? run->end + 1
                                          : movable_end(plan, run->end, run->mode, may_call);
    run->end = end ?: run->end;
    return end;
}

static bool grow_backwards(struct patch_plan *plan, struct run *run)
{
    const uint8_t *marks = plan->map->marks;
    size_t start = run->start - 1;

    if (marks[run->start] & MARK_TARGET || !run->start)
        return false;
    if (!(marks[start] & MARK_TAKEN) &&
        movable_end(plan, start = start_of(plan->map, start), run->mode, false) != run->start)
        return false;
    run->start = start;
    return true;
}

/* Padding, or bytes of a run that its own jump leaves over. */
static bool is_free_for_island(const struct code_map *map, size_t offset)
{
    const size_t size = map->ops->jump_size;

    for (size_t i = offset; i < offset + size; i++) {
        const unsigned mark = map->marks[i];

        if (mark & (MARK_ISLAND | MARK_FIXED | MARK_TARGET) || !(mark & (MARK_TAKEN | MARK_DEAD)))
            return false;
        for (size_t back = 1; mark & MARK_TAKEN && back <= size; back++) {
            if (!(map->marks[i - back] & MARK_TAKEN) ||
                (back < size && map->marks[i - back] & MARK_TARGET))
                return false;
        }
    }
    return true;
}

/* Moves the instructions from `offset` on, to make room for an island. Unreached code stays. */
static bool evict(struct patch_plan *plan, size_t offset, unsigned mode)
{
    const struct code_map *map = plan->map;
    const struct code_range *range = code_map_range_at(map, offset);
    size_t end = offset, block = offset;

    if (!range || range->mode != mode || map->marks[offset] & MARK_JOINED)
        return false;
    while (end < offset + 2U * map->ops->jump_size) {
        if (map->marks[end] & (MARK_TAKEN | (end > offset ? MARK_TARGET : 0)) ||
            !(end = movable_end(plan, end, mode, false)))
            return false;
    }
    while (!(map->marks[block] & MARK_TARGET))
        block--;
    if (map->marks[block] & MARK_PRESUMED)
        return false;
    code_map_mark(map, offset, end - offset, MARK_TAKEN);
    return true;
}

/* Searches outwards, first for free bytes. Returns 0 if there is no place. */
static size_t find_island(struct patch_plan *plan, const struct run *run)
{
    const struct code_map *map = plan->map;
    const size_t reach = map->ops->short_reach[run->mode], size = map->ops->jump_size;

    for (int evicts = 0; evicts < 2; evicts++) {
        for (size_t distance = 0; distance <= reach; distance += 1 + run->mode) {
            for (int side = 0; side < 2; side++) {
                size_t island = side ? run->start - distance : run->start + distance;

                if (island >= size && island < map->code.size - size &&
                    (evicts ? evict(plan, island - size, run->mode)
                            : is_free_for_island(map, island)))
                    return island;
            }
        }
    }
    return 0;
}

bool patch_room_take(struct patch_plan *plan, size_t offset, bool may_use_island)
{
    const struct code_map *map = plan->map;
    const struct code_range *range = code_map_range_at(map, offset);
    struct run run = {start_of(map, offset), 0, range ? range->mode : 0};

    /* Whatever has been taken has its jump already. */
    if (map->marks[offset] & MARK_TAKEN)
        return true;
    if (!range || !(run.end = movable_end(plan, run.start, run.mode, true)) || run.end <= offset)
        return false;

    /* A moved call costs a mispredicted return. */
    while (run.end - run.start < map->ops->jump_size &&
           (grow_forwards(plan, &run, false) || grow_backwards(plan, &run) ||
            grow_forwards(plan, &run, true)))
        continue;
    if (run.end - run.start >= map->ops->jump_size) {
        code_map_mark(map, run.start, run.end - run.start, MARK_TAKEN);
        return true;
    }
    if (!may_use_island || run.end - run.start < SHORT_JUMP_SIZE)
        return false;

    /* The island must not take the padding that this run has just counted on. */
    code_map_mark(map, run.start, run.end - run.start, MARK_TAKEN);

    size_t island = find_island(plan, &run);

    for (size_t i = run.start; !island && i < run.end; i++)
        map->marks[i] &= (uint8_t)~MARK_TAKEN;
    if (island) {
        code_map_mark(map, island, map->ops->jump_size, MARK_ISLAND);
        map_put(&plan->islands, run.start)->number = island;
    }
    return island;
}
