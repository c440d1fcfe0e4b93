#include "profile/timing/pairer.h"

#include "base/memory.h"

static void judge(void *context, void *item, bool is_sound)
{
    struct pairer *pairer = context;

    if (is_sound)
        pairer->take(pairer->context, item);
    else
        pairer->unsound_count++;
}

void pairer_see(struct pairer *pairer, const struct record *record)
{
    if (!pairer->guard.take)
        pairer->guard =
            (struct gap_guard){.item_size = pairer->item_size, .take = judge, .context = pairer};
    gap_guard_see(&pairer->guard, record);
}

void pairer_enter(struct pairer *pairer, uint64_t key, const void *item, size_t depth_limit)
{
    struct map_entry *entry = map_put(&pairer->open_items, key);
    struct buffer *items = entry->pointer = entry->pointer ?: memory_alloc(1, sizeof(*items));

    if (items->size == depth_limit * pairer->item_size) {
        items->size -= pairer->item_size;
        memmove(items->bytes, items->bytes + pairer->item_size, items->size);
    }
    buffer_put(items, item, pairer->item_size);
}

void *pairer_open_items(const struct pairer *pairer, uint64_t key, size_t *count)
{
    const struct buffer *items = map_get(&pairer->open_items, key);

    *count = items ? items->size / pairer->item_size : 0;
    return items ? items->bytes : NULL;
}

static void end_item(struct pairer *pairer, void *item, uint64_t time, bool is_open)
{
    struct interval *interval = item;

    interval->end = time;
    if (interval->start <= time && pairer->wants(pairer->context, item, is_open))
        gap_guard_put(&pairer->guard, item);
}

void pairer_exit(struct pairer *pairer, uint64_t key, size_t index, uint64_t time)
{
    struct buffer *items = map_get(&pairer->open_items, key);

    items->size = index * pairer->item_size;
    end_item(pairer, items->bytes + items->size, time, false);
    if (!index)
        pairer_forget(pairer, key);
}

void pairer_forget(struct pairer *pairer, uint64_t key)
{
    struct buffer *items = map_get(&pairer->open_items, key);

    if (!items)
        return;
    buffer_free(items);
    free(items);
    map_remove(&pairer->open_items, key);
}

void pairer_finish(struct pairer *pairer, uint64_t time)
{
    map_each (entry, &pairer->open_items) {
        const struct buffer *items = entry->pointer;

        for (size_t offset = 0; offset < items->size; offset += pairer->item_size)
            end_item(pairer, items->bytes + offset, time, true);
    }
    gap_guard_finish(&pairer->guard);
}

void pairer_free(struct pairer *pairer)
{
    map_each (entry, &pairer->open_items)
        buffer_free(entry->pointer);
    map_free_with_values(&pairer->open_items);
    gap_guard_free(&pairer->guard);
}
