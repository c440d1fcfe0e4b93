#include "symbols/host/data/value_flow.h"

/* Offsets stay far from overflowing, whatever is done with them later. */
#define LARGEST_OFFSET (1LL << 50)

/* The ids of the values that each pass starts with. */
enum {
    ZERO_VALUE = NO_VALUE + 1,
    FIRST_ENTRY_VALUE /* one for each register follows */
};

struct variable_set {
    uint64_t bits[MOST_VARIABLES / 64];
};

bool value_add(struct value *sum, const struct value *more, int64_t factor)
{
    struct value result = {0};
    uint32_t left = 0, right = 0;

    if (__builtin_mul_overflow(more->offset, factor, &result.offset) ||
        __builtin_add_overflow(result.offset, sum->offset, &result.offset) ||
        result.offset > LARGEST_OFFSET || result.offset < -LARGEST_OFFSET ||
        factor != (int32_t)factor)
        return false;
    if (!more->count) {
        sum->offset = result.offset;
        return true;
    }
    while (left < sum->count || right < more->count) {
        uint32_t atom = MIN(left < sum->count ? sum->terms[left].atom : NO_INDEX,
                            right < more->count ? more->terms[right].atom : NO_INDEX);
        int64_t total = 0;

        if (left < sum->count && sum->terms[left].atom == atom)
            total += sum->terms[left++].factor;
        if (right < more->count && more->terms[right].atom == atom)
            total += more->terms[right++].factor * factor;
        if (total && (result.count == MOST_TERMS || total != (int32_t)total))
            return false;
        if (total)
            result.terms[result.count++] = (struct term){atom, (int32_t)total};
    }
    *sum = result;
    return true;
}

static inline uint32_t keep(struct value_flow *flow, struct value value)
{
    vec_push(&flow->values, value);
    return (uint32_t)flow->values.count - 1;
}

static inline uint32_t add_atom(struct value_flow *flow, struct atom atom)
{
    atom.block = flow->block;
    atom.line = flow->line;
    vec_push(&flow->atoms, atom);
    return keep(flow, atom_value((uint32_t)flow->atoms.count - 1));
}

static uint32_t add_opaque(struct value_flow *flow)
{
    return add_atom(flow, (struct atom){.kind = ATOM_OPAQUE});
}

static inline uint32_t read_register(struct value_flow *flow, unsigned number)
{
    if (number >= EFFECT_REGISTERS)
        return number == NO_REGISTER ? ZERO_VALUE : add_opaque(flow);
    if (!flow->state[number])
        flow->state[number] = add_opaque(flow);
    return flow->state[number];
}

struct value value_flow_read(struct value_flow *flow, unsigned number)
{
    uint32_t id = read_register(flow, number);

    return flow->values.items[id];
}

static uint32_t add_sum(struct value_flow *flow, const struct register_sum *sum, uint32_t index)
{
    uint32_t base = read_register(flow, sum->base);
    int64_t offset;

    if (!sum->offset && index == ZERO_VALUE)
        return base;
    if (__builtin_add_overflow(flow->values.items[base].offset, sum->offset, &offset) ||
        offset > LARGEST_OFFSET || offset < -LARGEST_OFFSET)
        return add_opaque(flow);
    if (index == ZERO_VALUE) {
        vec_push(&flow->values, flow->values.items[base])->offset = offset;
        return (uint32_t)flow->values.count - 1;
    }

    struct value value = flow->values.items[base];

    value.offset = offset;

    struct value before = value;

    if (value_add(&value, &flow->values.items[index], sum->scale))
        return keep(flow, value);

    /* With too many terms, the base matters more than what the index is made of. */
    index = add_opaque(flow);
    return value_add(&before, &flow->values.items[index], sum->scale) ? keep(flow, before) : index;
}

static uint32_t multiply(struct value_flow *flow, uint32_t left, uint32_t right)
{
    const struct value *values = flow->values.items;
    uint32_t constant = values[left].count ? right : left;
    struct value product = {0};

    if (!values[constant].count &&
        value_add(&product, &values[left + right - constant], values[constant].offset))
        return keep(flow, product);
    return add_atom(flow, (struct atom){.kind = ATOM_PRODUCT, .inputs = {left, right}});
}

static bool is_same(const struct value_flow *flow, uint32_t left, uint32_t right)
{
    const struct value *values = flow->values.items;

    return left == right || (values_share_terms(&values[left], &values[right]) &&
                             values[left].offset == values[right].offset);
}

static uint32_t select_value(struct value_flow *flow, uint32_t left, uint32_t right)
{
    if (!left || is_same(flow, left, right))
        return right;
    return add_atom(flow, (struct atom){.kind = ATOM_SELECT, .inputs = {left, right}});
}

static uint32_t compute(struct value_flow *flow, const struct effect *effect)
{
    const struct register_sum *sum = &effect->value;
    uint32_t index = effect->operation == OPERATION_MULTIPLE ? add_opaque(flow)
                                                             : read_register(flow, sum->index);

    if (effect->operation == OPERATION_SELECT)
        return select_value(flow, read_register(flow, sum->base), index);
    if (effect->operation == OPERATION_PRODUCT)
        index = multiply(flow, index, read_register(flow, effect->factor));
    if (effect->operation != OPERATION_INSERT)
        return add_sum(flow, sum, index);

    struct value old = value_flow_read(flow, sum->base);
    int64_t kept =
        flow->word_size == 4 ? old.offset & 0xffff : old.offset & ~(0xffffLL << sum->scale);

    return old.count ? add_opaque(flow) : keep(flow, (struct value){.offset = kept + sum->offset});
}

static void write_variable(struct value_flow *flow, unsigned variable, uint32_t value,
                           bool is_conditional)
{
    if (variable >= flow->variable_count)
        return;
    flow->state[variable] =
        is_conditional ? select_value(flow, flow->state[variable], value) : value;
    flow->written[flow->block].bits[variable / 64] |= 1ULL << variable % 64;
}

/* The variable for a place in the frame, or 0. The survey numbers those that it sees written. */
static unsigned find_slot(struct value_flow *flow, const struct value *address, bool may_add)
{
    if (!value_is_offset_from(address, flow->code->stack_pointer))
        return 0;
    if (may_add && flow->is_survey && EFFECT_REGISTERS + flow->slots.count < MOST_VARIABLES) {
        struct map_entry *added = map_put(&flow->slots, (uint64_t)address->offset);

        added->number = added->number ?: EFFECT_REGISTERS + flow->slots.count - 1;
    }

    const struct map_entry *slot = map_find(&flow->slots, (uint64_t)address->offset);

    return slot ? (unsigned)slot->number : 0;
}

static uint32_t load(struct value_flow *flow, uint32_t start, unsigned distance, unsigned size)
{
    struct value address = flow->values.items[start];

    address.offset += distance;

    unsigned slot =
        size >= sizeof(int32_t) && !flow->is_survey ? find_slot(flow, &address, false) : 0;
    struct value constant = {0};
    bool is_address;

    if (slot && flow->state[slot])
        return flow->state[slot];
    if (value_is_offset_from(&address, IMAGE_REGISTER) &&
        module_data_constant(flow->module, (uint64_t)address.offset, size, &constant.offset,
                             &is_address)) {
        struct value value = is_address ? atom_value(IMAGE_REGISTER) : (struct value){0};

        if (value_add(&value, &constant, 1))
            return keep(flow, value);
    }
    return add_atom(flow, (struct atom){ATOM_LOAD, .size = (uint8_t)MIN(size, UINT8_MAX),
                                        .inputs = {distance ? keep(flow, address) : start}});
}

static void store(struct value_flow *flow, struct value address, unsigned size, uint32_t value,
                  bool is_conditional)
{
    bool is_whole = size >= sizeof(int32_t) && size <= flow->word_size;

    for (unsigned done = 0; done < size; done += sizeof(int32_t)) {
        unsigned slot = find_slot(flow, &address, is_whole && !done);

        if (slot)
            write_variable(flow, slot, is_whole && !done ? value : add_opaque(flow),
                           is_conditional);
        address.offset += sizeof(int32_t);
    }
}

static void note_frame_pointers(struct value_flow *flow, const struct effect *effect)
{
    unsigned stack_pointer = flow->code->stack_pointer;

    if (effect->operation && effect->target != stack_pointer) {
        const struct value *value = &flow->values.items[flow->state[effect->target]];

        if (value->count && value->terms[0].atom == stack_pointer)
            vec_push(&flow->pointed_to, value->offset);
    }

    /* A majority vote, since only the prologue and the epilogues differ. */
    unsigned base = effect->size ? effect->address.base : stack_pointer;

    if (base >= EFFECT_REGISTERS || (effect->operation && effect->target == base))
        return;

    const struct value *value = &flow->values.items[flow->state[base]];

    if (!value_is_offset_from(value, stack_pointer))
        return;
    if (!flow->votes[base])
        flow->usual_offsets[base] = value->offset;
    flow->votes[base] += flow->usual_offsets[base] == value->offset ? 1 : -1;
}

static void step(struct value_flow *flow, const struct effect *effect)
{
    struct line_values *line = &flow->lines[flow->line];
    unsigned count = effect->size ? effect->transferred_count : 0;
    unsigned size = count > 1 ? effect->size / count : effect->size;
    bool is_conditional = effect->is_conditional;
    uint32_t data[MOST_TRANSFERRED] = {0}, result = NO_VALUE;

    for (size_t i = 0; effect->compares && i < COUNT_OF(effect->compared); i++)
        flow->compared[flow->block][i] = read_register(flow, effect->compared[i]);
    if (effect->size)
        line->address = add_sum(flow, &effect->address, read_register(flow, effect->address.index));

    for (unsigned i = 0; effect->reads && i < count; i++) {
        if (effect->transferred[i] < EFFECT_REGISTERS)
            data[i] = load(flow, line->address, i * size, size);
    }
    flow->state[SCRATCH_REGISTER] = data[0];
    if (effect->operation)
        result = compute(flow, effect);
    if (effect->writes)
        flow->state[SCRATCH_REGISTER] = effect->target == SCRATCH_REGISTER ? result : NO_VALUE;
    for (unsigned i = 0; effect->writes && i < count; i++) {
        data[i] = read_register(flow, effect->transferred[i]);

        struct value address = flow->values.items[line->address];

        address.offset += i * size;
        store(flow, address, size, data[i], is_conditional);
    }
    memcpy(line->transferred, data, sizeof(line->transferred));

    /* A conditional return changes nothing for the code after it. */
    if (effect->flow == EFFECT_RETURNS)
        return;
    for (uint64_t rest = effect->clobbered; rest; rest &= rest - 1)
        write_variable(flow, (unsigned)__builtin_ctzll(rest), add_opaque(flow), false);
    if (result)
        write_variable(flow, effect->target, result, is_conditional);
    for (unsigned i = 0; !effect->writes && i < count; i++) {
        if (data[i])
            write_variable(flow, effect->transferred[i], data[i], is_conditional);
    }
    flow->state[SCRATCH_REGISTER] = NO_VALUE;
}

/* Whether the value is a constant away from a merge at the loop's header. */
static bool is_counter(const struct value_flow *flow, const struct value *value, uint32_t loop)
{
    const struct atom *atom = &flow->atoms.items[value->terms[0].atom];

    return value_is_offset_from(value, value->terms[0].atom) && atom->kind == ATOM_MERGE &&
           atom->block == flow->control->loops.items[loop].header;
}

/* After a loop that runs until its counter equals a limit, GCC uses the counter as that limit. */
static void settle_counter(struct value_flow *flow, uint32_t from)
{
    const struct control_flow *control = flow->control;
    const struct block *latch = &control->blocks.items[from];
    const uint32_t *compared = flow->compared[from];

    if (!compared[0] || latch->loop == NO_INDEX || loop_holds(control, latch->loop, flow->block) ||
        latch->end != flow->line ||
        !flow->code->lines.items[latch->end - 1].effect->jumps_if_unequal)
        return;

    bool is_second = is_counter(flow, &flow->values.items[compared[1]], latch->loop);
    struct value counter = flow->values.items[compared[is_second]];
    struct value change = flow->values.items[compared[!is_second]];

    for (uint32_t i = 0; i < change.count; i++) {
        if (loop_holds(control, latch->loop, flow->atoms.items[change.terms[i].atom].block))
            return;
    }

    /* Elsewhere the counter's type is better known than the limit's. */
    if (control->blocks.items[flow->block].loop == NO_INDEX ||
        !is_counter(flow, &counter, latch->loop) || !value_add(&change, &counter, -1))
        return;
    for (unsigned i = 0; i < SCRATCH_REGISTER; i++) {
        struct value value = flow->values.items[flow->state[i]];

        if (value_is_offset_from(&value, counter.terms[0].atom) && value_add(&value, &change, 1))
            flow->state[i] = keep(flow, value);
    }
}

/* A variable needs a merge if the edges disagree, or if a cycle through the block writes it. */
static void enter_block(struct value_flow *flow, const struct block *block)
{
    struct variable_set merged = {0};
    unsigned count = flow->is_survey ? EFFECT_REGISTERS : flow->variable_count;
    bool is_first = true;

    memset(flow->state, 0, flow->variable_count * sizeof(*flow->state));
    vec_each (member, &block->cycle) {
        for (size_t i = 0; i < COUNT_OF(merged.bits) && !flow->is_survey; i++)
            merged.bits[i] |= flow->written[*member].bits[i];
    }
    vec_each (from, &block->predecessors) {
        const uint32_t *state = &flow->states[(size_t)*from * count];

        if (*from >= flow->block)
            continue;
        if (is_first)
            memcpy(flow->state, state, count * sizeof(*state));
        for (unsigned i = 0; !is_first && i < count; i++) {
            if (!flow->state[i])
                flow->state[i] = state[i];
            else if (!flow->is_survey && state[i] && !is_same(flow, flow->state[i], state[i]))
                merged.bits[i / 64] |= 1ULL << i % 64;
        }
        is_first = false;
    }
    merged.bits[0] &= ~(1ULL << flow->code->stack_pointer | 1ULL << SCRATCH_REGISTER);
    for (unsigned word = 0; word < COUNT_OF(merged.bits); word++) {
        for (uint64_t rest = merged.bits[word]; rest; rest &= rest - 1) {
            uint8_t variable = (uint8_t)(64 * word + (unsigned)__builtin_ctzll(rest));

            flow->state[variable] = add_atom(flow, (struct atom){ATOM_MERGE, .variable = variable});
        }
    }
    flow->state[IMAGE_REGISTER] = FIRST_ENTRY_VALUE + IMAGE_REGISTER;
    if (!flow->is_survey && block->predecessors.count == 1)
        settle_counter(flow, block->predecessors.items[0]);
}

void value_flow_run(struct value_flow *flow, void (*visit)(void *context, uint32_t line),
                    void *context)
{
    unsigned count = flow->is_survey ? EFFECT_REGISTERS : flow->variable_count;

    flow->atoms.count = flow->values.count = flow->block = flow->line = 0;
    vec_extend(&flow->values, FIRST_ENTRY_VALUE);
    for (unsigned i = 0; i < EFFECT_REGISTERS; i++)
        add_atom(flow, (struct atom){.kind = ATOM_ENTRY});
    free(flow->states);
    flow->states = memory_resize(NULL, flow->control->blocks.count * count, sizeof(*flow->states));
    for (; flow->block < flow->control->blocks.count; flow->block++) {
        const struct block *block = &flow->control->blocks.items[flow->block];

        flow->line = block->first;
        enter_block(flow, block);
        for (unsigned i = 0; flow->block == ENTRY_BLOCK && i < SCRATCH_REGISTER; i++)
            flow->state[i] = FIRST_ENTRY_VALUE + i;
        for (; flow->line < block->end; flow->line++) {
            const struct effect *effect = flow->code->lines.items[flow->line].effect;

            if (visit)
                visit(context, flow->line);
            step(flow, effect);
            if (flow->is_survey)
                note_frame_pointers(flow, effect);
        }
        memcpy(&flow->states[(size_t)flow->block * count], flow->state, count * sizeof(uint32_t));
    }
}

static int compare_offsets(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

void value_flow_survey(struct value_flow *flow)
{
    flow->word_size = flow->module->files->binary->arch->word_size;
    flow->lines = memory_alloc(flow->code->lines.count, sizeof(*flow->lines));
    flow->written = memory_alloc(flow->control->blocks.count, sizeof(*flow->written));
    flow->compared = memory_alloc(flow->control->blocks.count, sizeof(*flow->compared));
    vec_reserve(&flow->atoms, EFFECT_REGISTERS + 2 * flow->code->lines.count);
    vec_reserve(&flow->values, EFFECT_REGISTERS + 3 * flow->code->lines.count);
    flow->variable_count = MOST_VARIABLES;
    flow->is_survey = true;
    value_flow_run(flow, NULL, NULL);
    flow->is_survey = false;
    vec_sort(&flow->pointed_to, compare_offsets);
    flow->variable_count = EFFECT_REGISTERS + (unsigned)flow->slots.count;
}

/* Once its address is taken, a callee or a store through any pointer may change an object. */
void value_flow_add_object(struct value_flow *flow, int64_t offset, uint64_t size)
{
    const int64_t *pointed_to = flow->pointed_to.items;
    size_t first = lower_bound(i, flow->pointed_to.count, pointed_to[i] < offset);

    if (first == flow->pointed_to.count || (uint64_t)(pointed_to[first] - offset) >= size)
        return;
    map_each (slot, &flow->slots) {
        if (slot->key - (uint64_t)offset < size)
            slot->number = 0;
    }
}

void value_flow_free(struct value_flow *flow)
{
    vec_free(&flow->atoms);
    vec_free(&flow->values);
    vec_free(&flow->pointed_to);
    map_free(&flow->slots);
    free(flow->lines);
    free(flow->written);
    free(flow->states);
    free(flow->compared);
}
