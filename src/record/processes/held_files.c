#include "record/processes/held_files.h"

#include "base/clock.h"

/* A compiler that runs again and again would otherwise have its tables read again and again. */
#define GRACE_NS (200 * NS_PER_MS)

enum {
    ACTIVE_LIMIT = 64, /* docs/reference/record.md states it */
};

struct held_file {
    struct module *module;
    struct mapped_file *file; /* NULL if none is held */
    bool is_copy;
    const uint8_t *build_id; /* where the mapped file has it; or NULL */
    uint64_t unused_since_ns;
    uint64_t size;
    uint64_t reread_size; /* `size` times the number of resumptions */
};

/* Closes the file, unless it is still needed. */
static bool drop(struct held_files *held, struct held_file *entry, bool insist)
{
    if (!mapped_files_release(held->files, entry->file, insist))
        return false;
    unwinder_forget(held->unwinder, entry->module);
    symbolizer_forget(held->symbolizer, entry->module);
    entry->file = NULL;

    const uint32_t *id = vec_find(each, &held->active, *each == entry->module->id);

    if (id)
        vec_remove(&held->active, (size_t)(id - held->active.items));
    return true;
}

/* A write to the file shows in its mmapped image, so comparing the build-id needs no stat. */
static bool is_overwritten(const struct held_file *entry)
{
    const struct build_id *id = &entry->file->build_id;

    if (entry->build_id)
        return memcmp(entry->build_id, id->bytes, id->size) != 0;
    return !entry->is_copy && mapped_file_was_rewritten(entry->file, entry->module->path);
}

/* False if the file was overwritten before this, and so has been closed. */
static bool activate(struct held_files *held, struct held_file *entry)
{
    vec_push(&held->active, entry->module->id);
    return !(is_overwritten(entry) && drop(held, entry, true));
}

static void resume(void *context, struct module *module)
{
    struct held_files *held = context;
    struct held_file *entry = &held->all.items[module->id];

    entry->reread_size += entry->size;
    activate(held, entry);
}

void held_files_suspend_excess(struct held_files *held)
{
    while (held->may_suspend && held->active.count > ACTIVE_LIMIT) {
        struct held_file *all = held->all.items;
        uint32_t *cheapest = held->active.items;

        vec_each (id, &held->active)
            cheapest = all[*id].reread_size < all[*cheapest].reread_size ? id : cheapest;
        unwinder_forget(held->unwinder, all[*cheapest].module);
        symbolizer_suspend(held->symbolizer, all[*cheapest].module,
                           (struct resume_hook){resume, held});
        vec_remove(&held->active, (size_t)(cheapest - held->active.items));
    }
}

bool held_files_adopt(struct held_files *held, struct module *module, struct mapped_file *file,
                      struct elf_image *image)
{
    vec_extend(&held->all, (size_t)module->id + 1);

    struct held_file *entry = &held->all.items[module->id];

    /* Files of one path and build-id, as in two containers, are one module. */
    if (entry->file && !is_overwritten(entry) &&
        !mapped_file_was_rewritten(entry->file, module->path)) {
        mapped_files_release(held->files, file, true);
        elf_image_close(image);
        return true;
    }
    if (entry->file)
        drop(held, entry, true);
    held_files_suspend_excess(held);
    *entry =
        (struct held_file){module, file, image->copy, file->mapped_build_id, .size = image->size};
    symbolizer_adopt(held->symbolizer, module, image);
    return activate(held, entry);
}

void held_files_drop_overwritten(struct held_files *held)
{
    for (size_t i = held->active.count; i--;) {
        struct held_file *entry = &held->all.items[held->active.items[i]];

        if (is_overwritten(entry))
            drop(held, entry, true);
    }
}

/* By module id. */
static bool *find_mapped_modules(const struct machine *machine)
{
    bool *is_mapped = memory_alloc(machine->modules->modules.count + 1, sizeof(*is_mapped));
    AUTO_FREE_WITH(map_free) struct map seen = {0};

    map_each (entry, &machine->threads) {
        const struct thread *thread = entry->pointer;

        if (thread->has_exited || map_put(&seen, thread->space->generation)->number++)
            continue;
        address_space_each (mapping, thread->space)
            is_mapped[mapping->module->id] = true;
    }
    return is_mapped;
}

bool held_files_drop_unused(struct held_files *held, const struct machine *machine)
{
    uint64_t changes = machine->generations + machine->exit_count;

    if (changes == held->swept_changes)
        return false;

    AUTO_FREE bool *is_mapped = find_mapped_modules(machine);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    bool has_unused = false;

    vec_each (entry, &held->all) {
        if (!entry->file)
            continue;
        entry->unused_since_ns = is_mapped[entry->module->id] ? 0 : entry->unused_since_ns ?: now;
        if (entry->unused_since_ns)
            has_unused |= now - entry->unused_since_ns < GRACE_NS || !drop(held, entry, false);
    }
    held->swept_changes = has_unused ? 0 : changes;
    return has_unused;
}

void held_files_free(struct held_files *held)
{
    vec_free(&held->all);
    vec_free(&held->active);
}
