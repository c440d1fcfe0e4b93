#include "symbols/host/data/pointer_facts.h"

#include <dwarf.h>

#include "arch/frames.h"

enum {
    DEPTH_LIMIT = 64,
    STACK_LIMIT = 8,
    MOST_OPERATIONS = 64,
    MOST_FRAME_VARIABLES = 4096,
    MOST_FACTS_OF_A_VALUE = 64,
    MOST_STEPS = 4000000,
    CANONICAL_FRAME_ADDRESS = EFFECT_REGISTERS
};

/* A variable's location expression, at a line where it may tell something new. */
struct location_use {
    Dwarf_Attribute attribute;
    const Dwarf_Op *operations;
    size_t count;
    struct data_type *type;
    const char *name;
    uint32_t first, end;
};

struct visit {
    uint32_t location;
    uint32_t next; /* at the same line, plus one */
};

struct fact_reader {
    struct pointer_facts *facts;
    struct value_flow *values;
    struct module_data *module;
    bool starts_at_entry; /* false for a part that the compiler has moved away */
    unsigned frame_base;  /* a register, CANONICAL_FRAME_ADDRESS or NO_REGISTER */
    bool is_running;

    VEC(struct location_use) locations;
    VEC(struct visit) visits;
    uint32_t *first_visit; /* by line, plus one */
    uint64_t *changed;     /* by line: the registers that may differ from the line before */
    size_t steps;
};

const struct pointer_fact *pointer_facts_first(const struct pointer_facts *facts,
                                               const struct value *value)
{
    const struct map_entry *latest = map_find(&facts->latest, value_hash_terms(value, 0));

    return latest ? &facts->facts.items[latest->number - 1] : NULL;
}

static void add_fact(struct fact_reader *reader, const struct value *value,
                     struct pointer_fact fact)
{
    const struct control_flow *control = reader->values->control;
    struct pointer_facts *facts = reader->facts;
    unsigned count = 0;

    /* Globals and the frame are looked up by address. */
    if (!value->count || value_is_offset_from(value, IMAGE_REGISTER) ||
        value_is_offset_from(value, reader->values->code->stack_pointer))
        return;
    fact.offset = value->offset;
    for (const struct pointer_fact *old = pointer_facts_first(facts, value); old;
         old = pointer_facts_next(facts, old)) {
        if (++count == MOST_FACTS_OF_A_VALUE ||
            (old->type == fact.type && old->offset == fact.offset &&
             block_dominates(control, control->block_of_line.items[old->line],
                             control->block_of_line.items[fact.line])))
            return;
    }

    struct map_entry *latest = map_put(&facts->latest, value_hash_terms(value, 0));

    fact.next = (uint32_t)latest->number;
    vec_push(&facts->facts, fact);
    latest->number = facts->facts.count;
}

/* Before the values are known, only the frame's registers can be read. */
static bool read_register(struct fact_reader *reader, uint64_t number, struct value *value)
{
    struct value_flow *values = reader->values;
    unsigned stack_pointer = values->code->stack_pointer;

    if (number >= reader->module->files->binary->arch->frames->program_counter)
        return false;
    if (reader->is_running) {
        *value = value_flow_read(values, (unsigned)number);
        return true;
    }
    *value = atom_value(stack_pointer);
    value->offset = values->usual_offsets[number];
    return values->votes[number] && (number == stack_pointer || number == reader->frame_base);
}

static bool read_frame_base(struct fact_reader *reader, struct value *value)
{
    const struct arch_ops *arch = reader->module->files->binary->arch;

    if (reader->frame_base != CANONICAL_FRAME_ADDRESS)
        return read_register(reader, reader->frame_base, value);
    *value = atom_value(arch->frames->stack_pointer);
    value->offset = arch->frames->link_register == NO_REGISTER ? arch->word_size : 0;
    return reader->starts_at_entry;
}

static bool read_entry_value(struct fact_reader *reader, struct location_use *location,
                             const Dwarf_Op *operation, struct value *value)
{
    Dwarf_Attribute inner;
    Dwarf_Op *operations;
    size_t count;

    if (!reader->starts_at_entry ||
        dwarf_getlocation_attr(&location->attribute, operation, &inner) ||
        dwarf_getlocation(&inner, &operations, &count) || count != 1 ||
        operations->atom < DW_OP_reg0 || operations->atom > DW_OP_reg31)
        return false;
    *value = atom_value(operations->atom - DW_OP_reg0);
    return true;
}

static bool add_number(struct value *value, uint64_t number)
{
    return value_add(value, &(struct value){.offset = (int64_t)number}, 1);
}

/* The operations that push a value. */
static bool read_operand(struct fact_reader *reader, struct location_use *location,
                         const Dwarf_Op *operation, struct value *value)
{
    unsigned code = operation->atom;

    *value = (struct value){0};
    if (code >= DW_OP_reg0 && code <= DW_OP_reg31)
        return reader->is_running && read_register(reader, code - DW_OP_reg0, value);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return read_register(reader, code - DW_OP_breg0, value) &&
               add_number(value, operation->number);
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        return add_number(value, code - DW_OP_lit0);
    if (code >= DW_OP_const1u && code <= DW_OP_consts)
        return add_number(value, operation->number);
    if (code == DW_OP_addr) {
        *value = atom_value(IMAGE_REGISTER);
        return add_number(value, operation->number);
    }
    if (code == DW_OP_fbreg)
        return read_frame_base(reader, value) && add_number(value, operation->number);
    return (code == DW_OP_entry_value || code == DW_OP_GNU_entry_value) &&
           read_entry_value(reader, location, operation, value);
}

static bool combine(unsigned code, struct value *left, struct value right)
{
    struct value factor = *left;

    if (code == DW_OP_plus || code == DW_OP_minus)
        return value_add(left, &right, code == DW_OP_plus ? 1 : -1);
    *left = (struct value){0};
    if (code == DW_OP_shl)
        return !right.count && (uint64_t)right.offset < 31 &&
               value_add(left, &factor, 1LL << right.offset);
    return !right.count && value_add(left, &factor, right.offset);
}

/* One piece of a location. It is an address, unless `is_value` is set. */
static bool evaluate(struct fact_reader *reader, struct location_use *location, size_t first,
                     size_t end, struct value *result, bool *is_value)
{
    struct value stack[STACK_LIMIT];
    size_t depth = 0;
    bool is_known = true;

    for (const Dwarf_Op *operation = location->operations + first;
         is_known && operation < location->operations + end; operation++) {
        unsigned code = operation->atom;

        *is_value = code == DW_OP_stack_value || (code >= DW_OP_reg0 && code <= DW_OP_reg31);
        if (code == DW_OP_plus || code == DW_OP_minus || code == DW_OP_mul || code == DW_OP_shl) {
            is_known = depth > 1 && combine(code, &stack[depth - 2], stack[depth - 1]);
            depth--;
        } else if (code == DW_OP_plus_uconst) {
            is_known = depth && add_number(&stack[depth - 1], operation->number);
        } else if (code != DW_OP_stack_value) {
            is_known =
                depth < STACK_LIMIT && read_operand(reader, location, operation, &stack[depth++]);
        }
    }
    if (is_known && depth)
        *result = stack[depth - 1];
    return is_known && depth;
}

/* `offset` is the piece's in the variable. */
static void use_piece(struct fact_reader *reader, struct location_use *location, size_t first,
                      size_t end, uint64_t offset)
{
    struct type_table *types = reader->module->types;
    bool is_whole = end - first == location->count, is_value = false;
    struct value value;

    if (!evaluate(reader, location, first, end, &value, &is_value))
        return;

    struct data_type *type = is_whole && !is_value
                                 ? location->type
                                 : data_type_pointer_at(types, location->type, offset);

    if (!type)
        return;
    if (reader->is_running && (is_value || is_whole))
        add_fact(reader, &value,
                 (struct pointer_fact){.type = is_value ? data_type_target(types, type) : type,
                                       .name = location->name,
                                       .line = reader->values->line});
    else if (!reader->is_running && !is_value &&
             value_is_offset_from(&value, reader->values->code->stack_pointer) &&
             reader->facts->frame.count < MOST_FRAME_VARIABLES)
        vec_push(&reader->facts->frame,
                 (struct frame_variable){location->first, location->end, value.offset, type,
                                         location->name});
}

static void use_location(struct fact_reader *reader, struct location_use *location)
{
    uint64_t offset = 0;

    for (size_t first = 0, end; first < location->count; first = end + 1) {
        for (end = first; end < location->count && location->operations[end].atom != DW_OP_piece;)
            end++;
        use_piece(reader, location, first, end, offset);
        offset += end < location->count ? location->operations[end].number : 0;
    }
}

static void add_location(struct fact_reader *reader, struct location_use location, uint64_t start,
                         uint64_t end)
{
    const struct disassembly *code = reader->values->code;
    uint64_t registers = 0;

    if (start > vec_last(&code->lines)->address || end < code->lines.items->address ||
        end < start || location.count > MOST_OPERATIONS)
        return;
    location.first = line_at(code, start);
    location.first += code->lines.items[location.first].address < start;
    location.end = end > start ? line_at(code, end - 1) + 1 : location.first + 1;
    location.end = (uint32_t)MIN(location.end, code->lines.count);

    /* An empty range at the start of a block may belong to the code before it. */
    if (location.first >= location.end || (start == end && !~reader->changed[location.first]))
        return;
    use_location(reader, &location);
    if (location.type->kind == TYPE_SCALAR ||
        (location.count == 1 && location.operations->atom == DW_OP_fbreg))
        return;
    for (size_t i = 0; i < location.count; i++) {
        if (location.operations[i].atom >= DW_OP_reg0 &&
            location.operations[i].atom <= DW_OP_breg31)
            registers |= 1ULL << (location.operations[i].atom - DW_OP_reg0) % 32;
    }
    vec_push(&reader->locations, location);
    reader->steps += (location.end - location.first) / 8;
    for (uint32_t line = location.first; line < location.end; line++) {
        if (line != location.first && !(reader->changed[line] & registers))
            continue;
        vec_push(&reader->visits,
                 (struct visit){(uint32_t)reader->locations.count - 1, reader->first_visit[line]});
        reader->first_visit[line] = (uint32_t)reader->visits.count;
        reader->steps++;
    }
}

static void note_record(struct fact_reader *reader, struct data_type *type)
{
    if (type->kind == TYPE_POINTER)
        type = data_type_target(reader->module->types, type);
    if (type && type->kind == TYPE_STRUCT)
        map_put(&reader->facts->record_sizes, type->size);
}

static void read_variable(struct fact_reader *reader, Dwarf_Die *die, Dwarf_Die *scope)
{
    struct location_use location = {0};
    Dwarf_Addr base, start, end;
    Dwarf_Op *operations;

    if (!(location.type = data_type_of(reader->module->types, die)))
        return;
    note_record(reader, location.type);
    if (!dwarf_attr(die, DW_AT_location, &location.attribute))
        return;

    unsigned form = dwarf_whatform(&location.attribute);
    bool is_list = form != DW_FORM_exprloc && form != DW_FORM_block1;

    /* A number that moves about is neither a pointer nor pointed to. */
    if (is_list && location.type->kind == TYPE_SCALAR)
        return;
    location.name = die_name(die);
    if (!is_list && dwarf_getlocation(&location.attribute, &operations, &location.count))
        return;
    for (ptrdiff_t next = 0; reader->steps++ < MOST_STEPS;) {
        next = is_list ? dwarf_getlocations(&location.attribute, next, &base, &start, &end,
                                            &operations, &location.count)
                       : dwarf_ranges(scope, next, &base, &start, &end);
        if (next <= 0)
            return;
        location.operations = operations;
        add_location(reader, location, start, end);
    }
}

static void read_scope(struct fact_reader *reader, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die die;

    for (int end = dwarf_child(scope, &die); !end && reader->steps++ < MOST_STEPS;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            read_variable(reader, &die, scope);
        else if (depth < DEPTH_LIMIT &&
                 (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine))
            read_scope(reader, &die, depth + 1);
    }
}

static void read_function(struct fact_reader *reader, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr base, start, end;
    Dwarf_Op *operation;
    size_t count;

    reader->starts_at_entry = dwarf_ranges(function, 0, &base, &start, &end) > 0 &&
                              start == reader->values->code->lines.items->address;
    if (!dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &operation,
                           &count) &&
        count == 1) {
        if (operation->atom == DW_OP_call_frame_cfa)
            reader->frame_base = CANONICAL_FRAME_ADDRESS;
        else if (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31)
            reader->frame_base = operation->atom - DW_OP_reg0;
    }
    read_scope(reader, function, 0);
}

static void find_changes(struct fact_reader *reader)
{
    const struct disassembly *code = reader->values->code;

    for (size_t i = 0; i < code->lines.count; i++) {
        const struct effect *effect = code->lines.items[i].effect;
        uint64_t changed = effect->clobbered | (effect->operation ? 1ULL << effect->target : 0);

        for (unsigned j = 0; effect->reads && j < effect->transferred_count; j++)
            changed |=
                effect->transferred[j] < SCRATCH_REGISTER ? 1ULL << effect->transferred[j] : 0;
        reader->changed[i + 1] = changed;
    }
    vec_each (block, &reader->values->control->blocks) {
        bool is_join = block->predecessors.count > 1 ||
                       (block->predecessors.count && block->first &&
                        reader->values->control->block_of_line.items[block->first - 1] !=
                            block->predecessors.items[0]);

        if (is_join && block->first)
            reader->changed[block->first] = UINT64_MAX;
    }
}

static void visit_line(void *context, uint32_t line)
{
    struct fact_reader *reader = context;

    for (uint32_t next = reader->first_visit[line]; next;
         next = reader->visits.items[next - 1].next)
        use_location(reader, &reader->locations.items[reader->visits.items[next - 1].location]);
}

const struct frame_variable *pointer_facts_in_frame(const struct pointer_facts *facts,
                                                    int64_t offset, uint32_t line)
{
    const struct frame_variable *largest = NULL;

    vec_each (variable, &facts->frame) {
        if (line - variable->first < variable->end - variable->first &&
            (uint64_t)(offset - variable->offset) < variable->type->size &&
            (!largest || variable->type->size > largest->type->size))
            largest = variable;
    }
    return largest;
}

/* A load from a slot gives the value that was stored, which thus has the variable's type. */
static void add_reloads(struct fact_reader *reader)
{
    const struct value_flow *values = reader->values;
    struct type_table *types = reader->module->types;

    for (uint32_t line = 0; line < values->code->lines.count; line++) {
        const struct line_values *seen = &values->lines[line];
        const struct value *address = &values->values.items[seen->address];
        const struct effect *effect = values->code->lines.items[line].effect;

        if (!value_is_offset_from(address, values->code->stack_pointer) || !effect->reads ||
            effect->size != effect->transferred_count * values->word_size)
            continue;
        for (size_t i = 0; i < COUNT_OF(seen->transferred) && seen->transferred[i]; i++) {
            int64_t offset = address->offset + (int64_t)(i * values->word_size);
            const struct frame_variable *variable =
                pointer_facts_in_frame(reader->facts, offset, line);
            struct data_type *type =
                variable ? data_type_pointer_at(types, variable->type, offset - variable->offset)
                         : NULL;

            if (type)
                add_fact(reader, &values->values.items[seen->transferred[i]],
                         (struct pointer_fact){0, data_type_target(types, type), variable->name,
                                               .line = line});
        }
    }
}

void pointer_facts_read(struct pointer_facts *facts, struct value_flow *values, Dwarf_Die *function)
{
    size_t count = values->code->lines.count + 1;
    AUTO_FREE uint32_t *first_visit = memory_alloc(count, sizeof(*first_visit));
    AUTO_FREE uint64_t *changed = memory_alloc(count, sizeof(*changed));
    struct fact_reader reader = {facts,
                                 values,
                                 values->module,
                                 .frame_base = NO_REGISTER,
                                 .first_visit = first_visit,
                                 .changed = changed};

    value_flow_survey(values);
    find_changes(&reader);
    read_function(&reader, function);
    vec_each (variable, &facts->frame)
        value_flow_add_object(values, variable->offset, variable->type->size);
    reader.is_running = true;
    value_flow_run(values, visit_line, &reader);
    add_reloads(&reader);
    vec_free(&reader.locations);
    vec_free(&reader.visits);
}

void pointer_facts_free(struct pointer_facts *facts)
{
    vec_free(&facts->facts);
    map_free(&facts->latest);
    map_free(&facts->record_sizes);
    vec_free(&facts->frame);
}
