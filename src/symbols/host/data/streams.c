#include "symbols/host/data/streams.h"

enum {
    MOST_VISITS = 96, /* atoms, for one question */
    MOST_STREAMS_OF_A_BASE = 32,
    LEAST_REACH = 64
};

#define LARGEST_STRIDE (1LL << 40)

static const struct motion fixed = {.pattern = PATTERN_FIXED};
static const struct motion run_time_stride = {.pattern = PATTERN_VARIABLE};
static const struct motion irregular = {.pattern = PATTERN_IRREGULAR};

struct stream_finder {
    struct function_data *function;
    const struct value_flow *values;
    struct map by_base;
    struct map stores; /* a hash of each address that is written, and of its loop */
    unsigned visits;
};

static const struct value *value_at(const struct stream_finder *finder, uint32_t id)
{
    return &finder->values->values.items[id];
}

static uint64_t hash_address(const struct value *address, uint32_t loop)
{
    return value_hash_terms(address, hash_mix((uint64_t)address->offset) + loop);
}

/* The one value that a merge gets from outside its cycle, or from inside; else NULL. */
static const struct value *only_input(const struct stream_finder *finder, const struct atom *merge,
                                      bool is_back)
{
    const struct value *found = NULL;

    vec_each (from, &finder->function->control.blocks.items[merge->block].predecessors) {
        uint32_t id = merge_input(finder->values, merge, *from);
        const struct value *input = value_at(finder, id);

        if ((*from >= merge->block) != is_back || !id)
            continue;
        if (found && (!values_share_terms(found, input) || found->offset != input->offset))
            return NULL;
        found = input;
    }
    return found;
}

static struct motion value_motion(struct stream_finder *finder, const struct value *value,
                                  uint32_t loop);

static struct motion induction_motion(struct stream_finder *finder, uint32_t id, uint32_t loop)
{
    const struct value *next = only_input(finder, &finder->values->atoms.items[id], true);
    struct value step = next ? *next : (struct value){0}, own = atom_value(id);

    if (!next || !value_add(&step, &own, -1))
        return irregular;
    for (uint32_t i = 0; i < step.count; i++) {
        if (step.terms[i].atom == id)
            return irregular;
    }
    if (!step.count)
        return step.offset ? (struct motion){PATTERN_STRIDED, step.offset} : fixed;
    return value_motion(finder, &step, loop).pattern == PATTERN_FIXED ? run_time_stride : irregular;
}

/* The counter of an inner loop moves as its start does. Other merges need inputs that agree. */
static struct motion merge_motion(struct stream_finder *finder, const struct atom *merge,
                                  uint32_t id, uint32_t loop)
{
    const struct block *block = &finder->function->control.blocks.items[merge->block];
    struct motion result = {.pattern = PATTERN_NO_LOOP};

    if (block->cycle.count &&
        (block->loop == NO_INDEX ||
         induction_motion(finder, id, block->loop).pattern > PATTERN_VARIABLE))
        return irregular;
    vec_each (from, &block->predecessors) {
        if (*from >= merge->block)
            continue;

        struct motion motion =
            value_motion(finder, value_at(finder, merge_input(finder->values, merge, *from)), loop);

        if ((result.pattern &&
             (motion.pattern != result.pattern || motion.stride != result.stride)) ||
            (!block->cycle.count && motion.pattern == PATTERN_FIXED))
            return irregular;
        result = motion;
    }
    return result.pattern ? result : irregular;
}

static struct motion atom_motion(struct stream_finder *finder, uint32_t id, uint32_t loop)
{
    const struct control_flow *control = &finder->function->control;
    const struct atom *atom = &finder->values->atoms.items[id];
    const struct value *input = value_at(finder, atom->inputs[0]);

    if (!loop_holds(control, loop, atom->block))
        return fixed;
    if (++finder->visits > MOST_VISITS)
        return irregular;
    if (atom->kind == ATOM_MERGE)
        return atom->block == control->loops.items[loop].header
                   ? induction_motion(finder, id, loop)
                   : merge_motion(finder, atom, id, loop);

    /* The compiler loads a pointer again where it cannot rule out that a store changed it. */
    if (atom->kind == ATOM_LOAD && !map_find(&finder->stores, hash_address(input, loop)) &&
        value_motion(finder, input, loop).pattern == PATTERN_FIXED)
        return fixed;
    if (atom->kind != ATOM_PRODUCT)
        return irregular;

    enum pattern left = value_motion(finder, input, loop).pattern;
    enum pattern right = value_motion(finder, value_at(finder, atom->inputs[1]), loop).pattern;

    if (MIN(left, right) != PATTERN_FIXED || MAX(left, right) > PATTERN_VARIABLE)
        return irregular;
    return left == right ? fixed : run_time_stride;
}

static struct motion value_motion(struct stream_finder *finder, const struct value *value,
                                  uint32_t loop)
{
    struct motion sum = fixed;

    for (uint32_t i = 0; i < value->count; i++) {
        struct motion motion = atom_motion(finder, value->terms[i].atom, loop);
        int64_t stride;

        if (__builtin_mul_overflow(motion.stride, value->terms[i].factor, &stride) ||
            stride > LARGEST_STRIDE || stride < -LARGEST_STRIDE)
            return irregular;
        sum.pattern = MAX(sum.pattern, motion.pattern);
        sum.stride += stride;
    }
    if (sum.pattern != PATTERN_STRIDED)
        return (struct motion){.pattern = sum.pattern};
    if (llabs(sum.stride) > LARGEST_STRIDE)
        return irregular;
    return sum.stride ? sum : fixed;
}

static struct motion find_motion(struct stream_finder *finder, const struct value *value,
                                 uint32_t loop)
{
    finder->visits = 0;
    return loop == NO_INDEX ? (struct motion){.pattern = PATTERN_NO_LOOP}
                            : value_motion(finder, value, loop);
}

/*
 * Whether the loop computes the value from a load through `address`, or the visits run out.
 * `has_turned` is true once the search has followed a back edge, into the iteration before.
 */
static bool comes_from_load(struct stream_finder *finder, const struct value *value,
                            const struct value *address, uint32_t loop, bool has_turned)
{
    const struct control_flow *control = &finder->function->control;

    for (uint32_t i = 0; i < value->count; i++) {
        const struct atom *atom = &finder->values->atoms.items[value->terms[i].atom];
        const struct value *input = value_at(finder, atom->inputs[0]);
        bool is_header =
            atom->kind == ATOM_MERGE && atom->block == control->loops.items[loop].header;

        if (!loop_holds(control, loop, atom->block) || (is_header && has_turned))
            continue;
        if (++finder->visits > MOST_VISITS)
            return true;
        if (atom->kind == ATOM_LOAD && has_turned && input->count &&
            (values_share_terms(input, address) ||
             (address->count == 1 && input->terms->atom == address->terms->atom)))
            return true;
        if (comes_from_load(finder, input, address, loop, has_turned) ||
            comes_from_load(finder, value_at(finder, atom->inputs[1]), address, loop, has_turned))
            return true;
        if (atom->kind == ATOM_MERGE &&
            vec_any(from, &control->blocks.items[atom->block].predecessors,
                    (*from >= atom->block) == is_header &&
                        comes_from_load(finder,
                                        value_at(finder, merge_input(finder->values, atom, *from)),
                                        address, loop, has_turned || is_header)))
            return true;
    }
    return false;
}

/* The address in the first iteration. Two pointers into one array then have the same terms. */
static struct value first_address(const struct stream_finder *finder, const struct value *address,
                                  uint32_t loop)
{
    struct value result = *address;

    for (uint32_t i = 0; i < address->count; i++) {
        const struct atom *atom = &finder->values->atoms.items[address->terms[i].atom];
        struct value own = atom_value(address->terms[i].atom);
        bool is_counter = atom->kind == ATOM_MERGE &&
                          atom->block == finder->function->control.loops.items[loop].header;
        const struct value *start = is_counter ? only_input(finder, atom, false) : NULL;

        if (start && !(value_add(&result, &own, -(int64_t)address->terms[i].factor) &&
                       value_add(&result, start, address->terms[i].factor)))
            return *address;
    }
    return result;
}

static bool belongs(const struct function_data *function, const struct access *access,
                    const struct stream *made, const struct stream *stream)
{
    const struct access *first = &function->accesses.items[stream->accesses.items[0]];
    const struct data_place *place = &access->place;
    uint64_t stride = (uint64_t)llabs(made->motion.stride);
    uint64_t size = place->type && !place->element_size ? place->type->size : 0;

    return stream->loop == made->loop && stream->motion.stride == made->motion.stride &&
           first->place.kind == place->kind && first->place.type == place->type &&
           (uint64_t)llabs(access->offset - first->offset) < MAX(MAX(stride, size), LEAST_REACH);
}

/* Accesses can share a stream only if they have the same base in the same loop. */
static struct stream stream_of_line(struct stream_finder *finder, uint32_t line)
{
    const struct control_flow *control = &finder->function->control;
    const struct value *address = value_at(finder, finder->values->lines[line].address);
    struct stream made = {control->blocks.items[control->block_of_line.items[line]].loop,
                          .base = *address};

    made.motion = find_motion(finder, address, made.loop);
    if (made.motion.pattern == PATTERN_STRIDED)
        made.base = first_address(finder, address, made.loop);
    return made;
}

static void note_stores(struct stream_finder *finder)
{
    const struct function_data *function = finder->function;
    const struct control_flow *control = &function->control;

    for (uint32_t line = 0; line < function->code->lines.count; line++) {
        uint32_t address = finder->values->lines[line].address;

        if (address == NO_VALUE || !function->code->lines.items[line].effect->writes)
            continue;

        uint32_t loop = control->blocks.items[control->block_of_line.items[line]].loop;

        if (loop != NO_INDEX)
            map_put(&finder->stores, hash_address(value_at(finder, address), loop));
    }
}

void streams_list_accesses(struct function_data *function, const struct value_flow *values,
                           const bool *wanted_lines)
{
    const size_t count = function->code->lines.count;
    struct stream_finder finder = {.function = function, values};
    AUTO_FREE uint64_t *bases = memory_alloc(count, sizeof(*bases));

    note_stores(&finder);
    for (uint32_t line = 0; wanted_lines && line < count; line++) {
        if (values->lines[line].address == NO_VALUE)
            continue;

        struct stream made = stream_of_line(&finder, line);

        bases[line] = value_hash_terms(&made.base, made.loop);
        if (wanted_lines[line])
            map_put(&finder.by_base, bases[line]);
    }
    vec_reserve(&function->access_of_line, count);
    for (uint32_t line = 0; line < count; line++) {
        const struct effect *effect = function->code->lines.items[line].effect;
        bool is_kept = values->lines[line].address != NO_VALUE &&
                       (!wanted_lines || map_find(&finder.by_base, bases[line]));

        vec_push(&function->access_of_line, is_kept ? function->accesses.count : NO_INDEX);
        if (is_kept)
            vec_push(&function->accesses,
                     (struct access){line, function->control.block_of_line.items[line],
                                     .size = effect->size, effect->reads, effect->writes});
    }
    map_free(&finder.by_base);
    map_free(&finder.stores);
}

static void add_access(struct stream_finder *finder, struct access *access)
{
    struct function_data *function = finder->function;
    const struct value *address = value_at(finder, finder->values->lines[access->line].address);
    struct stream made = stream_of_line(finder, access->line);

    access->offset = made.base.offset;

    struct map_entry *latest = map_put(&finder->by_base, value_hash_terms(&made.base, made.loop));
    uint32_t found = (uint32_t)latest->number;

    for (unsigned tries = 1;
         found && !belongs(function, access, &made, &function->streams.items[found - 1]); tries++)
        found = tries < MOST_STREAMS_OF_A_BASE ? function->streams.items[found - 1].previous : 0;
    if (!found) {
        if (made.loop != NO_INDEX)
            made.outer =
                find_motion(finder, address, function->control.loops.items[made.loop].parent);
        finder->visits = 0;
        if (made.motion.pattern == PATTERN_IRREGULAR &&
            comes_from_load(finder, address, address, made.loop, false) &&
            finder->visits <= MOST_VISITS)
            made.motion.pattern = PATTERN_CHASE;
        made.is_global = !made.base.count || value_is_offset_from(&made.base, IMAGE_REGISTER);
        made.previous = (uint32_t)latest->number;
        vec_push(&function->streams, made);
        latest->number = found = (uint32_t)function->streams.count;
    }
    access->stream = found - 1;
    vec_push(&function->streams.items[found - 1].accesses, access - function->accesses.items);
}

void streams_find(struct function_data *function, const struct value_flow *values)
{
    struct stream_finder finder = {.function = function, values};

    note_stores(&finder);
    vec_each (access, &function->accesses)
        add_access(&finder, access);
    map_free(&finder.by_base);
    map_free(&finder.stores);
}
