#include "symbols/host/data/data_place.h"

enum {
    /* The structures of a longer array in a structure count as objects of their own. */
    LARGEST_EMBEDDED_ARRAY = 256
};

static bool holds_records(const struct data_type *type)
{
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return data_type_is_record(type);
}

/* Moves from an array to its element, or from a structure to its member. */
static bool descend(struct typed_address *address)
{
    const struct data_type *type = address->type;

    if (address->offset < 0)
        return false;
    if (type->kind == TYPE_ARRAY) {
        if ((uint64_t)address->offset >= type->size && !data_type_is_flexible(type))
            return false;
        address->type = type->element;
        address->offset %= (int64_t)type->element->size;
        address->step = address->step % type->element->size ? address->step : 0;
        return true;
    }

    const struct data_field *member =
        type->kind == TYPE_STRUCT ? data_type_member_at(type, (uint64_t)address->offset) : NULL;

    if (member) {
        address->type = member->type;
        address->offset -= (int64_t)member->offset;
    }
    return member != NULL;
}

bool typed_address_narrow(struct typed_address *address, const struct data_type *inner)
{
    struct typed_address result = *address;

    while (result.type != inner) {
        if (!descend(&result))
            return false;
    }
    *address = result;
    return true;
}

static void enter_array(const struct typed_address *address, struct data_place *place)
{
    const struct data_type *array = address->type;
    bool is_flexible = data_type_is_flexible(array);

    if (place->type == array || (holds_records(array) && (address->step || is_flexible ||
                                                          array->size > LARGEST_EMBEDDED_ARRAY))) {
        place->type = array->element;
        place->offset = (uint64_t)address->offset % array->element->size;
    } else if (address->step || is_flexible) {
        if (!place->element_size) {
            place->offset -= (uint64_t)address->offset;
            place->size = array->size;
        }
        place->element_size = array->element->size;
    }
}

bool data_place_find(struct typed_address address, unsigned size, struct data_place *place)
{
    *place = (struct data_place){PLACE_TYPED, address.type, (uint64_t)address.offset, .size = size};
    while (address.type->kind == TYPE_ARRAY || address.type->kind == TYPE_STRUCT) {
        if (address.type->kind == TYPE_ARRAY)
            enter_array(&address, place);
        if (!descend(&address))
            return false;
    }
    place->leaf = address.type;
    place->leaf_offset = (uint64_t)address.offset;
    if (place->leaf_offset >= address.type->size)
        return false;
    return address.type->kind == TYPE_UNION ||
           (!address.step && (!address.offset || place->leaf_offset + size <= address.type->size));
}

const struct data_field *data_place_field(struct type_table *types, const struct data_place *place)
{
    const data_field_vec *fields = data_type_fields(types, place->type);
    size_t after = lower_bound(i, fields->count, fields->items[i].offset <= place->offset);

    /* Of bit-fields in one byte, the first stands for all. */
    while (after > 1 &&
           fields->items[after - 2].offset + fields->items[after - 2].size > place->offset)
        after--;
    return after ? &fields->items[after - 1] : NULL;
}

const char *data_place_type_name(struct type_table *types, const struct data_place *place)
{
    static const char *const names[] = {
        [PLACE_UNKNOWN] = "[unknown]", [PLACE_STACK] = "[stack]", [PLACE_CONSTANT] = "[constant]"};

    return place->kind == PLACE_TYPED ? data_type_name(types, place->type) : names[place->kind];
}
