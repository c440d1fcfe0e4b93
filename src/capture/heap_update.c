#include "capture/heap_update.h"

void heap_row_encode(enum heap_table table, uint32_t index, const int64_t values[HEAP_FIELD_COUNT],
                     int64_t written[HEAP_FIELD_COUNT], struct buffer *out)
{
    uint64_t changed = 0;

    for (unsigned field = 0; field < HEAP_FIELD_COUNT; field++)
        changed |= (uint64_t)(values[field] != written[field]) << field;
    if (!changed)
        return;
    buffer_put_varint(out, (uint64_t)index << 2 | table);
    buffer_put_varint(out, changed);
    for (; changed; changed &= changed - 1) {
        int field = __builtin_ctzll(changed);
        uint64_t change = (uint64_t)values[field] - (uint64_t)written[field];

        buffer_put_varint(out, zigzag_encode(change));
        written[field] = values[field];
    }
}

bool heap_row_decode(struct cursor *update, struct heap_row *row)
{
    uint64_t place = cursor_varint(update);

    *row = (struct heap_row){.table = place & 3, .index = (uint32_t)(place >> 2)};
    for (uint64_t changed = cursor_varint(update); changed; changed &= changed - 1) {
        int field = __builtin_ctzll(changed);
        uint64_t change = cursor_varint(update);

        if (field < HEAP_FIELD_COUNT)
            row->changes[field] = (int64_t)zigzag_decode(change);
    }
    return row->table && !update->overrun;
}
