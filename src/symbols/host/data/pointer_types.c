#include "symbols/host/data/pointer_types.h"

enum {
    FREE_PASSES = 8, /* after these, whatever still changes becomes unknown */
    MOST_PASSES = 24,
    NULL_PAGE_SIZE = 4096,
    MOST_ELEMENTS_BACK = 16
};

#define LARGEST_NUMBER (1LL << 52)

enum pointer_base {
    BASE_UNSET, /* not yet worked out */
    BASE_NONE,  /* a number, or a pointer to who knows what */
    BASE_TYPED,
    BASE_IMAGE,
    BASE_FRAME
};

struct pointer {
    enum pointer_base base;
    struct typed_address address; /* it has a type only with BASE_TYPED */
    uint64_t object_size;         /* if it points into a known variable */
    const char *name;
};

static const struct pointer unknown = {BASE_NONE, .address.step = 1};

/* How well a type explains an access. */
enum fit {
    FIT_NONE,
    FIT_OUTSIDE,
    FIT_NEIGHBOUR, /* in another element of an array */
    FIT_NUMBER,
    FIT_WHOLE_NUMBER,
    FIT_RECORD
};

struct choice {
    uint32_t line;
    unsigned size; /* of the access; 0 if the pointer is only passed on */
    enum fit fit;
    struct pointer pointer;
    struct data_place place;
};

struct pointer_types {
    const struct value_flow *values;
    const struct pointer_facts *facts;
    struct module_data *module;
    Dwarf_Die *function;
    struct pointer *atoms;
    struct map array_elements; /* the ids of types that this function indexes or steps through */
};

static bool is_multiple(int64_t number, const struct data_type *type)
{
    return number && type && type->size && number % (int64_t)type->size == 0;
}

static void note_array(struct pointer_types *solver, const struct data_type *type, int64_t distance)
{
    if (is_multiple(distance, type))
        map_put(&solver->array_elements, type->id);
}

/* Finds the variable that an address in the image or the frame lies in. */
static struct pointer with_variable(struct pointer_types *solver, struct pointer pointer,
                                    uint32_t line)
{
    struct typed_address *address = &pointer.address;
    bool is_absolute = pointer.base == BASE_NONE && address->offset >= NULL_PAGE_SIZE &&
                       solver->module->files->binary->type == ET_EXEC;

    if (pointer.base == BASE_IMAGE || is_absolute) {
        struct global *global =
            module_data_global(solver->module, solver->function, (uint64_t)address->offset);

        if (!global || !(address->type = data_type_of(solver->module->types, &global->die)))
            return pointer;
        address->offset = (int64_t)((uint64_t)address->offset - global->address);
        pointer.name = die_name(&global->die);
    } else if (pointer.base == BASE_FRAME) {
        const struct frame_variable *variable =
            pointer_facts_in_frame(solver->facts, address->offset, line);

        if (!variable)
            return pointer;
        address->type = variable->type;
        address->offset -= variable->offset;
        pointer.name = variable->name;
    } else {
        return pointer;
    }
    pointer.base = BASE_TYPED;
    pointer.object_size = address->type->size;
    return pointer;
}

static struct data_type *defined(struct pointer_types *solver, struct data_type *type)
{
    if (type->size || !data_type_is_record(type))
        return type;
    if (!type->definition)
        type->definition = module_data_definition(solver->module, type) ?: type;
    return type->definition;
}

/*
 * A pointer may be to an element of an array. But an offset past its type may as well come from a
 * cast to another type, so that counts only if the function treats the type as an array.
 */
static enum fit find_place(struct pointer_types *solver, const struct pointer *pointer,
                           unsigned size, struct data_place *place)
{
    struct typed_address address = pointer->address;
    struct data_type *type = address.type = size ? defined(solver, address.type) : address.type;
    bool is_record = data_type_is_record(type), is_neighbour = false;
    bool is_in_tail = type->ends_in_array && address.offset >= 0 &&
                      (uint64_t)address.offset >= vec_last(&type->members)->offset;

    if (type->size && !pointer->object_size && !is_in_tail) {
        bool is_indexed = is_multiple((int64_t)address.step, type) ||
                          (address.step && type->kind == TYPE_SCALAR && size == type->size);

        note_array(solver, type, (int64_t)address.step);
        is_neighbour = !is_indexed &&
                       (is_record ? (uint64_t)address.offset >= type->size : address.offset < 0);
        if (is_neighbour && !map_find(&solver->array_elements, type->id) &&
            (is_record || address.offset / (int64_t)type->size < -MOST_ELEMENTS_BACK))
            return FIT_OUTSIDE;

        /* Two arrays may be a constant apart. The one whose elements match the step fits better. */
        is_neighbour |= is_record && is_indexed && address.step != type->size &&
                        (uint64_t)address.offset >= type->size;
        address.offset = remainder_of(address.offset, type->size);
        address.step = is_indexed ? 0 : address.step;
    }
    if (!data_place_find(address, size ?: 1, place))
        return FIT_OUTSIDE;
    place->object_size = pointer->object_size;
    place->variable = pointer->name;
    if (is_neighbour)
        return FIT_NEIGHBOUR;
    if (data_type_is_record(place->type))
        return FIT_RECORD;
    return place->type->size == size ? FIT_WHOLE_NUMBER : FIT_NUMBER;
}

/* Candidates come nearest first. A later one wins if it fits better, or contains the choice. */
static void offer(struct pointer_types *solver, struct choice *choice, struct pointer pointer)
{
    struct pointer typed = with_variable(solver, pointer, choice->line);
    struct data_place place = {0};
    enum fit fit =
        typed.base == BASE_TYPED ? find_place(solver, &typed, choice->size, &place) : FIT_OUTSIDE;

    if (fit == choice->fit && fit > FIT_OUTSIDE) {
        struct typed_address outer = {place.type, (int64_t)place.offset, 0};

        if (place.type == choice->place.type ? !place.object_size
                                             : !typed_address_narrow(&outer, choice->place.type))
            return;
    } else if (fit <= choice->fit) {
        return;
    }
    choice->fit = fit;
    choice->pointer = pointer;
    choice->place = place;
}

/* Adds the value's terms that are not in `used`, as numbers. */
static bool add_other_terms(const struct pointer_types *solver, const struct value *value,
                            unsigned used, struct typed_address *address)
{
    for (uint32_t i = 0; i < value->count; i++) {
        const struct pointer *atom = &solver->atoms[value->terms[i].atom];
        const struct typed_address *number = atom->base == BASE_NONE ? &atom->address : NULL;
        int64_t factor = value->terms[i].factor, offset, step;

        if (used >> i & 1)
            continue;
        if (__builtin_mul_overflow(number ? number->offset : 0, factor, &offset) ||
            __builtin_mul_overflow(number ? (int64_t)number->step : 1, llabs(factor), &step) ||
            offset > LARGEST_NUMBER || offset < -LARGEST_NUMBER || step > LARGEST_NUMBER)
            return false;
        address->offset += offset;
        address->step = common_divisor(address->step, (uint64_t)step);
    }
    return llabs(address->offset) < LARGEST_NUMBER;
}

/* A fact holds where its block dominates. With `takes_distant`, all count if their types agree. */
static void offer_facts(struct pointer_types *solver, struct choice *choice,
                        const struct value *value, unsigned used, bool takes_distant)
{
    const struct control_flow *control = solver->values->control;
    const uint32_t *block_of = control->block_of_line.items;
    struct value part = {0};

    for (uint32_t i = 0; i < value->count; i++) {
        if (used >> i & 1)
            part.terms[part.count++] = value->terms[i];
    }

    const struct pointer_fact *first = pointer_facts_first(solver->facts, &part), *fact;

    for (fact = first; fact; fact = pointer_facts_next(solver->facts, fact)) {
        if (fact->type == first->type)
            note_array(solver, fact->type, fact->offset - first->offset);
        else if (takes_distant)
            return;
    }
    for (fact = first; fact; fact = pointer_facts_next(solver->facts, fact)) {
        struct pointer pointer = {
            BASE_TYPED, {fact->type, value->offset - fact->offset, 0}, .name = fact->name};

        if (fact->type &&
            (takes_distant ||
             block_dominates(control, block_of[fact->line], block_of[choice->line])) &&
            add_other_terms(solver, value, used, &pointer.address))
            offer(solver, choice, pointer);
    }
}

static struct choice choose(struct pointer_types *solver, uint32_t id, uint32_t line, unsigned size)
{
    const struct value *value = &solver->values->values.items[id];
    struct choice choice = {line, size, .pointer = {BASE_NONE, .address.offset = value->offset}};
    unsigned all = (1U << value->count) - 1;

    for (unsigned used = all; used; used--)
        offer_facts(solver, &choice, value, used, false);
    for (uint32_t i = 0; i < value->count; i++) {
        struct pointer pointer = solver->atoms[value->terms[i].atom];

        pointer.address.offset += value->offset;
        if (pointer.base > BASE_NONE && value->terms[i].factor == 1 &&
            add_other_terms(solver, value, 1U << i, &pointer.address))
            offer(solver, &choice, pointer);
    }
    for (unsigned used = all; used && !choice.fit; used--)
        offer_facts(solver, &choice, value, used, true);
    if (!choice.fit && !add_other_terms(solver, value, 0, &choice.pointer.address))
        choice.pointer = unknown;
    if (!choice.fit && size)
        offer(solver, &choice, choice.pointer);
    return choice;
}

static bool is_null(const struct pointer *pointer)
{
    return pointer->base == BASE_NONE && !pointer->address.step && !pointer->address.offset;
}

/* What is true of both. A pointer that a cycle advances is taken to stay in its variable. */
static struct pointer meet(struct pointer_types *solver, struct pointer left, struct pointer right,
                           uint32_t line, bool is_cycle)
{
    if (!left.base || (is_null(&left) && right.base != BASE_NONE))
        return right;
    if (is_null(&right) && left.base != BASE_NONE)
        return left;
    if (left.base != right.base || (!is_cycle && left.address.offset != right.address.offset)) {
        left = with_variable(solver, left, line);
        right = with_variable(solver, right, line);
    }
    if (left.base != right.base ||
        (left.base > BASE_TYPED && !is_cycle && left.address.offset != right.address.offset))
        return left.base == BASE_FRAME && right.base == BASE_FRAME
                   ? (struct pointer){BASE_FRAME, .address.offset = LARGEST_NUMBER / 2}
                   : unknown;
    if (left.address.type != right.address.type) {
        if (!typed_address_narrow(&left.address, right.address.type) &&
            !typed_address_narrow(&right.address, left.address.type))
            return unknown;
        left.object_size = right.object_size = 0;
    }
    left.address.step = common_divisor(common_divisor(left.address.step, right.address.step),
                                       (uint64_t)llabs(left.address.offset - right.address.offset));
    left.object_size = left.object_size == right.object_size ? left.object_size : 0;
    left.name = left.name == right.name || is_cycle ? left.name : NULL;
    return left;
}

static bool is_ready(const struct pointer_types *solver, uint32_t id)
{
    const struct value *value = &solver->values->values.items[id];

    for (uint32_t i = 0; i < value->count; i++) {
        if (!solver->atoms[value->terms[i].atom].base)
            return false;
    }
    return id != NO_VALUE;
}

static struct pointer solve_merge(struct pointer_types *solver, uint32_t id)
{
    const struct value_flow *values = solver->values;
    const struct atom *atom = &values->atoms.items[id];
    const struct block *blocks = values->control->blocks.items;
    struct pointer result = {0};
    uint64_t step = 0;

    for (int is_cycle = 0; is_cycle < 2; is_cycle++) {
        vec_each (from, &blocks[atom->block].predecessors) {
            uint32_t input = merge_input(values, atom, *from);
            const struct value *value = &values->values.items[input];
            const struct block *source = &blocks[*from];
            uint32_t line = source->end ? source->end - 1 : atom->line;

            if ((*from >= atom->block) != is_cycle)
                continue;
            if (value_is_offset_from(value, id))
                step = common_divisor(step, (uint64_t)llabs(value->offset));
            else if (is_ready(solver, input))
                result =
                    meet(solver, result, choose(solver, input, line, 0).pointer, line, is_cycle);
        }
    }
    for (const struct pointer_fact *fact =
             pointer_facts_first(solver->facts, &(struct value){{{id, 1}}, 1, 0});
         fact; fact = pointer_facts_next(solver->facts, fact))
        note_array(solver, fact->type, (int64_t)step);
    result.address.step = common_divisor(result.address.step, step);
    return result.base ? result : unknown;
}

static struct pointer solve_atom(struct pointer_types *solver, uint32_t id)
{
    const struct atom *atom = &solver->values->atoms.items[id];
    struct type_table *types = solver->module->types;

    if (atom->kind == ATOM_MERGE)
        return solve_merge(solver, id);
    if (atom->kind == ATOM_SELECT)
        return meet(solver, choose(solver, atom->inputs[0], atom->line, 0).pointer,
                    choose(solver, atom->inputs[1], atom->line, 0).pointer, atom->line, false);

    struct choice source = choose(solver, atom->inputs[0], atom->line, atom->size);
    const struct data_place *place = &source.place;
    struct data_type *type = source.fit > FIT_OUTSIDE
                                 ? data_type_pointer_at(types, place->leaf, place->leaf_offset)
                                 : NULL;

    if (!type || !(type = data_type_target(types, type)))
        return unknown;
    return (struct pointer){BASE_TYPED, .address.type = type,
                            .name = place->type == place->leaf ? place->variable : NULL};
}

static void want_value(const struct pointer_types *solver, uint32_t id, bool *is_wanted,
                       index_vec *queue)
{
    const struct value *value = &solver->values->values.items[id];

    for (uint32_t i = 0; i < value->count; i++) {
        if (!is_wanted[value->terms[i].atom])
            vec_push(queue, value->terms[i].atom);
        is_wanted[value->terms[i].atom] = true;
    }
}

/* Lists the atoms that addresses depend on and that need solving, in order. Sets the others. */
static void list_atoms(struct pointer_types *solver, const struct function_data *function,
                       index_vec *list)
{
    const struct value_flow *values = solver->values;
    AUTO_FREE bool *is_wanted = memory_alloc(values->atoms.count, sizeof(bool));

    vec_each (access, &function->accesses)
        want_value(solver, values->lines[access->line].address, is_wanted, list);
    while (list->count) {
        uint32_t id = list->items[--list->count];
        const struct atom *atom = &values->atoms.items[id];

        if (atom->kind == ATOM_MERGE) {
            vec_each (from, &values->control->blocks.items[atom->block].predecessors)
                want_value(solver, merge_input(values, atom, *from), is_wanted, list);
        } else if (atom->kind == ATOM_SELECT ||
                   (atom->kind == ATOM_LOAD && atom->size == values->word_size)) {
            want_value(solver, atom->inputs[0], is_wanted, list);
            want_value(solver, atom->inputs[1], is_wanted, list);
        } else {
            solver->atoms[id] = unknown;
        }
    }
    solver->atoms[IMAGE_REGISTER] = (struct pointer){.base = BASE_IMAGE};
    solver->atoms[values->code->stack_pointer] = (struct pointer){.base = BASE_FRAME};
    for (uint32_t id = 0; id < values->atoms.count; id++) {
        if (is_wanted[id] && !solver->atoms[id].base)
            vec_push(list, id);
    }
}

static bool is_same(const struct pointer *left, const struct pointer *right)
{
    return left->base == right->base && left->address.type == right->address.type &&
           left->address.offset == right->address.offset &&
           left->address.step == right->address.step;
}

/* The first pass trusts what enters each cycle, and later ones check that against its end. */
static void solve(struct pointer_types *solver, const struct function_data *function)
{
    AUTO_FREE index_vec list = {0};
    bool has_changed = true;

    list_atoms(solver, function, &list);
    for (unsigned pass = 0; has_changed; pass++) {
        size_t kept = 0;

        has_changed = false;
        vec_each (id, &list) {
            struct pointer pointer = solve_atom(solver, *id);
            bool is_new = !is_same(&pointer, &solver->atoms[*id]);
            bool is_given_up = pass >= MOST_PASSES || (is_new && pass >= FREE_PASSES);

            solver->atoms[*id] = is_given_up ? unknown : pointer;
            has_changed |= is_new;
            if (!is_given_up)
                list.items[kept++] = *id;
        }
        list.count = kept;
    }
}

/* Whether numbers are indexed or split as if they were one of the function's structures. */
static bool may_be_cast(const struct pointer_types *solver, const struct choice *choice)
{
    const struct value_flow *values = solver->values;
    const struct value *address = &values->values.items[values->lines[choice->line].address];
    const struct data_type *type = choice->place.type;

    for (uint32_t i = 0; type->kind == TYPE_SCALAR && i < address->count; i++) {
        uint64_t step = (uint64_t)llabs(address->terms[i].factor);

        if ((step > type->size || (step == type->size && choice->size < step)) &&
            map_find(&solver->facts->record_sizes, step))
            return true;
    }
    return false;
}

static struct data_place place_of(struct pointer_types *solver, const struct access *access)
{
    struct choice choice =
        choose(solver, solver->values->lines[access->line].address, access->line, access->size);
    const struct pointer *pointer = &choice.pointer;

    if (choice.fit > FIT_OUTSIDE && !may_be_cast(solver, &choice) &&
        (pointer->base != BASE_FRAME || choice.place.object_size > choice.place.leaf->size ||
         data_type_is_record(choice.place.type)))
        return choice.place;
    if (pointer->base == BASE_FRAME)
        return (struct data_place){.kind = PLACE_STACK};
    if (pointer->base == BASE_IMAGE &&
        module_data_is_constant(solver->module, (uint64_t)pointer->address.offset))
        return (struct data_place){.kind = PLACE_CONSTANT};
    return (struct data_place){.kind = PLACE_UNKNOWN};
}

void pointer_types_place(struct function_data *function, const struct value_flow *values,
                         const struct pointer_facts *facts, Dwarf_Die *die)
{
    AUTO_FREE struct pointer *atoms = memory_alloc(values->atoms.count, sizeof(*atoms));
    struct pointer_types solver = {values, facts, values->module, die, .atoms = atoms};

    solve(&solver, function);
    vec_each (access, &function->accesses)
        access->place = place_of(&solver, access);
    map_free(&solver.array_elements);
}
