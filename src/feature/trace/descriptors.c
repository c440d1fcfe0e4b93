#include "feature/trace/descriptors.h"

#include "base/text.h"

struct late_name {
    uint32_t file;
    uint64_t time;
};

uint32_t file_list_add(struct file_list *list, const char *name, bool is_vague)
{
    uint32_t file = (uint32_t)list->files.count ?: NO_FILE + 1;

    if (name) {
        uint32_t id = intern_string(&list->names, name);

        name = intern_get(&list->names, id);
        vec_extend(&list->file_by_name, (size_t)id + 1);
        if (!is_vague && list->file_by_name.items[id])
            return list->file_by_name.items[id];
        if (!is_vague)
            list->file_by_name.items[id] = file;
    }
    vec_extend(&list->files, (size_t)file + 1);
    list->files.items[file] = (struct traced_file){name, is_vague};
    return file;
}

void file_list_set_name(struct file_list *list, uint32_t file, const char *name, uint64_t time)
{
    struct traced_file *named = &list->files.items[file];
    bool is_vague = text_starts_with(name, "socket:[");

    if (named->name && (is_vague || !named->is_vague))
        return;
    *named =
        (struct traced_file){intern_get(&list->names, intern_string(&list->names, name)), is_vague};
    vec_push(&list->late_names, (struct late_name){file, time});
}

void file_list_forget_names(struct file_list *list, uint64_t time)
{
    for (; list->late_names.count && vec_last(&list->late_names)->time >= time;
         list->late_names.count--)
        list->files.items[vec_last(&list->late_names)->file].name = NULL;
}

const char *file_list_name_of(const struct file_list *list, uint32_t file)
{
    return file ? list->files.items[file].name : NULL;
}

void file_list_free(struct file_list *list)
{
    vec_free(&list->files);
    intern_free(&list->names);
    vec_free(&list->file_by_name);
    vec_free(&list->late_names);
}

struct descriptor_table *descriptor_table_create(const struct descriptor_table *model,
                                                 uint64_t time, bool is_for_exec)
{
    struct descriptor_table *table = memory_alloc(1, sizeof(*table));

    table->forgotten_ns = time;
    if (!model)
        return table;
    map_each (entry, &model->descriptors) {
        const struct descriptor *old = entry->pointer;
        int32_t fd = (int32_t)entry->key;

        if (old->file && !old->is_changing && old->changed_ns <= time &&
            (fd == AT_FDCWD ? !model->has_foreign_folder : old->survives_exec || !is_for_exec))
            *descriptor_table_get(table, fd) = *old;
    }
    return table;
}

void descriptor_table_use(struct descriptor_table **user, struct descriptor_table *table)
{
    struct descriptor_table *old = *user;

    if (table)
        table->users++;
    *user = table;
    if (!old || --old->users)
        return;
    map_free_with_values(&old->descriptors);
    free(old);
}

struct descriptor *descriptor_table_get(struct descriptor_table *table, int32_t fd)
{
    struct descriptor **low = (uint32_t)fd < COUNT_OF(table->low) ? &table->low[fd] : NULL;

    if (low && *low)
        return *low;

    struct map_entry *entry = map_put(&table->descriptors, (uint32_t)fd);

    if (!entry->pointer)
        entry->pointer = memory_alloc(1, sizeof(struct descriptor));
    return low ? *low = entry->pointer : entry->pointer;
}

void descriptor_table_forget(struct descriptor_table *table, uint32_t first, uint32_t last,
                             uint64_t time)
{
    table->forgotten_ns = time;
    map_each (entry, &table->descriptors) {
        if (entry->key >= first && entry->key <= last)
            *(struct descriptor *)entry->pointer = (struct descriptor){0};
    }
}
