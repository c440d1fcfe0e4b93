#include "symbols/text_copy.h"

#include "capture/code_memory.h"
#include "kernel/proc/maps.h"

/* The kernel reports no munmap, so this may also be new code where a library was unloaded. */
bool text_copy_restore(struct machine *machine, struct record *record, struct buffer *path)
{
    AUTO_FREE_WITH(maps_list_free) struct maps_list code = {0};
    struct record_mapping *mapping = &record->mapping;

    if (!record_in_kernel(record) &&
        code_memory_replaced_file(machine_thread(machine, record->pid, record->tid)->space,
                                  mapping))
        maps_list_code(record->tid, UINT64_MAX, &code);

    const struct maps_entry *entry = vec_find(each, &code.entries,
                                              each->is_copy && each->end > mapping->start &&
                                                  each->start < mapping->start + mapping->length);

    if (!entry)
        return false;
    path->size = 0;
    buffer_put_text(path, entry->path);
    *mapping = (struct record_mapping){
        .start = entry->start,
        .length = entry->end - entry->start,
        .file_offset = entry->file_offset,
        .path = buffer_text(path),
        .device_major = entry->device_major,
        .device_minor = entry->device_minor,
        .inode = entry->inode,
        .protection = entry->protection,
        .flags = entry->flags,
    };
    return true;
}
