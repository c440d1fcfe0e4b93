#include "symbols/host/go_lines.h"

enum {
    PCDATA_INLINED_CALL = 2,
    FUNCDATA_INLINED_CALLS = 3,
    INLINING_LIMIT = 100,
};

/* Where moduledata.gofunc is, and the fields of an inlinedCall. */
static const struct inlining_layout {
    unsigned module_word, call_size, name_offset;
} layouts[] = {[GO_1_18] = {38, 20, 12}, [GO_1_20] = {40, 16, 4}};

bool go_lines_open(const struct elf_image *image, struct go_lines *lines)
{
    *lines = (struct go_lines){0};

    /* An image that a capture carries must not name files to open. */
    if (image && !elf_image_is_from_file(image))
        return false;
    go_table_open(image, &lines->table);
    if (lines->table.format >= GO_1_18)
        lines->funcdata_start =
            go_table_module_word(&lines->table, layouts[lines->table.format].module_word);
    return lines->table.function_count;
}

/* UINT32_MAX, Go's own mark for none, past the end. */
static uint32_t entry_of(struct cursor list, uint64_t index)
{
    struct cursor entry = go_part_at(list, 4 * index);

    return entry.left >= 4 ? cursor_u32(&entry) : UINT32_MAX;
}

static struct source_frame place_of(const struct go_table *table,
                                    const struct go_function *function, uint64_t address)
{
    int32_t file = go_table_value(table, function, function->files, address);
    int32_t line = go_table_value(table, function, function->lines, address);

    if (file < 0 || line <= 0)
        return (struct source_frame){0};

    struct cursor name = go_part_at(
        table->file_names, entry_of(table->file_offsets, function->first_file + (uint64_t)file));
    const char *path = cursor_string(&name);

    return (struct source_frame){.file = path[0] ? path : NULL, .line = (unsigned)line};
}

/* The function inlined at the address, or NULL. Moves the address to the line of its call. */
static const char *leave_inlined_call(const struct go_lines *lines,
                                      const struct go_function *function, uint64_t *address)
{
    const struct go_table *table = &lines->table;
    const struct inlining_layout *layout = &layouts[table->format];
    uint32_t calls = entry_of(function->funcdata, FUNCDATA_INLINED_CALLS);
    int32_t index =
        go_table_value(table, function, entry_of(function->pcdata, PCDATA_INLINED_CALL), *address);

    if (!lines->funcdata_start || calls == UINT32_MAX || index < 0)
        return NULL;

    struct cursor call =
        go_part_at(elf_image_cursor_at(table->image, lines->funcdata_start + calls),
                   (uint64_t)index * layout->call_size + layout->name_offset);
    uint32_t name_offset = cursor_u32(&call), call_offset = cursor_u32(&call);
    /* Check for the NUL before the name, in case a later Go has changed the layout. */
    struct cursor name = go_part_at(table->names, name_offset - 1);

    if (call.overrun || cursor_u8(&name) || !name.left ||
        call_offset >= function->end - function->start)
        return NULL;
    *address = function->start + call_offset;
    return cursor_string(&name);
}

void go_lines_find(const struct go_lines *lines, uint64_t address, source_frame_vec *frames)
{
    struct go_function function;

    if (!go_table_find(&lines->table, address, &function))
        return;
    for (unsigned depth = 0;; depth++) {
        struct source_frame frame = place_of(&lines->table, &function, address);

        if (depth < INLINING_LIMIT)
            frame.function = leave_inlined_call(lines, &function, &address);
        if (depth || frame.function || frame.file)
            vec_push(frames, frame);
        if (!frame.function)
            return;
    }
}
