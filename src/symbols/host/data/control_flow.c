#include "symbols/host/data/control_flow.h"

enum {
    DISPATCH_BLOCK = 2, /* before ordering: it stands between computed jumps and their targets */
    MOST_BLOCKS = 30000,
    MOST_STEPS = 20000000
};

uint32_t line_at(const struct disassembly *code, uint64_t address)
{
    const struct code_line *lines = code->lines.items;

    if (address < lines->address)
        return 0;
    return address < vec_last(&code->lines)->address + vec_last(&code->lines)->size
               ? code->line_of_byte[address - lines->address]
               : (uint32_t)code->lines.count;
}

static uint32_t target_line(const struct disassembly *code, const struct code_line *line)
{
    uint32_t target = line->has_target && !line->linked_name && line->effect->flow == EFFECT_JUMPS
                          ? line_at(code, line->target)
                          : NO_INDEX;

    return target < code->lines.count && code->lines.items[target].address == line->target
               ? target
               : NO_INDEX;
}

static bool ends_block(const struct effect *effect)
{
    return effect->flow == EFFECT_JUMPS || effect->flow == EFFECT_RETURNS;
}

static void split_blocks(struct control_flow *flow, const struct disassembly *code)
{
    AUTO_FREE bool *is_target = memory_alloc(code->lines.count + 1, sizeof(bool));
    bool is_open = false, is_reached = true;

    vec_reserve(&flow->block_of_line, code->lines.count);
    vec_reserve(&flow->blocks, code->lines.count / 3);
    vec_each (line, &code->lines) {
        uint32_t target = target_line(code, line);

        is_target[target == NO_INDEX ? code->lines.count : target] = true;
    }
    vec_extend(&flow->blocks, DISPATCH_BLOCK + 1);
    for (uint32_t i = 0; i < code->lines.count; i++) {
        const struct code_line *line = &code->lines.items[i];

        is_reached |= is_target[i];
        if (line->is_data || (!is_reached && line->effect->flow == EFFECT_PADS)) {
            vec_push(&flow->block_of_line, NO_INDEX);
            is_open = is_reached = false;
            continue;
        }
        if (!is_open || is_target[i])
            vec_push(&flow->blocks, (struct block){.first = i});
        vec_last(&flow->blocks)->end = i + 1;
        vec_push(&flow->block_of_line, (uint32_t)flow->blocks.count - 1);
        is_open = !ends_block(line->effect);
        is_reached = is_open || line->effect->is_conditional;
    }
}

static void add_edge(struct control_flow *flow, uint32_t from, uint32_t to)
{
    if (to == NO_INDEX)
        return;
    vec_push(&flow->blocks.items[from].successors, to);
    vec_push(&flow->blocks.items[to].predecessors, from);
}

/* A computed jump after the frame is released is a tail call. */
static bool releases_frame(const struct disassembly *code, const struct block *block)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct effect *effect = code->lines.items[i].effect;

        if (effect->operation == OPERATION_SUM && effect->target == code->stack_pointer &&
            effect->value.offset > 0)
            return true;
    }
    return false;
}

static void link_blocks(struct control_flow *flow, const struct disassembly *code)
{
    const uint32_t *block_of = flow->block_of_line.items;

    add_edge(flow, ENTRY_BLOCK, block_of[0]);
    for (uint32_t id = DISPATCH_BLOCK + 1; id < flow->blocks.count; id++) {
        const struct block *block = &flow->blocks.items[id];
        const struct code_line *last = &code->lines.items[block->end - 1];
        uint32_t target = target_line(code, last);

        if ((!ends_block(last->effect) || last->effect->is_conditional) &&
            block->end < code->lines.count)
            add_edge(flow, id, block_of[block->end]);
        if (target != NO_INDEX)
            add_edge(flow, id, block_of[target]);
        else if (last->effect->flow == EFFECT_JUMPS && !last->has_target && !last->linked_name &&
                 !releases_frame(code, block))
            add_edge(flow, id, DISPATCH_BLOCK);
    }
}

/* Appends the unseen blocks that `start` leads to, in postorder. */
static void search(const struct control_flow *flow, uint32_t start, bool *seen, index_vec *order)
{
    struct place_on_path {
        uint32_t block, next;
    };
    AUTO_FREE VEC(struct place_on_path) path = {0};

    if (!seen[start])
        vec_push(&path, {start, 0});
    seen[start] = true;
    while (path.count) {
        const index_vec *successors = &flow->blocks.items[vec_last(&path)->block].successors;

        if (vec_last(&path)->next == successors->count) {
            vec_push(order, path.items[--path.count].block);
            continue;
        }

        uint32_t next = successors->items[vec_last(&path)->next++];

        if (!seen[next])
            vec_push(&path, {next, 0});
        seen[next] = true;
    }
}

/* Jump tables are not read: what no branch leads to is taken for a computed jump's target. */
static void link_unreached(struct control_flow *flow)
{
    AUTO_FREE bool *seen = memory_alloc(flow->blocks.count, sizeof(bool));
    AUTO_FREE index_vec order = {0};

    search(flow, ENTRY_BLOCK, seen, &order);
    if (!seen[DISPATCH_BLOCK])
        add_edge(flow, 0, DISPATCH_BLOCK);
    for (int takes_any = 0; takes_any < 2; takes_any++) {
        for (uint32_t id = DISPATCH_BLOCK + 1; id < flow->blocks.count; id++) {
            if (seen[id] || (!takes_any && flow->blocks.items[id].predecessors.count))
                continue;
            add_edge(flow, DISPATCH_BLOCK, id);
            search(flow, id, seen, &order);
        }
    }
}

static void order_blocks(struct control_flow *flow)
{
    size_t count = flow->blocks.count;
    AUTO_FREE bool *seen = memory_alloc(count, sizeof(bool));
    AUTO_FREE uint32_t *rank = memory_alloc(count, sizeof(*rank));
    AUTO_FREE struct block *blocks = memory_copy(flow->blocks.items, count * sizeof(*blocks));
    AUTO_FREE index_vec order = {0};

    /* What is searched last comes first, so the entry keeps its number. */
    seen[ENTRY_BLOCK] = seen[0] = true;
    vec_each (next, &blocks[0].successors)
        search(flow, *next, seen, &order);
    seen[ENTRY_BLOCK] = false;
    search(flow, ENTRY_BLOCK, seen, &order);
    add_edge(flow, 0, ENTRY_BLOCK);
    memcpy(blocks, flow->blocks.items, (ENTRY_BLOCK + 1) * sizeof(*blocks));
    for (size_t i = 0; i < order.count; i++)
        rank[order.items[i]] = (uint32_t)(order.count - i);
    for (size_t id = 0; id < count; id++) {
        vec_each (other, &blocks[id].predecessors)
            *other = rank[*other];
        vec_each (other, &blocks[id].successors)
            *other = rank[*other];
        blocks[id].dominator = id ? NO_INDEX : 0;
        blocks[id].loop = NO_INDEX;
        flow->blocks.items[rank[id]] = blocks[id];
    }
    vec_each (block, &flow->block_of_line)
        *block = *block == NO_INDEX ? NO_INDEX : rank[*block];
}

/* Cooper, Harvey and Kennedy's iteration. */
static bool find_dominators(struct control_flow *flow, size_t *steps)
{
    struct block *blocks = flow->blocks.items;

    for (bool has_changed = true; has_changed && *steps < MOST_STEPS;) {
        has_changed = false;
        for (uint32_t id = 1; id < flow->blocks.count && *steps < MOST_STEPS; id++) {
            uint32_t common = NO_INDEX;

            vec_each (from, &blocks[id].predecessors) {
                uint32_t other = *from;

                if (blocks[other].dominator == NO_INDEX)
                    continue;
                for (common = common == NO_INDEX ? other : common; common != other; ++*steps) {
                    uint32_t *lower = common > other ? &common : &other;

                    *lower = blocks[*lower].dominator;
                }
            }
            has_changed |= blocks[id].dominator != common;
            blocks[id].dominator = common;
        }
    }
    return *steps < MOST_STEPS;
}

bool block_dominates(const struct control_flow *flow, uint32_t upper, uint32_t lower)
{
    while (lower > upper)
        lower = flow->blocks.items[lower].dominator;
    return lower == upper;
}

/* Walks backwards from the back edges. `marks` has the last header that each block was seen for. */
static void find_cycle(struct control_flow *flow, uint32_t header, uint32_t *marks)
{
    index_vec *cycle = &flow->blocks.items[header].cycle;

    if (!vec_any(from, &flow->blocks.items[header].predecessors, *from >= header))
        return;
    vec_push(cycle, header);
    marks[header] = header;
    for (size_t i = 0; i < cycle->count; i++) {
        vec_each (from, &flow->blocks.items[cycle->items[i]].predecessors) {
            if (marks[*from] != header && (i || *from >= header)) {
                marks[*from] = header;
                vec_push(cycle, *from);
            }
        }
    }
}

/* Inner loops must be added first. */
static void add_loop(struct control_flow *flow, const struct disassembly *code, uint32_t header)
{
    uint32_t id = (uint32_t)flow->loops.count;
    struct loop *loop = vec_push(&flow->loops, (struct loop){.header = header, .parent = NO_INDEX});

    vec_each (member, &flow->blocks.items[header].cycle) {
        struct block *block = &flow->blocks.items[*member];

        loop->line_count += block->end - block->first;
        if (block->loop == NO_INDEX) {
            block->loop = id;
            for (uint32_t i = block->first; i < block->end; i++)
                loop->has_calls |= code->lines.items[i].effect->flow == EFFECT_CALLS;
        } else if (flow->loops.items[block->loop].parent == NO_INDEX) {
            flow->loops.items[block->loop].parent = id;
            loop->has_inner_loops = true;
        }
    }
}

bool control_flow_build(struct control_flow *flow, const struct disassembly *code)
{
    size_t steps = 0;

    *flow = (struct control_flow){0};
    split_blocks(flow, code);
    if (!code->lines.count || flow->blocks.count > MOST_BLOCKS)
        return false;
    link_blocks(flow, code);
    link_unreached(flow);
    order_blocks(flow);
    if (!find_dominators(flow, &steps))
        return false;

    AUTO_FREE uint32_t *marks = memory_alloc(flow->blocks.count, sizeof(*marks));

    for (uint32_t id = (uint32_t)flow->blocks.count - 1; id && steps < MOST_STEPS; id--) {
        const index_vec *cycle = &flow->blocks.items[id].cycle;

        find_cycle(flow, id, marks);
        steps += 4 * cycle->count;
        /* A cycle that can be entered elsewhere reaches back to the root, and is no loop. */
        if (cycle->count && marks[0] != id)
            add_loop(flow, code, id);
    }
    return steps < MOST_STEPS;
}

void control_flow_free(struct control_flow *flow)
{
    vec_each (block, &flow->blocks) {
        vec_free(&block->predecessors);
        vec_free(&block->successors);
        vec_free(&block->cycle);
    }
    vec_free(&flow->blocks);
    vec_free(&flow->loops);
    vec_free(&flow->block_of_line);
}

bool loop_holds(const struct control_flow *flow, uint32_t loop, uint32_t block)
{
    uint32_t inner = flow->blocks.items[block].loop;

    while (inner < loop)
        inner = flow->loops.items[inner].parent;
    return inner == loop;
}

bool loop_always_runs(const struct control_flow *flow, uint32_t loop, uint32_t block)
{
    uint32_t header = flow->loops.items[loop].header;

    return !vec_any(from, &flow->blocks.items[header].predecessors,
                    *from >= header && !block_dominates(flow, block, *from));
}
