/* The layouts of a program's types. Equal types share one object, except for pointer types. */
#pragma once

#include "base/intern.h"
#include "symbols/host/die.h"

enum type_kind {
    TYPE_SCALAR,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_UNION
};

/* A member, in bytes. A bit-field is widened to the bytes that it touches. */
struct data_field {
    const char *name; /* NULL for a base class or an anonymous member */
    uint64_t offset, size;
    struct data_type *type;
};

typedef VEC(struct data_field) data_field_vec;

struct data_type {
    uint32_t id; /* its index in type_table.types */
    enum type_kind kind;
    uint64_t size;      /* 0 if it is only declared, or is an array without a bound */
    uint64_t alignment; /* a power of two */
    bool ends_in_array; /* of 0 or 1 elements, so an object may go on past `size` */

    struct data_type *element; /* of an array; for a pointer, call data_type_target */
    data_field_vec members;

    Dwarf_Die die;
    const char *alias; /* the typedef's name, for an anonymous structure or union */
    const char *name;
    bool has_target, has_fields; /* private caches, as are `name` and `fields` */
    data_field_vec fields;

    /* A caller's cache of module_data_definition, for a type that is only declared. */
    struct data_type *definition;
};

/* A zeroed table is empty. The DWARF must stay open while its types are in use. */
struct type_table {
    VEC(struct data_type *) types;
    struct map by_die;
    struct intern signatures;
    VEC(struct data_type *) by_signature;
    struct arena arena;
};

/* NULL for void, a function, or damaged DWARF. */
struct data_type *data_type_from(struct type_table *table, Dwarf_Die *die);

/* The type of a variable or member DIE, and the type that a pointer points to. NULL as above. */
struct data_type *data_type_of(struct type_table *table, Dwarf_Die *die);
struct data_type *data_type_target(struct type_table *table, struct data_type *pointer);

/* Clean text, such as "struct order", "class app::Node" or "float". */
const char *data_type_name(struct type_table *table, struct data_type *type);

/*
 * A structure's fields by offset, with clean names. Nested structures are spelt out, as in
 * "position.x". An array or a union is one field, and is not split.
 */
const data_field_vec *data_type_fields(struct type_table *table, struct data_type *type);

/*
 * The member that holds an offset, or NULL if that is padding or outside the type. With
 * `ends_in_array`, the last member also holds every offset past its end.
 */
const struct data_field *data_type_member_at(const struct data_type *type, uint64_t offset);

/*
 * The type of the pointer that starts at `offset` in `type`. Returns NULL if no pointer starts
 * there, or if members of a union have pointers to different types there.
 */
struct data_type *data_type_pointer_at(struct type_table *types, struct data_type *type,
                                       uint64_t offset);

static inline bool data_type_is_record(const struct data_type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

/* Whether it is an array of 0 or 1 elements, which may be longer than declared. */
static inline bool data_type_is_flexible(const struct data_type *type)
{
    return type->kind == TYPE_ARRAY && type->size <= type->element->size;
}

void type_table_free(struct type_table *table);
