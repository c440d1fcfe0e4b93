#include "symbols/host/data/data_type.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    DEPTH_LIMIT = 48,
    MOST_FIELDS = 4096,
    MOST_DIMENSIONS = 8,
    MOST_UNION_VISITS = 256,
    LONGEST_NAME = 1000,
    UNION_MEMBERS_NAMED = 4
};

#define LARGEST_TYPE (1ULL << 40)

static struct data_type *read_type(struct type_table *table, Dwarf_Die die, unsigned depth);

static struct data_type *read_type_of(struct type_table *table, Dwarf_Die *die, unsigned depth)
{
    Dwarf_Die type;

    return die_follow(die, DW_AT_type, &type) ? read_type(table, type, depth + 1) : NULL;
}

static struct data_type *add_type(struct type_table *table, struct data_type made)
{
    struct data_type *type = arena_alloc(&table->arena, sizeof(*type));

    *type = made;
    type->id = (uint32_t)table->types.count;
    return *vec_push(&table->types, type);
}

/* Each compilation unit describes its types anew. `made` is given up if an equal one is known. */
static struct data_type *intern_type(struct type_table *table, struct data_type made,
                                     const char *name, uint64_t detail)
{
    AUTO_FREE struct buffer key = {0};
    uint64_t numbers[] = {made.kind, made.size, detail};

    buffer_put(&key, numbers, sizeof(numbers));
    buffer_put_text(&key, name ?: "");
    vec_each (member, &made.members) {
        uint64_t place[] = {member->offset, member->size};

        buffer_put(&key, place, sizeof(place));
        buffer_put_text(&key, member->name ?: "");
    }

    uint32_t id = intern_bytes(&table->signatures, key.bytes, key.size);

    if (id < table->by_signature.count)
        vec_free(&made.members);
    else
        vec_push(&table->by_signature, add_type(table, made));
    return table->by_signature.items[id];
}

static uint64_t member_offset(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    if (!dwarf_attr(die, DW_AT_data_member_location, &attribute))
        return 0;
    if (dwarf_whatform(&attribute) != DW_FORM_block1 &&
        dwarf_whatform(&attribute) != DW_FORM_exprloc)
        return die_number(die, DW_AT_data_member_location, UINT64_MAX);

    /* A virtual base class has a longer expression, and no fixed place. */
    return dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1 &&
                   operations->atom == DW_OP_plus_uconst
               ? operations->number
               : UINT64_MAX;
}

static void read_member(struct type_table *table, Dwarf_Die *die, struct data_type *owner,
                        unsigned depth)
{
    struct data_field member = {die_name(die), member_offset(die), 0,
                                read_type_of(table, die, depth)};
    uint64_t bits = die_number(die, DW_AT_bit_size, 0);

    if (!member.type || member.offset > owner->size || bits > LARGEST_TYPE)
        return;
    member.size = member.type->size;
    if (bits) {
        uint64_t from_top = die_number(die, DW_AT_bit_offset, UINT64_MAX);
        uint64_t first = 8 * member.offset + die_number(die, DW_AT_data_bit_offset, 0);

        if (from_top != UINT64_MAX)
            first += 8 * die_number(die, DW_AT_byte_size, member.size) - from_top - bits;
        member.offset = first / 8;
        member.size = (first % 8 + bits + 7) / 8;
    }

    /* An empty class takes no room, although its size is 1. */
    bool is_empty =
        member.type->kind == TYPE_STRUCT && !member.type->members.count && member.type->size <= 1;

    if (is_empty || member.offset > owner->size || member.size > owner->size - member.offset)
        return;
    owner->alignment = MAX(owner->alignment, member.type->alignment);
    vec_push(&owner->members, member);
}

static int compare_fields(const void *left_field, const void *right_field)
{
    const struct data_field *left = left_field, *right = right_field;

    return COMPARE(left->offset, right->offset) ?: COMPARE(left->size, right->size);
}

static struct data_type *read_record(struct type_table *table, struct data_type made,
                                     unsigned depth)
{
    Dwarf_Die die;

    for (int end = dwarf_child(&made.die, &die); !end && made.members.count < MOST_FIELDS;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
            !dwarf_hasattr(&die, DW_AT_declaration))
            read_member(table, &die, &made, depth);
    }
    for (size_t i = 1; made.kind == TYPE_STRUCT && i < made.members.count; i++) {
        if (made.members.items[i].offset < made.members.items[i - 1].offset)
            vec_sort(&made.members, compare_fields);
    }
    made.ends_in_array = made.kind == TYPE_STRUCT && made.members.count &&
                         data_type_is_flexible(vec_last(&made.members)->type);
    return intern_type(table, made, die_name(&made.die), die_number(&made.die, DW_AT_decl_line, 0));
}

static struct data_type *read_array(struct type_table *table, Dwarf_Die *die, unsigned depth)
{
    struct data_type *type = read_type_of(table, die, depth);
    uint64_t counts[MOST_DIMENSIONS], size;
    size_t rank = 0;
    Dwarf_Die range;

    for (int end = dwarf_child(die, &range); !end; end = dwarf_siblingof(&range, &range)) {
        if (rank == MOST_DIMENSIONS)
            return NULL;
        counts[rank++] =
            die_number(&range, DW_AT_count, die_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
    }
    while (type && rank--) {
        /* A row of unknown length leaves only the elements to go by. */
        if (type->kind == TYPE_ARRAY && !type->size)
            type = type->element;
        if (!type->size || __builtin_mul_overflow(counts[rank], type->size, &size) ||
            size > LARGEST_TYPE)
            return NULL;
        type = intern_type(
            table,
            (struct data_type){
                .kind = TYPE_ARRAY, size, type->alignment, .element = type, .die = *die},
            NULL, type->id);
    }
    return type;
}

static struct data_type *make_type(struct type_table *table, Dwarf_Die *die, unsigned depth)
{
    struct data_type made = {.size = die_number(die, DW_AT_byte_size, 0), .die = *die};
    uint64_t alignment = die_number(die, DW_AT_alignment, 1);
    struct data_type *type;
    Dwarf_Die other;
    uint8_t word_size = 0;

    if (made.size > LARGEST_TYPE)
        return NULL;
    made.alignment = alignment & -alignment & 0xffff ?: 1;
    if (dwarf_hasattr(die, DW_AT_signature) && die_follow(die, DW_AT_signature, &other))
        return read_type(table, other, depth + 1);
    switch (dwarf_tag(die)) {
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        return read_type_of(table, die, depth);
    case DW_TAG_typedef:
        type = read_type_of(table, die, depth);
        if (type && data_type_is_record(type) && !die_name(&type->die))
            type->alias = type->alias ?: die_name(die);
        return type;
    case DW_TAG_array_type:
        return read_array(table, die, depth);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        made.kind = dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
        return read_record(table, made, depth);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        dwarf_diecu(die, &other, &word_size, NULL);
        made.kind = TYPE_POINTER;
        made.size = made.alignment = word_size == 4 ? 4 : 8;
        return add_type(table, made);
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_ptr_to_member_type:
        made.alignment = MAX(made.size & -made.size & 0x1f, 1);
        return made.size ? intern_type(table, made, die_name(die), 0) : NULL;
    default:
        return NULL;
    }
}

static struct data_type *read_type(struct type_table *table, Dwarf_Die die, unsigned depth)
{
    const struct map_entry *known = map_find(&table->by_die, (uintptr_t)die.addr);

    if (known || depth > DEPTH_LIMIT)
        return known ? known->pointer : NULL;

    /* Until it is read it is NULL, which ends a type that claims to contain itself. */
    map_put(&table->by_die, (uintptr_t)die.addr);

    struct data_type *type = make_type(table, &die, depth);

    return map_put(&table->by_die, (uintptr_t)die.addr)->pointer = type;
}

struct data_type *data_type_from(struct type_table *table, Dwarf_Die *die)
{
    return read_type(table, *die, 0);
}

struct data_type *data_type_of(struct type_table *table, Dwarf_Die *die)
{
    return read_type_of(table, die, 0);
}

struct data_type *data_type_target(struct type_table *table, struct data_type *pointer)
{
    if (!pointer->has_target)
        pointer->element = data_type_of(table, &pointer->die);
    pointer->has_target = true;
    return pointer->element;
}

/* DIEs do not point to their parents, so this descends to one from the top of its unit. */
static void append_scopes(struct buffer *text, Dwarf_Die *die)
{
    Dwarf_Die scope, child, next;

    if (!dwarf_diecu(die, &scope, NULL, NULL))
        return;

    int language = dwarf_srclang(&scope);

    if (language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
        language == DW_LANG_C11)
        return;
    for (unsigned depth = 0; depth < DEPTH_LIMIT && dwarf_child(&scope, &child) == 0; depth++) {
        while (dwarf_siblingof(&child, &next) == 0 && next.addr <= die->addr)
            child = next;
        if (child.addr >= die->addr)
            return;
        if (dwarf_tag(&child) != DW_TAG_subprogram && die_name(&child))
            buffer_print(text, "%s::", die_name(&child));
        scope = child;
    }
}

static void append_name(struct type_table *table, struct data_type *type, struct buffer *text,
                        unsigned depth)
{
    if (!type || depth > DEPTH_LIMIT) {
        buffer_put_text(text, "void");
    } else if (type->kind == TYPE_POINTER) {
        append_name(table, data_type_target(table, type), text, depth + 1);
        buffer_put_text(text, text_ends_with(buffer_text(text), "*") ? "*" : " *");
    } else if (type->kind == TYPE_ARRAY) {
        struct data_type *element = type;

        while (element->kind == TYPE_ARRAY)
            element = element->element;
        append_name(table, element, text, depth + 1);
        for (; type != element; type = type->element)
            buffer_print(text, "[%.0" PRIu64 "]", type->size / type->element->size);
    } else if (type->alias) {
        buffer_put_text(text, type->alias);
    } else {
        int tag = dwarf_tag(&type->die);
        Dwarf_Die declaration = type->die;

        buffer_put_text(text, tag == DW_TAG_structure_type     ? "struct "
                              : tag == DW_TAG_class_type       ? "class "
                              : tag == DW_TAG_union_type       ? "union "
                              : tag == DW_TAG_enumeration_type ? "enum "
                                                               : "");
        die_follow(&type->die, DW_AT_specification, &declaration);
        if (tag != DW_TAG_base_type)
            append_scopes(text, &declaration);
        buffer_put_text(text, die_name(&type->die) ?: "{...}");
    }
}

const char *data_type_name(struct type_table *table, struct data_type *type)
{
    AUTO_FREE struct buffer text = {0};

    if (!type->name) {
        append_name(table, type, &text, 0);
        text.size = MIN(text.size, LONGEST_NAME);
        type->name = text_clean(&table->arena, buffer_text(&text));
    }
    return type->name;
}

static void append_alternatives(const struct data_type *type, struct buffer *name)
{
    for (size_t i = 0; i < MIN(type->members.count, UNION_MEMBERS_NAMED + 1); i++)
        buffer_print(name, "%s%s", i ? "|" : "",
                     i < UNION_MEMBERS_NAMED ? type->members.items[i].name ?: "{...}" : "...");
}

/* `visits` bounds the work, since members of one type can nest to any number. */
static void add_fields(struct type_table *table, data_field_vec *fields, struct data_field field,
                       struct buffer *name, unsigned *visits)
{
    size_t length = name->size;
    bool is_leaf = field.type->kind != TYPE_STRUCT || !field.type->members.count;

    if (++*visits > 2 * MOST_FIELDS)
        return;
    if (field.name || is_leaf)
        buffer_print(name, "%s%.*s", length ? "." : "", LONGEST_NAME, field.name ?: "");
    if (is_leaf) {
        if (!field.name)
            append_alternatives(field.type, name);
        field.name = text_clean(&table->arena, name->size ? buffer_text(name) : "{...}");
        vec_push(fields, field);
    }
    for (size_t i = 0; !is_leaf && name->size < LONGEST_NAME && i < field.type->members.count;
         i++) {
        struct data_field member = field.type->members.items[i];

        member.offset += field.offset;
        add_fields(table, fields, member, name, visits);
    }
    name->size = length;
}

const data_field_vec *data_type_fields(struct type_table *table, struct data_type *type)
{
    AUTO_FREE struct buffer name = {0};
    unsigned visits = 0;

    if (!type->has_fields && type->members.count)
        add_fields(table, &type->fields, (struct data_field){NULL, 0, type->size, type}, &name,
                   &visits);
    type->has_fields = true;
    return &type->fields;
}

const struct data_field *data_type_member_at(const struct data_type *type, uint64_t offset)
{
    const struct data_field *members = type->members.items;
    size_t after = lower_bound(i, type->members.count, members[i].offset <= offset);

    /* Bit-fields share bytes, and a class may use the padding at the end of its base. */
    for (size_t i = after; i-- && i + 8 >= after;) {
        if (offset - members[i].offset < members[i].size ||
            (type->ends_in_array && i + 1 == type->members.count))
            return &members[i];
    }
    return NULL;
}

/* False if two pointers disagree. */
static bool find_pointer(struct type_table *types, struct data_type *type, uint64_t offset,
                         struct data_type **found, unsigned *visits)
{
    if (++*visits > MOST_UNION_VISITS)
        return false;
    if (type->kind == TYPE_POINTER && !offset) {
        *found = *found ?: type;
        return data_type_target(types, type) == data_type_target(types, *found);
    }
    if (type->kind == TYPE_ARRAY)
        return find_pointer(types, type->element, offset % type->element->size, found, visits);
    vec_each (member, &type->members) {
        if (offset - member->offset < member->size &&
            !find_pointer(types, member->type, offset - member->offset, found, visits))
            return false;
    }
    return true;
}

struct data_type *data_type_pointer_at(struct type_table *types, struct data_type *type,
                                       uint64_t offset)
{
    struct data_type *found = NULL;
    unsigned visits = 0;

    return find_pointer(types, type, offset, &found, &visits) ? found : NULL;
}

void type_table_free(struct type_table *table)
{
    vec_each (type, &table->types) {
        vec_free(&(*type)->members);
        vec_free(&(*type)->fields);
    }
    vec_free(&table->types);
    vec_free(&table->by_signature);
    map_free(&table->by_die);
    intern_free(&table->signatures);
    arena_free(&table->arena);
}
